"""Files that describe a data set, and how to tell which of a folder's files does."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from brickwork.base import labels
from brickwork.base.errors import BrickworkError, UnreadableImage
from brickwork.sources import annotations, arrays, causes, manifests, names, parquet, places, splits, texts, yolo
from brickwork.sources.example import Example
from brickwork.sources.places import Place
from brickwork.sources.source import Reading
from brickwork.sources.trees import Tree

_SNIFFED = 50


def read_document(file: Place, reading: Reading) -> list[Example] | None:
    """None for a file that can only be an image."""
    try:
        return _read(file, reading)
    except texts.Unrecognised as error:
        if reading.labelled:
            raise BrickworkError("unsupported_format", f"{file} is {error}", source=file) from error
        return [
            Example(str(file), None, UnreadableImage("unsupported_format", f"it is {error}"))
        ]  # A stray among images stops nothing.


def _read(file: Place, reading: Reading) -> list[Example] | None:
    suffix = names.suffix(file.name)
    if yolo.is_boxes(file) and not reading.options.path_column and not reading.options.label_column:
        return yolo.read_files(file, [file], reading)
    if suffix in names.TABLES:
        return manifests.read_manifest(file, reading)
    if suffix == ".parquet":
        return parquet.read_parquet(file, reading)
    if suffix == ".json":
        return annotations.read_json(file, reading)
    if suffix == ".xml":
        if not annotations.is_voc(file):
            causes.refuse_stand_in(file, places.start_of(file))
            raise texts.Unrecognised("unsupported_format", "XML, but not Pascal VOC. Export it as VOC, COCO or YOLO.")
        return annotations.read_voc(file, [file], reading)
    if suffix in names.YAML:
        return yolo.read_description(file, reading)
    if suffix in names.WORKBOOKS:
        raise BrickworkError(
            "unsupported_format", f"{file} is a workbook. Save its sheet as CSV, and give that.", source=file
        )
    if suffix == ".npz" or names.is_idx(file.name):
        if not isinstance(file, Path):
            raise BrickworkError(
                "unsupported_format",
                f"{file} holds arrays, which we do not read inside an archive. Unpack it first.",
                source=file,
            )
        return arrays.read_npz(file, reading) if suffix == ".npz" else arrays.read_idx(file, reading.labelled)
    return None


def has_description(tree: Tree) -> bool:
    return any(map(yolo.is_description, tree.files))


def has_boxes(tree: Tree) -> bool:
    """Whether a folder has a data.yaml, or a file of boxes for each picture."""
    files = tree.having(".txt")
    return has_description(tree) or _has_voc(tree) or any(map(yolo.is_boxes, files[:: 1 + len(files) // 1000]))


def _has_voc(tree: Tree) -> bool:
    return any(map(annotations.is_voc, tree.having(".xml")[:_SNIFFED]))


def read_boxes(tree: Tree, reading: Reading) -> list[Example]:
    if has_description(tree):
        return yolo.read_description(_only(tree, list(filter(yolo.is_description, tree.files))), reading)
    if _has_voc(tree):
        return annotations.read_voc(tree.place, tree.having(".xml"), reading)
    return yolo.read_folder(tree, reading)


def tables_in(tree: Tree, pictures: Tree | None = None) -> list[Place]:
    """The tables and JSON files that speak of images, at the top of a folder or in one that holds no images."""
    apart = (folder.walk() for folder in tree.folders.values() if not folder.has_images)
    files = [
        file
        for file in itertools.chain(tree.files, *apart)
        if names.suffix(file.name) in (*names.TABLES, ".json", ".parquet") and not names.is_prose(file.name)
    ]
    stems = {names.stem(file.name).encode(errors="replace") for file in (pictures or tree).images()} if files else set()
    sniffed = [file for file in files if names.suffix(file.name) != ".parquet"][:_SNIFFED]
    found = [file for file in sniffed if _speaks_of_images(file, stems)]
    return found or [file for file in files if names.suffix(file.name) == ".parquet"]


def _speaks_of_images(file: Place, stems: set[bytes]) -> bool:
    start = places.start_of(file).replace(b"\0", b"")
    if names.suffix(file.name) == ".json" and re.search(
        rb'"(image_id|detections|supercategory|detection_categories)"', start
    ):
        return True
    if re.search(names.IMAGE_SUFFIX.encode() + rb"\b", start, re.IGNORECASE):
        return True
    return names.suffix(file.name) != ".json" and len(stems.intersection(re.split(rb"[\s,;|/\\\"]+", start))) > 1


def read_tables(tree: Tree, files: Sequence[Place], reading: Reading) -> list[Example]:
    """One table for each split that is wanted, or all of its shards."""
    by_split: dict[str, list[Place]] = {}
    for file in files:
        by_split.setdefault(split_of(tree, file), []).append(file)
    examples = []
    is_parquet = names.suffix(files[0].name) == ".parquet"
    # A lone table may have a column of splits, which the option `split` then refers to.
    wanted = splits.choose(tree, by_split, reading) if len(by_split) > 1 or is_parquet else by_split
    for split, its in by_split.items():
        if split in wanted:
            are_shards = len({re.sub(r"\d+|-[0-9a-f]{16}", "", str(file)) for file in its}) == 1
            for file in its if are_shards and is_parquet else [_only(tree, its)]:
                reading.note(f"from {its[0]}{f' and {len(its) - 1} more' if its[1:] else ''}")
                examples += read_document(file, reading) or []
    return examples


def split_of(tree: Tree, file: Place) -> str:
    return names.split_kind(file.name) or splits.of_path(str(file).removeprefix(str(tree)))


def _only(tree: Tree, files: Sequence[Place]) -> Place:
    if len(files) > 1:
        raise BrickworkError(
            "several_documents",
            f"{tree} has several files that describe images ({labels.listing(file.name for file in files)}). "
            f"Give one of them, such as {files[0]}",
            source=tree,
        )
    return files[0]
