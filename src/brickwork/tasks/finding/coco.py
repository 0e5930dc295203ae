"""`find --coco`: the objects as annotations, for a person to correct."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from brickwork.base import BrickworkError, Skipped, outputs
from brickwork.base.labels import UNKNOWN
from brickwork.sources.origin import Origin
from brickwork.storage.formats.settings import MALFORMED
from brickwork.tasks.finding.found import Found


def checked(file: str | os.PathLike[str]) -> Path:
    """A file that a person has corrected is never overwritten."""
    path = outputs.checked(file, ".json")
    if path.exists() and not _is_as_written(path):
        message = f"{path} exists, and `find` did not write it as it is. Give another name, or move it away."
        raise BrickworkError("bad_output", message, path=path)
    return path


def writing(rows: Iterable[Found | Skipped], path: Path, labels: Sequence[str]) -> Iterator[Found | Skipped]:
    """Passes the rows on. The file is written when they end, or when the run is stopped."""
    found = []
    try:
        for row in rows:
            if isinstance(row, Found):
                found.append(row)
            yield row
    finally:
        if found:
            outputs.write(path, json.dumps(_document(found, path.parent, labels), indent=1).encode())


def _document(pictures: Sequence[Found], folder: Path, labels: Sequence[str]) -> dict[str, object]:
    categories = {label: number for number, label in enumerate(labels, 1)}
    images, annotations = [], []
    for number, picture in enumerate(pictures, 1):
        images.append(
            {"id": number, "file_name": _name(picture, folder), "width": picture.width, "height": picture.height}
        )
        for each in picture.objects:
            left, top, right, bottom = each.box
            annotation = {
                "image_id": number,
                "category_id": categories.setdefault(UNKNOWN if each.unknown else each.label, len(categories) + 1),
                "bbox": [left, top, right - left, bottom - top],
                "area": (right - left) * (bottom - top),
                "iscrowd": 0,
                "segmentation": [],
                "score": each.score,
            }
            annotations.append(annotation)
    content = {
        "licenses": [],
        "images": images,
        "annotations": [{"id": number} | annotation for number, annotation in enumerate(annotations, 1)],
        "categories": [{"id": number, "name": label, "supercategory": ""} for label, number in categories.items()],
    }
    return {"info": _info(content), **content}


def _info(content: dict[str, Any]) -> dict[str, str]:
    return {
        "description": "Objects found by Brickwork",
        "version": hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16],
    }


def _is_as_written(path: Path) -> bool:
    try:
        content = json.loads(path.read_bytes())
        return content.pop("info") == _info(content)
    except MALFORMED:
        return False


def _name(picture: Found, folder: Path) -> str:
    """From the annotations' own folder, which is where readers look."""
    if not picture.file or not os.path.exists(picture.file):
        return picture.source
    file, start = Path(picture.file).absolute(), folder.absolute()
    relative = Path(os.path.relpath(file, start)) if file.drive == start.drive else file
    return str(Origin(relative.as_posix(), None, picture.time))
