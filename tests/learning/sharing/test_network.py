"""Syncing with a running server, its token, and nginx in front of it. All listen on loopback."""

import contextlib
import os
import shutil
import socket
import socketserver
import subprocess
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import numpy as np
import pytest
from samples import counts, digit_pairs, digits, encoded, everything_in, files_of, lacking, serving, state, write
from starlette.testclient import TestClient

from brickwork import BrickClassifier, BrickworkError, Model
from brickwork.server.app import create_app


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


class Relay(socketserver.BaseRequestHandler):
    """Passes one request on, counts the answer's bytes, and breaks off at the server's `limit`."""

    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.inner)) as inner:
            inner.sendall(self.request.recv(2**16))
            while self.server.sent < self.server.limit and (data := inner.recv(2048)):
                self.server.sent += len(data)
                self.request.sendall(data)


@contextlib.contextmanager
def relayed(address, limit=float("inf")):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.inner, relay.sent, relay.limit = urlsplit(address).port, 0, limit
        relay.address = address.replace(str(relay.inner), str(relay.server_address[1]), 1)
        threading.Thread(target=relay.serve_forever, args=[0.01]).start()
        try:
            yield relay
        finally:
            relay.shutdown()


def test_a_till_syncs_with_a_server_as_with_its_folder(cli, model, folders):
    till = Model("till")
    with serving(model.path, "--read-only", own_token=True) as printed:
        address, token = printed.split("/?token=")
        assert "needs its token" in cli("diff", "model", address).err
        assert "refused the token" in cli("diff", "model", address, "--token", "guess").err
        assert cli("assemble", "till", printed, "--mirror").code == 0
        assert state(till) == state(model)
        model.remove(4)
        model.rename(3, "three")
        model.forget(folders / "train" / "0" / "0.png", erase=True)
        model.learn(digits(1, 50, 53), label=1)
        till.learn(digits(1, 60, 62), label=1)
        assert (
            cli("diff", "till", address, "--token", token, "--json").json()
            == cli("diff", "till", "model", "--json").json()
        )

        before = everything_in(till)
        for limit in (1, 30_000, 150_000):
            with relayed(printed, limit) as relay:
                broken = cli("assemble", "till", relay.address, "--combine")
            assert "nothing was changed" in broken.err
            assert token not in broken.err
            assert everything_in(till) == before
        assert "only this model has" in cli("assemble", "till", printed, "--mirror").err
        till.sync(address, token=token)
    assert counts(till) == {"0": 19, "1": 25, "2": 20, "three": 20}
    assert all(row.name for row in till.examples())
    with serving(model.path, own_token=True) as again:
        assert again.endswith(token)
    assert not any(token.encode() in data for data in everything_in(model).values())


def test_two_served_models_sync_in_both_directions_and_end_with_one_version(shop):
    till = Model(shutil.copytree("shop", "till"))
    till.move("photos/0/0.png", to=1)
    till.learn(digits(7), label=7)
    shop.move("photos/0/0.png", to=2)
    shop.forget("photos/1/5.png")
    shop.calibrate(digit_pairs([0, 1, 2], 20, 30))
    with serving("shop", "--token", "one") as at_shop, serving("till", "--token", "two") as at_till:

        def sync(address, token, other, its_token):
            headers = {"Authorization": f"Bearer {token}"}
            return httpx.post(f"{address}/api/sync", json={"other": other, "token": its_token}, headers=headers)

        assert sync(at_shop, "one", "till", "").json()["code"] == "not_a_server"
        (conflict,) = sync(at_shop, "one", at_till, "two").json()["conflicts"]
        assert (conflict["name"], conflict["there"], conflict["chosen"]) == ("0/0.png", ["1"], ["2"])
        assert sync(at_till, "two", at_shop, "one").json()["version"] == shop.version
    assert counts(till) == {"0": 4, "1": 4, "2": 6, "7": 10}


def test_a_servers_decisions_are_read_by_our_clock(shop, monkeypatch):
    """The till's clock is an hour fast, and so are the times of its files."""
    till = Model(shutil.copytree("shop", "till"))
    true_time, ours = time.time_ns, threading.current_thread()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda: true_time() + 3600 * 10**9)
        till.move("photos/0/0.png", to=1)
        os.utime("till/brickwork-decisions.json", ns=(time.time_ns(),) * 2)
    time.sleep(0.5)  # Longer than the answer takes to arrive.
    shop.move("photos/0/0.png", to=2)
    monkeypatch.setattr(time, "time_ns", lambda: true_time() + 3600 * 10**9 * (threading.current_thread() is not ours))
    with uvicorn_thread(create_app(till)) as address:
        assert shop.sync(address).conflicts[0].chosen == ["2"]


@pytest.mark.slow
def test_syncing_2000_labels_that_differ_in_one_sends_under_1_percent():
    vectors = np.random.default_rng(0).normal(size=(4000, 256))
    classifier = BrickClassifier().fit(vectors, np.arange(4000) // 2)
    classifier.save("shop")
    till = Model(shutil.copytree("shop", "till", ignore=shutil.ignore_patterns(".*")))
    classifier.partial_fit(vectors[:1], [7]).save("shop")
    server = uvicorn_thread(create_app(Model("shop")))
    with server as address, relayed(address) as relay:
        till.assemble(relay.address, mirror=True)
    assert files_of(till) == files_of(Model("shop"))
    assert 0 < relay.sent < 0.01 * sum(map(len, files_of(till).values()))


@contextlib.contextmanager
def uvicorn_thread(app):
    """`serve` itself takes only models of images."""
    import uvicorn

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def test_an_address_that_is_no_model_is_named_as_such(model):
    with uvicorn_thread(create_app(model)) as address, pytest.raises(BrickworkError) as refusal:
        model.diff(f"{address}/elsewhere")
    assert refusal.value.code == "not_a_server"


def test_no_token_is_for_loopback_only(cli):
    assert "a token is required" in cli("serve", "model", "--no-token", "--host", "0.0.0.0").err


def test_health_takes_head_and_too_many_files_get_413(model):
    client = TestClient(create_app(model), base_url="http://localhost")
    assert client.head("/health").status_code == 200
    files = [("files", ("a.png", encoded(digits(0)[0])))] * 1000
    assert client.post("/api/predict", files=files).status_code == 200
    assert client.post("/api/predict", files=[*files, files[0]]).status_code == 413


@contextlib.contextmanager
def nginx(inner, settings):
    if not (program := shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
        lacking("nginx is not installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    places = "".join(f"{kind}_temp_path .;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    server = f"server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {inner}; {settings} }} }}"
    write(
        "nginx/conf",
        f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {places} {server} }}".encode(),
    )
    with subprocess.Popen([program, "-p", Path("nginx").absolute(), "-c", "conf", "-e", "stderr"]) as process:
        try:
            while not Path("nginx/pid").exists() and process.poll() is None:
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


@pytest.mark.parametrize("settings", ["", "proxy_set_header Host $host;"])
def test_behind_nginx_a_stranger_is_kept_out_and_the_page_works(browser, model, settings):
    from pages import expect, photos, teach, visiting, wall

    with serving(model.path, own_token=True) as printed:
        inner, query = printed.split("/?")
        with nginx(inner, settings) as outer:
            assert httpx.delete(f"{outer}/api/labels?label=0&erase=true", trust_env=False).status_code == 401
            with visiting(browser, f"{outer}/?{query}") as page:
                teach(page, "7", photos(digits(7)))
                expect(wall(page)).to_have_count(6)
                assert "token" not in page.url
                page.reload()
                expect(wall(page)).to_have_count(6)
