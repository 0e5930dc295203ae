"""The token that a server makes for itself. It lies with the user's settings, where no other account can read it."""

import hashlib
import os
import secrets
from pathlib import Path

import platformdirs

from brickwork.base import on_os_error


def lasting_token(folder: Path) -> str:
    """The same at every run for one model, so that scripts go on working."""
    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
    file = platformdirs.user_config_path("brickwork") / "tokens" / name
    advice = "Set BRICKWORK_TOKEN to a long random secret."
    with on_os_error("cannot_write", f"A token cannot be kept in {file.parent}", advice, path=file.parent):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(os.open(file, os.O_RDWR | os.O_CREAT, 0o600), "r+", encoding="ascii") as token_file:
            token = token_file.read().strip()
            if not token:
                token = secrets.token_urlsafe(24)
                token_file.write(token)
    return token
