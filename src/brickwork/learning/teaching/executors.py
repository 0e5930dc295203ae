"""Choosing where images are encoded. Dask is imported only for a cluster."""

import contextlib
from collections.abc import Iterator
from typing import Any

from brickwork.base import require_extra
from brickwork.learning.teaching.study import Executor, LocalExecutor


@contextlib.contextmanager
def executor_for(client: Any, device: str | None) -> Iterator[Executor]:
    if client is None:
        yield LocalExecutor(device)
        return
    require_extra("cluster", "Working on a cluster", "distributed")
    from brickwork.learning.teaching import cluster

    with cluster.connected(client) as connected:
        yield cluster.DaskExecutor(connected, device)
