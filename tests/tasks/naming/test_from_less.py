"""A name, some words or one photo is a start, and a model measures how sure it may be."""

from pathlib import Path

import numpy as np
import pytest
from samples import counts, digit_pairs, digits, files_of, refusal_of, shapes, write, write_folder

import brickwork
from brickwork import Model
from brickwork.bricks.assembly import Assembly
from brickwork.bricks.closed_form import KIND, mortar
from brickwork.bricks.header import Header, Recipe
from brickwork.encoders.identity import EncoderIdentity
from brickwork.encoders.table import SIGLIP2

SHAPES = {"circle": "ellipse", "square": "rectangle"}


def named(model, kind):
    return {each.label for each in model.predict(shapes(kind, 10, 13))}


def test_a_label_needs_no_photo_and_asking_needs_no_text_half(siglip, monkeypatch, cli):
    Path("photos/circle").mkdir(parents=True)
    Path("photos/square").mkdir()
    assert cli("learn", "shop", "photos", "--by-name").code == 0
    monkeypatch.setattr("brickwork.encoders.words.vectors_of", None)
    model = Model("shop")
    assert [named(model, kind) for kind in SHAPES.values()] == [{"circle"}, {"square"}]
    assert model.predict(shapes("ellipse", 10, 11), mortar=False)[0].label == "circle"


def test_words_are_forgotten_moved_and_undone_like_photos(siglip):
    model = Model("shop")
    model.learn([(picture, label) for label, kind in SHAPES.items() for picture in shapes(kind, 0, 2)])
    plain = files_of(model)
    model.learn(label="circle", words="a round disc / wheel")
    assert counts(model) == {"circle": 3, "square": 2}
    worded = files_of(model)
    model.move("words: a round disc / wheel", to="wheel")
    assert counts(model) == {"circle": 2, "square": 2, "wheel": 1}
    model.undo()
    assert files_of(model) == worded
    lone = Model("lone")
    lone.assemble(next(model.path.glob("circle*")))  # With no album, a small brick still knows its examples.
    (words,) = (row.id for row in model.examples("circle") if row.name.startswith("words"))
    for each in (model, lone):
        each.forget(words)
    assert (files_of(model), counts(lone)) == (plain, {"circle": 2})


def test_words_that_the_photos_belie_count_for_nothing(siglip):
    model = Model("shop")
    model.learn([(picture, label) for label, kind in SHAPES.items() for picture in shapes(kind, 0, 3)])
    before = model.predict(shapes("ellipse", 10, 13))
    model.learn(label="circle", words="a square")
    model.learn(label="square", words="a circle")
    after = model.predict(shapes("ellipse", 10, 13))
    assert [each.distance for each in after] == pytest.approx([each.distance for each in before], rel=1e-4)


@pytest.mark.slow
def test_a_model_of_several_labels_and_some_words_exports(siglip):
    pytest.importorskip("onnxruntime")
    model = Model("shop")
    model.learn(
        [(picture, kind) for kind in ("pieslice", *SHAPES.values()) for picture in shapes(kind, 0, 2)], by_name=True
    )
    model.learn(words="a star")
    model.export("shop.onnx")  # It refuses unless ONNX Runtime agrees.
    assert Path("shop.onnx").stat().st_size


def test_an_encoder_without_words_learns_the_photos_and_says_so():
    model = Model("digits")
    outcome = model.learn(digit_pairs([0, 1]), by_name=True)
    assert ([notice.code for notice in outcome.notices], counts(model)) == (["words_left_out"], {"0": 10, "1": 10})
    assert refusal_of(model.learn, label="two", by_name=True) == "unsuitable_encoder"
    assert refusal_of(model.learn, digit_pairs([0, 1]), words="a digit") == "bad_option"
    assert refusal_of(model.learn) == "no_images"


def test_labels_that_cannot_be_told_apart_are_named_and_few_answers_are_sure(cli):
    pairs = [(image, "ab"[at % 2]) for at, image in enumerate(digits(3, 0, 24))] + digit_pairs([0])
    assert "a and b are often confused" in cli("learn", "model", write_folder("photos", pairs)).out
    assert brickwork.check("photos").confused == Model("model").measures().confused == [("a", "b")]
    statuses = [row.status for row in Model("model").sort(list(digits(3, 30, 70)))]
    assert statuses.count("sure") <= 2


def recipe_of_photos():
    return Recipe(EncoderIdentity(SIGLIP2.name, "0" * 32, 3, "stretch", 64))


def bricks_of(vectors, recipe):
    vectors = (vectors / np.linalg.norm(vectors, axis=2, keepdims=True)).astype(np.float32)
    ids = np.arange(vectors.shape[0] * vectors.shape[1], dtype=np.uint64).reshape(vectors.shape[:2])
    return [KIND.learn(Header(str(at), recipe), ids[at], its) for at, its in enumerate(vectors)]


def test_holding_one_out_equals_a_mortar_that_never_saw_it():
    random = np.random.default_rng(0)
    bricks = bricks_of(random.normal(size=(4, 1, 64)) + random.normal(size=(4, 3, 64)), recipe_of_photos())
    found = mortar.MortarDistances(bricks).held_out()
    photos = [KIND.vectors(brick).astype(float) for brick in bricks]
    asked, photos[0] = photos[0][0], photos[0][1:]
    scatter = sum((its - its.mean(0)).T @ (its - its.mean(0)) for its in photos)
    inverse = np.linalg.inv(scatter / 8 + np.diag(mortar.ridge(bricks, np.zeros(64), None)))
    expected = [(asked - its.mean(0)) @ inverse @ (asked - its.mean(0)) / (1 + 1 / len(its)) for its in photos]
    assert found.distances[0] == pytest.approx(expected, rel=0.01)


def test_one_photo_of_each_label_is_enough_to_discount_what_all_photos_vary_by():
    random = np.random.default_rng(0)
    things, light = random.normal(size=(30, 1, 64)), random.normal(size=(3, 64))
    photos = things + 1.5 * random.normal(size=(30, 6, 3)) @ light
    asked = (photos[:, 1:] / np.linalg.norm(photos[:, 1:], axis=2, keepdims=True)).reshape(-1, 64).astype(np.float32)
    new = bricks_of(photos[:, :1], recipe_of_photos())
    stored = [type(b)(b.header, {name: b.tensors[name] for name in b.tensors if name != "lone"}) for b in new]
    right = [
        np.mean(Assembly(bricks).distances(asked).argmin(1) == np.arange(30).repeat(5)) for bricks in (stored, new)
    ]
    assert right[0] < 0.5 and right[1] > right[0] + 0.3


def test_suggestions_cover_the_pile_and_go_to_their_own_folder(cli):
    for digit in (0, 1, 4):
        for at, image in enumerate(digits(digit, 0, 8)):
            write(f"pile/{digit}-{at}.png", image)
    assert cli("sort", "pile", "--into", "sorted").code == 0
    rows = brickwork.sort("pile", suggest=3, into="sorted")
    assert sorted(Path(row.source).name[0] for row in rows if row.suggested) == ["0", "1", "4"]
    assert len(list(Path("sorted/label-these").iterdir())) == 3
    model = Model("model")
    model.learn(digit_pairs([0, 1], 20, 30))
    assert sum(row.suggested for row in model.sort("pile", suggest=20)) == 20
    assert Path(next(row for row in model.sort("pile", suggest=1) if row.suggested).source).name[0] == "4"


def test_nothing_is_sure_between_labels_that_the_model_confuses():
    model = Model("model")
    pairs = [(image, "ab"[at % 2]) for at, image in enumerate(digits(3, 0, 24))]
    assert model.learn(pairs + digit_pairs([0, 1], 0, 12)).confused == [("a", "b")]
    assert "sure" not in {row.status for row in model.sort(digits(3, 0, 60))}
    assert "sure" in {row.status for row in model.sort(digits(0, 30, 40))}


def test_the_folders_that_sort_made_and_a_person_emptied_are_no_names(model):
    model.sort([write(f"pile/{at}.png", digits(at)[0]) for at in range(3)], into="sorted", suggest=1)
    for file in Path("sorted/label-these").iterdir():
        file.unlink()
    assert "label-these" not in [change.label for change in model.learn("sorted", by_name=True).changes]
