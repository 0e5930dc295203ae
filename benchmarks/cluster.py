"""Single-threaded worker processes on one machine learn 192 grocery photos with `--encoder fast`, and then answer 576,
once they have loaded the encoder. The scheduler and the client share the same cores. The two clusters take turns,
and the figures are the medians of three rounds.
"""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from benchmarks import data
from benchmarks.measuring import seconds, table
from brickwork import Model
from brickwork.sources import Example

_TAUGHT, _ASKED = 192, 576


def rates(photos: Sequence[Example], workers: int) -> dict[str, float]:
    from distributed import Client

    files = [photo.name for photo in photos]
    client = Client(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with client, tempfile.TemporaryDirectory() as scratch:
        warm, many, one = (Model(Path(scratch, name), encoder="fast") for name in ("warm", "many", "one"))
        warm.learn(files[:32], "all", client=client)
        pairs = [(photo.name, photo.label) for photo in photos[:_TAUGHT]]
        return {
            "Learning many labels": _TAUGHT / seconds(lambda: many.learn(pairs, client=client)),
            "Learning one label": _TAUGHT / seconds(lambda: one.learn(files[:_TAUGHT], "all", client=client)),
            "Asking": _ASKED / seconds(lambda: list(many.predict_each(files, client=client))),
        }


def run(folder: Path) -> Iterator[str]:
    photos = data.examples(folder, "grocery", "train")[:_ASKED]
    rounds = [[rates(photos, workers) for workers in (1, 2)] for _ in range(3)]
    rows = []
    for name in rounds[0][0]:
        one, two = (median(pair[side][name] for pair in rounds) for side in (0, 1))
        rows.append([name, f"{one:.1f}", f"{two:.1f}", f"{two / one:.2f}×"])
    yield table(["Photos per second", "One worker", "Two workers", "Ratio"], rows)
