"""Tuning for a process that is ours: the command line and Dask workers. The library never calls it."""

import ctypes
import functools
import sys


@functools.cache
def tune() -> None:
    # Until it has adapted, and always under Dask, glibc maps each large array afresh, which can halve our speed.
    # These are the ceilings that it would adapt to: M_MMAP_THRESHOLD and M_TRIM_THRESHOLD.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(-3, 2**25)
        mallopt(-1, 2**26)
