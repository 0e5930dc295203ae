"""The page in Firefox and WebKit, behind an HTTPS proxy, read-only, and while its encoder is downloaded."""

import contextlib
import http.server
import os
import re
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from select import select
from urllib.parse import urlsplit

import pytest
import trustme
from marionette_driver import Wait
from marionette_driver.errors import NoSuchElementException
from marionette_driver.marionette import Marionette
from pages import drop, expect, fits, go, notice, photos, press, start, teach, visiting, wall
from samples import counts, digits, lacking, serving, shapes, write
from selenium import webdriver
from selenium.common import WebDriverException

from brickwork import Model


@contextlib.contextmanager
def behind_https(address):
    """A proxy on loopback that ends TLS and passes every byte on, the Host header too."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with (
                contextlib.suppress(OSError),
                context.wrap_socket(self.request, server_side=True) as outer,
                socket.create_connection(("127.0.0.1", urlsplit(address).port)) as inner,
            ):
                while data := (ready := select([outer, inner], [], [])[0][0]).recv(2**16):
                    (inner if ready is outer else outer).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"https://127.0.0.1:{proxy.server_address[1]}"
        proxy.shutdown()


@contextlib.contextmanager
def firefox(folder):
    """Playwright needs patched browsers, so this one is driven by Mozilla's own client."""
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        lacking("Firefox is not on the PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    binary, log = os.path.realpath(program), str(folder / "firefox.log")
    driver = Marionette(port=port, bin=binary, headless=True, gecko_log=log, workspace=str(folder))
    try:
        driver.start_session()
        yield driver, driver.navigate
    finally:
        driver.cleanup()


@contextlib.contextmanager
def webkit(folder):
    if not (shutil.which("WebKitWebDriver") and shutil.which("Xvfb")):
        lacking("WebKitWebDriver and Xvfb are not on the PATH")
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-nolisten", "tcp"], stdout=subprocess.PIPE, text=True) as screen:
        settings = os.environ | {"DISPLAY": f":{screen.stdout.readline().strip()}", "HOME": str(folder)}
        service = webdriver.WebKitGTKService(shutil.which("WebKitWebDriver"), env=settings)
        try:
            with webdriver.WebKitGTK(service=service) as driver:
                yield driver, driver.get
        finally:
            screen.terminate()


@pytest.mark.slow
@pytest.mark.parametrize("opening", [firefox, webkit])
def test_the_main_path_in_another_browser(opening, tmp_path):
    def find(path):
        waiting = Wait(driver, 30, ignored_exceptions=(NoSuchElementException, WebDriverException))
        return waiting.until(lambda _: driver.find_element("xpath", path))

    def give(panel, images):
        files = [str(write(tmp_path / f"{panel}-{at}.png", image)) for at, image in enumerate(images)]
        chooser = find(f"//*[@id='{panel}']//input[@type='file']")
        driver.execute_script(f"document.querySelector('#{panel} input[type=file]').hidden = false")
        chooser.send_keys("\n".join(files))

    with serving("shop") as address, opening(tmp_path) as (driver, visit):
        visit(address)
        find("//button[. = 'Start']").click()
        for digit in (7, 8):
            find("//*[@id='label']").send_keys(str(digit))
            give("teach", digits(digit))
            find("//button[. = 'Teach 10 photos']").click()
            find(f"//p[. = 'Taught 10 new photos as {digit}.']")
        find("//button[. = 'Try the model']").click()
        give("try", digits(7, 3, 4))
        find("//*[@id='verdict'][. = '7']")
        find("//*[@id='nearest']//img")
        find("//button[. = 'Undo']").click()
        find("//p[. = 'Undone. 8 goes, with its 10 photos.']")
        find("//nav/button[. = 'Review']").click()
        give("review", digits(7, 0, 3))
        find("//section[@aria-label = 'Taught']//img")
        if opening is firefox:  # WebKit's driver opens a private window, which stores no photos.
            driver.refresh()
            find("//section[@aria-label = 'Taught']//img")
    assert counts(Model("shop")) == {"7": 10}


def test_a_token_behind_an_https_proxy(browser, model):
    with (
        serving(model.path, "--token", "secret") as inner,
        behind_https(inner) as address,
        visiting(browser, address, ignore_https_errors=True) as page,
    ):
        for token, prompt in (("guess", "needs its token"), ("пароль", "Try again"), (" secret ", "Latin")):
            expect(field := page.get_by_label(re.compile(prompt))).to_have_value("")
            for _ in range(2):
                page.keyboard.press("Escape")
            fits(page, "token")
            field.fill(token)
            page.keyboard.press("Enter")
        teach(page, "7", photos(digits(7)))
        expect(wall(page)).to_have_count(6)
        go(page, "Try")
        drop(page, "#try", photos(digits(7, 3, 4)))
        expect(page.locator("#verdict")).to_have_text("7")
        press(page, "Undo")
        expect(wall(page)).to_have_count(5)


def test_a_read_only_server_offers_no_change(browser, model):
    with serving(model.path, "--read-only") as address, visiting(browser, address) as page:
        expect(wall(page)).to_have_count(5)
        drop(page, "#try", photos(digits(3, 0, 1)))
        expect(page.locator("#verdict")).to_have_text("3")
        expect(page.locator("#teach, #correct, #bars button")).to_have_count(0)
        go(page, "Review")
        drop(page, "#review", photos(digits(3, 0, 2)))
        expect(page.locator("#pile .taught b")).to_have_text("2")
        expect(page.locator("#heaps input")).to_have_count(0)
        page.goto(f"{address}/docs")
        expect(page.locator("body")).not_to_contain_text("`")
        fits(page, "docs")


@contextlib.contextmanager
def pausing_hub(folder, goes_on):
    """A hub on loopback with the files of `folder`. It stops halfway through a large one, until `goes_on` is set."""

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            data = (folder / self.path.rpartition("/")[2]).read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", len(data))
            self.end_headers()
            self.wfile.write(data[: len(data) // 2])
            if len(data) > 2**20:
                goes_on.wait(60)
            self.wfile.write(data[len(data) // 2 :])

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{hub.server_port}"
        hub.shutdown()


def test_the_first_download_shows_its_progress(browser, dinov2, tmp_path, monkeypatch):
    goes_on = threading.Event()
    with pausing_hub(dinov2, goes_on) as hub:
        settings = {"HF_ENDPOINT": hub, "NO_PROXY": "127.0.0.1", "HF_HUB_OFFLINE": "0"}
        settings |= {name: str(tmp_path / name) for name in ("BRICKWORK_CACHE", "HF_HOME", "HF_HUB_CACHE")}
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        with serving("shop", "--encoder", "fast") as address, visiting(browser, address) as page:
            start(page)
            teach(page, "ellipse", photos(shapes("ellipse", 0, 2)))
            expect(page.locator("#progress")).to_contain_text("44 of 88 MB")
            assert page.locator("#progress progress").evaluate("bar => bar.value") == pytest.approx(0.5, abs=0.01)
            fits(page, "downloading")
            goes_on.set()
            expect(notice(page)).to_have_text("Taught 2 new photos as ellipse.", timeout=120_000)
