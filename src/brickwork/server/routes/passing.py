"""Counting what passes in a clip, told as it goes. To stop the count, close the connection."""

import asyncio
import base64
import dataclasses
import json
import tempfile
import threading
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from brickwork import BrickworkError, NamedBytes, Predictor, Skipped
from brickwork.base import listening
from brickwork.base.regions import numbers_of, zones_of
from brickwork.server.fields import Files, Zones, uploads
from brickwork.server.live import LiveModel
from brickwork.server.responses import VERSION_HEADER

Tell = Callable[[dict[str, Any]], None]
_BYTES_IN_A_LINE = 3 * 2**18


class _Stopped(Exception):
    pass


def routes(live: LiveModel) -> APIRouter:
    router = APIRouter()

    @router.post("/passing", response_class=StreamingResponse)
    def count_as_it_goes(
        files: Files,
        zone: Zones,
        line: Annotated[str | None, Query(description="X1,Y1,X2,Y2. What crosses it is counted.")] = None,
    ) -> StreamingResponse:
        """/api/count for the first file, as lines of JSON.

        Each has one key: `progress` (seconds done, and their total), `counted`, `drawn` (a part of the drawn clip, in
        base64), and last either `notices` or `error`.
        """
        upload = uploads(files)[0]
        clip = NamedBytes(upload.name, upload.read())
        gates = {"line": None if line is None else numbers_of("line", line), "zones": zones_of(zone)}
        with live.answering() as predictor:
            lines = _told(lambda tell: _count(predictor, clip, gates, tell))
        return StreamingResponse(lines, headers={VERSION_HEADER: predictor.version}, media_type="application/jsonl")

    return router


def _count(predictor: Predictor, clip: NamedBytes, gates: dict[str, Any], tell: Tell) -> None:
    with tempfile.TemporaryDirectory() as scratch, listening() as heard:
        try:
            for row in predictor.count_each(
                clip, **gates, draw=scratch, progress=lambda *done: tell({"progress": done})
            ):
                if isinstance(row, Skipped):
                    raise row.as_error()
                tell({"counted": row})
        except BrickworkError as error:
            tell({"error": {"detail": error.message, "code": error.code, "fields": error.fields}})
            return
        for drawn in Path(scratch).iterdir():
            with drawn.open("rb") as file:
                while part := file.read(_BYTES_IN_A_LINE):
                    tell({"drawn": base64.b64encode(part).decode()})
        tell({"notices": heard})


async def _told(work: Callable[[Tell], None]) -> AsyncIterator[str]:
    """What `work` tells, from a thread of its own. Once nobody listens, telling stops it."""
    loop, said, is_over = asyncio.get_running_loop(), asyncio.Queue[str | None](), threading.Event()

    def tell(message: dict[str, Any]) -> None:
        if is_over.is_set():
            raise _Stopped
        loop.call_soon_threadsafe(said.put_nowait, json.dumps(message, default=dataclasses.asdict))

    def run() -> None:
        try:
            work(tell)
        except _Stopped:
            pass
        finally:
            if not is_over.is_set():
                loop.call_soon_threadsafe(said.put_nowait, None)

    threading.Thread(target=run, daemon=True).start()
    try:
        while text := await said.get():
            yield f"{text}\n"
    finally:
        is_over.set()
