import pickle

import numpy as np
import pytest
from samples import digits
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from brickwork import BrickClassifier, BrickworkError, Model

X, Y = load_digits(return_X_y=True)


@parametrize_with_checks([BrickClassifier()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_it_works_in_a_pipeline_and_a_grid_search():
    search = GridSearchCV(make_pipeline(PCA(), BrickClassifier()), {"pca__n_components": [2, 30]}, cv=3).fit(X, Y)
    assert search.best_params_ == {"pca__n_components": 30}
    assert search.best_score_ > 0.95


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e4)])
def test_scale_and_offset_do_not_matter(scale, offset):
    plain = BrickClassifier().fit(X[::2], Y[::2]).predict(X[1::2])
    moved = BrickClassifier().fit(X[::2] * scale + offset, Y[::2]).predict(X[1::2] * scale + offset)
    assert (plain == moved).mean() > 0.99


def test_each_axis_may_have_its_own_unit():
    assert cross_val_score(BrickClassifier(), *load_wine(return_X_y=True)).mean() > 0.95


def test_classes_come_and_go_exactly():
    few = BrickClassifier().fit(X[Y < 4], Y[Y < 4])
    before = few.distances(X)
    few.partial_fit(X[Y == 9], Y[Y == 9] + 1)
    assert few.classes_.tolist() == [0, 1, 2, 3, 10]
    assert (few.predict(X[Y == 9]) == 10).mean() > 0.95
    assert np.array_equal(few.remove(10).distances(X), before)


@pytest.mark.parametrize("targets", [Y * 5, Y.astype(str), Y > 4])
def test_it_saves_and_opens_with_its_labels_types(targets):
    classifier = BrickClassifier("digits").fit(X, targets)
    classifier.save("model")
    opened = BrickClassifier.open("model")
    assert (opened.space, opened.classes_.dtype.kind) == ("digits", targets.dtype.kind)
    assert np.array_equal(opened.predict(X), classifier.predict(X))
    with pytest.raises(BrickworkError, match="do not mix"):
        BrickClassifier("other").fit(X, targets).save("model")
    with pytest.raises(BrickworkError, match="BrickClassifier"):
        Model("model").predict(digits(0))


def test_an_image_model_opens_over_its_own_vectors(model):
    answers = BrickClassifier.open("model").predict(model.encode(digits(8)))
    assert answers.tolist() == [answer.label for answer in model.predict(digits(8))]


def test_a_renamed_class_stays_an_integer():
    BrickClassifier().fit(X[Y < 2], Y[Y < 2]).save("model")
    Model("model").rename(1, 10)
    assert BrickClassifier.open("model").classes_.tolist() == [0, 10]


def test_a_declared_class_has_a_column_before_it_is_taught():
    classifier = BrickClassifier().partial_fit(X[Y == 1], Y[Y == 1], classes=[0, 1, 2, 3])
    classifier = pickle.loads(pickle.dumps(classifier)).partial_fit(X[Y == 3], Y[Y == 3])
    assert classifier.classes_.tolist() == [0, 1, 2, 3]
    probabilities = classifier.predict_proba(X[Y == 3])
    assert probabilities.sum(1) == pytest.approx(1)
    assert (probabilities[:, [0, 2]] == 0).all()
    assert (classifier.predict(X[Y == 3]) == 3).all()
    assert classifier.remove(0, 3).classes_.tolist() == [1, 2]


@pytest.mark.parametrize(("targets", "declared"), [(["a", "a"], None), ([0, "a"], None), ([0, 0], ["a"])])
def test_text_beside_integers_is_refused(targets, declared):
    classifier = BrickClassifier().fit(X[Y < 2], Y[Y < 2])
    with pytest.raises(ValueError, match="all as text") as refusal:
        classifier.partial_fit(X[:2], targets, classes=declared)
    assert refusal.value.code == "mixed_label_types"
    assert classifier.classes_.tolist() == [0, 1]
