"""The name that an album records for an example: its place in the source, and nothing of where the source lies."""

import functools
import hashlib
import os
from typing import Any

from brickwork.base import user_path
from brickwork.base.paths import last_part
from brickwork.sources import Example
from brickwork.sources.example import WORDS
from brickwork.sources.source import Source


class RecordedNames:
    def __init__(self, source: Any) -> None:
        self._roots: set[str] = set()
        self._given: set[str] = set()
        self._add_roots(source)

    def of(self, name: str) -> str:
        """A picture that lies in none of the source's folders keeps only its file's name."""
        if last_part(name) == name or name.startswith(WORDS):
            return name
        path = folder = os.path.abspath(name)
        while folder != os.path.dirname(folder):
            folder = os.path.dirname(folder)
            if folder in self._roots:
                return os.path.relpath(path, folder).replace(os.sep, "/")
        return last_part(name)

    def is_named(self, example: Example) -> bool:
        """Whether it was given by itself, and not found in a folder, an archive or a table."""
        return not self._given or not self._given.isdisjoint(map(os.path.abspath, (example.file, example.name)))

    @functools.cached_property
    def digest(self) -> str:
        """Tells this source from another, and says nothing of where it lies."""
        return hashlib.sha256(ascii(sorted(self._given)).encode()).hexdigest()[:8]

    def _add_roots(self, source: Any) -> None:
        if isinstance(source, Source):
            self._add_roots([source.source, source.images])
        elif isinstance(source, list | tuple):
            for item in source:
                if isinstance(item, str | os.PathLike | Source | list):
                    self._add_roots(item)
        elif isinstance(source, str | os.PathLike):
            path = os.path.abspath(user_path(source))
            self._given.add(path)
            # An archive is the folder of what it holds. A table's images lie around it.
            self._roots |= {path} if os.path.isdir(path) else {path, os.path.dirname(path)}
