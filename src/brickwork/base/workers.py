"""The threads that decode and encode images, and the number that matrix products may use."""

import contextlib
import contextvars
import functools
import gc
import math
import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
_WORKER = "brickwork-worker"


def count() -> int:
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked):
        return int(asked)
    from loky import cpu_count  # It heeds a container's limit.

    return cpu_count()


def threads() -> int:
    """A few more than the cores, so that the next image is decoded by the time that a core is free for it."""
    cores = count()
    return cores + math.ceil((cores - 1) / 4)


class _Threads:
    def __init__(self) -> None:
        self.start_afresh()

    def start_afresh(self) -> None:
        """Runs again in a forked process, which has none of its parent's threads."""
        self.__dict__.pop("pool", None)
        self.lock, self.narrowers, self.narrowed = threading.Lock(), 0, contextlib.ExitStack()

    @functools.cached_property
    def pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(threads(), thread_name_prefix=_WORKER)

    @functools.cached_property
    def blas(self) -> ThreadpoolController:
        import scipy.linalg  # noqa: F401 - SciPy brings a BLAS of its own, which must be loaded to be found.

        return ThreadpoolController().select(user_api="blas")


_threads = _Threads()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_threads.start_afresh)
    # Garbage may own threads, as FFmpeg's filters do. Freeing it would wait for them, and a forked process has none.
    os.register_at_fork(after_in_child=gc.freeze)


@contextlib.contextmanager
def small_products() -> Iterator[None]:
    """Keeps BLAS to one thread. Its others gain nothing on small matrices, and spin on the workers' cores.

    The limit holds for the whole process, so the last caller to leave puts back what the first one found.
    """
    with _threads.lock:
        if not _threads.narrowers:
            _threads.narrowed.enter_context(_threads.blas.limit(limits=1))
        _threads.narrowers += 1
    try:
        yield
    finally:
        with _threads.lock:
            _threads.narrowers -= 1
            if not _threads.narrowers:
                _threads.narrowed.close()


def map_ahead(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on the workers, and never more than a few items ahead of the consumer."""
    if threading.current_thread().name.startswith(_WORKER):  # Workers that waited for one another would deadlock.
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    ahead = 2 * count()
    try:
        for item in items:
            pending.append(_threads.pool.submit(contextvars.copy_context().run, function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def map_arriving(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map_ahead`, for items that may be slow to come. A thread waits for them, so that no result need."""
    pending: queue.SimpleQueue[Future[Result] | BaseException | None] = queue.SimpleQueue()
    room = threading.Semaphore(count())  # An item is taken only when a worker is free, so a camera's is fresh.
    stopped = threading.Event()

    def take_items() -> None:
        try:
            for item in items:
                pending.put(_threads.pool.submit(contextvars.copy_context().run, function, item))
                room.acquire()
                if stopped.is_set():
                    return
            pending.put(None)
        except BaseException as error:  # It is raised in the consumer's thread, in its turn.
            pending.put(error)

    threading.Thread(target=contextvars.copy_context().run, args=(take_items,), daemon=True).start()
    try:
        while (future := pending.get()) is not None:
            if isinstance(future, BaseException):
                raise future
            result = future.result()
            room.release()
            yield result
    finally:
        stopped.set()
        room.release()


def chunks(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))
