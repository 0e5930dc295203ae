"""Tuning for a process that is ours: the command line and Dask workers. The library never calls it."""

import ctypes
import functools
import os
import sys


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
