"""A camera's card: its table of answers, and sorting its bursts and clips."""

import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest
from clips import write_seconds
from PIL import Image
from samples import digit_pairs, digits, encoded, found, write, write_text

import brickwork
from brickwork import Model


def photo(name, pixels, time):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = f"2024:05:01 {time}"
    return write(name, encoded(pixels, "JPEG", quality=95, exif=exif))


@pytest.fixture
def card():
    """What a detector made of five photos."""
    said = {"a": ("1", 0.9), "b": ("1", 0.05), "c": ("2", 0.8), "d": None, "e": ("1", 0.7)}
    times = ["06:00:00", "06:00:01", "09:30:00", "11:00:00", "12:00:00"]
    rows = []
    for (name, detection), time, digit in zip(said.items(), times, (3, 1, 2, 0, 4), strict=True):
        photo(f"card/{name}.jpg", np.pad(digits(digit, 30, 31)[0], ((0, 0), (0, 28))), time)
        boxes = [{"category": detection[0], "conf": detection[1], "bbox": [0, 0, 0.5, 1]}] if detection else []
        rows.append({"file": f"{name}.jpg", "detections": boxes})
    categories = {"1": "animal", "2": "person"}
    return write_text("card/found.json", json.dumps({"images": rows, "detection_categories": categories}))


def files_in(folder):
    return sorted(file.relative_to(folder).as_posix() for file in Path(folder).glob("*/*"))


def test_every_picture_has_a_row_with_what_the_detector_said(cli, model, card):
    rows = list(csv.DictReader(cli("predict", "model", card, "--csv").out.splitlines()))
    keys = ("label", "empty", "burst", "detector_confidence", "detector_category", "right")
    assert [tuple(row[key] for key in keys) for row in rows] == [
        ("3", "false", "1", "0.9", "animal", "28"),
        ("", "true", "1", "0.05", "animal", ""),
        ("person", "false", "2", "0.8", "person", "28"),
        ("", "true", "3", "0.0", "", ""),
        ("4", "false", "4", "0.7", "animal", "28"),
    ]
    assert (Path(rows[1]["file"]), rows[1]["taken"]) == (Path("card/b.jpg"), "2024-05-01T06:00:01")
    assert "(empty)" in cli("predict", "model", card).out
    assert "person" not in found(rows)


def test_sort_copies_originals_with_their_companions(model, card):
    for name in ("a.MOV", "a.jpg.xmp", "a.AAE"):
        write(f"card/{name}", b"a companion")
    rows = model.sort(card, into="sorted")
    assert [row.status for row in rows][1:4] == ["empty", "sure", "empty"]
    folder = Path(rows[0].copy).parent.name
    assert [name for name in files_in("sorted") if "/a." in name] == [
        f"{folder}/a.{suffix}" for suffix in ("AAE", "MOV", "jpg", "jpg.xmp")
    ]
    assert Path(rows[0].copy).read_bytes() == Path("card/a.jpg").read_bytes()
    assert Path(rows[1].copy).parent.name not in found("sorted")


def test_a_burst_is_answered_together_unless_it_shows_several_things(model):
    for name, digit, number, time in [
        ("a1", 0, 0, "06:00:00"),
        ("a2", 0, 1, "06:00:01"),
        ("a3", 7, 0, "06:00:02"),
        ("b1", 1, 0, "07:00:00"),
        ("b2", 2, 0, "07:00:02"),
        ("c1", 7, 1, "08:00:00"),
        ("c2", 6, 1, "08:00:01"),
    ]:
        photo(f"card/{name}.jpg", digits(digit)[number], time)
    rows = model.sort("card")
    assert [(row.status, row.label) for row in rows[:5]] == [("sure", label) for label in "00012"]
    assert rows[5].group == rows[6].group == 1


def test_a_clip_is_sorted_whole(model):
    for name, seconds in {"one": [0, 0, 0], "two": [0, 3], "new": [7, 7]}.items():
        write_seconds(f"card/{name}.mp4", seconds)
    model.learn("card/one.mp4", "0")
    model.learn("card/two.mp4#t=1", "3")
    for _ in range(2):
        rows = model.sort("card", into="sorted")
        assert files_in("sorted") == ["0/one.mp4", "group-001/new.mp4", "unsure/two.mp4"]
    assert [row.status for row in rows] == ["unknown"] * 2 + ["sure"] * 3 + ["unsure"] * 2


def test_a_blank_frame_is_never_sure_and_joins_no_other_group(model):
    blanks = [np.full((28, 28), shade, np.uint8) for shade in (0, 255)]
    model.learn(blanks[:1], "nothing", anyway=True)
    rows = model.sort([*blanks, *digits(7, 0, 3)])
    assert {row.status for row in rows[:2]} == {"unknown"}
    assert {row.group for row in rows[:2]}.isdisjoint(row.group for row in rows[2:])


def test_with_two_labels_a_stranger_is_seldom_sure():
    model = Model("model")
    model.learn(digit_pairs([0, 1], 0, 20))
    strangers = model.sort([image for image, _ in digit_pairs(range(2, 10), 0, 15)])
    known = model.sort([image for image, _ in digit_pairs([0, 1], 20, 50)])
    assert np.mean([row.status == "sure" for row in strangers]) < 0.05
    assert np.mean([row.status == "sure" for row in known]) > 0.5


def test_an_image_like_no_other_stays_alone():
    noise = np.random.default_rng(0).integers(0, 255, (28, 28), np.uint8)
    groups = [row.group for row in brickwork.sort([*digits(0, 0, 4), *digits(6, 0, 4), noise])]
    assert [groups.count(group) for group in groups] == [4] * 8 + [1]


def test_files_of_one_name_and_what_a_kill_left(model, monkeypatch):
    files = [write(f"pile/{number}/same.png", image) for number, image in enumerate(digits(0, 0, 20))]
    write("sorted/.copying-1", b"half a photo")
    looks = []
    monkeypatch.setattr(os.path, "lexists", lambda path: looks.append(path) or os.path.exists(path))
    model.sort(files, into="sorted")
    assert len(files_in("sorted")) == 20
    assert len(looks) < 40
    assert not list(Path("sorted").glob(".*"))
