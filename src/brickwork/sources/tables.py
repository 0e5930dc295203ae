"""Rows become examples, whether they came from CSV, JSON, Parquet or Python."""

import contextlib
import functools
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from brickwork.base import labels
from brickwork.base.errors import BrickworkError, UnreadableImage
from brickwork.base.notices import warn
from brickwork.sources import arrays, boxes, columns, names, places, splits, texts
from brickwork.sources.boxes import Drawn
from brickwork.sources.columns import Columns
from brickwork.sources.example import Example, NoLabel, Recurring
from brickwork.sources.locating import FileLocator, Wanted
from brickwork.sources.memory import in_memory
from brickwork.sources.places import Place
from brickwork.sources.source import Reading, Source
from brickwork.sources.spool import Spool

_SAMPLE_ROWS = 40
_REFORMATTED = re.compile(r"\d+[.,]0+|\d([.,]\d+)?E[+-]\d+|[０-９]+|#(N/A|[A-Z/0]+[!?])")
_LIST = re.compile(r".*\w\s*[|;]\s*\w.*|[\[{].*[,'\"].*[\]}]")


class SeveralLabels(Recurring):
    pass


@dataclass
class Table:
    """Each row comes with its number: its line in a file of text, and its index otherwise."""

    place: Place | None
    header: Sequence[str]
    rows: Iterable[tuple[int, Sequence[Any]]]
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # The names of a column's class numbers.
    is_text: bool = False
    encoding: str | None = None  # The code page, if one had to be assumed.

    def __str__(self) -> str:
        return "The table" if self.place is None else str(self.place)

    def where(self, number: int) -> str:
        return f"{self.place}, line {number}" if self.is_text else f"{self.place or ''}#{number}"

    @functools.cached_property
    def is_ours(self) -> bool:
        """Written by `predict --csv` or `sort --csv`."""
        return {"source", "label", "remoteness"} <= set(self.header)


@dataclass(slots=True)
class _Row:
    number: int
    picture: str | Example
    label: str | None = None
    split: str = ""
    corners: boxes.Corners | None = None
    size: tuple[float, float] | None = None
    fault: UnreadableImage | None = None


def of_records(place: Place | None, records: Iterable[tuple[int, Mapping[Any, Any]]], is_text: bool = False) -> Table:
    """Rows that name their own cells. The first few decide which columns there are."""
    first = list(itertools.islice(records := iter(records), _SAMPLE_ROWS))
    keys = list(dict.fromkeys(key for _, record in first for key in record))
    rows = ((number, [record.get(key) for key in keys]) for number, record in itertools.chain(first, records))
    return Table(place, list(map(str, keys)), rows, is_text=is_text)


def read_table(table: Table, reading: Reading) -> list[Example]:
    first = list(itertools.islice(rest := iter(table.rows), _SAMPLE_ROWS))
    if not first:
        return []
    folder, title = (Path(), "") if table.place is None else (table.place.parent, table.place.name)
    locator = FileLocator(table, folder, reading, title)
    sample = [[_value(cell) for cell in cells] for _, cells in first]
    chosen = columns.Chooser(str(table), table.header, sample, table.classes, reading).choose(locator)
    numbered: Iterable[tuple[int, Sequence[Any]]] = itertools.chain(first, rest)
    if table.is_ours and reading.labelled:
        numbered = _reviewed(table, numbered)
    # The shards of a folder share a temporary file, since there may be more of them than can be open.
    spool = functools.partial(reading.once, Spool, Spool)
    rows = list(_rows(table, chosen, numbered, spool))
    shown = itertools.chain((row.label or "" for row in rows), (str(row.picture) for row in rows), table.header)
    texts.warn_of_encoding(table, table.encoding, shown)
    wanted = splits.choose(table, (row.split for row in rows), reading)
    rows = [row for row in rows if row.split in wanted]
    _warn_of_labels(table, rows)
    pictures = _pictures(table, rows, locator)
    locator.require_any(pictures)
    if not any(row.corners for row in rows):
        return [Example(each.name, row.label, each.content) for each, row in zip(pictures, rows, strict=True)]
    coordinates = [value for row in rows for value in row.corners or ()]
    shares = max(coordinates) < 2 and any(value % 1 for value in coordinates)
    drawn = [Drawn(row.label, row.corners, shares, row.size) for row in rows]
    return boxes.cut_out(table, list(zip(pictures, drawn, strict=True)), reading)


def _value(cell: Any) -> Any:
    """A plain Python value, with None for each library's way of saying that there is none."""
    if type(cell) is str:
        return cell
    if getattr(cell, "ndim", None) in (0, 1):
        cell = cell.tolist()
    if isinstance(cell, float):
        return None if cell != cell else int(cell) if cell.is_integer() else cell
    if isinstance(cell, os.PathLike):
        return os.fspath(cell)
    return None if type(cell).__name__ in ("NAType", "NaTType") else cell


def _reviewed(table: Table, rows: Iterable[tuple[int, Sequence[Any]]]) -> Iterator[tuple[int, Sequence[Any]]]:
    """Of our own answers, those that can be taught."""
    left_out, doubtful = [], []
    for number, cells in rows:
        row = dict(zip(table.header, map(_value, cells), strict=True))
        if row["label"] in (None, "") or row.get("status") == "unsure":
            left_out.append(number)
            continue
        if row.get("status") == "unknown" or columns.flag(row.get("unknown")):
            doubtful.append(number)
        yield number, cells
    if left_out:
        warn(
            "unsure_rows_left_out",
            f"Left out {labels.counted(len(left_out), 'row')} with no label or the status `unsure`, such as "
            f"{table.where(left_out[0])}. To use one, give it a label, and change any status to `sure`.",
            count=len(left_out),
        )
    if doubtful:
        warn(
            "unknown_rows_used",
            f"{labels.counted(len(doubtful), 'row')} marked unknown, such as {table.where(doubtful[0])}, "
            "will be used with the label as it stands. Correct each label, or delete the row.",
            count=len(doubtful),
        )


def _rows(
    table: Table, chosen: Columns, numbered: Iterable[tuple[int, Sequence[Any]]], spool: Callable[[], Spool]
) -> Iterator[_Row]:
    last: tuple[Any, Example] | None = None
    for number, cells in numbered:
        cell = _value(cells[chosen.path])
        if columns.is_picture(cell):
            if last is None or last[0] is not cell:  # Rows that share a picture share its decoding.
                last = cell, _held(table, number, cell, spool())
            row = _Row(number, last[1])
        else:
            written, corners = boxes.split_name("" if cell is None else _unescaped(table, str(cell)))
            row = _Row(number, written, corners=corners)
        if chosen.split is not None:
            row.split = columns.split_of(table.header[chosen.split], _value(cells[chosen.split]))
        try:
            if row.picture == "":
                raise UnreadableImage("path_missing", "its path is blank. Fill it in, or delete the row.")
            if chosen.label is not None or chosen.one_hot:
                row.label = _label(table, chosen, cells)
            _add_box(row, chosen, cells)
        except UnreadableImage as error:
            row.fault = error.with_traceback(None)
        except BrickworkError as error:
            raise BrickworkError("bad_row", f"{table.where(number)}: {error}", source=table.where(number)) from error
        yield row


def _held(table: Table, number: int, cell: Any, spool: Spool) -> Example:
    name = f"{table.place or ''}#{number}"
    if not isinstance(cell, Mapping):
        return in_memory(name, cell, None, spool)
    if cell["bytes"] is not None:
        return Example(name, None, spool.keep(cell["bytes"]))
    if not cell.get("path"):
        return Example(name, None, UnreadableImage("not_an_image", "it has no image. Drop the row."))
    if table.place is None:
        return in_memory(name, cell["path"], None, None)
    return Example(name, None, places.example(table.place.parent / cell["path"]).content)


def _unescaped(table: Table, text: str) -> str:
    """Without the apostrophe that we put before what a spreadsheet would run."""
    return re.sub(r"^'(?=\s*[=+@-])", "", text) if table.is_ours else text


def _label(table: Table, chosen: Columns, cells: Sequence[Any]) -> str:
    if chosen.label is None:
        flags = {table.header[index]: columns.flag(_value(cells[index])) for index in chosen.one_hot}
        if None in flags.values():
            raise UnreadableImage("bad_row", "its one-hot columns hold something other than 0 and 1. Correct the row.")
        found, classes = [name for name, is_set in flags.items() if is_set], None
    else:
        cell, classes = _value(cells[chosen.label]), table.classes.get(table.header[chosen.label])
        found = list(cell) if isinstance(cell, list | tuple) else [cell]
    if classes is not None:
        found = [(classes[v] if 0 <= v < len(classes) else None) if isinstance(v, int) else v for v in found]
    if len(found) > 1:
        listed = labels.listing(map(str, found))
        raise SeveralLabels(
            "several_labels", f"it has several labels ({listed}), and an example can have one. Keep one of them."
        )
    if not found or found[0] is None or not str(found[0]).strip():
        raise NoLabel("label_missing", "its label is blank. Fill it in, or delete the row.")
    if table.is_text and isinstance(found[0], str):
        return labels.normalise(re.sub(r"[\t\n\xa0\u202f]", " ", _unescaped(table, found[0])))
    return labels.normalise(found[0])


def _add_box(row: _Row, chosen: Columns, cells: Sequence[Any]) -> None:
    values = [_value(cells[index]) for index in chosen.box]
    if chosen.corners is None or all(value in (None, "") for value in values):
        return
    try:
        row.corners = chosen.corners(*boxes.numbers(values))
    except (TypeError, ValueError) as error:
        raise UnreadableImage(
            "bad_box", f"its box {values} is not four numbers. Correct it, or delete the row."
        ) from error
    with contextlib.suppress(TypeError, ValueError):  # The picture's size is only a check.
        width, height = boxes.numbers(cells[index] for index in chosen.size)
        row.size = width, height


def _pictures(table: Table, rows: list[_Row], locator: FileLocator) -> list[Example]:
    sought = [row for row in rows if isinstance(row.picture, str) and not row.fault]
    wanted = [Wanted(str(row.picture), (row.label or "", row.split)) for row in sought]
    held_in = functools.cache(lambda written: _numbered(locator, written))
    for row, each, file in zip(sought, wanted, locator.find(wanted, here_first=table.is_ours), strict=True):
        if file:
            row.picture = places.example(file)
        elif inside := held_in(each.written.rpartition("#")[0]).get(each.written.rpartition("#")[2]):
            row.picture = inside
        else:
            row.fault = locator.absent(each.written)
    return [
        row.picture
        if isinstance(row.picture, Example) and not row.fault
        else Example(table.where(row.number), None, row.fault or b"")
        for row in rows
    ]


def _numbered(locator: FileLocator, written: str) -> dict[str, Example]:
    """The pictures that `predict` calls `data.npz#0`, `data.npz#1` and so on."""
    from brickwork.sources import parquet

    is_array = names.is_idx(written) or names.suffix(written) in (".npz", ".parquet")
    if not is_array or not isinstance(path := locator.find([Wanted(written)], here_first=True)[0], Path):
        return {}
    reading = Reading(Source(path), labelled=False, testing=True)
    if names.is_idx(written):
        found = arrays.read_idx(path, labelled=False)
    else:
        found = (arrays.read_npz if names.suffix(written) == ".npz" else parquet.read_parquet)(path, reading)
    return {example.name.rpartition("#")[2]: example for example in found}


def _warn_of_labels(table: Table, rows: list[_Row]) -> None:
    known = {row.label for row in rows if row.label}
    rewritten = {label for label in known if table.is_text and _REFORMATTED.fullmatch(label)}
    if struck := [row for row in rows if row.label in rewritten]:
        warn(
            "label_rewritten",
            f"{table.where(struck[0].number)}: the label {struck[0].label!r} looks rewritten by a spreadsheet "
            f"({labels.counted(len(struck), 'row')} like it). It is kept as typed; if that is wrong, format the "
            "column as text.",
            label=struck[0].label,
            count=len(struck),
        )
    joined = {label for label in known if _LIST.fullmatch(label) or _joins_others(label, known)}
    if struck := [row for row in rows if row.label in joined]:
        warn(
            "label_joins_several",
            f"{table.where(struck[0].number)}: the cell {struck[0].label!r} seems to join several labels "
            f"({labels.counted(len(struck), 'row')} like it). It is kept as one label of its own; if that is wrong, "
            "give each image one label.",
            label=struck[0].label,
            count=len(struck),
        )


def _joins_others(label: str, known: set[str]) -> bool:
    ways = (re.split(separator, label) for separator in (r"\s*[,+&/]\s*", r"\s+"))
    return any(len(parts) > 1 and known.issuperset(parts) for parts in ways)
