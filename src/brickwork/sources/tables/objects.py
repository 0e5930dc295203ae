"""Other libraries' data sets, known by their attributes so that none of the libraries is imported."""

import bisect
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from PIL import Image

from brickwork.base import BrickworkError
from brickwork.sources.tables import parquet
from brickwork.sources.tables.tables import Table


def as_table(source: Any) -> Table | None:
    if hasattr(source, "column_names") and hasattr(source, "cast_column") and not isinstance(source, Mapping):
        return _hugging_face(source)
    if hasattr(source, "itertuples"):  # pandas
        return Table(None, list(map(str, source.columns)), enumerate(source.itertuples(index=False, name=None)))
    if hasattr(source, "iter_rows") and hasattr(source, "columns"):  # Polars
        return Table(None, source.columns, enumerate(source.iter_rows()))
    if hasattr(source, "to_batches") and hasattr(source, "column_names"):  # Arrow
        return parquet.table_of(None, source.schema, source.to_batches(parquet.BATCH_ROWS))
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
    classes = dict(parquet.class_names(dict(features)))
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


def _image_folder_in(dataset: Any) -> Any:
    while not _is_image_folder(dataset) and _is_subset(dataset):
        dataset = dataset.dataset
    return dataset if _is_image_folder(dataset) else None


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
    if len(shape) == 2 and isinstance(source, np.ndarray):
        _refuse_flat_rows(source)
    return len(shape) == 2 or isinstance(source, bytes | Image.Image)


def _refuse_flat_rows(array: np.ndarray) -> None:
    """In a flattened image, a value is most like the one a whole side further on, which lies just below it."""
    rows, width = array.shape
    channels = next((count for count in (1, 3) if count * math.isqrt(width // count) ** 2 == width), None)
    if channels is None or width < 64 * channels or array.dtype.kind not in "buif":
        return
    side = math.isqrt(width // channels)
    values = array[:200].astype(np.float32)

    def change_over(step: int) -> float:
        return float(np.abs(values[:, step:] - values[:, :-step]).mean())

    to_next_row = float(np.abs(np.diff(values, axis=0)).mean()) if rows > 1 else math.inf
    below = min(change_over(side), change_over(side * channels))
    if below < 0.8 * min(to_next_row, change_over(side // 2 * channels)):
        raise BrickworkError(
            "array_unclear",
            f"An array of shape {array.shape} looks like flattened images, one to a row. Reshape it to count × "
            f"{side} × {side}, with any channels. If it is one picture, pass [array].",
            shape=array.shape,
        )
