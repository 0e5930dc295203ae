"""Arrays of images: IDX files, as MNIST uses, and NumPy's NPZ."""

import gzip
import io
import re
import struct
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import IO, cast

import numpy as np

from brickwork.base import bad_source, first_line, option
from brickwork.sources.decoding import causes
from brickwork.sources.example import Example
from brickwork.sources.files import places, splits, texts
from brickwork.sources.files.document import Document
from brickwork.sources.names import split_kind
from brickwork.sources.source import STORED, UPRIGHT, Reading
from brickwork.sources.spool import map_array

_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_NPZ_KEYS = (
    ("images", "labels"),
    ("x", "y"),
    ("x_train", "y_train"),
    ("train_images", "train_labels"),
    ("x_test", "y_test"),
    ("test_images", "test_labels"),
    ("arr_0", "arr_1"),
    ("x_val", "y_val"),
    ("x_valid", "y_valid"),
    ("val_images", "val_labels"),
)
_VECTORS = (
    "Rows of numbers are feature vectors, not images: give them to `BrickClassifier` in Python. "
    "If they are flattened pixels, reshape them to count × height × width, and save them as `images`."
)


def open_idx(path: Path) -> IO[bytes]:
    # Browsers unpack these files and keep the `.gz`, so the content decides.
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if zipped else path.open("rb")


def read_idx_array(path: Path) -> np.ndarray:
    causes.refuse_stand_in(path, places.start_of(path, 64))
    try:
        with open_idx(path) as stream:
            zeros, code, rank = struct.unpack(">HBB", stream.read(4))
            if zeros or code not in _IDX_TYPES or not 1 <= rank <= 4:
                raise bad_source("damaged_source", path, "does not start as an IDX file does. Get a whole copy.")
            shape = struct.unpack(f">{rank}I", stream.read(4 * rank))
            return map_array(str(path), stream, shape, np.dtype(_IDX_TYPES[code]))
    except (struct.error, EOFError, zlib.error, gzip.BadGzipFile) as error:
        problem = f"is damaged or cut off ({first_line(error)}). Get a whole copy."
        raise bad_source("damaged_source", path, problem) from error


def read_idx(document: Document, reading: Reading) -> list[Example]:
    path = _on_disk(document)
    pictures = read_idx_array(path)
    if pictures.ndim < 3:
        problem = f"holds an array of shape {pictures.shape}, not images. Give the images file."
        raise bad_source("bad_array", path, problem)
    if "emnist" in path.name.lower():
        pictures = _emnist(path, pictures, reading)
    if not reading.labelled:
        return _examples(path, pictures, None)
    stem = re.sub(r"idx\d", "idx1", "labels".join(path.name.removesuffix(".gz").rsplit("images", 1)))
    for beside in (path.with_name(stem + ".gz"), path.with_name(stem)):
        if beside != path and beside.is_file():
            return _examples(path, pictures, read_idx_array(beside))
    problem = f"has no label file beside it. Put {stem} there, or learn its images as one label with {option('label')}."
    raise bad_source("no_labels_given", path, problem)


def _emnist(path: Path, pictures: np.ndarray, reading: Reading) -> np.ndarray:
    """Only the user knows which way the model was taught, or whether these files have been mended already."""
    orientation = reading.orientation()
    if orientation is None:
        problem = (
            f"is named as EMNIST's files are, which store each image transposed. To read them as people write, "
            f"add {option('orientation', UPRIGHT)}. For a model that learned them transposed, or for files that have "
            f"been mended, add {option('orientation', STORED)}."
        )
        raise bad_source("orientation_needed", path, problem)
    return pictures.swapaxes(1, 2) if orientation == UPRIGHT else pictures


def _on_disk(document: Document) -> Path:
    if not isinstance(document.place, Path):
        problem = "holds arrays, which we do not read inside an archive. Unpack it first."
        raise bad_source("unsupported_format", document, problem)
    return document.place


def read_npz(document: Document, reading: Reading) -> list[Example]:
    """A file with several splits gives its test split when testing, and its training split otherwise."""
    path = _on_disk(document)
    causes.refuse_stand_in(path, places.start_of(path, 64))
    examples: list[Example] = []
    try:
        with zipfile.ZipFile(path) as archive:
            members = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}
            pairs = [pair for pair in _NPZ_KEYS if pair[0] in members and (pair[1] in members or not reading.labelled)]
            if not pairs:
                shapes = {name: _header(archive.open(name))[0] for name in archive.namelist()[:12]}
                found = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
                flat = max(map(len, shapes.values()), default=0) == 2
                cure = _VECTORS if flat else "Save the arrays as `images` and `labels`, or as `x_train` and `y_train`."
                raise bad_source("bad_array", path, f"holds {found or 'no arrays'}. {cure}")
            for keys in _chosen(path, pairs, reading):
                pictures = _read_npy(path, archive, members[keys[0]])
                _check_shape(path, keys[0], pictures)
                targets = _read_npy(path, archive, members[keys[1]]) if reading.labelled else None
                examples += _examples(path, pictures, targets, len(examples))
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, tokenize.TokenError) as error:
        problem = f"is not a whole NPZ file ({first_line(error)}). Save it again."
        raise bad_source("damaged_source", path, problem) from error
    return examples


def _chosen(path: Path, pairs: list[tuple[str, str]], reading: Reading) -> list[tuple[str, str]]:
    by_split = {kind: pair for pair in pairs if (kind := split_kind(pair[0]))}
    if by_split and (asked := splits.asked_for(path, by_split, reading)):
        return [by_split[kind] for kind in asked]
    order = ["test", "val", None, "train"] if reading.testing else [None, "train", "val", "test"]
    keys = min(pairs, key=lambda pair: order.index(split_kind(pair[0])))
    if reading.testing and reading.labelled and split_kind(keys[0]) == "train" and not split_kind(path.name):
        raise splits.only_training(path, "train")
    if len(pairs) > 1:
        reading.note(f"using {keys[0]}, of its several sets of images")
    return [keys]


def _check_shape(path: Path, key: str, pictures: np.ndarray) -> None:
    if pictures.ndim not in (3, 4) or (pictures.ndim == 4 and not {1, 3, 4} & set(pictures.shape[1::2])):
        reshape = "Reshape it to count × height × width, with any channels first or last."
        problem = f"holds {key} of shape {pictures.shape}. {_VECTORS if pictures.ndim == 2 else reshape}"
        raise bad_source("bad_array", path, problem)


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    major, _ = np.lib.format.read_magic(stream)
    read = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    return read(cast(io.BufferedIOBase, stream))


def _read_npy(path: Path, archive: zipfile.ZipFile, member: str) -> np.ndarray:
    with archive.open(member) as stream:
        shape, fortran, dtype = _header(stream)
        if dtype.kind not in "buifSU":
            problem = (
                f"holds {member} of shape {shape} as Python objects or records, which we never unpickle. "
                "Save numbers or text, as with `array.astype(str)`."
            )
            raise bad_source("bad_array", path, problem)
        return map_array(f"{path}/{member}", stream, shape, dtype, fortran)


def _examples(path: Path, pictures: np.ndarray, targets: np.ndarray | None, first: int = 0) -> list[Example]:
    names: list[str | None] = [None] * len(pictures)
    if targets is not None:
        if targets.ndim == 0 or targets.size != len(targets):
            problem = f"has labels of shape {targets.shape}. Give one for each image, as with `argmax(1)`."
            raise bad_source("bad_array", path, problem)
        if len(targets) != len(pictures):
            problem = f"has {len(pictures)} images but {len(targets)} labels. Give files that belong together."
            raise bad_source("bad_array", path, problem)
        distinct, which = np.unique(targets.ravel(), return_inverse=True)
        found = [texts.label_of(v.decode(errors="surrogateescape") if isinstance(v, bytes) else v) for v in distinct]
        names = [found[index] for index in which.tolist()]
    return [Example(f"{path}#{first + index}", name, pictures[index]) for index, name in enumerate(names)]
