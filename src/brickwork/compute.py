"""Where arithmetic runs: the device, its precision, and the threads that keep it busy."""

import contextlib
import ctypes
import functools
import os
import platform
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from brickwork.errors import BrickworkError, first_line

Item = TypeVar("Item")
Result = TypeVar("Result")

CPU = torch.device("cpu")
_this_thread = threading.local()
_ONEDNN_IS_FASTER = (
    torch.backends.cpu.get_cpu_capability() == "AVX512"
    and torch.backends.mkldnn.is_available()
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)

# Until it has adapted, and always under Dask, glibc maps each large tensor afresh, which can halve our speed.
# These are the ceilings that it would adapt to: M_MMAP_THRESHOLD and M_TRIM_THRESHOLD.
if platform.libc_ver()[0] == "glibc":
    ctypes.CDLL(None).mallopt(-3, 2**25)
    ctypes.CDLL(None).mallopt(-1, 2**26)


def choose_device(name: str | None) -> torch.device:
    if name in (None, "auto"):
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = "there is no such kind" if "Expected one of" in str(error) else first_line(error)
        raise BrickworkError(
            f"The device {name!r} cannot be used ({cause}). Leave --device out, or give one such as cpu or cuda."
        ) from error
    return torch.device(str(name))


def exact_device(device: torch.device) -> torch.device:
    """Where bricks are fitted and scored. Apple's GPU lacks float64 and eigendecomposition."""
    return CPU if device.type == "mps" else device


def choose_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively, unless BRICKWORK_PRECISION says otherwise."""
    if asked := os.environ.get("BRICKWORK_PRECISION"):
        if asked not in ("float32", "bfloat16"):
            raise BrickworkError(f"BRICKWORK_PRECISION is {asked!r}. Set it to float32 or bfloat16.")
        return getattr(torch, asked)
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


def linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`rows @ weight.T + bias`, by oneDNN under AVX-512, which the default BLAS leaves idle on AMD."""
    if not (_ONEDNN_IS_FASTER and rows.is_cpu) or rows.dtype == torch.float64 or torch.compiler.is_exporting():
        return functional.linear(rows, weight, None if bias is None else bias.to(weight.dtype))
    if not weight.T.is_contiguous():
        weight = weight.contiguous()  # Gaps between its rows would send oneDNN down a very slow path.
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


def linear_once(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`linear`, for a shape that may not come again. oneDNN compiles each one, which only a large product repays."""
    return (linear if len(rows) * weight.numel() > 10**8 else functional.linear)(rows, weight, bias)


@functools.cache
def workers() -> ThreadPoolExecutor:
    """One single-threaded worker for each core. Small batches run faster side by side than split."""
    count = torch.get_num_threads()
    started = threading.Barrier(count)

    def narrow(_: int) -> None:
        torch.get_num_threads()  # Torch sets a thread up on first use, which would undo the next line.
        torch.set_num_threads(1)
        _this_thread.works_alone = True  # Workers that waited for one another would deadlock.
        started.wait()

    pool = ThreadPoolExecutor(count, thread_name_prefix="brickwork")
    list(pool.map(narrow, range(count)))
    torch.set_num_threads(count)  # The call above also changed the default for future threads.
    return pool


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=workers.cache_clear)


@contextlib.contextmanager
def alone() -> Iterator[None]:
    """Keeps `map_ahead` on this thread, for a caller that holds a lock that the workers may be waiting for."""
    before, _this_thread.works_alone = getattr(_this_thread, "works_alone", False), True
    try:
        yield
    finally:
        _this_thread.works_alone = before


def map_ahead(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on the workers, and never more than a few items ahead of the consumer."""
    if getattr(_this_thread, "works_alone", False):
        yield from map(function, items)
        return
    pool, ahead = workers(), 2 * torch.get_num_threads()
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
