"""Naming an image by its nearest label: `evaluate`, `calibrate` and `check` for an ordinary model."""
