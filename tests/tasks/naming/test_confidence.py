"""Unknown images, probabilities, evaluation, its report, and `check`."""

import numpy as np
import pytest
from samples import digit_pairs, digits, write_folder

from brickwork import Model, check

NOISE = np.random.default_rng(0).integers(0, 2, (10, 7, 7)).repeat(4, 1).repeat(4, 2).astype(np.uint8) * 255


def flagged(model, images, **options):
    return np.mean([answer.unknown for answer in model.predict(images, **options)])


@pytest.mark.parametrize("count", [2, 30, 120])
def test_a_model_of_one_label_knows_what_it_does_not_know(count):
    model = Model("model")
    model.learn(digits(0, 0, count), label=0)
    assert flagged(model, digits(0, 130, 170)) <= 0.25
    assert flagged(model, NOISE) == 1


def test_a_label_of_one_example_borrows_a_typical_range():
    model = Model("model")
    model.learn(digits(0, 0, 1), label=0)
    assert flagged(model, digits(0, 130, 170), tolerance=0.5) < 0.1
    assert flagged(model, digits(1, 0, 40), tolerance=0.5) > 0.9


def test_the_rule_survives_instalments_and_combining():
    gradual, other, images = Model("gradual"), Model("other"), np.random.default_rng(0).permutation(digits(0, 0, 178))
    for start in range(0, 80, 10):
        gradual.learn(images[start : start + 10], label=0)
    other.learn(images[80:140], label=0)
    gradual.assemble(other, combine=True)
    assert flagged(gradual, images[140:]) <= 0.1
    assert flagged(gradual, digits(7, 0, 40)) == 1


def test_tolerance_moves_the_line(model):
    (answer,) = model.predict(digits(2, 100, 101))
    assert model.predict(digits(2, 100, 101), tolerance=answer.remoteness * 0.99)[0].unknown
    assert not model.predict(digits(2, 100, 101), tolerance=answer.remoteness * 1.01)[0].unknown


def test_probabilities_follow_the_distances_and_sum_to_one(model):
    for answer in model.predict(digits(8), top=99):
        probabilities, distances = zip(*((each.probability, each.distance) for each in answer.top), strict=True)
        assert sum(probabilities) == pytest.approx(1, abs=1e-5)
        assert (list(distances), list(probabilities)) == (sorted(distances), sorted(probabilities, reverse=True))


def test_evaluation_counts_what_it_should(model, folders, caplog):
    zeros, ones = (sorted((folders / "test" / digit).iterdir()) for digit in "01")
    pairs = [(file, 0) for file in zeros[:3]] + [(ones[0], 0), (ones[1], 1)] + [(image, "noise") for image in NOISE]
    result = model.evaluate(pairs)
    assert (result.count, result.accuracy, result.top5_accuracy, result.learned_count) == (5, 0.8, 1, 0)
    assert result.calibration_error == pytest.approx(0.2, abs=0.01)
    assert [(s.label, s.precision, s.recall) for s in result.labels[:3]] == [
        ("0", 1, 0.75),
        ("1", 0.5, 1),
        ("2", None, None),
    ]
    assert [(c.label, c.predicted, c.count) for c in result.confusions] == [("0", "1", 1)]
    assert (result.no_brick_count, result.no_brick_unknown_rate) == (10, 1)
    assert "no examples of '2'" in caplog.text


@pytest.mark.parametrize("extra_labels", [0, 40])
def test_the_report_stands_alone_and_labels_stay_text(model, browser, tmp_path, extra_labels):
    model.rename(0, "<b>x</b>")
    for index, image in enumerate(digits(9, 0, extra_labels)):
        model.learn(image, label=f"nine {index}")
    model.evaluate([(digits(1, 20, 21)[0], "<b>x</b>"), *digit_pairs([2, 3], 20, 23)], report="report.html")
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert len(requests) == 1
    assert "<b>x</b>" in page.inner_text("figcaption")
    assert page.evaluate("document.querySelector('figure img').naturalWidth") == 144
    assert page.locator(".overview").count() == (extra_labels > 0)
    assert page.locator(".reliability circle").count() > 0


def test_check_finds_the_mislabelled_images_and_encodes_each_once(cli):
    folder = write_folder(
        "photos", [*digit_pairs(range(4), 0, 30), (digits(0, 50, 51)[0], 3), (digits(3, 50, 51)[0], 1)]
    )
    progress = []
    result = check(folder, progress=lambda *pair: progress.append(pair))
    assert progress[-1] == (122, 122)
    assert {(each.label, each.looks_like) for each in result.suspects[:2]} == {("3", "0"), ("1", "3")}
    assert 0.9 < result.accuracy <= 120 / 122
    assert "120.png" in cli("check", folder).out
    assert cli("check", folder, "--json").json()["count"] == 122
