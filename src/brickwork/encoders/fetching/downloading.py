"""Bringing a tested encoder's files into our cache: only the bytes that are needed, resumably, and checked."""

import functools
import hashlib
import itertools
import json
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias

from brickwork.base import BrickworkError, command, first_line, log, option, outputs
from brickwork.encoders import table
from brickwork.encoders.fetching import cache, weights
from brickwork.encoders.table import File, Row

Reader: TypeAlias = Callable[[int, int | None], Iterator[bytes]]  # A file's bytes, from one offset to another.

_CHECKPOINT = "model.safetensors"
_CHUNK = 2**20
_REQUESTS_AT_ONCE = 8
_ATTEMPTS, _LONGEST_PAUSE = 3, 120
_DROPPED = "ReadError", "ReadTimeout", "RemoteProtocolError"  # By name, since the hub's client chooses the library.
_ALIGNMENT = 64
_HEADER_GUESS = 2**17  # The layout of every checkpoint in the table ends before this.
_under_way: dict[Path, tuple[int, int]] = {}  # For each file being fetched: its bytes so far, and in all.


def download(encoder: str = "best", *, words: bool = False) -> Path:
    """Puts a tested encoder into the cache, so that it works with no network. Gives its folder.

    Args:
        encoder: "best", "fast", "large", or the name of another tested encoder.
        words: Whether to fetch its whole text half too, so that any words can be read.
    """
    row = table.ROWS.get(table.ALIASES.get(encoder, encoder))
    if row is None:
        names = ", ".join([*table.ALIASES, *table.ROWS])
        raise BrickworkError(
            "no_such_encoder", f"{encoder!r} is not a tested encoder. Give one of: {names}", encoder=encoder
        )
    if words and not row.text:
        raise BrickworkError("unsuitable_encoder", f"{row.name} does not know words. Give best.", encoder=row.name)
    return fetch(row, (*row.image_files, row.text.tokeniser, row.text.whole) if words and row.text else row.image_files)


def download_progress() -> tuple[int, int] | None:
    """The bytes so far, and in all, of the tested encoder that a thread of this process is fetching. Else None."""
    return next(iter(_under_way.copy().values()), None)


def is_at_hand(row: Row) -> bool:
    """Whether its image half can be had with no network."""
    folder = cache.folder_of(row)
    return all((folder / file.name).is_file() or _in_hub_cache(row, file) for file in row.image_files)


def fetch(row: Row, files: Sequence[File], local_copy: Path | None = None) -> Path:
    """The row's folder in the cache, with `files` in it. `local_copy` is a folder that may have them."""
    folder = cache.folder_of(row)
    for file in files:
        if not (folder / file.name).is_file():
            _fetch_one(row, file, folder, local_copy)
    return folder


def tensor_rows(row: Row, tensor: str, numbers: Collection[int], local_copy: Path) -> dict[int, bytes]:
    """Some rows of one matrix in the checkpoint. Each is fetched once."""
    folder = cache.folder_of(row) / tensor
    if missing := [number for number in numbers if not (folder / str(number)).is_file()]:
        assert row.text
        read = next(_readers(row, row.text.whole, local_copy))
        layout, data_start = _layout(read)
        start, end = layout[tensor]["data_offsets"]
        size = (end - start) // layout[tensor]["shape"][0]

        def fetch_row(number: int) -> None:
            offset = data_start + start + number * size
            data = b"".join(read(offset, offset + size))
            if len(data) != size:
                raise hub_failure(row.name, EOFError("it was cut off"))
            outputs.write(folder / str(number), data)

        outputs.make_folder(folder)
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            list(pool.map(fetch_row, missing))
    return {number: (folder / str(number)).read_bytes() for number in numbers}


def hub_errors() -> tuple[type[Exception], ...]:
    """What the network can do to us. The hub's client passes on the errors of whichever HTTP library it has."""
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError

    return *HfHubHTTPError.__bases__, HFValidationError


def hub_failure(name: str, error: Exception) -> BrickworkError:
    """The true cause of an error from the hub or from its client."""
    response = getattr(error, "response", None)
    if getattr(response, "status_code", None) == 429:
        return BrickworkError(
            "rate_limited",
            f"Hugging Face is limiting requests from this address (429), so {name} could not be downloaded. "
            "Wait some minutes and try again, or set HF_TOKEN to an account's token, which has a higher limit.",
            encoder=name,
        )
    if name in table.ROWS:
        advice = f"run `{command('download', name)}` elsewhere, and copy its folder into {cache.weights_root()}"
    else:
        advice = f"copy its files to a folder, and pass {option('encoder', 'FOLDER')}."
    cause = "HF_HUB_OFFLINE is set" if "HF_HUB_OFFLINE" in str(error) else first_line(error)
    message = (
        f"{name} could not be downloaded ({cause}). Check the name and the connection, and try again. "
        f"With no network, {advice}"
    )
    return BrickworkError("download_failed", message, encoder=name)


def _fetch_one(row: Row, file: File, folder: Path, local_copy: Path | None) -> None:
    import filelock

    target, partial = folder / file.name, folder / f"{file.name}.partial"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / ".lock"):
            if target.is_file():  # Another process fetched it while we waited.
                return
            for read in _readers(row, file, local_copy):
                if _copy(read, row, file, partial):
                    partial.replace(target)
                    return
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise BrickworkError(
            "cannot_write",
            f"{row.name} cannot be saved in {folder} ({first_line(error)}). Free some space there, or set "
            "BRICKWORK_CACHE to another folder.",
            path=folder,
        ) from error
    finally:
        _under_way.pop(partial, None)
    raise BrickworkError(
        "wrong_checksum",
        f"What was downloaded as {file.name} of {row.name} is not the published file, and was deleted. Check any "
        "proxy or mirror, and try again.",
        source=file.name,
    )


def _readers(row: Row, file: File, local_copy: Path | None) -> Iterator[Reader]:
    """The places that may have the file, with the hub last."""
    copies = [_in_hub_cache(row, file), local_copy / _published_name(file) if local_copy else None]
    for path in copies:
        if path and path.is_file() and (not file.tensors or path.stat().st_size >= file.size):
            yield functools.partial(_read_file, path)
    if file in row.image_files and file.name.endswith(".safetensors"):
        log.info(f"Downloading {row.name} from Hugging Face. It works offline afterwards.")
    elif file.size > _CHUNK and file.tensors:
        log.info(f"Downloading what these words need of {row.name}, from Hugging Face.")
    yield functools.partial(_read_hub, row, _published_name(file))


def _copy(read: Reader, row: Row, file: File, partial: Path) -> bool:
    """Goes on from the end of `partial`. Whether it then is the pinned file."""
    from huggingface_hub.utils import tqdm

    try:
        header, start, end = _cut(read, file.tensors) if file.tensors else (b"", 0, None)
    except (ValueError, KeyError, TypeError, AttributeError):  # It is not that checkpoint.
        return False
    with partial.open("a+b") as output:
        output.write(header[output.tell() :])
        done = output.tell() - len(header)
        is_small = file.size < _CHUNK
        with tqdm(
            desc=row.name,
            total=file.size,
            initial=output.tell(),
            unit="B",
            unit_scale=True,
            leave=False,
            disable=is_small or None,
        ) as bar:
            for chunk in read(start + done, end) if output.tell() < file.size else ():
                bar.update(output.write(chunk))
                _under_way[partial] = output.tell(), file.size
                if output.tell() > file.size:
                    return False
        output.seek(0)
        return hashlib.file_digest(output, "sha256").hexdigest() == file.sha256


def _layout(read: Reader) -> tuple[weights.Layout, int]:
    """Of a checkpoint, and where its data starts."""
    head = b"".join(read(0, _HEADER_GUESS))
    data_start = 8 + int.from_bytes(head[:8], "little")
    return weights.parse_layout(head[8:data_start]), data_start


def _cut(read: Reader, prefixes: tuple[str, ...]) -> tuple[bytes, int, int]:
    """The header of a checkpoint of some tensors alone, and the one range of the whole in which their data lies."""
    whole, data_start = _layout(read)
    layout: dict[str, Any] = {name: entry for name, entry in whole.items() if name.startswith(prefixes)}
    first = min(entry["data_offsets"][0] for entry in layout.values())
    last = max(entry["data_offsets"][1] for entry in layout.values())
    for entry in layout.values():
        entry["data_offsets"] = [offset - first for offset in entry["data_offsets"]]
    text = json.dumps(layout | {"__metadata__": {"format": "pt"}}, sort_keys=True, separators=(",", ":")).encode()
    text += b" " * (-(8 + len(text)) % _ALIGNMENT)
    return len(text).to_bytes(8, "little") + text, data_start + first, data_start + last


def _published_name(file: File) -> str:
    return _CHECKPOINT if file.tensors else file.name


def _in_hub_cache(row: Row, file: File) -> Path | None:
    """Where Hugging Face's own client, or an earlier release of ours, has put it."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(row.name, _published_name(file), revision=row.revision)
    return Path(found) if isinstance(found, str) else None


def _read_file(path: Path, start: int, end: int | None) -> Iterator[bytes]:
    end = path.stat().st_size if end is None else end
    with path.open("rb") as file:
        file.seek(start)
        for offset in range(start, end, _CHUNK):
            yield file.read(min(_CHUNK, end - offset))


def _read_hub(row: Row, name: str, start: int, end: int | None) -> Iterator[bytes]:
    """It goes on from where a passing fault stopped it."""
    for attempt in itertools.count(1):
        try:
            for chunk in _request(row, name, start, end):
                start += len(chunk)
                yield chunk
            return
        except hub_errors() as error:
            pause = _pause_after(error, attempt)
            if pause is None:
                raise hub_failure(row.name, error) from error
            log.info(f"The download was stopped ({first_line(error)}). It goes on in {pause:g} s.")
            time.sleep(pause)


def _pause_after(error: Exception, attempt: int) -> float | None:
    """None if it is no use to try again."""
    response = getattr(error, "response", None)
    if response is None:
        is_passing = type(error).__name__ in _DROPPED
    else:
        is_passing = response.status_code in (429, 500, 502, 503, 504)
    asked = response.headers.get("Retry-After", "") if response is not None else ""
    pause = int(asked) if asked.isdecimal() else attempt
    return pause if is_passing and attempt < _ATTEMPTS and pause <= _LONGEST_PAUSE else None


def _request(row: Row, name: str, start: int, end: int | None) -> Iterator[bytes]:
    from huggingface_hub import constants, get_session, hf_hub_url
    from huggingface_hub.utils import build_hf_headers

    url = hf_hub_url(row.name, name, revision=row.revision)
    span = f"bytes={start}-{'' if end is None else end - 1}"
    headers = build_hf_headers(library_name="brickwork") | {"Range": span, "Accept-Encoding": "identity"}
    with get_session().stream(
        "GET", url, headers=headers, follow_redirects=True, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT
    ) as response:
        response.raise_for_status()
        position = start if response.status_code == 206 else 0  # A mirror may send the whole file.
        for chunk in response.iter_bytes():
            yield chunk[max(start - position, 0) : None if end is None else end - position]
            position += len(chunk)
            if end is not None and position >= end:
                return
