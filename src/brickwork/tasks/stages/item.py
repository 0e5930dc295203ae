"""What passes from stage to stage."""

import datetime
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from brickwork.base import Notice, Skipped
from brickwork.encoders.encoder import Encoded
from brickwork.sources import Example


@dataclass(slots=True)
class Item:
    """One picture on its way. Each stage fills in its own part."""

    example: Example
    notices: list[Notice] = field(default_factory=list)  # For its row.
    taken: datetime.datetime | None = None  # By the camera's clock.
    encoded: Encoded | None = None
    row: Any = None  # Its answer, or the `Skipped` that stands in for one.

    @property
    def is_answered(self) -> bool:
        return self.row is not None and not isinstance(self.row, Skipped)


Batch: TypeAlias = list[Item]  # An empty one only says that a stream is still there.
Stage: TypeAlias = Callable[[Iterable[Item]], Iterator[Item]]
