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

from brickwork.base import labels
from brickwork.base.errors import BrickworkError, first_line, log
from brickwork.sources.example import Example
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
)


def open_idx(path: Path) -> IO[bytes]:
    # Browsers unpack these files and keep the `.gz`, so the content decides.
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return cast(IO[bytes], gzip.open(path)) if zipped else path.open("rb")


def read_idx_array(path: Path) -> np.ndarray:
    try:
        with open_idx(path) as stream:
            zeros, code, rank = struct.unpack(">HBB", stream.read(4))
            if zeros or code not in _IDX_TYPES or not 1 <= rank <= 4:
                raise BrickworkError(f"{path} does not start as an IDX file does. Get a whole copy.")
            shape = struct.unpack(f">{rank}I", stream.read(4 * rank))
            return map_array(str(path), stream, shape, np.dtype(_IDX_TYPES[code]))
    except (struct.error, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise BrickworkError(f"{path} is damaged or cut off ({first_line(error)}). Get a whole copy.") from error


def read_idx(path: Path, labelled: bool) -> list[Example]:
    pictures = read_idx_array(path)
    if pictures.ndim < 3:
        raise BrickworkError(f"{path} holds an array of shape {pictures.shape}, not images. Give the images file.")
    if not labelled:
        return _examples(path, pictures, None)
    stem = re.sub(r"idx\d", "idx1", "labels".join(path.name.removesuffix(".gz").rsplit("images", 1)))
    for beside in (path.with_name(stem + ".gz"), path.with_name(stem)):
        if beside != path and beside.is_file():
            return _examples(path, pictures, read_idx_array(beside))
    raise BrickworkError(
        f"{path} has no label file beside it. Put {stem} there, or learn its images as one label with --label."
    )


def read_npz(path: Path, labelled: bool, testing: bool) -> list[Example]:
    """A file with both splits gives its test split when `testing`, and its training split otherwise."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {name.removesuffix(".npy").lower(): name for name in archive.namelist()}
            pairs = [pair for pair in _NPZ_KEYS if pair[0] in members and (pair[1] in members or not labelled)]
            if not pairs:
                found = ", ".join(f"{name} {_header(archive.open(name))[0]}" for name in archive.namelist()[:12])
                raise BrickworkError(
                    f"{path} holds {found or 'no arrays'}. Save the arrays as `images` and `labels`, "
                    "or as `x_train` and `y_train`."
                )
            keys = min(pairs, key=lambda pair: ("test" in pair[0]) != testing)
            if len(pairs) > 1:
                log.info(f"{path} holds several sets of images; using {keys[0]}.")
            pictures = _read_npy(path, archive, members[keys[0]])
            targets = _read_npy(path, archive, members[keys[1]]) if labelled else None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, tokenize.TokenError) as error:
        raise BrickworkError(f"{path} is not a whole NPZ file ({first_line(error)}). Save it again.") from error
    if pictures.ndim not in (3, 4) or (pictures.ndim == 4 and not {1, 3, 4} & set(pictures.shape[1::2])):
        raise BrickworkError(
            f"{path} holds {keys[0]} of shape {pictures.shape}. "
            "Reshape it to count × height × width, with any channels first or last."
        )
    return _examples(path, pictures, targets)


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    major, _ = np.lib.format.read_magic(stream)
    read = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
    return read(cast(io.BufferedIOBase, stream))


def _read_npy(path: Path, archive: zipfile.ZipFile, member: str) -> np.ndarray:
    with archive.open(member) as stream:
        shape, fortran, dtype = _header(stream)
        if dtype.kind not in "buifSU":
            raise BrickworkError(
                f"{path} holds {member} of shape {shape} as Python objects or records, which we never unpickle. "
                "Save numbers or text, as with `array.astype(str)`."
            )
        return map_array(f"{path}/{member}", stream, shape, dtype, fortran)


def _examples(path: Path, pictures: np.ndarray, targets: np.ndarray | None) -> list[Example]:
    names: list[str | None] = [None] * len(pictures)
    if targets is not None:
        if targets.ndim == 0 or targets.size != len(targets):
            raise BrickworkError(
                f"{path} has labels of shape {targets.shape}. Give one for each image, as with `argmax(1)`."
            )
        if len(targets) != len(pictures):
            raise BrickworkError(
                f"{path} has {len(pictures)} images but {len(targets)} labels. Give files that belong together."
            )
        distinct, which = np.unique(targets.ravel(), return_inverse=True)
        texts = [labels.normalise(v.decode(errors="surrogateescape") if isinstance(v, bytes) else v) for v in distinct]
        names = [texts[index] for index in which.tolist()]
    return [Example(f"{path}#{index}", name, pictures[index]) for index, name in enumerate(names)]
