"""A folder whose own files say what its pictures show: which of them does, and what it says."""

import itertools
import re
from collections.abc import Sequence

from brickwork.base import bad_source, labels
from brickwork.sources import names, readers
from brickwork.sources.boxes import cvat, voc, yolo
from brickwork.sources.example import Example
from brickwork.sources.files import splits
from brickwork.sources.files.document import Document, Unrecognised
from brickwork.sources.files.places import Place
from brickwork.sources.files.trees import Tree
from brickwork.sources.readers import SidecarFormat
from brickwork.sources.source import Reading

_SNIFFED = 50
_SIDECAR_SUFFIXES = (".xml", ".json", ".txt")


def read_file(file: Place, reading: Reading) -> list[Example]:
    try:
        return readers.read_document(file, reading) or []
    except Unrecognised as error:
        raise bad_source("unsupported_format", file, f"is {error}") from error


def descriptions_in(tree: Tree, reading: Reading) -> list[Place]:
    return [file for file in tree.files if yolo.is_description(Document(file, reading))]


def has_boxes(tree: Tree, reading: Reading) -> bool:
    """Whether a folder has a data.yaml, or a file of boxes for each picture."""
    return bool(descriptions_in(tree, reading) or _sidecars(tree, reading))


def read_boxes(tree: Tree, reading: Reading) -> list[Example]:
    if descriptions := descriptions_in(tree, reading):
        return read_file(_only(tree, descriptions), reading)
    found = _sidecars(tree, reading)
    assert found
    form, files = found
    reading.note(f"as {form.name}")
    listed = voc.listed_splits(tree.place, reading)
    split_of_file = {file: listed.get(names.stem(file.name)) or splits.of_path(_within(tree, file)) for file in files}
    if any(split_of_file.values()):  # A list of classes or of pictures is in no split.
        split_of_file = {f: split for f, split in split_of_file.items() if split or form.is_mine(Document(f, reading))}
    wanted = splits.choose(tree, split_of_file.values(), reading)
    chosen = [file for file, split in split_of_file.items() if split in wanted]
    return form.read_all(tree.place, chosen, reading)


def refuse_other_sidecars(tree: Tree, reading: Reading) -> None:
    """Files that are named after the pictures, and plainly hold shapes in a format of some other tool."""
    stems = {names.stem(file.name) for file in tree.images()}
    named_alike = [file for file in tree.having(*_SIDECAR_SUFFIXES) if names.owner_stem(file.name) in stems]
    for file in _sample(named_alike):
        if readers.is_other_annotations(Document(file, reading)):
            readers.refuse_annotations(file)


def tables_in(tree: Tree, reading: Reading, pictures: Tree | None = None) -> list[Place]:
    """The files that speak of many images, at the top of a folder or in one that holds no images."""
    apart = (folder.walk() for folder in tree.folders.values() if not folder.has_images)
    suffixes = (*names.TABLES, ".json", ".xml", ".parquet")
    files = [f for f in itertools.chain(tree.files, *apart) if names.suffix(f.name) in suffixes]
    stems = {names.stem(file.name) for file in (pictures or tree).images()} if files else set()
    files = [file for file in files if not names.is_prose(file.name) and names.owner_stem(file.name) not in stems]
    sniffed = [file for file in files if names.suffix(file.name) != ".parquet"][:_SNIFFED]
    found = [file for file in sniffed if _speaks_of_images(Document(file, reading), stems)]
    return found or [file for file in files if names.suffix(file.name) == ".parquet"]


def read_tables(tree: Tree, files: Sequence[Place], reading: Reading) -> list[Example]:
    """One table for each split that is wanted, or all of its shards."""
    by_split: dict[str, list[Place]] = {}
    for file in files:
        by_split.setdefault(split_of(tree, file), []).append(file)
    is_parquet = names.suffix(files[0].name) == ".parquet"
    # A lone table may have a column of splits, which the option `split` then refers to.
    is_lone = len(by_split) == 1 and not is_parquet and (reading.options.split or not reading.testing)
    wanted = by_split if is_lone else splits.choose(tree, by_split, reading)
    if is_lone and splits.matching(by_split, reading.options.split):
        reading.ask("split")
    examples = []
    for split, its_files in by_split.items():
        if split in wanted:
            are_shards = len({re.sub(r"\d+|-[0-9a-f]{16}", "", str(file)) for file in its_files}) == 1
            for file in its_files if are_shards and is_parquet else [_only(tree, its_files)]:
                reading.note(f"from {its_files[0]}{f' and {len(its_files) - 1} more' if its_files[1:] else ''}")
                examples += read_file(file, reading)
    return examples


def split_of(tree: Tree, file: Place) -> str:
    return names.split_kind(file.name) or splits.of_path(_within(tree, file))


def _within(tree: Tree, file: Place) -> str:
    return str(file).removeprefix(str(tree))


def _sample(files: Sequence[Place]) -> Sequence[Place]:
    return files[:: 1 + len(files) // 1000]


def _sidecars(tree: Tree, reading: Reading) -> tuple[SidecarFormat, list[Place]] | None:
    """The format of the files that lie beside the pictures, and those files."""
    for suffix in _SIDECAR_SUFFIXES:
        files = tree.having(suffix)
        for file in _sample(files):
            document = Document(file, reading)
            if form := next((each for each in readers.SIDECAR_FORMATS if each.is_mine(document)), None):
                return form, files
    return None


def _speaks_of_images(document: Document, stems: set[str]) -> bool:
    if document.suffix == ".xml":
        return cvat.is_mine(document)
    if re.search(names.IMAGE_SUFFIX + r"\b", document.start, re.IGNORECASE):
        return True
    if document.suffix == ".json":
        return bool(re.search('"(image_id|detections|supercategory|detection_categories)"', document.start))
    return len(stems.intersection(re.split(r"[\s,;|/\\\"]+", document.start))) > 1


def _only(tree: Tree, files: Sequence[Place]) -> Place:
    if len(files) > 1:
        listed = labels.listing(file.name for file in files)
        problem = f"has several files that describe images ({listed}). Give one of them, such as {files[0]}"
        raise bad_source("several_documents", tree, problem)
    return files[0]
