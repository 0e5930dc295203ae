"""Which part of a data set to take."""

from collections.abc import Iterable

from brickwork.base import BrickworkError, bad_source, labels, option, warn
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
    available = list(available)
    chosen = matching(available, wanted)
    if not chosen:
        advice = f"Give one of them, or {option('split', ALL)}."
        problem = f"has no split {wanted!r}, only {labels.listing(available, 12)}. {advice}"
        raise bad_source("no_such_split", where, problem, split=wanted)
    reading.note(f"the split {labels.listing(chosen)}")
    return chosen


def choose(where: object, declared: Iterable[str], reading: Reading) -> set[str]:
    """Of the splits that a source declares, those to use. An empty name stands for what is in none."""
    available = list(dict.fromkeys(declared))
    if not any(available):
        return set(available)
    if (asked := asked_for(where, available, reading)) is not None:
        return set(asked)
    if reading.predicting or (reading.split_is_chosen and len(available) == 1):
        return set(available)
    training = _of_kind(available, "train")
    if reading.testing:
        others = [split for split in available if split not in training and (split or not training)]
        chosen = _of_kind(available, "test") or _of_kind(available, "val") or others
    else:
        chosen = training or [split for split in available if names.split_kind(split) != "test"] or available
    if not chosen:
        raise only_training(where, training[0])
    if left := [split or "(blank)" for split in available if split not in chosen]:
        warn(
            "split_chosen",
            f"{where} has splits, so {labels.listing(chosen)} is used, and not {labels.listing(left)}. "
            f"To choose, add {option('split', 'NAME')} or {option('split', ALL)}.",
            source=where,
            splits=chosen,
        )
    return set(chosen)


def only_training(where: object, split: str) -> BrickworkError:
    problem = (
        f"has a training split and none to test on, and scores on training images are too kind. "
        f"Give other images. If the model has not learned from these, add {option('split', split)}."
    )
    return bad_source("no_such_split", where, problem, split="test")


def of_path(relative: str) -> str:
    """The split that a file's folders put it in, or nothing."""
    return next((part for part in relative.replace("\\", "/").split("/")[:-1] if names.is_split(part)), "")


def _of_kind(available: list[str], kind: str) -> list[str]:
    return [split for split in available if names.split_kind(split) == kind]
