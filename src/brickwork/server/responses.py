"""What every response of the API has in common: its JSON, the model's version, and the shape of an error."""

import contextlib
import dataclasses
import gzip
import json
from collections.abc import Mapping

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from brickwork import BrickworkError, Conflict, Model, NotFound, Outcome

VERSION_HEADER = "Brickwork-Model-Version"


class NamingTheVersion:
    """A route that answered from one version names it. Any other answer is of the model as it is now."""

    def __init__(self, app: ASGIApp, model: Model) -> None:
        self.app = app
        self.model = model

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_version(message: Message) -> None:
            if message["type"] == "http.response.start" and scope["path"].startswith("/api/"):
                headers = MutableHeaders(scope=message)
                if VERSION_HEADER not in headers:
                    with contextlib.suppress(BrickworkError):  # A folder that cannot be read has no version.
                        headers[VERSION_HEADER] = (await run_in_threadpool(self.model.describe, deep=True)).version
            await send(message)

        await self.app(scope, receive, send_with_version)


def reply(result: object, version: str | None, packed: bool = False) -> Response:
    """`version` is that of the model which gave the result. `packed` asks for gzip."""
    headers = {VERSION_HEADER: version} if version else {}
    response = _json(result, 200, headers)
    if not packed:
        return response
    return Response(gzip.compress(response.body), 200, headers | {"Content-Encoding": "gzip"}, response.media_type)


def changed(outcome: Outcome) -> Response:
    return reply(outcome, outcome.version)


def refusal(error: BrickworkError, status: int | None = None, headers: Mapping[str, str] | None = None) -> Response:
    if status is None:
        status = 409 if isinstance(error, Conflict) else 404 if isinstance(error, NotFound) else 400
    return _json({"detail": error.message, "code": error.code, "fields": error.fields}, status, headers)


def _json(content: object, status: int, headers: Mapping[str, str] | None) -> Response:
    return Response(json.dumps(content, default=dataclasses.asdict), status, headers, "application/json")
