"""Near copies count once, and pictures that are only alike do not."""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors
from PIL import Image, ImageDraw
from samples import counts, digit_pairs, digits, distances, encoded, files_of, shapes, washer, write, write_folder

import brickwork
from brickwork import BrickworkError, Model

KINDS = ("ellipse", "rectangle", "pieslice")


def burst(pixels, count=5):
    """Saved again, resized, and shifted by up to 2%."""
    picture = Image.fromarray(pixels)
    shifted = [picture.crop((n, n % 3, 314 + n, 238 + n % 3)) for n in range(count - 1)]
    return [encoded(each, "JPEG", quality=80) for each in (picture.resize((200, 150)), *shifted)]


@pytest.fixture
def bursts(tiny_encoder):
    model = Model("bursts", encoder=tiny_encoder)
    model.learn([(picture, kind) for kind in KINDS for picture in (shapes(kind)[0], *burst(shapes(kind)[0]))])
    return model


def test_a_burst_teaches_what_one_photo_does(bursts, tiny_encoder):
    alone = Model("alone", encoder=tiny_encoder)
    alone.learn([(shapes(kind)[0], kind) for kind in KINDS])
    assert counts(bursts) == dict.fromkeys(KINDS, 6)
    new = [picture for kind in KINDS for picture in shapes(kind, 1, 4)]
    remoteness = [[row.remoteness for row in model.predict(new)] for model in (bursts, alone)]
    assert remoteness[0] == pytest.approx(remoteness[1], abs=0.05)
    with safetensors.safe_open(next(bursts.path.glob("*.brick")), "numpy") as brick:
        assert (brick.get_tensor("counts").tolist(), json.loads(brick.metadata()["brickwork"])["format"]) == ([1], 3)


def test_a_brick_of_near_copies_depends_only_on_its_examples(bursts, tiny_encoder):
    other = Model("other", encoder=tiny_encoder)
    for kind in KINDS:
        for picture in reversed([shapes(kind)[1], shapes(kind)[0], *burst(shapes(kind)[0])]):
            other.learn([picture], kind)
        other.forget(shapes(kind)[1])
    assert files_of(other) == files_of(bursts)


def test_a_lone_brick_of_near_copies_can_still_be_taught_and_corrected(bursts, tiny_encoder):
    lone = Model("lone", encoder=tiny_encoder)
    lone.assemble(list(bursts.path.glob("*.brick")))
    for model in (lone, bursts):
        model.learn(shapes("ellipse", 1, 3), "ellipse")
    pictures = shapes("ellipse", 3, 5)
    assert distances(lone, pictures)[0] == pytest.approx(distances(bursts, pictures)[0], rel=1e-3)
    lone.forget(shapes("ellipse")[0])
    assert counts(lone)["ellipse"] == 7


def test_check_holds_near_copies_out_together(bursts):
    with pytest.raises(BrickworkError, match="Near copies"):
        bursts.check()
    bursts.learn(shapes("ellipse", 1, 4), "ellipse")
    result = bursts.check()
    assert (result.count, result.near_copy_count) == (4, 15)
    assert "'pieslice', 'rectangle' cannot be tested" in result.warnings[0]


def test_evaluate_and_calibrate_leave_out_copies_of_what_was_taught(cli, model, folders):
    for number, (image, digit) in enumerate(digit_pairs(range(5), 0, 4)):
        write(f"copies/{digit}/{number}.jpg", encoded(image, "JPEG", quality=90))
    result = cli("evaluate", "model", "copies", "--report", "report.html", "--json").json()
    assert (result["near_copy_count"], result["count"], result["accuracy"]) == (20, 0, None)
    with pytest.raises(BrickworkError, match="no fresh image"):
        model.calibrate("copies")
    mixed = ["copies", folders / "test", write_folder("same", digit_pairs([0], 0, 2))]
    for result in (model.evaluate(mixed), model.calibrate(mixed)):
        assert (result.near_copy_count, result.count) == (22, 50)
    assert model.evaluate(folders / "train").learned_count == 100


def with_animal(pixels, left):
    picture = Image.fromarray(pixels)
    ImageDraw.Draw(picture).ellipse((left, 190, left + 14, 200), (30, 20, 10))
    return np.asarray(picture)


def with_grain(part, seed):
    """Each part's own surface, under one fixed camera."""
    grain = Image.fromarray(np.random.default_rng(seed).normal(0, 9, (40, 40)).astype("f4")).resize(part.shape[:2])
    return (part + (part > 100) * np.asarray(grain)[:, :, None]).clip(0, 255).astype(np.uint8)


def test_pictures_that_are_only_alike_stay_distinct(tiny_encoder):
    scene = shapes("ellipse")[0]
    animals = [(with_animal(scene, left), "animal") for left in range(40, 280, 40)]
    parts = [(with_grain(washer(0), seed), "part") for seed in range(8)]
    assert brickwork.check(animals + parts, encoder=tiny_encoder).near_copy_count == 0
    assert brickwork.check(digit_pairs([0, 1], 0, 170)).near_copy_count == 0


def test_a_slow_pan_is_not_one_photo(tiny_encoder):
    wide = np.hstack(shapes("ellipse", 0, 2))
    frames = [(wide[:, left : left + 320], "pan") for left in range(0, 200, 4)]
    result = brickwork.check([*frames, (shapes("rectangle")[0], "other")], encoder=tiny_encoder)
    assert 5 <= result.count <= 25


def test_an_erased_examples_sketch_is_gone(model):
    picture = write("new.png", digits(0, 40, 41)[0])
    model.learn(picture, "0")
    with np.load(next(Path("model/.brickwork/albums").glob("0-*"))) as album:
        row = album["ids"].tolist().index(int(model.examples(picture)[0].id, 16))
        sketch = album["sketches"].reshape(21, -1)[row].tobytes()
    model.forget(picture, erase=True)
    assert not [file for file in model.path.rglob("*") if file.is_file() and sketch in file.read_bytes()]
