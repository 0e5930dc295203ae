"""Everything that changes a model."""
