"""The paper's three data sets: fetching them, checking them, and splitting them by label."""

import hashlib
import logging
import zlib
from dataclasses import dataclass
from pathlib import Path

import pooch
import torch
from torch import Tensor

from brickwork.base import bad_source, first_line, log
from brickwork.sources.tables.arrays import open_idx, read_idx_array

TITLES = {"mnist": "MNIST", "fashion-mnist": "Fashion-MNIST", "kmnist": "KMNIST"}
_PUBLISHERS = {
    "mnist": "https://storage.googleapis.com/cvdf-datasets/mnist",  # A mirror of LeCun's files.
    "fashion-mnist": "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com",
    "kmnist": "http://codh.rois.ac.jp/kmnist/dataset/kmnist",
}
# Of the unpacked bytes, since copies of these files are compressed differently.
_SHA256 = {
    "mnist/train-images-idx3-ubyte": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "mnist/train-labels-idx1-ubyte": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "mnist/t10k-images-idx3-ubyte": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "mnist/t10k-labels-idx1-ubyte": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
    "kmnist/train-images-idx3-ubyte": "7112ba9ec422d98de4885262d4a4dff14cc4fefb81c11ace8bf563a8255df5c3",
    "kmnist/train-labels-idx1-ubyte": "2a16eeae62da984b8bd24fa32e31d47291f01dac3fe84d5594f304f71e7d374b",
    "kmnist/t10k-images-idx3-ubyte": "76fbd229ce87db80dd281af5e6670de4ad0e42fb30a7bd643972994c47c1f42e",
    "kmnist/t10k-labels-idx1-ubyte": "a11dc742be8e781a40a92f53d6a4957e7b7d36df2faa097659131ebfd8fd60c6",
    "fashion-mnist/train-images-idx3-ubyte": "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
    "fashion-mnist/train-labels-idx1-ubyte": "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
    "fashion-mnist/t10k-images-idx3-ubyte": "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
    "fashion-mnist/t10k-labels-idx1-ubyte": "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
}


@dataclass(frozen=True)
class Corpus:
    """For each of the 30 labels, such as `mnist/7`, its uint8 images as count × 28 × 28."""

    train: dict[str, Tensor]
    test: dict[str, Tensor]


def labels_of(name: str, digits: range = range(10)) -> tuple[str, ...]:
    return tuple(f"{name}/{digit}" for digit in digits)


def load(folder: Path, mirror: str | None, most_train: int | None, most_test: int | None) -> Corpus:
    corpus = Corpus({}, {})
    for name in TITLES:
        for split, by_label, most in (("train", corpus.train, most_train), ("t10k", corpus.test, most_test)):
            images, digits = (
                torch.tensor(read_idx_array(_fetch(folder, name, f"{split}-{kind}-ubyte", mirror)))
                for kind in ("images-idx3", "labels-idx1")
            )
            by_label |= {label: images[digits == digit][:most] for digit, label in enumerate(labels_of(name))}
    return corpus


def _fetch(folder: Path, name: str, file: str, mirror: str | None) -> Path:
    packed = folder / name / f"{file}.gz"
    path = next((path for path in (packed, packed.with_suffix("")) if path.is_file()), None)
    if path:
        if not _is_whole(path, f"{name}/{file}"):
            raise bad_source("wrong_checksum", path, "is not the published file. Delete it, and it will be downloaded.")
        return path
    url = f"{mirror.rstrip('/')}/{name}/{packed.name}" if mirror else f"{_PUBLISHERS[name]}/{packed.name}"
    log.info(f"Downloading {url}")
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(url, known_hash=None, fname=packed.name, path=packed.parent)
    except (OSError, ValueError) as error:
        problem = f"could not be downloaded ({first_line(error)}). Put the file at {packed}, or give a --mirror."
        raise bad_source("download_failed", url, problem) from error
    if not _is_whole(packed, f"{name}/{file}"):
        packed.unlink()
        problem = "is not the published file: its checksum is wrong. Try another --mirror."
        raise bad_source("wrong_checksum", url, problem)
    return packed


def _is_whole(path: Path, key: str) -> bool:
    try:
        with open_idx(path) as stream:
            return hashlib.sha256(stream.read(2**26)).hexdigest() == _SHA256[key]
    except (OSError, EOFError, zlib.error):
        return False
