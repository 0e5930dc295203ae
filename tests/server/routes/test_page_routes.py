"""The routes that the page leans on, asked directly."""

import pytest
from clips import frame_of, video
from samples import digits, encoded, files_of, write
from starlette.testclient import TestClient

from brickwork import BrickworkError, Model, NamedBytes, clip_frames, part_paths
from brickwork.server.app import create_app
from brickwork.server.routes import photos


def client_of(model):
    return TestClient(create_app(model), base_url="http://localhost")


def test_a_files_id_is_the_models_own_and_its_holders_follow_the_model(model):
    file = write("a.png", digits(7)[0])
    client = client_of(model)
    ids = client.post("/api/ids", files={"files": ("b.png", file.read_bytes())}).json()
    assert client_of(Model("absent")).post("/api/holders", json={"ids": ids}).json() == [[]]
    assert client.post("/api/holders", json={"ids": ids}).json() == [[]]
    for label in ("x", "y"):
        model.learn(file, label)
    assert ids == [example.id for example in model.examples("x")]
    assert client.post("/api/holders", json={"ids": ids * 2}).json() == [["x", "y"]] * 2
    assert client.post("/api/holders", json={"ids": ["a.png"]}).json()["code"] == "no_such_example"


def test_frames_are_those_that_learn_picks_or_come_at_a_steady_rate(model, monkeypatch):
    clip = write("clip.mp4", video([frame_of(7, number // 3) for number in range(30)]))
    client = client_of(model)

    def frames(name, content, **query):
        found = client.post("/api/frames", params=query, files={"files": (name, content)}).json()
        return [frame["time"] for frame in found["frames"]], found["has_more"]

    model.learn(clip, "7")
    learned = sorted(float(example.name.partition("#t=")[2]) for example in model.examples("7"))
    assert frames("a.mp4", clip.read_bytes()) == (learned, False)
    assert frames("a.mp4", clip.read_bytes(), every=1) == ([0, 1, 2], False)
    assert frames("a.gif", encoded(digits(7)[0], "GIF")) == ([], False)
    monkeypatch.setattr(photos, "_MOST_FRAMES", 2)
    assert frames("a.mp4", clip.read_bytes(), every=1) == ([0, 1], True)
    with pytest.raises(BrickworkError, match="above 0"):
        next(clip_frames(NamedBytes("a.mp4", clip.read_bytes()), 0))


@pytest.mark.parametrize(
    "expected",
    [
        {"parts/tile/good/a.png": ("tile", None)},
        {"parts/tile/good/a.png": ("tile", None), "parts/tile/crack/a.png": ("tile", "crack")},
        {"parts/tile/ok/a.png": ("tile", None), "parts/nut/good/a.png": ("nut", None)},
        {"parts/tile/a.png": ("tile", None), "parts/nut/a.png": ("nut", None)},
        {"tile/train/good/a.png": ("tile", None), "tile/test/crack/a.png": None, "tile/masks/crack/a.png": None},
        {"good/a.png": (None, None)},
        {},
    ],
)
def test_folders_name_parts_and_flaws(expected):
    assert part_paths(list(expected)) == list(expected.values())


def test_foreseeing_an_undo_changes_nothing(model):
    model.remove(1)
    client = client_of(model)
    before = files_of(model), model.log()
    foreseen = client.get("/api/undo", params={"label": "1"}).json()["changes"]
    assert (files_of(model), model.log()) == before
    assert client.post("/api/undo", params={"label": "1"}).json()["changes"] == foreseen != []


def test_only_a_file_at_fault_can_be_replaced(model):
    before = files_of(model)
    for name in (min(before), "../elsewhere.brick"):
        response = client_of(model).put(
            "/api/bricks", params={"file": name}, files={"files": ("a", before[max(before)])}
        )
        assert response.json()["code"] == "no_such_file"
    assert files_of(model) == before


def test_an_offer_of_a_small_brick_keeps_corrections(model):
    theirs = Model("theirs")
    theirs.learn(digits(0, 50, 53), "0")
    (data,) = files_of(theirs).values()
    offer = model.offer(NamedBytes("0.brick", data))
    assert (offer.choices, offer.ends_corrections, offer.erased) == (["replace", "combine"], [], 0)
