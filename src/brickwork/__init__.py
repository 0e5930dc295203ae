"""Image classification in which every label is a file. Only the names exported here are public."""

import lazy_loader

__version__ = "0.3.0"

# __init__.pyi lists the names. Each loads on first use, so that commands which do no arithmetic start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
