"""Noticing what is new: `calibrate` and `sort`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from samples import counts, digit_pairs, digits, write, write_folder

import brickwork
from brickwork import BrickworkError, Model


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def test_a_calibration_keeps_its_share_of_other_images_wherever_the_model_is_used(model, cli):
    pairs = digit_pairs(range(5), 30, 170)
    write_folder("fresh", pairs[::2] + digit_pairs([7]))
    result = cli("calibrate", "model", "fresh", "--keep", 0.8, "--json").json()
    assert (result["no_brick_count"], result["no_brick_unknown_rate"]) == (10, 1)
    assert Model("model").evaluate(pairs[1::2]).unknown_rate == pytest.approx(0.2, abs=0.06)
    assert model.evaluate(pairs[1::2], tolerance=100).unknown_rate == 0
    Model("till").assemble(model, mirror=True)
    assert Model("till").version == model.version == result["version"]
    model.undo()
    assert model.describe().tolerance is None


def test_the_export_has_the_calibrated_tolerance(model):
    import onnxruntime

    model.calibrate(digit_pairs(range(5), 30, 40), keep=0.5)
    model.export("model.onnx")
    images = digits(3, 50, 90)
    (unknown,) = onnxruntime.InferenceSession("model.onnx").run(["unknown"], {"images": images[..., None]})
    assert unknown.tolist() == [answer.unknown for answer in model.predict(list(images))]
    assert 0 < unknown.mean() < 1


def test_calibrate_says_when_it_cannot_know(model, folders):
    with pytest.raises(BrickworkError, match="no fresh image"):
        model.calibrate(folders / "train")
    assert "too few" in " ".join(model.calibrate(folders / "test").warnings)
    assert not model.predict(digits(0, 0, 1))[0].warnings
    model.learn(digit_pairs([5, 6, 7]))
    assert "changed much" in model.predict(digits(0, 0, 1))[0].warnings[0]


def test_a_pile_is_sorted_named_and_learned(model, cli):
    write_folder("pile", digit_pairs([0], 40, 50) + digit_pairs([7], 0, 25) + digit_pairs([6], 0, 15))
    before = contents("pile")
    rows = cli("sort", "pile", "--model", "model", "--into", "sorted", "--groups", 2, "--json").lines()
    for group, digit in ((1, "7"), (2, "6")):
        assert {Path(row["source"]).parent.name for row in rows if row["group"] == group} == {digit}
    copies = contents("sorted")
    assert cli("sort", "pile", "--model", "model", "--into", "sorted", "--groups", 2).code == 0
    assert (contents("sorted"), contents("pile")) == (copies, before)
    Path("sorted/group-001").rename("sorted/seven")
    model.learn("sorted")
    assert model.labels == ["0", "1", "2", "3", "4", "seven"]
    assert model.predict(digits(7, 60, 61))[0].label == "seven"


@pytest.mark.parametrize("label", ["a/b", "..", "CON", "unsure", "group-001", "50%", "x" * 300, "猫?"], ids=ascii)
def test_any_label_comes_back_from_its_folder(model, label):
    model.rename("0", label)
    files = [write(f"{folder}/same.png", digits(0)[at]) for at, folder in enumerate("ab")]
    model.sort(files, into="sorted")
    Model("again").learn("sorted")
    assert counts(Model("again")) == {label: 2}


def test_with_no_model_everything_is_grouped_and_an_unreadable_file_keeps_its_line(cli):
    write(write_folder("pile", digit_pairs([0], 0, 30) + digit_pairs([4], 0, 20)) / "4" / "zz.png", b"junk")
    *rows, bad = cli("sort", "pile", "--groups", 2, "--json").lines()
    assert [row["group"] for row in rows] == [1] * 30 + [2] * 20
    assert "error" in bad
    assert [row.group for row in brickwork.sort([digits(0)[0]] * 3)] == [1, 1, 1]


def test_tables_put_the_least_sure_first_and_give_a_stranger_no_percentage(model, cli, folders):
    shutil.copytree(folders / "test", "pile")
    write_folder("pile", digit_pairs([8, 9], 0, 60))
    statuses = [line.split(",")[1] for line in cli("sort", "pile", "--model", "model", "--csv").out.splitlines()[1:]]
    assert statuses == sorted(statuses, key=["unsure", "sure", "unknown"].index)
    assert len(set(statuses)) == 3
    write("noise.png", np.random.default_rng(0).integers(0, 255, (28, 28), np.uint8))
    assert "%" not in cli("predict", "model", "noise.png").out
    assert json.loads(cli("predict", "model", "noise.png", "--json").out)["unknown"]
