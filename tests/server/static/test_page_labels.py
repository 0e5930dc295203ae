"""The page in Chromium: correcting a label, brick files, and the history."""

import shutil

import pytest
from pages import (
    answer,
    button,
    choose,
    drop,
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
    teach,
    wall,
)
from samples import counts, digit_pairs, digits, files_of, write

from brickwork import Model

pytest_plugins = ["page_fixtures"]


def brick_of(model, label):
    return (model.path / model.describe().entry(label).file).read_bytes()


def test_a_label_shows_its_doubtful_photo_first_to_move_forget_or_erase(page, taught):
    taught.learn(write("wrong.png", digits(1, 30, 31)[0]), "0")
    open_label(page, "0")
    expect(page.locator("#photos li").first).to_contain_text("wrong.pngLooks like 1")
    told = {"Move": "Moved 1 photo to 1.", "Forget": "Forgot 1 photo of 0.", "Erase…": "Erased 1 photo of 0."}
    for left, (name, words) in zip((15, 14, 13), told.items(), strict=True):
        page.locator("#photos input").first.check()
        press(page, name)
        if name == "Erase…":
            expect(page.locator("#question")).to_contain_text("can never be taught to this model again")
            expect(button(page, "Erase for good")).to_have_class("danger")
            answer(page, "Erase for good")
        expect(notice(page)).to_have_text(words)
        expect(page.locator("#photos li")).to_have_count(left)
    expect(page.locator("#undo")).to_be_hidden()
    assert counts(taught) == {"0": 13, "1": 16, "2": 15}
    page.fill("#new-name", "2")
    page.keyboard.press("Enter")
    expect(notice(page)).to_contain_text("already has a label")
    expect(page.locator("#new-name")).to_have_value("2")


def test_a_typed_destination_stays_and_a_move_to_the_same_label_is_refused(page, taught):
    taught.learn(write("wrong.png", digits(1, 30, 31)[0]), "0")
    open_label(page, "0")
    destination = page.get_by_label("The label to move to")
    page.locator("#photos input").nth(3).check()
    destination.fill("0")
    press(page, "Move")
    expect(notice(page)).to_have_text("That is already in 0. Name another label.")
    destination.fill("Lime")
    page.locator("#photos input").first.check()
    expect(destination).to_have_value("Lime")
    press(page, "Move")
    expect(notice(page)).to_have_text("Moved 2 photos to Lime.")
    assert counts(taught) == {"0": 14, "1": 15, "2": 15, "Lime": 2}


def test_forgetting_every_photo_says_that_the_label_is_removed(page, taught):
    taught.learn(digits(4, 0, 2), "Kiwi")
    open_label(page, "Kiwi")
    for tick in page.locator("#photos input").all():
        tick.check()
    press(page, "Forget")
    expect(notice(page)).to_have_text("Forgot 2 photos of Kiwi. That left nothing in Kiwi, so it is removed.")
    press(page, "Undo")
    expect(notice(page)).to_have_text("Undone. Kiwi comes back, with 2 photos.")
    expect(page.locator("#opened")).to_be_hidden()


def test_a_brick_is_renamed_downloaded_removed_and_dropped_in(page, served):
    served.learn(digit_pairs([3, 4]))
    page.reload()
    open_label(page, "3")
    page.fill("#new-name", "three")
    page.keyboard.press("Enter")
    expect(wall(page)).to_have_text(["4", "three"])
    before = files_of(served)
    open_label(page, "three")
    with page.expect_download() as download:
        press(page, "Download")
    for choice in ("Cancel", "Remove"):
        assert files_of(served) == before
        press(page, "Remove…")
        answer(page, choice)
    expect(wall(page)).to_have_text(["4"])

    brick = download.value.path().read_bytes()
    drop(page, "#wall-section", {"cut.brick": brick[:999], "a.jpg": b"x", "three.brick": brick})
    expect(notice(page)).to_have_text("Took in 1 of 3 files.")
    assert [note.split(",")[0].split(":")[0] for note in read_notes(page)] == ["cut.brick", "a.jpg", "Added three"]
    assert files_of(served) == before
    served.learn(digits(3, 10, 15), label="three")
    drop(page, "#wall-section", {"three.brick": brick})
    expect(page.locator("#question li")).to_contain_text(
        ["Ours has 15 photos. The one in three.brick has 10 photos.", "Replacing takes away 5 photos"]
    )
    expect(page.locator("#question button")).to_have_text(["Keep ours", "Replace ours"])
    answer(page, "Keep ours")
    served.learn(digits(3, 20, 25), label="three", replace=True)
    drop(page, "#wall-section", {"three.brick": brick})
    answer(page, "Combine the two")
    expect(notice(page)).to_have_text("Combined three, which has 15 photos.")


def test_the_brick_of_an_erased_label_is_said_to_be_erased(page, taught):
    brick = brick_of(taught, "2")
    drop(page, "#wall-section", {"2.brick": brick})
    expect(notice(page)).to_have_text("2 is already here, with the same photos.")
    open_label(page, "2")
    press(page, "Erase all…")
    fits(page, "erase")
    answer(page, "Erase for good")
    expect(notice(page)).to_have_text("Erased 2 for good.")
    drop(page, "#wall-section", {"2.brick": brick})
    expect(notice(page)).to_have_text("Every photo in its 2 was erased from this model, and cannot come back.")


def test_combining_with_a_large_brick_first_says_that_it_ends_corrections(page, taught):
    theirs = Model("theirs")
    theirs.learn(digits(0, 20, 170), "0")
    drop(page, "#wall-section", {"0.brick": brick_of(theirs, "0")})
    expect(page.locator("#question")).to_contain_text("After replacing or combining, the photos of 0 can no longer")
    fits(page, "combine")
    answer(page, "Combine the two")
    expect(notice(page)).to_contain_text("Combined 0")
    open_label(page, "0")
    page.locator("#photos input").first.check()
    press(page, "Forget")
    expect(notice(page)).to_contain_text("No photo can be taken out of 0")


def test_a_damaged_brick_is_replaced_only_by_its_own_copy(page, taught):
    before = files_of(taught)
    damaged = sorted(before)[:2]
    foreign, other = Model("foreign", fit="stretch"), Model("other")
    foreign.learn(digits(0), "0")
    other.learn(digits(7), "7")
    for name in damaged:
        write(taught.path / name, before[name][:-9])
    broken = files_of(taught)
    page.reload()
    expect(page.locator("#problems")).to_contain_text(f"{damaged[0]} is damaged")
    fits(page, "damaged")
    for brick, why in (
        (brick_of(foreign, "0"), "in another way"),
        (brick_of(other, "7"), "it holds 7, and is no copy"),
    ):
        choose(page, "Replace it", write("wrong.brick", brick))
        expect(notice(page)).to_contain_text(why)
        assert files_of(taught) == broken
    for label, name in enumerate(damaged):
        choose(page, "Replace it", write("copy.brick", before[name]))
        expect(notice(page)).to_have_text(f"Mended {label}.")
    expect(wall(page)).to_have_text(["0", "1", "2"])
    assert files_of(taught) == before
    shutil.rmtree(taught.path)
    expect(page.locator("#problems")).to_contain_text("has been deleted")


@pytest.mark.parametrize(
    ("choice", "labels"), [("Bring back just 1", ["0", "1", "2", "7"]), ("Undo 2 changes", ["0", "1", "2"])]
)
def test_going_back_says_what_will_change_and_moves_no_row(page, taught, choice, labels):
    taught.remove(1)
    taught.learn(digits(7), 7)
    page.reload()
    go(page, "History")
    rows = page.locator("#history li")
    expect(rows.locator("b")).to_have_text(["Taught 0, 1 and 2", "Removed 1", "Taught 7"])
    fits(page, "history")
    places = [middle(row.get_by_role("button")) for row in rows.all()]
    with pressing(page, places[1], "mouse"):
        pass
    expect(page.locator("#question li")).to_have_text(
        [
            "This also takes back 1 later change: Taught 7.",
            "7 goes, with its 10 photos.",
            "1 comes back, with 15 photos.",
            "“Bring back just 1” keeps the later changes. 1 comes back, with 15 photos.",
        ]
    )
    fits(page, "going-back")
    assert len(taught.log()) == 3
    answer(page, choice)
    expect(rows).to_have_count(4)
    assert [middle(row.get_by_role("button")) for row in rows.all()[:3]] == places
    assert taught.labels == labels


def test_undo_asks_before_it_takes_back_someone_elses_change(page, taught):
    teach(page, "7", photos(digits(7)))
    expect(notice(page)).to_contain_text("Taught 10")
    taught.learn(digits(8), 8)
    press(page, "Undo")
    expect(page.locator("#question")).to_contain_text("1 later change: Taught 8")
    taught.learn(digits(9), 9)
    answer(page, "Undo 2 changes")
    expect(page.locator("#question")).to_contain_text("2 later changes")
    answer(page, "Cancel")
    assert taught.labels == ["0", "1", "2", "7", "8", "9"]


def test_a_change_from_elsewhere_is_not_drawn_during_a_press(page, taught):
    with pressing(page, middle(wall(page).nth(1)), "mouse"):
        with page.expect_response("**/api/labels?*"):
            taught.remove(0)
        page.wait_for_timeout(300)  # Time to draw it, if it were going to.
    expect(page.locator("#opened h2")).to_have_text("1")
    expect(wall(page)).to_have_text(["1", "2"])
