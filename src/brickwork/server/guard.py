"""What every request must pass: its host, origin, token, method and size."""

import asyncio
import contextlib
import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from brickwork import BrickworkError
from brickwork.server.responses import refusal

UPLOAD_BYTES = 256 * 2**20
UPLOAD_FILES = 1000
_FILE_MARK = b"; filename="  # It is in the heading of each file of a form.
_TOO_LARGE = (
    f"The upload is larger than {UPLOAD_BYTES:,} bytes, or has over {UPLOAD_FILES:,} files. Send fewer files at a time."
)
_ABOUT_PICTURES = ("predict", "find", "count", "passing", "alike", "inspect", "sort", "groups", "suggestions")
_ABOUT_FILES = ("previews", "frames", "ids", "holders", "boxes", "folders", "parts", "offers")
_ONLY_ASKING = {f"/api/{name}" for name in (*_ABOUT_PICTURES, *_ABOUT_FILES)}
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; "
    "style-src 'self' 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, read_only: bool) -> None:
        self.app = app
        self.token = token
        self.read_only = read_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        received = files = 0
        tail = b""

        async def receive_within_limit() -> Message:
            nonlocal received, files, tail
            message = await receive()
            body = message.get("body", b"")
            received += len(body)
            files += (tail + body).count(_FILE_MARK)
            tail = (tail + body)[1 - len(_FILE_MARK) :]  # A mark may lie across two messages.
            if received > UPLOAD_BYTES or files > UPLOAD_FILES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        app = self._refusal(scope["method"], scope["path"], Headers(scope=scope)) or self.app
        try:
            await app(scope, receive_within_limit, send_with_headers)
        except asyncio.CancelledError:  # The server is stopping, and would print a traceback.
            await _refuse(503, "stopping", "The server is stopping. Send the request again later.")(
                scope, receive, send
            )

    def _refusal(self, method: str, path: str, headers: Headers) -> Response | None:
        host = headers.get("host", "")
        try:
            name = urlsplit(f"//{host}").hostname or ""
            origin = urlsplit(headers.get("origin", f"//{host}")).netloc
        except ValueError:
            return _refuse(400, "bad_request", "The Host or Origin header is malformed. Send a plain address.")
        # Another site can point its own name at 127.0.0.1. With a token, that gains it nothing.
        if not self.token and not is_loopback(name):
            message = "This server answers only to localhost. To reach it by another name, start it with a token."
            return _refuse(403, "other_host", message)
        if not path.startswith("/api/"):
            return None
        # A proxy may change the Host. The browser's own word settles it then, or the token, which no other site has.
        site = headers.get("sec-fetch-site")
        if site in ("cross-site", "same-site") or (origin != host and site != "same-origin" and not self.token):
            return _refuse(
                403, "other_site", "A page on another site may not use this API. Open the server's own page."
            )
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self.token and not (scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), self.token.encode())):
            message = "The token is missing or wrong. Send the header `Authorization: Bearer TOKEN`."
            return refusal(BrickworkError("wrong_token", message), 401, {"WWW-Authenticate": "Bearer"})
        if self.read_only and method not in ("GET", "HEAD") and path not in _ONLY_ASKING:
            return _refuse(
                403, "read_only", "This server is read-only. To change the model, start it without --read-only."
            )
        if int(headers.get("content-length", 0)) > UPLOAD_BYTES:
            return _refuse(413, "upload_too_large", _TOO_LARGE)
        return None


def _refuse(status: int, code: str, message: str) -> Response:
    return refusal(BrickworkError(code, message), status)
