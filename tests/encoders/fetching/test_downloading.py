"""Fetching a tested encoder, from a hub of our own on loopback."""

import dataclasses
import functools
import hashlib
import http.server
import re
import threading
import types
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy
from samples import colours, write, write_dinov2

from brickwork import BrickworkError, Model, download
from brickwork.encoders import loading, table
from brickwork.encoders.fetching import downloading, weights

NAME = "tests/tiny"
RED = colours((200, 30, 30))


class Hub(http.server.BaseHTTPRequestHandler):
    """Serves ranges. The server's `faults` are what it does wrong with the next requests for tensors."""

    def do_GET(self):
        data = self.server.files[self.path[1:]]
        start, last = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"]).groups()
        body = data[int(start) : int(last or len(data)) + 1]
        fault = self.server.faults.pop(0) if int(start) and self.server.faults else None
        body = {"whole file": data, "wrong bytes": body[::-1], "429": b"", "503": b""}.get(fault, body)
        self.send_response({"whole file": 200, "429": 429, "503": 503}.get(fault, 206))
        self.send_header("Retry-After", 7)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        body = body[: len(body) // 2] if fault == "cut" else body
        self.server.sent += len(body)  # First, since the client may be done as soon as it is written.
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Its checkpoint has a large part that the encoder does not need."""
    folder = Path(write_dinov2("published"))
    checkpoint = folder / "model.safetensors"
    image_half = weights.fingerprint_of([checkpoint])
    tensors = safetensors.numpy.load_file(checkpoint) | {"text.unused": np.zeros(2**20, "f4")}
    safetensors.numpy.save_file(tensors, checkpoint)
    read, prefixes = functools.partial(downloading._read_file, checkpoint), ("embeddings.", "encoder.", "layernorm.")
    header, start, end = downloading._cut(read, prefixes)
    wanted = {
        "config.json": (folder / "config.json").read_bytes(),
        checkpoint.name: header + b"".join(read(start, end)),
    }
    config, half = (table.File(name, len(data), hashlib.sha256(data).hexdigest()) for name, data in wanted.items())
    files = config, dataclasses.replace(half, tensors=prefixes)
    monkeypatch.setitem(table.ROWS, NAME, table.Row(NAME, "a" * 40, "b" * 32, files, {}, image_half))
    monkeypatch.setenv("BRICKWORK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    pauses = []
    monkeypatch.setattr(downloading, "time", types.SimpleNamespace(sleep=pauses.append))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files = {file.name: file.read_bytes() for file in folder.iterdir()}
        server.faults, server.sent, server.half, server.pauses = [], 0, half.size, pauses
        monkeypatch.setattr(
            huggingface_hub, "hf_hub_url", lambda _, file, **__: f"http://127.0.0.1:{server.server_port}/{file}"
        )
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_only_the_image_half_is_fetched_and_a_brick_can_ask_for_it(hub, tmp_path, monkeypatch):
    Model("model", encoder=NAME).learn(RED, "red")
    assert hub.half < hub.sent < hub.half + 200_000 < len(hub.files["model.safetensors"]) / 3
    hub.sent = 0
    assert (Model("model").predict(RED)[0].label, hub.sent) == ("red", 0)
    monkeypatch.setenv("BRICKWORK_CACHE", str(tmp_path / "another machine"))
    assert Model("model").predict(RED)[0].label == "red"
    assert hub.sent > hub.half


def test_the_weights_are_hashed_once(hub, monkeypatch):
    Model("model", encoder=NAME).learn(RED, "red")
    loading._cached_pretrained.cache_clear()
    monkeypatch.setattr(weights, "hashlib", None)
    assert Model("model").predict(RED)[0].label == "red"


@pytest.mark.parametrize(("fault", "pause"), [("cut", 1), ("429", 7), ("503", 7)])
def test_a_download_survives_a_passing_fault(hub, fault, pause):
    hub.faults = [fault]
    assert (download(NAME) / "model.safetensors").stat().st_size == hub.half
    assert hub.pauses == [pause]


def test_a_download_that_was_given_up_goes_on_where_it_was(hub):
    hub.faults = ["cut"] * 3
    with pytest.raises(BrickworkError, match="could not be downloaded"):
        download(NAME)
    hub.sent = 0
    assert (download(NAME) / "model.safetensors").stat().st_size == hub.half
    assert hub.sent < 0.6 * hub.half + 2**17


@pytest.mark.parametrize(("fault", "code"), [("wrong bytes", "wrong_checksum"), ("429", "rate_limited")])
def test_a_failure_gets_its_true_cause_and_a_second_try_works(hub, fault, code):
    hub.faults = [fault] * 3
    with pytest.raises(BrickworkError) as refusal:
        download(NAME)
    assert refusal.value.code == code
    hub.faults = ["whole file"]  # As from a mirror that knows no ranges.
    assert Model("model", encoder=NAME).learn(RED, "red").changes[0].added == 4


def test_the_hubs_own_cache_is_used_and_may_then_be_pruned(hub, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda _, file, **__: f"published/{file}")
    Model("model", encoder=NAME).learn(RED, "red")
    Path("published").rename("pruned")
    loading._cached_pretrained.cache_clear()
    assert (Model("model").predict(RED)[0].label, hub.sent) == ("red", 0)


def test_damage_in_the_cache_is_noticed(hub):
    file = download(NAME) / "model.safetensors"
    write(file, file.read_bytes()[:-4] + b"\1\2\3\4")
    with pytest.raises(BrickworkError, match="damaged since it was downloaded"):
        Model("model", encoder=NAME).learn(RED, "red")


def test_a_machine_with_no_network_is_told_how_to_prepare(hub, cli, tmp_path, monkeypatch):
    prepared = Path(cli("download", NAME).out.strip())
    monkeypatch.setenv("BRICKWORK_CACHE", str(tmp_path / "till"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    learn = "learn", "model", write("a.png", RED[0]), "--label", "red", "--encoder", NAME
    advised = Path(re.search(r"copy its folder into (.+)", cli(*learn).err)[1], prepared.name)
    for file in prepared.iterdir():
        write(advised / file.name, file.read_bytes())
    assert cli(*learn).code == 0
