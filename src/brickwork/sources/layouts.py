"""What a folder means: label folders, splits, a wrapper, or pictures with a file that describes them."""

from collections import Counter
from collections.abc import Callable, Iterable

from brickwork.base import labels
from brickwork.base.advice import option
from brickwork.base.errors import BrickworkError
from brickwork.base.notices import log, warn
from brickwork.sources import boxes, documents, names, places, sorted_folders, splits, texts
from brickwork.sources.example import Example, NoLabel
from brickwork.sources.places import Place
from brickwork.sources.source import Reading
from brickwork.sources.trees import Tree

_TEACHABLE = "-!-"  # Teachable Machine names each picture `label-!-number.jpg`.
_FEW = 3


def read_layout(tree: Tree, reading: Reading, packed: bool = False) -> list[Example]:
    """`packed` is for the top of an archive: compressing a folder wraps it in one more."""
    options = reading.options
    wants_table = options.path_column or options.images or not str(options.label_column or 1).isdecimal()
    if not reading.labelled and tree.has_images and not wants_table and options.split is None:
        return _examples(_without_sidecars(tree), None)
    if (inner := _unwrapped(tree, reading, packed)) is not tree:
        reading.note(f"inside {inner}")
    tree = inner
    if tree.marked and reading.labelled:
        return _sorted(tree, reading)
    parts = _splits(tree)
    is_described = reading.labelled or wants_table or not tree.has_images
    if is_described and (found := _described(tree, reading, bool(parts), bool(wants_table))) is not None:
        return found
    if options.split is not None and (available := parts or [n for n in tree.image_folders if n == options.split]):
        chosen = splits.asked_for(tree, available, reading) or ()
        return [example for name in chosen for example in _split(tree, name, reading)]
    if options.split is not None and (within := _splits_within_labels(tree)):
        chosen = splits.asked_for(tree, within, reading) or ()
        pairs = [(name, f.folders[s]) for name, f in tree.folders.items() for s in chosen if s in f.folders]
        return [e for name, each in pairs for e in _examples(each.walk(), name if reading.labelled else None)]
    if not tree.has_images:
        _refuse_other_sources(tree)
    if not reading.labelled:
        return _examples(_without_sidecars(tree), None)
    if options.label_column is not None and not wants_table:
        return _at_level(tree, int(reading.ask("label_column")))
    if parts:
        raise _holds_splits(tree, parts)
    return _named_by_files(tree, reading) or _label_folders(tree)


def _examples(files: Iterable[Place], label: str | None) -> list[Example]:
    name = None if label is None else labels.normalise(label)
    return [places.example(file, name) for file in files]


def _without_sidecars(tree: Tree) -> list[Place]:
    teachable = any(_TEACHABLE in file.name for file in tree.files)
    return [f for f in tree.walk() if not f.name.endswith(".cls") and not (teachable and f.name == "manifest.json")]


def _is_plain(tree: Tree) -> bool:
    """No folder in it has a name that could be a label."""
    return all(names.is_holder(name) or names.is_split(name) for name in tree.image_folders)


def _unwrapped(tree: Tree, reading: Reading, packed: bool) -> Tree:
    while len(lone := tree.image_folders or tree.folders) == 1 and not tree.marked:
        inner = next(iter(lone.values()))
        if inner.name == reading.options.split or (not packed and not tree.holds_only_folders()):
            break
        beside = Tree(tree.place, tree.files, {name: each for name, each in tree.folders.items() if each is not inner})
        has_labels = packed and not _is_plain(inner)
        if not has_labels and (documents.has_boxes(beside) or documents.tables_in(beside, inner)):
            break
        says_nothing = (
            (packed and not beside.folders)
            or names.is_holder(inner.name)
            or names.is_split(inner.name)
            or inner.name == tree.name
        )
        has_documents = any(not names.may_be_image(f.name) and not names.is_prose(f.name) for f in inner.walk())
        is_data_set = has_documents and (says_nothing or inner.holds_only_folders()) and _describes(inner)
        if not (inner.marked or is_data_set or (says_nothing and inner.is_mostly_folders())):
            break
        if not is_data_set and not inner.has_images:
            break
        tree, packed = Tree(inner.place, [*inner.files, *beside.walk()], inner.folders, inner.marked), False
    return tree


def _describes(tree: Tree) -> bool:
    return _is_plain(tree) and bool(tree.having(".cls") or documents.has_boxes(tree) or documents.tables_in(tree))


def _described(tree: Tree, reading: Reading, has_splits: bool, wants_table: bool) -> list[Example] | None:
    """The examples that a folder's own tables or annotations give, unless it has label folders."""
    holders = [name for name in tree.image_folders if names.is_holder(name)]
    is_plain = _is_plain(tree) and not has_splits
    if (is_plain or holders or documents.has_description(tree)) and documents.has_boxes(tree):
        examples = documents.read_boxes(tree, reading)
    elif (is_plain or wants_table) and (files := documents.tables_in(tree)):
        examples = documents.read_tables(tree, files, reading)
    else:
        return None
    used = {boxes.split_name(example.name)[0] for example in examples}
    if unused := [file for file in tree.walk() if names.is_image(file.name) and str(file) not in used]:
        # A picture with nothing in it is ordinary among boxes.
        tell = reading.note if any(example.box for example in examples) else log.warning
        tell(f"{labels.counted(len(unused), 'image')} left out, with no row or box in use, such as {unused[0]}")
    return examples


def _splits(tree: Tree) -> list[str]:
    """The top folders that are parts of a data set, and not labels."""
    folders = tree.image_folders
    named = [name for name in folders if names.split_kind(name)]
    for alike in ([n for n in named if names.apart_from_split(n) == names.apart_from_split(m)] for m in named[:9]):
        nested = any(folders[name].holds_only_folders() for name in alike)
        others = [name for name in folders if name not in alike and not names.is_holder(name)]
        if len({names.split_kind(name) for name in alike}) > 1 and (nested or len(others) < len(alike)):
            return alike
    inside = {name: _telling(_inmost(folder)) for name, folder in folders.items() if folder.is_mostly_folders()}
    counts = Counter(name for its in inside.values() for name in its)
    sharing = [
        name for name, its in inside.items() if (n := sum(counts[each] > 1 for each in its)) > 1 and 2 * n > len(its)
    ]
    return sharing if 2 * len(sharing) > len(folders) else []


def _inmost(tree: Tree) -> Tree:
    """Past folders that only repeat the name above them, or say that they hold images."""
    while len(tree.image_folders) == 1 and tree.holds_only_folders():
        inner = next(iter(tree.image_folders.values()))
        if inner.name != tree.name and not names.is_holder(inner.name):
            break
        tree = inner
    return tree


def _telling(tree: Tree) -> list[str]:
    """The subfolders whose names could be labels."""
    says_nothing: tuple[Callable[[str], bool], ...] = (names.is_batch, names.is_holder, names.is_split)
    return [name for name in tree.image_folders if name != tree.name and not any(test(name) for test in says_nothing)]


def _splits_within_labels(tree: Tree) -> list[str]:
    return list(dict.fromkeys(name for each in tree.folders.values() for name in each.folders if names.is_split(name)))


def _table_of(tree: Tree, split: str) -> Place | None:
    """The table beside a split's folder that has its labels."""
    kind, files = names.split_kind(split), documents.tables_in(tree)
    its = [file for file in files if names.split_kind(documents.split_of(tree, file)) == kind]
    found = its or [file for file in files if not documents.split_of(tree, file)]
    return found[0] if len(found) == 1 else None


def _split(tree: Tree, name: str, reading: Reading) -> list[Example]:
    folder = tree.folders[name]
    if reading.labelled and not _telling(_inmost(folder)) and (table := _table_of(tree, name)):
        reading.note(f"from {table}")
        found = documents.read_document(table, reading) or []
        inside = [
            e for e in found if e.name.startswith(str(folder.place / "_")[:-1]) or isinstance(e.content, Exception)
        ]
        if inside:
            return inside
    return read_layout(folder, reading.without("split"))


def _holds_splits(tree: Tree, parts: list[str]) -> BrickworkError:
    train = next((name for name in parts if names.split_kind(name) == "train"), parts[0])
    folder = _inmost(tree.folders[train])
    if folder.image_folders or documents.has_boxes(folder) or documents.tables_in(folder):
        folder = tree.folders[train] if documents.has_boxes(tree.folders[train]) else folder
        cure = f"Add {option('split', train)}, or give one of them, such as {folder}"
    elif table := _table_of(tree, train):
        cure = f"Give the file that has the labels: {table}"
    else:
        cure = f"Put the images of {folder} in a folder for each label, or list them in a CSV of path and label."
    return BrickworkError(
        "split_needed",
        f"{tree} holds splits of a data set ({labels.listing(parts)}), not labels. "
        f"(If they really are labels, add {option('label_column', 1)}.) {cure}",
        source=tree,
        splits=list(parts),
    )


def _refuse_other_sources(tree: Tree) -> None:
    files = list(tree.walk())
    if packed := [file for file in files if names.is_archive(file.name)]:
        raise BrickworkError(
            "holds_archives",
            f"{tree} holds archives, such as {packed[0]}, and no images. Give the archives themselves, "
            f"each with {option('label', 'NAME')} if it holds one label, or unpack them.",
            source=tree,
        )
    if found := [f for f in files if f.name.endswith(".npz") or (names.is_idx(f.name) and "label" not in f.name)]:
        first = min(found, key=lambda file: names.split_kind(file.name) != "train")
        raise BrickworkError(
            "holds_arrays", f"{tree} holds arrays, and no image files. Give one of them, such as {first}", source=tree
        )


def _named_by_files(tree: Tree, reading: Reading) -> list[Example]:
    """Teachable Machine's projects, and WebDataset's `a.cls` beside `a.jpg`."""
    pictures = tree.images()
    if not tree.image_folders and pictures and all(_TEACHABLE in file.name for file in pictures):
        return [places.example(file, labels.normalise(file.name.rpartition(_TEACHABLE)[0])) for file in pictures]
    if not (sidecars := {names.stem(str(file)): file for file in tree.having(".cls")}):
        return []
    reading.note("labels from .cls files")
    return [
        places.example(file, labels.normalise(texts.read_text(sidecars[key], reading).strip()))
        if (key := names.stem(str(file))) in sidecars
        else Example(str(file), None, NoLabel("label_missing", "it has no .cls file beside it. Add one."))
        for file in pictures
    ]


def _sorted(tree: Tree, reading: Reading) -> list[Example]:
    with places.opened(tree.place / names.MARK) as mark:
        label_of = sorted_folders.labels_of(tree.folders, mark.read().decode("utf-8-sig", "replace"), str(tree))
    _report_loose(tree.files)
    if left := [name for name in tree.image_folders if name not in label_of]:
        count = labels.counted(sum(len(tree.folders[name].images()) for name in left), "image")
        message = f"Left out {count} of {tree} in {labels.listing(left)}. To use them, rename or move them."
        if len(left) == len(tree.image_folders):
            raise BrickworkError("no_labels_given", f"No folder has a label yet. {message}", source=tree)
        warn("unnamed_folders_left_out", message, source=tree)
    reading.note("folders made by sort")
    return [example for name, label in label_of.items() for example in _examples(tree.folders[name].walk(), label)]


def _at_level(tree: Tree, level: int) -> list[Example]:
    folders, loose = [tree], list[Place]()
    for _ in range(min(level, 1000)):
        loose += [file for each in folders for file in each.files]
        folders = [inner for each in folders for inner in each.folders.values()]
    if level < 1 or not any(each.has_images for each in folders):
        raise BrickworkError(
            "no_such_column",
            f"{tree} has no folders of images at level {level}. Correct {option('label_column')}.",
            source=tree,
            column=level,
        )
    _report_loose(loose)
    return [example for each in folders for example in _examples(each.walk(), each.name)]


def _label_folders(tree: Tree) -> list[Example]:
    folders = tree.image_folders
    if (tree.files and not tree.folders) or (len(folders) == 1 and names.is_holder(next(iter(folders)))):
        flat = next(iter(folders.values()), tree)
        raise BrickworkError(
            "no_labels_given",
            f"{flat} holds files but no label folders. Put each label's images in a folder of its own, "
            f"or give them one label: {option('label', 'NAME')}.",
            source=flat,
        )
    _report_loose(tree.files)
    if tables := documents.tables_in(tree):
        warn(
            "table_ignored",
            f"The labels are taken from the folders of {tree}. If {tables[0]} has the real ones, give that.",
            source=tree,
            table=tables[0],
        )
    nested = {name: its for name, folder in folders.items() if (its := _telling(_inmost(folder)))}
    if len(folders) == 1 and len((only := next(iter(folders.values()))).folders) > 1:
        warn(
            "one_label_only",
            f"Everything in {only} is one label. If its folders are the labels, give that path.",
            source=only,
        )
    elif sum(map(len, nested.values())) > 1:
        name, its = max(nested.items(), key=lambda pair: len(pair[1]))
        warn(
            "subfolders_merged",
            f"Subfolders were merged into the label above them, such as {labels.listing(its)} into {name!r}. "
            f"If the subfolders are the labels, add {option('label_column', 2)}.",
            label=name,
        )
    elif within := _splits_within_labels(tree):
        warn(
            "splits_merged",
            f"Each label's splits ({labels.listing(within)}) were merged. To take one, add {option('split', 'NAME')}.",
            splits=list(within),
        )
    elif doubtful := [
        name for name in folders if names.is_holder(name) or (len(folders) == 1 and names.is_split(name))
    ]:
        warn(
            "doubtful_label_folder",
            f"The folder {folders[doubtful[0]]} is taken as a label. If it is none, give a table of labels.",
            source=folders[doubtful[0]],
        )
    for folder in tree.folders.values():
        if next(folder.walk(), None) is None:
            warn("empty_label_folder", f"{folder} holds no images, so it gives no label.", source=folder)
    return [example for name, folder in tree.folders.items() for example in _examples(folder.walk(), name)]


def _report_loose(files: list[Place]) -> None:
    if len(files) > _FEW:
        warn(
            "outside_label_folders",
            f"{len(files):,} files, such as {files[0]}, are in no label's folder, so they are left out.",
            source=files[0],
            count=len(files),
        )
        return
    for file in files:
        warn("outside_label_folders", f"{file} is in no label's folder, so it is left out.", source=file, count=1)
