"""ZIP and tar archives, as folders. A ZIP is read in place; a tar, which has no index, is unpacked once."""

import functools
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from brickwork.base import BrickworkError, UnreadableImage, bad_source, first_line, labels, limits
from brickwork.sources import names
from brickwork.sources.decoding import causes
from brickwork.sources.example import Content, Missing, check_file_size
from brickwork.sources.files import places, texts
from brickwork.sources.files.places import Member
from brickwork.sources.source import Reading
from brickwork.sources.spool import Spool

_Zip: TypeAlias = tuple[Path, int, int, str | None]  # Its path, time, size and the encoding of its names.
_Entry: TypeAlias = tuple[str, Content | None]


def containing(path: Path) -> Path | None:
    """The archive that a path names, or leads into."""
    return next((each for each in (path, *path.parents) if names.is_archive(each.name) and os.path.isfile(each)), None)


def read_archive(path: Path, reading: Reading) -> Member:
    return reading.once((path, reading.options.encoding), lambda: _read(path, reading))


def _read(path: Path, reading: Reading) -> Member:
    causes.refuse_stand_in(path, start := places.start_of(path, 64))
    is_zip = start.startswith(b"PK") or path.suffix.lower() in (".zip", ".tm")
    entries = (_zip_entries if is_zip else _tar_entries)(path, texts.chosen_encoding(reading))
    root = Member(str(path))
    for name, content in sorted(entries, key=lambda entry: labels.natural_key(entry[0])):
        root.add(name, content)
    return root


def _check_size(path: Path, size: int, count: int = 0) -> None:
    if size > limits.UNPACKED_BYTES:
        problem = f"unpacks to {size:,} bytes, past the limit of {limits.UNPACKED_BYTES:,}. Unpack it first."
        raise bad_source("past_limit", path, problem, limit=limits.UNPACKED_BYTES)
    if count > limits.ARRAY_EXAMPLES:
        problem = f"holds more files than the limit of {limits.ARRAY_EXAMPLES:,}. Split it."
        raise bad_source("past_limit", path, problem, limit=limits.ARRAY_EXAMPLES)


def _damaged(path: Path, error: Exception) -> BrickworkError:
    return bad_source("damaged_source", path, f"is a damaged archive ({first_line(error)}). Export it again.")


def _zip_entries(path: Path, encoding: str | None) -> list[_Entry]:
    status = path.stat()
    archive = (path.absolute(), status.st_mtime_ns, status.st_size, encoding)
    members = _open_zip(*archive).infolist()
    _check_size(path, sum(member.file_size for member in members))
    return [(member.filename, functools.partial(_read_member, archive, index)) for index, member in enumerate(members)]


@functools.lru_cache(maxsize=8)
def _open_zip(path: Path, _modified: int, _size: int, encoding: str | None) -> zipfile.ZipFile:
    try:
        # macOS and Linux write UTF-8 names without the flag that says so.
        return zipfile.ZipFile(path, metadata_encoding=encoding or "utf-8")
    except UnicodeDecodeError as error:
        raise texts.wrong_encoding(path, "a name in it", error.object, encoding or "utf-8") from error
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
        raise _damaged(path, error) from error


if hasattr(os, "register_at_fork"):  # A forked process would share each open archive's position with its parent.
    os.register_at_fork(after_in_child=_open_zip.cache_clear)


def _read_member(archive: _Zip, index: int) -> bytes:
    opened = _open_zip(*archive)
    member = opened.infolist()[index]
    check_file_size(member.file_size)
    if member.flag_bits & 1:
        raise UnreadableImage("password_locked", "it is locked with a password. Unpack the archive first.")
    try:
        with opened.open(member) as file:
            return file.read(member.file_size)
    except Exception as error:  # Each compression method has errors of its own.
        raise UnreadableImage(
            "damaged_image", f"it cannot be unpacked ({first_line(error)}). Export it again."
        ) from error


def _tar_entries(path: Path, encoding: str | None) -> Iterator[_Entry]:
    spool = Spool()
    size = 0
    kept: dict[str, Content] = {}
    try:
        with tarfile.open(path, encoding=encoding or "utf-8", errors="strict") as archive:
            for count, member in enumerate(archive, 1):
                _check_size(path, size := size + member.size, count)
                name = member.name
                if member.isdir():
                    yield f"{name}/", None
                else:
                    kept[os.path.normpath(name)] = content = _unpack(archive, member, spool, kept)
                    yield name, content
    except UnicodeDecodeError as error:
        raise texts.wrong_encoding(path, "a name in it", error.object, encoding or "utf-8") from error
    except (tarfile.TarError, EOFError, OSError, zlib.error, lzma.LZMAError, ValueError) as error:
        raise _damaged(path, error) from error


def _unpack(archive: tarfile.TarFile, member: tarfile.TarInfo, spool: Spool, kept: dict[str, Content]) -> Content:
    if not member.isfile():
        target = os.path.join(os.path.dirname(member.name) if member.issym() else "", member.linkname)
        return kept.get(os.path.normpath(target)) or Missing(
            "not_a_file", "it is a link or a device. Unpack the archive first."
        )
    try:
        check_file_size(member.size)
    except UnreadableImage as error:
        return error
    file = archive.extractfile(member)
    return spool.keep(file.read() if file else b"")
