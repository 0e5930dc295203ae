"""What one cell of a table holds."""

import ast
import json
import os
import re
from collections.abc import Mapping
from typing import Any

from PIL import Image

_FLAGS = {"0": False, "0.0": False, "false": False, "": False, "1": True, "1.0": True, "true": True}


def plain(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def flag(cell: object) -> bool | None:
    return _FLAGS.get("" if cell is None else str(cell).lower())


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str | list) and not cell)


def is_picture(cell: object) -> bool:
    if isinstance(cell, Mapping):
        return "bytes" in cell
    return isinstance(cell, bytes | Image.Image) or len(getattr(cell, "shape", ())) > 1


def value(cell: Any) -> Any:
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


def structure(cell: Any) -> Any:
    """The list or dictionary that a cell's text spells, in JSON or as Python prints it. Other cells are kept."""
    if not isinstance(cell, str) or not cell.startswith(("[", "{")):
        return cell
    try:
        return ast.literal_eval(cell) if re.match(r"[\[{\s]*'", cell) else json.loads(cell)
    except (ValueError, SyntaxError, RecursionError, MemoryError, TypeError):
        return cell
