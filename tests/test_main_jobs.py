"""The main jobs, through the real command line. It is what runs on other systems and other Pythons."""

import json
import os
import stat
import subprocess
import threading
import urllib.request
from pathlib import Path

import numpy as np
import pytest
from samples import BRICKWORK, counts, digit_pairs, digits, serving, shapes, write, write_folder
from scenes import scene

from brickwork import Model


def test_a_model_is_taught_asked_synced_undone_and_served(cli):
    write_folder("photos", digit_pairs([0, 1], 0, 6))
    write_folder("pile", digit_pairs([0, 1], 6, 8))
    assert cli("learn", "shop", "photos").code == 0
    assert [row["label"] for row in cli("predict", "shop", "pile", "--json").lines()] == ["0", "0", "1", "1"]
    assert cli("sort", "pile", "--model", "shop", "--into", "sorted").code == 0
    assert len(list(Path("sorted").glob("*/*.png"))) == 4
    assert cli("assemble", "till", "shop", "--mirror").code == cli("remove", "till", 1).code == 0
    assert cli("sync", "shop", "till").code == 0 and Model("shop").labels == ["0"]
    assert cli("undo", "shop").code == 0
    with serving("shop") as address:
        labels = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{address}/api/labels"))
    assert [entry["label"] for entry in labels] == ["0", "1"]


def test_photos_are_named_by_the_platforms_own_runtime(dinov2):
    model = Model("shop", encoder="fast")
    outcome = model.learn([(picture, kind) for kind in ("ellipse", "rectangle") for picture in shapes(kind)])
    assert not outcome.notices
    assert model.predict(shapes("ellipse", 9, 10))[0].label == "ellipse"


@pytest.mark.slow
def test_objects_are_counted_in_a_picture_and_in_a_clip(dinov2):
    pytest.importorskip("av")
    from clips import video

    model = Model("belt", encoder="fast")
    model.learn([scene(seed, ["disc"]) for seed in range(2)], find=True, settings={"detail": 256})
    picture = scene(5, ["disc"]).image
    assert model.find(picture)[0].counts == {"disc": 1}
    clip = write("belt.mp4", video([np.roll(picture, 3 * step, axis=1) for step in range(6)]))
    assert [row.label for row in model.count(clip)] == ["disc"]


def test_a_read_only_brick_blocks_no_change(shop):
    for file in shop.path.glob("*.brick"):
        file.chmod(stat.S_IREAD)
    shop.learn(digits(0, 10, 12), 0)
    shop.learn(digits(0, 12, 14), 0)
    shop.remove(1)
    shop.undo()
    shop.forget(digits(0, 10, 11)[0], erase=True)
    assert counts(shop) == {"0": 8, "1": 5, "2": 5}


def test_a_brick_that_another_holds_open_is_waited_for(shop):
    held = next(shop.path.glob("0-*.brick")).open("rb")
    threading.Timer(0.5, held.close).start()
    shop.learn(digits(0, 10, 12), 0)
    assert counts(shop)["0"] == 7


def test_long_paths_and_reserved_names():
    model = Model(Path(*["a long folder name, " + "x" * 40] * 5, "model"))
    names = ["CON", "nul.txt", 'a:b?"c', "ends in a dot."]
    model.learn([(image, name) for at, name in enumerate(names) for image in digits(at, 0, 8)])
    rows = model.sort([write(f"pile/{at}.png", digits(at)[0]) for at in range(4)], into="sorted")
    assert [row.label for row in rows] == names and all(Path(row.copy).is_file() for row in rows)
    model.undo()
    assert model.labels == []


def test_a_console_that_is_not_utf8(shop):
    shop.rename(0, "零 é")
    listed = subprocess.run(
        [*BRICKWORK, "list", "shop"], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp437"}
    )
    assert (listed.returncode, b"\\u96f6 \x82" in listed.stdout) == (0, True)
