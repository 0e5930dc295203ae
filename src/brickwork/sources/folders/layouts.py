"""What a folder means: label folders, splits, a wrapper, or pictures with files that describe them."""

import os
from collections.abc import Sequence
from dataclasses import replace

from brickwork.base import BrickworkError, bad_source, labels, listening, option, report, warn
from brickwork.sources import names
from brickwork.sources.boxes import shapes
from brickwork.sources.example import Example, NoLabel
from brickwork.sources.files import places, splits, texts
from brickwork.sources.files.document import Document
from brickwork.sources.files.places import Place
from brickwork.sources.files.trees import Tree
from brickwork.sources.folders import described, label_folders
from brickwork.sources.source import Reading
from brickwork.sources.tables import columns

_TEACHABLE = "-!-"  # Teachable Machine names each picture `label-!-number.jpg`.


def read_layout(tree: Tree, reading: Reading, packed: bool = False) -> list[Example]:
    """`packed` is for the top of an archive: compressing a folder wraps it in one more."""
    options = reading.options
    is_level = str(options.label_column).isdecimal()
    wants_table = bool(options.path_column or options.images or (options.label_column and not is_level))
    if not reading.labelled and tree.has_images and not wants_table and options.split is None:
        return _unlabelled(tree, reading)
    tree = _unwrapped(tree, reading, packed)
    if tree.marked and reading.labelled:
        return label_folders.made_by_sort(tree, reading)
    parts = _splits(tree)
    if reading.labelled or wants_table or not tree.has_images:
        examples = _described(tree, reading, bool(parts), wants_table)
        if examples is not None:
            return examples
    if options.split is not None and (examples := _of_asked_split(tree, parts, reading)) is not None:
        return examples
    if not tree.has_images:
        _refuse_other_sources(tree)
    if not reading.labelled:
        return _unlabelled(tree, reading)
    if is_level and not wants_table:
        return label_folders.at_level(tree, int(reading.ask("label_column")))
    if parts:
        raise _holds_splits(tree, parts, reading)
    if examples := _named_by_files(tree, reading) or _annotated_batches(tree, reading) or _lone_folder(tree, reading):
        return examples
    examples = label_folders.read(tree, reading)
    _require_tables_to_agree(tree, examples, reading)
    return examples


def _unlabelled(tree: Tree, reading: Reading) -> list[Example]:
    is_teachable = any(_TEACHABLE in file.name for file in tree.files)
    files = [file for file in tree.pictures() if not (is_teachable and file.name == "manifest.json")]
    if reading.finding:  # Pictures to be searched often lie beside their annotations, or beside an earlier result.
        files = [file for file in files if names.suffix(file.name) not in (*names.ANNOTATIONS, *names.YAML)]
    return label_folders.examples_of(files, None)


def _is_plain(tree: Tree) -> bool:
    """No folder in it has a name that could be a label."""
    return all(names.is_holder(name) or names.is_split(name) for name in tree.image_folders)


def _unwrapped(tree: Tree, reading: Reading, packed: bool) -> Tree:
    """Goes into a lone folder whose name says nothing, or that is a whole data set."""
    while len(lone := tree.image_folders or tree.folders) == 1 and not tree.marked:
        inner = next(iter(lone.values()))
        if inner.name == reading.options.split or (not packed and not tree.holds_only_folders()):
            break
        beside = Tree(tree.place, tree.files, {name: each for name, each in tree.folders.items() if each is not inner})
        has_labels = packed and not _is_plain(inner)
        if not has_labels and (described.has_boxes(beside, reading) or described.tables_in(beside, reading, inner)):
            break
        is_wrapper = names.is_holder(inner.name) or names.is_split(inner.name) or inner.name == tree.name
        is_wrapper |= packed and not beside.folders
        is_data_set = (is_wrapper or inner.holds_only_folders()) and _describes_itself(inner, reading)
        if not (is_data_set or (inner.has_images and (inner.marked or (is_wrapper and inner.is_mostly_folders())))):
            break
        if names.is_split(inner.name) and not (packed and names.split_kind(tree.name)):
            splits.choose(tree, [inner.name], reading)
            reading = reading.inside_split()
        tree, packed = Tree(inner.place, [*inner.files, *beside.walk()], inner.folders, inner.marked), False
        reading.note(f"inside {tree}")
    return tree


def _describes_itself(tree: Tree, reading: Reading) -> bool:
    if not _is_plain(tree) or all(names.may_be_image(file.name) or names.is_prose(file.name) for file in tree.walk()):
        return False
    return bool(tree.having(".cls") or described.has_boxes(tree, reading) or described.tables_in(tree, reading))


def _described(tree: Tree, reading: Reading, has_splits: bool, wants_table: bool) -> list[Example] | None:
    """The examples that a folder's own tables or annotations give, unless it has label folders."""
    has_holder = any(map(names.is_holder, tree.image_folders))
    wants_boxes = reading.options.box_format not in (None, shapes.NO_BOXES)
    is_plain = (_is_plain(tree) or wants_boxes) and not has_splits
    if (is_plain or has_holder or described.descriptions_in(tree, reading)) and described.has_boxes(tree, reading):
        examples = described.read_boxes(tree, reading)
    elif (is_plain or wants_table) and (files := described.tables_in(tree, reading)):
        examples = described.read_tables(tree, files, reading)
    else:
        if is_plain:
            described.refuse_other_sidecars(tree, reading)
        return None
    used = {os.path.normpath(example.file) for example in examples}
    if unused := [
        file for file in tree.walk() if names.is_image(file.name) and os.path.normpath(str(file)) not in used
    ]:
        finding = f"{labels.counted(len(unused), 'image')} left out, with no row or box in use, such as {unused[0]}"
        if any(example.box for example in examples):  # A picture with nothing in it is ordinary among boxes.
            reading.note(finding)
        else:
            warn("images_without_row", f"In {tree}: {finding}.", source=tree, count=len(unused))
    return examples


def _annotated_batches(tree: Tree, reading: Reading) -> list[Example]:
    """Folders that each bring their own annotations are one data set, unless their names are the labels."""
    folders = list(tree.image_folders.values())
    if not folders or not any(names.suffix(file.name) in names.ANNOTATIONS for file in folders[0].walk()):
        return []
    found: dict[str, list[Example]] = {}
    with listening(hold_back=True) as heard:
        for folder in folders:
            has_boxes = described.has_boxes(folder, reading)
            if not has_boxes and not any(_has_labels(file, reading) for file in described.tables_in(folder, reading)):
                break
            found[folder.name] = _described(folder, replace(reading, understood=[]), False, False) or []
    classes = [{names.folded(example.label) for example in batch if example.label} for batch in found.values()]
    are_labels = not set().union(*classes).isdisjoint(map(names.folded, tree.image_folders))
    are_batches = any(len(its) > 1 for its in classes) or all(map(names.is_batch, tree.image_folders))
    if len(found) < len(folders) or are_labels or not are_batches:
        return []
    for notice in heard:
        report(notice)
    reading.note(f"the annotations of {labels.listing(found)}")
    return [example for batch in found.values() for example in batch]


def _lone_folder(tree: Tree, reading: Reading) -> list[Example]:
    """One folder beside a table only holds its pictures, whatever it is called."""
    if len(tree.image_folders) != 1 or not described.tables_in(tree, reading):
        return []
    try:
        return _described(tree, reading, has_splits=False, wants_table=True) or []
    except BrickworkError as error:
        if error.code != "no_labels_given":
            raise
        return []


def _has_labels(file: Place, reading: Reading) -> bool:
    """Whether a table says that it has labels, and is not only a list with dates or notes."""
    document = Document(file, reading)
    return document.suffix not in names.TABLES or columns.names_labels(document.start.partition("\n")[0])


def _require_tables_to_agree(tree: Tree, examples: Sequence[Example], reading: Reading) -> None:
    """Folders beside a table of labels may be only the parts that a download came in."""
    folder_of = {example.name: example.label for example in examples}
    for file in described.tables_in(tree, reading):
        try:
            with listening(hold_back=True):
                rows = described.read_file(file, replace(reading, understood=[])) if _has_labels(file, reading) else []
        except BrickworkError as error:  # Any other table that cannot be read contradicts nothing.
            if error.code == "wrong_encoding":
                raise
            continue
        pairs = {(folder_of[row.origin.file], row.label) for row in rows if row.label and row.origin.file in folder_of}
        by_folder, by_table = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}
        if by_folder.isdisjoint(by_table) and len(pairs) > min(len(by_folder), len(by_table)):
            problem = (
                f"has folders ({labels.listing(tree.image_folders, 3)}), and {file} gives their images other "
                f"labels ({labels.listing(sorted(by_table), 3)}). For the folders' names, add "
                f"{option('label_column', 1)}. For the others, give {file}"
            )
            raise bad_source("several_documents", tree, problem)


def _splits(tree: Tree) -> list[str]:
    """The top folders whose names say that they are parts of a data set."""
    folders = tree.image_folders
    named = [name for name in folders if names.split_kind(name)]
    for first in named[:9]:
        alike = [name for name in named if names.apart_from_split(name) == names.apart_from_split(first)]
        nested = any(folders[name].holds_only_folders() for name in alike)
        others = [name for name in folders if name not in alike and not names.is_holder(name)]
        if len({names.split_kind(name) for name in alike}) > 1 and (nested or len(others) < len(alike)):
            return alike
    return []


def _of_asked_split(tree: Tree, parts: list[str], reading: Reading) -> list[Example] | None:
    """The user may also call any folder of label folders a split."""
    if not parts and (reading.options.split in tree.image_folders or label_folders.has_two_readings(tree)):
        parts = list(tree.image_folders)
    if parts:
        chosen = splits.asked_for(tree, parts, reading) or ()
        return [example for name in chosen for example in _split(tree, name, reading)]
    if within := label_folders.splits_within_labels(tree):
        return label_folders.in_splits(tree, splits.asked_for(tree, within, reading) or (), reading.labelled)
    return None


def _table_of(tree: Tree, split: str, reading: Reading) -> Place | None:
    """The table beside a split's folder that has its labels."""
    files = described.tables_in(tree, reading)
    its_own = [file for file in files if names.split_kind(described.split_of(tree, file)) == names.split_kind(split)]
    found = its_own or [file for file in files if not described.split_of(tree, file)]
    return found[0] if len(found) == 1 else None


def _split(tree: Tree, name: str, reading: Reading) -> list[Example]:
    folder = tree.folders[name]
    table = _table_of(tree, name, reading) if reading.labelled and not label_folders.possible_labels(folder) else None
    if table:
        reading.note(f"from {table}")
        start = str(folder.place / "_")[:-1]
        rows = described.read_file(table, reading)
        if inside := [row for row in rows if row.name.startswith(start) or isinstance(row.content, Exception)]:
            return inside
    return read_layout(folder, reading.inside_split())


def _holds_splits(tree: Tree, parts: list[str], reading: Reading) -> BrickworkError:
    kinds = ("test", "val") if reading.testing else ("train",)
    split = next((name for kind in kinds for name in parts if names.split_kind(name) == kind), parts[0])
    folder = tree.folders[split]
    if not described.has_boxes(folder, reading):
        folder = label_folders.inmost(folder)
    if folder.image_folders or described.has_boxes(folder, reading) or described.tables_in(folder, reading):
        cure = f"Add {option('split', split)}, or give one of them, such as {folder}"
    elif table := _table_of(tree, split, reading):
        cure = f"Give the file that has the labels: {table}"
    else:
        cure = f"Put the images of {folder} in a folder for each label, or list them in a CSV of path and label."
    problem = (
        f"holds splits of a data set ({labels.listing(parts)}), not labels. "
        f"(If they really are labels, add {option('label_column', 1)}.) {cure}"
    )
    return bad_source("split_needed", tree, problem, splits=list(parts))


def _refuse_other_sources(tree: Tree) -> None:
    files = list(tree.walk())
    if packed := [file for file in files if names.is_archive(file.name)]:
        problem = (
            f"holds archives, such as {packed[0]}, and no images. Give the archives themselves, "
            f"each with {option('label', 'NAME')} if it holds one label, or unpack them."
        )
        raise bad_source("holds_archives", tree, problem)
    if found := [f for f in files if f.name.endswith(".npz") or (names.is_idx(f.name) and "label" not in f.name)]:
        first = min(found, key=lambda file: names.split_kind(file.name) != "train")
        raise bad_source("holds_arrays", tree, f"holds arrays, and no image files. Give one of them, such as {first}")


def _named_by_files(tree: Tree, reading: Reading) -> list[Example]:
    """Teachable Machine's projects, and WebDataset's `a.cls` beside `a.jpg`."""
    pictures = tree.images()
    if not tree.image_folders and pictures and all(_TEACHABLE in file.name for file in pictures):
        return [places.example(file, texts.label_of(file.name.rpartition(_TEACHABLE)[0])) for file in pictures]
    sidecars = {names.stem(str(file)): file for file in tree.having(".cls")}
    if not sidecars:
        return []
    reading.note("labels from .cls files")
    examples = []
    for file in pictures:
        if sidecar := sidecars.get(names.stem(str(file))):
            examples.append(places.example(file, texts.label_of(texts.read_text(sidecar, reading))))
        else:
            examples.append(
                Example(str(file), None, NoLabel("label_missing", "it has no .cls file beside it. Add one."))
            )
    return examples
