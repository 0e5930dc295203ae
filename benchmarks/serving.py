"""`brickwork serve` on the 81-label grocery model, with `--encoder fast`.
Teaching is timed from posting 10 photos until one of
them is predicted as the new label, against `Model.encode` of the 10 (the median of 5). Under load, 8
clients post 1,000 photos one at a time, while another adds a label from 3 photos and removes it again
without a pause, checking each change. The clients share the server's cores. The folder's rate is that of
`Model.predict` on the same photos, half before the load and half after.
"""

import itertools
import re
import subprocess
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import httpx

from benchmarks import data
from benchmarks.measuring import BRICKWORK, seconds, table
from brickwork import Model


def upload(photos: list[Path]) -> list:
    return [("files", (photo.name, photo.read_bytes())) for photo in photos]


def teaching(client: httpx.Client, model: Model, photos: list[Path]) -> list[str]:
    def teach() -> None:
        client.post("/api/learn", data={"label": "new"}, files=upload(photos)).raise_for_status()
        assert client.post("/api/predict", files=upload(photos[:1])).json()[0]["label"] == "new"

    ours, encoding = [], []
    for _ in range(5):
        encoding.append(seconds(model.encode, photos))
        ours.append(seconds(teach))
        client.delete("/api/labels", params={"label": "new"}).raise_for_status()
    taken, reference = median(ours), median(encoding)
    return ["Teaching, to encoding", f"{taken:.2f} s / {reference:.2f} s", f"{taken / reference:.2f}×"]


def under_load(client: httpx.Client, model: Model, photos: list[Path], new: list[Path]) -> list[list[str]]:
    finished, statuses, changes = threading.Event(), Counter[int](), Counter[bool]()

    def churn() -> None:
        for label in map("label {}".format, itertools.takewhile(lambda _: not finished.is_set(), itertools.count())):
            statuses[client.post("/api/learn", data={"label": label}, files=upload(new[:3])).status_code] += 1
            changes[label in model.labels] += 1
            statuses[client.delete("/api/labels", params={"label": label}).status_code] += 1
            changes[label not in model.labels] += 1

    def predict(photo: Path) -> int:
        return client.post("/api/predict", files=upload([photo])).status_code

    before = seconds(model.predict, photos[:500])
    with ThreadPoolExecutor(1) as changer, ThreadPoolExecutor(8) as clients:
        churning = changer.submit(churn)
        rate = 1000 / seconds(lambda: statuses.update(list(clients.map(predict, photos[:1000]))))
        finished.set()
        churning.result()
    reference = 1000 / (before + seconds(model.predict, photos[500:1000]))
    return [
        ["Photos per second under load, to a folder", f"{rate:.1f} / {reference:.1f}", f"{rate / reference:.0%}"],
        ["Responses that were not 200", f"{statuses.total() - statuses[200]} of {statuses.total():,}", ""],
        ["Changes lost", f"{changes[False]} of {changes.total()}", ""],
    ]


def run(folder: Path) -> Iterator[str]:
    photos = [Path(photo.name) for photo in data.examples(folder, "grocery", "test")]
    with tempfile.TemporaryDirectory() as scratch:
        model = Model(data.load(folder, "grocery", "train", "fast").save_model(Path(scratch)))
        model.predict(photos[:4])
        command = [*BRICKWORK, "serve", scratch, "--no-token", "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = re.search(r"http://\S+", server.stdout.readline())[0]
                with httpx.Client(base_url=address, timeout=120, trust_env=False) as client:
                    rows = [teaching(client, model, photos[:10]), *under_load(client, model, photos, photos[-3:])]
            finally:
                server.terminate()
    yield table(["", "Measured", "Ratio"], rows)
