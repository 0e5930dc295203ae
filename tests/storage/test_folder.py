"""The model folder under damage, strangers, kills and several writers."""

import dataclasses
import hashlib
import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors
from samples import ROOT, counts, digit_pairs, digits, files_of, write, write_folder

from brickwork import BrickworkError, Model
from brickwork.bricks.brick import Brick
from brickwork.storage.formats import brickfile

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def brick_of(model, label):
    return next(model.path.glob(f"{label}-*.brick"))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-100], "should have"),
        (lambda data: b"", "cut off"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        (lambda data: data.replace(b'label\\":\\"2', b'label\\":\\"9'), "checksum"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"),
        (lambda data: data.replace(b'format\\":1', b'format\\":7'), "Upgrade"),
    ],
)
def test_a_damaged_brick_is_named_and_the_folder_can_be_mended(cli, model, damage, message):
    photo, file = write("photo.png", digits(0)[0]), brick_of(model, 2)
    file.write_bytes(damage(file.read_bytes()))
    refused, listed = cli("predict", "model", photo), cli("list", "model", "--json")
    assert refused.code == 1
    assert all(part in said for part in (file.name, message) for said in (refused.err, listed.err))
    assert len(listed.json()) == 4
    assert cli("remove", "model", "4", "--file", file.name).code == 0
    assert cli("predict", "model", photo).code == 0


def test_two_files_for_one_label_name_both_and_the_cure(cli, model):
    original = brick_of(model, 1)
    shutil.copy(original, model.path / "copy.brick")
    message = cli("predict", "model", write("photo.png", digits(0)[0])).err
    assert original.name in message
    assert cli(*message.split("brickwork ")[-1].split()).out == "Removed copy.brick.\n"
    assert len(counts(model)) == 5


@pytest.mark.parametrize(
    "change",
    [
        {"means": np.full((1, 1104), np.nan, np.float32)},
        {"means": np.full((1, 1104), 1e30, np.float32)},
        {"means": np.zeros((1, 5), np.float32)},
        {"counts": np.array([10**12])},
        {"hashes": np.zeros(20, np.uint64)},
        {"surprise": np.zeros(1, np.float32)},
    ],
)
def test_a_strangers_numbers_are_checked_even_under_a_good_checksum(model, change):
    brick = brickfile.read(brick_of(model, 0))
    file = write("theirs.brick", brickfile.to_bytes(Brick(brick.header, {**brick.tensors, **change})))
    with pytest.raises(BrickworkError, match=r"theirs\.brick is damaged"):
        Model("ours").assemble(file)


def test_a_strangers_brick_cannot_steer_a_write_or_a_download(model, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *a, **k: pytest.fail("It downloaded."))
    brick = brickfile.read(brick_of(model, 0)).renamed("../../escaped")
    recipe = brick.header.recipe
    recipe = dataclasses.replace(recipe, encoder=dataclasses.replace(recipe.encoder, name="stranger/model"))
    ours = Model("deep/ours")
    ours.assemble(
        write(
            "theirs.brick", brickfile.to_bytes(Brick(dataclasses.replace(brick.header, recipe=recipe), brick.tensors))
        )
    )
    assert [file.parent for file in tmp_path.rglob("*escaped*.brick")] == [tmp_path / "deep" / "ours"]
    with pytest.raises(BrickworkError, match="with `encoder`"):
        ours.predict(digits(0))


def test_reading_writes_nothing_and_removing_deletes_only_bricks(model):
    (model.path / ".brickwork.lock").unlink(missing_ok=True)
    notes, outside = write(model.path / "notes.txt", b"mine"), write("outside.brick", b"mine")
    model.path.chmod(0o555)
    before = model.path.stat().st_mtime_ns
    assert model.predict(digits(0))[0].label == "0"
    assert model.path.stat().st_mtime_ns == before
    model.path.chmod(0o755)
    for name in ("notes.txt", "../outside.brick"):
        with pytest.raises(BrickworkError, match="not a brick file"):
            model.remove(files=[name])
    model.remove(*model.labels)
    assert notes.exists()
    assert outside.exists()


def test_another_program_can_read_a_brick_from_the_documented_format(model):
    def canonical(value):
        return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()

    with safetensors.safe_open(brick_of(model, 3), "numpy") as file:
        metadata = json.loads(file.metadata()["brickwork"])
        checksum = metadata.pop("checksum")
        digest = hashlib.sha256(canonical(metadata))
        for name in sorted(file.keys()):
            digest.update(canonical([name, file.get_slice(name).get_dtype(), file.get_slice(name).get_shape()]))
            digest.update(file.get_tensor(name).tobytes())
    assert (metadata["format"], metadata["label"], digest.hexdigest()) == (1, "3", checksum)


def scenario(*arguments):
    script = ROOT / "tests" / "upheaval.py"
    return subprocess.Popen([sys.executable, script, *map(str, arguments)], stdout=subprocess.PIPE, text=True)


@posix_only
@pytest.mark.slow
@pytest.mark.parametrize(
    "job", ["learn", "assemble", "rename", "remove", "forget", "erase", "move", "mirror", "sync", "undo"]
)
def test_killed_at_every_file_operation_the_model_opens_and_the_job_finishes(job):
    Model("model").learn(digit_pairs([0, 1, 2], 0, 3))
    write_folder("wrong", digit_pairs([0, 1], 50, 51))
    Path("wrong/0/0.png").rename("wrong/0/secret.png")
    Model("model").learn("wrong")
    write_folder("more", digit_pairs([2, 5], 50, 52))
    Model("other").learn(digit_pairs([2, 6], 60, 62))
    assert int(scenario("kills", job).communicate()[0]) >= 10


def test_a_prediction_never_sees_half_a_mirror_or_undo(model):
    Model("other").learn(digit_pairs(range(2, 9), 50, 53))
    whole, seen, flipping = [counts(model), counts(Model("other"))], [], scenario("flip")
    try:
        while sum(one != other for one, other in itertools.pairwise(seen)) < 30 and flipping.poll() is None:
            seen.append({brick.label: brick.examples for brick in model.predictor()._frozen().assembly.bricks})
            assert seen[-1] in whole
    finally:
        Path("stop").touch()
    assert flipping.wait() == 0


@posix_only
@pytest.mark.parametrize("arguments", ["learn model more", "assemble model other --replace", "rename model 1 one"])
def test_a_full_disk_leaves_the_bricks_whole(cli, model, arguments):
    import resource

    write_folder("more", digit_pairs([4], 50, 55))
    Model("other").learn(digit_pairs([4], 60, 70))
    before, limit = files_of(model), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limit[1]))
    try:
        finished = cli(*arguments.split())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert finished.code == 1
    assert "Free some space" in finished.err
    assert files_of(model) == before
    assert not list(model.path.glob(".brickwork/staged/*"))
    assert cli(*arguments.split()).code == 0
    assert files_of(model) != before


def test_several_processes_teach_one_label_and_a_reader_sees_whole_bricks(model):
    teachers = [scenario("teach", number) for number in range(3)]
    for teacher in teachers:
        teacher.stdout.readline()
    Path("go").touch()
    seen = []
    while any(teacher.poll() is None for teacher in teachers):
        assert model.predict(digits(0, 0, 1))[0].label == "0"
        seen.append(counts(model).get("shared", 0))
    assert [teacher.wait() for teacher in teachers] == [0, 0, 0]
    assert seen == sorted(seen)
    assert counts(model)["shared"] == 3 * 40
