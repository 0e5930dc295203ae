"""What a folder means: label folders, splits, or pictures with files that describe them."""
