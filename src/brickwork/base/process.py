"""Tuning of the process. Only the command line and Dask workers, whose process is ours, make it last."""

import contextlib
import ctypes
import functools
import gc
import os
import sys
from collections.abc import Iterator

_MANY_OBJECTS = 1000


@functools.cache
def tune() -> None:
    # Until it has adapted, and always under Dask, glibc maps each large array afresh, which can halve our speed.
    # These are the ceilings that it would adapt to: M_MMAP_THRESHOLD and M_TRIM_THRESHOLD.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(-3, 2**25)
        mallopt(-1, 2**26)


def heed_core_limit() -> None:
    """BLAS and PyTorch start a thread for each of the host's cores, unless they are told otherwise before they load."""
    from brickwork.base import workers

    cores = workers.count()
    if cores < (os.cpu_count() or 1):
        os.environ.setdefault("OMP_NUM_THREADS", str(cores))


@contextlib.contextmanager
def collector_paused_for(items: int) -> Iterator[None]:
    """While objects are made for many `items`. It would otherwise search them all, again and again."""
    if items < _MANY_OBJECTS or not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
