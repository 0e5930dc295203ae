"""Two small files beside the bricks: the settings, and the ids of what was erased."""

import contextlib
import json
import math
import re
import struct
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from brickwork.base import Conflict, first_line

Value = TypeVar("Value")

SETTINGS, ERASED = "brickwork-settings.json", "brickwork-erased.txt"
MALFORMED = (ValueError, TypeError, KeyError, AttributeError, RecursionError)  # What parsing any of them can raise.
_FORMAT = 1
_ERASED_HEAD = f"# Brickwork's erased examples, format {_FORMAT}. To let one be learned again, delete its line."


@dataclass(frozen=True)
class Calibration:
    """What `calibrate` set, and enough of the model as it was then to tell when it has changed much."""

    keep: float
    scoring: int  # The revision of the scoring.
    labels: int
    examples: int
    sample: list[str]  # The ids of a few examples.
    tolerance: float = 1.0
    # A part's line, under the id of one of its good pictures: that follows a rename.
    lines: dict[str, float] = field(default_factory=dict)
    parts: dict[str, list[str]] = field(default_factory=dict)  # Under the same id, those of all the part's pictures.
    min_score: float | None = None  # From which a found object counts.
    detectors: bool = False  # Whether that is a detector's score. One of 0.2.0's votes no longer applies.
    time: int = field(default=0, compare=False)  # Microseconds since 1970. Between copies of a model, the later wins.

    def __post_init__(self) -> None:
        numbers = (
            self.keep,
            self.scoring,
            self.labels,
            self.examples,
            self.tolerance,
            *self.lines.values(),
            1 if self.min_score is None else self.min_score,
        )
        if not all(0 < number < math.inf for number in numbers) or None in map(parse_id, [*self.sample, *self.lines]):
            raise ValueError("its calibration holds an impossible number")
        if type(self.time) is not int:
            raise ValueError("its calibration's time is no whole number")
        for ids in self.parts.values():
            parse_ids(ids)


@dataclass(frozen=True)
class Settings:
    albums: bool = True
    thumbnails: bool = False
    calibration: Calibration | None = None

    def to_bytes(self) -> bytes | None:
        return None if self == Settings() else _json({k: v for k, v in asdict(self).items() if v is not None})

    @staticmethod
    def read(path: Path | None) -> "Settings":
        return read_file(path, Settings.parse, Settings())

    @staticmethod
    def parse(text: str) -> "Settings":
        stored = Settings(**_fields(text))
        if not type(stored.albums) is type(stored.thumbnails) is bool:
            raise ValueError("albums and thumbnails must be true or false")
        calibration: Any = stored.calibration
        return replace(stored, calibration=None if calibration is None else Calibration(**calibration))


def example_id(digest: int) -> str:
    return f"{digest:016x}"


def parse_id(text: str) -> int | None:
    return int(text, 16) if re.fullmatch("[0-9a-fA-F]{16}", text) else None


def sorted_ids(digests: Collection[int]) -> list[str]:
    return struct.pack(f">{len(digests)}Q", *sorted(digests)).hex(" ", 8).split()


def parse_ids(texts: Iterable[str]) -> set[int]:
    """All at once, since a removed label leaves thousands."""
    texts = list(texts)
    with contextlib.suppress(ValueError, struct.error):
        if set(map(len, texts)) <= {16}:
            return set(struct.unpack(f">{len(texts)}Q", bytes.fromhex("".join(texts))))
    wrong = next(text for text in texts if parse_id(text) is None)
    raise ValueError(f"{wrong!r:.40} is not an id of 16 hex digits, so a line may be cut off")


def read_erased(path: Path | None) -> set[int]:
    return read_file(path, parse_erased, set())


def parse_erased(text: str) -> set[int]:
    return parse_ids(re.sub("#.*", "", text).split())


def erased_bytes(erased: set[int]) -> bytes:
    return "\n".join([_ERASED_HEAD, *sorted_ids(erased), ""]).encode()


def read_file(path: Path | None, parse: Callable[[str], Value], default: Value) -> Value:
    """`default` is for a file that is not there."""
    try:
        return parse(path.read_text(encoding="utf-8-sig")) if path else default
    except (FileNotFoundError, NotADirectoryError):
        return default
    except (OSError, *MALFORMED) as error:
        message = f"{path} cannot be read ({first_line(error)}). Mend it, or delete it."
        raise Conflict("damaged_settings", message, source=path) from error


def _fields(text: str) -> dict[str, Any]:
    if (fields := json.loads(text)).pop("format") != _FORMAT:
        raise ValueError("its format is a newer release's")
    return fields


def _json(fields: Mapping[str, object]) -> bytes:
    return (json.dumps({"format": _FORMAT, **fields}, indent=2, ensure_ascii=False) + "\n").encode()
