"""Frozen maps from images to vectors. None depends on any label's data."""
