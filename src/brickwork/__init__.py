"""Image classification in which every label is a file. Only the names exported here are public."""

import importlib.util

import lazy_loader

__version__ = "0.3.0"

# __init__.pyi lists the names. Each loads on first use, so that commands which do no arithmetic start quickly.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
if not importlib.util.find_spec("sklearn"):  # Or `help` and `import *` would fail for want of an extra.
    __all__.remove("BrickClassifier")


def __dir__() -> list[str]:
    return list(__all__)
