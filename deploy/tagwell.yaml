# The settings of every role under Docker Compose. docs/settings.md lists them all.
format: 1

# collector:
#   sites: [news.example]
