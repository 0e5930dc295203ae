"""Reading what a user gives to `assemble` or `diff`: a folder, a brick file, or the address of a running server."""

import os
import re
from pathlib import Path

from brickwork.base import NamedBytes, bad_source, user_path
from brickwork.learning.sharing.assemble import Incoming
from brickwork.learning.sharing.snapshot import Snapshot
from brickwork.storage.formats import brickfile
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder


def read(ours: Folder, other: str | Path | NamedBytes, token: str | None) -> Snapshot | Incoming:
    if isinstance(other, NamedBytes):
        return Incoming.of_file(other.name, other.read())
    if not _is_address(other):
        path = user_path(other)
        if not path.exists():
            problem = "does not exist. Give a model folder, a brick file, or a server's address with its http://."
            raise bad_source("source_missing", path, problem)
        if not path.is_dir():
            return Incoming(str(path), LabelContents.lone(brickfile.read(path)))
    return read_model(ours, other, token)


def read_model(ours: Folder, other: str | os.PathLike[str], token: str | None, with_albums: bool = True) -> Snapshot:
    if _is_address(other):
        from brickwork.learning.sharing import remote

        return remote.Server(str(other), token).snapshot(ours, with_albums)
    if re.fullmatch(r"[\w.-]+:\d+/?", str(other)) and not os.path.exists(other):
        raise bad_source("source_missing", other, f"is no folder. For a server, give http://{other}")
    return Snapshot.of(Folder(user_path(other)), with_albums)


def _is_address(other: object) -> bool:
    return isinstance(other, str) and re.match("https?://", other, re.IGNORECASE) is not None
