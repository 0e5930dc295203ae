"""Labels are text. This module says when two are the same and how they are shown."""

import re
import unicodedata
from collections.abc import Iterable

from brickwork.base import limits
from brickwork.base.advice import option
from brickwork.base.errors import BrickworkError

BACKGROUND = "(background)"  # Holds the pictures in which there is nothing to find.
UNKNOWN = "(unknown)"  # In our own annotations, a box that nobody has named yet.


def normalise(label: object) -> str:
    """The one spelling of a label: 7 and "7" agree, as do composed and decomposed accents."""
    if getattr(label, "ndim", None) == 0:
        label = label.item()  # type: ignore[attr-defined]
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    if not isinstance(label, str | int | float) or label != label:
        raise BrickworkError("bad_label", f"{label!r:.60} cannot be a label. Give text or a number.")
    text = unicodedata.normalize("NFC", str(label))
    if not text.strip():
        raise BrickworkError("bad_label", "A label is blank. Give it a name.")
    if re.search("[\ud800-\udfff]", text):
        raise BrickworkError("bad_label", f"The label {text!a:.60} is not valid UTF-8. Rename it.")
    if len(text) > limits.LABEL_CHARACTERS:
        raise BrickworkError(
            "bad_label",
            f"The label {text[:30]!r}… has {len(text):,} characters. "
            f"Shorten it to {limits.LABEL_CHARACTERS:,} or fewer.",
            limit=limits.LABEL_CHARACTERS,
        )
    return text


def natural_key(text: str) -> tuple[list[str | int], str]:
    """Sorts `2` before `10`, and `cat` beside `Cat`."""
    parts = re.split(r"([0-9]+)", text.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], text


def suggestion(label: str, known: Iterable[str]) -> str:
    """A question that names the nearest known label, or nothing when none is near."""
    import difflib

    by_folded = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(label.casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def renaming(available: Iterable[str], only: Iterable[object] | None, prefix: str) -> dict[str, str]:
    """Applies `only` and `prefix`: maps each chosen label of a source to its name in the model."""
    chosen = known = dict.fromkeys(available)
    if only is not None:
        chosen = dict.fromkeys(map(normalise, [only] if isinstance(only, str | int) else only))
    for label in chosen:
        if label not in known:
            raise BrickworkError(
                "label_not_in_source",
                f"The source has no label {label!r}.{suggestion(label, known)} Check {option('only')} against it.",
                label=label,
            )
    return {label: normalise(prefix + label) for label in chosen}


def printable(text: str) -> str:
    """Spells out the characters that a terminal would obey or could not encode."""
    return re.sub("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]", lambda m: ascii(m[0])[1:-1], text)


def listing(names: Iterable[str], most: int = 5) -> str:
    quoted = [repr(name) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('x') else 's'}"


def percent(share: float | None, decimals: int = 1) -> str:
    return "-" if share is None else f"{share:.{decimals}%}"
