"""Tables in text: CSV and TSV as spreadsheets save them, lists as scripts write them, and JSON."""

import csv
import functools
import io
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, TypeAlias

from brickwork.base import BrickworkError, bad_source, first_line
from brickwork.sources import names
from brickwork.sources.boxes import label_studio
from brickwork.sources.example import Example
from brickwork.sources.files.document import Document, expecting
from brickwork.sources.files.locating import FileLocator
from brickwork.sources.files.places import Place
from brickwork.sources.source import Reading
from brickwork.sources.tables import cells, columns, tables
from brickwork.sources.tables.tables import Table

_Row: TypeAlias = tuple[int, list[str]]
_HEADER_ROWS = 30
_DELIMITERS = ",;\t|"
_SPACES = " "
_PATH_AND_REST = re.compile(rf"(.*?{names.IMAGE_SUFFIX})(?:\s+(.*))?", re.IGNORECASE)


def read_delimited(document: Document, reading: Reading) -> list[Example]:
    return tables.read_table(_delimited(document.place, document.text(), reading), reading)


def read_json_lines(document: Document, reading: Reading) -> list[Example]:
    records = _records(document.place, document.text())
    return tables.read_table(tables.of_records(document.place, records, is_text=True), reading)


def is_json_rows(document: Document) -> bool:
    is_rows = document.has_rows() and all(isinstance(row, dict) for row in document.json)
    return is_rows and not document.has_rows("image_id", "bbox", "category_id")


def read_json_rows(document: Document, reading: Reading) -> list[Example]:
    return tables.read_table(tables.of_records(document.place, enumerate(document.json)), reading)


def read_label_studio(document: Document, reading: Reading) -> list[Example]:
    with expecting(document, "Label Studio JSON"):
        rows = [label_studio.as_row(task) for task in document.json]
    # The first rows decide what the columns hold, and many tasks may be unannotated.
    numbered = sorted(enumerate(rows), key=lambda pair: not pair[1]["label"])
    return tables.read_table(tables.of_records(document.place, numbered), reading)


def _records(place: Place, text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                yield number, {**json.loads(line)}
            except (ValueError, TypeError, RecursionError) as error:
                raise BrickworkError(
                    "bad_row",
                    f"{place}, line {number} is not a JSON object ({first_line(error)}). Correct it.",
                    source=place,
                    line=number,
                ) from error


def _delimited(place: Place, text: str, reading: Reading) -> Table:
    delimiter, header_line, header = _find_header(place, text)
    locator = FileLocator(place, place.parent, reading)
    is_data = any(map(names.mentions_image, header)) or (
        not _likeness(header) and len(header) < 10 and locator.count_present(header[:1])
    )
    if is_data:
        header_line, header = header_line - 1, [str(number + 1) for number in range(len(header))]

    def rows() -> Iterator[_Row]:
        for line, row in _rows(place, text, delimiter):
            if line <= header_line or (row == header and not is_data) or _is_comment(row):
                continue
            if any(row[len(header) :]):
                raise BrickworkError(
                    "bad_row",
                    f"{place}, line {line} has more cells than the header's {len(header)}. Put quotes around a cell "
                    f"that contains {delimiter!r}.",
                    source=place,
                    line=line,
                )
            yield line, row[: len(header)] + [""] * (len(header) - len(row))

    return Table(place, header, rows(), is_text=True)


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith("#") and not any(row[1:])


def _rows(place: Place, text: str, delimiter: str, strict: bool = True) -> Iterator[_Row]:
    """Each row that is not empty, with its line number."""
    lines = io.StringIO(text, newline=None)
    if delimiter == _SPACES:
        yield from ((number, _at_spaces(line.strip())) for number, line in enumerate(lines, 1) if line.strip())
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    is_unclosed = functools.cache(lambda: text.count('"') % 2 == 1)
    try:
        line = 1
        for row in reader:
            trimmed = [cell.strip().strip("\ufeff\u200b\x1a\0") for cell in row]
            if strict and any("\n" in cell and delimiter in cell for cell in trimmed) and is_unclosed():
                raise csv.Error("a quote is never closed")
            if any(trimmed):
                yield line, trimmed
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            cure = "Check its quotes." if is_unclosed() else "Shorten its longest cell, or drop that column."
            raise BrickworkError(
                "bad_row", f"{place}, line {line} cannot be read ({error}). {cure}", source=place, line=line
            ) from error


def _at_spaces(line: str) -> list[str]:
    """A path may have spaces in it, and so may the label after it."""
    line = line.replace('"', "")
    if line.startswith("#") or names.is_image(line):
        return [line]
    if found := _PATH_AND_REST.fullmatch(line):
        path, rest = found[1], found[2]
        return [path, *rest.split()] if re.fullmatch(r"[\d\s.,-]+", rest) else [path, rest]
    return line.split(None, 1)


def _likeness(row: list[str]) -> int:
    if any(map(names.mentions_image, row)):
        return 0
    found = set(map(cells.plain, row))
    return sum(not found.isdisjoint(known) for known in (columns.PATH_NAMES, columns.LABEL_NAMES))


def _find_header(place: Place, text: str) -> tuple[str, int, list[str]]:
    """The delimiter and the first row of the table itself. Titles and notes may stand above it."""
    start = "".join(
        itertools.islice(io.StringIO(text[: max(2**17, 3 * text.find("\n"))], newline=None), 20 * _HEADER_ROWS)
    )
    samples = {each: list(itertools.islice(_rows(place, start, each, False), _HEADER_ROWS)) for each in _DELIMITERS}
    candidates = [(delimiter, line, row) for delimiter, rows in samples.items() for line, row in rows]
    if not candidates:
        problem = "has no rows that we can read" if text.strip(_DELIMITERS + " \r\n") else "is empty"
        raise bad_source("bad_table", place, f"{problem}. Give it a header `path,label` and one row for each image.")
    best = max(candidates, key=lambda each: (_likeness(each[2]), len(set(map(cells.plain, each[2])) - {""})))
    has_data_above = any(any(map(names.mentions_image, row)) for line, row in samples[best[0]] if line < best[1])
    if _likeness(best[2]) == 2 or (_likeness(best[2]) and not has_data_above and _heads_paths(best[2])):
        return best
    # Without familiar names, the table is the rows that agree on how many cells they have.
    samples[_SPACES] = list(itertools.islice(_rows(place, start, _SPACES), _HEADER_ROWS))
    agreeing = {delimiter: _most_alike(rows) for delimiter, rows in samples.items() if rows}
    several = [each for each, rows in agreeing.items() if len(rows[0][1]) > 1 and each != _SPACES]
    delimiter = max(several, key=lambda each: (len(agreeing[each]), len(agreeing[each][0][1])), default=_SPACES)
    rows = agreeing[delimiter]
    first_data = next((i for i, (_, row) in enumerate(rows) if any(map(names.mentions_image, row))), None)
    if first_data is not None:
        above = [each for each in rows[:first_data] if sum(map(bool, each[1])) >= len(each[1]) - 1 and each[1][-1]]
        return delimiter, *(above[-1] if above else rows[first_data])
    return delimiter, *max(rows, key=lambda each: (all(each[1][1:]), _likeness(each[1])))


def _heads_paths(row: list[str]) -> bool:
    return not set(map(cells.plain, row)).isdisjoint(columns.PATH_NAMES)


def _most_alike(rows: list[_Row]) -> list[_Row]:
    rows = [each for each in rows if not _is_comment(each[1]) and not each[1][0].startswith("sep=")] or rows
    widths = Counter(len(row) for _, row in rows)
    width = max(widths, key=lambda each: (widths[each], each))
    return [each for each in rows if len(each[1]) == width]
