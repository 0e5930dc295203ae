"""In Chromium: a correction takes, or the page says that it did not."""

import io
import shutil

import pillow_heif
import pytest
from pages import (
    answer,
    drop,
    drop_paths,
    expect,
    fits,
    go,
    notice,
    open_label,
    photos,
    press,
    reload,
    start,
    teach,
    visiting,
    wall,
)
from PIL import Image
from samples import counts, digit_pairs, digits, encoded, holders, serving, shapes, write_folder

from brickwork import Model

pytest_plugins = ["page_fixtures"]


@pytest.mark.parametrize("connection", ["slow", "lost"])
def test_the_last_choice_wins(page, taught, line, connection):
    photo = encoded(digits(1, 50, 51)[0])
    go(page, "Try")
    drop(page, "#try", {"one.png": photo})
    expect(page.locator("#verdict")).to_have_text("1")
    if connection == "slow":
        line.delays = b"POST /api/learn"
    else:
        line.requests_before_cut = {b"POST /api/learn": 0}
    page.get_by_label("Teach as 0").click()
    if connection == "slow":
        assert line.is_delaying.wait(30)
    else:
        expect(page.locator("#unfinished")).to_be_visible()
        line.mend()
    page.get_by_label("Teach as 1").click()
    line.goes_on.set()
    expect(notice(page)).to_contain_text("Taught 1 new photo as 1.")
    expect(page.locator("#unfinished")).to_be_hidden()
    assert holders(taught, photo) == ["1"]


def test_what_is_typed_stays_with_its_photo_and_a_folder_keeps_its_name(page, taught):
    go(page, "Try")
    drop(page, "#try", photos(digits(7, 0, 2)))
    page.fill("#correction", "seven")
    page.locator("#tried button").last.click()
    expect(page.locator("#correction")).to_have_value("")
    page.locator("#tried button").first.click()
    expect(page.locator("#correction")).to_have_value("seven")
    open_label(page, "0")
    press(page, "Teach more")
    drop_paths(page, "#teach", write_folder("set", digit_pairs([8], 0, 2)) / "8")
    expect(page.locator("#plan li input")).to_have_value("8")


def test_any_step_is_taken_back_alone_as_its_dialog_says(page, taught):
    taught.remove(1)  # 2
    taught.learn(digits(1, 40, 42), 1)
    taught.forget(*(row.id for row in taught.examples(0)[:3]))  # 4
    taught.learn(digits(7), 7)
    go(page, "History")
    for step, label, count in ((2, "1", 15), (4, "0", 3)):
        page.get_by_label(f"Undo change {step}…").click()
        expect(page.locator("#question li").last).to_contain_text(f"{label} gets back {count} photos.")
        fits(page, "take-back")
        answer(page, f"Bring back just {label}")
        expect(notice(page)).to_have_text(f"{label} gets back {count} photos.")
    assert counts(taught) == {"0": 15, "1": 17, "2": 15, "7": 10}


def test_two_tabs_each_keep_their_waiting_photos(page, taught, line):
    other = page.context.new_page()
    other.goto(line.address)
    for tab, count in ((page, 2), (other, 3)):
        tab.bring_to_front()
        drop(tab, "#teach", photos(digits(7, 0, count)))
        expect(tab.locator("#tray li")).to_have_count(count)
    for tab, count in ((page, 2), (other, 3)):
        reload(tab)
        expect(tab.locator("#tray li")).to_have_count(count)


def test_a_lesson_goes_on_after_a_reload_and_can_be_undone(page, taught, line):
    line.delays = b"POST /api/learn"
    teach(page, "7", photos(digits(7)))
    assert line.is_delaying.wait(30)
    reload(page)
    line.goes_on.set()
    expect(notice(page)).to_have_text("Taught 10 new photos as 7.")
    page.click("#undo")
    expect(wall(page)).to_have_text(["0", "1", "2"])


def test_the_wall_names_confused_labels_and_review_begins_with_the_most_telling(page, taught):
    taught.learn([(image, "ab"[at % 2]) for at, image in enumerate(digits(3, 0, 24))])
    expect(page.locator(".confused")).to_have_text(
        ["Confused with b. Needs more photos.", "Confused with a. Needs more photos."]
    )
    page.locator("#wall").scroll_into_view_if_needed()
    fits(page, "confused")
    go(page, "Try")
    drop(page, "#try", photos([*digits(7, 0, 13), *digits(4, 0, 13)]))
    expect(notice(page)).to_contain_text("so they are here in Review")
    expect(page.locator("#suggested li")).to_have_count(7)
    fits(page, "suggested")
    page.locator("#suggested input").first.fill("new")
    page.keyboard.press("Enter")
    expect(notice(page)).to_have_text("Taught 1 new photo as new.")


def test_the_first_screen_takes_a_brick_and_leads_to_the_history(page, served, shop):
    drop_paths(page, "#welcome", next(shop.path.glob("0-*.brick")))
    expect(wall(page)).to_have_text(["0"])
    teach(page, "(background)", photos(digits(7)))
    expect(notice(page)).to_contain_text("keeps the name (background) for itself")
    press(page, "Discard")
    answer(page, "Discard")
    served.remove(0)
    press(page, "See the history, to bring back a label")
    expect(page.locator("#history li")).to_have_count(2)


def test_sharing_says_first_what_it_takes_away(page, taught):
    other = Model(shutil.copytree(taught.path, "other"))
    other.remove(2)
    page.click("#settings summary")
    with serving("other") as address:
        page.get_by_label("The address of another copy").fill(address)
        press(page, "Sync…")
        expect(page.locator("#question")).to_contain_text("2 goes, with its 15 photos.")
        fits(page, "sync")
        assert "2" in taught.labels
        answer(page, "Sync")
        expect(wall(page)).to_have_text(["0", "1"])


@pytest.mark.slow
def test_a_label_is_taught_by_words(browser, siglip):
    with serving("shop") as address, visiting(browser, address) as page:
        start(page)
        for name in ("circle", "square"):
            page.fill("#label", name)
            press(page, "Teach it by its name or a few words")
            fits(page, "words")
            answer(page, "Teach the words")
            expect(notice(page)).to_have_text(f"Taught {name} as “{name}”.", timeout=120_000)
        go(page, "Try")
        drop(page, "#try", photos(shapes("ellipse", 10, 11)))
        expect(page.locator("#bars .name").first).to_have_text("circle", timeout=120_000)


def test_an_iphones_photos_are_shown_taught_and_answered(page, taught):
    files = {}
    for at, image in enumerate(digits(7, 0, 6)):
        pillow_heif.from_pillow(Image.fromarray(image).convert("RGB")).save(data := io.BytesIO(), quality=90)
        files[f"IMG_{at}.HEIC"] = data.getvalue()
    teach(page, "7", dict(list(files.items())[:5]))
    expect(notice(page)).to_have_text("Taught 5 new photos as 7.")
    go(page, "Try")
    drop(page, "#try", {"IMG_5.HEIC": files["IMG_5.HEIC"]})
    expect(page.locator("#verdict")).to_have_text("7")
    page.wait_for_function("() => document.querySelector('#try .stage img')?.naturalWidth > 0")
