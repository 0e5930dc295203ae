"""What the page's tests share: the things that a person does in a browser, with real input events."""

import base64
import contextlib
import csv
import os
import tempfile
from pathlib import Path

from playwright.sync_api import expect
from samples import encoded, write

expect.set_options(timeout=30_000)
PHONE = {"viewport": {"width": 390, "height": 740}, "has_touch": True, "is_mobile": True}
DESKTOP = {"width": 1280, "height": 720}

# A camera that shows whatever picture a test gives it.
_CAMERA = """
const canvas = Object.assign(document.createElement("canvas"), { width: 224, height: 224 });
window.showToCamera = async (address) => {
    const image = Object.assign(new Image(), { src: address });
    await image.decode();
    Object.assign(canvas, { width: Math.max(224, image.width), height: Math.max(224, image.height) });
    window.cameraShows = image;
};
const pen = canvas.getContext("2d");
setInterval(() => window.cameraShows && pen.drawImage(cameraShows, 0, 0, canvas.width, canvas.height), 50);
navigator.mediaDevices.getUserMedia = async () => (window.cameraStream = canvas.captureStream());
"""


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


def start(page, purpose="Naming photos"):
    """Answers the first screen."""
    page.get_by_role("radio", name=purpose).check()
    press(page, "Start")
    expect(page.locator("#teach")).to_be_visible()


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def press(scope, name):
    button(scope, name).first.click()


def answer(page, name):
    press(page.locator("#question"), name)


def go(page, tab):
    press(page.locator("nav"), tab)


def choose(page, name, files):
    with page.expect_file_chooser() as chooser:
        press(page, name)
    chooser.value.set_files(files)


def middle(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drop_paths(page, selector, *paths):
    """Drags files or folders in from outside the browser."""
    zone = page.locator(selector)
    zone.evaluate("zone => { zone.scrollIntoView(); zone.closest('main').scrollBy(0, -24); }")
    box = zone.bounding_box()
    data = {"items": [], "files": [str(Path(path).absolute()) for path in paths], "dragOperationsMask": 1}
    place = {"x": box["x"] + 40, "y": box["y"] + 20, "data": data}
    session = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, **place})
    session.detach()


def drop(page, selector, contents):
    """`contents` maps each file's name to its bytes."""
    folder = Path(tempfile.mkdtemp(dir="."))
    drop_paths(page, selector, *(write(folder / name, data) for name, data in contents.items()))


@contextlib.contextmanager
def pressing(page, place, by):
    """Holds the "mouse" or a "finger" down at fixed coordinates. Yields a function that moves it."""
    if by == "mouse":
        page.mouse.move(*place)
        page.mouse.down()
        yield lambda to: page.mouse.move(*to, steps=3)
        page.mouse.up()
        return
    session = page.context.new_cdp_session(page)

    def touch(kind, *points):
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y} for x, y in points]})

    touch("touchStart", place)
    yield lambda to: touch("touchMove", to)
    touch("touchEnd")


def use_own_camera(page):
    page.add_init_script(f"{{ {_CAMERA} }}")
    page.reload()


def show_to_camera(page, image):
    page.evaluate("showToCamera", f"data:image/png;base64,{base64.b64encode(encoded(image)).decode()}")


def photos(images, stem="photo"):
    return {f"{stem}-{index}.png": encoded(image) for index, image in enumerate(images)}


def teach(page, label, contents):
    """Drops photos on the Teach screen, names them, and presses the button."""
    drop(page, "#teach", contents)
    expect(page.locator("#tray")).to_be_visible()
    page.fill("#label", label)
    page.click("#teach-waiting")


def wall(page):
    return page.locator("#wall .label")


def open_label(page, label):
    wall(page).get_by_text(label, exact=True).click()
    expect(page.locator("#photos li").first).to_be_visible()


def notice(page):
    return page.locator("#notice")


def read_notes(page):
    page.click("#notes")
    lines = page.locator("#question li").all_inner_texts()
    answer(page, "Close")
    return lines


def table(page):
    with page.expect_download() as download:
        press(page, "Download the table")
    return list(csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines()))


def reload(page):
    """The page asks before it leaves while work is still being stored, so this waits for that."""
    page.wait_for_function("() => dispatchEvent(new Event('beforeunload', { cancelable: true }))")
    page.reload()


_RUNS_OFF = """() => [...document.querySelectorAll("html, main, dialog, #status")]
    .filter((part) => part.scrollWidth > part.clientWidth).map((part) => part.tagName)"""


def fits(page, state):
    """Nothing runs off the screen at either width. BRICKWORK_SCREENSHOTS names a folder for pictures of them."""
    before = page.viewport_size
    for size in (PHONE["viewport"], DESKTOP):
        page.set_viewport_size(size)
        assert page.evaluate(_RUNS_OFF) == [], state
        for scheme in ("dark", "light") if (folder := os.environ.get("BRICKWORK_SCREENSHOTS")) else ():
            page.emulate_media(color_scheme=scheme)
            page.wait_for_timeout(400)
            page.screenshot(path=Path(folder, f"{state}-{size['width']}-{scheme}.png"))
    page.set_viewport_size(before)
