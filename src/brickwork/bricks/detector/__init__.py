"""Each label has a small detector, trained on its own pictures alone. docs/finding.md has the method."""
