"""The log, undoing, erasing, and keeping models alike."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from samples import (
    ROOT,
    counts,
    digit_pairs,
    digits,
    distances,
    everything_in,
    files_of,
    refusal_of,
    state,
    traces,
    write,
    write_folder,
)

from brickwork import BrickworkError, Model
from brickwork.base import limits

QUERIES = digits(9, 0, 2)


def test_every_change_is_a_step_and_each_can_be_returned_to(cli, model, folders):
    Model("other").learn(digit_pairs([4, 6], 50, 55))
    states = [state(model)]
    for command in (
        ["learn", "model", folders / "test", "--thumbnails"],
        ["forget", "model", folders / "train" / "0" / "0.png"],
        ["rename", "model", 0, "zero"],
        ["assemble", "model", "other", "--combine"],
        ["learn", "model", folders / "test", "--only", 1, "--replace"],
        ["remove", "model", 2, 3],
        ["assemble", "model", "other", "--mirror", "--anyway"],
    ):
        before = everything_in(model)
        assert (cli(*command, "--dry-run").code, everything_in(model)) == (0, before)
        assert cli(*command).code == 0
        states.append(state(model))
        assert cli("log", "model", "--json").json()[-1]["version"] == model.version
    assert [s.action for s in model.log()] == [
        "learn",
        "learn",
        "forget",
        "rename",
        "assemble",
        "learn",
        "remove",
        "mirror",
    ]
    assert "remove; '2', '3'; 60 examples dropped" in cli("log", "model").out
    assert (cli("undo", "model", "--dry-run").code, state(model)) == (0, states[-1])
    for expected in states[-2::-1]:
        assert model.undo().notices == []
        assert state(model) == expected
    for step in (8, 3, 6):
        model.undo(step)
        assert state(model) == states[step - 1]
    model.undo(0)
    assert model.labels == []
    assert "no step left" in cli("undo", "model").err
    assert "no step 99" in cli("undo", "model", "--to", 99).err


def test_a_run_that_changes_nothing_is_no_step(model, folders):
    assert model.learn(folders / "train").step is None
    assert (model.assemble(folders / "model").step, model.remove("absent").step, len(model.log())) == (None, None, 1)


def test_replacing_says_what_it_dropped_and_how_to_undo_it(cli, model):
    said = cli("learn", "model", write("a.png", digits(0)[0]), "--label", 1, "--replace").err
    assert "dropped 20 examples. To take that back: brickwork undo model" in said


def test_bricks_copied_by_hand_survive_an_undo_and_are_never_doubled(model):
    Model("other").learn(digit_pairs([1, 7], 50, 55))
    model.remove(1)
    for number, file in enumerate(Path("other").glob("*.brick")):
        shutil.copy(file, f"model/copy-{number}.brick")
    model.undo()
    assert counts(model) == {**dict.fromkeys("01234", 20), "7": 5}


@pytest.mark.parametrize(("limit", "value"), [("HISTORY_STEPS", 3), ("HISTORY_BYTES", 380_000)])
def test_the_history_is_bounded(model, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    monkeypatch.setattr(limits, "HISTORY_DAYS", -1 if limit == "HISTORY_STEPS" else 30)
    for image in digits(0, 50, 56):
        model.learn([image], label=0)
    assert [step.step for step in model.log()] == [5, 6, 7]
    with pytest.raises(BrickworkError, match="--to 4"):
        model.undo(2)
    model.undo(4)
    assert counts(model)["0"] == 23


@pytest.mark.parametrize("forgotten_first", [False, True])
@pytest.mark.parametrize("others", [5, 60])
def test_erasing_leaves_no_name_vector_or_thumbnail_and_keeps_the_history(cli, others, forgotten_first):
    photo, model, never = write("secret-face.png", digits(7)[0]), Model("model"), Model("never")
    model.learn([photo], label="alone", thumbnails=True)
    with np.load(next(model.path.glob(".brickwork/albums/*"))) as album:
        needles = [b"secret-face", album["vectors"].tobytes(), album["thumbnails"].tobytes()]
    model.learn([photo, *digits(0, 0, others)], label="a")
    model.rename("a", "b")
    model.learn(digits(0, 100, 103), label="b")
    if forgotten_first:
        model.forget(photo)
    assert all(traces(model, needle) for needle in needles)
    if others > 5:
        photo.unlink()  # Then it is known by its recorded name.
    assert cli("forget", "model", photo, "--erase").code == 0
    assert traces(model, *needles) == []
    model.undo(2)
    never.learn(digits(0, 0, others), label="a")
    assert files_of(model) == files_of(never)

    refused = cli("learn", "model", write(photo, digits(7)[0]), "--label", "a")
    assert (refused.code, counts(model), traces(model, *needles)) == (0, {"a": others}, [])
    line, _, erased = refused.err.partition("delete the line ")[2].split()[:3]
    Path(erased).write_text(Path(erased).read_text().replace(line, ""))
    assert model.learn(photo, label="a").changes[0].added == 1


def test_steps_that_cannot_be_cleaned_are_dropped(caplog):
    (model := Model("model")).learn(digits(0, 0, 60), label=0, album=False)
    model.remove(0)
    model.learn(digits(1), label=1)
    model.forget(digits(0)[0], erase=True)
    assert [step.step for step in model.log()] == [3, 4]
    assert "oldest 2 steps" in caplog.text
    assert not list(model.path.rglob("0-*"))


@pytest.mark.parametrize("removed_first", [False, True])
def test_erasing_a_label_leaves_nothing_of_it(cli, model, removed_first):
    model.learn(write_folder("private", [(image, "Suspect") for image in digits(7)]), thumbnails=True)
    model.rename("Suspect", "Culprit")
    model.forget("private/Suspect/0.png", erase=removed_first)
    model.learn(digits(8), label=8)
    if removed_first:
        model.remove("Culprit")
    assert cli("remove", "model", "Culprit", "--erase").out == "Erased Culprit.\n"
    assert traces(model, b"Suspect", b"Culprit", *(vector.tobytes() for vector in model.encode(digits(7)))) == []
    for step in (2, 3, 5):
        model.undo(step)
        assert model.labels == list("012348" if step == 5 else "01234")


def test_a_mirror_writes_only_what_differs_and_never_lifts_an_erasure(cli, model, folders):
    (till := Model("till")).assemble(model, mirror=True)
    assert "The same answers" in cli("diff", "till", "model").out
    till.learn(digits(9), label=9)
    model.remove(4)
    model.forget(folders / "train" / "0" / "0.png")
    model.learn(digits(1, 50, 52), label=1, thumbnails=True)
    difference = cli("diff", "till", "model", "--json").json()
    assert [(d["label"], d["status"], d["shared"]) for d in difference["labels"]] == [
        ("0", "other examples", 19),
        ("1", "other examples", 20),
        ("4", "only here", 0),
        ("9", "only here", 0),
    ]
    assert (difference["same"], difference["settings"]) == (False, ["thumbnails"])
    untouched = {file: file.stat().st_ino for file in till.path.rglob("[23]-*") if "history" not in file.parts}
    assert "10 examples that only this model has" in cli("assemble", "till", "model", "--mirror").err
    till.assemble(model, mirror=True, anyway=True)
    assert (state(till), till.version) == (state(model), model.version)
    assert untouched == {file: file.stat().st_ino for file in untouched}
    assert till.assemble(model, mirror=True).step is None

    model.forget(folders / "train" / "2" / "40.png", erase=True)
    till.assemble(model, mirror=True, erase=True)
    assert traces(till, b"2/40.png") == []
    till.forget(folders / "train" / "3" / "60.png", erase=True)
    assert "erased" in cli("assemble", "till", "model", "--mirror").err
    assert counts(till)["3"] == 19


def test_the_version_is_shown_wherever_a_model_is(cli, model, folders):
    assert {row["version"] for row in cli("list", "model", "--json").json()} == {model.version}
    assert model.evaluate(folders / "test", report="report.html").version == model.version
    assert model.version in Path("report.html").read_text(encoding="utf-8")
    model.export("model.onnx")
    assert model.version.encode() in Path("model.onnx").read_bytes()
    assert Model(shutil.copytree("model", "copy", ignore=shutil.ignore_patterns(".*"))).version == model.version


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:200] + data[200:].lower()]
)
def test_damage_beside_the_bricks_changes_no_distance_and_raises_only_our_errors(cli, folders, damage):
    (model := Model("model")).learn(folders / "train", only=[0, 1], thumbnails=True)
    model.forget(folders / "train" / "0" / "0.png")
    expected, before = distances(model, QUERIES), files_of(model)
    for name, data in everything_in(model).items():
        if not name.endswith(".brick"):
            shutil.rmtree("work", ignore_errors=True)
            write(Path(shutil.copytree("model", "work"), name), damage(data))
            if name == "brickwork-settings.json" and damage(data) != data:
                assert "Mend it, or delete it" in cli("predict", "work", folders / "test").err
                continue
            assert distances(Model("work"), QUERIES) == expected
            assert {cli(command, "work").code for command in ("log", "examples", "check")} == {0}
            assert cli("undo", "work").code == 0 or files_of(Model("work")) == before
            counts(Model("work"))
    shutil.rmtree("model/.brickwork")
    assert (distances(Model("model"), QUERIES), model.log()) == (expected, [])


def test_a_strangers_journal_reaches_no_file_but_the_models(model):
    outside = write("outside.brick", b"mine")
    write("model/.brickwork/journal", b'{".brickwork/../../outside.brick": null}')
    model.remove(0)
    assert outside.exists()


def test_the_albums_history_and_settings_of_format_1_still_open():
    model = Model(shutil.copytree(ROOT / "tests" / "fixtures" / "beside-1", "model"))
    (model.path / "private").rename(model.path / ".brickwork")
    assert [row.name for row in model.examples() if row.thumbnail] == ["#2", "#3"]
    assert [step.action for step in model.log()] == ["learn", "forget", "erase"]
    assert model.learn(digits(0, 1, 2), label=0).skipped
    model.undo(1)
    assert counts(model) == {"0": 3}


def test_an_erased_label_stays_out_and_takes_the_history_of_its_moved_photos_with_it(model):
    model.learn(face := write("secret-face.png", digits(7)[0]), label=0)
    model.learn([face, *digits(7, 1, 4)], label="Suspect", move=True)
    model.learn(shared := write("shared.png", digits(8)[0]), label="Suspect")
    model.learn(shared, label=1)
    (till := Model("till")).assemble(model, mirror=True)
    model.remove("Suspect", erase=True)
    assert traces(model, b"secret-face") == []
    assert [row.label for row in model.examples(face, shared)] == [None, "1"]
    assert refusal_of(model.assemble, till, combine=True) == "held_back"
    assert model.examples(face)[0].label is None
    till.assemble(model, mirror=True, erase=True)
    assert traces(till, b"secret-face") == []


def test_erasing_a_label_spares_the_one_that_had_its_name_before(model):
    before = files_of(model)
    model.rename(0, "zero")
    model.learn(digits(7), label=0)
    model.remove(0, erase=True)
    model.undo(1)
    assert files_of(model) == before


@pytest.mark.parametrize("fate", ["whole", "damaged", "deleted"])
def test_erasing_reaches_the_album_whatever_became_of_the_brick(model, fate):
    model.learn(write("secret-face.png", digits(7)[0]), label="Suspect")
    brick = next(model.path.glob("*uspect*.brick"))
    if fate == "deleted":
        brick.unlink()
        model.remove("Suspect", erase=True)
    else:
        brick.write_bytes(brick.read_bytes()[: None if fate == "whole" else 20])
        model.remove(files=[brick.name], erase=True)
    assert traces(model, b"secret-face") == []


def test_an_empty_argument_is_not_the_current_folder(cli, model):
    before = state(model)
    assert "empty text" in cli("forget", "model", "", "--erase").err
    assert state(model) == before


def test_an_edited_step_or_a_stray_folder_blocks_no_erasure(model, folders):
    record = next(model.path.rglob("step.json"))
    record.write_text(record.read_text().replace('"labels": [', '"labels": null, "time": ['))
    (model.path / ".brickwork" / "albums" / "old").mkdir()
    model.forget(folders / "train" / "0" / "0.png", erase=True)
    assert counts(model)["0"] == 19


def test_lessons_can_share_a_step_while_it_is_the_latest(model):
    step = model.learn(digits(5), label=5).step
    assert model.learn(digits(6), label=6, step=step).step == step
    model.remove(0)
    assert model.learn(digits(7), label=7, step=step).step == step + 2
    model.undo(step)
    assert model.labels == list("0123456")


def test_turning_albums_off_takes_out_those_that_there_are(model):
    with pytest.raises(BrickworkError, match="anyway=True"):
        model.learn(digits(5), label=5, album=False)
    model.learn(digits(5), label=5, album=False, anyway=True)
    assert {row.name for row in model.examples()} == {None}


def test_a_step_keeps_of_an_album_only_what_it_changed():
    model = Model("model")
    pictures = np.random.default_rng(0).integers(0, 256, (600, 28, 28), np.uint8)
    model.learn(pictures, label="noise")
    before = state(model)
    for picture in pictures[:3]:
        model.forget(picture)
    model.learn(pictures[:1], label="noise")
    (album,) = model.path.glob(".brickwork/albums/*")
    kept = sum(file.stat().st_size for file in model.path.rglob("*.album.old"))
    assert kept < album.stat().st_size / 50
    model.undo(1)
    assert state(model) == before
