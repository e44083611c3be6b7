"""The people stage, which works out which visitors and registrations are one person."""
