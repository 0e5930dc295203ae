"""No routine command undoes a decision, or loses or leaks anything."""

import functools
import json
import os
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest
from samples import (
    ROOT,
    counts,
    digit_pairs,
    digits,
    everything_in,
    files_of,
    holders,
    refusal_of,
    state,
    traces,
    write,
    write_folder,
)

from brickwork import Model
from brickwork.base import limits
from brickwork.storage.formats import brickfile
from brickwork.storage.past import history


@pytest.mark.parametrize("how", [{}, {"replace": True}, {"move": True}])
def test_learning_the_folder_again_keeps_corrections(shop, how):
    shop.forget("photos/0/0.png")
    shop.move("photos/0/1.png", to=1)
    write("photos/0/new.png", digits(0, 50, 51)[0])
    outcome = shop.learn("photos", **how)
    assert (counts(shop), outcome.held_back) == ({"0": 4, "1": 6, "2": 5}, 2)
    assert "again=True" in outcome.warnings[0]


@pytest.mark.parametrize("naming", [["photos/0", "--label", 0], ["photos", "--only", 0], ["photos"]])
def test_naming_a_label_reverses_no_correction(cli, shop, naming):
    shop.forget("photos/0/0.png")
    shop.move("photos/0/1.png", to=1)
    for dry_run in ([], ["--dry-run"]):
        refused = cli("learn", "shop", *naming, *dry_run)
        assert (refused.code, counts(shop)) == (1, {"0": 3, "1": 6, "2": 5})
    assert cli(*refused.err.split("name its file: brickwork ")[1].split()).code == 0
    assert counts(shop)["0"] == 4


@pytest.mark.parametrize("naming", [["photos/0/0.png", "photos/0/1.png", "--label", 0], ["photos", "--again"]])
def test_reversing_corrections_names_them_and_travels(cli, shop, naming):
    before, till = files_of(shop), Model("till")
    shop.forget("photos/0/0.png")
    shop.move("photos/0/1.png", to=1)
    till.sync(shop)
    for dry_run in (["--dry-run"], []):
        said = cli("learn", "shop", *naming, *dry_run).err
        assert "photos/0/0.png of '0' (forgotten)" in said and "photos/0/1.png of '0' (moved to '1')" in said
    shop.sync(till)
    till.sync(shop)
    assert files_of(shop) == files_of(till) == before


def test_the_advice_for_a_removed_label_reverses_no_other_correction(cli, shop):
    shop.forget("photos/2/10.png")
    shop.remove(2)
    assert "add --only 2" in cli("learn", "shop", "photos").err
    assert (shop.learn("photos", only=[2]).held_back, counts(shop)["2"]) == (1, 4)


def test_a_removed_label_returns_by_its_brick_and_not_by_its_model(shop):
    till = Model(shutil.copytree("shop", "till"))
    shop.remove(2)
    assert (refusal_of(shop.assemble, till), shop.labels) == ("held_back", ["0", "1"])
    shop.assemble(next(till.path.glob("2-*.brick")))
    assert files_of(shop) == files_of(till)


def test_second_tries_go_through(shop):
    shop.undo()
    shop.learn("photos")
    assert counts(shop) == {"0": 5, "1": 5, "2": 5}

    shop.remove(2)
    Path("photos/2").rename("photos/Two")
    shop.learn("photos")
    shop.forget("photos/0/0.png")
    Path("photos/0/0.png").rename("photos/1/0.png")
    shop.learn("photos")
    assert counts(shop) == {"0": 4, "1": 6, "Two": 5}

    shop.learn(sorted(Path("photos/Two").iterdir())[:2], label="Two", replace=True)
    shop.learn("photos")
    other = Model("other")
    other.assemble(shop, prefix="x")
    other.undo()
    other.assemble(shop)
    assert counts(other) == counts(shop) == {"0": 4, "1": 6, "Two": 5}


@pytest.mark.parametrize("move", [False, True])
def test_corrections_follow_a_renamed_label_and_its_photos_can_still_be_dragged(shop, move):
    shop.forget("photos/0/1.png")
    shop.rename(0, "zero")
    Path("photos/0").rename("photos/zero")
    Path("photos/zero/0.png").rename("photos/1/0.png")
    assert (shop.learn("photos", move=move).held_back, counts(shop)) == (1, {"1": 6, "2": 5, "zero": 3})


def test_a_dragged_file_can_be_dragged_back_but_an_old_copy_of_the_folder_does_not_move_it(shop):
    shutil.copytree("photos", "backup")
    Path("photos/0/0.png").rename("photos/1/0.png")
    shop.learn("photos")
    assert refusal_of(shop.learn, "backup") == "held_back"
    Path("photos/1/0.png").rename("photos/0/0.png")
    shop.learn("photos")
    assert holders(shop, "photos/0/0.png") == ["0"]


def test_a_till_does_not_bring_back_what_the_shop_removed_renamed_or_replaced(shop):
    till = Model("till")
    till.assemble(shop, mirror=True)
    till.learn(digits(1, 50, 52), label=1)
    shop.remove(2)
    shop.rename(0, "zero")
    shop.learn(digits(1, 3, 8), label=1, replace=True)
    shop.assemble(till, combine=True)
    till.assemble(shop, mirror=True)
    assert counts(shop) == counts(till) == {"1": 7, "zero": 5}


def test_a_file_dragged_to_another_folder_moves(shop):
    Path("photos/0/0.png").rename("photos/1/0.png")
    shop.learn("photos")
    assert holders(shop, "photos/1/0.png") == ["1"]
    Path("photos/2").rename("photos/two")  # Whether that is one label or two, only the user knows.
    assert (refusal_of(shop.learn, "photos"), shop.labels) == ("held_by_another", ["0", "1", "2"])
    shop.learn("photos", move=True)
    assert shop.labels == ["0", "1", "two"]


def test_a_photo_forgotten_during_a_long_run_stays_forgotten(shop):
    write("photos/2/new.png", digits(2, 50, 51)[0])

    def forget_it(done, total):
        if not done and not any(step.action == "forget" for step in shop.log()):
            Model("shop").learn("photos/2/new.png", label=2)
            Model("shop").forget("photos/2/new.png")

    shop.learn("photos", progress=forget_it)
    assert holders(shop, "photos/2/new.png") == [None]


@pytest.mark.parametrize(("label", "images"), [("zero", "photos/0"), ("KIWI", digits(8))])
def test_one_label_under_two_names_needs_a_choice(shop, label, images):
    shop.rename(1, "Kiwi")
    Model("other").learn(images, label=label)
    assert refusal_of(shop.assemble, "other", combine=True) == "label_under_two_names"
    assert shop.assemble("other", anyway=True).changes[0].action == "created"


def test_the_forgotten_list_becomes_decisions_and_albums_lose_their_paths():
    model = Model(shutil.copytree(ROOT / "tests" / "fixtures" / "beside-1-paths", "model"))
    (model.path / "private").rename(model.path / ".brickwork")
    source = write_folder("photos", digit_pairs([0, 1], 0, 3))
    before = counts(model)
    assert before == {"0": 1, "1": 4}  # One was forgotten, and one was moved.
    assert sorted(row.name for row in model.examples()) == [f"{number}.png" for number in range(1, 6)]
    assert model.learn(source, dry_run=True).held_back == 2  # It would fill in the albums.
    Model("till").sync(model)
    assert traces(model, b"/home/someone") != []
    model.rename(1, "one")
    assert traces(model, b"/home/someone") == []
    assert not (model.path / "brickwork-forgotten.json").exists()
    model.undo()
    for migrated in (model, Model("till")):
        assert (migrated.learn(source).held_back, counts(migrated)) == (2, before)
    model.undo(1)
    assert counts(model) == {"0": 3, "1": 3}


def test_the_decisions_of_format_1_still_open():
    model = Model("model")
    model.learn(digits(5), label=5)
    shutil.copy(ROOT / "tests" / "fixtures" / "decisions-1" / "brickwork-decisions.json", "model")
    assert model.learn(digit_pairs([0], 0, 3)).held_back == 2


def test_stored_decisions_that_the_history_does_not_explain_take_nothing_from_another_model():
    till, model = Model("till"), Model("model")
    till.learn(digit_pairs([0], 0, 3))
    model.learn(digits(5), label=5)
    shutil.copy(ROOT / "tests" / "fixtures" / "decisions-1" / "brickwork-decisions.json", "model")
    till.sync(model)
    assert counts(till) == {"0": 3, "5": 10}
    assert ([notice.code for notice in model.sync(till).notices], counts(model)["0"]) == (["held_back"], 1)


def test_stored_decisions_travel_unless_an_undo_wrote_them():
    """The fixture forgot 0/0.png, moved 0/1.png to 1, and undid learning 2."""
    model, till = Model(shutil.copytree(ROOT / "tests" / "fixtures" / "decisions-1-history", "model")), Model("till")
    (model.path / "private").rename(model.path / ".brickwork")
    till.learn(write_folder("photos", digit_pairs([0, 1, 2], 0, 3)))
    till.sync(model)
    assert counts(till) == {"0": 1, "1": 4, "2": 3}
    assert (model.learn("photos").held_back, counts(model)) == (2, counts(till))
    model.undo(1)
    assert counts(model) == {"0": 3, "1": 3}


def test_the_decisions_of_format_2_still_open(shop):
    shutil.copy(
        ROOT / "tests" / "fixtures" / "decisions-2" / "brickwork-decisions.json", Path(shutil.copytree("shop", "till"))
    )
    for brick in Path("till").glob("*.brick"):
        brick.unlink()
    shop.sync("till")
    assert counts(shop) == {"0": 3, "1": 5}


def test_albums_record_names_within_the_source(tmp_path):
    model = Model("model")
    model.learn(write_folder(tmp_path / "ann" / "photos", digit_pairs([0], 0, 1)))
    model.learn(write(tmp_path / "ann" / "one.png", digits(1)[0]), label=1)
    model.learn([(write(tmp_path / "ann" / "two.png", digits(2)[0]), 2)])
    assert [row.name for row in model.examples()] == ["0/0.png", "one.png", "two.png"]


# Erasing


@pytest.mark.parametrize("by", ["file", "copy", "name"])
def test_erasing_a_picture_erases_its_boxes_everywhere(by):
    model, till = Model("model", encoder="edges"), Model("till")
    model.learn(digits(0), label=0)
    scene = write("scene.png", np.hstack(digits(7)[:3]))
    model.learn(["scene.png#0,0,28,28"] + ["scene.png"] * (by != "name"), label=7)
    till.assemble(model)
    till.learn("scene.png#28,0,56,28", label=8)
    shutil.copy(scene, "copy.png")
    if by == "name":
        scene.unlink()
    model.forget("copy.png" if by == "copy" else "scene.png", erase=True)
    assert (model.labels, traces(model, b"scene")) == (["0"], [])
    if by != "name":  # Without the picture itself, only the boxes that this model held are known.
        assert model.learn("scene.png#56,0,84,28", label=9).skipped[0].code == "erased"
        till.sync(model, erase=True)
        assert (till.labels, traces(till, b"scene")) == (["0"], [])


def test_an_old_brick_with_an_erased_example_is_damage(cli, shop):
    old = files_of(shop)
    vector = shop.encode("photos/0/0.png").tobytes()
    shop.forget("photos/0/0.png", erase=True)
    for name, data in old.items():
        write(shop.path / name, data)
    assert refusal_of(shop.predict, digits(0)) == refusal_of(Model("till").assemble, shop) == "model_damaged"
    cure = cli("list", "shop").err.split("Erase again: brickwork ")[1].split("  ")[0]
    assert cli(*cure.split()).code == 0
    assert (counts(shop)["0"], traces(shop, vector)) == (4, [])
    assert all(len(brickfile.peek(file).ids) != 5 for file in shop.path.rglob("0-*.brick.old"))


def test_a_cut_off_erased_list_stops_every_change(shop):
    shop.forget("photos/0/0.png", erase=True)
    file = shop.path / "brickwork-erased.txt"
    file.write_bytes(file.read_bytes()[:-5])
    assert refusal_of(shop.learn, "photos") == "damaged_settings"


@pytest.mark.parametrize("how", ["mirror", "sync"])
def test_an_erased_label_leaves_a_till_and_its_history(shop, how):
    shop.learn(digits(7), label="Suspect")
    till = Model("till")
    till.assemble(shop, mirror=True)
    shop.remove("Suspect", erase=True)
    take = functools.partial(till.assemble, mirror=True) if how == "mirror" else till.sync
    assert [notice.code for notice in take(shop).notices] == ["erasure_not_carried_out"]
    assert till.version == shop.version
    till.undo()
    assert "Suspect" in till.labels
    assert [notice.code for notice in take(shop, erase=True).notices] == ["erased_with_other"]
    shop.sync(till)
    assert traces(till, b"Suspect") == traces(shop, b"Suspect") == []


def test_a_dry_run_says_which_steps_an_erasure_would_drop():
    model = Model("model")
    model.learn(digits(0, 0, 60), label=0, album=False)
    model.remove(0)
    before = everything_in(model)
    (notice,) = model.forget(digits(0)[0], erase=True, dry_run=True).notices
    assert (notice.code, notice.fields["steps"], everything_in(model)) == ("history_dropped", [1, 2], before)


# The history


def test_a_command_is_one_step_while_another_writes_beside_it(shop):
    others = iter(range(100))

    def teach_another(done, total):
        Model("shop").learn(digits(9, number := next(others), number + 1), label=f"other {number}")

    outcome = shop.learn(digit_pairs([3, 4, 5, 6], 0, 2), progress=teach_another)
    (step,) = [step for step in shop.log() if "3" in step.labels]
    assert (step.step, step.labels) == (outcome.step, ["3", "4", "5", "6"])
    assert shop.log()[-1].step > step.step
    assert shop.undo().warnings == []
    assert {"3", "4", "5", "6"} <= set(shop.labels)
    shop.undo(step.step - 1)
    assert not {"3", "4", "5", "6"} & set(shop.labels)


def test_routine_steps_do_not_flush_a_removal(cli, shop, monkeypatch):
    before = files_of(shop)
    monkeypatch.setattr(limits, "HISTORY_STEPS", 3)
    shop.remove(2)
    for image in digits(0, 50, 56):
        shop.learn([image], label=0)
    assert len(shop.log()) == 8  # None is 30 days old.
    monkeypatch.setattr(limits, "HISTORY_BYTES", 250_000)
    assert "would be dropped" in cli("learn", "shop", write("a.png", digits(0)[9]), "--label", 0, "--dry-run").err
    assert len(shop.log()) == 8
    assert "are dropped" in cli("learn", "shop", "a.png", "--label", 0).err
    assert len(shop.log()) < 8
    assert cli("undo", "shop", "--label", 2).code == 0
    assert counts(shop) == {"0": 12, "1": 5, "2": 5}
    assert all(files_of(shop)[name] == data for name, data in before.items() if name.startswith("2-"))
    assert (shop.examples(2)[0].name, shop.learn("photos").held_back) == ("2/10.png", 0)


def test_a_renamed_label_is_not_brought_back_beside_itself(shop):
    shop.rename(0, "zero")
    assert refusal_of(shop.undo, label=0) == "label_under_two_names"
    assert refusal_of(shop.undo, label="never") == "no_such_label"


@pytest.mark.parametrize("renamed", [False, True])
def test_a_removed_label_comes_back_after_its_name_was_used_again(shop, renamed):
    shop.remove(2)
    shop.learn(digits(2, 50, 51), label=2)
    shop.learn(digits(2, 51, 52), label=2)
    if renamed:
        shop.rename(2, "new")
    shop.undo(label=2)
    assert counts(shop) == {"0": 5, "1": 5} | ({"2": 5, "new": 2} if renamed else {"2": 7})
    assert refusal_of(shop.undo, label=2) in ("no_such_label", "label_under_two_names")


def test_what_only_the_history_knows_was_removed_stays_out(shop):
    shop.remove(2)
    for unknown_to_the_first_release in ("brickwork-decisions.json", ".brickwork/names-cleaned"):
        (shop.path / unknown_to_the_first_release).unlink()
    assert refusal_of(shop.learn, "photos") == "held_back"
    shop.configure(thumbnails=True)
    shutil.rmtree(shop.path / history.HISTORY)
    assert (shop.learn("photos").held_back, shop.labels) == (5, ["0", "1"])


def test_examples_can_be_named_by_their_rows_and_in_lists(shop):
    rows = shop.examples(0)
    shop.rename(1, "Kiwi")
    assert [notice.code for notice in shop.move(rows[0], to="kiwi").notices] == ["similar_labels"]
    shop.forget([row.id for row in rows[1:3]])
    assert counts(shop) == {"0": 2, "2": 5, "Kiwi": 5, "kiwi": 1}
    assert refusal_of(shop.configure, album="no") == "bad_option"


def test_replacing_a_damaged_brick_leaves_earlier_steps_within_reach(shop):
    before = files_of(shop)
    shop.remove(1)
    brick = next(shop.path.glob("2-*.brick"))
    whole = brick.read_bytes()
    write(brick, whole[:99])
    shop.remove(files=[brick.name])
    shop.assemble(write("whole.brick", whole))
    assert shop.undo(1).notices[0].code == "history_damaged"
    assert files_of(shop) == before


def test_a_model_of_copied_bricks_returns_to_before_its_first_step(cli, shop):
    copy = Model(shutil.copytree("shop", "copy", ignore=shutil.ignore_patterns(".*")))
    copy.remove(0)
    copy.rename(1, "one")
    assert cli(*cli("log", "copy").out.split("brickwork ")[-1].split()).code == 0
    assert files_of(copy) == files_of(shop)


def test_undoing_a_rename_reads_only_its_own_brick(shop, monkeypatch):
    shop.rename(1, "one")
    read, files = brickfile.read, []
    monkeypatch.setattr(brickfile, "read", lambda file: files.append(file.name) or read(file))
    Model("shop").undo()
    assert [name[:2] for name in files] == ["1-"]


@pytest.mark.parametrize("with_history", [True, False])
def test_a_stale_journal_hides_and_deletes_nothing(shop, with_history):
    brick = next(shop.path.glob("1-*.brick")).name
    record = f"{history.folder_of(2)}/step.json"
    stale = {"moves": {brick: None, record: "abc"}, "replaced": {brick: "0" * 16}}
    shop.rename(1, "one")
    shop.undo()
    if not with_history:
        shutil.rmtree(shop.path / history.HISTORY)
    write(shop.path / ".brickwork" / "journal", json.dumps(stale["moves"] if with_history else stale).encode())
    assert shop.labels == ["0", "1", "2"]
    shop.remove(2)
    assert shop.labels == ["0", "1"]


# Other losses and leaks


@pytest.mark.parametrize("asked", [None, True])
def test_a_running_learn_does_not_turn_thumbnails_on_again(shop, asked):
    shop.configure(thumbnails=True)

    def turn_them_off(done, total):
        if done == total:
            Model("shop").configure(thumbnails=False)

    shop.learn(digit_pairs([5, 6]), thumbnails=asked, progress=turn_them_off)
    assert not shop.describe().thumbnails
    assert not any(row.thumbnail for row in shop.examples())


def test_cut_off_settings_stop_predictions(shop):
    shop.calibrate(digit_pairs([0, 1, 2], 20, 30))
    file = shop.path / "brickwork-settings.json"
    file.write_bytes(file.read_bytes()[:-20])
    assert refusal_of(shop.predict, digits(0)) == "model_damaged"


def test_a_calibration_lapses_when_the_model_has_changed_much(shop):
    shop.calibrate(digit_pairs([0, 1, 2], 20, 30), keep=0.5)
    plain = Model(shutil.copytree("shop", "plain", ignore=shutil.ignore_patterns("*settings*")))
    queries = [image for image, _ in digit_pairs([0, 1, 2], 40, 50)]

    def flags(model):
        return [answer.unknown for answer in model.predict(queries)]

    assert flags(shop) != flags(plain)
    for model in (shop, plain):
        model.learn(digit_pairs([5, 6], 0, 5))
    assert (flags(shop), shop.version, shop.describe().tolerance) == (flags(plain), plain.version, None)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_tightened_permissions_last(shop):
    def modes(pattern):
        return {stat.S_IMODE(file.stat().st_mode) for file in shop.path.rglob(pattern) if file.suffix != ".new"}

    for file in shop.path.rglob("0-*"):
        file.chmod(0o600)
    shop.learn(digits(0, 50, 51), label=0)
    shop.rename(0, "zero")
    assert modes("zero-*") == {0o600}
    shop.undo()
    assert modes("0-*") == {0o600}


@pytest.mark.parametrize("fate", ["cut off", "missing"])
def test_replace_does_not_drop_what_is_only_unreadable(shop, fate):
    photos = sorted(Path("photos/0").iterdir())
    write("list.csv", "".join(f"{line}\n" for line in ["path,label", *(f"{photo},0" for photo in photos)]).encode())
    photos[0].unlink() if fate == "missing" else write(photos[0], photos[0].read_bytes()[:60])
    assert (refusal_of(shop.learn, "list.csv", replace=True), counts(shop)["0"]) == ("would_lose_example", 5)
    assert shop.learn("list.csv", replace=True, anyway=True).changes[0].examples == 4


def test_nothing_is_written_among_the_photos(cli, shop):
    write_folder("more", digit_pairs([0], 50, 52))
    before = sorted(Path("photos").rglob("*"))
    assert "--anyway" in cli("learn", "photos", "more").err
    assert "--anyway" in cli("sort", "more", "--model", "shop", "--into", "photos").err
    assert sorted(Path("photos").rglob("*")) == before


# Waivers


def test_a_waiver_that_names_nothing_never_covers_a_loss_beside_something_else(cli, shop):
    blank = write("blank.png", np.zeros((28, 28), np.uint8))
    command = ["learn", "shop", blank, "--label", "nothing", "--no-album"]
    before = state(shop)
    refused = cli(*command, "--anyway")
    assert (refused.code, state(shop)) == (1, before)
    assert cli(*command, *refused.err.split("that you mean: ")[1].split()).code == 0
    assert (counts(shop)["nothing"], shop.describe().albums) == (1, False)


def test_a_waiver_that_names_one_refusal_covers_no_other(shop, monkeypatch):
    monkeypatch.setattr(limits, "ALBUM_EXAMPLES", 5)
    blank = np.zeros((28, 28), np.uint8)
    assert refusal_of(shop.learn, [blank], label=0, anyway="featureless") == "album_would_go"
    assert refusal_of(shop.learn, [blank], label=0, anyway=True) == "waiver_unclear"
    assert all(row.name for row in shop.examples())


def test_a_label_of_blank_pictures_is_skipped_and_the_rest_is_taught(shop):
    write("photos/blank/1.png", np.zeros((28, 28), np.uint8))
    write("photos/7/1.png", digits(7)[0])
    assert [row.code for row in shop.learn("photos").skipped] == ["featureless"]
    assert shop.labels == ["0", "1", "2", "7"]
