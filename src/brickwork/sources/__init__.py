"""Whatever a user points at becomes a list of examples. No image is decoded here."""

import dataclasses
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from brickwork.base import labels
from brickwork.base.errors import BrickworkError, Skipped, UnreadableImage
from brickwork.base.paths import BRICK_SUFFIX, user_path
from brickwork.sources import arrays, images, manifests, parquet, trees
from brickwork.sources.example import Example
from brickwork.sources.source import Source
from brickwork.sources.spool import Spool

__all__ = ["Example", "Skipped", "Source", "label_paths", "read_labelled", "read_unlabelled", "stream_unlabelled"]


def exists(path: str) -> bool:
    return os.path.exists(user_path(path))


def read_unlabelled(source: Any) -> list[Example]:
    """Every image of `source`, in order. A missing file stays in the list, to fail when it is read."""
    return list(_read(source, labelled=False, testing=True))


def stream_unlabelled(source: Any) -> Iterator[list[Example]]:
    """One list for an ordinary source. For a generator, one for each item as it arrives."""
    if not isinstance(source, Iterator):
        yield read_unlabelled(source)
        return
    for index, item in enumerate(source):
        yield [Example(f"#{index}", None, e.content) if e.name == "#0" else e for e in read_unlabelled([item])]


def label_paths(paths: list[str]) -> list[str | None]:
    """The label that the rules for folders give to each of some relative paths."""
    root = trees.Tree("The folder")
    for path in paths:
        if not any(map(trees._is_clutter, parts := path.split("/"))):
            tree = root
            for part in parts[:-1]:
                tree = tree.folders.setdefault(part, trees.Tree(part))
            tree.files.append(Example(path, None, b""))
    found = {example.name: example.label for example in trees.labelled_examples(root)}
    return [found.get(path) for path in paths]


def read_labelled(
    source: Any, label: object = None, only: Iterable[object] | None = None, prefix: str = "", testing: bool = False
) -> list[Example]:
    """Examples under their labels in the model. Only an unreadable one may lack a label."""
    examples = list(_read(source, labelled=label is None, testing=testing, must_exist=True))
    if label is not None:
        name = labels.normalise(label)
        for example in examples:
            example.label = name
    if not examples:
        raise BrickworkError("The source holds no images. Give at least one.")
    if only is None and not prefix:
        return examples
    names = labels.renaming((e.label for e in examples if e.label is not None), only, prefix)
    return [Example(e.name, names.get(e.label or ""), e.content) for e in examples if e.label in names or not e.label]


def _read(source: Any, labelled: bool, testing: bool, must_exist: bool = False) -> Iterator[Example]:
    while isinstance(source, Source):
        source = source.source
    if isinstance(source, str | os.PathLike) or _is_one_picture(source):
        source = [source]
    if not isinstance(source, Iterable) and not hasattr(source, "__getitem__"):
        raise BrickworkError(f"{source!r:.60} is not a source. Give a path, images, or (image, label) pairs.")
    if isinstance(source, np.ndarray) and source.dtype.kind in "buif" and source.ndim > 2 and not labelled:
        yield from (Example(f"#{index}", None, picture) for index, picture in enumerate(source))  # Often thousands.
        return
    # What the caller already holds in memory is used in place; what is made on demand is spooled.
    spool = None if isinstance(source, list | tuple) or hasattr(source, "shape") else Spool()
    for index, item in enumerate(_items(source)):
        if isinstance(item, Example):
            yield dataclasses.replace(item)  # The caller's own is not to be relabelled.
        elif isinstance(item, Source):
            yield from _read(item, labelled, testing, must_exist)
        elif isinstance(item, str | os.PathLike):
            yield from _read_path(user_path(item), labelled, testing, must_exist)
        elif isinstance(item, tuple | list) and len(item) == 2:
            yield _in_memory(index, item[0], labels.normalise(item[1]) if labelled else None, spool)
        elif labelled:
            raise BrickworkError("These images have no labels. Pass label=…, or give (image, label) pairs.")
        else:
            yield _in_memory(index, item, None, spool)


def _items(source: Any) -> Iterable[Any]:
    if hasattr(source, "samples") and hasattr(source, "class_to_idx"):
        # torchvision's ImageFolder numbers its classes by position, which shifts when one is missing.
        return (
            (source[index][0] if source.transform else file, source.classes[target])
            for index, (file, target) in enumerate(source.samples)
        )
    if not isinstance(source, Iterable) and hasattr(source, "__len__"):
        return (source[index] for index in range(len(source)))  # A Dataset need not raise IndexError.
    return source


def _is_one_picture(source: Any) -> bool:
    shape: Any = getattr(source, "shape", ())
    if len(shape) == 3:
        if shape[2] in (1, 3, 4) or (shape[0] == 3 and hasattr(source, "detach")):
            return True
        if shape[0] == 3 and max(shape) > 32:
            raise BrickworkError(
                f"An array of shape {shape} may be one colour image or three grey ones. Pass [array] or list(array)."
            )
    return len(shape) == 2 or isinstance(source, bytes | Image.Image)


def _in_memory(index: int, picture: Any, label: str | None, spool: Spool | None) -> Example:
    if isinstance(picture, str | os.PathLike):
        return Example(str(picture), label, user_path(picture))
    name = str(getattr(picture, "filename", "") or f"#{index}")
    if hasattr(picture, "detach"):
        picture = picture.detach().cpu()
        if str(picture.dtype) == "torch.bfloat16":  # NumPy has no such type.
            picture = picture.float()
    try:
        if spool and isinstance(picture, Image.Image):
            with images.upright(picture) as image:
                picture = np.asarray(image)
        if not isinstance(picture, bytes | Image.Image):
            picture = np.asarray(picture)
            if picture.dtype.kind not in "buif":
                raise UnreadableImage("it is not an image. Give a path, bytes, a PIL image or an array.")
    except UnreadableImage as error:
        return Example(name, label, error)
    return Example(name, label, spool.keep(picture) if spool else picture)


def _read_path(path: Path, labelled: bool, testing: bool, must_exist: bool) -> list[Example]:
    suffix = path.suffix.lower()
    archive = next((p for p in (path, *path.parents) if p.suffix.lower() == ".zip" and os.path.isfile(p)), None)
    if archive or os.path.isdir(path):
        tree = trees.read_zip(archive, path.relative_to(archive).parts) if archive else trees.read_folder(path)
        examples = trees.labelled_examples(tree) if labelled else list(tree.walk())
    elif not os.path.exists(path):
        if must_exist:
            raise BrickworkError(f"{path} does not exist. Check the path.")
        examples = [Example(str(path), None, path)]
    elif suffix in (".csv", ".tsv", ".txt"):
        examples = manifests.read_manifest(path, labelled)
    elif suffix == ".npz":
        examples = arrays.read_npz(path, labelled, testing)
    elif suffix == ".parquet":
        examples = parquet.read_parquet(path, labelled)
    elif re.search(r"(idx\d?|ubyte)(\.gz)?$", path.name.lower()):
        examples = arrays.read_idx(path, labelled)
    elif suffix in (".xls", ".xlsx", ".ods", ".numbers"):
        raise BrickworkError(f"{path} is a workbook. Save its sheet as CSV, and give that.")
    elif labelled:
        raise BrickworkError(
            f"{path} has no labels. Give a folder of label folders, or a CSV, TSV, ZIP, IDX, NPZ or Parquet "
            "file. To give single images a label, use `learn --label NAME`, or label=… in Python."
        )
    else:
        examples = [Example(str(path), None, path)]
    if not examples and any(path.glob(f"*{BRICK_SUFFIX}")):
        raise BrickworkError(f"{path} is a model, and holds no images. Give the model first, and then the images.")
    if not examples:
        raise BrickworkError(f"{path} holds no images. Give a source with at least one.")
    return examples
