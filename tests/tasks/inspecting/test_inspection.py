"""Patch bricks: a drawn part on the real encoder, and their life as files on a tiny one."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import ROOT, SCRATCH, colours, counts, files_of, traces, washer, write

from brickwork import BrickworkError, Model

COARSE = {"method": "patches", "settings": {"detail": 256}}
RED, BLUE = (200, 30, 30), (30, 30, 200)


@pytest.fixture(scope="module")
def learned(dinov2, tmp_path_factory):
    model = Model(tmp_path_factory.mktemp("parts") / "line")
    model.learn([washer(seed) for seed in range(8)], "washer", **COARSE)
    return model.path


@pytest.fixture
def line(learned):
    return Model(shutil.copytree(learned, "line"))


@pytest.fixture
def tiny(tiny_encoder):
    model = Model("tiny", encoder=tiny_encoder)
    model.learn(colours(RED, 6), "red", **COARSE)
    return model


def test_a_flaw_is_boxed_a_good_part_is_calm_and_a_stranger_never_passes(line, cli):
    write("today/good.png", washer(20))
    write("today/scratched.png", washer(21, scratched=True, side=500))
    write("today/stranger.png", colours(RED)[0])
    good, scratched, stranger = cli("inspect", "line", "today", "--json", "--maps", "maps").lines()
    assert (good["label"], good["flawed"], good["regions"]) == ("washer", False, [])
    assert scratched["flawed"] and not scratched["unknown"]
    assert np.array(scratched["regions"][0]["box"]) / 500 == pytest.approx(SCRATCH, abs=0.1)
    assert stranger["flawed"] and stranger["unknown"]
    calm, hot = (np.asarray(Image.open(each["map"]), int) for each in (good, scratched))
    assert (calm[..., 0] - calm[..., 2]).max() < 100 < (hot[..., 0] - hot[..., 2]).max()
    assert "brickwork inspect" in cli("predict", "line", "today/good.png").err


def test_a_flaw_is_found_at_either_end_of_a_long_picture_and_between(dinov2):
    def strip(seed, scratched=None):
        return np.hstack([washer(10 * seed + at, at == scratched, side=168) for at in range(14)])

    model = Model("strips")
    model.learn([strip(seed) for seed in range(4)], "strip", method="patches", settings={"detail": 400})
    for place in (0, 6, 13):
        left, _, right, _ = model.inspect(strip(9, place))[0].regions[0].box
        assert (left + right) // 2 // 168 == place


def test_evaluate_uses_masks_and_calibrate_moves_the_line(line, cli):
    mask = np.zeros((336, 336), np.uint8)
    left, top, right, bottom = (round(336 * share) for share in SCRATCH)
    mask[top:bottom, left:right] = 255
    for seed in range(6):
        write(f"set/test/good/{seed}.png", washer(30 + seed))
        write(f"set/test/scratch/{seed}.png", washer(40 + seed, scratched=True))
        write(f"set/ground_truth/scratch/{seed}_mask.png", mask)
    result = cli("evaluate", "line", "set/test", "--json", "--report", "report.html").json()
    assert (result["image_auroc"], result["caught_rate"], result["mask_count"]) == (1, 1, 6)
    assert result["pixel_auroc"] > 0.95
    assert "scratch" in Path("report.html").read_text(encoding="utf-8")
    assert "too few" in cli("calibrate", "line", "set/test/good", "--keep", 0.5).err
    line.rename("washer", "ring")
    assert line.evaluate("set/test").false_alarm_rate == 0.5
    line.learn([washer(60 + seed) for seed in range(4)], "ring", replace=True)
    assert "calibrated part has been replaced" in line.inspect(washer(30))[0].warnings[0]


def test_no_part_moves_anothers_scores_and_each_change_is_undone(tiny):
    before, pictures = files_of(tiny), colours(RED, 2, seed=1)
    scores = [each.score for each in tiny.inspect(pictures)]
    tiny.learn(colours(BLUE, 5), "blue")
    assert [each.score for each in tiny.inspect(pictures)] == scores
    assert tiny.inspect(colours(BLUE, 1, seed=1))[0].label == "blue"
    tiny.undo()
    assert files_of(tiny) == before


@pytest.mark.usefixtures("_flags")
def test_parts_combine_though_they_share_pictures_and_forget_one(tiny, tiny_encoder, model):
    Model("other", encoder=tiny_encoder).learn([*colours(RED, 3, seed=5), *colours(RED, 2)], "red", **COARSE)
    tiny.assemble("other", combine=True)
    assert counts(tiny) == {"red": 9}
    tiny.forget(colours(RED, 6)[0])
    assert counts(tiny) == {"red": 8}
    with pytest.raises(BrickworkError, match="--method patches"):
        model.inspect(colours(RED, 1))
    with pytest.raises(BrickworkError):
        tiny.assemble(model)


def test_one_picture_is_said_to_be_too_few(tiny):
    assert "too few" in " ".join(tiny.learn(colours(BLUE, 1), "blue").warnings)
    assert "too few" in tiny.inspect(colours(BLUE, 1))[0].warnings[0]


def test_the_export_gives_the_score_and_the_map(tiny):
    import onnxruntime

    tiny.learn(colours(BLUE, 5), "blue")
    tiny.export("tiny.onnx")
    runtime = onnxruntime.InferenceSession("tiny.onnx")
    resize = json.loads(runtime.get_modelmeta().custom_metadata_map["resize"])
    picture = Image.fromarray(colours(RED, 1, seed=3)[0]).resize((resize["width"], resize["height"]))
    score, heat = runtime.run(["score", "map"], {"images": np.asarray(picture)[None]})
    (expected,) = tiny.inspect(picture)
    assert score[0] == pytest.approx(expected.score, rel=0.05)
    assert heat[0] == pytest.approx(np.array(expected.heat), rel=0.1, abs=0.02)


@pytest.mark.parametrize("erase", [False, True])
def test_a_parts_flaws_go_with_it(dinov2, erase):
    line = Model(shutil.copytree(ROOT / "tests" / "fixtures" / "patches-2", "line"))
    line.learn(write("secret-crack.png", washer(21, scratched=True)), label="washer", flaw="crack")
    assert line.remove("washer").removed == ["washer", "washer/crack", "washer/scratch"]
    assert line.labels == []
    if erase:
        line.remove("washer", erase=True)
        assert traces(line, b"crack", b"scratch", b"washer") == []
    else:
        line.undo(label="washer")
        assert line.labels == ["washer", "washer/crack", "washer/scratch"]
