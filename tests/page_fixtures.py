"""A served model of digits, a line to it that can fail, and a page on it. Test files load this as a plugin."""

import contextlib
import shutil
import socket
import socketserver
import threading
from select import select
from urllib.parse import urlsplit

import pytest
from pages import expect, visiting, wall
from samples import digit_pairs, serving

from brickwork import Model


class Line(socketserver.ThreadingTCPServer):
    """Passes every byte between the browser and our server, on loopback, until a test breaks it."""

    daemon_threads = True

    def __init__(self, address):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.address = f"http://127.0.0.1:{self.server_address[1]}"
        self.inner_port = urlsplit(address).port
        self.is_up = True
        self.requests_before_cut = {}  # For the start of a request, how many such go through before the line is cut.
        self.loses_reply_to = None  # The server does this request, and the line is cut before it answers.
        self.delays = None  # This request waits for `goes_on`.
        self.is_delaying = threading.Event()
        self.goes_on = threading.Event()

    def mend(self):
        self.requests_before_cut, self.loses_reply_to, self.is_up = {}, None, True

    def lets_through(self, data):
        if self.delays and data.startswith(self.delays):
            self.delays = None
            self.is_delaying.set()
            self.goes_on.wait(60)
        for start, left in list(self.requests_before_cut.items()):
            if data.startswith(start):
                self.requests_before_cut[start] = left - 1
                self.is_up &= left > 0
        return self.is_up


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        line, browser = self.server, self.request
        loses_reply = False
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", line.inner_port)) as server:
            for end in (browser, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := (sender := select([browser, server], [], [])[0][0]).recv(2**16):
                if sender is browser:
                    if not line.lets_through(data):
                        return
                    loses_reply |= bool(line.loses_reply_to) and data.startswith(line.loses_reply_to)
                    server.sendall(data)
                elif loses_reply:
                    line.is_up = False
                    return
                else:
                    browser.sendall(data)


@pytest.fixture(scope="session")
def digit_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page") / "model"
    with serving(folder, "--encoder", "edges") as address:
        yield address, Model(folder)


@pytest.fixture
def served(digit_server):
    """The served model, which is empty."""
    shutil.rmtree(digit_server[1].path, ignore_errors=True)
    digit_server[1].path.mkdir()
    return digit_server[1]


@pytest.fixture
def line(digit_server):
    with Line(digit_server[0]) as line:
        threading.Thread(target=line.serve_forever, args=[0.01], daemon=True).start()
        yield line
        line.goes_on.set()
        line.shutdown()


@pytest.fixture
def page(browser, line, served):
    with visiting(browser, line.address) as page:
        yield page


@pytest.fixture
def taught(page, served):
    """The served model, with 15 photos each of 0, 1 and 2, and the page showing it."""
    served.learn(digit_pairs([0, 1, 2], 0, 15), thumbnails=True)
    page.reload()
    expect(wall(page)).to_have_text(["0", "1", "2"])
    return served
