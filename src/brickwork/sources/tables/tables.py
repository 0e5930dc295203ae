"""Rows become examples, whether they came from CSV, JSON, Parquet or Python."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from brickwork.base import BrickworkError, UnreadableImage, labels, option, warn
from brickwork.sources import names
from brickwork.sources.boxes import annotations, shapes
from brickwork.sources.boxes.shapes import BadBox, Drawn
from brickwork.sources.example import Example
from brickwork.sources.files import places, splits
from brickwork.sources.files.locating import FileLocator, Wanted
from brickwork.sources.files.places import Place
from brickwork.sources.memory import in_memory
from brickwork.sources.moving import clips
from brickwork.sources.origin import Origin
from brickwork.sources.source import Reading
from brickwork.sources.spool import Spool
from brickwork.sources.tables import cells, columns, our_answers, table_labels
from brickwork.sources.tables.columns import Columns

_SAMPLE_ROWS = 40
_IMAGEJ_REGION = re.compile(r"(?i)(?:(?<=\.tif)|(?<=\.tiff)|(?<=\.png)|(?<=\.jpg)):[^/\\]*$")  # `a.tif:0012-0034`


@dataclass
class Table:
    """Each row comes with its number: its line in a file of text, and its index otherwise."""

    place: Place | None
    header: Sequence[str]
    rows: Iterable[tuple[int, Sequence[Any]]]
    classes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # The names of a column's class numbers.
    is_text: bool = False

    def __str__(self) -> str:
        return "The table" if self.place is None else str(self.place)

    def where(self, number: int) -> str:
        return f"{self.place}, line {number}" if self.is_text else f"{self.place or ''}#{number}"

    @functools.cached_property
    def is_ours(self) -> bool:
        return our_answers.is_ours(self.header)


@dataclass(slots=True)
class _Row:
    number: int
    picture: Origin | Example
    split: str = ""
    drawn: list[Drawn] = field(default_factory=list)
    rival_labels: tuple[str, ...] = ()  # What the other likely label columns say.
    fault: UnreadableImage | None = None

    @property
    def label(self) -> str | None:
        return self.drawn[0].label if self.drawn else None


def of_records(place: Place | None, records: Iterable[tuple[int, Mapping[Any, Any]]], is_text: bool = False) -> Table:
    """Rows that name their own cells. The first few decide which columns there are."""
    records = iter(records)
    first = list(itertools.islice(records, _SAMPLE_ROWS))
    keys = list(dict.fromkeys(key for _, record in first for key in record))
    rows = ((number, [record.get(key) for key in keys]) for number, record in itertools.chain(first, records))
    return Table(place, list(map(str, keys)), rows, is_text=is_text)


def read_table(table: Table, reading: Reading) -> list[Example]:
    rest = iter(table.rows)
    first = list(itertools.islice(rest, _SAMPLE_ROWS))
    if not first:
        return []
    folder, title = (Path(), "") if table.place is None else (table.place.parent, table.place.name)
    locator = FileLocator(table, folder, reading, title)
    sample = [[cells.value(cell) for cell in row] for _, row in first]
    chooser = columns.Chooser(str(table), table.header, sample, table.classes, reading)
    chosen = chooser.choose(locator)
    numbered: Iterable[tuple[int, Sequence[Any]]] = itertools.chain(first, rest)
    if table.is_ours and reading.labelled:
        numbered = our_answers.teachable(table, table.header, numbered)
    rows = list(_rows(table, chosen, numbered, reading))
    if chosen.box and chosen.box.last_row_counts:
        rows = list({str(row.picture): row for row in rows}.values())
    chooser.require_rivals_to_agree(chosen, [(row.label, *row.rival_labels) for row in rows if row.label])
    if reading.options.split is not None or not _is_named_by_its_split(title, rows):
        wanted = splits.choose(table, (row.split for row in rows), reading)
        rows = [row for row in rows if row.split in wanted]
    if not reading.testing and not table.is_ours:
        _check_labels(table, rows)
    pictures = _pictures(table, rows, locator, reading)
    locator.require_any(pictures)
    pairs = []
    for picture, row in zip(pictures, rows, strict=True):
        pairs += [(picture, Drawn(row.label, None))] if row.fault else [(picture, drawn) for drawn in row.drawn]
    if chosen.box and not table.is_ours:
        coordinates = [value for _, drawn in pairs if not drawn.shares for value in drawn.corners or ()]
        if coordinates and shapes.look_like_shares(coordinates):
            pairs = [(picture, replace(drawn, shares=True)) for picture, drawn in pairs]
    declared = () if chosen.box and not table.is_ours else None
    return annotations.examples_of(table, pairs, reading, declared) if rows else []


def _is_named_by_its_split(title: str, rows: Sequence[_Row]) -> bool:
    """Whoever gives train.csv, whose rows all say `train`, has chosen that split."""
    return {names.split_kind(split) for split in {row.split for row in rows}} == {names.split_kind(title) or ""}


def _rows(
    table: Table, chosen: Columns, numbered: Iterable[tuple[int, Sequence[Any]]], reading: Reading
) -> Iterator[_Row]:
    last: tuple[Any, Example] | None = None
    for number, its_cells in numbered:
        if table.is_ours:
            its_cells = list(map(our_answers.unescaped, its_cells))
        cell = cells.value(its_cells[chosen.path])
        if cells.is_picture(cell):
            if last is None or last[0] is not cell:  # Rows that share a picture share its decoding.
                # The shards of a folder share a temporary file, since there may be more of them than can be open.
                last = cell, _held(table, number, cell, reading.once(Spool, Spool))
            row = _Row(number, last[1])
        else:
            row = _Row(number, Origin.parse(_IMAGEJ_REGION.sub("", "" if cell is None else str(cell))))
        if chosen.split is not None:
            row.split = columns.split_of(table.header[chosen.split], cells.value(its_cells[chosen.split]))
        row.rival_labels = tuple(str(cells.value(its_cells[index])) for index in chosen.rivals)
        try:
            row.drawn = _drawn(table, chosen, row, its_cells) or annotations.if_empty(reading)
        except UnreadableImage as error:
            row.fault = error.with_traceback(None)
        except BrickworkError as error:
            raise BrickworkError("bad_row", f"{table.where(number)}: {error}", source=table.where(number)) from error
        yield row


def _drawn(table: Table, chosen: Columns, row: _Row, its_cells: Sequence[Any]) -> list[Drawn]:
    """What one row says of its picture. It says nothing if it has neither a box nor a label in a table of boxes."""
    if row.picture == Origin(""):
        raise UnreadableImage("path_missing", "its path is blank. Fill it in, or delete the row.")
    if chosen.box is None:
        edited = our_answers.box_columns(table.header, its_cells) if table.is_ours else None
        found = [Drawn(None, edited or row.picture.box, is_upright=True)]
    else:
        found = chosen.box.read(table.where(row.number), its_cells)
    if not found:
        if chosen.label is None or cells.is_blank(cells.value(its_cells[chosen.label])):
            return []
        advice = f"Fill it in, or delete the row. To use whole pictures, add {option('box_format', shapes.NO_BOXES)}."
        raise BadBox("bad_box", f"its box is blank. {advice}")
    shared: dict[str, Any] = {}
    if chosen.one_hot:
        shared["label"] = table_labels.from_one_hot(
            {table.header[i]: cells.value(its_cells[i]) for i in chosen.one_hot}
        )
    elif chosen.label is not None:
        classes = table.classes.get(table.header[chosen.label])
        shared["label"] = table_labels.from_cell(cells.value(its_cells[chosen.label]), classes)
    if chosen.size:
        shared["size"] = shapes.size_of(*(its_cells[index] for index in chosen.size))
    if chosen.confidence is not None and not cells.is_blank(cells.value(its_cells[chosen.confidence])):
        confidence = _confidence(its_cells[chosen.confidence])
        shared |= {"confidence": confidence, "doubt": shapes.doubt_of(confidence)}
    return [replace(drawn, **shared) for drawn in found]


def _confidence(cell: Any) -> float:
    is_percent = str(cell).endswith("%")
    try:
        return shapes.numbers([str(cell).rstrip("% ") if is_percent else cell], 1)[0] / (100 if is_percent else 1)
    except ValueError as error:
        raise UnreadableImage("bad_row", f"its confidence {cell!r:.30} is no number. Correct it.") from error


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


def _check_labels(table: Table, rows: list[_Row]) -> None:
    known = {row.label for row in rows if row.label}
    faults = table_labels.faults(known) if table.is_text else {}
    for row in rows:
        if row.label in faults:
            row.fault, row.drawn = faults[row.label], []
    respelled = set(filter(table_labels.is_respelled, known)) if table.is_text else set()
    if struck := [row for row in rows if row.label in respelled]:
        warn(
            "label_rewritten",
            f"{table.where(struck[0].number)}: the label {struck[0].label!r} looks rewritten by a spreadsheet "
            f"({labels.counted(len(struck), 'row')} like it). It is kept as typed; if that is wrong, format the "
            "column as text.",
            label=struck[0].label,
            count=len(struck),
        )


def _pictures(table: Table, rows: list[_Row], locator: FileLocator, reading: Reading) -> list[Example]:
    sought = [(row, row.picture) for row in rows if isinstance(row.picture, Origin) and not row.fault]
    wanted = [Wanted(origin.file, (row.label or "", row.split)) for row, origin in sought]
    held_in = functools.cache(lambda written: _numbered(locator, written, reading))
    for (row, origin), file in zip(sought, locator.find(wanted, here_first=table.is_ours), strict=True):
        container, _, number = origin.file.rpartition("#")
        if file:
            row.picture = clips.frame_at(places.example(file), origin.time)
        elif number in held_in(container):
            row.picture = held_in(container)[number]
        else:
            row.fault = locator.absent(origin.file)
    return [
        row.picture
        if isinstance(row.picture, Example) and not row.fault
        else Example(table.where(row.number), None, row.fault or b"")
        for row in rows
    ]


def _numbered(locator: FileLocator, written: str, reading: Reading) -> dict[str, Example]:
    """The pictures that `predict` calls `data.npz#0`, `data.npz#1` and so on."""
    is_array = names.is_idx(written) or names.suffix(written) in (".npz", ".parquet")
    path = locator.find([Wanted(written)], here_first=True)[0] if is_array else None
    if not isinstance(path, Path):
        return {}
    return {example.name.rpartition("#")[2]: example for example in reading.pictures_in(path)}
