"""Accuracy on public data. The photo sets take minutes to encode, so the benchmarks cover them in full."""

import numpy as np
import pytest
from samples import counts

from brickwork import Model
from brickwork.sources.tables.arrays import read_idx_array

pytestmark = pytest.mark.slow


def idx(shared, name, split):
    return shared / "data" / name / f"{split}-images-idx3-ubyte.gz"


def arrays(shared, name, split):
    return read_idx_array(idx(shared, name, split)), read_idx_array(
        shared / "data" / name / f"{split}-labels-idx1-ubyte.gz"
    )


def first_tests(shared, name):
    """So many tell an accuracy to within about half a point."""
    images, targets = arrays(shared, name, "t10k")
    return list(zip(images[:3000], targets[:3000], strict=True))


def test_mnist_is_accurate_calibrated_and_wary_of_clothes(shared):
    model = Model("model")
    model.learn(idx(shared, "mnist", "train"))
    result = model.evaluate(idx(shared, "mnist", "t10k"))
    assert result.accuracy >= 0.99
    assert result.calibration_error <= 0.03
    assert result.unknown_rate <= 0.08
    assert np.mean([a.unknown for a in model.predict(arrays(shared, "fashion-mnist", "t10k")[0][:2000])]) >= 0.95


def test_fashion_mnist(shared):
    Model("model").learn(idx(shared, "fashion-mnist", "train"))
    assert Model("model").evaluate(idx(shared, "fashion-mnist", "t10k")).accuracy >= 0.917


def test_omniglot(shared):
    Model("model").learn(shared / "data" / "omniglot" / "train.npz")
    assert Model("model").evaluate(shared / "data" / "omniglot" / "test.npz").accuracy >= 0.8


def test_kmnist_at_once_and_in_five_instalments_with_no_album(shared):
    pairs, whole, parts = list(zip(*arrays(shared, "kmnist", "train"), strict=True)), Model("whole"), Model("parts")
    whole.learn(pairs, album=False)
    for start in range(0, len(pairs), 12_000):
        parts.learn(pairs[start : start + 12_000], album=False)
    at_once, gradually = (model.evaluate(first_tests(shared, "kmnist")) for model in (whole, parts))
    assert at_once.accuracy >= 0.966
    assert gradually.accuracy >= at_once.accuracy - 0.015
    assert gradually.unknown_rate <= at_once.unknown_rate + 0.03


def test_labels_taught_a_dozen_at_a_time_keep_up_with_the_others(shared):
    images, targets = arrays(shared, "kmnist", "train")
    whole, mixed = Model("whole"), Model("mixed")
    whole.learn([(image, digit) for digit in range(10) for image in images[targets == digit][:300]])
    mixed.assemble(whole, only=range(1, 10, 2))
    for digit in range(0, 10, 2):
        for lesson in np.split(images[targets == digit][:300], 25):
            mixed.learn(lesson, digit)
    test = list(zip(images[-3000:], targets[-3000:], strict=True))
    assert mixed.evaluate(test).accuracy >= whole.evaluate(test).accuracy - 0.01


def test_a_huge_label_stays_small_and_does_not_swamp_the_others(shared):
    images, targets = arrays(shared, "mnist", "train")
    model = Model("model")
    model.learn([(image, digit) for digit in range(10) for image in images[targets == digit][:100]])
    others = np.concatenate([arrays(shared, name, "train")[0][:50_000] for name in ("kmnist", "fashion-mnist")])
    others, accuracies = others[np.random.default_rng(0).permutation(100_000)], []
    for count in (5_000, 100_000):
        model.learn(others[:count], label="other", anyway=True)  # It grows too large for an album.
        accuracies.append(model.evaluate(first_tests(shared, "mnist")).accuracy)
    assert accuracies[1] >= accuracies[0] - 0.02
    assert counts(model)["other"] > 99_000
    assert next(model.path.glob("other-*.brick")).stat().st_size < 4e6 + 8 * 100_000


@pytest.mark.usefixtures("dinov2")
def test_five_photos_of_each_land_use(shared):
    def first(name, split, count):
        folders = sorted((shared / "data" / name / split).iterdir())
        return [(file, folder.name) for folder in folders for file in sorted(folder.iterdir())[:count]]

    model = Model("model")
    model.learn(first("eurosat", "train", 5))
    result = model.evaluate(first("eurosat", "test", 15) + first("grocery", "test", 1)[::4])
    assert result.accuracy >= 0.76
    assert result.unknown_rate <= 0.1
    assert result.no_brick_unknown_rate >= 0.95
