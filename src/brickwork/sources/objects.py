"""Other libraries' data sets, known by their attributes so that none of the libraries is imported."""

import bisect
import math
from collections.abc import Iterable, Mapping
from typing import Any

from PIL import Image

from brickwork.base.errors import BrickworkError
from brickwork.base.notices import warn
from brickwork.sources.tables import Table


def as_table(source: Any) -> Table | None:
    if hasattr(source, "column_names") and hasattr(source, "cast_column") and not isinstance(source, Mapping):
        return _hugging_face(source)
    if hasattr(source, "itertuples"):  # pandas
        return Table(None, list(map(str, source.columns)), enumerate(source.itertuples(index=False, name=None)))
    if hasattr(source, "iter_rows") and hasattr(source, "columns"):  # Polars
        return Table(None, source.columns, enumerate(source.iter_rows()))
    if hasattr(source, "to_batches") and hasattr(source, "column_names"):  # Arrow
        rows = (list(row.values()) for batch in source.to_batches(16) for row in batch.to_pylist())
        return Table(None, source.column_names, enumerate(rows))
    if hasattr(source, "batch_sampler") and hasattr(source, "dataset"):
        return _part_of(source.dataset, _sampled(source))
    return _part_of(source.dataset, source.indices) if _is_subset(source) else None


def _part_of(dataset: Any, indices: Iterable[int] | None) -> Table | None:
    if not hasattr(dataset, "cast_column"):
        return None
    return _hugging_face(dataset if indices is None else dataset.select(list(map(int, indices))))


def _hugging_face(dataset: Any) -> Table | None:
    if not (features := dataset.features):
        return None
    dataset = dataset.with_format(None)
    for name, feature in features.items():
        if type(feature).__name__ == "Image":  # Undecoded, an image is the same example as its file.
            dataset = dataset.cast_column(name, type(feature)(decode=False))
    listed = {name: getattr(feature, "feature", feature) for name, feature in features.items()}
    classes = {name: feature.names for name, feature in listed.items() if hasattr(feature, "names")}
    rows = ([_on_this_machine(row[name], feature) for name, feature in features.items()] for row in dataset)
    return Table(None, list(features), enumerate(rows), classes)


def _on_this_machine(cell: Any, feature: Any) -> Any:
    """Only Hugging Face's own library can open a path such as `zip://a.jpg::photos.zip`."""
    is_address = isinstance(cell, Mapping) and not cell.get("bytes") and "://" in str(cell.get("path"))
    return type(feature)().decode_example(cell) if is_address and hasattr(feature, "decode_example") else cell


def items(source: Any) -> Iterable[Any]:
    if hasattr(source, "batch_sampler") and hasattr(source, "dataset"):  # A DataLoader. Its batches hold only numbers.
        indices = _sampled(source)
        return items(source.dataset) if indices is None else (_item(source.dataset, index) for index in indices)
    if _is_image_folder(source) or (not isinstance(source, Iterable) and hasattr(source, "__len__")):
        count = len(source.samples if _is_image_folder(source) else source)
        return (_item(source, index) for index in range(count))  # A Dataset need not raise IndexError.
    return source


def _sampled(loader: Any) -> list[int] | None:
    """The indices that a DataLoader is limited to. Shuffling and weighting limit nothing."""
    if isinstance(loader.dataset, Iterable) and not hasattr(loader.dataset, "__len__"):
        return None
    sampler = getattr(loader.batch_sampler, "sampler", None if loader.batch_sampler else loader.sampler)
    if sampler is None:
        return sorted({int(index) for batch in loader.batch_sampler for index in batch})
    if hasattr(sampler, "replacement") or not hasattr(sampler, "__len__"):
        return None
    return sorted(set(map(int, sampler)))


def _is_subset(dataset: Any) -> bool:
    return hasattr(dataset, "dataset") and hasattr(dataset, "indices")


def _is_image_folder(dataset: Any) -> bool:
    return hasattr(dataset, "samples") and hasattr(dataset, "class_to_idx")


def _item(dataset: Any, index: int) -> Any:
    """torchvision's ImageFolder numbers its classes by position, so its names are looked up through any wrapper."""
    if _is_image_folder(dataset):
        file, target = dataset.samples[index]
        return dataset[index][0] if dataset.transform else file, dataset.classes[target]
    if _is_subset(dataset):
        inner = _item(dataset.dataset, int(dataset.indices[index]))
    elif hasattr(dataset, "cumulative_sizes"):
        part = bisect.bisect_right(dataset.cumulative_sizes, index)
        inner = _item(dataset.datasets[part], index - (dataset.cumulative_sizes[part - 1] if part else 0))
    else:
        return dataset[index]
    if type(dataset).__module__.startswith("torch."):
        return inner
    # The user's own wrapper may change the picture or the label. A class number that it kept still gets its name.
    own, folder = dataset[index], _image_folder_in(dataset)
    return (own[0], inner[1]) if folder and len(own) == 2 and own[1] == folder.class_to_idx.get(inner[1]) else own


def _image_folder_in(dataset: Any, depth: int = 4) -> Any:
    if _is_image_folder(dataset):
        return dataset
    inside = [each for each in getattr(dataset, "__dict__", {}).values() if depth and hasattr(each, "__getitem__")]
    return next(filter(None, (_image_folder_in(each, depth - 1) for each in inside)), None)


def warn_of_class_numbers(source: Any, found: Iterable[str | None]) -> None:
    """A wrapper of the user's own may renumber the classes, so their names cannot be put back."""
    if (folder := _image_folder_in(source)) and any(each and each not in folder.classes for each in set(found)):
        warn(
            "class_numbers",
            "This data set wraps an ImageFolder, but its labels are not the folders' names. Class numbers shift "
            "between folders, so return `classes[target]` as the label.",
        )


def is_one_picture(source: Any) -> bool:
    shape: Any = getattr(source, "shape", ())
    if len(shape) == 3:
        if shape[2] in (1, 3, 4) or (shape[0] == 3 and hasattr(source, "detach")):
            return True
        if shape[0] == 3 and max(shape) > 32:
            raise BrickworkError(
                "array_unclear",
                f"An array of shape {shape} may be one colour image or three grey ones. Pass [array] or list(array).",
                shape=shape,
            )
    if len(shape) == 2:
        _warn_of_flat_rows(*shape)
    return len(shape) == 2 or isinstance(source, bytes | Image.Image)


def _warn_of_flat_rows(rows: int, width: int) -> None:
    side = next((math.isqrt(width // n) for n in (1, 3) if n * math.isqrt(width // n) ** 2 == width), 0)
    if side >= 8 and (width == 784 != rows or not 1 / 4 <= rows / width <= 4):
        warn(
            "array_taken_as_picture",
            f"An array of shape ({rows}, {width}) is taken as one picture. If each row is a flattened image, "
            f"reshape it to count × {side} × {side}, with any channels. If it is one picture, pass [array].",
            shape=(rows, width),
        )
