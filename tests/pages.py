"""What the page's tests share: a served model, and the things that a person does in a browser."""

import base64
import contextlib
import os
from pathlib import Path

from playwright.sync_api import expect
from samples import encoded

expect.set_options(timeout=30_000)


@contextlib.contextmanager
def visiting(browser, address, **options):
    """Fails the test if the page throws, or asks another host for anything."""
    with browser.new_context(**options) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        page.goto(address)
        yield page
    assert not faults


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).first.press("Enter")


def choose(page, button, files):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(files)


def drop(page, selector, contents):
    page.locator(selector).evaluate(
        """(zone, contents) => {
            const dataTransfer = new DataTransfer();
            for (const [name, text] of Object.entries(contents))
                dataTransfer.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], name));
            zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
        }""",
        {name: base64.b64encode(data).decode() for name, data in contents.items()},
    )


def photos(images, stem="photo"):
    return {f"{stem}-{index}.png": encoded(image) for index, image in enumerate(images)}


def wall(page):
    return page.locator("#wall .name")


def notice(page):
    return page.locator("#notice")


def fits(page, state):
    """Nothing runs off the screen at either width. BRICKWORK_SCREENSHOTS names a folder for pictures of them."""
    for width, height in ((390, 740), (1280, 720)):
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("document.documentElement.scrollWidth") <= width, state
        if folder := os.environ.get("BRICKWORK_SCREENSHOTS"):
            page.wait_for_timeout(400)
            page.screenshot(path=Path(folder, f"{state}-{width}.png"))
