"""YOLO: a text file of boxes for each picture, and the names of the classes in data.yaml or classes.txt."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from brickwork.base import labels
from brickwork.base.errors import BrickworkError, UnreadableImage, first_line
from brickwork.base.notices import warn
from brickwork.sources import annotations, boxes, names, places, splits, texts, trees
from brickwork.sources.boxes import Drawn
from brickwork.sources.example import Example
from brickwork.sources.locating import FileLocator, Wanted
from brickwork.sources.places import Place
from brickwork.sources.source import Reading
from brickwork.sources.trees import Tree

_NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels")
_LINE = re.compile(rb"\W*\d+(\.0*)?([ \t]+[-+\d.eE]+){4,}\s*(\n|\r|$)")
_SPLITS = ("train", "val", "valid", "test")


def is_boxes(file: Place) -> bool:
    return names.suffix(file.name) == ".txt" and bool(_LINE.match(places.start_of(file).replace(b"\0", b"")))


def is_description(file: Place) -> bool:
    return names.suffix(file.name) in names.YAML and bool(re.search(rb"(?m)^names\s*:", places.start_of(file)))


def read_description(file: Place, reading: Reading) -> list[Example]:
    """The split that a data.yaml names, wherever its folders are now."""
    described = _description(file, reading)
    if not (declared := [split for split in _SPLITS if described.get(split)]):
        return read_folder(trees.read_tree(file.parent), reading, described)
    root = file.parent
    with annotations.expecting(file, "YOLO YAML"):
        entries = {s: [described[s]] if isinstance(described[s], str) else list(described[s]) for s in declared}
        located = {s: [_locate(root, described.get("path") or "", each) for each in entries[s]] for s in declared}
    # Roboflow declares a test split whether or not it wrote one.
    present = [split for split in declared if all(located[split]) or split == "train"] or declared
    wanted, found = splits.choose(file, present, reading), dict[str, Place]()
    for split in (split for split in present if split in wanted):
        for written, place in zip(entries[split], located[split], strict=True):
            if place is None:
                raise BrickworkError(
                    "source_missing",
                    f"{file} names {written!r}, which is not in {root}. Correct its `{split}` line.",
                    source=file,
                    path=written,
                )
            found |= {str(each): each for each in _label_files(place, reading)}
    return read_files(file, list(found.values()), reading, described)


def read_folder(tree: Tree, reading: Reading, described: dict[str, Any] | None = None) -> list[Example]:
    files = _box_files(tree)
    its = [splits.of_path(str(file).removeprefix(str(tree))) for file in files]
    wanted = splits.choose(tree, its, reading)
    chosen = [file for file, split in zip(files, its, strict=True) if split in wanted]
    return read_files(tree.place, chosen, reading, described)


def read_files(
    where: Place, files: Sequence[Place], reading: Reading, described: dict[str, Any] | None = None
) -> list[Example]:
    reading.note("YOLO boxes")
    by_folder: dict[Place, list[Place]] = {}
    for file in files:
        by_folder.setdefault(file.parent, []).append(file)
    examples: list[Example] = []
    for folder, its in by_folder.items():
        known = described or _described_near(folder, reading)
        with annotations.expecting(where, "YOLO YAML"):
            listed = known.get("names") or {}
            numbered = listed.items() if isinstance(listed, dict) else enumerate(listed)
            classes = {int(number): name.strip() for number, name in numbered}
        if not classes and reading.labelled:
            reading.note("classes by number, since there is no data.yaml or classes.txt")
        annotated = [_annotated(file, classes if reading.labelled else {}, known, reading) for file in its]
        if any(each.drawn or each.fault for each in annotated):
            locator = FileLocator(folder, _swapped(folder, "labels", "images") or folder, reading)
            examples += annotations.examples_of(folder, annotated, locator, reading)
    if not examples:
        raise BrickworkError(
            "no_boxes", f"{where} leads to no YOLO boxes. Put them in a folder `labels` beside `images`.", source=where
        )
    return examples


def _box_files(tree: Tree) -> list[Place]:
    """Lists of pictures and of class names are text files too."""
    files = [file for file in tree.having(".txt") if file.name not in _NAME_FILES and not names.is_prose(file.name)]
    return [file for file in files if not names.is_split(names.stem(file.name)) or is_boxes(file)]


def _description(file: Place, reading: Reading) -> dict[str, Any]:
    import yaml

    try:
        found = yaml.load(texts.read_text(file, reading), yaml.BaseLoader)  # All text, so a class `no` stays a name.
    except (yaml.YAMLError, RecursionError) as error:
        raise BrickworkError(
            "bad_annotation", f"{file} is not sound YAML ({first_line(error)}). Correct it.", source=file
        ) from error
    if not isinstance(found, dict) or "names" not in found:
        raise texts.Unrecognised(
            "unsupported_format", "YAML, but has no `names` as YOLO's data.yaml does. Give that file."
        )
    return {key: value for key, value in found.items() if value not in ("null", "~")}


def _described_near(folder: Place, reading: Reading) -> dict[str, Any]:
    """Looks upwards only through folders whose names are YOLO's own."""
    for place in _upwards(folder):
        for name, _ in sorted(places.listing(place), key=lambda entry: (entry[0] in _NAME_FILES, entry[0])):
            if name in _NAME_FILES or is_description(place / name):
                reading.note(f"classes from {place / name}")
                if name not in _NAME_FILES:
                    return _description(place / name, reading)
                return {
                    "names": [line.strip() for line in texts.read_text(place / name, reading).rstrip().splitlines()]
                }
    return {}


def _upwards(folder: Place) -> Iterator[Place]:
    yield folder
    if images := _swapped(folder, "labels", "images"):
        yield images
    for _ in range(3):
        name = places.name_of(folder)
        if not (names.is_about_images(name) or names.is_split(name) or names.is_holder(name)):
            return
        yield (folder := places.above(folder))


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
    # A bare `images` must not stand in for a missing `valid/images`.
    ends = [end for start, end in enumerate(ends) if not (start and names.is_split(parts[start - 1]))]
    found = next((p for p in (*ends, root / base / written) if places.is_folder(p) or places.is_file(p)), None)
    return found or next(filter(None, (_swapped(end, "images", "labels") for end in ends)), None)


def _label_files(place: Place, reading: Reading) -> list[Place]:
    if places.is_folder(place):
        return _box_files(trees.read_tree(_swapped(place, "images", "labels") or place))
    lines = [Wanted(line.strip()) for line in texts.read_text(place, reading).splitlines() if line.strip()]
    pictures = list(filter(None, FileLocator(place, place.parent, reading).find(lines)))
    if len(pictures) < len(lines):
        warn(
            "pictures_not_found",
            f"{len(lines) - len(pictures):,} of the pictures in {place} were not found. Correct its paths.",
            source=place,
        )
    folders = {folder: _swapped(folder, "images", "labels") or folder for folder in {p.parent for p in pictures}}
    return list(filter(places.is_file, (folders[p.parent] / f"{names.stem(p.name)}.txt" for p in pictures)))


def _annotated(
    file: Place, classes: dict[int, str], described: dict[str, Any], reading: Reading
) -> annotations.Annotated:
    found = annotations.Annotated(str(file), [names.stem(file.name)])
    for number, line in enumerate(texts.read_text(file, reading).splitlines(), 1):
        try:
            if line.strip():
                found.drawn.append(_drawn(line, classes, "kpt_shape" in described))
        except UnreadableImage as error:
            return replace(found, where=f"{file}, line {number}", drawn=[], fault=str(error))
    return found


def _drawn(line: str, classes: dict[int, str], has_keypoints: bool) -> Drawn:
    try:
        number, *values = boxes.numbers(line.split())
        if len(values) < 4 or number % 1:
            raise ValueError(line)
    except ValueError as error:
        raise UnreadableImage("bad_box", "it is not `class x y width height`. Correct the line.") from error
    # A detector may add its confidence and a track's number; a longer line is a polygon.
    is_box = has_keypoints or len(values) < 6 or (len(values) == 6 and values[5] >= 1 and not values[5] % 1)
    values = values[: 4 if is_box else len(values) // 2 * 2]
    if max(values) > 1.5:
        raise UnreadableImage(
            "bad_box", "its numbers are not shares of the picture. Divide them by its width and height."
        )
    if classes and int(number) not in classes:
        raise UnreadableImage(
            "label_missing", f"its class {int(number)} is not among the {len(classes)} that have names. Name it."
        )
    corners = boxes.from_centre(*values) if is_box else boxes.around(values)
    return Drawn(labels.normalise(classes.get(int(number), number)), corners, shares=True)
