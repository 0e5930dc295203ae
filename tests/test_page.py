"""The page, in headless Chromium with its fake camera."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from pages import choose, drop, expect, fits, notice, photos, press, visiting, wall
from samples import counts, digit_pairs, digits, encoded, files_of, serving, write, write_folder

from brickwork import Model


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page") / "model"
    with serving(folder, "--encoder", "edges") as address:
        yield address, Model(folder)


@pytest.fixture
def served(running):
    shutil.rmtree(running[1].path, ignore_errors=True)
    running[1].path.mkdir()
    return running[1]


@pytest.fixture
def page(browser, running, served):
    with visiting(browser, running[0]) as page:
        yield page


@pytest.fixture
def taught(page, served):
    served.learn(digit_pairs([0, 1, 2], 0, 15), thumbnails=True)
    page.reload()
    expect(wall(page)).to_have_text(["0", "1", "2"])
    return served


def test_teach_try_correct_and_undo(page, served):
    expect(page.locator("header")).to_contain_text("Photos are not kept")
    fits(page, "empty")
    page.check("#keep-pictures")
    expect(page.locator("header")).to_contain_text("A small picture of each photo is kept")
    choose(page, "Choose a folder", write_folder("photos", digit_pairs([0, 1], 0, 15)))
    expect(page.locator("#plan li")).to_have_text(["15 photos"] * 2)
    fits(page, "plan")
    press(page, "Teach 2 labels")
    expect(page.locator("#wall img")).to_have_count(2)
    assert [step.labels for step in served.log()] == [[], ["0", "1"]]
    page.fill("#label", "<b>two</b>")
    drop(page, "#teach", {"bad.png": b"junk", **photos(digits(2))})
    expect(notice(page)).to_contain_text("bad.png")
    assert counts(served) == {"0": 15, "1": 15, "<b>two</b>": 10}
    drop(page, "#try", photos(digits(2, 11, 12)))
    expect(page.locator("#verdict")).to_have_text("<b>two</b>")
    expect(page.locator("#nearest img")).to_have_count(3)
    fits(page, "answer")
    page.get_by_label("Teach as 1").press("Enter")
    expect(page.locator("#wall")).to_contain_text("16 photos")
    expect(page.locator("#answer")).to_be_focused()
    expect(page.locator("#answer")).to_have_attribute("aria-busy", "false")
    page.get_by_label("Teach as <b>two</b>").click()
    expect(notice(page)).to_contain_text("Moved out of 1")
    assert counts(served) == {"0": 15, "1": 15, "<b>two</b>": 11}
    page.get_by_role("button", name="Undo").first.click()
    expect(page.locator("#wall")).to_contain_text("16 photos")
    expect(notice(page)).to_contain_text("bad.png")
    press(page, "History")
    fits(page, "history")
    page.get_by_label("Restore step 1", exact=True).click()
    expect(notice(page)).to_contain_text("Restored step 1")
    assert not served.labels


def test_an_unknown_photo_gets_no_percentage_and_can_be_named(page, taught):
    cross = digits(1)[0] | digits(1)[0].T
    drop(page, "#try", {"cross.tif": encoded(cross, "TIFF"), **photos(digits(0, 20, 22)), "notes.txt": b"text"})
    expect(page.locator("#tried small")).to_have_text(["Unknown", "0", "0"])
    expect(page.locator("#preview")).to_be_visible()
    expect(page.locator("#bars")).not_to_contain_text("%")
    fits(page, "unknown")
    page.fill("#correction", "cross")
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_have_text("cross")
    taught.rename("cross", "plus")
    expect(page.locator("#verdict")).to_have_text("plus")


def test_the_webcam_teaches_and_holds_the_frame_being_corrected(page, served):
    page.click("#teach-camera")
    for count in (1, 2, 3):
        page.click("#capture")
        expect(page.locator("#thumbnails img")).to_have_count(count)
    page.click("#teach-waiting")
    expect(notice(page)).to_contain_text("name first")
    page.keyboard.type("test card")
    page.keyboard.press("Enter")
    expect(wall(page)).to_have_text(["test card"])
    page.click("#try-camera")
    expect(page.locator("#try-camera")).to_have_text("Stop webcam")
    page.evaluate("""() => { const send = fetch; window.sent = []; window.fetch = (url, options) => {
        if (options.body) sent.push([url.split("?")[0], options.body.get("files").size]);
        return send(url, options);
    } }""")
    page.wait_for_function("() => sent.length > 2")
    page.click("#correction")
    expect(page.locator("#paused")).to_be_visible()
    expect(page.locator("#preview")).to_be_visible()
    fits(page, "paused")
    page.wait_for_timeout(1000)  # The fake camera's picture moves on.
    page.keyboard.type("held\n")
    expect(wall(page)).to_have_text(["held", "test card"])
    sent = page.evaluate("sent")
    at = [url for url, _ in sent].index("api/learn")
    assert ["api/predict", sent[at][1]] in sent[:at]


def test_a_name_in_another_case_is_asked_about(page, served):
    served.learn(digits(0), "Banana")
    expect(wall(page)).to_have_text(["Banana"])
    expect(page.locator("#known option")).to_have_attribute("value", "Banana")
    page.fill("#label", "banana")
    drop(page, "#teach", photos(digits(0, 10, 12)))
    fits(page, "question")
    press(page, "Use Banana")
    expect(page.locator("#wall li")).to_have_text(["Banana12 photos"])


@pytest.mark.parametrize(
    ("folders", "proposed"),
    [
        (["New products/Leek"], ["Leek"]),
        (["Plum/monday", "Plum/tuesday"], ["Plum"]),
        (["shop/Leek", "shop/Plum"], ["Leek", "Plum"]),
    ],
)
def test_folders_show_their_labels_first(page, served, folders, proposed):
    for digit, folder in enumerate(folders):
        write(f"{folder}/a.png", digits(digit)[0])
    write(f"{(top := Path(folders[0]).parts[0])}/notes.txt", b"text")
    choose(page, "Choose a folder", top)
    expect(page.locator("#plan input")).to_have_count(len(proposed))
    assert [field.input_value() for field in page.locator("#plan input").all()] == proposed
    page.locator("#plan input").first.fill("Changed")
    page.keyboard.press("Enter")
    expect(wall(page)).to_have_text(["Changed", *proposed[1:]])
    expect(notice(page)).to_contain_text(f"{top}/notes.txt: it is not a photo")


def test_a_label_of_unreadable_files_is_not_counted(page, served):
    write(write_folder("shop", digit_pairs([0, 1], 0, 2)) / "Kiwi" / "a.jpg", b"junk")
    choose(page, "Choose a folder", "shop")
    press(page, "Teach 3 labels")
    expect(notice(page)).to_contain_text("Taught 2 labels 4 new photos. Nothing was taught to Kiwi")
    expect(notice(page)).to_contain_text("shop/Kiwi/a.jpg")
    fits(page, "skipped")


def test_a_lesson_that_is_cut_short_says_what_was_saved_and_is_finished(page, served):
    lessons = []
    page.route("**/api/learn?*", lambda route: route.abort() if lessons else lessons.append(route.continue_()))
    choose(page, "Choose a folder", write_folder("shop", digit_pairs([0, 1], 0, 2)))
    press(page, "Teach 2 labels")
    expect(page.locator("#unfinished")).to_contain_text("Saved: 0. Not finished: 1.")
    fits(page, "unfinished")
    expect(page.locator("#offline")).to_be_hidden()
    warned = []
    page.on("dialog", lambda dialog: (warned.append(dialog.type), dialog.accept()))
    page.fill("#label", "half typed")
    page.unroute("**/api/learn?*")
    page.reload()
    assert warned == ["beforeunload"]
    expect(page.locator("#label")).to_have_value("half typed")
    choose(page, "Finish from a folder", "shop")
    press(page, "Teach 2 labels")
    expect(page.locator("#unfinished")).to_be_hidden()
    expect(wall(page)).to_have_text(["0", "1"])


def test_a_label_shows_its_doubtful_photo_first_to_move_forget_or_erase(page, taught):
    taught.learn(write("wrong.png", digits(1, 30, 31)[0]), "0")
    expect(page.locator("#wall")).to_contain_text("16 photos")
    page.locator("#wall button").first.press("Enter")
    expect(page.locator("#photos li").first).to_contain_text("wrong.pngLooks like 1")
    for button, expected in (("Move 1 photo", 15), ("Forget", 14), ("Erase…", 13)):
        page.locator("#photos input").first.check()
        fits(page, "label")
        press(page, button)
        if button == "Erase…":
            press(page, "Erase for good")
        expect(page.locator("#photos li")).to_have_count(expected)
    assert counts(taught) == {"0": 13, "1": 16, "2": 15}
    page.fill("#new-name", "2")
    page.keyboard.press("Enter")
    expect(notice(page)).to_contain_text("already has a label")
    expect(page.locator("#new-name")).to_have_value("2")


def test_a_brick_is_renamed_downloaded_removed_and_dropped_in(page, served):
    served.learn(digit_pairs([3, 4]))
    page.locator("#wall button").first.press("Enter")
    page.fill("#new-name", "three")
    page.keyboard.press("Enter")
    expect(wall(page)).to_have_text(["4", "three"])
    before = files_of(served)
    page.locator("#wall button").last.press("Enter")
    with page.expect_download() as download:
        press(page, "Download brick")
    page.locator("#wall button").last.press("Enter")
    for answer in ("Cancel", "Remove"):
        assert files_of(served) == before
        press(page, "Remove…")
        press(page.locator("#question"), answer)
    expect(wall(page)).to_have_text(["4"])
    brick = download.value.path().read_bytes()
    drop(page, "#wall-section", {"cut.brick": brick[:999], "a.jpg": b"x", "three.brick": brick})
    expect(notice(page).locator("li")).to_contain_text(["cut.brick: it is", "not a brick", "added three"])
    assert files_of(served) == before
    served.learn(digits(3, 10, 15), label="three")
    drop(page, "#wall-section", {"three.brick": brick})
    expect(page.locator("#question")).to_contain_text("from 15 photos. The one in three.brick has 10 photos")
    expect(page.locator("#question button")).to_have_text(["Keep ours", "Replace ours"])
    press(page, "Keep ours")
    served.learn(digits(3, 20, 25), label="three", replace=True)
    drop(page, "#wall-section", {"three.brick": brick})
    press(page, "Combine the two")
    expect(page.locator("#wall")).to_contain_text("15 photos")


def test_a_damaged_brick_is_replaced_and_a_deleted_folder_is_named(page, taught):
    before = files_of(taught)
    name = min(before)
    write(taught.path / name, before[name][:-9])
    expect(page.locator("#problems")).to_contain_text(f"{name} is damaged")
    fits(page, "damaged")
    choose(page, "Replace it", write("copy.brick", before[name]))
    expect(wall(page)).to_have_text(["0", "1", "2"])
    assert files_of(taught) == before
    shutil.rmtree(taught.path)
    expect(page.locator("#problems")).to_contain_text("has been deleted")


def test_a_pile_is_confirmed_named_and_downloaded(page, taught):
    press(page, "Review a pile")
    drop(page, "#review", photos(digits(0, 20, 30), "=zero") | photos(digits(4, 0, 12), "four"))
    expect(notice(page)).to_contain_text("Sorted 22 photos")
    fits(page, "review")
    with page.expect_download() as download:
        press(page, "Download the table")
    rows = list(csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines()))
    assert {row["source"][:5] for row in rows} == {"'=zer", "four-"}
    assert {"source", "status", "label", "group", "remoteness"} <= rows[0].keys()  # Those by which `learn` knows it.
    page.get_by_label("A label for Unknown, group 1").fill("four")
    page.keyboard.press("Enter")
    expect(notice(page)).to_contain_text("Taught four")
    page.get_by_role("button", name="Confirm all").click()
    expect(page.get_by_role("button", name="Confirm all")).to_be_hidden()
    assert counts(taught)["four"] == sum(row["group"] == "1" for row in rows)
    assert counts(taught)["0"] == 15 + sum((row["status"], row["label"]) == ("sure", "0") for row in rows) > 20


def test_thousands_of_labels_and_photos_fetch_only_the_thumbnails_in_view(page, served):
    served.learn([(digits(0)[0], f"Café {'long ' * (number % 20)}{number}") for number in range(1999)], thumbnails=True)
    served.learn([digits(1)[0] // 2 + np.resize(np.uint8(divmod(n, 50)), digits(1)[0].shape) for n in range(2000)], "A")
    fetched = []
    page.on("request", lambda request: "/thumbnails" in request.url and fetched.append(request.url))
    page.reload()
    expect(page.locator("#wall-title")).to_have_text("2,000 labels")
    fits(page, "many")
    page.locator("#wall button").first.click()
    expect(page.locator("#photos img").first).to_be_visible()
    press(page, "Close")
    page.fill("#search", "cafe 1980")
    expect(wall(page)).to_have_text(["Café 1980"])
    expect(page.locator("#matches")).to_have_text("1 of 2,000 labels found.")
    assert 0 < len(fetched) < 100
