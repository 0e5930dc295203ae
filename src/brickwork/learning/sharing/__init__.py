"""Taking labels from another model: `assemble`, its mirror, and `sync`."""
