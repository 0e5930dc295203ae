"""Models stored by earlier releases open, and give the answers that they gave then."""

import json
import pickle

import numpy as np
import pytest
from samples import ROOT, digits, shapes, washer
from sklearn.datasets import load_digits

from brickwork import BrickClassifier, Model

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"
ANSWERS = json.loads((FORMAT_1 / "answers.json").read_text())
X, Y = load_digits(return_X_y=True)


@pytest.mark.parametrize("rule", ["mortar", "strict"])
@pytest.mark.parametrize("kind", ["closed-form", "gradient"])
def test_image_models_of_format_1(kind, rule):
    answers = Model(FORMAT_1 / kind).predict([digits(each, 90, 91)[0] for each in (0, 1, 7)], mortar=rule == "mortar")
    assert [answer.label for answer in answers[:2]] == ["0", "1"]
    figures = [[a.remoteness, a.probability, *(each.distance for each in a.top)] for a in answers]
    assert np.array(figures) == pytest.approx(np.array(ANSWERS[f"{kind}, {rule}"]), rel=1e-3)


def test_a_photo_model_gives_the_figures_that_it_gave(dinov2):
    folder = FORMAT_1.with_name("dinov2-small-1")
    answers = Model(folder).predict([*shapes("ellipse", 9, 10), *shapes("pieslice", 9, 10), washer(0)])
    stored = json.loads((folder / "answers.json").read_text())
    assert [[answer.label, answer.unknown] for answer in answers] == [row[:2] for row in stored]
    figures = [[a.remoteness, a.probability, *(near.distance for near in a.top)] for a in answers]
    assert np.array(figures) == pytest.approx(np.array([row[2:] for row in stored]), rel=2e-3)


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
