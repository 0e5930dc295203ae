"""[The same heads](#other-heads-on-the-same-vectors), on the vectors of `edges`. FeCAM sits out Omniglot, where its
covariances would take 7.9 GB.
"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks import data, heads


def run(folder: Path) -> Iterator[str]:
    yield from heads.tables(heads.measure_all(folder, [name for name in data.TITLES if name not in data.PHOTOS]))
