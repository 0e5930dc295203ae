"""The folders that `sort` writes: a name for each label that is safe on every system, and the way back."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

from brickwork.base import BrickworkError, bad_source, option
from brickwork.sources import names
from brickwork.sources.names import MARK

__all__ = ["EMPTY", "MARK", "SUGGESTED", "UNSURE", "folders_for", "group_folder", "mark_text"]

UNSURE = "unsure"
EMPTY = "nothing-detected"
SUGGESTED = "label-these"

_UNNAMED = re.compile(rf"{UNSURE}|{EMPTY}|{SUGGESTED}|group-\d+", re.IGNORECASE)
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\..*)?", re.IGNORECASE)
_UNSAFE = (
    r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*%~\u200b-\u200f\u2028-\u202e\u2066-\u206f\ufeff]|^[. ]|[. ]\Z|(?i:\.(?=brick\Z))'
)
_NAME_BYTES = 100  # Leaves room for the rest of a path on Windows.
_PREFACE = """\
These folders were made by `brickwork sort`. Move any image that is in the wrong one, rename
each group that you want as a label, and give this folder to `brickwork learn`.
Keep this file: it has `learn` leave out the unsure images and the groups that you did not rename.
"""


def group_folder(number: int) -> str:
    return f"group-{number:03}"


def folders_for(labels: Iterable[str]) -> dict[str, str]:
    """A folder for each label. No two are the same, even where letter case is ignored."""
    spellings = Counter(map(_folded, labels := list(dict.fromkeys(labels))))
    return {label: _folder(label, spellings[_folded(label)] > 1) for label in labels}


def mark_text(folders: Mapping[str, str]) -> str:
    """The mark, in ASCII. It lists the labels that are too long for their folders' names."""
    cut = [json.dumps([folder, label]) for label, folder in folders.items() if unquote(folder) != label]
    return _PREFACE + "".join(f"{line}\n" for line in cut)


def labels_of(folders: Iterable[str], mark: str, where: str) -> dict[str, str]:
    """The label of each folder that has one."""
    try:
        listed = dict(json.loads(line) for line in mark.splitlines() if line.startswith("["))
    except (ValueError, TypeError) as error:
        problem = f"has a damaged {MARK}. Delete the lines that were changed in it."
        raise bad_source("damaged_source", where, problem) from error
    found = {}
    for folder in folders:
        name = unicodedata.normalize("NFC", folder)
        if name not in listed and re.search(r"~[0-9a-f]{12}\Z", name):
            raise BrickworkError(
                "label_cut_short",
                f"The name of {where}/{folder} was cut short, and its label is not listed in {MARK}. "
                f"Rename the folder, or give it to {option('label', 'NAME')}.",
                source=where,
                folder=folder,
            )
        if not _UNNAMED.fullmatch(name):
            found[folder] = listed.get(name, unquote(name))
    return found


def _folder(label: str, has_twin: bool) -> str:
    name = re.sub("[^a-z0-9]" if has_twin else _UNSAFE, lambda found: _escaped(found[0]), label)
    if _UNNAMED.fullmatch(name) or _DEVICE.fullmatch(name) or names.is_clutter(name):
        name = _escaped(name[0]) + name[1:]
    if len(name.encode()) <= _NAME_BYTES:
        return name
    start = name.encode()[: _NAME_BYTES - 13].decode(errors="ignore")
    return f"{start}~{hashlib.sha256(label.encode()).hexdigest()[:12]}"


def _escaped(character: str) -> str:
    return "".join(f"%{byte:02X}" for byte in character.encode())


def _folded(label: str) -> str:
    return unicodedata.normalize("NFD", label).upper().casefold()
