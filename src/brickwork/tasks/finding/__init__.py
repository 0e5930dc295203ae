"""Finding and counting objects in whole pictures."""
