"""The page in Firefox, behind an HTTPS proxy with a token, and for a model that inspects."""

import contextlib
import os
import re
import shutil
import socket
import socketserver
import ssl
import threading
from select import select
from urllib.parse import urlsplit

import pytest
import trustme
from marionette_driver import Wait
from marionette_driver.errors import NoSuchElementException
from marionette_driver.marionette import Marionette
from pages import drop, expect, fits, notice, photos, press, visiting, wall
from samples import counts, digits, serving, washer, write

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


def test_the_main_path_in_firefox(tmp_path):
    """Playwright needs a patched Firefox, so this one is driven by Mozilla's own client."""
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on the PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    binary, log = os.path.realpath(program), str(tmp_path / "firefox.log")
    firefox = Marionette(port=port, bin=binary, headless=True, gecko_log=log, workspace=str(tmp_path))

    def find(path):
        return Wait(firefox, 30, ignored_exceptions=NoSuchElementException).until(
            lambda f: f.find_element("xpath", path)
        )

    def give(panel, images):
        files = [str(write(tmp_path / f"{panel}-{at}.png", image)) for at, image in enumerate(images)]
        chooser = find(f"//*[@id='{panel}']//input[@type='file']")
        firefox.execute_script("arguments[0].hidden = false", [chooser])
        chooser.send_keys("\n".join(files))

    with serving("shop") as address, contextlib.ExitStack() as stack:
        stack.callback(firefox.cleanup)
        firefox.start_session()
        firefox.navigate(address)
        find("//*[@id='keep-pictures']").click()
        find("//p[contains(., 'A small picture is kept')]")
        for digit in (7, 8):
            find("//*[@id='label']").send_keys(str(digit))
            give("teach", digits(digit))
            find(f"//p[. = 'Taught {digit} 10 new photos.']")
        give("try", digits(7, 3, 4))
        find("//*[@id='verdict'][. = '7']")
        find("//*[@id='nearest']//img")
        find("//button[. = 'Undo']").click()
        find("//p[. = 'Undone.']")
    assert counts(Model("shop")) == {"7": 10}


def test_a_token_behind_an_https_proxy(browser, model):
    with (
        serving(model.path, "--token", "secret") as inner,
        behind_https(inner) as address,
        visiting(browser, address, ignore_https_errors=True) as page,
    ):
        for token, prompt in (("guess", "needs its token"), ("пароль", "Try again"), (" secret ", "Latin")):
            expect(field := page.get_by_label(re.compile(prompt))).to_have_value("")
            fits(page, "token")
            field.fill(token)
            page.keyboard.press("Enter")
        page.fill("#label", "7")
        drop(page, "#teach", photos(digits(7)))
        expect(wall(page)).to_have_count(6)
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
        page.goto(f"{address}/docs")
        expect(page.locator("body")).not_to_contain_text("`")
        fits(page, "docs")


def test_a_new_model_finds_flaws_and_learns_a_false_alarm(browser, dinov2):
    with serving("line") as address, visiting(browser, address) as page:
        page.check("#find-flaws")
        page.fill("#label", "washer")
        drop(page, "#teach", photos(map(washer, range(4))))
        expect(wall(page)).to_have_text(["washer"], timeout=120_000)
        drop(page, "#try", photos([washer(9, scratched=True)]))
        expect(page.locator("#verdict")).to_have_text("washer: flawed")
        expect(page.locator("#try rect").first).to_be_visible()
        fits(page, "flawed")
        press(page, "This one is good")
        expect(notice(page)).to_contain_text("Taught washer 1 new photo")
    assert counts(Model("line")) == {"washer": 5}
