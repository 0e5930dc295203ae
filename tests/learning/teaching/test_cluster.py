"""Learning on a real Dask cluster, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from distributed import Client
from samples import colours, counts, digit_pairs, write, write_folder
from scenes import scene, write_coco

from brickwork import Model


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The scheduler's address and its two workers. They start in another folder than the client."""
    folder, processes = tmp_path_factory.mktemp("cluster"), []

    def start(*arguments):
        options = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *options, "--scheduler-file", "scheduler.json"]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny")
        with Client(scheduler_file=folder / "scheduler.json", timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads((folder / "scheduler.json").read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_the_command_line_learns_photos_on_the_workers(cli, cluster, tiny_encoder):
    write_folder("photos", [(image, "red") for image in colours((200, 0, 0), 20)])
    write("photos/red/bad.png", b"junk")
    finished = cli("learn", "model", "photos", "--encoder", tiny_encoder, "--cluster", cluster[0])
    assert "bad.png" in finished.err
    assert counts(Model("model")) == {"red": 20}
    assert "1 label unchanged" in cli("learn", "model", "photos").out


@pytest.mark.skipif(not find_spec("openvino"), reason="int8 needs OpenVINO")
def test_workers_encode_in_the_callers_precision(cli, cluster, dinov2, monkeypatch):
    write_folder("photos", [(image, "red") for image in colours((200, 0, 0), 3)])
    Model("model", encoder="fast").learn(colours((0, 0, 200), 2), "blue")

    def distances(precision, *options):
        monkeypatch.setenv("BRICKWORK_PRECISION", precision)
        return [row["distance"] for row in cli("predict", "model", "photos", "--json", *options).lines()]

    on_workers = distances("int8", "--cluster", cluster[0])
    assert on_workers == pytest.approx(distances("int8"), rel=1e-4)
    assert on_workers != pytest.approx(distances("float32"), rel=1e-4)


@pytest.mark.slow
def test_finding_is_learned_and_asked_on_the_workers(cluster, cli, dinov2):
    source = write_coco("photos", [scene(0), scene(1)])
    Model("till", encoder="fast").learn(source, find=True, settings={"detail": 400}, client=cluster[0])
    write_coco("today", [scene(20), scene(21, ())])
    rows = cli("find", "till", "today", "--json", "--cluster", cluster[0]).lines()
    assert [row["counts"] for row in rows] == [{"disc": 1, "square": 1}, {}]


@pytest.mark.parametrize("asking", [("predict", "model"), ("sort", "--model", "model"), ("sort",), ("inspect", "line")])
def test_asking_on_the_workers_gives_the_same_rows_in_order(cli, cluster, tiny_encoder, asking):
    pairs = [
        (image, name) for name, tone in (("red", (200, 0, 0)), ("blue", (0, 0, 200))) for image in colours(tone, 12)
    ]
    Model("model", encoder=tiny_encoder).learn(pairs[::3])
    Model("line", encoder=tiny_encoder).learn(
        [image for image, _ in pairs[:5]], "red", method="patches", settings={"detail": 64}
    )
    write_folder("photos", pairs)
    write("photos/blue/15-bad.png", b"junk")
    arguments = *asking, "photos", "--json", "--encoder", tiny_encoder
    here, there = (
        [[row.get(key) for key in ("source", "label", "code", "burst")] for row in cli(*arguments, *more).lines()]
        for more in ((), ("--cluster", cluster[0]))
    )
    assert here == there and len(here) == 25


def test_a_part_is_learned_on_the_workers(cli, cluster, tiny_encoder):
    write_folder("parts", [(image, "red") for image in colours((200, 0, 0), 6)])
    options = "--encoder", tiny_encoder, "--method", "patches", "--detail", 64
    cli("learn", "spread", "parts", *options, "--cluster", cluster[0])
    cli("learn", "local", "parts", *options)
    spread, local = (Model(name).inspect(colours((180, 0, 0), 1))[0].score for name in ("spread", "local"))
    assert spread == pytest.approx(local, rel=0.02)


def test_a_worker_killed_midway_loses_nothing(cluster):
    address, workers = cluster
    train = [*digit_pairs(range(4), 0, 120), *((image, "rest") for image, _ in digit_pairs(range(4, 10), 0, 120))]
    test = [(image, min(str(digit), "4").replace("4", "rest")) for image, digit in digit_pairs(range(10), 120, 170)]
    train += [(image[::-1], f"flipped {digit}") for image, digit in digit_pairs(range(10), 0, 100)]
    folder, spread, local = write_folder("digits", train), Model("spread"), Model("local")

    def kill_one(done, total):
        if 0 < done < total and workers[0].poll() is None:
            workers[0].kill()
            workers[0].wait()

    with Client(address, set_as_default=False) as client:
        spread.learn(folder, client=client, progress=kill_one)
    local.learn(folder)
    assert workers[0].poll() is not None
    assert counts(spread) == counts(local)
    assert spread.evaluate(test).accuracy == pytest.approx(local.evaluate(test).accuracy, abs=0.003)


def test_an_absent_scheduler_is_a_clear_error(cli, folders):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        finished = cli("learn", "model", folders / "train", "--cluster", f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
    assert finished.code == 1
    assert "dask scheduler" in finished.err
    assert not Path("model").exists()


def test_asking_survives_a_lost_worker(model):
    images = [image for image, _ in digit_pairs(range(5), 0, 150)] * 12
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(**settings, set_as_default=False) as client:
        rows = model.predict_each(images, client=client)
        first = next(rows)
        os.kill(next(iter(client.run(os.getpid).values())), signal.SIGKILL)
        assert [row.label for row in (first, *rows)] == [row.label for row in model.predict(images)]
