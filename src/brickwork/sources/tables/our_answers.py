"""Reading back what `predict` and `sort` wrote, once a person has reviewed it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from brickwork.base import labels, warn
from brickwork.sources.boxes import shapes
from brickwork.sources.tables import cells

Rows = Iterable[tuple[int, Sequence[Any]]]


def is_ours(header: Sequence[str]) -> bool:
    return {"source", "label", "remoteness"} <= set(header)


def unescaped(cell: Any) -> Any:
    """Without the apostrophe that we put before what a spreadsheet would run."""
    return re.sub(r"^'(?=\s*[=+@-])", "", cell) if isinstance(cell, str) else cell


def box_columns(header: Sequence[str], row: Sequence[Any]) -> shapes.Corners | None:
    """The box is also in the picture's name, but these columns are where a person corrects it."""
    values = [cells.value(row[header.index(side)]) for side in ("left", "top", "right", "bottom") if side in header]
    if all(map(cells.is_blank, values)):
        return None
    try:
        return shapes.from_corners(*shapes.numbers(values, 4))
    except ValueError as error:
        raise shapes.BadBox("bad_box", f"its box cannot be read ({error}). Correct it.") from error


def teachable(where: object, header: Sequence[str], rows: Rows) -> Iterator[tuple[int, Sequence[Any]]]:
    """A guess that the model itself doubted is no example, unless the person changed it."""
    left_out = []
    for number, its_cells in rows:
        row = dict(zip(header, map(cells.value, its_cells), strict=True))
        is_doubted = cells.flag(row.get("unknown")) or row.get("status") == "unsure"
        is_doubted = is_doubted or (row.get("detector_category") == row["label"] and cells.is_blank(row["remoteness"]))
        if cells.is_blank(row["label"]) or (is_doubted and not _is_changed(row)):
            left_out.append(number)
        else:
            yield number, its_cells
    if left_out:
        warn(
            "unsure_rows_left_out",
            f"Left out {labels.counted(len(left_out), 'row')} of {where} with no label, or with one that the model "
            f"doubted, such as row {left_out[0]}. To use one, change its label, or clear its `unknown` or `status`.",
            count=len(left_out),
        )


def _is_changed(row: Mapping[str, Any]) -> bool:
    if "predicted" in row:
        return str(row["label"]) != str(row["predicted"])
    if isinstance(row.get("top"), list) and row["top"]:
        return row["label"] != row["top"][0].get("label")
    return any(row["label"] == row[key] for key in row if re.fullmatch(r"label_\d+", key))
