"""Single-threaded worker processes on one machine learn, and then answer, 192 grocery photos with `--encoder fast`,
once they have loaded the encoder. The scheduler and the client share the same cores.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import data
from benchmarks.measuring import seconds, table
from brickwork import Model


def run(folder: Path) -> Iterator[str]:
    from distributed import Client

    photos = data.examples(folder, "grocery", "train")[:192]
    layouts = {
        "Learning many labels": [(p.name, p.label) for p in photos],
        "Learning one label": [(p.name, "all") for p in photos],
    }
    rates: dict[str, list[float]] = {name: [] for name in (*layouts, "Asking")}
    for workers in (1, 2):
        settings = {
            "n_workers": workers,
            "threads_per_worker": 1,
            "host": "127.0.0.1",
            "dashboard_address": "127.0.0.1:0",
        }
        with Client(**settings) as client, tempfile.TemporaryDirectory() as scratch:

            def learn(name: str, pairs: list, client: Client = client, scratch: str = scratch) -> None:
                Model(Path(scratch, name), encoder="fast").learn(pairs, client=client)

            learn("warm", layouts["Learning one label"][:32])
            for name, pairs in layouts.items():
                rates[name].append(len(pairs) / seconds(learn, name, pairs))
            asked = Model(Path(scratch, "Learning many labels")).predict_each(
                [photo.name for photo in photos], client=client
            )
            rates["Asking"].append(len(photos) / seconds(list, asked))
    rows = ([name, f"{one:.1f}", f"{two:.1f}", f"{two / one:.2f}×"] for name, (one, two) in rates.items())
    yield table(["Photos per second", "One worker", "Two workers", "Ratio"], rows)
