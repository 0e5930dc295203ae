"""Gradient bricks, the baselines and the command that runs the experiments."""

import csv
import functools
import gzip
import http.server
import threading
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import torch
from samples import counts, digit_pairs, digits, distances, files_of, write

from brickwork import BrickworkError, Model
from brickwork.paper import datasets, published
from brickwork.paper.tree_cnn import Child, TreeCnn, place

pytestmark = pytest.mark.torch


def gradient_model(name, pairs, **settings):
    Model(name).learn(pairs, method="gradient", settings=settings)
    return Model(name)


def tensors(model):
    return safetensors.numpy.load_file(next(model.path.glob("*.brick")))


def test_gradient_bricks_learned_apart_assemble_into_a_classifier(cli):
    model = gradient_model("model", digit_pairs([0, 1], 0, 100), epochs=150)
    model.assemble(gradient_model("other", digit_pairs([2], 0, 100), epochs=150))
    model.learn(digit_pairs([3], 0, 100))
    assert model.evaluate(digit_pairs(range(4), 100, 130)).accuracy > 0.85
    assert {entry["kind"] for entry in cli("list", "model", "--json").json()} == {"gradient"}


@pytest.mark.parametrize("activation", [False, True])
def test_a_distance_follows_equations_2_4_and_6(activation):
    model = gradient_model("model", digit_pairs([5]), nodes=16, activation=activation)
    brick, image = tensors(model), digits(6)[0]
    windows = np.lib.stride_tricks.sliding_window_view(image / 255, (5, 5))
    maps = np.einsum("yxij,fij->fyx", windows, brick["filters"][:, 0]) + brick["filter_biases"][:, None, None]
    pooled = np.maximum(maps, 0.2 * maps).reshape(32, 6, 4, 6, 4).mean(axis=(2, 4))
    nodes = brick["weights"] @ pooled.ravel() + brick["biases"]
    nodes = np.maximum(nodes, 0.2 * nodes) if activation else nodes
    expected = np.mean((nodes - brick["beta"] * brick["characteristic"]) ** 2)
    assert distances(model, [image])[0]["5"] == pytest.approx(expected, rel=1e-3)


def test_the_settings_decide_what_trains(cli, folders):
    def learned(name, *flags):
        assert cli("learn", name, folders / "train", "--only", 1, "--method", "gradient", *flags).code == 0
        return tensors(Model(name))

    short, default = learned("short", "--epochs", 1), learned("default")
    assert np.array_equal(short["filters"], default["filters"])
    assert not np.array_equal(short["beta"], default["beta"])
    assert (learned("fixed", "--fixed")["beta"] == 1).all()
    assert not np.array_equal(learned("trained", "--train-convolution")["filters"], default["filters"])
    assert 0.4 < np.abs(learned("narrow", "--epsilon", 0.5)["characteristic"]).max() <= 0.5


def test_what_gradient_bricks_cannot_do_is_refused():
    model = gradient_model("model", digit_pairs([0]))
    before = files_of(model)
    with pytest.raises(BrickworkError, match=r"seed=0.*seed=1"):
        model.assemble(gradient_model("seeded", digit_pairs([1]), seed=1))
    with pytest.raises(BrickworkError, match="cannot be combined"):
        model.assemble(gradient_model("more", digit_pairs([0], 10, 20)), combine=True)
    with pytest.raises(BrickworkError, match="old images"):
        model.learn(digit_pairs([0], 10, 20))
    with pytest.raises(BrickworkError, match="diverged"):
        gradient_model("wild", digit_pairs([0]), learning_rate=1e4)
    assert (files_of(model), Model("wild").labels) == (before, [])
    model.learn(digit_pairs([0], 0, 20))
    assert counts(model) == {"0": 20}


@pytest.mark.parametrize(
    ("children", "likelihoods", "expected"),
    [
        (["a", "b", "c"], [0.8, 0.1, 0.1], ["an", "b", "c"]),
        (["a", "b", "c"], [0.46, 0.44, 0.1], ["abn", "c"]),
        (["abc", "de", "f"], [0.46, 0.44, 0.1], ["abc", "den", "f"]),
        (["a", "b", "c"], [0.34, 0.33, 0.33], ["a", "b", "c", "n"]),
        (["abcde", "f", "g", "h"], [0.9, 0.01, 0.08, 0.01], ["abcde", "f", "gn", "h"]),
        (["a", "b"], [0.9, 0.1], ["a", "b", "n"]),
    ],
)
def test_tree_cnns_growth_rule(children, likelihoods, expected):
    grown = place([Child(list(labels)) for labels in children], {"n": torch.tensor(likelihoods).log()})
    assert ["".join(child.labels) for child in grown] == expected


@pytest.mark.slow
def test_tree_cnn_grows_branches_and_retrains_only_those_that_change():
    torch.manual_seed(0)
    train, tree = {str(d): torch.tensor(digits(d, 0, 130)) for d in range(8)}, TreeCnn(torch.device("cpu"))
    tree.grow(list(train)[:4], train, 8)
    untouched = 0
    for label in list(train)[4:]:
        before = {c: (len(c.labels), c.network.dense.weight.clone()) for c in tree.children if c.network}
        tree.grow([label], train, 8)
        for child, (size, weights) in before.items():
            assert torch.equal(child.network.dense.weight, weights) == (len(child.labels) == size)
            untouched += len(child.labels) == size
    assert untouched
    assert all(
        (tree.predict(torch.tensor(digits(d, 130, 170)), list(train)) == d).float().mean() > 0.6 for d in range(8)
    )


def test_the_published_figures_are_the_papers(shared):
    with (shared / "paper" / "tables-4-6.csv").open() as file:
        for row in csv.DictReader(file):
            ours = published.ACCURACY[row["first"], row["second"]]
            for method, column in {"standard": "standard", "gradient": "ban", "tree-cnn": "treecnn"}.items():
                assert ours[method][int(row["n_first"]) - 1] == pytest.approx(100 * float(row[column]))


@pytest.mark.slow
def test_a_quick_run_resumes_and_reports(cli, shared):
    command = ["paper", "--data", shared / "data", "--out", "out", "--quick", "--epochs", 1]
    assert cli(*command, "--experiment", "single", "--method", "gradient", "--method", "standard").code == 0
    finished = cli(*command, "--experiment", "single")
    assert cli(*command, "--experiment", "mixtures", "--method", "closed-form").code == 0
    assert "single mnist standard" not in finished.err
    assert "single mnist tree-cnn" in finished.err
    with Path("out/table-5.csv").open() as file:
        assert [float(row["Closed-form bricks"]) > 85 for row in csv.DictReader(file)] == [True] * 9
    report = Path("out/report.md").read_text(encoding="utf-8")
    assert all(f"Table {number}" in report for number in range(1, 8))
    assert Path("out/figure-4.png").stat().st_size > 10_000
    assert "other settings" in cli(*command[:-1], 2).err


@pytest.fixture
def mirror(tmp_path):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_missing_data_is_downloaded_and_checked(shared, mirror, tmp_path):
    with pytest.raises(BrickworkError, match="could not be downloaded"):
        datasets.load(tmp_path / "data", mirror, 1, 1)
    write("served/mnist/train-images-idx3-ubyte.gz", gzip.compress(b"something else"))
    with pytest.raises(BrickworkError, match="checksum"):
        datasets.load(tmp_path / "data", mirror, 1, 1)
    assert not list(tmp_path.glob("data/*/*"))
    Path("served").rename("spoiled")
    Path("served").symlink_to(shared / "data")
    assert len(datasets.load(tmp_path / "data", mirror, 1, 1).train) == 30
