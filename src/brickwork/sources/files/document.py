"""A file that may describe a data set. It is parsed only as far as a format asks."""

import contextlib
import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

from brickwork.base import BrickworkError, bad_source, first_line
from brickwork.sources import names
from brickwork.sources.files import places, texts
from brickwork.sources.files.places import Place
from brickwork.sources.source import Reading

# What reading a structure of another shape than its spec raises.
MISSHAPEN = (KeyError, IndexError, TypeError, ValueError, AttributeError)
_SHAPE_WORDS = r"(b|bounding|bnd)?_?box(es)?|x_?min|x1|xtl|x|left|points|polygons?|segmentation|coordinates|exterior"
_SHAPE_KEY = re.compile(rf"""["']({_SHAPE_WORDS})["']\s*:|<({_SHAPE_WORDS})[ >]""", re.IGNORECASE)


class Unrecognised(BrickworkError):
    """A file that describes no data set. Its message is the words that follow "it is"."""


@dataclass
class Document:
    place: Place
    reading: Reading

    def __str__(self) -> str:
        return str(self.place)

    @property
    def suffix(self) -> str:
        return names.suffix(self.place.name)

    @functools.cached_property
    def start(self) -> str:
        """The ASCII of its first part, in whichever encoding it is."""
        return places.start_of(self.place).replace(b"\0", b"").decode("ascii", "ignore")

    @functools.cached_property
    def json(self) -> Any:
        """None for a file of another kind."""
        try:
            return json.loads(self.text()) if self.suffix == ".json" else None
        except (ValueError, RecursionError) as error:
            message = f"not whole JSON ({first_line(error)}). Export it again."
            raise Unrecognised("unsupported_format", message) from error

    def has_keys(self, *keys: str) -> bool:
        return isinstance(self.json, dict) and all(key in self.json for key in keys)

    def has_rows(self, *keys: str) -> bool:
        """Whether it is a JSON list of objects, the first of which has these keys."""
        first = self.json[0] if isinstance(self.json, list) and self.json else None
        return isinstance(first, dict) and all(key in first for key in keys)

    def text(self) -> str:
        return texts.read_text(self.place, self.reading)

    def xml(self) -> ElementTree.Element:
        """Raises ValueError if it is not whole."""
        declared = re.match(r"""<\?xml[^>]*encoding=["'](?!utf)([\w-]+)""", self.start, re.IGNORECASE)
        try:
            return ElementTree.fromstring(texts.read_text(self.place, self.reading, declared[1] if declared else None))
        except (ElementTree.ParseError, LookupError) as error:
            raise ValueError(first_line(error)) from error


def holds_shapes(text: str) -> bool:
    """Whether some JSON or XML plainly describes places in a picture."""
    return bool(_SHAPE_KEY.search(text))


def problem_of(error: Exception) -> str:
    return f"it lacks {error}" if isinstance(error, KeyError) else first_line(error)


@contextlib.contextmanager
def expecting(where: object, form: str) -> Iterator[None]:
    try:
        yield
    except MISSHAPEN as error:
        problem = f"is not sound {form} ({problem_of(error)}). Correct it, or export it again."
        raise bad_source("bad_annotation", where, problem) from error
