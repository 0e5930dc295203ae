"""Finding and counting drawn shapes, on the real encoder."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image
from samples import ROOT, counts, encoded, files_of, serving, write
from scenes import COLOURS, scene, write_coco

from brickwork import Boxed, BrickworkError, Model
from brickwork.bricks.detector import fitting, training

FIND = {"find": True, "settings": {"detail": 400}}
TRAIN = [scene(seed) for seed in range(3)]


@pytest.fixture(scope="module", autouse=True)
def _briefly_trained():
    """These shapes are easy, and most tests here are about what is stored."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "_STEPS_BEFORE", 40)
        patch.setattr(fitting, "_STEPS_AFTER", 90)
        yield


@pytest.fixture(scope="module")
def learned(dinov2, tmp_path_factory):
    model = Model(tmp_path_factory.mktemp("finding") / "till", encoder="fast")
    model.learn(TRAIN, **FIND)
    return model.path


@pytest.fixture
def till(learned):
    return Model(shutil.copytree(learned, "till"))


def assert_finds(model, boxed):
    (found,) = model.find(boxed.image)
    objects = sorted((each.box, each.label) for each in found.objects if not each.unknown)
    assert [label for _, label in objects] == [label for _, label in sorted(boxed.boxes)]
    for (box, _), (truth, _) in zip(objects, sorted(boxed.boxes), strict=True):
        assert np.array(box) == pytest.approx(truth, abs=(truth[2] - truth[0]) / 4)


@pytest.mark.parametrize(
    "change", [{"labels": ("disc", "square", "disc")}, {"labels": ()}, {"size": (700, 220)}, {"zoom": 1.8}], ids=str
)
def test_objects_are_found_and_counted_in_any_shape_of_picture_and_at_another_size(till, change):
    assert_finds(till, scene(20, **change))


def test_an_untaught_object_is_not_counted_as_a_neighbour(till):
    assert till.find(scene(21, ("triangle", "disc")).image)[0].counts == {"disc": 1}


def test_the_command_counts_draws_and_writes_what_learn_reads(till, cli):
    write_coco("today", [scene(20, ("disc", "disc", "square")), scene(21, ())])
    table = cli("find", "till", "today", "--counts", "--csv", "--draw", "drawn", "--coco", "found.json").out
    assert [(row["disc"], row["square"]) for row in csv.DictReader(io.StringIO(table))] == [("2", "1"), ("0", "0")]
    assert [Image.open(file).size for file in Path("drawn").iterdir()] == [(448, 336)] * 2
    lines = cli("find", "till", "today/annotations.json", "--json").lines()
    assert [line["counts"] for line in lines] == [{"disc": 2, "square": 1}, {}]
    assert "did not write it" in cli("find", "till", "today", "--coco", "today/annotations.json").err
    till.learn("found.json")
    assert counts(till) == {"(background)": 1, "disc": 5, "square": 4}
    assert till.labels == ["disc", "square"]


@pytest.mark.slow
def test_a_label_that_stood_unboxed_is_found_once_it_is_taught_and_its_removal_is_exact(dinov2):
    def with_only(label, seeds):
        scenes = [scene(seed, ("disc", "triangle")) for seed in seeds]
        return [Boxed(each.image, [pair for pair in each.boxes if pair[1] == label]) for each in scenes]

    model = Model("till", encoder="fast")
    model.learn(with_only("disc", range(3)), **FIND)
    before, answer = files_of(model), model.find(scene(20, ("disc", "triangle")).image)
    model.learn(with_only("triangle", range(3, 6)))
    assert before.items() < files_of(model).items()
    assert_finds(model, scene(20, ("disc", "triangle")))
    model.remove("triangle")
    assert model.find(scene(20, ("disc", "triangle")).image) == answer


@pytest.mark.slow
def test_the_bricks_are_the_same_in_any_order_and_by_any_route(till):
    backwards, north, upgraded = (Model(name, encoder="fast") for name in ("backwards", "north", "upgraded"))
    backwards.learn(TRAIN[2], **FIND)
    north.assemble(list(backwards.path.glob("*.brick")))
    backwards.learn(TRAIN[1::-1], only=["square"])
    backwards.learn(TRAIN[1::-1], only=["disc"])
    assert files_of(backwards) == files_of(till)

    till.forget(TRAIN[2])
    upgraded.learn(TRAIN[:2])
    with pytest.raises(BrickworkError, match="--find") as refusal:
        upgraded.find(TRAIN[0].image)
    assert refusal.value.code == "wrong_task"
    upgraded.learn(TRAIN[:2], **FIND)
    assert files_of(upgraded) == files_of(till)

    north.assemble(upgraded, combine=True)
    assert counts(north) == {"disc": 3, "square": 3}
    assert_finds(north, scene(20))


@pytest.mark.slow
def test_erasing_a_picture_takes_its_patches_out_of_every_file(dinov2):
    model = Model("till", encoder="fast")
    model.learn(write_coco("photos", TRAIN[:1]), **FIND)
    tensors = safetensors.numpy.load_file(next(model.path.glob("disc*")))
    traces = [tensors["find_view_codes"][:400].tobytes(), tensors["find_looks"][0].tobytes()]
    assert traces[0] in next(model.path.rglob("disc*.album")).read_bytes()
    model.learn(write_coco("photos", TRAIN))
    model.forget("photos/1.png", erase=True)
    assert counts(model) == {"disc": 2, "square": 2}
    stored = b"".join(file.read_bytes() for file in model.path.rglob("*") if file.is_file())
    assert not any(trace in stored for trace in traces)


@pytest.mark.parametrize(
    ("redrawn", "expected"),
    [
        (lambda disc, square: [((disc[0] + 4, *disc[1:]), "disc")], {"disc": 3, "square": 3}),
        (lambda disc, square: [(disc, "disc"), (square, "disc")], {"disc": 4, "square": 2}),
        (lambda disc, square: [], {"(background)": 1, "disc": 2, "square": 2}),
    ],
    ids=["moved", "renamed", "empty"],
)
def test_a_picture_that_is_taught_again_takes_its_new_boxes_whole(till, redrawn, expected):
    boxes = redrawn(*(box for box, _ in TRAIN[0].boxes))
    till.learn(Boxed(TRAIN[0].image, boxes))
    assert counts(till) == expected
    if not boxes:
        till.learn(TRAIN[0])
        assert counts(till) == {"disc": 3, "square": 3}


def test_a_deleted_box_goes_only_if_its_source_lists_the_label(dinov2):
    model = Model("till", encoder="fast")
    model.learn(write_coco("photos", TRAIN[:2]), **FIND)
    without_the_square = [Boxed(TRAIN[0].image, TRAIN[0].boxes[:1])]
    assert model.learn(write_coco("photos", without_the_square), only=["disc"]).step is None
    model.learn("photos/1.png#{},{},{},{}".format(*TRAIN[0].boxes[0][0]), label="disc")
    assert counts(model) == {"disc": 2, "square": 2}
    assert [row.label for row in model.learn("photos").dropped] == ["square"]


def test_an_unreadable_row_deletes_no_box(till):
    file, ((box, label), (_, other)) = write("typo.png", TRAIN[0].image), TRAIN[0].boxes
    rows = [{"file": file, "label": label, "left": box[0], "top": box[1], "right": box[2], "bottom": box[3]}]
    rows.append(rows[0] | {"label": other, "left": 1, "top": 1, "right": 60, "bottom": 60})
    till.learn(rows)
    outcome = till.learn([rows[0], rows[1] | {"left": "1o"}])
    assert (outcome.dropped, len(outcome.skipped)) == ([], 1)


@pytest.mark.slow
def test_two_machines_whose_arithmetic_differs_end_a_sync_with_one_version(till, monkeypatch):
    other = Model(shutil.copytree(till.path, "other"))
    disc = [Boxed(each.image, each.boxes[:1]) for each in (scene(5), scene(6))]
    till.learn(disc[0])
    with monkeypatch.context() as patch:
        patch.setattr(training, "_RATE", training._RATE * 1.0001)
        other.learn(disc[1])
        before = Model(shutil.copytree(other.path, "before"))
        other.sync(till)
    till.sync(before)
    assert till.version != other.version
    other.sync(till)
    till.sync(other)
    assert till.version == other.version


def test_learn_says_what_error_to_expect_and_when_a_taught_picture_is_miscounted(cli, dinov2):
    two = scene(1, ("disc", "disc"))
    write_coco("one", [scene(0, ("disc",))])
    assert "too few pictures" in cli("learn", "till", "one", "--find", "--detail", 400, "--encoder", "fast").out
    many = [scene(seed, ("disc",) * 3) for seed in range(2, 8)]
    outcome = Model("till").learn(
        [*many, Boxed(two.image, [*two.boxes, ((150, 0, 153, 3), "disc"), ((0, 0, 3, 3), "disc")])]
    )
    assert outcome.count_errors["disc"] < 0.5
    assert "taught_pictures_miscounted" in [notice.code for notice in outcome.notices]


def test_zones_count_the_objects_whose_middles_they_hold(till, cli):
    boxed = scene(20, ("disc", "disc", "square"))
    write("today.png", boxed.image)
    zones = ["--zone", "left=149,336,0,0", "--zone", "rest=149,0,448,0,448,336,149,336"]
    (line,) = cli("find", "till", "today.png", "--json", *zones).lines()
    left = next(label for box, label in boxed.boxes if box[2] < 149)
    assert (line["zone_counts"]["left"], sum(line["zone_counts"]["rest"].values())) == ({left: 1}, 2)
    assert sorted(each["zones"] for each in line["objects"]) == [["left"], ["rest"], ["rest"]]
    assert f"{left} in left" in cli("find", "till", "today.png", "--counts", *zones).out
    for bad in ("a=1,2,3", "a=1,1,5,1", "1,1,5,5", "a=x,1,5,5", "a=900,0,999,50", "a=nan,0,5,5"):
        assert "--zone" in cli("find", "till", "today.png", "--zone", bad).err


def test_the_export_finds_what_find_does(till):
    onnxruntime = pytest.importorskip("onnxruntime")
    till.learn(scene(9, ()))
    till.export("till.onnx")
    session = onnxruntime.InferenceSession("till.onnx")
    labels, resize = (json.loads(session.get_modelmeta().custom_metadata_map[key]) for key in ("labels", "resize"))
    for boxed in (scene(20, ("disc", "disc", "square")), scene(21, ()), scene(22, zoom=1.8)):
        picture = Image.fromarray(boxed.image).resize((resize["width"], resize["height"]))
        boxes, scores, classes = session.run(None, {"images": np.asarray(picture)[None]})
        expected = till.find(picture)[0].objects
        assert len(expected) == len(boxes) == len(boxed.boxes)
        for box, score, number in zip(boxes * (picture.size * 2), scores, classes, strict=True):
            twin = min(expected, key=lambda each: abs(each.box - box).sum())
            assert (labels[number], box, score) == (
                twin.label,
                pytest.approx(twin.box, abs=2),
                pytest.approx(twin.score, abs=0.02),
            )


def test_a_redrawn_box_is_refused_where_the_taught_one_could_not_be_taken_out(till):
    blocks = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8).repeat(7, 0).repeat(7, 1)
    boxes = [((x, y, x + 56, y + 56), "disc") for x in range(0, 392, 56) for y in range(0, 392, 56)]
    till.learn(Boxed(blocks, boxes))  # Too many for the brick alone to know their vectors.
    shutil.rmtree(till.path / ".brickwork" / "albums")
    till.learn(TRAIN[0])
    before = counts(till)
    (left, *rest), label = next(box for box in TRAIN[0].boxes if box[1] == "disc")
    with pytest.raises(BrickworkError, match="Fill in the album"):
        till.learn(Boxed(TRAIN[0].image, [((left + 4, *rest), label)]))
    assert counts(till) == before


def test_the_boxes_of_a_clip_are_learned_and_an_edited_file_is_never_overwritten(till):
    first, second = (Image.fromarray(scene(seed).image) for seed in (20, 21))
    first.save("clip.webp", save_all=True, append_images=[second], duration=1000, lossless=True)
    for _ in range(2):
        till.find("clip.webp", coco="found.json")
    assert sum(change.added for change in till.learn("found.json").changes) == 4
    Path("found.json").write_text(Path("found.json").read_text().replace("disc", "ring"))
    with pytest.raises(BrickworkError, match="did not write it"):
        till.find("clip.webp", coco="found.json")


def test_a_moved_box_takes_its_patches_along(till):
    till.move(*(row.id for row in till.examples("square")), to="tile")
    assert till.find(scene(20).image)[0].counts == {"disc": 1, "tile": 1}


def test_evaluate_agrees_with_pycocotools_and_its_report_shows_the_mistakes(till, cli):
    pytest.importorskip("pycocotools")
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    scenes = [scene(20), scene(21, ("disc", "disc", "square")), scene(22, ()), scene(23)]
    scenes[3] = Boxed(
        scenes[3].image, [scenes[3].boxes[0], ((0, 0, 40, 40), "square")]
    )  # One miss, and one false find.
    truth = COCO(write_coco("test", scenes))
    result = cli("evaluate", "till", "test", "--find", "--json", "--report", "report.html").json()
    detections = [
        {"image_id": number, "category_id": list(COLOURS).index(each.label) + 1, "score": each.score}
        | {"bbox": [*each.box[:2], each.box[2] - each.box[0], each.box[3] - each.box[1]]}
        for number, found in enumerate(till.find("test", min_score=0), 1)
        for each in found.objects
    ]
    reference = COCOeval(truth, truth.loadRes(detections), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    assert [result["ap"], result["ap50"]] == pytest.approx(reference.stats[:2], abs=1e-6)
    assert (result["precision"], result["recall"], result["count"]) == (6 / 7, 6 / 7, 4)
    assert (result["count_error"], result["count_bias"]) == (0, 0)  # The two mistakes cancel.
    assert "1 missed, 1 false" in Path("report.html").read_text(encoding="utf-8")


def test_calibrate_stores_the_score_from_which_objects_count(till):
    tests = [scene(seed) for seed in range(20, 27)]
    till.learn(scene(9, ()))
    before = till.version
    result = till.calibrate(tests)
    assert result.version != before
    assert till.evaluate(tests, find=True).min_score == result.min_score


@pytest.mark.slow
def test_the_server_learns_boxes_names_them_and_finds(dinov2):
    import httpx

    def upload(boxed):
        boxes = [[{"box": box, "label": label} for box, label in each.boxes] for each in boxed]
        return {"files": [("files", encoded(each.image)) for each in boxed], "data": {"boxes": json.dumps(boxes)}}

    with serving("till", "--encoder", "fast") as address, httpx.Client(base_url=address, timeout=120) as client:
        assert client.post("/api/learn?find=true", **upload(TRAIN[:2])).status_code == 200
        assert client.get("/api/model").json()["finds"]
        assert [row["label"] for row in client.post("/api/predict", **upload([scene(20)])).json()] == ["disc", "square"]
        (found,) = client.post("/api/find", files=upload([scene(20)])["files"]).json()
        assert found["counts"] == {"disc": 1, "square": 1}
        assert client.post("/api/learn", **upload(TRAIN[:1]) | {"data": {"boxes": "[]"}}).json()["code"] == "bad_field"


def test_what_cannot_teach_finding_is_refused(dinov2, cli):
    write("photos/disc/1.png", TRAIN[0].image)
    assert "no boxes" in cli("learn", "till", "photos", "--find").err
    assert "cannot find" in cli("learn", "till", write_coco("boxed", TRAIN), "--find", "--method", "patches").err
    assert not Path("till").exists()


def test_a_stored_model_finds_by_its_votes_also_beside_a_detector_and_its_files_stay_as_they_are(dinov2):
    model = Model(shutil.copytree(ROOT / "tests" / "fixtures" / "finder-1", "till"))
    before = files_of(model)
    assert model.find(scene(20).image)[0].counts == {"disc": 1, "square": 1}
    Model("copy").assemble(model)
    assert files_of(model) == files_of(Model("copy")) == before
    model.learn(Boxed(scene(7).image, scene(7).boxes[:1]))
    assert model.find(scene(20).image)[0].counts == {"disc": 1, "square": 1}


def test_a_stored_detector_gives_its_answers(dinov2):
    folder = ROOT / "tests" / "fixtures" / "finder-2"
    (found,) = Model(folder).find(scene(20, ("disc",)).image)
    stored = json.loads((folder / "objects.json").read_text())
    assert [[*each.box, 100 * each.score] for each in found.objects] == [pytest.approx(stored, abs=3)]
