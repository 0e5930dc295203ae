"""Parquet files and Arrow tables: the Hugging Face image layout, with a column of {bytes, path}, or any table."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from brickwork.base import bad_source, first_line, limits, require_extra
from brickwork.sources.decoding import causes
from brickwork.sources.example import Example
from brickwork.sources.files import places
from brickwork.sources.files.document import Document
from brickwork.sources.files.places import Place
from brickwork.sources.source import Reading
from brickwork.sources.tables import tables

BATCH_ROWS = 16


def read(document: Document, reading: Reading) -> list[Example]:
    place = document.place
    causes.refuse_stand_in(place, places.start_of(place, 64))
    require_extra("parquet", f"Reading {place}", "pyarrow")
    import pyarrow
    import pyarrow.parquet

    try:
        with places.opened(place) as raw, pyarrow.parquet.ParquetFile(raw, buffer_size=2**20, pre_buffer=False) as file:
            _check_size(place, file)
            return tables.read_table(table_of(place, file.schema_arrow, file.iter_batches(BATCH_ROWS)), reading)
    except (pyarrow.ArrowException, json.JSONDecodeError) as error:
        problem = f"is not a whole Parquet file ({first_line(error)}). Get a whole copy."
        raise bad_source("damaged_source", place, problem) from error


def table_of(place: Place | None, schema: Any, batches: Iterable[Any]) -> tables.Table:
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    rows = (list(row.values()) for batch in batches for row in batch.to_pylist())
    return tables.Table(place, schema.names, enumerate(rows), dict(class_names(features)))


def class_names(feature: Any, path: str = "") -> Iterator[tuple[str, list[str]]]:
    """Each ClassLabel among Hugging Face's features, as objects or as JSON, under a path such as `objects.category`."""
    parts = feature if isinstance(feature, dict) else {key: getattr(feature, key, None) for key in ("names", "feature")}
    if isinstance(feature, list):
        parts = {"feature": feature[0] if feature else None}
    names = parts.get("names")
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        yield path, names
        return
    for key, inner in parts.items():
        if inner is not None and not isinstance(inner, str | int):
            yield from class_names(inner, path if key == "feature" and path else f"{path}.{key}".removeprefix("."))


def _check_size(place: Place, file: Any) -> None:
    size = sum(file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups))
    if size > limits.UNPACKED_BYTES or file.metadata.num_rows > limits.ARRAY_EXAMPLES:
        problem = (
            f"unpacks to {file.metadata.num_rows:,} rows and {size:,} bytes; the limits are "
            f"{limits.ARRAY_EXAMPLES:,} and {limits.UNPACKED_BYTES:,}. Split it."
        )
        raise bad_source("past_limit", place, problem)
