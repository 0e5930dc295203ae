"""Finding flaws in pictures of parts."""
