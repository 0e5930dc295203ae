"""The page in Chromium, when the server, the camera or the page itself goes away."""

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
    read_notes,
    reload,
    show_to_camera,
    start,
    teach,
    use_own_camera,
    wall,
)
from samples import counts, digit_pairs, digits, write, write_folder

pytest_plugins = ["page_fixtures"]
CAMERA_STATE = "cameraStream.getVideoTracks()[0].readyState"


def test_cut_lessons_and_their_captures_outlast_the_next_lesson_and_a_reload(page, served, line):
    use_own_camera(page)
    start(page)
    line.requests_before_cut = {b"POST /api/learn": 1}
    drop_paths(page, "#teach", write_folder("shop", digit_pairs([0, 1], 0, 2)))
    press(page, "Teach 2 labels")
    expect(page.locator("#unfinished")).to_contain_text("Still to teach: 1 (2 photos).")
    expect(notice(page)).to_have_text("Taught 2 new photos as 0.")

    show_to_camera(page, digits(7)[0])
    page.click("#camera")
    page.wait_for_function("() => document.querySelector('video')?.readyState >= 2")
    page.press("#shutter", "Enter")
    page.fill("#label", "seven")
    press(page, "Teach 1 photo")
    expect(page.locator("#unfinished")).to_contain_text("1 (2 photos) and seven (1 photo)")
    fits(page, "unfinished")

    line.mend()
    teach(page, "2", photos(digits(2)))
    expect(notice(page)).to_have_text("Taught 10 new photos as 2.")
    reload(page)
    press(page, "Finish")
    expect(wall(page)).to_have_text(["0", "1", "2", "seven"])
    expect(page.locator("#unfinished")).to_be_hidden()
    assert counts(served) == {"0": 2, "1": 2, "2": 10, "seven": 1}


def test_a_lesson_whose_answer_was_lost_is_not_taught_twice(page, taught, line):
    line.loses_reply_to = b"POST /api/learn"
    teach(page, "7", photos(digits(7)))
    expect(page.locator("#unfinished")).to_be_visible()
    line.mend()
    press(page, "Finish")
    expect(notice(page)).to_have_text("Taught 10 new photos as 7.")
    expect(page.locator("#undo")).to_be_visible()
    assert counts(taught)["7"] == 10


def test_a_refused_lesson_gives_its_photos_back_and_they_outlast_a_reload(page, taught):
    page.route("**/api/learn?*", lambda route: route.fulfill(status=403, json={"code": "read_only", "fields": {}}))
    teach(page, "dark", photos(digits(7, 0, 1)))
    expect(notice(page)).to_contain_text("read-only")
    reload(page)
    expect(page.locator("#tray img")).to_have_count(1)
    expect(page.locator("#label")).to_have_value("dark")
    press(page, "Discard")
    answer(page, "Discard")
    expect(page.locator("#tray")).to_be_hidden()


def test_a_file_that_left_the_disk_is_named_and_the_rest_are_taught(page, taught):
    files = [write(name, data) for name, data in photos(digits(7, 0, 3)).items()]
    drop_paths(page, "#teach", *files)
    expect(page.locator("#tray img")).to_have_count(3)
    files[1].unlink()
    page.fill("#label", "7")
    press(page, "Teach 3 photos")
    expect(notice(page)).to_have_text("Taught 2 new photos as 7.")
    assert read_notes(page) == ["photo-1.png: it was moved or changed after you added it. Add it again."]


def test_a_browser_that_stores_nothing_still_works_and_warns_before_it_leaves(page, taught):
    page.add_init_script("indexedDB.open = () => ({ set onerror(fail) { setTimeout(fail); } })")
    page.reload()
    drop(page, "#teach", photos(digits(7)))
    page.click("#label")
    expect(page.locator("#tray li")).to_have_count(10)
    with page.expect_event("dialog") as warning:
        page.close(run_before_unload=True)
    assert warning.value.type == "beforeunload"
    warning.value.dismiss()


def test_the_camera_stops_with_its_screen_and_its_loss_is_told(page, served):
    use_own_camera(page)
    start(page)
    show_to_camera(page, digits(0)[0])
    teach(page, "0", photos(digits(0)))
    expect(wall(page)).to_have_count(1)
    go(page, "Try")
    page.click("#camera")
    expect(page.locator("#verdict")).to_be_visible()
    press(page, "Undo")
    expect(page.get_by_text("There is nothing to try yet")).to_be_visible()
    assert page.evaluate(CAMERA_STATE) == "ended"
    fits(page, "nothing-to-try")

    press(page, "Teach it first")
    page.click("#camera")
    expect(page.locator("#shutter")).to_be_visible()
    page.evaluate("cameraStream.getVideoTracks()[0].dispatchEvent(new Event('ended'))")  # As unplugging does.
    expect(notice(page)).to_contain_text("The camera has stopped")
    expect(page.locator("video")).to_have_count(0)

    page.click("#camera")
    expect(page.locator("#shutter")).to_be_visible()
    go(page, "History")
    assert page.evaluate(CAMERA_STATE) == "ended"


def test_with_the_server_down_rename_says_so_and_keeps_the_name(page, taught, line):
    open_label(page, "0")
    line.is_up = False
    page.fill("#new-name", "zero")
    press(page, "Rename")
    expect(page.locator("#opened #notice")).to_contain_text("The server did not answer")
    fits(page, "offline")
    line.mend()
    press(page, "Rename")
    expect(wall(page)).to_have_text(["1", "2", "zero"])
