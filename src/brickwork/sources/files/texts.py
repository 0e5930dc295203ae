"""The text of tables and annotations."""

import codecs
import re

from brickwork.base import BrickworkError, bad_source, labels, limits, option
from brickwork.sources.decoding import causes
from brickwork.sources.files import places
from brickwork.sources.files.places import Place
from brickwork.sources.source import Reading

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def label_of(value: object) -> str:
    """The label that a source gives, trimmed alike in every format."""
    return labels.normalise(re.sub(r"\r\n|[\t\n\xa0\u202f]", " ", value).strip() if isinstance(value, str) else value)


def label_or_none(value: object) -> str | None:
    return None if value is None or not str(value).strip() else label_of(value)


def chosen_encoding(reading: Reading) -> str | None:
    name = reading.ask("encoding")
    try:
        "a".encode(name or "utf-8")
    except (LookupError, ValueError) as error:
        message = f"There is no encoding {name!r}. Give one {_code_pages()}."
        raise BrickworkError("no_such_encoding", message, encoding=name) from error
    return name


def read_text(place: Place, reading: Reading, declared: str | None = None) -> str:
    """Unicode by its mark. Otherwise it is in the encoding that the user gave or the file `declared`, or UTF-8."""
    data = _read_bytes(place)
    marked = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)
    encoding = marked or chosen_encoding(reading) or declared or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        before, after = error.object[: error.start], error.object[error.start :]
        line = before.rpartition(b"\n")[2][-60:] + after.splitlines()[0][:60]
        number = before.count(b"\n") + 1
        raise wrong_encoding(place, f"line {number}", line, encoding) from error
    if "\0" in text.rstrip("\0"):  # UTF-16 with no mark passes for UTF-8.
        start = text[: text.index("\0")]
        number = start.count("\n") + 1
        raise wrong_encoding(place, f"line {number}", text[start.rfind("\n") + 1 :][:60].encode(), encoding)
    return text


def wrong_encoding(source: object, part: str, content: bytes, encoding: str) -> BrickworkError:
    shown = labels.printable(content.decode("utf-8", "backslashreplace"))
    return BrickworkError(
        "wrong_encoding",
        f"{source}, {part} is not in {encoding}: `{shown}`. Save it as UTF-8, or name its encoding, {_code_pages()}.",
        source=source,
        encoding=encoding,
    )


def _code_pages() -> str:
    return f"such as {option('encoding', 'cp1252')}, or cp1250, cp1251, cp437, gbk, shift_jis or utf-16-le"


def _read_bytes(place: Place) -> bytes:
    with places.opened(place) as file:
        if file.seek(0, 2) > limits.MANIFEST_BYTES:
            problem = f"is larger than {limits.MANIFEST_BYTES:,} bytes. Split it."
            raise bad_source("past_limit", place, problem, limit=limits.MANIFEST_BYTES)
        file.seek(0)
        data = file.read()
    causes.refuse_stand_in(place, data)
    return data
