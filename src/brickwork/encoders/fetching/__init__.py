"""Finding an encoder's weights, on disk or on the hub."""
