"""The counting bench, and counting what passes, in Chromium."""

import csv
import io
import math
import random
from pathlib import Path

import av
import numpy as np
import pytest
from clips import video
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
    open_label,
    press,
    pressing,
    reload,
    start,
    visiting,
)
from samples import chromium, counts, encoded, serving, write
from scenes import scene, tray

from brickwork import Boxed, Model

pytest_plugins = ["page_fixtures"]
SLOW = 120_000  # Milliseconds, for a real encoder on a busy machine.


def place(page, x, y, surface="#boxes"):
    """On the screen, for shares of the picture."""
    middle(page.locator(".stage").first)
    area = page.locator(surface).bounding_box()
    return area["x"] + x * area["width"], area["y"] + y * area["height"]


def drag(page, start, end, surface="#boxes"):
    with pressing(page, place(page, *start, surface), "mouse") as move:
        move(place(page, *end, surface))


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path().read_bytes()


def rows_of(data):
    return list(csv.DictReader(data.decode("utf-8-sig").splitlines()))


@pytest.mark.parametrize("by", ["mouse", "finger"])
def test_a_tap_adds_or_removes_a_dot_and_zooming_adds_none(browser, line, served, by):
    with visiting(browser, line.address, **(PHONE if by == "finger" else {})) as page:
        start(page, "Finding and counting")
        drop(page, "#teach", {"a.png": encoded(tray(0).image)})
        press(page, "Dots")
        for spot in ((0.3, 0.3), (0.6, 0.5), (0.5, 0.7), (0.6, 0.5)):
            with pressing(page, place(page, *spot), by):
                pass
        expect(page.locator("#running-count b")).to_have_text("2")
        (x, y), before = place(page, 0.3, 0.3), page.locator("#boxes").bounding_box()["width"]
        if by == "mouse":
            page.mouse.move(x, y)
            page.mouse.wheel(0, -440)
        else:
            session = page.context.new_cdp_session(page)
            for kind, apart in (("touchStart", 20), ("touchMove", 40), ("touchMove", 60), ("touchEnd", None)):
                points = [{"x": x + side * apart, "y": y, "id": at} for at, side in enumerate((-1, 1))] if apart else []
                session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        page.wait_for_function("least => document.querySelector('#boxes').offsetWidth > least", arg=2.9 * before)
        assert place(page, 0.3, 0.3) == pytest.approx((x, y), abs=25)
        expect(page.locator("#running-count b")).to_have_text("2")
        press(page, "Take back the last mark")
        expect(page.locator("#running-count b")).to_have_text("3")
        press(page, "Teach 3 dots")
        expect(notice(page)).to_contain_text("Some dots have no name")
        fits(page, "dots")


def test_a_handle_leaves_the_next_box_its_drag_and_a_blank_name_is_refused(page, served):
    start(page, "Finding and counting")
    drop(page, "#teach", {"a.png": encoded(tray(0).image)})
    drag(page, (0.5, 0.5), (0.6, 0.6))
    drag(page, (0.3, 0.3), (0.499, 0.499))
    drag(page, (0.505, 0.505), (0.705, 0.505))
    lefts = page.locator(".box").evaluate_all(
        "all => all.map(box => [box.style.left, box.style.width].map(parseFloat))"
    )
    assert np.array(lefts) == pytest.approx(np.array([[70, 10], [30, 20]]), abs=0.6)
    page.get_by_label("The name of box 1").fill("  ")
    press(page, "Teach 2 boxes")
    expect(notice(page)).to_contain_text("Box 1 has no name")


def test_a_dot_among_2000_redraws_none_of_the_others(page, served):
    start(page, "Finding and counting")
    drop(page, "#teach", {"a.png": encoded(tray(0).image)})
    press(page, "Dots")
    page.evaluate("""async () => {
        const { state, update } = await import("./state.js");
        const dot = (x, y) => ({ key: `${x} ${y}`, label: "cell", edges: [x, y, x, y].map((at) => at / 60) });
        const boxes = Array.from({ length: 2000 }, (_, at) => dot(at % 50, Math.floor(at / 50)));
        update({ name: "cell", sheets: [{ ...state.sheets[0], boxes }] });
        window.touched = 0;
        const watched = { subtree: true, childList: true, attributes: true, characterData: true };
        new MutationObserver(({ length }) => (touched += length)).observe(document.querySelector("#boxes"), watched);
    }""")
    page.mouse.click(*place(page, 0.95, 0.95))
    page.mouse.click(*place(page, 0.5, 0.5))
    page.mouse.click(*place(page, 0.9, 0.95))
    expect(page.locator("#running-count b")).to_have_text("2,001")
    assert page.evaluate("touched") < 20 and page.locator("#box-names li").count() == 1
    fits(page, "2000-dots")


@pytest.mark.slow
def test_a_few_dots_are_enough_and_a_taught_picture_is_corrected_whole(browser, dinov2):
    first, model = tray(0), Model("counter")
    height, width = first.image.shape[:2]
    spots = [((left + right) / 2 / width, (top + bottom) / 2 / height) for (left, top, right, bottom), _ in first.boxes]
    with serving("counter", "--encoder", "fast") as address, visiting(browser, address) as page:
        start(page, "Finding and counting")
        drop(page, "#teach", {"tray.png": encoded(first.image)})
        press(page, "Dots")
        for spot in spots[:3]:
            page.mouse.click(*place(page, *spot))
        page.get_by_label("The name of all 3").fill("pill")
        page.keyboard.press("Enter")
        press(page, "Find the rest")
        expect(page.locator("#running-count b")).to_have_text(str(len(spots)), timeout=SLOW)
        fits(page, "the-rest")
        page.click("#teach-boxes")
        expect(notice(page)).to_contain_text(f"Taught {len(spots)} new boxes as pill.", timeout=SLOW)

        open_label(page, "pill")
        expect(page.locator("#photos .name").first).to_have_text("tray.png")
        fits(page, "crops")
        page.get_by_label("Correct the boxes of tray.png").first.click()
        expect(page.locator("#box-advice")).to_contain_text("that were taught", timeout=SLOW)
        page.mouse.click(*place(page, *spots[0]))
        page.click("#teach-boxes")
        expect(notice(page)).to_contain_text("Took 1 old box out of pill.", timeout=SLOW)
        assert counts(model) == {"pill": len(spots) - 1}

        reload(page)
        go(page, "Try")
        drop(page, "#try", {"renamed.png": encoded(first.image), "other.png": encoded(tray(1).image)})
        expect(button(page, "Download the counts")).to_be_enabled(timeout=SLOW)
        press(page, "Add a zone")
        drag(page, (0.001, 0.001), (0.5, 0.999), "#gates")
        fits(page, "counts")
        rows = {row["source"]: row for row in rows_of(downloaded(page, "Download the counts"))}
        (found,) = model.find(tray(1).image, zones={"left": (0, 0, width / 2, height)})
        assert [int(rows["other.png"][column]) for column in ("pill", "pill in Zone 1")] == [
            found.counts["pill"],
            found.zone_counts["left"]["pill"],
        ]

        press(page, "Correct the boxes")
        expect(page.locator("#running-count b")).to_have_text(str(len(spots) - 1), timeout=SLOW)
        page.get_by_label("The name of all").fill("tablet")
        page.keyboard.press("Enter")
        go(page, "Try")
        press(page, "Correct the boxes")  # The edit in progress stays.
        page.click("#teach-boxes")
        expect(page.locator("#wall .label")).to_have_text(["tablet"], timeout=SLOW)

        drop(page, "#teach", {"again.png": encoded(first.image)})
        expect(page.locator("#box-advice")).to_contain_text("that were taught", timeout=SLOW)
        for spot in spots[1:]:
            page.mouse.click(*place(page, *spot))
        press(page, "Teach as empty")
        answer(page, "Teach it as empty")
        expect(notice(page)).to_contain_text("That left nothing in tablet", timeout=SLOW)
    assert model.labels == []


@pytest.mark.slow
def test_what_crosses_a_line_is_counted_in_a_clip_and_from_the_camera(browser, dinov2):
    Model("belt", encoder="fast").learn(
        [scene(seed, ["disc"]) for seed in range(3)], find=True, settings={"detail": 256}
    )
    picture = scene(5, ["disc"])
    (((left, _, _, _), _),) = picture.boxes
    frames = [np.roll(picture.image, 20 + 20 * step - left, axis=1) for step in range(15)]
    with av.open(str(Path("belt.y4m").absolute()), "w") as output:
        stream = output.add_stream("rawvideo", rate=10, width=448, height=336, pix_fmt="yuv420p")
        for frame in frames[:1] * 30 + frames + frames[-1:] * 100:
            output.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
    flags = [
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={Path('belt.y4m').absolute()}",
    ]
    with (
        browser.browser_type.launch(executable_path=chromium(), args=flags) as filming,
        serving("belt") as address,
        visiting(filming, address) as page,
    ):
        go(page, "Count")
        fits(page, "no-clip")
        drop(page, "#passing", {"belt.mp4": video(frames)})
        drag(page, (0.5, 0.01), (0.5, 0.99), "#gates")
        press(page.locator("#passing"), "Count")
        press(page, "Stop counting")
        expect(page.locator("#running-count")).to_contain_text("before it stopped")
        press(page.locator("#passing"), "Count")
        expect(page.locator("#running-count")).to_have_text("1 in all", timeout=SLOW)
        fits(page, "passed")
        assert [(row["label"], row["direction"]) for row in rows_of(downloaded(page, "Download the table"))] == [
            ("disc", "right")
        ]
        with av.open(io.BytesIO(downloaded(page, "Download the clip"))) as drawn:
            assert len(list(drawn.decode())) == len(frames)

        drag(page, (0.45, 0.01), (0.45, 0.99), "#gates")
        expect(page.locator("#running-count")).to_be_hidden()  # That total was of another line.

        page.click("#camera")
        press(page, "Record")
        page.wait_for_function("() => document.querySelector('video').currentTime > 6")
        fits(page, "recording")
        press(page, "End, and count")
        expect(page.locator("#passed li")).to_have_text(["1disc, right"], timeout=SLOW)


@pytest.mark.slow
def test_after_random_corrections_in_two_tabs_the_model_holds_what_was_last_shown(browser, dinov2):
    chance, model, picture = random.Random(1), Model("counter", encoder="fast"), tray(0)
    file, (height, width) = write("tray.png", picture.image), picture.image.shape[:2]
    model.learn(Boxed(file, picture.boxes[:6]), find=True)
    spots = [((left + right) // 2, (top + bottom) // 2) for (left, top, right, bottom), _ in picture.boxes]
    shown = [set(spots[:6])]
    with serving("counter") as address, visiting(browser, address) as first:
        tabs = [first, first.context.new_page()]
        tabs[1].goto(address)
        for turn in range(3):
            page = tabs[turn % 2]
            page.bring_to_front()
            drop(page, "#teach", {f"copy-{turn}.png": file.read_bytes()})
            expect(page.locator("#running-count b")).to_have_text(str(len(shown[-1])), timeout=SLOW)
            press(page, "Dots")
            page.fill("#next-name", "pill")
            tapped = chance.sample(spots, 3)
            for x, y in tapped:
                page.mouse.click(*place(page, x / width, y / height))
            shown.append(shown[-1] ^ set(tapped))
            page.locator("#teach-boxes").click(click_count=chance.choice([1, 2]))
            expect(page.locator("#boxes, #progress")).to_have_count(0, timeout=SLOW)
            expect(page.locator("#wall small")).to_contain_text([str(len(shown[-1]))], timeout=SLOW)
            if turn == 1:
                with page.expect_response("**/api/undo?*"):
                    page.click("#undo")
                shown.pop()
            held = [np.reshape(each.box, (2, 2)).mean(0) for each in model.boxes(file)]
            assert sorted(min(spots, key=lambda spot: math.dist(spot, at)) for at in held) == sorted(shown[-1])
