"""What a new photo model sees: the whole picture, in its true colours, and a pack shot as a photo."""

import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw
from samples import colours, digits, encoded, shapes, write

import brickwork
from brickwork import Model
from brickwork.encoders import loading
from brickwork.encoders.encoder import stacked
from brickwork.encoders.networks import cut_outs
from brickwork.sources import read_unlabelled


@pytest.mark.parametrize(
    ("pictures", "encoder"),
    [
        (list(digits(0)), "edges"),
        (colours((9, 99, 9)), "facebook/dinov2-small"),
        ([*colours((9, 99, 9)), *shapes("ellipse", 0, 1)], "google/siglip2-base-patch16-224"),
    ],
)
def test_the_pictures_choose_the_encoder(pictures, encoder):
    assert loading.suggest(read_unlabelled(pictures)) == encoder


def jar(seed, has_lid):
    """A tall photo, in which only the top eighth tells the two apart."""
    random = np.random.default_rng(seed)
    picture = Image.fromarray(random.integers(150, 200, (16, 9, 3), np.uint8)).resize((270, 480))
    pen, left = ImageDraw.Draw(picture), random.integers(50, 90)
    pen.rounded_rectangle((left, 50, left + 130, 450), 25, (120, 70, 20))
    if has_lid:
        pen.rectangle((left - 5, 15, left + 135, 60), (20, 60, 200))
    return np.asarray(picture)


@pytest.mark.usefixtures("siglip")
def test_a_difference_at_the_end_of_a_phone_photo_is_seen_without_pytorch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    model = Model("model")
    model.learn([(jar(seed, seed % 2), seed % 2) for seed in range(6)])
    assert [answer.label for answer in model.predict([jar(seed, seed % 2) for seed in range(6, 10)])] == list("0101")


@pytest.mark.parametrize("name", ["tall.png", "tall.png#100,0,140,480"])
def test_no_encoder_loses_the_end_of_a_picture_or_a_box(tiny_encoder, name):
    vectors = []
    for has_lid in (False, True):
        write("tall.png", jar(0, has_lid))
        vectors.append(Model("model", encoder=tiny_encoder).encode(name))
    assert abs(vectors[0] - vectors[1]).max() > 0.001


def profile_with_red_and_blue_swapped():
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = profile.index(b"rXYZ"), profile.index(b"bXYZ")
    struct.pack_into("4s", profile, red, b"bXYZ")
    struct.pack_into("4s", profile, blue, b"rXYZ")
    return bytes(profile)


@pytest.mark.parametrize("box", ["", "#5,5,50,40"])
def test_a_colour_profile_is_converted_but_not_for_a_stored_model(tiny_encoder, box):
    picture = colours((200, 90, 30))[0]
    write("plain.png", picture)
    write("tagged.png", encoded(picture[..., ::-1], icc_profile=profile_with_red_and_blue_swapped()))
    write("broken.png", encoded(picture, icc_profile=b"no profile"))
    examples = read_unlabelled([f"{name}.png{box}" for name in ("plain", "tagged", "broken")])
    plain, tagged, broken = stacked(
        loading.load_named(str(tiny_encoder), loading.Wanted(device="cpu")).encode(examples)
    )
    assert min(plain @ tagged, plain @ broken) > 0.999
    plain, tagged, _ = stacked(
        loading.load_named(str(tiny_encoder), loading.Wanted(version=1, device="cpu")).encode(examples)
    )
    assert plain @ tagged < 0.9


@pytest.mark.parametrize(("ground", "grain", "weight"), [(255, 0, 1), (235, 1, 1), (128, 0, 1), (0, 0, 0), (220, 8, 0)])
def test_a_cut_out_is_told_by_its_flat_light_ground(ground, grain, weight):
    pixels = (ground + np.random.default_rng(0).integers(-grain, grain + 1, (1, 224, 224, 3))).astype(np.uint8)
    pixels[:, :, 80:140] = 90, 140, 40  # It touches the top and the bottom.
    assert cut_outs.cut_out_weight(pixels).tolist() == [weight]


@pytest.mark.usefixtures("siglip")
def test_a_pack_shot_wins_its_own_photos_beside_labels_taught_from_photos(shared):
    def photos(label, split, count):
        return sorted((shared / "data" / "grocery" / split / label).iterdir())[:count]

    model = Model("model")
    model.learn([(photo, label) for label in ("Lemon", "Kiwi", "Granny-Smith") for photo in photos(label, "train", 3)])
    model.learn(shared / "data" / "pack-shots", only=["Lime"])
    answers = model.predict([*photos("Lime", "test", 3), *photos("Lemon", "test", 2)])
    assert [answer.label for answer in answers] == ["Lime"] * 3 + ["Lemon"] * 2


@pytest.mark.usefixtures("siglip_with_words")
def test_words_sort_photos_without_pytorch(shared, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    photos = [
        min((shared / "data" / "grocery" / "train" / label).iterdir()) for label in ("Banana", "Pineapple", "Leek")
    ]
    rows = brickwork.sort(photos, words=["pineapples", "bananas"], into="sorted")
    assert [(row.status, row.label) for row in rows] == [("sure", "bananas"), ("sure", "pineapples"), ("unknown", None)]
    assert Path(rows[0].copy).parent.name == "bananas"
