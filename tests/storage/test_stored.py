"""Models stored by earlier releases open, and give the answers that they gave then."""

import json
import pickle
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import ROOT, digits, shapes, washer, write_folder
from sklearn.datasets import load_digits

from brickwork import BrickClassifier, Model

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"
ANSWERS = json.loads((FORMAT_1 / "answers.json").read_text())
GUIDE = ROOT / "docs" / "guide.md"
X, Y = load_digits(return_X_y=True)


@pytest.mark.parametrize("rule", ["mortar", "strict"])
@pytest.mark.parametrize("kind", ["closed-form", "gradient"])
def test_image_models_of_format_1(kind, rule):
    answers = Model(FORMAT_1 / kind).predict([digits(each, 90, 91)[0] for each in (0, 1, 7)], mortar=rule == "mortar")
    assert [answer.label for answer in answers[:2]] == ["0", "1"]
    figures = [[a.remoteness, a.probability, *(each.distance for each in a.top)] for a in answers]
    assert np.array(figures) == pytest.approx(np.array(ANSWERS[f"{kind}, {rule}"]), rel=1e-3)


@pytest.mark.parametrize(("name", "weights"), [("dinov2-small-1", "dinov2"), ("siglip2-2", "siglip")])
def test_a_photo_model_gives_the_figures_that_it_gave(request, monkeypatch, name, weights):
    request.getfixturevalue(weights)
    monkeypatch.setitem(sys.modules, "torch", None)
    folder = FORMAT_1.with_name(name)
    answers = Model(folder).predict([*shapes("ellipse", 9, 10), *shapes("pieslice", 9, 10), washer(0)])
    stored = json.loads((folder / "answers.json").read_text())
    assert [[answer.label, answer.unknown] for answer in answers] == [row[:2] for row in stored]
    figures = [[a.remoteness, a.probability, *(near.distance for near in a.top)] for a in answers]
    assert np.array(figures) == pytest.approx(np.array([row[2:] for row in stored]), rel=2e-3)


def test_a_model_moves_to_a_new_encoder_with_every_correction(cli, dinov2):
    kinds = "ellipse", "rectangle", "pieslice"
    write_folder("photos", [(picture, kind) for kind in kinds for picture in shapes(kind, 10, 12)])
    old = Model(shutil.copytree(FORMAT_1.with_name("dinov2-small-1"), "shop"))
    old.learn("photos")
    old.move("photos/ellipse/0.png", to="rectangle")
    old.forget("photos/ellipse/1.png")
    old.forget("photos/rectangle/2.png", erase=True)
    old.rename("pieslice", "pie")
    recipe = re.search(r"^brickwork (learn .* --labels-from shop)", GUIDE.read_text(encoding="utf-8"), re.MULTILINE)
    command = [*recipe[1].split(), "--encoder", "fast"]
    assert "holds 9 examples that the source lacks" in cli(*command).err  # Those that the fixture came with.
    assert cli(*command, "--anyway").code == 0

    new = Model("new-shop")
    taught = {(row.label, Path(row.name).name) for row in new.examples()}
    assert taught == {("rectangle", "0.png"), ("rectangle", "3.png"), ("pie", "4.png"), ("pie", "5.png")}
    assert [row.code for row in new.learn("photos/rectangle/2.png", "rectangle").skipped] == ["erased"]
    assert cli("assemble", "new-shop", "shop").err.strip().endswith("learn new-shop PHOTOS --labels-from shop")


def assert_is_the_stored_classifier(classifier):
    assert (classifier.space, classifier.classes_.tolist()) == ("8x8 pixels", [0, 4, 7])
    assert classifier.distances(X[-3:]) == pytest.approx(np.array(ANSWERS["vectors"]["distances"]), rel=1e-3)
    assert classifier.predict_proba(X[-3:]) == pytest.approx(np.array(ANSWERS["vectors"]["probabilities"]), abs=1e-3)
    assert classifier.partial_fit(X[Y > 6], Y[Y > 6]).classes_.tolist() == [0, 4, 7, 8, 9]


def test_a_classifiers_folder_of_format_1():
    assert_is_the_stored_classifier(BrickClassifier.open(FORMAT_1 / "vectors"))


@pytest.mark.torch
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_pickle_of_the_first_release():
    classifier = pickle.loads((FORMAT_1 / "classifier.pickle").read_bytes())
    assert_is_the_stored_classifier(pickle.loads(pickle.dumps(classifier)))
    assert_is_the_stored_classifier(classifier)


def test_a_patch_brick_of_format_1(dinov2):
    folder = FORMAT_1.with_name("patches-1")
    found = Model(folder).inspect([washer(20), washer(21, scratched=True)])
    assert [(each.label, each.flawed) for each in found] == [("washer", False), ("washer", True)]
    assert [each.score for each in found] == pytest.approx(json.loads((folder / "scores.json").read_text()), rel=0.05)


def test_words_and_lone_photos_of_format_3(siglip):
    folder = FORMAT_1.with_name("words-3")
    answers = Model(folder).predict([shapes(kind, 9, 10)[0] for kind in ("ellipse", "rectangle", "pieslice")], top=4)
    stored = json.loads((folder / "answers.json").read_text())
    assert [{each.label: each.distance for each in answer.top} for answer in answers] == [
        pytest.approx(distances, rel=0.1) for distances in stored
    ]


@pytest.mark.parametrize("version", [2, 3])
def test_a_part_and_a_known_flaw_of_a_later_format(dinov2, version):
    folder = FORMAT_1.with_name(f"patches-{version}")
    found = Model(folder).inspect([washer(20), washer(21, scratched=True)])
    assert [(each.verdict, each.flaw) for each in found] == [("good", None), ("flawed", "scratch")]
    assert [each.score for each in found] == pytest.approx(json.loads((folder / "scores.json").read_text()), rel=0.1)
