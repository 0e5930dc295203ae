"""Finding a pretrained model's files, and telling which weights they hold."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from brickwork.base import workers
from brickwork.base.advice import option
from brickwork.base.errors import BrickworkError, first_line
from brickwork.base.notices import log
from brickwork.base.paths import user_path
from brickwork.encoders.identity import DEFAULT_PHOTO_ENCODER, EncoderIdentity, fingerprint
from brickwork.encoders.known import KNOWN

_REAL = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_PROCESSORS = ["preprocessor_config.json", "processor_config.json"]
_INDEX = "model.safetensors.index.json"
_FILES = ["config.json", _PROCESSORS[0], "model*.safetensors", _PROCESSORS[1], _INDEX]
_TOKENISER = ["tokenizer.json", "tokenizer_config.json"]


def find_named(name: str) -> Path:
    """The folder of an encoder that the user named, downloaded if need be."""
    path = user_path(name)
    if path.is_dir():
        return path.resolve()
    if not _HUB_NAME.fullmatch(name) or (path.parent.is_dir() and name not in KNOWN):
        raise BrickworkError(
            "no_such_encoder",
            f"There is no encoder {name!r}. Give edges, best, a folder that holds a model, "
            f"or a Hugging Face name such as {DEFAULT_PHOTO_ENCODER}.",
            encoder=name,
        )
    return _cached(name) or _download(name)


def find_recorded(identity: EncoderIdentity) -> Path:
    """The folder of the encoder that a brick records. A brick can make us download only the default."""
    if identity.name == DEFAULT_PHOTO_ENCODER and (cached := _cached(identity.name)):
        return cached
    with contextlib.suppress(OSError):
        folder = Path(os.fsdecode(_note(identity).read_bytes()))
        if folder.is_dir():
            return folder
    if cached := _cached(identity.name):
        return cached
    if identity.name == DEFAULT_PHOTO_ENCODER:
        return _download(identity.name)
    raise BrickworkError(
        "encoder_absent",
        f"These bricks need the encoder {identity.name!r}, which is not on this machine. "
        f"If you trust it, name it or its folder with {option('encoder')}.",
        encoder=identity.name,
    )


def find_tokeniser(name: str, folder: Path) -> Path:
    """It is large, and so is downloaded only for words."""
    return folder if all((folder / file).is_file() for file in _TOKENISER) else _download(name, _TOKENISER)


def remember(identity: EncoderIdentity, folder: Path) -> None:
    """Notes where these weights lie, outside the model, so that --encoder is needed only once."""
    with contextlib.suppress(OSError):
        _note(identity).parent.mkdir(parents=True, exist_ok=True)
        _note(identity).write_bytes(os.fsencode(folder))


def read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def weight_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("model*.safetensors"))


def missing_shards(folder: Path) -> list[str]:
    there = {file.name for file in weight_files(folder)}
    listed = set(read_json(folder / _INDEX).get("weight_map", {}).values())
    if not listed and any("-of-" in name for name in there):
        return [_INDEX]
    return [] if "model.safetensors" in there else sorted(listed - there)


def read_weights(folder: Path) -> tuple[dict[str, np.ndarray], str]:
    """The real-valued tensors in float32, and a fingerprint of all.

    It depends on the tensors alone, since saving a model again may rename and regroup them.
    """
    tensors = dict(pair for path in weight_files(folder) for pair in _tensors(path))
    digests = workers.map_ahead(lambda tensor: hashlib.sha256(tensor["data"]).hexdigest(), tensors.values())
    weights = {name: _in_float32(**tensor) for name, tensor in tensors.items() if tensor["dtype"] in _REAL}
    return weights, fingerprint(sorted(digests))


def _tensors(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Views of one copy of the file. The safetensors library makes two, which is a fifth of a first prediction."""
    with path.open("rb") as file:
        layout = json.loads(file.read(min(int.from_bytes(file.read(8), "little"), path.stat().st_size)))
        data = np.fromfile(file, np.uint8)
    layout.pop("__metadata__", None)
    for name, entry in layout.items():
        yield name, {"dtype": entry["dtype"], "shape": entry["shape"], "data": data[slice(*entry["data_offsets"])]}


def _in_float32(dtype: str, shape: list[int], data: np.ndarray) -> np.ndarray:
    values = data.view(_REAL[dtype]).reshape(shape)
    # NumPy has no bfloat16, which is the upper half of a float32.
    return (values.astype("<u4") << 16).view("<f4") if dtype == "BF16" else values.astype(np.float32, copy=False)


def _note(identity: EncoderIdentity) -> Path:
    cache = os.environ.get("BRICKWORK_CACHE") or platformdirs.user_cache_dir("brickwork")
    return Path(cache, "encoders", identity.id)


def _revision(name: str) -> str | None:
    return KNOWN[name].revision if name in KNOWN else None


def _cached(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    if not _HUB_NAME.fullmatch(name):
        return None
    config, *processors = (
        try_to_load_from_cache(name, file, revision=_revision(name)) for file in ("config.json", *_PROCESSORS)
    )
    if not isinstance(config, str) or not weight_files(folder := Path(config).parent) or missing_shards(folder):
        return None
    # A file is a path if it is here, true if the hub is known to lack it, and None if a download may have been cut.
    settled = any(isinstance(each, str) for each in processors) or all(processors)
    return folder if settled or name == DEFAULT_PHOTO_ENCODER else None


def _download(name: str, files: list[str] = _FILES) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.errors import GatedRepoError, RemoteEntryNotFoundError

    log.info(f"Downloading {name} from Hugging Face. It works offline afterwards.")
    try:
        folder = Path(snapshot_download(name, revision=_revision(name), allow_patterns=files))
        # Offline, half a snapshot passes for a whole one. Asking for a file by name tells the two apart.
        for file in _PROCESSORS if not _cached(name) else ():
            with contextlib.suppress(RemoteEntryNotFoundError):
                hf_hub_download(name, file, revision=_revision(name))
        return folder
    except GatedRepoError as error:
        raise BrickworkError(
            "encoder_gated",
            f"{name} is gated. Accept its terms on its Hugging Face page, log in with `hf auth login`, and try again.",
            encoder=name,
        ) from error
    except Exception as error:  # The hub client passes on its HTTP library's errors too.
        raise BrickworkError(
            "download_failed",
            f"{name} could not be downloaded ({first_line(error)}). Check the name and the connection, or copy "
            f"its {', '.join(files[:3]).replace('*', '')} to a folder and pass {option('encoder', 'FOLDER')}.",
            encoder=name,
        ) from error
