import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image
from samples import ROOT, colours, digit_pairs, digits, write

from brickwork import BrickworkError, Model
from brickwork.tasks import export

QUERIES = np.stack([image for image, _ in digit_pairs(range(10), 140, 150)])


def assert_agrees(model, pixels, **options):
    model.export("model.onnx", **options)
    runtime = onnxruntime.InferenceSession(Path("model.onnx").read_bytes())
    labels = json.loads(runtime.get_modelmeta().custom_metadata_map["labels"])
    distances, probabilities, unknown = runtime.run(["distances", "probabilities", "unknown"], {"images": pixels})
    native = model.predict(list(pixels), **options)
    assert [labels[index] for index in distances.argmin(1)] == [answer.label for answer in native]
    assert distances.min(1) == pytest.approx([answer.distance for answer in native], rel=5e-3)
    assert probabilities.max(1) == pytest.approx([answer.probability for answer in native], abs=0.01)
    assert unknown.tolist() == [answer.unknown for answer in native]
    assert runtime.run(["unknown"], {"images": pixels[:1]})[0].shape == (1,)
    return unknown


def test_edges_with_labels_of_many_cells(model, capfd):
    model.learn([(image, "large") for image, _ in digit_pairs([5, 6, 7], 0, 130)])
    assert 0 < assert_agrees(model, QUERIES[..., None], tolerance=0.8).mean() < 1
    assert str(ROOT).encode() not in Path("model.onnx").read_bytes()
    assert "[W:onnxruntime" not in capfd.readouterr().err


def test_one_label_without_mortar():
    Model("model").learn(digits(0), label="zero")
    assert 0 < assert_agrees(Model("model"), QUERIES[..., None], mortar=False).mean() < 1


def test_gradient_bricks():
    shutil.copytree(ROOT / "tests" / "fixtures" / "format-1" / "gradient", "model")
    assert_agrees(Model("model"), QUERIES[..., None])


def test_a_photo_model_and_the_documented_example(tiny_encoder, monkeypatch, capfd):
    monkeypatch.setenv("BRICKWORK_PRECISION", "float32")
    model, tones = Model("model", encoder=tiny_encoder), {"red": (200, 30, 30), "blue": (30, 30, 200)}
    model.learn([(image, name) for name, tone in tones.items() for image in colours(tone)])
    photos = [colours(tone, 1, 1)[0] for tone in tones.values()]
    assert_agrees(model, np.stack([Image.fromarray(photo).resize((224, 224)) for photo in photos]))
    Path("model.onnx").rename("shop.onnx")
    write("photo.jpg", photos[1])
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "export.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    without_us = "import sys; sys.modules['torch'] = sys.modules['brickwork'] = None\n"
    assert subprocess.check_output([sys.executable, "-c", without_us + example], text=True).startswith("blue")
    assert "[W:onnxruntime" not in capfd.readouterr().err


def test_a_model_too_large_for_onnx_is_refused(cli, model, monkeypatch):
    monkeypatch.setattr(export, "MOST_BYTES", 100_000)
    assert "2 GB" in cli("export", "model", "model.onnx").err
    assert not Path("model.onnx").exists()


def test_a_wrong_export_is_not_written(model, monkeypatch):
    answers = export._answers
    monkeypatch.setattr(export, "_answers", lambda *given: answers(*given[:2], given[2].transpose(0, 2, 1, 3)))
    with pytest.raises(BrickworkError, match="differ"):
        model.export("model.onnx")
    assert not Path("model.onnx").exists()
