"""CSV and TSV manifests, as spreadsheets save them."""

import csv
import functools
import io
import itertools
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path

from brickwork.base import labels, limits
from brickwork.base.errors import BrickworkError, UnreadableImage, log
from brickwork.sources.example import Example

# In order of preference, without case, spaces or punctuation.
_PATH_NAMES = ("path", "filepath", "imagepath", "imgpath", "file", "filename", "imagefile", "image", "photo")
_LABEL_NAMES = ("label", "labels", "class", "classname", "category")
_HEADER_ROWS = 30
_REFORMATTED = re.compile(r"\d+[.,]0+|\d([.,]\d+)?E[+-]\d+|[０-９]+|#(N/A|[A-Z/0]+[!?])")


def read_manifest(path: Path, labelled: bool) -> list[Example]:
    text = _read_text(path)
    delimiter, header_line, header = _find_header(path, text)
    path_column = _column(path, header, "path", _PATH_NAMES)
    label_column = _column(path, header, "label", _LABEL_NAMES) if labelled else path_column
    names_in = functools.cache(_names_by_spelling)
    examples, reformatted = [], []
    for line, row in _rows(path, text, delimiter):
        if line <= header_line or row == header or (row[0].startswith("#") and not any(row[1:])):
            continue
        where = f"{path}, line {line}"
        if any(row[len(header) :]):
            raise BrickworkError(
                f"{where} has more cells than the header's {len(header)}. Put quotes around a cell "
                f"that contains {delimiter!r}."
            )
        row += [""] * (len(header) - len(row))
        written, label = row[path_column], re.sub(r"[\t\n\xa0\u202f]", " ", row[label_column])
        if labelled and _REFORMATTED.fullmatch(label):
            reformatted.append(f"{where}: the label {label!r}")
        if not written or not label:
            blank = UnreadableImage(f"its {'label' if written else 'path'} is blank. Fill it in, or delete the row.")
            examples.append(Example(where, None, blank))
            continue
        file = _locate(path.parent, written, names_in)
        missing = UnreadableImage(f"there is no file {written!r}. Paths are relative to the manifest; correct it.")
        name, content = (str(file), file) if file else (where, missing)
        try:
            examples.append(Example(name, labels.normalise(label) if labelled else None, content))
        except BrickworkError as error:
            raise BrickworkError(f"{where}: {error}") from error
    if reformatted:
        log.warning(
            f"{reformatted[0]} looks rewritten by a spreadsheet ({labels.counted(len(reformatted), 'row')} like it). "
            "It is kept as typed; if that is wrong, format the column as text."
        )
    return examples


def _read_text(path: Path) -> str:
    import charset_normalizer

    if path.stat().st_size > limits.MANIFEST_BYTES:
        raise BrickworkError(f"{path} is larger than {limits.MANIFEST_BYTES:,} bytes. Split it.")
    match = charset_normalizer.from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None:
        raise BrickworkError(f"{path} is not text that we can read. Save it as CSV UTF-8.")
    return str(match)


def _rows(path: Path, text: str, delimiter: str, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with its line number."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    try:
        line = 1
        for row in reader:
            cells = [cell.strip().strip("\ufeff\u200b\x1a\0") for cell in row]
            if strict and any(cell.count("\n") and delimiter in cell for cell in cells) and _is_unclosed(text):
                raise csv.Error("a quote is never closed")
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise BrickworkError(f"{path}, line {line} cannot be read ({error}). Check its quotes.") from error


@functools.lru_cache(maxsize=1)
def _is_unclosed(text: str) -> bool:
    return text.count('"') % 2 == 1


def _find_header(path: Path, text: str) -> tuple[str, int, list[str]]:
    """The row, under any delimiter, that names most of our columns. Titles and notes may stand above it."""
    candidates = [
        (delimiter, line, row)
        for delimiter in ",;\t|"
        for line, row in itertools.islice(_rows(path, text[:100_000], delimiter, strict=False), _HEADER_ROWS)
    ]
    if not candidates:
        raise BrickworkError(f"{path} is empty. Give it a header `path,label` and one row for each image.")

    def likeness(candidate: tuple[str, int, list[str]]) -> tuple[int, int]:
        names = set(map(_plain, candidate[2]))
        return sum(not names.isdisjoint(known) for known in (_PATH_NAMES, _LABEL_NAMES)), len(names - {""})

    return max(candidates, key=likeness)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _column(path: Path, header: list[str], role: str, accepted: tuple[str, ...]) -> int:
    names = [_plain(name) for name in header]
    for name in accepted:
        if names.count(name) > 1:
            raise BrickworkError(f"{path} has two columns called {name!r}. Rename one of them.")
        if name in names:
            return names.index(name)
    raise BrickworkError(
        f"{path} has no {role} column; its columns are {labels.listing(header, 12)}. "
        f"Name one of them {role!r} in a header row."
    )


def _names_by_spelling(folder: Path) -> dict[str, str]:
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return {unicodedata.normalize("NFC", name): name for name in names}


def _locate(base: Path, written: str, names_in: Callable[[Path], dict[str, str]]) -> Path | None:
    """The file that a cell names, whichever system typed its slashes and accents."""
    relative = Path(written.replace("\\", "/"))
    if os.path.isfile(base / relative):
        return base / relative
    for part in relative.parts:
        base /= names_in(base).get(unicodedata.normalize("NFC", part), part)
    return base if os.path.isfile(base) else None
