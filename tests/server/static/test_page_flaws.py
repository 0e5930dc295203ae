"""The page in Chromium, for a model that finds flaws."""

import numpy as np
import pytest
from pages import (
    answer,
    drop,
    drop_paths,
    expect,
    fits,
    go,
    notice,
    photos,
    press,
    reload,
    start,
    teach,
    visiting,
    wall,
)
from PIL import Image, ImageFilter
from safetensors.numpy import load_file
from samples import counts, serving, shapes, washer, write

from brickwork import Model

SLOW = 120_000  # Milliseconds, for a real encoder on a busy machine.


@pytest.mark.slow
def test_a_part_is_taught_inspected_and_corrected(browser, dinov2):
    for seed in range(6):
        write(f"parts/washer/good/{seed}.png", washer(seed))
    blurred = Image.fromarray(washer(12)).filter(ImageFilter.GaussianBlur(3))
    model = Model("line")
    with serving("line") as address, visiting(browser, address) as page:
        start(page, "Finding flaws")
        reload(page)
        drop_paths(page, "#teach", "parts")
        expect(page.locator("#plan li input")).to_have_value("washer")
        fits(page, "parts")
        press(page, "Teach 1 part")
        expect(wall(page)).to_have_text(["washer"], timeout=SLOW)
        assert model.describe().task == "inspecting"

        go(page, "Try")
        drop(page, "#try", photos([washer(9, scratched=True), washer(0), washer(1), shapes("ellipse")[0], blurred]))
        expect(page.locator("#tried small")).to_have_text(["Flawed", "Good", "Good", "Unknown", "Retake"], timeout=SLOW)
        expect(page.locator("#tally li")).to_have_text(["2 good", "1 flawed", "1 unknown", "1 retake"])
        colours = page.locator("#tried small").evaluate_all(
            "all => all.map(tag => getComputedStyle(tag).backgroundColor)"
        )
        assert len(set(colours)) == 4
        expect(page.locator("#try rect").first).to_be_visible()
        fits(page, "flawed")

        press(page, "This one is flawed")
        page.keyboard.type("scratch")
        area = page.locator("#pointing").bounding_box()
        page.mouse.click(area["x"] + 0.66 * area["width"], area["y"] + 0.25 * area["height"])
        fits(page, "which-flaw")
        answer(page, "Teach the flaw")
        expect(page.locator("#reason")).to_have_text("washer, like the flaw scratch", timeout=SLOW)
        expect(page.locator("#why")).to_contain_text("It has")
        marked = load_file(next(model.path.glob("washer-scratch-*.brick")))["marked"].reshape(32, 32)
        assert np.argwhere(marked).mean(0) == pytest.approx(np.array([0.25, 0.66]) * 32 - 0.5, abs=0.6)
        expect(page.locator("#wall li").last).to_contain_text("washer/scratchFlaw")

        # "It is good" is said of one picture, and does not let another through unseen.
        go(page, "Teach")
        dark = (washer(13) * 0.3).astype(np.uint8)
        teach(page, "washer", photos([blurred], "blurred") | photos([dark], "dark") | photos([washer(7)]))
        expect(page.locator("#question")).to_contain_text("blurred-0.png is far from", timeout=SLOW)
        fits(page, "far-from-good")
        answer(page, "It is good")
        expect(page.locator("#question")).to_contain_text("dark-0.png is far from", timeout=SLOW)
        answer(page, "Leave it out")
        expect(notice(page)).to_have_text("Taught 2 new photos as washer.", timeout=SLOW)
        assert "dark-0.png" not in [example.name for example in model.examples()]

        teach(page, "gouge", photos([washer(20, scratched=True)]))
        expect(page.locator("#question h2")).to_have_text("These pictures look like washer.", timeout=SLOW)
        answer(page, "They show the flaw gouge")
        expect(notice(page)).to_have_text("Taught 1 new photo as washer/gouge.", timeout=SLOW)

        go(page, "Try")
        drop(page, "#try", photos([washer(8)]))
        expect(page.locator("#tried")).to_be_hidden()
        press(page, "This one is good")
        expect(notice(page)).to_have_text("Taught 1 new photo as washer.", timeout=SLOW)
        press(page, "This one is flawed")
        page.keyboard.type("Scratch\n")
        expect(page.locator("#question h2")).to_have_text("Where is the flaw?", timeout=SLOW)
        page.click("#pointing")
        fits(page, "where")
        answer(page, "It is here")
        expect(notice(page)).to_have_text("Taught 1 new photo as washer/scratch. Moved out of washer.", timeout=SLOW)
    assert counts(model) == {"washer": 8, "washer/gouge": 1, "washer/scratch": 2}
