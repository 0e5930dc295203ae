"""Brickwork inside another program: it changes nothing there, copes with what it finds, and reports to nobody."""

import os
import platform
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import colours, digit_pairs, digits, run_python, write

from brickwork import Model

WATCH = """
import ctypes, os, sys, warnings, numpy, scipy.linalg, scipy.special, threadpoolctl, PIL.Image
{imports}
opened = []
sys.addaudithook(lambda event, details: event == "ctypes.dlsym" and opened.append(details[1]))
def state():
    threads = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    return PIL.Image.MAX_IMAGE_PIXELS, [each for each in warnings.filters if "PIL" in str(each)], threads, {more}
before = state()
import brickwork
model = brickwork.Model("model", encoder=sys.argv[1])
model.learn("photo.png", label="a")
model.predict("photo.png")
assert state() == before, (state(), before)
assert "mallopt" not in opened and "HEIF" not in PIL.Image.OPEN
print("torch" in sys.modules)
"""


def test_the_default_path_leaves_its_host_alone_and_never_imports_pytorch(tiny_encoder):
    write("photo.png", colours((9, 9, 9))[0])
    assert run_python(WATCH.format(imports="", more=0), tiny_encoder) == "False\n"


@pytest.mark.torch
def test_another_encoder_leaves_transformers_and_pytorch_as_they_were(tiny_resnet):
    write("photo.png", colours((9, 9, 9))[0])
    imports = "import torch, sklearn, transformers; from transformers import logging"
    more = "logging.get_verbosity(), logging.is_progress_bar_enabled(), torch.get_num_threads()"
    assert run_python(WATCH.format(imports=imports, more=more), tiny_resnet) == "True\n"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF"])
def test_our_size_limit_is_not_pillows(model, monkeypatch, kind):
    Image.fromarray(digits(0)[0]).save("photo", kind)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    Model("other", encoder="edges", fit="stretch").learn(Path("photo"), label=0)
    assert model.predict(Path("photo"))[0].label == "0"


@pytest.mark.torch
@pytest.mark.parametrize("options", [{"encoder": "edges"}, {"encoder": "resnet"}, {"method": "gradient"}], ids=str)
def test_a_hosts_pytorch_settings_change_nothing(tiny_resnet, options):
    import shutil

    import torch

    def answers(name, convert):
        encoder = shutil.copytree(tiny_resnet, f"{name}-weights") if "resnet" in options.values() else None
        model = Model(name, encoder=encoder or options.get("encoder"))
        model.learn([(convert(image), label) for image, label in digit_pairs([0, 1])], method=options.get("method"))
        return [answer.distance for answer in model.predict(digits(2))]

    usual = answers("usual", np.asarray)
    torch.set_default_dtype(torch.float64)
    try:
        with torch.autocast("cpu", torch.bfloat16), torch.inference_mode():
            assert answers("unusual", lambda image: torch.tensor(image).bfloat16()) == pytest.approx(usual, rel=1e-3)
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.skipif(not find_spec("openvino"), reason=f"OpenVINO is not used on {platform.machine()}")
def test_openvino_sends_no_usage_report(tiny_encoder):
    Path("openvino_telemetry.py").write_text("raise SystemExit('reporting')")  # Found before the real one.
    assert "reporting" in run_python("try: import openvino\nexcept SystemExit as stop: print(stop)")
    program = "import sys, numpy, brickwork\nbrickwork.Model('m', encoder=sys.argv[1]).encode(numpy.zeros((9, 9)))\n"
    assert run_python(program + "print('openvino' in sys.modules)", tiny_encoder) == "True\n"


def test_onnx_runtime_starts_with_its_telemetry_off(model, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    program = """
import os, sys, brickwork
def check(event, details):
    if event == "import" and details[0] == "onnxruntime":
        print(os.environ["ORT_DISABLE_TELEMETRY"])  # If it is not set, this stops the import.
sys.addaudithook(check)
brickwork.Model("model").export("model.onnx")
"""
    assert run_python(program) == "1\n"
    assert os.path.exists("model.onnx")
