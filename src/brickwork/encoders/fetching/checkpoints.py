"""Finding the folder that holds a pretrained model's files."""

import contextlib
import json
import re
from pathlib import Path
from typing import Any

from brickwork.base import BrickworkError, log, option, user_path
from brickwork.encoders import table
from brickwork.encoders.fetching import cache, downloading, weights
from brickwork.encoders.identity import EncoderIdentity

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_PROCESSORS = ["preprocessor_config.json", "processor_config.json"]
_INDEX = "model.safetensors.index.json"
_FILES = ["config.json", *_PROCESSORS, "model*.safetensors", _INDEX]
_PLACES = "encoders"  # The topic of the notes that say where an encoder's weights lie.


def find_named(name: str) -> Path:
    """The folder of an encoder that the user named, downloaded if need be."""
    path = user_path(name)
    if path.is_dir():
        return path.resolve()
    if name in table.ROWS:
        return downloading.download(name)
    if not _HUB_NAME.fullmatch(name) or path.parent.is_dir():
        raise BrickworkError(
            "no_such_encoder",
            f"There is no encoder {name!r}. Give best, fast, edges, a folder that holds a model, or a Hugging Face "
            f"name such as {table.DINOV2_BASE.name}.",
            encoder=name,
        )
    return _in_hub_cache(name) or _download_untested(name)


def find_recorded(identity: EncoderIdentity) -> Path:
    """The folder of the encoder that a brick records. A brick can make us download only a row of the table."""
    row = table.ROWS.get(identity.name)
    if row and downloading.is_at_hand(row):
        return downloading.download(row.name)
    noted = cache.read_note(_PLACES, identity.id)
    if noted and weights.files_in(Path(noted)):
        return Path(noted)
    if row:
        return downloading.download(row.name)
    if folder := _in_hub_cache(identity.name):
        return folder
    raise BrickworkError(
        "encoder_absent",
        f"These bricks need the encoder {identity.name!r}, which is not on this machine. If you trust it, name it or "
        f"its folder with {option('encoder')}.",
        encoder=identity.name,
    )


def remember(identity: EncoderIdentity, folder: Path) -> None:
    """Notes where these weights lie, outside the model, so that the user needs to say it only once."""
    if not cache.owns(folder):
        cache.write_note(_PLACES, identity.id, str(folder))


def read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def missing_shards(folder: Path) -> list[str]:
    there = {file.name for file in weights.files_in(folder)}
    listed = set(read_json(folder / _INDEX).get("weight_map", {}).values())
    if not listed and any("-of-" in name for name in there):
        return [_INDEX]
    return [] if "model.safetensors" in there else sorted(listed - there)


def _in_hub_cache(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json") if _HUB_NAME.fullmatch(name) else None
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    # A file is a path if it is here, true if the hub is known to lack it, and None if a download may have been cut.
    processors = [try_to_load_from_cache(name, file) for file in _PROCESSORS]
    is_settled = any(isinstance(found, str) for found in processors) or all(processors)
    return folder if is_settled and weights.files_in(folder) and not missing_shards(folder) else None


def _download_untested(name: str) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.errors import GatedRepoError, RemoteEntryNotFoundError

    log.info(f"Downloading {name} from Hugging Face. It works offline afterwards.")
    try:
        folder = Path(snapshot_download(name, allow_patterns=_FILES))
        # Offline, half a snapshot passes for a whole one. Asking for a file by name tells the two apart.
        for file in _PROCESSORS if not _in_hub_cache(name) else ():
            with contextlib.suppress(RemoteEntryNotFoundError):
                hf_hub_download(name, file)
        return folder
    except GatedRepoError as error:
        raise BrickworkError(
            "encoder_gated",
            f"{name} is gated. Accept its terms on its Hugging Face page, log in with `hf auth login`, and try again.",
            encoder=name,
        ) from error
    except downloading.hub_errors() as error:
        cause = error.__cause__ if isinstance(error.__cause__, Exception) else error
        raise downloading.hub_failure(name, cause) from error
