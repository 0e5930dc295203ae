"""Learning, removing and assembling, and the properties that make a label a file."""

from pathlib import Path
from types import MappingProxyType

import numpy as np
import pytest
from PIL import Image
from samples import ROOT, counts, digit_pairs, digits, distances, encoded, files_of, run_python, write, write_folder

from brickwork import BrickworkError, Model
from brickwork.sources.decoding import opening

QUERIES = [image for image, _ in digit_pairs(range(10), 170, 173)]


def test_it_learns_a_folder_and_classifies_new_images(model, folders):
    assert model.labels == ["0", "1", "2", "3", "4"]
    assert model.evaluate(folders / "test").accuracy > 0.9


def test_learning_and_removing_leave_the_other_files_alone(model):
    before = files_of(model)
    model.learn(digits(7), label=7)
    assert before.items() < files_of(model).items()
    model.remove(7)
    assert files_of(model) == before


def test_removal_is_exact_and_order_does_not_matter(model):
    other = Model("other")
    for label in (4, 0, 3, 1):
        other.assemble(model, only=[label])
    model.predict(QUERIES)
    model.remove(2)
    assert model.predict(QUERIES, top=4) == other.predict(QUERIES, top=4)


def test_the_order_of_examples_does_not_matter():
    forward, backward = Model("forward"), Model("backward")
    forward.learn(digits(3, 0, 40), label=3)
    backward.learn(digits(3, 0, 40)[::-1], label=3)
    assert distances(forward, QUERIES)[0] == pytest.approx(distances(backward, QUERIES)[0], rel=1e-4)


def test_without_mortar_a_new_label_moves_no_distance(model):
    strict, with_mortar = distances(model, QUERIES, mortar=False), distances(model, QUERIES)
    model.learn(digits(8, 0, 100), label=8)
    for before, after in zip(strict, distances(model, QUERIES, mortar=False), strict=True):
        assert {label: after[label] for label in before} == pytest.approx(before, rel=1e-3)
    assert distances(model, QUERIES)[0]["0"] != pytest.approx(with_mortar[0]["0"], rel=1e-3)


def test_a_model_opened_again_predicts_the_same():
    model = Model("model")
    model.learn(digit_pairs(range(3), 0, 100))
    assert model.predict(QUERIES) == Model("model").predict(QUERIES)


def test_one_example_identical_examples_and_a_blank_image():
    model = Model("model")
    model.learn(digits(0, 0, 1), label="one")
    assert [(a.label, a.probability, a.unknown) for a in model.predict(digits(0, 0, 1))] == [("one", 1, False)]
    model.learn([digits(1)[0]] * 5, label="repeated")
    # Sixty different files that all decode to one picture.
    model.learn([np.full((28, 28), level, np.uint8) for level in range(60)], label="blank", anyway=True)
    assert counts(model) == {"blank": 60, "one": 1, "repeated": 1}
    answers = model.predict([digits(0)[0], digits(1)[0], np.zeros((28, 28), np.uint8)])
    assert [answer.label for answer in answers] == ["one", "repeated", "blank"]
    assert np.isfinite([[a.distance, a.probability, a.remoteness] for a in answers]).all()


def test_learning_again_encodes_only_what_is_new():
    folder, model, totals = write_folder("photos", digit_pairs(range(2))), Model("model"), []
    model.learn(folder)
    stamps = {file: file.stat().st_mtime_ns for file in model.path.glob("*.brick")}
    assert {change.action for change in model.learn(folder).changes} == {"unchanged"}
    assert stamps == {file: file.stat().st_mtime_ns for file in stamps}
    write("photos/1/new.png", digits(1, 50, 51)[0])
    outcome = model.learn(folder, progress=lambda done, total: totals.append(total))
    assert set(totals) == {1}
    assert [(c.label, c.action, c.added) for c in outcome.changes] == [("0", "unchanged", 0), ("1", "extended", 1)]


def test_a_small_brick_extends_and_combines_exactly():
    whole, extended, combined, other = map(Model, ("whole", "extended", "combined", "other"))
    whole.learn(digits(2, 0, 40), label=2)
    for model in (extended, combined):
        model.learn(digits(2, 0, 25), label=2)
    for model in (extended, other):
        model.learn(digits(2, 15, 40), label=2)
    combined.assemble(other, combine=True)
    for model in (extended, combined):
        assert counts(model) == {"2": 40}
        for ours, expected in zip(model.predict(QUERIES), whole.predict(QUERIES), strict=True):
            assert (ours.distance, ours.remoteness) == pytest.approx((expected.distance, expected.remoteness), rel=1e-3)


def test_replace_makes_a_label_hold_exactly_the_source():
    model = Model("model")
    model.learn(digits(1, 0, 10), label=1)
    (change,) = model.learn(digits(1, 4, 10), label=1).changes
    assert (change.action, change.not_in_source) == ("unchanged", 4)
    (change,) = model.learn(digits(1, 4, 12), label=1, replace=True).changes
    assert (change.action, change.examples, change.added, change.dropped) == ("replaced", 8, 2, 4)
    assert model.learn(digits(1, 4, 12), label=1, replace=True).changes[0].action == "unchanged"


def test_it_warns_when_new_examples_are_something_else(model, caplog):
    model.learn(digits(0, 100, 110), label=0)
    assert "far from" not in caplog.text
    model.learn(digits(7), label=0)
    assert "far from" in caplog.text


def test_assembling_never_counts_an_example_twice():
    ours, more, apart, overlapping = map(Model, ("ours", "more", "apart", "overlapping"))
    for model, span in ((ours, (0, 55)), (more, (0, 60)), (apart, (60, 120)), (overlapping, (100, 160))):
        model.learn(digits(5, *span), label=5, album=False)
    assert ours.assemble(more).changes[0].action == "extended"
    assert ours.assemble(more).changes[0].action == "unchanged"
    with pytest.raises(BrickworkError, match="combine=True"):
        ours.assemble(apart)
    for _ in range(2):
        ours.assemble(apart, combine=True)
    assert counts(ours) == {"5": 120}
    with pytest.raises(BrickworkError, match="count twice"):
        ours.assemble(overlapping, combine=True)
    ours.assemble(overlapping, replace=True)
    assert files_of(ours) == files_of(overlapping)


def test_a_prefix_lets_two_labels_of_one_name_share_a_model(model, folders):
    model.assemble(next((folders / "model").glob("3-*.brick")), prefix="theirs/")
    model.learn(folders / "test", only=["4"], prefix="test-")
    assert model.labels == ["0", "1", "2", "3", "4", "test-4", "theirs/3"]


def test_bricks_of_another_encoder_or_kind_are_refused_by_name(model, tiny_encoder):
    before = files_of(model)
    Model("photos", encoder=tiny_encoder).learn(digits(9), label=9)
    with pytest.raises(BrickworkError, match=r"edges.*tiny"):
        model.assemble("photos")
    with pytest.raises(BrickworkError, match=r"closed-form.*gradient"):
        model.assemble(ROOT / "tests" / "fixtures" / "format-1" / "gradient")
    assert files_of(model) == before


def test_renaming_changes_only_the_name(model):
    before = distances(model, QUERIES)[0]
    with pytest.raises(BrickworkError, match="already has"):
        model.rename(1, 2)
    model.rename(1, "one")
    before["one"] = before.pop("1")
    assert distances(model, QUERIES)[0] == pytest.approx(before, rel=1e-3)


@pytest.mark.torch
def test_paths_images_arrays_and_datasets_give_the_same_vectors(model):
    import torch

    image = digits(4)[0]
    forms = [write("4.png", image), Image.fromarray(image), image, image / 255, torch.tensor(image)[None] / 255]
    vectors = model.encode([*forms, write("4.png", image).read_bytes()])
    assert np.abs(vectors - vectors[0]).max() < 1e-5
    model.learn(torch.utils.data.TensorDataset(torch.tensor(digits(8))[:, None], torch.full((10,), 8)))
    model.learn((Image.fromarray(each), "nine") for each in digits(9))
    assert counts(model).items() >= {"8": 10, "nine": 10}.items()


def test_an_unreadable_image_raises_in_python(model):
    with pytest.raises(BrickworkError, match=r"bad\.png"):
        model.predict([digits(1)[0], write("bad.png", b"not an image")])


def test_replace_cannot_choose_between_two_offers():
    for name, start in (("north", 0), ("south", 10)):
        Model(name).learn(digits(1, start, start + 10), label=1)
    with pytest.raises(BrickworkError, match="one at a time"):
        Model("model").assemble("north", "south", replace=True)


def test_replace_keeps_a_brick_whose_photos_can_no_longer_be_decoded(monkeypatch):
    write("photos/1/a.gif", encoded(digits(1)[0], "GIF"))
    write("photos/1/notes.txt", b"no image")
    model, totals = Model("model"), []
    model.learn(write_folder("photos", digit_pairs([1], 1, 4)))
    model.learn("photos", replace=True, progress=lambda done, total: totals.append(total))
    assert totals == [0]
    Path("photos/1/0.png").unlink()
    monkeypatch.setattr(opening, "_readers", lambda: [Image.OPEN["PNG"]])
    with pytest.raises(BrickworkError, match=r"a\.gif"):
        model.learn("photos", replace=True)
    assert counts(model) == {"1": 4}


def test_a_photo_that_another_brick_holds_is_reported(model, folders, caplog):
    model.learn(folders / "train" / "0" / "0.png", label="ring")
    assert "'0' and 'ring' share 1 image" in caplog.text


def test_combining_and_learning_at_once_do_not_deadlock():
    ours, theirs = Model("ours"), Model("theirs")
    for model, which in ((ours, [0, 1]), (theirs, [2, 3])):
        model.learn([image for image, _ in digit_pairs(which, 0, 170)], label="large")
    write_folder("photos", digit_pairs(range(10)))
    program = """
import concurrent.futures, brickwork
ours = brickwork.Model("ours")
with concurrent.futures.ThreadPoolExecutor() as pool:
    jobs = [pool.submit(ours.learn, "photos", prefix=f"{number}/") for number in range(4)]
    for job in [*jobs, pool.submit(ours.assemble, "theirs", combine=True)]:
        job.result()
"""
    run_python(program)  # In a process that can be killed, since threads that are stuck cannot.
    assert counts(ours)["large"] == 680


@pytest.mark.torch
def test_pytorchs_conventions(tiny_encoder):
    import torch

    class ImageFolder(torch.utils.data.Dataset):
        classes, class_to_idx, transform = ("ant", "bee"), MappingProxyType({"ant": 0, "bee": 1}), None
        samples = ((write("bee.png", digits(1)[0]), 1),)

        def __getitem__(self, index):
            return Image.open(self.samples[index][0]), self.samples[index][1]

    model = Model("model", encoder=tiny_encoder)
    model.learn(ImageFolder())
    assert model.labels == ["bee"]
    assert len(model.predict(torch.rand(3, 40, 40))) == 1
    with pytest.raises(BrickworkError, match="one colour image or three"):
        model.predict(np.zeros((3, 40, 40)))
