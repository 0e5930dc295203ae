"""The page, in headless Chromium with its fake camera."""

import base64
import re
import shutil

import pytest
from playwright.sync_api import expect
from samples import counts, digit_pairs, digits, encoded, files_of, serving, write, write_folder

from brickwork import Model

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page") / "model"
    with serving(folder, "--encoder", "edges") as address:
        yield address, Model(folder)


@pytest.fixture
def served(running):
    shutil.rmtree(running[1].path, ignore_errors=True)
    return running[1]


@pytest.fixture
def page(browser, running, served):
    """Fails the test if the page throws, or asks another host for anything."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        page.goto(running[0])
        yield page
    assert not faults


def choose(page, button, files):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name=button, exact=True).press("Enter")
    chooser.value.set_files(files)


def drop(page, selector, contents):
    transfer = page.evaluate_handle(
        """(contents) => {
            const transfer = new DataTransfer();
            for (const [name, text] of Object.entries(contents))
                transfer.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], name));
            return transfer;
        }""",
        {name: base64.b64encode(data).decode() for name, data in contents.items()},
    )
    page.dispatch_event(selector, "drop", {"dataTransfer": transfer})


def wall(page):
    return page.locator("#wall .name")


def test_teach_try_and_correct(page, served):
    expect(page.locator("#empty")).to_contain_text("No labels yet")
    expect(page.locator("header")).to_contain_text("Photos are not kept")
    choose(page, "Choose a folder", write_folder("photos", digit_pairs([0, 1], 0, 15)))
    expect(wall(page)).to_have_text(["0", "1"])
    page.fill("#label", "<b>two</b>")
    drop(page, "#teach", {"bad.png": b"junk", **{f"{i}.png": encoded(each) for i, each in enumerate(digits(2))}})
    expect(page.locator("#notice")).to_contain_text("bad.png")
    assert counts(served) == {"0": 15, "1": 15, "<b>two</b>": 10}
    drop(page, "#try", {"query.png": encoded(digits(2, 11, 12)[0])})
    expect(page.locator("#verdict")).to_have_text("<b>two</b>")
    page.get_by_label("Teach as <b>two</b>").click()
    expect(page.locator("#wall")).to_contain_text("11 photos")
    choose(page, "Choose a photo", write("cross.png", (digits(1)[0] | digits(1)[0].T)))
    expect(page.locator("#verdict")).to_contain_text("Unknown")
    page.fill("#correction", "cross")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_have_text("cross")


def test_the_webcam_teaches_and_classifies(page, served):
    page.click("#teach-camera")
    for count in (1, 2, 3):
        page.click("#capture")
        expect(page.locator("#thumbnails img")).to_have_count(count)
    page.click("#teach-waiting")
    expect(page.locator("#notice")).to_contain_text("name first")
    page.keyboard.type("test card")
    page.keyboard.press("Enter")
    expect(wall(page)).to_have_text(["test card"])
    page.click("#try-camera")
    expect(page.locator("#bars")).to_contain_text("test card")


def test_a_brick_is_renamed_downloaded_removed_and_dropped_in_by_keyboard(page, served):
    served.learn(digit_pairs([3, 4]))
    expect(wall(page)).to_have_text(["3", "4"])
    page.locator("#wall button").first.press("Enter")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("three")
    page.keyboard.press("Enter")
    expect(wall(page)).to_have_text(["4", "three"])
    before = files_of(served)
    page.locator("#wall button").last.press("Enter")
    with page.expect_download() as download:
        page.get_by_text("Download brick").press("Enter")
    for answer in ("Cancel", "Remove"):
        assert files_of(served) == before
        page.locator("#wall button").last.press("Enter")
        page.get_by_text("Remove…").press("Enter")
        page.locator("#question").get_by_role("button", name=answer).press("Enter")
    expect(wall(page)).to_have_text(["4"])
    brick = {download.value.suggested_filename: download.value.path().read_bytes()}
    drop(page, "#wall-section", brick)
    expect(wall(page)).to_have_text(["4", "three"])
    assert files_of(served) == before
    served.learn(digits(3, 20, 25), label="three", replace=True)
    drop(page, "#wall-section", brick)
    page.get_by_text("Combine the two").press("Enter")
    expect(page.locator("#wall")).to_contain_text("15 photos")


def test_thousands_of_labels_at_phone_width(page, served):
    served.learn([(digits(0)[0], f"Café {'long ' * (number % 20)}{number}") for number in range(2000)])
    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.locator("#wall-title")).to_have_text("2,000 labels")
    assert wall(page).count() < 200
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.fill("#search", "cafe 1980")
    expect(wall(page)).to_have_text(["Café 1980"])


def test_a_read_only_server_with_a_token(page, model):
    with serving(model.path, "--read-only", "--token", "secret") as address:
        page.goto(address)
        for token, prompt in (("guess", "needs its token"), ("secret", "is wrong")):
            page.get_by_label(re.compile(prompt)).fill(token)
            page.keyboard.press("Enter")
        expect(wall(page)).to_have_count(5)
        expect(page.locator("#teach")).to_be_hidden()
