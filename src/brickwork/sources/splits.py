"""Which part of a data set to take."""

from collections.abc import Iterable

from brickwork.base import labels
from brickwork.base.advice import option
from brickwork.base.errors import BrickworkError
from brickwork.base.notices import warn
from brickwork.sources import names
from brickwork.sources.source import Reading

ALL = "all"


def matching(available: Iterable[str], wanted: object) -> list[str]:
    """By name, or else by meaning: `val` finds `validation`."""
    available, name = list(available), names.folded(str(wanted))
    exact = [each for each in available if names.folded(each) == name]
    if exact or name == ALL:
        return exact or available
    return [each for each in available if names.is_split(name) and names.split_kind(each) == names.split_kind(name)]


def asked_for(where: object, available: Iterable[str], reading: Reading) -> list[str] | None:
    """The splits that `--split` names, if it was given."""
    if (wanted := reading.ask("split")) is None:
        return None
    if not (chosen := matching(available := list(available), wanted)):
        raise BrickworkError(
            "no_such_split",
            f"{where} has no split {wanted!r}, only {labels.listing(available, 12)}. Give one of them, or "
            f"{option('split', 'all')}.",
            source=where,
            split=wanted,
        )
    reading.note(f"the split {labels.listing(chosen)}")
    return chosen


def choose(where: object, declared: Iterable[str], reading: Reading) -> set[str]:
    """Of the splits that a source declares, those to use. An empty name stands for what is in none."""
    available = list(dict.fromkeys(declared))
    if not any(available):
        return set(available)
    if (chosen := asked_for(where, available, reading)) is not None:
        return set(chosen)
    if reading.predicting or len(available) == 1:
        return set(available)
    for kind in ("test", "val") if reading.testing else ("train",):
        if chosen := [each for each in available if names.split_kind(each) == kind]:
            left = [each or "(blank)" for each in available if each not in chosen]
            if left:
                warn(
                    "split_chosen",
                    f"{where} has splits, so {labels.listing(chosen)} is used, and not {labels.listing(left)}. "
                    f"To choose, add {option('split', 'NAME')} or {option('split', 'all')}.",
                    source=where,
                    splits=list(chosen),
                )
            return set(chosen)
    warn(
        "splits_merged",
        f"{where} has the splits {labels.listing(available)}, and all are used. To choose, add "
        f"{option('split', 'NAME')}.",
        splits=list(available),
    )
    return set(available)


def of_path(relative: str) -> str:
    """The split that a file's folders put it in, or nothing."""
    return next((part for part in relative.replace("\\", "/").split("/")[:-1] if names.is_split(part)), "")
