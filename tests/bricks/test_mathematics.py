"""Cells, mortar and scoring against the dense formulas of docs/method.md, read from the files alone."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
import safetensors
from samples import colours, digit_pairs, digits

from brickwork import BrickClassifier, Model
from brickwork.bricks.closed_form import cells, mortar
from brickwork.storage.reading.folder import Folder

QUERIES = [image for image, _ in digit_pairs(range(10), 170, 171)]
LESSONS = {
    "one": digits(0, 0, 1),
    "few": digits(1, 0, 12),
    "one cell": digits(2, 0, 70),
    "many cells": np.concatenate([digits(digit, 0, 160) for digit in (3, 4, 5)]),
}


@dataclass
class Cell:
    count: int
    mean: np.ndarray
    scatter: np.ndarray  # FᵀF
    leftover: np.ndarray


def cells_by_label(folder):
    found = {}
    for path in folder.glob("*.brick"):
        with safetensors.safe_open(path, "numpy") as file:
            label = json.loads(file.metadata()["brickwork"])["label"]
            counts, means, factors, scales, leftovers = (
                file.get_tensor(name).astype(float) for name in ("counts", "means", "factors", "scales", "leftovers")
            )
        parts = np.split(factors * scales, np.minimum(counts, 48).cumsum().astype(int)[:-1])
        found[label] = [Cell(n, m, f.T @ f, d**2) for n, m, f, d in zip(counts, means, parts, leftovers, strict=True)]
    return found


def quadratic(vectors, cell, matrix):
    offsets = vectors - cell.mean
    return (offsets * np.linalg.solve(matrix, offsets.T).T).sum(1) / (1 + 1 / cell.count)


def mortar_distances(labels, vectors, ridge, full_weight=200, strays=0):
    cells = [cell for its in labels.values() for cell in its]
    pooled = (sum(c.scatter + np.diag(c.leftover) for c in cells) - strays) / sum(c.count - 1 for c in cells)

    def to_cell(cell):
        return quadratic(
            vectors, cell, pooled + min(1, cell.count / full_weight) * cell.scatter / cell.count + np.diag(ridge)
        )

    return {
        label: np.mean([to_cell(cell) ** -15 for cell in its], axis=0) ** (-1 / 15) for label, its in labels.items()
    }


def judged_weight(model):
    return mortar.full_weight(model.predictor()._frozen().assembly.bricks)


def by_label(model, **options):
    answers = [{each.label: each.distance for each in a.top} for a in model.predict(QUERIES, top=9, **options)]
    return {label: [answer[label] for answer in answers] for label in model.labels}


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    model = Model(tmp_path_factory.mktemp("mathematics"))
    model.learn([(image, label) for label, images in LESSONS.items() for image in images])
    return model, cells_by_label(model.path)


@pytest.mark.parametrize("label", LESSONS)
def test_cells_keep_the_count_mean_and_variance_of_their_vectors(taught, label):
    model, labels = taught
    vectors, cells = model.encode(list(LESSONS[label])).astype(float), labels[label]
    mean = vectors.mean(0)
    assert len(cells) == max(1, len(vectors) // 150)
    assert sum(cell.count for cell in cells) == len(vectors)
    assert sum(cell.count * cell.mean for cell in cells) / len(vectors) == pytest.approx(mean, abs=1e-6)
    variance = sum(np.diag(c.scatter) + c.leftover + c.count * (c.mean - mean) ** 2 for c in cells)
    assert variance == pytest.approx(((vectors - mean) ** 2).sum(0), rel=2e-3, abs=1e-7)


@pytest.mark.parametrize("label", ["few", "one cell"])
def test_a_cell_keeps_the_48_widest_directions(taught, label):
    model, labels = taught
    vectors = model.encode(list(LESSONS[label])).astype(float)
    _, widths, directions = np.linalg.svd(vectors - vectors.mean(0), full_matrices=False)
    factor = widths[:48, None] * directions[:48]
    assert np.linalg.norm(labels[label][0].scatter - factor.T @ factor) < 1e-3 * np.linalg.norm(factor.T @ factor)


def test_distances_with_mortar(taught):
    model, labels = taught
    vectors, examples = model.encode(QUERIES), sum(map(len, LESSONS.values()))
    size = vectors.shape[1]
    ridge = np.full(size, 0.01 / size + 0.05 / (size + examples))
    expected = mortar_distances(labels, vectors, ridge, judged_weight(model))
    for label, found in by_label(model).items():
        assert found == pytest.approx(expected[label], rel=1e-3)


def test_strict_distances(taught):
    model, labels = taught
    vectors = model.encode(QUERIES)
    size = vectors.shape[1]
    for label, found in by_label(model, mortar=False).items():
        to_cells = [quadratic(vectors, c, np.eye(size) + c.scatter / c.count * size / 0.1) for c in labels[label]]
        assert found == pytest.approx(np.min(to_cells, axis=0), rel=1e-3)


def test_a_classifiers_ridge_is_a_tenth_of_each_axis_variance(tmp_path):
    random, targets = np.random.default_rng(0), np.arange(3).repeat(40)
    vectors = (random.normal(size=(120, 6)) + random.normal(size=(3, 6))[targets]) * np.linspace(1, 2, 6)
    classifier = BrickClassifier().fit(vectors, targets)
    classifier.save(tmp_path / "model")
    weight = mortar.full_weight(list(Folder(tmp_path / "model").bricks().files.values()))
    expected = mortar_distances(cells_by_label(tmp_path / "model"), vectors, 0.1 * vectors.var(0), weight)
    assert classifier.distances(vectors) == pytest.approx(np.stack([expected[key] for key in "012"], 1), rel=1e-3)


@pytest.mark.parametrize(("directions", "weight"), [(20, 200), (600, 2000)])
def test_a_labels_own_covariance_counts_less_when_it_varies_along_many_directions(tmp_path, directions, weight):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(400, directions)) @ random.normal(size=(directions, 600)) / directions**0.5 / 25
    BrickClassifier().fit(vectors, np.arange(400) % 2).save(tmp_path / "model")
    assert mortar.full_weight(list(Folder(tmp_path / "model").bricks().files.values())) == pytest.approx(weight)


def test_a_wrong_photo_is_left_out_of_the_mortar(tiny_encoder):
    red, blue = colours((200, 30, 30), 7), colours((30, 30, 200), 7)
    model = Model("model", encoder=tiny_encoder)
    model.learn([(image, "red") for image in [*red[:4], blue[5]]] + [(image, "blue") for image in blue[:5]])
    labels, (wrong, query) = cells_by_label(model.path), model.encode([blue[5], red[6]]).astype(float)
    offset, size = wrong - labels["red"][0].mean, len(query)
    given = labels, query[None], np.full(size, 0.01 / size + 0.05 / (size + 10)), judged_weight(model)
    spared, spoilt = (mortar_distances(*given, share * np.outer(offset, offset))["blue"][0] for share in (5 / 4, 0))
    found = {each.label: each.distance for each in model.predict(red[6])[0].top}
    assert found["blue"] == pytest.approx(spared, rel=0.01)
    assert spared > 2 * spoilt


@pytest.mark.parametrize("runs", [1, 18])
def test_lone_bricks_pool_into_cells_of_like_size(runs):
    images, model = np.concatenate([digits(digit, 0, 147) for digit in range(6)]), Model("pooled")
    for site, its in enumerate(np.split(np.random.default_rng(0).permutation(images), 18)):
        Model(f"site-{site}").learn(its, "digit", album=False)
    for sites in np.split(np.arange(18), runs):
        model.assemble(*(f"site-{site}" for site in sites), combine=True)
    sizes = [cell.count for cell in cells_by_label(model.path)["digit"]]
    assert sum(sizes) == 882
    assert len(sizes) > 2 and max(sizes) <= 2.5 * min(sizes)


def test_a_few_glyphs_keep_the_weight_of_their_own_covariance():
    (model := Model("model")).learn([(image, digit) for digit in range(3) for image in digits(digit, 0, 5)])
    assert judged_weight(model) == 200


def test_a_rare_patch_gets_a_cell_of_its_own_however_long_the_pictures_are():
    patches = np.random.default_rng(0).normal([10, 0, 0, 0], 0.3, (40_000, 4))
    patches[-1] = 9, 4, 0, 0
    patches /= np.linalg.norm(patches, axis=1, keepdims=True)
    nearest = min(np.linalg.norm(cell.mean - patches[-1]) for cell in cells.regroup(patches, [], 8, seek_rare=True))
    assert nearest < 0.01


def test_overlapping_cells_share_only_the_vectors_near_their_border():
    angles = np.radians([*np.linspace(0, 5, 100), 45, *np.linspace(85, 90, 100)])
    vectors = np.column_stack([np.cos(angles), np.sin(angles)])
    assert [cell.count for cell in cells.regroup(vectors, [], 2, seek_rare=True, overlap=True)] == [101, 101]
