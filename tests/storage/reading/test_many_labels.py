"""A model of over a thousand labels shortlists them, and keeps what it derives. Neither may change an answer."""

import gc
import shutil
import subprocess
import sys

import numpy as np
import pytest
from samples import digit_pairs, digits

from brickwork import BrickClassifier, Model
from brickwork.bricks import closed_form
from brickwork.bricks.closed_form.whitening import Whitening
from brickwork.storage.formats import brickfile

LABELS = 1010


def clusters(values):
    """Most labels are small, and two have several cells."""
    random = np.random.default_rng(0)
    targets = np.concatenate([np.arange(LABELS).repeat(4), np.arange(2).repeat(350)])
    centres, sizes = random.normal(size=(LABELS, values)), np.geomspace(1e-3, 1e3, values)
    vectors = centres[targets] + 0.7 * random.normal(size=(len(targets), values))
    queries = centres[:300] + random.normal(size=(300, values))
    return vectors * sizes, targets, queries * sizes


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    vectors, targets, queries = clusters(24)
    classifier = BrickClassifier().fit(vectors, targets)
    classifier.save(folder := tmp_path_factory.mktemp("many") / "model")
    return folder, queries, classifier.predict_proba(queries)


@pytest.mark.parametrize("values", [24, 140])
def test_the_shortlist_gives_the_plain_formulas_answers(monkeypatch, values):
    vectors, targets, queries = clusters(values)
    classifier = BrickClassifier().fit(vectors, targets)
    classifier.save("model")
    found = classifier.predict(queries), classifier.predict_proba(queries), classifier.distances(queries)
    monkeypatch.setattr(closed_form, "MANY_LABELS", 10**6)
    plain = BrickClassifier.open("model")
    assert found[0].tolist() == plain.predict(queries).tolist()
    assert abs(found[1] - plain.predict_proba(queries)).max() < 0.01
    assert np.allclose(found[2], plain.distances(queries), rtol=2e-3)


def test_a_second_opening_reads_no_brick_but_those_that_changed(saved, monkeypatch):
    folder, queries, expected = saved
    shutil.copytree(folder, "model")
    BrickClassifier.open("model").predict(queries)
    model, read = Model("model"), []
    monkeypatch.setattr(brickfile, "read", lambda path, real=brickfile.read: read.append(path) or real(path))
    assert np.array_equal(BrickClassifier.open("model").predict_proba(queries), expected)
    assert read == []

    model.remove(7)
    model.rename(8, 5000)
    read.clear()
    answers = BrickClassifier.open("model").predict_proba(queries)
    assert len(read) == 1
    shutil.rmtree("model/.brickwork/derived")
    assert np.array_equal(BrickClassifier.open("model").predict_proba(queries), answers)


@pytest.mark.parametrize("damage", ["cut off", "overwritten in places", "emptied"])
def test_damage_to_what_was_derived_changes_no_answer(saved, damage):
    folder, queries, expected = saved
    model = Model(shutil.copytree(folder, "model"))
    BrickClassifier.open("model").predict(queries)
    for file in model.path.glob(".brickwork/derived/*"):
        data = bytearray(file.read_bytes())
        data[: len(data) // 2 : 50] = bytes(len(data[: len(data) // 2 : 50]))
        file.write_bytes({"cut off": file.read_bytes()[:-9], "emptied": b""}.get(damage, data))
    assert np.array_equal(BrickClassifier.open("model").predict_proba(queries), expected)


@pytest.mark.slow
def test_an_image_model_answers_as_the_plain_formula_and_erasing_leaves_no_trace(monkeypatch):
    images = [image for image, _ in digit_pairs(range(10), 0, 102)]
    model, queries = Model("model"), [image for image, _ in digit_pairs(range(10), 110, 115)]
    model.learn([(image, f"label {number}") for number, image in enumerate(images)])
    model.learn(digits(3, 120, 125), "a secret")
    found = model.predict(queries)
    assert list(model.path.glob(".brickwork/derived/*"))
    with monkeypatch.context() as patched:
        patched.setattr(closed_form, "MANY_LABELS", 10**6)
        plain = Model("model").predict(queries)
    assert [(row.label, row.unknown) for row in found] == [(row.label, row.unknown) for row in plain]
    assert [row.remoteness for row in found] == pytest.approx([row.remoteness for row in plain], rel=2e-3)
    model.remove("a secret", erase=True)
    assert not any(b"a secret" in file.read_bytes() for file in model.path.rglob("*") if file.is_file())


def test_a_later_opening_builds_no_mortar_and_leaves_the_collector_as_it_was(saved, monkeypatch):
    folder, queries, expected = saved
    shutil.copytree(folder, "model")
    BrickClassifier.open("model").predict(queries)
    monkeypatch.delattr(Whitening, "of")
    assert np.array_equal(BrickClassifier.open("model").predict_proba(queries), expected)
    assert gc.isenabled()


def test_copying_a_smaller_model_over_an_open_one_kills_nothing(saved):
    """Reading a mapped file that has been cut short would end the process, so this runs in one of its own."""
    folder, queries, _ = saved
    shutil.copytree(folder, "model")
    np.save("queries.npy", queries)
    program = """
import pathlib, numpy
from brickwork import BrickClassifier
queries = numpy.load("queries.npy")
expected = BrickClassifier.open("model").predict(queries)
opened = BrickClassifier.open("model")
derived = list(pathlib.Path("model/.brickwork/derived").iterdir())
for file in derived:
    file.write_bytes(b"cp cuts a file short before it writes")
assert derived and (opened.predict(queries) == expected).all()
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
