"""The report of `evaluate`, read in a browser."""

from pathlib import Path

from samples import digit_pairs, digits, write_folder

from brickwork.tasks.naming import report


def opened(browser):
    """The report, with everything in it unfolded."""
    page = browser.new_page(viewport={"width": 390, "height": 740})
    page.goto(Path("report.html").absolute().as_uri())
    for summary in page.locator("details:not([open]) summary").element_handles():
        summary.click()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    return page


def names_in(page, gallery):
    return sorted(figure.get_attribute("title") for figure in page.locator(f"{gallery} figure:visible").all())


def test_every_mistake_can_be_reached_from_the_weakest_label_on(model, browser, monkeypatch):
    monkeypatch.setattr(report, "_MOST_PICTURES", 55)
    mislabelled = [(image, 3) for image in digits(0, 40, 90)] + [(image, 1) for image in digits(0, 90, 100)]
    folder = write_folder("tests", [*mislabelled, *digit_pairs([0, 1, 3], 30, 40)])
    model.evaluate(folder, report="report.html")
    wrong = sorted(row.source for row in model.predict(folder) if row.label != Path(row.source).parent.name)
    assert len(wrong) >= 60
    with opened(browser) as page:
        assert names_in(page, ".mistakes") == wrong
        assert page.locator(".mistakes img").count() == 55
        assert page.locator(".mistakes summary b").all_inner_texts() == ["3", "1"]
        assert page.locator(".scores td:first-child").all_inner_texts() == ["3", "1", "0", "2", "4"]
        assert page.locator("#unflagged").count() == 0


def test_untaught_images_that_passed_as_known_are_shown(model, browser):
    lookalikes = [(image, "oh") for image in digits(0, 40, 44)]
    folder = write_folder("tests", [*lookalikes, *digit_pairs([7], 0, 10), *digit_pairs([1], 30, 33)])
    model.evaluate(folder, report="report.html")
    passed = sorted(row.source for row in model.predict([folder / "oh", folder / "7"]) if not row.unknown)
    assert 4 <= len(passed) < 14
    with opened(browser) as page:
        assert names_in(page, ".unflagged") == passed
        assert page.locator(".unflagged summary").first.inner_text() == "oh 4 of 4 not flagged"
        assert page.locator(".unflagged img").count() == len(passed)
