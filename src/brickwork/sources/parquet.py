"""Parquet files in the Hugging Face image layout: a column of {bytes, path}, and one of labels."""

import json
from pathlib import Path
from typing import Any

from brickwork.base import labels, limits
from brickwork.base.errors import BrickworkError, UnreadableImage, first_line, require_extra
from brickwork.sources.example import Example
from brickwork.sources.spool import Spool


def read_parquet(path: Path, labelled: bool) -> list[Example]:
    require_extra("parquet", f"Reading {path}", "pyarrow")
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            return _read(path, file, labelled)
    except (pyarrow.ArrowException, json.JSONDecodeError) as error:
        raise BrickworkError(f"{path} is not a whole Parquet file ({first_line(error)}). Get a whole copy.") from error


def _read(path: Path, file: Any, labelled: bool) -> list[Example]:
    size = sum(file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups))
    if size > limits.UNPACKED_BYTES or file.metadata.num_rows > limits.ARRAY_EXAMPLES:
        raise BrickworkError(
            f"{path} unpacks to {file.metadata.num_rows:,} rows and {size:,} bytes; the limits are "
            f"{limits.ARRAY_EXAMPLES:,} and {limits.UNPACKED_BYTES:,}. Split it."
        )
    schema = file.schema_arrow
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    class_names = {name: f["names"] for name, f in features.items() if isinstance(f, dict) and "names" in f}
    image_columns = [column.name for column in schema if "bytes" in getattr(column.type, "names", ())]
    label_columns = [name for name in ("label", "labels") if name in schema.names][:1] or list(class_names)
    if len(image_columns) != 1 or (labelled and len(label_columns) != 1):
        raise BrickworkError(
            f"{path} has the columns {labels.listing(schema.names, 12)}. "
            "Give it one image column of {bytes, path}, and one called 'label'."
        )
    spool, examples = Spool(), list[Example]()
    for batch in file.iter_batches(16, columns=image_columns + (label_columns if labelled else [])):
        for row in batch.to_pylist():
            example = Example(f"{path}#{len(examples)}", None, UnreadableImage("it has no image. Drop the row."))
            image = row[image_columns[0]] or {}
            if image.get("bytes") is not None:
                example.content = spool.keep(image["bytes"])
            elif image.get("path"):
                example.content = path.parent / image["path"]
            if labelled:
                example.label = _label(row[label_columns[0]], class_names.get(label_columns[0]))
                if example.label is None:
                    example.content = UnreadableImage("it has no label. Give it one, or drop the row.")
            examples.append(example)
    return examples


def _label(value: object, names: list[str] | None) -> str | None:
    if names is not None and isinstance(value, int):
        value = names[value] if 0 <= value < len(names) else None
    return None if value in (None, "") else labels.normalise(value)
