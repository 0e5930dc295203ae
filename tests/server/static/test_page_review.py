"""The page in Chromium: reviewing a pile."""

from collections import Counter

from clips import frame_of, video
from pages import answer, button, drop, expect, fits, go, middle, notice, photos, press, reload, table
from samples import counts, digit_pairs, digits, write

from brickwork import Model

pytest_plugins = ["page_fixtures"]


def heap(page, title):
    return page.get_by_role("region", name=title, exact=True)


def settled(page, rows):
    """Waits until the pile has that many rows, and all are sorted. Gives the count of each status."""
    page.wait_for_function(
        """(rows) => document.querySelector("#heaps[aria-busy=false]")
            && !document.querySelector("#pile .unsorted, #pile .teaching")
            && [...document.querySelectorAll("#pile b")].reduce((sum, b) => sum + +b.textContent, 0) === rows""",
        arg=rows,
    )
    return {chip.split()[1]: int(chip.split()[0]) for chip in page.locator("#pile .chips li").all_inner_texts()}


def review(page, contents):
    go(page, "Review")
    drop(page, "#review", contents)
    return settled(page, len(contents))


def ticks(scope):
    return {box.get_attribute("aria-label"): box.is_checked() for box in scope.get_by_role("checkbox").all()}


def taught_rows(page):
    return {row["source"]: row["label"] for row in table(page) if row["taught"] == "true"}


def test_a_pile_is_confirmed_named_and_downloaded_for_learn(page, taught):
    before = review(page, photos(digits(0, 20, 30), "=zero") | photos(digits(4, 0, 12), "four") | {"bad.png": b"x"})
    fits(page, "review-digits")
    rows = table(page)
    assert Counter(row["status"] for row in rows) == +Counter(before)
    assert {row["source"][:5] for row in rows} == {"'=zer", "four-", "bad.p"}
    page.get_by_label("A label for Unknown, group 1").fill("four")
    page.keyboard.press("Enter")
    expect(notice(page)).to_contain_text("as four")
    press(page, f"Confirm {before['sure']} sure")
    expect(button(page, "Confirm 0 sure")).to_be_disabled()
    settled(page, 23)
    assert counts(taught)["four"] == sum(row["group"] == "1" for row in rows)
    assert counts(taught)["0"] == 15 + sum((row["status"], row["label"]) == ("sure", "0") for row in rows) > 20

    for name, content in (photos(digits(0, 20, 30), "=zero") | photos(digits(4, 0, 12), "four")).items():
        write(f"pile/{name}", content)
    with page.expect_download() as download:
        press(page, "Download the table")
    download.value.save_as("pile/review.csv")
    Model("again").learn("pile/review.csv")
    assert counts(Model("again")) == Counter(taught_rows(page).values())


def test_only_the_photos_that_are_shown_are_confirmed_and_a_double_click_is_one(page, served):
    served.learn(digit_pairs([0, 1, 2], 0, 60))
    page.reload()
    sure = review(page, photos(digits(0, 60, 100)))["sure"]
    assert sure > 25
    shown = set(ticks(heap(page, "Sure: 0")))
    expect(button(page, "Confirm 24 sure")).to_be_visible()
    place = middle(button(heap(page, "Sure: 0"), "Confirm 24"))
    page.mouse.click(*place)
    expect(notice(page)).to_have_text("Taught 24 new photos as 0.")
    page.mouse.move(*middle(button(page, f"Confirm {sure - 24}")))
    page.mouse.down(click_count=2)  # The second half of the double click, on what has come under the pointer.
    page.mouse.up(click_count=2)
    assert set(taught_rows(page)) == shown
    press(page, "Undo")
    expect(notice(page)).to_contain_text("Undone")
    button(heap(page, "Sure: 0"), "Confirm 24").dblclick()
    expect(notice(page)).to_have_text("Taught 24 new photos as 0.")
    assert (len(taught_rows(page)), len(served.log())) == (24, 4)
    expect(page.locator("#undo")).to_be_visible()


def test_sorting_again_keeps_every_row_and_tick_and_a_name_box_is_emptied(page, taught):
    review(page, photos(digits(4, 0, 8), "four") | photos(digits(0, 20, 24), "zero"))
    group = heap(page, "Unknown, group 1")
    group.get_by_role("checkbox").first.uncheck()
    heap(page, "Sure: 0").get_by_role("checkbox").first.uncheck()
    group.get_by_role("combobox", name="A label for").fill("four")
    page.keyboard.press("Enter")
    expect(notice(page)).to_contain_text("as four")
    expect(group.get_by_role("combobox", name="A label for")).to_have_value("")
    before = ticks(page.locator("#heaps")), taught_rows(page)
    with page.expect_response("**/api/sort?*"):
        press(page, "Sort again")
    settled(page, 12)
    assert (ticks(page.locator("#heaps")), taught_rows(page)) == before
    assert len(table(page)) == 12


def test_the_table_follows_undo_rename_and_refusal(page, taught):
    files = photos(digits(0, 20, 24))
    taught.learn(write("erased.png", files["photo-0.png"]), "0")
    taught.forget("erased.png", erase=True)
    assert review(page, files)["sure"] == 4
    press(page, "Confirm 4 sure")
    expect(notice(page)).to_have_text("Taught 3 new photos as 0.")
    expected = dict.fromkeys(list(files)[1:], "0")
    assert (settled(page, 4)["taught"], taught_rows(page)) == (3, expected)
    for name, count in (("Undo", 0), ("Redo", 3), ("Undo", 0), ("Redo", 3)):
        press(page, name)
        expect(page.locator("#pile .taught b")).to_have_text(str(count))
        assert len(taught_rows(page)) == count
    taught.rename("0", "zero")
    expect(heap(page, "Sure: zero")).to_be_visible()
    settled(page, 4)
    assert {row["label"] for row in table(page)} == {"zero"}


def test_pictures_are_enlarged_and_groups_are_split_and_joined(page, taught):
    review(page, photos(digits(4, 0, 8), "four") | photos(digits(7, 0, 8), "seven"))
    groups = page.locator(".heap.unknown")
    while groups.count() > 1:
        groups.last.get_by_role("combobox", name="Join").select_option("1")
    everything = list(ticks(groups))
    press(groups, "Split in two")
    expect(groups).to_have_count(2)
    assert sorted(len({name[:4] for name in ticks(group)}) for group in groups.all()) == [1, 1]

    first, second, *_ = ticks(groups.first)
    press(page, f"Enlarge {first}")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_alt_text(second)).to_be_visible()
    assert page.get_by_alt_text(second).bounding_box()["width"] > 400
    page.get_by_label("Ticked", exact=True).uncheck()
    page.keyboard.press("Escape")
    press(page, "Split by ticks")
    assert ticks(groups.last) == {second: False}
    assert sorted(ticks(groups)) == sorted(everything)


def test_a_half_reviewed_pile_outlasts_a_reload_a_stray_file_and_a_lost_connection(page, taught, line):
    review(page, photos(digits(4, 0, 6), "four") | photos(digits(0, 20, 24), "zero"))
    heap(page, "Sure: 0").get_by_role("checkbox").first.uncheck()
    name_box = page.get_by_label("A label for Unknown, group 1")
    name_box.fill("half typed")
    before = ticks(page.locator("#heaps")), table(page)

    def is_as_before():
        settled(page, 10)
        expect(name_box).to_have_value("half typed")
        return (ticks(page.locator("#heaps")), table(page)) == before

    reload(page)
    assert is_as_before()
    expect(page.locator("#heaps img").first).to_be_visible()
    drop(page, "#review", {"notes.txt": b"text"})
    expect(notice(page)).to_have_text("There are no photos in that.")
    assert is_as_before()
    line.requests_before_cut = {b"POST /api/sort": 0}
    press(page, "Sort again")
    expect(page.locator("#offline")).to_be_visible()
    line.mend()
    assert is_as_before()
    press(page, "Clear…")
    answer(page, "Clear")
    reload(page)
    expect(page.get_by_text("Drop a pile of photos")).to_be_visible()


def test_a_sort_that_ends_late_joins_the_newer_one_and_a_clip_has_a_row_each_second(page, taught, line):
    go(page, "Review")
    line.delays = b"POST /api/sort"
    drop(page, "#review", photos(digits(0, 20, 23), "early"))
    expect(page.locator("#pile .unsorted b")).to_have_text("3")
    assert line.is_delaying.wait(30)
    clip = video([frame_of(1)] * 20)
    drop(page, "#review", photos(digits(0, 20, 21), "early") | {"clip.mp4": clip, "cut.mp4": b"x"})
    expect(page.locator("#pile .unsorted b")).to_have_text("6")
    line.goes_on.set()
    settled(page, 6)
    sources = ["early-0.png", "early-1.png", "early-2.png", "clip.mp4#t=0", "clip.mp4#t=1", "cut.mp4"]
    assert [row["source"] for row in table(page)] == sources
