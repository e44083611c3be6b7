"""The store: the files that roles share, in a folder or on S3."""
