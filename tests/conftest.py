import json
import os
import shutil
from dataclasses import dataclass

import pytest
from hypothesis import settings
from samples import SHARED, chromium, digit_pairs, lacking, write_dinov2, write_folder

from brickwork import BrickworkError, Model, download
from brickwork.base.advice import on_command_line
from brickwork.cli import main
from brickwork.encoders.fetching import cache

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Some tests import ONNX Runtime themselves.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
WEIGHTS = cache.weights_root()
WEIGHTS.mkdir(parents=True, exist_ok=True)


@dataclass
class Finished:
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Each test has its own notes on encoders, and all share the downloaded weights.
    own_cache = tmp_path_factory.mktemp("cache")
    (own_cache / "weights").symlink_to(WEIGHTS, target_is_directory=True)
    monkeypatch.setenv("BRICKWORK_CACHE", str(own_cache))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(own_cache))  # Where a server keeps its token.


@pytest.fixture
def _flags():
    """Has the library's messages name options as the command line does."""
    with on_command_line():
        yield


@pytest.fixture
def cli(capsys):
    """Runs the real command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_:
            main(list(map(str, arguments)))
        return Finished(exit_.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """`train` and `test`, with 20 and 10 PNG files of each of the digits 0 to 4."""
    root = tmp_path_factory.mktemp("digits")
    write_folder(root / "train", digit_pairs(range(5), 0, 20))
    write_folder(root / "test", digit_pairs(range(5), 20, 30))
    Model(root / "model").learn(root / "train")
    return root


@pytest.fixture
def model(folders, tmp_path):
    """A private copy of the model of `folders`, at ./model."""
    return Model(shutil.copytree(folders / "model", tmp_path / "model"))


@pytest.fixture
def shop():
    """Five photos of each of 0, 1 and 2, as photos/0/0.png to photos/2/14.png."""
    model = Model("shop")
    model.learn(write_folder("photos", digit_pairs([0, 1, 2], 0, 5)))
    return model


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        lacking(f"the public data sets and sample images are not at {SHARED} (set BRICKWORK_TEST_DATA)")
    return SHARED


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A real DINOv2 checkpoint, with random weights and small enough to be quick."""
    return write_dinov2(tmp_path_factory.mktemp("encoders") / "tiny")


@pytest.fixture(scope="session")
def tiny_resnet(tmp_path_factory):
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
    transformers.AutoModel.from_config(config).save_pretrained(folder := tmp_path_factory.mktemp("encoders") / "resnet")
    return folder


def downloaded(encoder, **options):
    try:
        return download(encoder, **options)
    except BrickworkError as error:
        if error.code not in ("download_failed", "rate_limited"):
            raise
        lacking(str(error))


@pytest.fixture(scope="session")
def dinov2():
    return downloaded("fast")


@pytest.fixture(scope="session")
def siglip():
    return downloaded("best")


@pytest.fixture(scope="session")
def siglip_with_words():
    return downloaded("best", words=True)


@pytest.fixture(scope="session")
def playwright_driver():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="session")
def browser(playwright_driver):
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream", "--disable-quic"]
    return playwright_driver.chromium.launch(executable_path=chromium(), args=flags)
