"""Annotations: a reader for each format, and cutting their boxes out of the pictures."""
