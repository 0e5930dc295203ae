"""Hashing, encoding and fitting on a Dask cluster. Workers only compute; the caller alone writes to the model."""

import contextlib
import functools
import itertools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client, Future, KilledWorker

from brickwork.base import BrickworkError, Skipped, first_line, process, warn
from brickwork.base.progress import Advance
from brickwork.base.workers import chunks
from brickwork.bricks.brick import Brick
from brickwork.bricks.header import Header
from brickwork.bricks.kind import Hardware
from brickwork.encoders import devices, loading
from brickwork.encoders.encoder import Encoded, Encoder, Result
from brickwork.encoders.identity import EncoderIdentity
from brickwork.learning.teaching.study import Done, Lesson, Studied, fitted
from brickwork.sources import Example
from brickwork.sources.digests import DIGESTS_AT_ONCE, digest_each, digests

_CONNECT_SECONDS = 4
_BATCHES_IN_A_TASK = 8
_BATCHES_AHEAD_OF_EACH_THREAD = 4
_BATCHES_BETWEEN_COUNTS = 32
_TASKS_AHEAD_OF_EACH_THREAD = 16


@contextlib.contextmanager
def connected(address: str | Client) -> Iterator[Client]:
    """A caller's own client is left open."""
    if not isinstance(address, str):
        yield address
        return
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BrickworkError(
            "cluster_unreachable",
            f"No Dask scheduler answers at {address} ({first_line(error)}). "
            "Start one with `dask scheduler`, and give the address that it prints.",
            address=address,
        ) from error
    with client:
        yield client


@dataclass(frozen=True)
class _RemoteEncoder:
    """What a worker needs in order to load the caller's encoder."""

    identity: EncoderIdentity
    origin: str
    device: str | None
    precision: str | None
    caller: int  # Its process id.

    def encode(self, examples: Sequence[Example]) -> list[Result]:
        if os.getpid() != self.caller:  # A worker may be a thread of the caller's own program.
            process.tune()
        sees_folder = os.path.isdir(self.origin) and self.origin != self.identity.name
        name = self.origin if sees_folder else self.identity.name
        encoder = loading.load_recorded(
            self.identity, name, loading.Wanted(device=self.device, precision=self.precision)
        )
        encoder.prepare()
        return [result for batch in encoder.batches(examples) for result in encoder.encode_batch(batch)]


class DaskExecutor:
    """Tasks have no side effects, so Dask can run one again when its worker dies."""

    def __init__(self, client: Client, device: str | None) -> None:
        self.client, self.device = client, device

    def digests(self, examples: Sequence[Example]) -> Iterable[int | Skipped]:
        self.require_visible(examples)
        if _first_file(examples) is None:  # Pictures that would have to travel are quicker to hash here.
            return digests(examples)
        with _explained():
            parts = [self._submit(digest_each, c) for c in chunks(examples, DIGESTS_AT_ONCE)]
            return list(itertools.chain.from_iterable(self.client.gather(parts)))

    def require_visible(self, examples: Sequence[Example]) -> None:
        if not self.client.nthreads():
            warn("cluster_idle", "The cluster has no workers yet. Waiting for one; start it with `dask worker`.")
        file = _first_file(examples)
        if file is None:
            return
        with _explained():
            self.client.wait_for_workers(1)
            for worker, sees in self.client.run(os.path.isfile, str(file), on_error="ignore").items():
                if not sees:
                    message = f"The worker {worker} cannot see {file}. Mount it at that path."
                    raise BrickworkError("worker_cannot_see", message, worker=worker, path=file)

    def encoded(self, encoder: Encoder, batches: Iterable[Sequence[Example]]) -> Iterator[list[Result]]:
        """Keeps a window of batches on the cluster, so that finished vectors cannot pile up."""
        encode = self._remote(encoder).encode
        running: deque[Future] = deque()
        with _explained():
            for number, batch in enumerate(batches):
                if number % _BATCHES_BETWEEN_COUNTS == 0:
                    window = _BATCHES_AHEAD_OF_EACH_THREAD * max(1, sum(self.client.nthreads().values()))
                running.append(self._submit(encode, batch, priority=-number))
                while running and (len(running) > window or running[0].done()):
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()

    def each(self, job: Callable[[Sequence[Example]], list[Done]], examples: Sequence[Example]) -> Iterator[Done]:
        with _explained():
            for future in [self._submit(job, [example]) for example in examples]:
                yield from future.result()

    def study(self, plan: Sequence[Lesson], encoder: Encoder, advance: Advance) -> Iterator[Studied]:
        """Keeps a window of lessons on the cluster, so that finished vectors cannot pile up."""
        encode = self._remote(encoder).encode
        size = _BATCHES_IN_A_TASK * encoder.batch_size
        waiting, running = deque(plan), deque[tuple[Lesson, list[Future], Future]]()
        with _explained():
            while waiting or running:
                window = _TASKS_AHEAD_OF_EACH_THREAD * max(1, sum(self.client.nthreads().values()))
                while waiting and sum(len(parts) for _, parts, _ in list(running)[1:]) < window:
                    lesson = waiting.popleft()
                    parts = [self._submit(encode, chunk) for chunk in chunks(lesson.examples, size)]
                    brick = self.client.submit(
                        _fit, lesson.header, lesson.hashes, self.device, *parts, pure=False, priority=1
                    )
                    running.append((lesson, parts, brick))
                lesson, parts, brick = running.popleft()
                results: list[Result] = []
                for part in parts:
                    batch = part.result()
                    results += batch
                    advance(len(batch))
                yield Studied.of(lesson, results, brick.result())

    def _remote(self, encoder: Encoder) -> _RemoteEncoder:
        return _RemoteEncoder(encoder.identity, encoder.origin, self.device, devices.precision(), os.getpid())

    def _submit(self, function: Any, examples: Sequence[Example], priority: int = 0) -> Future:
        # Workers start in folders of their own, so paths travel whole.
        whole = [replace(e, content=e.content.absolute()) if isinstance(e.content, Path) else e for e in examples]
        return self.client.submit(functools.partial(function, whole), pure=False, priority=priority)


def _first_file(examples: Sequence[Example]) -> Path | None:
    return next((e.content.absolute() for e in examples if isinstance(e.content, Path) and e.content.is_file()), None)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    from concurrent.futures import CancelledError

    from distributed.client import FutureCancelledError

    try:
        yield
    except (KilledWorker, CancelledError, FutureCancelledError, OSError, ImportError) as error:
        raise BrickworkError(
            "cluster_failed",
            f"The cluster failed ({first_line(error)}). Any brick that was saved is whole. Check that the scheduler "
            "is up and that each worker has Brickwork and enough memory, and run the command again.",
        ) from error


def _fit(header: Header, hashes: np.ndarray, device: str | None, *parts: list[Result]) -> Brick | None:
    results = zip(hashes.tolist(), itertools.chain(*parts), strict=True)
    return fitted(
        header, {digest: result for digest, result in results if isinstance(result, Encoded)}, Hardware(device)
    )
