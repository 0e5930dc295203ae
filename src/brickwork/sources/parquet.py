"""Parquet files: the Hugging Face image layout, with a column of {bytes, path}, or any table of paths."""

import json
from typing import Any

from brickwork.base import limits
from brickwork.base.advice import require_extra
from brickwork.base.errors import BrickworkError, first_line
from brickwork.sources import causes, places, tables
from brickwork.sources.example import Example
from brickwork.sources.places import Place
from brickwork.sources.source import Reading


def read_parquet(place: Place, reading: Reading) -> list[Example]:
    causes.refuse_stand_in(place, places.start_of(place, 64))
    require_extra("parquet", f"Reading {place}", "pyarrow")
    import pyarrow
    import pyarrow.parquet

    try:
        with places.opened(place) as raw, pyarrow.parquet.ParquetFile(raw, buffer_size=2**20, pre_buffer=False) as file:
            return tables.read_table(_table(place, file), reading)
    except (pyarrow.ArrowException, json.JSONDecodeError) as error:
        raise BrickworkError(
            "damaged_source",
            f"{place} is not a whole Parquet file ({first_line(error)}). Get a whole copy.",
            source=place,
        ) from error


def _table(place: Place, file: Any) -> tables.Table:
    size = sum(file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups))
    if size > limits.UNPACKED_BYTES or file.metadata.num_rows > limits.ARRAY_EXAMPLES:
        raise BrickworkError(
            "past_limit",
            f"{place} unpacks to {file.metadata.num_rows:,} rows and {size:,} bytes; the limits are "
            f"{limits.ARRAY_EXAMPLES:,} and {limits.UNPACKED_BYTES:,}. Split it.",
            source=place,
        )
    schema = file.schema_arrow
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    classes = {name: each["names"] for name, each in features.items() if isinstance(each, dict) and "names" in each}
    rows = (list(row.values()) for batch in file.iter_batches(16) for row in batch.to_pylist())
    return tables.Table(place, schema.names, enumerate(rows), classes)
