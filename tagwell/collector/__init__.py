"""The collector takes events over HTTP, and fetches the pages of listed sites."""
