"""A function for each command."""
