"""The page in Chromium: the first screen, teaching and trying."""

import numpy as np
import pytest
from clips import frame_of, video
from pages import (
    PHONE,
    answer,
    button,
    choose,
    drop,
    drop_paths,
    expect,
    fits,
    go,
    middle,
    notice,
    open_label,
    photos,
    press,
    pressing,
    read_notes,
    reload,
    show_to_camera,
    start,
    teach,
    use_own_camera,
    visiting,
    wall,
)
from PIL import Image
from samples import counts, digit_pairs, digits, encoded, write, write_folder

pytest_plugins = ["page_fixtures"]


def names_in_plan(page):
    return [field.input_value() for field in page.locator("#plan li input").all()]


def test_teach_try_correct_and_undo(page, served):
    expect(page.locator("#keep-pictures")).to_be_checked()
    fits(page, "welcome")
    start(page)
    fits(page, "empty")
    assert not {"brick", "bricks", "api"} & set(page.inner_text("body").lower().split())
    choose(page, "Folder", write_folder("photos", digit_pairs([0, 1], 0, 15)))
    expect(page.locator("#plan .count")).to_have_text(["15 photos"] * 2)
    press(page, "Teach 2 labels")
    expect(page.locator("#wall img")).to_have_count(2)
    assert [step.labels for step in served.log()] == [[], ["0", "1"]]

    teach(page, "<b>two</b>", {"bad.png": b"junk", **photos(digits(2))})
    expect(notice(page)).to_have_text("Taught 10 new photos as <b>two</b>.")
    assert counts(served) == {"0": 15, "1": 15, "<b>two</b>": 10}

    press(page, "Try the model")
    drop(page, "#try", photos(digits(2, 11, 12)))
    expect(page.locator("#verdict")).to_have_text("<b>two</b>")
    expect(page.locator("#nearest img")).to_have_count(3)
    page.get_by_label("Teach as 1").press("Enter")
    expect(page.locator("#wall")).to_contain_text("16 photos")
    page.get_by_label("Teach as <b>two</b>").click()
    expect(notice(page)).to_contain_text("Moved out of 1")
    assert counts(served) == {"0": 15, "1": 15, "<b>two</b>": 11}
    press(page, "Undo")
    expect(notice(page)).to_have_text("Undone. 1 gets back 1 photo. <b>two</b> loses 1 photo.")
    assert read_notes(page)[-1].startswith("bad.png: it is not an image")
    expect(page.locator("#notes")).to_be_hidden()


def test_the_first_screens_answers_outlast_a_reload_and_can_be_changed(page, served):
    page.uncheck("#keep-pictures")
    start(page, "Finding flaws")
    page.fill("#label", "washer")
    reload(page)
    expect(page.locator("#teach-title")).to_have_text("Teach a part")
    expect(page.locator("#label")).to_have_value("washer")
    expect(notice(page)).to_contain_text("leave no picture")
    press(page, "Use this model for something else")
    expect(page.locator("#keep-pictures")).not_to_be_checked()
    start(page, "Finding and counting")
    expect(page.locator("#teach-title")).to_have_text("Teach it to find")
    assert not served.describe().thumbnails


def test_turning_pictures_on_does_not_claim_that_the_old_photos_have_them(page, served):
    served.learn(digits(0), "0")
    page.reload()
    page.click("#settings summary")
    page.click("#keep-pictures")
    expect(page.locator("#keep-pictures")).to_be_checked()
    page.reload()
    expect(notice(page)).to_have_text("Photos that you teach from now on leave a small picture in the model.")
    expect(page.locator("#wall .initial")).to_have_text("0")
    teach(page, "0", photos(digits(0)))
    expect(page.locator("#wall img")).to_be_visible()


def test_an_unknown_photo_gets_no_percentage_and_can_be_named(page, taught):
    cross = digits(1)[0] | digits(1)[0].T
    go(page, "Try")
    drop(page, "#try", {"cross.tif": encoded(cross, "TIFF"), **photos(digits(0, 20, 22)), "notes.txt": b"text"})
    expect(page.locator("#tried small")).to_have_text(["Unknown", "0", "0"])
    expect(page.get_by_alt_text("The photo being answered")).to_be_visible()
    expect(page.locator("#bars")).not_to_contain_text("%")
    fits(page, "unknown")
    page.fill("#correction", "cross")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_have_text("cross")
    taught.rename("cross", "plus")
    expect(page.locator("#verdict")).to_have_text("plus")


@pytest.mark.parametrize("by", ["mouse", "finger"])
def test_a_press_on_a_live_answer_teaches_the_label_and_the_frame_that_were_seen(browser, line, served, by):
    served.learn(digit_pairs([0, 1, 2], 0, 15), thumbnails=True)
    with visiting(browser, line.address, **(PHONE if by == "finger" else {})) as page:
        use_own_camera(page)
        go(page, "Try")
        show_to_camera(page, digits(0, 20, 21)[0])
        page.click("#camera")
        expect(page.locator("#verdict")).to_have_text("0")
        target = page.get_by_label("Teach as 2")
        place = middle(target)
        show_to_camera(page, digits(1, 3, 4)[0])
        expect(page.locator("#verdict")).to_have_text("1")
        assert middle(target) == place
        with pressing(page, place, by):
            show_to_camera(page, np.full((28, 28), 255, np.uint8))
            page.wait_for_timeout(350)  # Time for another frame to be answered, and too short for a long touch.
            assert middle(target) == place
        expect(notice(page)).to_have_text("Taught 1 new photo as 2.")
        assert middle(target) == place
    assert counts(served) == {"0": 15, "1": 15, "2": 16}
    assert (served.doubts("2")[0].name[:7], served.doubts("2")[0].looks_like) == ("camera-", "1")


def test_a_row_that_changed_just_before_the_press_teaches_nothing(page, served):
    served.learn(digit_pairs(range(10), 0, 15))
    use_own_camera(page)
    go(page, "Try")
    show_to_camera(page, digits(0)[0])
    page.click("#camera")
    expect(page.locator("#verdict")).to_have_text("0")
    before = page.locator("#bars .name").all_text_contents()
    newcomer = next(digit for digit in range(10) if str(digit) not in before)
    page.evaluate("() => { const stopped = performance.now(); performance.now = () => stopped; }")
    show_to_camera(page, digits(newcomer)[0])
    page.get_by_label(f"Teach as {newcomer}").click()
    expect(notice(page)).to_contain_text("had just changed, so nothing was taught")
    expect(page.locator("#paused")).to_be_visible()
    fits(page, "paused")
    assert len(served.log()) == 1
    page.evaluate("delete performance.now")
    page.wait_for_timeout(700)
    page.get_by_label(f"Teach as {newcomer}").click()
    expect(notice(page)).to_have_text(f"Taught 1 new photo as {newcomer}.")


@pytest.mark.parametrize("by", ["mouse", "finger", "key"])
def test_holding_the_button_records_and_captures_are_removed_one_by_one(browser, line, served, by):
    with visiting(browser, line.address, **(PHONE if by == "finger" else {})) as page:
        start(page)
        page.click("#camera")
        page.wait_for_function("() => document.querySelector('video')?.readyState >= 2")
        third = page.locator("#tray li").nth(2)
        if by == "key":
            page.focus("#shutter")
            page.keyboard.down("Space")
            expect(third).to_be_attached()
            page.keyboard.up("Space")
        else:
            with pressing(page, middle(page.locator("#shutter")), by):
                expect(third).to_be_attached()
        expect(page.locator("#shutter")).not_to_have_attribute("data-held", "true")
        page.fill("#label", "test card")
        removed, *kept = [item.get_attribute("title") for item in page.locator("#tray li").all()]
        press(page, f"Remove {removed}")
        press(page, f"Teach {len(kept)} photos")
        expect(wall(page)).to_have_text(["test card"])
    assert [example.name for example in served.examples()] == kept


def test_a_clip_gives_frames_to_teach_and_an_answer_for_each_second(page, taught):
    drop(page, "#teach", {"four.mp4": video([frame_of(4, number) for number in range(8)]), "cut.mp4": b"junk"})
    expect(page.locator("#tray img").nth(2)).to_be_visible()
    removed, *kept = [item.get_attribute("title") for item in page.locator("#tray li").all()]
    press(page, f"Remove {removed}")
    page.fill("#label", "4")
    page.keyboard.press("Enter")
    expect(wall(page)).to_have_count(4)
    assert {example.name for example in taught.examples("4")} == set(kept)
    assert read_notes(page) == ["cut.mp4: it is damaged or cut off."]

    go(page, "Try")
    frames = [Image.fromarray(digits(digit)[0]) for digit in (2, 0)]
    files = {
        "two.gif": encoded(frames[0], "GIF", save_all=True, append_images=frames[1:], duration=1000),
        "still.gif": encoded(digits(1)[0], "GIF"),
        "two.webp": encoded(frames[0], "WEBP", save_all=True, append_images=frames[1:], duration=1000, lossless=True),
        "last.png": encoded(digits(1)[0]),
    }
    drop(page, "#try", files)
    expect(page.locator("#tried small")).to_have_text(["2", "0", "1", "2", "0", "1"])


def test_a_name_in_another_case_is_asked_about_and_enter_on_cancel_cancels(page, served):
    served.learn(digits(0), "Banana")
    page.reload()
    drop(page, "#teach", photos(digits(0, 10, 12)))
    expect(page.locator("#tray li")).to_have_count(2)
    page.fill("#label", "banana")
    page.keyboard.press("Enter")
    expect(button(page, "Cancel")).to_be_focused()
    fits(page, "question")
    page.keyboard.down("Enter")
    expect(page.locator("#label")).to_be_focused()
    page.keyboard.down("Enter")  # The key repeats.
    page.keyboard.up("Enter")
    assert page.locator("#question").count() == 0
    page.keyboard.press("Enter")
    answer(page, "Use Banana")
    expect(page.locator("#wall li")).to_have_text(["BBanana12 photos"])


@pytest.mark.parametrize(
    ("folders", "proposed"),
    [
        (["New products/Leek"], ["Leek"]),
        (["Shop/Shop/Kiwi", "Shop/Shop/Plum"], ["Kiwi", "Plum"]),
    ],
)
def test_dropped_folders_show_their_labels_first(page, served, folders, proposed):
    for digit, folder in enumerate(folders):
        write(f"{folder}/a.png", digits(digit)[0])
    top = folders[0].split("/")[0]
    write(f"{top}/notes.txt", b"text")
    start(page)
    drop_paths(page, "#teach", top)
    expect(page.locator("#plan li")).to_have_count(len(proposed))
    assert names_in_plan(page) == proposed
    page.locator("#plan li input").first.fill("Changed")
    page.keyboard.press("Enter")
    expect(wall(page)).to_have_text(["Changed", *proposed[1:]])
    assert read_notes(page) == [f"{top}/notes.txt: it is not a photo."]


def test_folders_inside_one_label_can_be_taught_as_that_label(page, served):
    write("Plum/monday/a.png", digits(0)[0])
    write("Plum/tuesday/clip.mp4", video([frame_of(0, 1)]))
    start(page)
    drop_paths(page, "#teach", "Plum")
    expect(page.locator("#plan")).to_be_visible()
    reload(page)
    page.get_by_role("radio", name="Plum").check()
    press(page, "Teach 1 label")
    expect(notice(page)).to_have_text("Taught 2 new photos as Plum.")


def test_folders_with_two_readings_are_chosen_between_and_twins_are_asked_about(page, served):
    for digit, folder in enumerate(["Monas/Kiwi", "Monas/Plum", "Omars/kiwi", "Omars/Plum"]):
        write(f"Shop/{folder}/a.png", digits(digit)[0])
    start(page)
    drop_paths(page, "#teach", "Shop")
    expect(page.locator("#plan h2")).to_have_text("Which folders are the labels?")
    expect(button(page.locator("#plan"), "Teach")).to_be_disabled()
    fits(page, "readings")
    page.get_by_role("radio", name="Monas and Omars").check()
    assert names_in_plan(page) == ["Monas", "Omars"]
    page.get_by_role("radio", name="Plum").check()
    press(page, "Teach 3 labels")
    expect(page.locator("#question h2")).to_have_text("Are kiwi and Kiwi the same?")
    answer(page, "Use kiwi")
    expect(notice(page)).to_contain_text("Taught 4 new photos")
    assert counts(served) == {"kiwi": 2, "Plum": 2}


def test_a_label_of_unreadable_files_is_not_counted_and_each_is_listed_once(page, served):
    write(write_folder("shop", digit_pairs([0, 1], 0, 2)) / "Kiwi" / "a.jpg", b"junk")
    write("shop/0/b.jpg", b"more junk")
    start(page)
    drop_paths(page, "#teach", "shop")
    press(page, "Teach 3 labels")
    expect(notice(page)).to_contain_text("Taught 4 new photos as 0 and 1. Nothing was taught to Kiwi")
    fits(page, "skipped")
    assert [note.split(":")[0] for note in read_notes(page)] == ["shop/0/b.jpg", "shop/Kiwi/a.jpg"]


def test_on_a_phone_a_notice_covers_nothing_and_long_names_show_their_ends(browser, line, served):
    names = [f"Arla Ecological Medium Fat Milk, the long carton, {size} litres" for size in ("1.5", "2.0")]
    served.learn([(image, name) for digit, name in enumerate(names) for image in digits(digit)])
    with visiting(browser, line.address, **PHONE) as page:
        go(page, "Try")
        drop(page, "#try", photos(digits(0, 20, 21)))
        page.get_by_label(f"Teach as {names[0]}").tap()
        expect(notice(page)).to_contain_text("Taught 1 new photo")
        fits(page, "long-names")
        main, status = page.locator("main").bounding_box(), page.locator("#status").bounding_box()
        assert main["y"] + main["height"] <= status["y"] + 0.5
        ends = page.locator("#bars .name > :last-child")
        expect(ends).to_have_text([name[-12:] for name in names])
        for end, bar in zip(ends.all(), page.locator(".bar").all(), strict=True):
            inner, outer = end.bounding_box(), bar.bounding_box()
            assert inner["x"] + inner["width"] <= outer["x"] + outer["width"]
            assert inner["width"] > 60


@pytest.mark.slow
def test_a_thousand_labels_and_a_large_one_fetch_only_the_thumbnails_in_view(page, served):
    served.learn([(digits(0)[0], f"Café {'long ' * (number % 20)}{number}") for number in range(999)], thumbnails=True)
    served.learn([digits(1)[0] // 2 + np.resize(np.uint8(divmod(n, 50)), digits(1)[0].shape) for n in range(500)], "A")
    fetched = []
    page.on("request", lambda request: "/thumbnails" in request.url and fetched.append(request.url))
    page.reload()
    expect(page.locator("#wall-title")).to_have_text("1,000 labels")
    fits(page, "many")
    open_label(page, "A")
    expect(page.locator("#photos img").first).to_be_visible()
    press(page, "Close")
    page.fill("#search", "cafe 980")
    expect(wall(page)).to_have_text(["Café 980"])
    expect(page.locator("#matches")).to_have_text("1 found")
    assert 0 < len(fetched) < 100
