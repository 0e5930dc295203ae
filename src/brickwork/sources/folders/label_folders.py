"""The one rule for folders whose names are labels. The command line, Python and the page all follow it."""

from collections import Counter
from collections.abc import Iterable

from brickwork.base import BrickworkError, bad_source, labels, option, warn
from brickwork.sources import names
from brickwork.sources.example import Example
from brickwork.sources.files import places, splits, texts
from brickwork.sources.files.places import Place
from brickwork.sources.files.trees import Tree
from brickwork.sources.folders import sorted_folders
from brickwork.sources.source import Reading

_FEW = 3


def examples_of(files: Iterable[Place], label: str | None) -> list[Example]:
    return [places.example(file, label) for file in files]


def read(tree: Tree, reading: Reading) -> list[Example]:
    """The top folders are the labels, unless the folders inside them could be just as well."""
    _require_label_names(tree)
    if has_two_readings(tree):
        raise _two_readings(tree)
    for folder in tree.folders.values():
        if next(folder.walk(), None) is None:
            warn("empty_label_folder", f"{folder} holds no images, so it gives no label.", source=folder)
    within = splits_within_labels(tree)
    if len({names.split_kind(split) for split in within}) > 1:
        return in_splits(tree, splits.choose(tree, within, reading), labelled=True)
    return at_level(tree, 1)


def at_level(tree: Tree, level: int) -> list[Example]:
    folders, loose = [tree], list[Place]()
    for _ in range(min(level, 1000)):
        loose += [file for folder in folders for file in folder.own_pictures()]
        folders = [inner for folder in folders for inner in folder.folders.values()]
    if level < 1 or not any(folder.has_images for folder in folders):
        problem = f"has no folders of images at level {level}. Put photos in them, or correct {option('label_column')}."
        raise bad_source("no_such_column", tree, problem, column=level)
    _report_loose(loose)
    return [example for folder in folders for example in examples_of(folder.pictures(), texts.label_of(folder.name))]


def splits_within_labels(tree: Tree) -> list[str]:
    return list(dict.fromkeys(name for each in tree.folders.values() for name in each.folders if names.is_split(name)))


def in_splits(tree: Tree, chosen: Iterable[str], labelled: bool) -> list[Example]:
    """Of labels that each have folders such as `train` and `test`."""
    examples = []
    for name, folder in tree.folders.items():
        for split in folder.folders.keys() & set(chosen):
            examples += examples_of(folder.folders[split].pictures(), texts.label_of(name) if labelled else None)
    if labelled:
        _report_loose([file for folder in (tree, *tree.folders.values()) for file in folder.own_pictures()])
    return sorted(examples, key=lambda example: labels.natural_key(example.name))


def made_by_sort(tree: Tree, reading: Reading) -> list[Example]:
    with places.opened(tree.place / names.MARK) as mark:
        label_of = sorted_folders.labels_of(tree.folders, mark.read().decode("utf-8-sig", "replace"), str(tree))
    _report_loose(tree.own_pictures())
    if left := [name for name in tree.image_folders if name not in label_of]:
        count = labels.counted(sum(len(tree.folders[name].images()) for name in left), "image")
        message = f"Left out {count} of {tree} in {labels.listing(left)}. To use them, rename or move them."
        if len(left) == len(tree.image_folders):
            raise BrickworkError("no_labels_given", f"No folder has a label yet. {message}", source=tree)
        warn("unnamed_folders_left_out", message, source=tree)
    reading.note("folders made by sort")
    pictures = {labels.normalise(label): tree.folders[name].pictures() for name, label in label_of.items()}
    return [example for label, files in pictures.items() for example in examples_of(files, label)]


def inmost(tree: Tree) -> Tree:
    """Past folders that only repeat the name above them, or say that they hold images."""
    while len(tree.image_folders) == 1 and tree.holds_only_folders():
        inner = next(iter(tree.image_folders.values()))
        if inner.name != tree.name and not names.is_holder(inner.name):
            break
        tree = inner
    return tree


def possible_labels(tree: Tree) -> list[Tree]:
    """The folders in it whose names could be labels."""
    tree = inmost(tree)
    return [
        folder
        for name, folder in tree.image_folders.items()
        if name != tree.name and not (names.is_batch(name) or names.is_holder(name) or names.is_split(name))
    ]


def has_two_readings(tree: Tree) -> bool:
    """Whether most images lie in inner folders that would make other labels than the top ones do."""
    inner = [possible_labels(folder) for folder in tree.image_folders.values()]
    nested_images = sum(len(folder.images()) for folders in inner for folder in folders)
    return any(len(folders) > 1 for folders in inner) and 2 * nested_images > len(tree.images())


def _two_readings(tree: Tree) -> BrickworkError:
    first = next(folder for top in tree.image_folders.values() for folder in possible_labels(top))
    inner_level = len(places.parts_below(tree.place, first.place))
    readings, offers = [], []
    for level in (1, inner_level):
        folders = [tree]
        for _ in range(level):
            folders = [inner for folder in folders for inner in folder.image_folders.values()]
        counts: Counter[str] = Counter()
        for folder in folders:
            counts[texts.label_of(folder.name)] += len(folder.images())
        shown = ", ".join(f"{label!r} ({count:,})" for label, count in list(counts.items())[:5])
        more = f" and {len(counts) - 5:,} more" if len(counts) > 5 else ""
        readings.append({"level": level, "labels": dict(counts)})
        offers.append(f"For {shown}{more}, add {option('label_column', level)}.")
    problem = f"has folders inside folders, and either could be the labels. {' '.join(offers)}"
    return bad_source("folders_unclear", tree, problem, readings=readings)


def _require_label_names(tree: Tree) -> None:
    folders = tree.image_folders
    one_label = f"give them one label: {option('label', 'NAME')}."
    holders = [name for name in folders if names.is_holder(name)]
    is_flat = bool(tree.files) and not tree.folders
    if is_flat or (len(folders) == 1 and (holders or names.is_split(next(iter(folders))))):
        flat = next(iter(folders.values()), tree)
        advice = f"Put each label's images in a folder of its own, or {one_label}"
        if folders:
            advice = f"If {flat.name!r} is their label, add {option('label_column', 1)}. Otherwise p{advice[1:]}"
        raise bad_source("no_labels_given", flat, f"holds files but no label folders. {advice}")
    if holders and all(name in holders or names.is_masks(name) or names.is_about_images(name) for name in folders):
        problem = (
            f"holds {labels.listing(folders)}, which say what kind of files they are and not what they show. "
            f"(If they really are labels, add {option('label_column', 1)}.) Give label folders, a table or boxes."
        )
        raise bad_source("no_labels_given", tree, problem)


def _report_loose(files: list[Place]) -> None:
    if len(files) > _FEW:
        message = f"{len(files):,} files, such as {files[0]}, are in no label's folder, so they are left out."
        warn("outside_label_folders", message, source=files[0], count=len(files))
        return
    for file in files:
        warn("outside_label_folders", f"{file} is in no label's folder, so it is left out.", source=file, count=1)
