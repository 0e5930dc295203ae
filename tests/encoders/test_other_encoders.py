"""Pretrained encoders other than the default: read as their makers meant, or refused."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from samples import colours, digits, run_python, write, write_dinov2

from brickwork import BrickworkError, Model
from brickwork.encoders.networks import versions
from brickwork.encoders.networks.normalising import Normalising

RED = colours((200, 30, 30))
SMALL = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 32, "patch_size": 8}


def write_model(kind, folder="weights", **options):
    import torch
    import transformers

    torch.manual_seed(0)
    transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **SMALL)).save_pretrained(
        folder, **options
    )
    return folder


def with_settings(folder, file, **settings):
    write(Path(write_dinov2(folder), file), json.dumps(settings).encode())
    return Model("model", encoder=folder)


def test_the_processors_settings_are_followed_in_either_file():
    plain = with_settings("a", "preprocessor_config.json", image_mean=[0] * 3, image_std=[1] * 3).encode(RED)
    off = with_settings("b", "processor_config.json", image_processor={"do_normalize": False})
    flipping = with_settings("c", "preprocessor_config.json", do_flip_channel_order=True)
    assert off.encode(RED) == pytest.approx(plain, abs=1e-6)
    assert flipping.encode([image[..., ::-1] for image in RED]) == pytest.approx(plain, abs=1e-6)
    assert abs(flipping.encode(RED) - plain).max() > 0.01


@pytest.mark.torch
@pytest.mark.parametrize(
    "settings",
    [{"include_top": True}, {"include_top": False, "rescale_offset": True, "rescale_factor": 1 / 127.5}],
)
def test_efficientnets_own_steps_are_followed(settings):
    from transformers import EfficientNetImageProcessorPil

    processor = EfficientNetImageProcessorPil(do_resize=False, image_std=[0.4, 0.5, 0.6], **settings)
    processor.save_pretrained("weights")
    theirs = processor(RED, return_tensors="np").pixel_values.transpose(0, 2, 3, 1)
    ours = Normalising.read(Path("weights"), versions.VERSIONS[versions.FOR_NEW_MODELS])(np.array(RED))
    assert ours == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize(
    ("damage", "code", "cause"),
    [
        (lambda data: data[:-9], "weights_damaged", "is cut off"),
        (lambda data: data[:99], "weights_damaged", "is cut off"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "lfs_pointer", "git lfs pull"),
    ],
)
def test_damaged_weights_get_their_true_cause(damage, code, cause):
    file = Path(write_dinov2("weights"), "model.safetensors")
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(BrickworkError, match=cause) as refusal:
        Model("model", encoder="weights").encode(RED)
    assert refusal.value.code == code


@pytest.mark.torch
def test_random_masks_and_missing_weights_are_refused():
    with pytest.raises(BrickworkError, match="two answers"):
        Model("model", encoder=write_model("vit_mae", "masked")).encode(RED)
    tensors = safetensors.numpy.load_file(file := f"{write_model('vit')}/model.safetensors")
    safetensors.numpy.save_file({key.replace("layernorm", "renamed"): value for key, value in tensors.items()}, file)
    with pytest.raises(BrickworkError, match="incomplete"):
        Model("model", encoder="weights").encode(RED)
    max(Path(write_model("vit", "sharded", max_shard_size="100KB")).glob("*.safetensors")).unlink()
    with pytest.raises(BrickworkError, match="lacks model-0"):
        Model("model", encoder="sharded").encode(RED)


def test_a_timm_checkpoint_is_named_as_one():
    with pytest.raises(BrickworkError, match="timm checkpoint"):
        with_settings("weights", "config.json", architecture="resnet18").encode(RED)


def test_half_a_download_is_not_taken_for_the_model(tmp_path, monkeypatch):
    write(root := tmp_path / "hub/models--some--encoder/refs/main", b"a" * 40)
    snapshot = write_dinov2(root.parents[1] / "snapshots" / ("a" * 40))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    program = """
import numpy, brickwork
try:
    print(len(brickwork.Model("model", encoder="some/encoder").encode(numpy.eye(50))))
except brickwork.BrickworkError as error:
    print(error)
"""
    assert "could not be downloaded" in run_python(program)
    write(snapshot / "preprocessor_config.json", b"{}")
    assert run_python(program) == "1\n"


def test_a_gated_model_says_to_log_in(monkeypatch):
    import huggingface_hub
    from huggingface_hub.errors import GatedRepoError

    def refuse(*_, **__):
        raise GatedRepoError.__new__(GatedRepoError)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", refuse)
    with pytest.raises(BrickworkError, match="log in"):
        Model("model", encoder="some/gated").encode(RED)


def test_a_folder_named_edges_is_not_the_built_in_encoder(tiny_encoder):
    Model("glyphs").learn(digits(0), 0)
    Model("photos", encoder=shutil.copytree(tiny_encoder, "edges")).learn(RED, "red")
    assert [Model(name).encode(RED).shape[1] for name in ("glyphs", "photos")] == [1104, 96]


def test_best_leaves_a_stored_model_its_own_encoder_and_words_need_a_text_side(model, cli, folders):
    assert "keeps its encoder" in cli("predict", "model", folders / "test", "--encoder", "best").err
    assert "does not know words" in cli("sort", folders / "test", "--words", "zero", "--encoder", "edges").err
