"""Finding objects with no detector: each patch of a picture votes for the box that it lies in. See docs/finding.md."""
