"""The model server, its HTTP client, and the same models run in process."""
