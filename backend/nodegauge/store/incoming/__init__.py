"""A file's way from its upload to stored measurements."""
