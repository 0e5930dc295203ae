"""Albums: seeing what a label was taught, and taking one photo back."""

import csv
import io
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import ROOT, counts, digit_pairs, digits, distances, files_of, refusal_of, write, write_folder

from brickwork import BrickClassifier, BrickworkError, Model
from brickwork.base import limits
from brickwork.bricks.brick import Brick
from brickwork.storage.formats import brickfile

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"
POOL = np.concatenate([digits(digit, 0, 140) for digit in (3, 5, 8)])[np.random.default_rng(0).permutation(420)]
STRAY = digits(7)[0]


def taught(name, *lessons, **options):
    for lesson in lessons:
        Model(name).learn(list(lesson), label="x", **options)
    return Model(name)


@pytest.mark.parametrize("count", [20, 400])
def test_a_brick_depends_only_on_the_set_of_its_examples(count):
    images = POOL[:count]
    at_once = files_of(taught("at once", images))
    (mended := taught("mended", [STRAY, *images])).forget(STRAY)
    (pooled := taught("north", images[: count * 3 // 4])).assemble(taught("south", images[count // 4 :]), combine=True)
    assert files_of(mended) == files_of(pooled) == files_of(taught("gradual", *np.split(images[::-1], 5))) == at_once


def test_examples_are_listed_by_label_and_found_by_image(cli, model, folders):
    photo, stranger = folders / "train" / "2" / "41.png", write("stranger.png", STRAY)
    rows = cli("examples", "model", "2", "--json").json()
    assert [Path(row["name"]).name for row in rows] == [f"{number}.png" for number in range(40, 60)]
    found, absent = cli("examples", "model", shutil.copy(photo, "copy.png"), stranger, "--json").json()
    assert found == rows[1] | {"source": "copy.png"}
    assert (absent["label"], absent["source"]) == (None, "stranger.png")
    assert len(list(csv.DictReader(io.StringIO(cli("examples", "model", "--csv").out)))) == 100
    assert rows[1]["id"] in cli("examples", "model", "2").out
    assert "labels are '0', '1'" in cli("examples", "model", "22").err


@pytest.mark.parametrize("by", ["file", "name", "old path", "last part", "id"])
def test_forgetting_needs_no_other_photo(cli, by):
    folder = write_folder("photos", digit_pairs([0], 0, 60))
    (model := Model("model")).learn(folder)
    row = model.examples(0)[7]
    shutil.copy(folder / row.name, "kept.png")
    shutil.rmtree(folder)
    example = {"file": "kept.png", "name": row.name, "old path": folder / row.name, "last part": "7.png", "id": row.id}[
        by
    ]
    assert cli("forget", "model", example, "--dry-run", "--json").json()["changes"][0]["dropped"] == 1
    assert counts(model) == {"0": 60}
    assert "1 label reduced" in cli("forget", "model", example).out
    assert (counts(model), model.examples("kept.png")[0].label) == ({"0": 59}, None)
    assert cli("forget", "model", example).code == 1


def test_one_example_that_is_not_held_stops_the_others(cli, model, folders):
    before, held = files_of(model), folders / "train" / "0" / "0.png"
    assert "stray.png" in cli("forget", "model", held, write("stray.png", STRAY)).err
    assert "The label '1' does not hold" in cli("forget", "model", held, "--label", 1).err
    assert "brickwork forget model" in cli("remove", "model", held).err
    assert files_of(model) == before


def test_a_name_that_two_examples_share_needs_a_label(cli):
    for label in (0, 1):
        Model("model").learn(write(f"{label}/a.png", digits(label)[0]), label=label)
    assert "2 examples are called a.png" in cli("forget", "model", "a.png").err
    assert "1 label removed" in cli("forget", "model", "a.png", "--label", 1).out
    assert Model("model").labels == ["0"]


@pytest.mark.parametrize("with_the_photo", [True, False])
def test_moving_equals_having_taught_it_rightly(cli, with_the_photo):
    right, wrong, photo = Model("right"), Model("wrong"), write("one.png", digits(1, 70, 71)[0])
    right.learn([*digit_pairs([0, 1], 0, 60), (photo, 1)])
    wrong.learn([*digit_pairs([0, 1], 0, 60), (photo, 0)])
    if not with_the_photo:
        photo.unlink()
    outcome = cli("learn", "wrong", photo, "--label", 1, "--move", "--json").json()
    assert [(c["label"], c["action"]) for c in outcome["changes"]] == [("1", "extended"), ("0", "reduced")]
    assert files_of(wrong) == files_of(right)
    assert [step.step for step in wrong.log()] == [1, 2]


def test_a_stored_model_forgets_from_small_bricks_and_fills_its_albums_from_the_source(cli):
    model = Model(shutil.copytree(FORMAT_1 / "closed-form", "model"))
    before = files_of(model)
    zeros, ones = (model.examples(label) for label in "01")
    source = [(image, d) for d in (0, 1) for image in digits(d, 0, 180) if model.examples(image)[0].label]
    assert len(source) == len(zeros) + len(ones) == 53
    assert "Fill in the album" in cli("forget", "model", zeros[0].id, zeros[1].id, ones[0].id).err
    with pytest.raises(BrickworkError, match="album"):
        model.learn([image for image, _ in source[:2]], label="moved", move=True)
    assert files_of(model) == before
    model.forget(ones[0].id)
    model.undo()
    assert {change.action for change in model.learn(source).changes} == {"unchanged"}
    assert files_of(model) == before
    assert all(row.name for row in model.examples())
    assert model.forget(zeros[0].id).changes[0].examples == 49


def test_a_small_brick_with_no_album_forgets_all_but_exactly():
    (mended := taught("mended", [STRAY, *POOL[:47]], album=False)).forget(STRAY)
    assert not list(mended.path.glob(".brickwork/albums/*"))
    for ours, theirs in zip(
        *(distances(each, digits(0)) for each in (mended, taught("never", POOL[:47]))), strict=True
    ):
        assert ours == pytest.approx(theirs, rel=1e-3)


def test_what_cannot_forget_says_why(monkeypatch):
    gradient = Model(shutil.copytree(FORMAT_1 / "gradient", "gradient"))
    with pytest.raises(BrickworkError, match=r"gradient bricks cannot.*--replace$"):
        gradient.forget(gradient.examples(0)[0].id)
    monkeypatch.setattr(limits, "ALBUM_EXAMPLES", 60)
    with pytest.raises(BrickworkError, match="loses its album"):
        taught("large", POOL[:55], POOL[55:65])
    with pytest.raises(BrickworkError, match="loses its album"):
        Model("large").assemble(taught("more", POOL[55:65]), combine=True)
    with pytest.raises(BrickworkError, match=r"more than 60 examples.*remove large x --erase.*--replace$"):
        taught("large", POOL[55:65], anyway=True).forget(POOL[0], erase=True)


def test_a_damaged_list_in_the_other_model_changes_nothing():
    ours, till = taught("ours", POOL[:10]), taught("till", POOL[:20])
    (till.path / "brickwork-decisions.json").write_text("{")
    with pytest.raises(BrickworkError, match=r"Mend it, or delete it\.$"):
        ours.assemble(till)
    assert counts(ours) == {"x": 10}


def test_explanations_name_the_nearest_examples(cli, model, folders):
    photo = folders / "train" / "3" / "65.png"
    top = cli("predict", "model", photo, "--explain", "--json").json()["top"]
    assert (top[0]["examples"][0]["name"], top[0]["examples"][0]["distance"]) == ("3/65.png", 0)
    assert [{Path(each["name"]).parent.name for each in c["examples"]} for c in top] == [{c["label"]} for c in top]
    assert top[1]["examples"][0]["name"] in cli("predict", "model", photo, "--explain").out
    (row,) = csv.DictReader(io.StringIO(cli("predict", "model", photo, "--explain", "--csv").out))
    assert row["examples"].startswith("3/65.png")


def test_checking_a_model_prints_the_command_that_mends_it(cli):
    folder = write_folder("photos", [*digit_pairs([0, 1, 4], 0, 15), (digits(0, 50, 51)[0], 1)])
    (model := Model("model")).learn(folder)
    suspect = model.check().suspects[0]
    assert (suspect.source, suspect.command) == ("1/45.png", f"brickwork learn model {suspect.id} --label 0 --move")
    shutil.rmtree(folder)
    command = next(line for line in cli("check", "model").out.splitlines() if line.startswith("brickwork "))
    assert cli(*shlex.split(command)[1:]).code == 0
    assert counts(model) == {"0": 16, "1": 15, "4": 15}


def test_thumbnails_are_kept_only_while_asked_for():
    model = taught("model", POOL[:3])
    assert not any(row.thumbnail for row in model.examples())
    model.learn(list(POOL[:3]), label="x", thumbnails=True)
    model.learn([STRAY], label="y")
    assert all(row.thumbnail for row in model.examples())
    with np.load(next(model.path.glob(".brickwork/albums/y-*"))) as album:
        assert np.abs(np.asarray(Image.open(io.BytesIO(album["thumbnails"]))) - STRAY.astype(int)).mean() < 5
    model.learn([STRAY], label="y", thumbnails=False)
    assert not any(row.thumbnail for row in model.examples())


def test_a_file_that_changes_while_it_is_learned_counts_once():
    folder, model = write_folder("photos", digit_pairs([0])), Model("model")

    def finish_copying(done, total):
        write("photos/0/3.png", digits(0, 50, 51)[0])

    assert "changed while" in model.learn(folder, progress=finish_copying).skipped[0].error
    model.learn(folder)
    assert counts(model) == {"0": 10}


@pytest.mark.parametrize("tensor", ["scales", "leftovers"])
def test_a_brick_wider_than_its_vectors_could_be_is_refused_by_name(tensor):
    many = np.concatenate([digits(digit, 0, 170) for digit in range(10)])
    brick = brickfile.read(next(taught("theirs", many).path.glob("*.brick")))
    wide = Brick(brick.header, {**brick.tensors, tensor: np.full_like(brick.tensors[tensor], 80)})
    with pytest.raises(BrickworkError, match=r"wide\.brick is damaged.*wider"):
        Model("ours").assemble(write("wide.brick", brickfile.to_bytes(wide)))


def test_saving_a_classifier_renews_the_types_of_its_labels():
    vectors, targets = np.random.default_rng(0).normal(size=(20, 4)), np.arange(20) % 2
    for each in (targets, targets.astype(str), targets):
        BrickClassifier().fit(vectors, each).save("model")
        assert BrickClassifier.open("model").classes_.dtype.kind == each.dtype.kind


def test_one_step_is_taken_back_alone(shop, cli):
    before = files_of(shop)
    moved = shop.move("photos/0/0.png", "photos/0/1.png", to=1).step
    renamed = shop.rename(2, "two").step
    shop.learn(digits(7), 7)
    shop.undo(step=moved)
    assert cli("undo", "shop", "--step", renamed).code == 0
    shop.remove(7)
    assert files_of(shop) == before

    forgot = shop.forget("photos/0/0.png", "photos/0/1.png").step
    shop.learn("photos/0/1.png", 1)  # A later lesson stands.
    shop.undo(step=forgot)
    assert counts(shop) == {"0": 4, "1": 6, "2": 5}
    assert shop.undo(step=forgot).step is None
    assert refusal_of(shop.undo, step=99) == refusal_of(shop.undo, step=0) == "no_such_step"
