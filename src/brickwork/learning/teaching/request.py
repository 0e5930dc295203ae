"""The arguments of `Model.learn`, which describes them."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from brickwork.base import Progress
from brickwork.learning.configure import Keeping
from brickwork.learning.teaching.recorded_names import RecordedNames
from brickwork.sources import Example
from brickwork.storage.reading.folder import Folder


@dataclass(frozen=True, kw_only=True)
class Request:
    source: Any
    label: object
    words: Sequence[str]
    by_name: bool
    find: bool
    flaw: object
    only: Iterable[object] | None
    prefix: str
    labels_from: Folder | None
    replace: bool
    move: bool
    again: bool
    keeping: Keeping
    dry_run: bool
    step: int | None
    method: str | None
    settings: dict[str, Any]
    strict: bool
    progress: Progress | None
    review: Callable[[list[Example]], None]  # Is given the boxes and empty pictures of the labels that have changed.

    @functools.cached_property
    def names(self) -> RecordedNames:
        return RecordedNames(self.source)

    @property
    def names_labels(self) -> bool:
        return self.again or self.label is not None or self.only is not None
