"""The content of a file that lies on no disk of ours, such as an upload."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class NamedBytes:
    """An image or a brick, with the name to show and record for it.

    `data` is its bytes, or a function that gives them each time they are needed.
    """

    name: str
    data: bytes | Callable[[], bytes] = field(repr=False)

    def read(self) -> bytes:
        return self.data() if callable(self.data) else self.data
