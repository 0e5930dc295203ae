"""The three small files beside the bricks: settings, and the ids of what was forgotten and erased."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from brickwork.base.errors import Conflict, first_line

Value = TypeVar("Value")

SETTINGS, FORGOTTEN, ERASED = "brickwork-settings.json", "brickwork-forgotten.json", "brickwork-erased.txt"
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
    # A part's line, under the id of one of its good pictures: that follows a rename, and lapses with the brick.
    lines: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        numbers = (self.keep, self.scoring, self.labels, self.examples, self.tolerance, *self.lines.values())
        if not all(0 < number < math.inf for number in numbers) or None in map(parse_id, [*self.sample, *self.lines]):
            raise ValueError("its calibration holds an impossible number")


@dataclass(frozen=True)
class Settings:
    albums: bool = True
    thumbnails: bool = False
    calibration: Calibration | None = None

    def to_bytes(self) -> bytes | None:
        return None if self == Settings() else _json({k: v for k, v in asdict(self).items() if v is not None})

    @staticmethod
    def read(path: Path) -> "Settings":
        def parse(albums: bool = True, thumbnails: bool = False, calibration: Any = None) -> Settings:
            if not type(albums) is type(thumbnails) is bool:
                raise ValueError("albums and thumbnails must be true or false")
            return Settings(albums, thumbnails, None if calibration is None else Calibration(**calibration))

        return _read(path, lambda text: parse(**_fields(text)), Settings())


def example_id(digest: int) -> str:
    return f"{digest:016x}"


def parse_id(text: str) -> int | None:
    return int(text, 16) if re.fullmatch("[0-9a-fA-F]{16}", text) else None


def read_forgotten(path: Path) -> dict[str, set[int]]:
    """For each label, the examples that assembling must not bring back."""
    return _read(path, lambda text: {label: _ids(ids) for label, ids in _fields(text)["labels"].items()}, {})


def forgotten_bytes(forgotten: Mapping[str, set[int]]) -> bytes | None:
    kept = {label: sorted(map(example_id, ids)) for label, ids in sorted(forgotten.items()) if ids}
    return _json({"labels": kept}) if kept else None


def read_erased(path: Path) -> set[int]:
    return _read(path, lambda text: _ids(re.sub("#.*", "", text).split()), set())


def erased_bytes(erased: set[int]) -> bytes | None:
    return "\n".join([_ERASED_HEAD, *sorted(map(example_id, erased)), ""]).encode() if erased else None


def _read(path: Path, parse: Callable[[str], Value], default: Value) -> Value:
    try:
        return parse(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return default
    except (OSError, ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise Conflict(
            "damaged_settings", f"{path} cannot be read ({first_line(error)}). Mend it, or delete it.", file=path
        ) from error


def _fields(text: str) -> dict[str, Any]:
    if (fields := json.loads(text)).pop("format") != _FORMAT:
        raise ValueError("its format is a newer release's")
    return fields


def _ids(texts: Iterable[str]) -> set[int]:
    return {int(text, 16) % 2**64 for text in texts}


def _json(fields: Mapping[str, object]) -> bytes:
    return (json.dumps({"format": _FORMAT, **fields}, indent=2, ensure_ascii=False) + "\n").encode()
