"""Where an example comes from: its file, and its time in a clip or its box. Names are printed from origins."""

import re
from typing import NamedTuple, TypeAlias

Box: TypeAlias = tuple[int, int, int, int]  # Left, top, right and bottom, in the upright image's pixels.
_NAME = re.compile(r"(.+?)(?:#t=(\d{1,9}(?:\.\d+)?))?(?:#(\d{1,9}),(\d{1,9}),(\d{1,9}),(\d{1,9}))?", re.DOTALL)


class Origin(NamedTuple):
    file: str
    box: Box | None = None
    time: float | None = None  # In seconds.

    @staticmethod
    def parse(name: str) -> "Origin":
        """For a name that a user typed, or that a table or an album recorded."""
        found = _NAME.fullmatch(name) if "#" in name else None
        if not found:
            return Origin(name)
        box = (int(found[3]), int(found[4]), int(found[5]), int(found[6])) if found[3] else None
        return Origin(found[1], box, float(found[2]) if found[2] else None)

    def __str__(self) -> str:
        time = "" if self.time is None else "#t=" + f"{self.time:.3f}".rstrip("0").rstrip(".")
        box = "" if self.box is None else "#" + ",".join(map(str, self.box))
        return self.file + time + box
