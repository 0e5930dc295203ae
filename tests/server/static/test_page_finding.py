"""The page in Chromium, for a model that finds and counts objects."""

import io

import numpy as np
import pytest
from pages import (
    PHONE,
    answer,
    button,
    drop,
    expect,
    fits,
    go,
    middle,
    notice,
    press,
    pressing,
    reload,
    show_to_camera,
    start,
    use_own_camera,
    visiting,
    wall,
)
from PIL import Image, ImageDraw
from samples import counts, encoded, serving

from brickwork import Model

pytest_plugins = ["page_fixtures"]
SLOW = 120_000  # Milliseconds, for a real encoder on a busy machine.
WIDTH, HEIGHT, SIDE = 480, 360, 90
_SHARES = """(boxes) => boxes.map(({ style }) => {
    const [left, top, width, height] = ["left", "top", "width", "height"].map((name) => parseFloat(style[name]) / 100);
    return [left, top, left + width, top + height];
})"""


def scene(seed, corners):
    """Red discs on a mottled ground, and the box of each."""
    ground = np.random.default_rng(seed).integers(90, 130, (18, 24, 3), np.uint8)
    picture = Image.fromarray(ground).resize((WIDTH, HEIGHT))
    boxes = [(left, top, left + SIDE, top + SIDE) for left, top in corners]
    for box in boxes:
        ImageDraw.Draw(picture).ellipse(box, fill=(220, 40, 30), outline="white", width=6)
    return picture, boxes


def on_its_side(picture):
    """A JPEG as a phone saves it: turned, with a tag that says so."""
    tags = Image.Exif()
    tags[0x0112] = 6
    picture.rotate(90, expand=True).save(file := io.BytesIO(), "JPEG", exif=tags, quality=95)
    return file.getvalue()


def drag(page, start, end, by="mouse"):
    """Between two places in the picture, in its pixels."""
    middle(page.locator("#boxes"))
    area = page.locator("#boxes").bounding_box()
    places = [(area["x"] + x / WIDTH * area["width"], area["y"] + y / HEIGHT * area["height"]) for x, y in (start, end)]
    with pressing(page, places[0], by) as move:
        move(places[1])


def drawn(page):
    return np.reshape(page.locator(".box").evaluate_all(_SHARES), (-1, 4)) * [WIDTH, HEIGHT, WIDTH, HEIGHT]


def near(boxes, by=3):
    return pytest.approx(np.array(boxes), abs=by)


@pytest.mark.parametrize("by", ["mouse", "finger"])
def test_boxes_are_drawn_moved_resized_and_deleted(browser, line, served, by):
    with visiting(browser, line.address, **(PHONE if by == "finger" else {})) as page:
        start(page, "Finding and counting")
        drop(page, "#teach", {"a.png": encoded(scene(0, [])[0])})
        drag(page, (200, 180), (60, 40), by)
        page.get_by_label("The name of box 1").fill("disc")
        drag(page, (300, 200), (420, 320), by)
        expect(page.locator(".tag")).to_have_text(["1 disc", "2 disc"])
        assert drawn(page) == near([(60, 40, 200, 180), (300, 200, 420, 320)])
        drag(page, (130, 110), (30, 130), by)  # It stops at the edge.
        assert drawn(page) == near([(0, 60, 140, 200), (300, 200, 420, 320)])
        drag(page, (142, 202), (202, 242), by)
        assert drawn(page) == near([(0, 60, 200, 240), (300, 200, 420, 320)])
        page.get_by_label("Delete box 2").click()
        reload(page)
        expect(page.locator(".box")).to_have_count(1)
        assert drawn(page) == near([(0, 60, 200, 240)])


def test_boxes_are_made_named_and_deleted_by_keyboard(page, served):
    start(page, "Finding and counting")
    fits(page, "finding-empty")
    drop(page, "#teach", {"a.png": encoded(scene(0, [])[0])})
    expect(page.locator("#boxes")).to_be_visible()
    expect(button(page.locator("#teach"), "Teach")).to_be_disabled()
    page.press("#add-box", "Enter")
    for key in ["ArrowLeft"] * 10 + ["Shift+ArrowDown"] * 5:
        page.keyboard.press(key)
    assert drawn(page) == near([(0.3 * WIDTH, 0.4 * HEIGHT, 0.5 * WIDTH, 0.65 * HEIGHT)], 0.01)
    page.get_by_label("The name of box 1").focus()
    page.keyboard.type("disc\n")
    page.keyboard.press("Enter")
    expect(page.locator(".tag")).to_have_text(["1 disc", "2 disc"])
    page.keyboard.press("Delete")
    expect(page.locator(".tag")).to_have_text(["1 disc"])
    assert not served.labels
    press(page, "Skip")
    answer(page, "Discard")
    expect(page.locator("#boxes")).to_be_hidden()


@pytest.mark.slow
def test_the_model_proposes_boxes_after_the_first_picture_and_counts_live(browser, dinov2):
    first, first_boxes = scene(1, [(30, 40), (200, 220), (340, 60)])
    second, second_boxes = scene(2, [(60, 200), (280, 120)])
    model = Model("counter")
    with serving("counter", "--encoder", "fast") as address, visiting(browser, address) as page:
        use_own_camera(page)
        start(page, "Finding and counting")
        files = {"first.jpg": on_its_side(first), "second.png": encoded(second), "bare.png": encoded(scene(3, [])[0])}
        drop(page, "#teach", files)
        for box in first_boxes:
            drag(page, box[:2], box[2:])
        page.get_by_label("The name of box 1").fill("disc")
        page.keyboard.press("Enter")
        fits(page, "boxing")
        press(page, "Teach 3 boxes")
        expect(notice(page)).to_have_text("Taught 3 new boxes as disc.", timeout=SLOW)
        assert np.array(sorted(example.box for example in model.examples("disc"))) == near(first_boxes)
        expect(wall(page)).to_have_text(["disc"])

        expect(page.locator(".box.proposed")).to_have_count(2, timeout=SLOW)
        assert np.array(sorted(drawn(page).tolist())) == near(second_boxes, 25)
        fits(page, "proposed")
        for field in page.locator("#box-names input").all():
            field.fill("disc")
        press(page, "Teach 2 boxes")
        expect(button(page, "Teach as empty")).to_be_enabled(timeout=SLOW)
        press(page, "Teach as empty")
        answer(page, "Teach it as empty")
        expect(notice(page)).to_have_text("Taught what the background looks like.", timeout=SLOW)
        assert counts(model)["disc"] == 5

        go(page, "Try")
        drop(page, "#try", {"new.png": encoded(scene(4, [(20, 20), (190, 130), (360, 240)])[0])})
        expect(page.locator("#counts li")).to_have_text(["3disc"], timeout=SLOW)
        expect(page.locator(".tag")).to_have_text(["disc"] * 3)
        fits(page, "found")
        show_to_camera(page, scene(5, [(80, 60), (300, 200)])[0])
        page.click("#camera")
        expect(page.locator("#verdict")).to_have_text("2 objects", timeout=SLOW)
        expect(page.locator("video + .boxes .box")).to_have_count(2)
        press(page, "Correct the boxes")
        expect(page.locator("#box-names input")).to_have_count(2)
        go(page, "History")
        expect(page.locator("#history b").last).to_have_text("Taught the background")
