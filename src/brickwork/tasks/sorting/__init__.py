"""Sorting a pile of images into sure, unsure and groups of unknown ones, with a model or without."""
