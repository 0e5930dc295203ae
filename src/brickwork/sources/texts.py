"""The text of tables and annotations."""

import codecs
import json
from collections.abc import Iterable
from typing import Any

from brickwork.base import limits
from brickwork.base.advice import option
from brickwork.base.errors import BrickworkError, first_line
from brickwork.base.notices import warn
from brickwork.sources import causes, places
from brickwork.sources.places import Place
from brickwork.sources.source import Reading


class Unrecognised(BrickworkError):
    """A file that describes no data set. Its message is the words that follow "it is"."""


def _code_pages() -> str:
    return f"such as {option('encoding', 'cp1250')}, or cp1251, gbk or shift_jis"


def chosen_encoding(reading: Reading) -> str | None:
    if (name := reading.ask("encoding")) is not None:
        try:
            "a".encode(name)
        except (LookupError, ValueError) as error:
            raise BrickworkError(
                "no_such_encoding", f"There is no encoding {name!r}. Give one {_code_pages()}.", encoding=name
            ) from error
    return name


def read_bytes(place: Place) -> bytes:
    with places.opened(place) as file:
        if file.seek(0, 2) > limits.MANIFEST_BYTES:
            raise BrickworkError(
                "past_limit",
                f"{place} is larger than {limits.MANIFEST_BYTES:,} bytes. Split it.",
                source=place,
                limit=limits.MANIFEST_BYTES,
            )
        file.seek(0)
        data = file.read()
    causes.refuse_stand_in(place, data)
    return data


def decode(place: Place, reading: Reading) -> tuple[str, str | None]:
    """The text, and the code page that was assumed if it is not Unicode."""
    data, chosen = read_bytes(place), chosen_encoding(reading)
    if chosen and not data.startswith(codecs.BOM_UTF8):
        try:
            return data.decode(chosen).removeprefix("\ufeff"), None
        except UnicodeError as error:
            raise BrickworkError(
                "wrong_encoding",
                f"{place} is not in {chosen} ({first_line(error)}). Correct {option('encoding')}.",
                source=place,
                encoding=chosen,
            ) from error
    if data.isascii() and b"\0" not in data:  # Thousands of small annotation files need no detector.
        return data.decode(), None
    import charset_normalizer

    # It passes over valid UTF-8 that looks untidy, unless it is allowed any amount of that.
    found = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    found = found or charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "cp1252"], threshold=100).best()
    if found is None:
        raise BrickworkError(
            "wrong_encoding",
            f"{place} is not Unicode text, nor cp1252. Save it as UTF-8, or name its code page, {_code_pages()}.",
            source=place,
        )
    return str(found), None if found.encoding.startswith(("utf", "ascii")) else found.encoding


def read_text(place: Place, reading: Reading) -> str:
    text, assumed = decode(place, reading)
    warn_of_encoding(place, assumed, text.splitlines() if assumed else ())
    return text


def read_json(place: Place, reading: Reading) -> Any:
    try:
        return json.loads(read_text(place, reading))
    except (ValueError, RecursionError) as error:
        raise Unrecognised("unsupported_format", f"not whole JSON ({first_line(error)}). Export it again.") from error


def warn_of_encoding(where: object, assumed: str | None, results: Iterable[str]) -> None:
    """`results` are what the text gave, labels first."""
    if assumed:
        shown = next((f", which gives {each[:80]!r}" for each in results if not each.isascii()), "")
        warn(
            "encoding_assumed",
            f"The text in {where} is not Unicode, so the encoding {assumed} was assumed{shown}. "
            f"If that is wrong, name its code page, {_code_pages()}.",
            source=where,
            encoding=assumed,
        )
