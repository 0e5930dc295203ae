"""Counting with the defaults, in pictures that differ from the taught ones."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from samples import write, write_text

from brickwork import Boxed, Model

pytestmark = pytest.mark.slow


def tray(boxes, size=(420, 420), seed=0, is_round=True):
    random = np.random.default_rng(seed)
    picture = Image.fromarray(random.integers(40, 90, (7, 7, 3), np.uint8)).resize(size, Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(picture)
    for box in boxes:
        if is_round:
            pen.ellipse(box, (225, 190, 90), (120, 90, 30), 1 + (box[2] - box[0]) // 30)
        else:
            pen.rectangle(box, (150, 200, 230), (40, 70, 110), 2)
    grain = random.normal(0, 3, (size[1], size[0], 1))
    return Image.fromarray((np.asarray(picture) + grain).clip(0, 255).astype(np.uint8))


def seeds(count, side=48, size=420, seed=0):
    random, across = np.random.default_rng(seed), int(size // (1.5 * side))
    room = size // across
    corners = np.stack(divmod(random.permutation(across**2)[:count], across), axis=1) * room
    return [(x, y, x + side, y + side) for x, y in (corners + random.integers(1, room - side, corners.shape)).tolist()]


def sticks(tops, left=50):
    return [(left, top, left + 290, top + 15) for top in tops]


@pytest.fixture(scope="module")
def of_seeds(dinov2, tmp_path_factory):
    model = Model(tmp_path_factory.mktemp("trays") / "seeds", encoder="fast")
    taught = [seeds(4, seed=seed) for seed in range(4)]
    model.learn([Boxed(tray(its, seed=n), [(box, "seed") for box in its]) for n, its in enumerate(taught)], find=True)
    return model


def compressed(picture):
    picture.save(file := io.BytesIO(), "JPEG", quality=15)
    return file.getvalue()


@pytest.mark.parametrize(
    ("count", "side", "size", "spoiled"),
    [
        (7, 48, 420, lambda picture: picture.filter(ImageFilter.GaussianBlur(2))),
        (7, 48, 420, compressed),
        (7, 48, 420, lambda picture: picture.resize((140, 140))),
        (7, 48, 420, lambda picture: picture.resize((1680, 1680))),
        (3, 120, 420, None),
        (1, 192, 420, None),
        (20, 24, 420, None),
        (20, 12, 420, None),
        (9, 48, 1500, None),
        (0, 48, 420, None),
    ],
    ids=["soft", "compressed", "shrunk", "enlarged", "nearer", "fourfold", "half", "quarter", "survey", "empty"],
)
def test_the_count_holds(of_seeds, count, side, size, spoiled):
    picture = tray(seeds(count, side, size, seed=9), (size, size), seed=9)
    assert of_seeds.find(spoiled(picture) if spoiled else picture)[0].counts.get("seed", 0) == count


def test_a_false_find_stops_once_its_picture_is_taught_as_empty(of_seeds):
    def pebbles(seed):
        red, green, blue = tray(seeds(5, seed=seed), seed=seed).split()
        return Image.merge("RGB", (green, red, blue))

    model = Model(shutil.copytree(of_seeds.path, "seeds"))
    assert model.find(pebbles(5))[0].counts
    model.learn(Boxed(pebbles(5), []))
    assert [found.counts for found in model.find([pebbles(5), tray(seeds(6, seed=7))])] == [{}, {"seed": 6}]


def test_thousands_of_objects_are_counted_and_scored(of_seeds):
    boxes = seeds(5200, size=5400)
    result = of_seeds.evaluate(Boxed(tray(boxes, (5400, 5400)), [(box, "seed") for box in boxes]), find=True)
    assert (result.box_count, result.count_error < 0.02, result.ap50 > 0.95) == (5200, True, True)


def test_thin_objects_are_counted_side_by_side_and_turned(dinov2):
    model = Model("sticks", encoder="fast")
    taught = [sticks([30 + 17 * n, 170 + 9 * n, 340 - 8 * n], 20 + 18 * n) for n in range(5)]
    pictures = [tray(its, seed=n, is_round=False) for n, its in enumerate(taught)]
    model.learn(
        [Boxed(each, [(box, "stick") for box in its]) for each, its in zip(pictures, taught, strict=True)], find=True
    )
    close = tray(sticks(range(140, 240, 26)), seed=9, is_round=False)
    upright = tray(sticks([60, 200, 330]), seed=9, is_round=False).transpose(Image.Transpose.ROTATE_90)
    assert [found.counts for found in model.find([close, upright])] == [{"stick": 4}, {"stick": 3}]


def test_dots_teach_counting_and_are_scored_by_distance(dinov2):
    for folder, numbers in (("taught", (0, 1)), ("new", (8,))):
        rows = []
        for seed in numbers:
            write(f"{folder}/{seed}.png", np.asarray(tray(boxes := seeds(30, 20, seed=seed), seed=seed)))
            rows += [f"{seed}.png,cell,{left + 8},{top + 11}" for left, top, _, _ in boxes]
        write_text(f"{folder}/dots.csv", "file,label,x,y", *rows)
    model = Model("cells", encoder="fast")
    model.learn("taught/dots.csv", find=True)
    result = model.evaluate("new/dots.csv", find=True)
    assert (result.count_error, result.recall) == (0, 1)
