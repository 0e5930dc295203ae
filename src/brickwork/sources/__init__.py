"""Whatever a user points at becomes a list of examples."""

from brickwork.sources.example import Example
from brickwork.sources.reading import exists, read_labelled, read_unlabelled
from brickwork.sources.source import Source

__all__ = ["Example", "Source", "exists", "read_labelled", "read_unlabelled"]
