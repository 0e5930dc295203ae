"""The labels of a table's rows, and the cells that only look like labels."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from brickwork.base import UnreadableImage, option, waivers
from brickwork.sources.boxes import shapes
from brickwork.sources.example import NoLabel, Recurring
from brickwork.sources.files import texts
from brickwork.sources.tables import cells

_LOST = re.compile(r"\d([.,]\d+)?E[+-]\d+|#(N/A|[A-Z/0]+[!?])")
_RESPELLED = re.compile(r"(\d+)[.,]0+|([０-９]+)")


class NotALabel(Recurring):
    pass


def from_cell(cell: Any, classes: Sequence[str] | None) -> str:
    cell = cells.structure(cell)
    if isinstance(cell, Mapping) and cell.keys() == {"choices"}:  # Label Studio's.
        cell = cell["choices"]
    found = list(cell) if isinstance(cell, list | tuple) else [cell]
    if any(isinstance(each, Mapping | list) for each in found) or re.match(r'\[?\{\s*"', str(cell)):
        raise NotALabel("bad_row", f"its label is a structure, {cell!r:.60}, and no name. Give a column of names.")
    if classes is not None:
        found = [(classes[v] if 0 <= v < len(classes) else None) if isinstance(v, int) else v for v in found]
    return only(found)


def from_one_hot(by_name: Mapping[str, Any]) -> str:
    flags = {name: cells.flag(cell) for name, cell in by_name.items()}
    if None in flags.values():
        raise UnreadableImage("bad_row", "its one-hot columns hold something other than 0 and 1. Correct the row.")
    return only([name for name, is_set in flags.items() if is_set])


def only(found: Sequence[Any]) -> str:
    if len(found) > 1:
        raise shapes.several_labels(found)
    label = texts.label_or_none(found[0]) if found else None
    if label is None:
        raise NoLabel("label_missing", "its label is blank. Fill it in, or delete the row.")
    return label


def is_respelled(label: str) -> bool:
    """Whether it looks like a whole number that a spreadsheet wrote anew."""
    return bool(_RESPELLED.fullmatch(label))


def faults(known: Collection[str]) -> dict[str, UnreadableImage]:
    """Those of a table's labels that would make a brick of something else than one kind of thing."""
    as_it_is = f"If that is its label, add {option('anyway', True)}."
    found: dict[str, UnreadableImage] = {}
    for label in known:
        respelled = _RESPELLED.fullmatch(label)
        if _LOST.fullmatch(label) or (respelled and str(int(respelled[1] or respelled[2])) in known):
            message = f"its label {label!r} was rewritten by a spreadsheet. Format the column as text. {as_it_is}"
            found[label] = NotALabel("label_rewritten", message)
        elif parts := _joined(label, known):
            found[label] = shapes.several_labels(parts, f"Keep one of them. {as_it_is}")
    return {label: fault for label, fault in found.items() if not waivers.covers(fault.code, f"A row: {fault}")}


def _joined(label: str, known: Collection[str]) -> list[str]:
    if re.search(r"\w[|;]\w", label):
        return re.split("[|;]", label)
    for separator in (r"\s*[,+&/|;]\s*", r"\s+"):
        parts = re.split(separator, label)
        if len(set(parts)) > 1 and all(part in known for part in parts):
            return parts
    return []
