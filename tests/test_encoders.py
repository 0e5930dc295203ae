"""Stored bricks depend on the encoders, so their outputs are pinned."""

import json
import os
import platform
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from samples import BRICKWORK, ROOT, colours, digits, encoded, write

from brickwork import BrickworkError, Model
from brickwork.encoders import dinov2 as fast_dinov2
from brickwork.encoders import glyphs

RED, BLUE = (200, 30, 30), (30, 30, 200)
PINNED = ROOT / "tests" / "fixtures" / "encoders.json"
needs_openvino = pytest.mark.skipif(not find_spec("openvino"), reason="OpenVINO is for x86 processors")


def run_python(code, *arguments):
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


def pinned_picture():
    """Not square, so that resizing is pinned too."""
    rows, columns = np.mgrid[:300, :420]
    rings = 127 + 127 * np.sin(np.hypot(rows - 140, columns - 190) / 17) * (np.hypot(rows - 150, columns - 210) < 130)
    return encoded(np.dstack([rings, rings * columns / 420, rows * 0.8]).astype(np.uint8))


@pytest.mark.parametrize(
    ("name", "precision", "within"),
    [
        ("edges", "float32", 1e-4),
        ("facebook/dinov2-small", "float32", 2e-4),
        ("facebook/dinov2-small", "bfloat16", 5e-3),
    ],
)
def test_outputs_are_pinned(request, monkeypatch, name, precision, within):
    if name != "edges":
        request.getfixturevalue("dinov2")
    monkeypatch.setenv("BRICKWORK_PRECISION", precision)
    pinned, model = json.loads(PINNED.read_text())[name], Model("model", encoder=name)
    assert model.encode(pinned_picture())[0, 5::48] == pytest.approx(pinned["values"], abs=within)
    if precision == "float32":
        model.learn(pinned_picture(), label="x")
        assert model._store.summaries().recipe.encoder.id == pinned["id"]


@pytest.mark.skipif(not glyphs._edges_kernel, reason="the kernel was not built, which needs a C compiler")
def test_edges_is_the_same_with_and_without_its_kernel(monkeypatch):
    noise = np.random.default_rng(0).integers(0, 256, (50, 28, 28), np.uint8)
    strokes = (noise > 200) * noise * np.pad(np.ones((12, 20), np.uint8), ((3, 13), (7, 1)))
    dots = 255 * np.eye(784, dtype=np.uint8).reshape(-1, 28, 28)
    blanks = np.arange(256, dtype=np.uint8).repeat(784).reshape(-1, 28, 28)
    pictures = np.concatenate([noise, strokes, 255 - strokes, strokes // 2 + noise // 16, dots, blanks])
    model = Model("model", encoder="edges", device="cpu")
    compiled = model.encode(pictures)
    monkeypatch.setattr(glyphs, "_edges_kernel", None)
    assert 0 < np.abs(compiled - model.encode(pictures)).max() < 1e-4


def test_our_dinov2_equals_that_of_transformers_in_either_runtime(dinov2, monkeypatch):
    def encode(copy):  # A loaded encoder is remembered by its folder.
        return Model("model", encoder=shutil.copytree(dinov2, copy)).encode(pinned_picture())

    monkeypatch.setenv("BRICKWORK_PRECISION", "float32")
    usual = encode("usual")
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    in_pytorch = encode("pytorch")
    monkeypatch.setattr(fast_dinov2, "supports", lambda *_: False)
    theirs = encode("theirs")
    assert np.abs(usual - theirs).max() < 1e-5
    assert np.abs(in_pytorch - theirs).max() < 1e-5


def test_pytorch_in_bfloat16_stays_near_the_pinned_output(dinov2, monkeypatch):
    """The path of a GPU, on the processor."""
    monkeypatch.setenv("BRICKWORK_PRECISION", "bfloat16")
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    vector = Model("model", encoder=shutil.copytree(dinov2, "copy")).encode(pinned_picture())[0]
    assert vector[5::48] == pytest.approx(json.loads(PINNED.read_text())["facebook/dinov2-small"]["values"], abs=5e-3)


@needs_openvino
def test_openvino_sends_no_usage_report(tiny_encoder):
    Path("openvino_telemetry.py").write_text("raise SystemExit('reporting')")  # Found before the real one.
    assert "reporting" in run_python("import openvino").stderr
    finished = run_python(
        "import sys, numpy, brickwork\n"
        "brickwork.Model('model', encoder=sys.argv[1]).encode(numpy.zeros((9, 9)))\n"
        "print('openvino' in sys.modules)",
        tiny_encoder,
    )
    assert finished.stdout == "True\n", finished.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system does not fork")
def test_a_forked_process_encodes_and_exits(tiny_encoder):
    finished = run_python(
        "import os, signal, sys, numpy, torch, brickwork\n"
        "torch.set_num_threads(1)\n"
        "model, picture = brickwork.Model('model', encoder=sys.argv[1]), numpy.eye(50)\n"
        "before = model.encode(picture)[0]\n"
        "if os.fork():\n"
        "    print(os.wait()[1])\n"
        "else:\n"
        "    signal.alarm(60)\n"
        "    print(model.encode(picture)[0] @ before > 0.999)",
        tiny_encoder,
    )
    assert finished.stdout.split() == ["True", "0"], finished.stderr


def test_photos_get_dinov2_which_then_works_offline(dinov2, cli):
    photo = write("photo.png", colours(RED)[0])
    assert "facebook/dinov2-small" in cli("learn", "model", photo, "--label", "red").err
    offline = subprocess.run(
        [*BRICKWORK, "predict", "model", photo],
        env={**os.environ, "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    assert "red" in offline.stdout
    assert Model("model", encoder=shutil.copytree(dinov2, "copy")).predict(photo)[0].label == "red"


def test_a_failed_download_says_how_to_use_a_folder(tmp_path):
    environment = {**os.environ, "HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    command = [*BRICKWORK, "learn", "model", write("photo.png", colours(RED)[0]), "--label", "red"]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert finished.returncode == 1
    assert finished.stderr.strip().endswith("--encoder FOLDER.")


def test_an_encoder_is_its_weights_and_not_its_place(tiny_encoder):
    Model("model", encoder=shutil.copytree(tiny_encoder, "first")).learn(colours(RED), label="red")
    assert Model("model").predict(colours(RED))[0].label == "red"
    os.rename("first", "moved")
    with pytest.raises(BrickworkError, match="--encoder"):
        Model("model").predict(colours(RED))
    assert Model("model", encoder="moved").predict(colours(RED))[0].label == "red"
    torch.manual_seed(1)
    transformers.Dinov2Model(transformers.AutoConfig.from_pretrained("moved")).save_pretrained("moved")
    with pytest.raises(BrickworkError, match="were learned with"):
        Model("model").predict(colours(RED))


@pytest.mark.parametrize(
    "config",
    [
        transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1]),
        transformers.ViTConfig(hidden_size=16, num_hidden_layers=2, num_attention_heads=2, image_size=32, patch_size=8),
    ],
    ids=["resnet", "vit"],
)
def test_other_image_models_work_from_a_folder(config):
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained("weights")
    model = Model("model", encoder="weights")
    model.learn([(image, name) for name, colour in (("red", RED), ("blue", BLUE)) for image in colours(colour)])
    assert [a.label for a in model.predict(colours(BLUE, 1, 1) + colours(RED, 1, 1))] == ["blue", "red"]


def test_a_text_model_is_refused():
    config = transformers.BertConfig(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, vocab_size=9)
    transformers.BertModel(config).save_pretrained("weights")
    with pytest.raises(BrickworkError, match="image encoder"):
        Model("model", encoder="weights").learn(digits(0), label=0)
