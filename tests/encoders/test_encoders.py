"""Stored bricks depend on the encoders, so their outputs are pinned."""

import contextlib
import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import BRICKWORK, ROOT, colours, digits, encoded, run_python, write, write_dinov2

from brickwork import BrickworkError, Model
from brickwork.encoders import glyphs, loading
from brickwork.encoders.encoder import stacked
from brickwork.encoders.networks import families
from brickwork.sources import read_unlabelled

RED, BLUE = (200, 30, 30), (30, 30, 200)
PINNED = ROOT / "tests" / "fixtures" / "encoders.json"


@contextlib.contextmanager
def skipping_an_absent_precision():
    try:
        yield
    except BrickworkError as error:
        if error.code != "precision_unavailable":
            raise
        pytest.skip(str(error))


def pinned_picture():
    """Not square, so that resizing is pinned too."""
    rows, columns = np.mgrid[:300, :420]
    rings = 127 + 127 * np.sin(np.hypot(rows - 140, columns - 190) / 17) * (np.hypot(rows - 150, columns - 210) < 130)
    return encoded(np.dstack([rings, rings * columns / 420, rows * 0.8]).astype(np.uint8))


@pytest.mark.parametrize(
    ("key", "precision", "within"),
    [
        ("edges 1 pad", "float32", 1e-4),
        ("fast 1 crop", "float32", 2e-4),
        ("fast 1 crop", "bfloat16", 5e-3),
        ("fast 3 stretch", "float32", 2e-4),
        ("best 3 stretch", "float32", 2e-4),
        ("best 3 stretch", "int8", 5e-3),
    ],
)
def test_outputs_are_pinned(request, key, precision, within):
    name, version, fit = key.split()
    if name != "edges":
        request.getfixturevalue({"fast": "dinov2", "best": "siglip"}[name])
    pinned = json.loads(PINNED.read_text())[key]
    encoder = loading.load_named(name, loading.Wanted(fit, 0, int(version), "cpu", precision))
    with skipping_an_absent_precision():
        vector = encoder.encode(read_unlabelled(pinned_picture()))[0].vector
    assert vector[5::48] == pytest.approx(pinned["values"], abs=within)
    assert encoder.identity.id == pinned["id"]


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


@pytest.mark.torch
def test_our_dinov2_equals_that_of_transformers_in_every_runtime(dinov2, monkeypatch):
    def encode(copy):  # A loaded encoder is remembered by its folder.
        return Model("model", encoder=shutil.copytree(dinov2, copy)).encode(pinned_picture())

    monkeypatch.setenv("BRICKWORK_PRECISION", "float32")
    ours = [encode("usual")]
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    ours.append(encode("onnx-runtime"))
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    ours.append(encode("numpy"))
    monkeypatch.setattr(families, "read", lambda *_: None)
    assert np.abs(np.array(ours) - encode("theirs")).max() < 1e-5
    assert not np.array_equal(ours[1], ours[2])


@pytest.mark.torch
def test_pytorch_in_bfloat16_stays_near_the_pinned_output(dinov2, monkeypatch):
    """The path of a GPU, on the processor."""
    monkeypatch.setenv("BRICKWORK_PRECISION", "bfloat16")
    monkeypatch.setattr(families, "read", lambda *_: None)
    with skipping_an_absent_precision():
        vector = Model("model", encoder=shutil.copytree(dinov2, "copy")).encode(pinned_picture())[0]
    assert vector[5::48] == pytest.approx(json.loads(PINNED.read_text())["fast 3 stretch"]["values"], abs=5e-3)


@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
def test_a_precision_that_the_machine_cannot_give_is_an_error(tiny_encoder, monkeypatch, precision):
    Model("model", encoder=tiny_encoder).learn(colours(RED), label="red")
    monkeypatch.setenv("BRICKWORK_PRECISION", precision)
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    with pytest.raises(BrickworkError) as refusal:
        Model("model", encoder=shutil.copytree(tiny_encoder, "copy")).predict(colours(RED, 1))
    assert refusal.value.code == "precision_unavailable"


@pytest.mark.torch
def test_a_device_that_runs_out_of_memory_halves_its_batch(tiny_resnet, monkeypatch):
    import torch

    monkeypatch.setenv("BRICKWORK_KEEP_VECTORS", "0")
    model, convolve = Model("model", encoder=tiny_resnet), torch.nn.Conv2d.forward
    expected = model.encode(colours(RED, 4))

    def with_room_for(images):
        def forward(layer, batch):
            if len(batch) > images:
                raise torch.OutOfMemoryError("out of memory")
            return convolve(layer, batch)

        monkeypatch.setattr(torch.nn.Conv2d, "forward", forward)

    with_room_for(1)
    assert model.encode(colours(RED, 4)) == pytest.approx(expected, abs=0.02)
    with_room_for(0)
    with pytest.raises(BrickworkError) as refusal:
        model.encode(colours(RED, 1))
    assert refusal.value.code == "device_out_of_memory"


def test_a_first_answer_waits_for_no_runtime_and_later_ones_get_it(tiny_encoder):
    Model("model", encoder=tiny_encoder).learn(colours(RED), label="red")
    program = """
import sys, numpy, brickwork
model, answers = brickwork.Model("model"), []
for _ in range(12):
    answers.append((model.predict(numpy.eye(50))[0].distance, "onnx" in sys.modules))
print(answers[0][1], answers[-1][1], abs(answers[0][0] / answers[-1][0] - 1) < 0.05)
"""
    assert run_python(program) == "False True True\n"


def test_small_pictures_get_dinov2_which_then_works_offline(dinov2, cli):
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


@pytest.mark.torch
@pytest.mark.parametrize("version", [1, 2, 3])
def test_our_siglip_equals_that_of_transformers_and_exports(monkeypatch, version):
    import torch
    import transformers

    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 4, "num_attention_heads": 2}
    config = transformers.SiglipConfig(
        vision_config=sizes | {"image_size": 32, "patch_size": 8}, text_config=sizes | {"vocab_size": 9}
    )
    torch.manual_seed(0)
    transformers.SiglipModel(config).save_pretrained("weights")
    pictures = read_unlabelled(colours(RED))
    ours = loading.load_named("weights", loading.Wanted(version=version, device="cpu", precision="float32"))
    in_numpy, compiled = stacked(ours.encode_batch(pictures)), stacked(ours.encode(pictures))
    if version == 3:
        Model("model", encoder="weights").learn(colours(RED), "red")
        Model("model").export("model.onnx")  # It compares the file's answers with the model's.
    monkeypatch.setattr(families, "read", lambda *_: None)
    theirs = loading.load_named(
        str(shutil.copytree("weights", "theirs")), loading.Wanted(version=version, device="cpu", precision="float32")
    )
    assert np.abs(np.array([in_numpy, compiled]) - stacked(theirs.encode(pictures))).max() < 1e-5


def test_an_encoder_is_its_weights_and_not_its_place(tiny_encoder):
    Model("model", encoder=shutil.copytree(tiny_encoder, "first")).learn(colours(RED), label="red")
    assert Model("model").predict(colours(RED))[0].label == "red"
    os.rename("first", "moved")
    with pytest.raises(BrickworkError, match="with `encoder`"):
        Model("model").predict(colours(RED))
    assert Model("model", encoder="moved").predict(colours(RED))[0].label == "red"
    write_dinov2("moved", seed=1)
    with pytest.raises(BrickworkError, match="were learned with"):
        Model("model").predict(colours(RED))


@pytest.mark.torch
@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        ("resnet", {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1]}),
        (
            "vit",
            {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 32, "patch_size": 8},
        ),
    ],
)
def test_other_image_models_work_from_a_folder_and_export(kind, sizes):
    import torch
    import transformers

    torch.manual_seed(0)
    transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **sizes)).save_pretrained("weights")
    model = Model("model", encoder="weights")
    model.learn([(image, name) for name, colour in (("red", RED), ("blue", BLUE)) for image in colours(colour)])
    assert [a.label for a in model.predict(colours(BLUE, 1, 1) + colours(RED, 1, 1))] == ["blue", "red"]
    model.export("model.onnx")  # It compares the file's answers with the model's.
    assert b"site-packages" not in Path("model.onnx").read_bytes()


@pytest.mark.torch
def test_a_text_model_is_refused():
    import transformers

    config = transformers.BertConfig(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, vocab_size=9)
    transformers.BertModel(config).save_pretrained("weights")
    with pytest.raises(BrickworkError, match="image encoder"):
        Model("model", encoder="weights").learn(digits(0), label=0)
