"""Which release this is."""


def version() -> str:
    """Either of two distributions may own the package."""
    from importlib import metadata

    return next(each.version for name in ("brickwork", "brickwork-slim") for each in metadata.distributions(name=name))
