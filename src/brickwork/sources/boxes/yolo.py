"""YOLO: a text file of boxes for each picture, and the names of the classes in data.yaml or classes.txt."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from brickwork.base import bad_source, first_line, labels, warn
from brickwork.base.paths import last_part
from brickwork.sources import names
from brickwork.sources.boxes import annotations, shapes
from brickwork.sources.boxes.annotations import Annotated, Pair
from brickwork.sources.boxes.yolo_lines import LINE, LineFormat
from brickwork.sources.example import Example
from brickwork.sources.files import places, splits, texts, trees
from brickwork.sources.files.document import Document, expecting
from brickwork.sources.files.locating import FileLocator, Wanted
from brickwork.sources.files.places import Place
from brickwork.sources.source import Reading

_NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")


def is_boxes(document: Document) -> bool:
    options = document.reading.options
    is_table = options.path_column or options.label_column
    return document.suffix == ".txt" and not is_table and bool(LINE.match(document.start))


def is_description(document: Document) -> bool:
    return document.suffix in names.YAML and bool(re.search(r"(?m)^names\s*:", document.start))


def read_description(document: Document, reading: Reading) -> list[Example]:
    """The split that a data.yaml names, wherever its folders are now."""
    described, root = _description(document), document.place.parent
    entries = {key: value for key, value in described.items() if names.is_split(key) and value}
    if not entries:
        files = trees.read_tree(root).having(".txt")
        split_of = {file: splits.of_path(str(file).removeprefix(str(root))) for file in files}
        wanted = splits.choose(document, split_of.values(), reading)
        return read_files(document.place, [file for file in files if split_of[file] in wanted], reading, described)
    with expecting(document, "YOLO YAML"):
        entries = {split: [paths] if isinstance(paths, str) else list(paths) for split, paths in entries.items()}
        located = {path: _locate(root, described.get("path") or "", path) for its in entries.values() for path in its}
    absent = {split for split, paths in entries.items() if not all(map(located.get, paths))}
    # Roboflow declares a test split whether or not it wrote one.
    has_val = any(names.split_kind(split) == "val" for split in entries.keys() - absent)
    unwritten = {split for split in absent if reading.predicting or (has_val and names.split_kind(split) == "test")}
    declared = [split for split in entries if split not in unwritten] or list(entries)
    wanted = splits.choose(document, declared, reading)
    found: dict[str, Place] = {}
    for split in filter(wanted.__contains__, declared):
        for written in entries[split]:
            place = located[written]
            if place is None:
                problem = f"names {written!r}, which is not in {root}. Correct its `{split}` line."
                raise bad_source("source_missing", document, problem, path=written)
            found |= {str(file): file for file in _label_files(place, reading)}
    is_listed = any(places.is_file(located[path] or root) for split in wanted for path in entries[split])
    return read_files(document.place, list(found.values()), reading, described, is_listed)


def read_files(
    where: Place,
    files: Sequence[Place],
    reading: Reading,
    described: dict[str, Any] | None = None,
    is_listed: bool = False,
) -> list[Example]:
    """`is_listed` says that a list chose the pictures, so that the others in their folders are no background."""
    whole_folders = reading.finding and not is_listed and (described is not None or places.is_folder(where))
    by_folder: dict[Place, dict[Place, list[str]]] = {}
    for file in files:
        if _may_hold_boxes(Document(file, reading)):
            by_folder.setdefault(file.parent, {})[file] = texts.read_text(file, reading).splitlines()
    pairs, declared = [], list[str]()
    for folder, lines_of in by_folder.items():
        known = described or _described_near(folder, reading)
        with expecting(where, "YOLO YAML"):
            listed = known.get("names") or {}
            numbered = listed.items() if isinstance(listed, dict) else enumerate(listed)
            classes = {int(number): name.strip() for number, name in numbered}
            keypoint_values = math.prod(map(int, known["kpt_shape"])) if "kpt_shape" in known else None
        if not classes and reading.labelled:
            reading.note("classes by number, since there is no data.yaml or classes.txt")
        form = LineFormat.of(folder, [line for lines in lines_of.values() for line in lines], keypoint_values, reading)
        annotated = [_annotated(file, lines, form, classes, reading) for file, lines in lines_of.items()]
        locator = FileLocator(folder, _swapped(folder, "labels", "images") or folder, reading)
        its_pairs = annotations.located(annotated, locator, reading)
        pairs += its_pairs + (_with_no_file(folder, its_pairs, reading) if whole_folders else [])
        declared += classes.values()
    if not pairs:
        raise bad_source("no_boxes", where, "leads to no YOLO boxes. Put them in a folder `labels` beside `images`.")
    return annotations.examples_of(where, pairs, reading, declared)


def _with_no_file(folder: Place, pairs: Sequence[Pair], reading: Reading) -> list[Pair]:
    """As Ultralytics has it, a picture with no label file is background."""
    pictures = _swapped(folder, "labels", "images") or folder
    present = {name for name, _ in places.listing(folder)}
    used = {last_part(picture.file) for picture, _ in pairs}
    bare = [
        name
        for name, _ in sorted(places.listing(pictures))
        if names.is_image(name)
        and not names.is_clutter(name)
        and name not in used
        and f"{names.stem(name)}.txt" not in present
    ]
    if bare:
        reading.note(f"{labels.counted(len(bare), 'picture')} with no label file, as background")
    return [(places.example(pictures / name), drawn) for name in bare for drawn in annotations.if_empty(reading)]


def _annotated(file: Place, lines: list[str], form: LineFormat, classes: dict[int, str], reading: Reading) -> Annotated:
    found = Annotated.by_sidecar(file)
    if not reading.labelled:  # An answer needs no class, so one with no name is no fault.
        classes = {number: classes.get(number, str(number)) for number in range(len(classes) and 10_000)}
    for number, line in enumerate(lines, 1):
        if line.strip():
            found.drawn.append(shapes.read_one(f"{file}, line {number}", form.drawn, line, classes))
    return found


def _may_hold_boxes(document: Document) -> bool:
    """Lists of pictures and of class names are text files too."""
    name = document.place.name
    if name in _NAME_FILES or names.is_prose(name):
        return False
    return not names.is_split(names.stem(name)) or is_boxes(document)


def _description(document: Document) -> dict[str, Any]:
    import yaml

    try:
        found = dict(yaml.load(document.text(), yaml.BaseLoader))  # All text, so a class `no` stays a name.
    except (yaml.YAMLError, RecursionError, ValueError, TypeError) as error:
        raise bad_source("bad_annotation", document, f"is not sound YAML ({first_line(error)}). Correct it.") from error
    return {key: value for key, value in found.items() if value not in ("null", "~")}


def _described_near(folder: Place, reading: Reading) -> dict[str, Any]:
    """Looks upwards only through folders whose names are YOLO's own."""
    for place in _upwards(folder):
        for name, _ in sorted(places.listing(place), key=lambda entry: (entry[0] in _NAME_FILES, entry[0])):
            document = Document(place / name, reading)
            if name in _NAME_FILES or is_description(document):
                reading.note(f"classes from {document}")
                return (
                    {"names": document.text().rstrip().splitlines()} if name in _NAME_FILES else _description(document)
                )
    return {}


def _upwards(folder: Place) -> Iterator[Place]:
    yield folder
    if images := _swapped(folder, "labels", "images"):
        yield images
    for _ in range(3):
        name = places.name_of(folder)
        if not (names.is_about_images(name) or names.is_split(name) or names.is_holder(name)):
            return
        folder = places.above(folder)
        yield folder


def _swapped(place: Place, old: str, new: str) -> Place | None:
    """The folder that has `new` where this one's path last has `old`."""
    below: list[str] = []
    for _ in range(4):
        if (name := places.name_of(place)).lower() == old:
            others = (places.above(place) / "/".join([each, *below]) for each in (new, new.title()))
            return next(filter(places.is_folder, others), None)
        place, below = places.above(place), [name, *below]
    return None


def _locate(root: Place, base: str, written: str) -> Place | None:
    """The longest end of a path that exists beside data.yaml, or else the path as it stands."""
    base, written = base.replace("\\", "/"), written.replace("\\", "/")
    parts = [part for part in f"{base}/{written}".split("/") if part not in ("", ".", "..")]
    ends = [root / "/".join(parts[start:]) for start in range(len(parts))]
    # A bare `images` must not stand in for a missing `valid/images` or `holdout/images`, where it holds other splits.
    ends = [
        end
        for start, end in enumerate(ends)
        if not (start and (names.is_split(parts[start - 1]) or _holds_splits(end)))
    ]
    found = next((p for p in (*ends, root / base / written) if places.is_folder(p) or places.is_file(p)), None)
    return found or next(filter(None, (_swapped(end, "images", "labels") for end in ends)), None)


def _holds_splits(folder: Place) -> bool:
    return any(is_folder and names.is_split(name) for name, is_folder in places.listing(folder))


def _label_files(place: Place, reading: Reading) -> list[Place]:
    if places.is_folder(place):
        return trees.read_tree(_swapped(place, "images", "labels") or place).having(".txt")
    lines = [Wanted(line.strip()) for line in texts.read_text(place, reading).splitlines() if line.strip()]
    pictures = list(filter(None, FileLocator(place, place.parent, reading).find(lines)))
    if len(pictures) < len(lines):
        message = f"{len(lines) - len(pictures):,} of the pictures in {place} were not found. Correct its paths."
        warn("pictures_not_found", message, source=place)
    folders = {folder: _swapped(folder, "images", "labels") or folder for folder in {p.parent for p in pictures}}
    return list(filter(places.is_file, (folders[p.parent] / f"{names.stem(p.name)}.txt" for p in pictures)))
