"""What every request must pass: its host, origin, token, method and size."""

import asyncio
import contextlib
import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from brickwork.base import limits

_TOO_LARGE = f"The upload is larger than {limits.UPLOAD_BYTES:,} bytes. Send fewer files at a time."
_ONLY_ASKING = {f"/api/{name}" for name in ("predict", "inspect", "sort", "groups", "previews", "folders", "offers")}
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
        self.app, self.token, self.read_only = app, token, read_only

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limits.UPLOAD_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        app = self.app
        if refusal := self._refusal(scope["method"], scope["path"], Headers(scope=scope)):
            status, detail = refusal
            app = JSONResponse({"detail": detail}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
        try:
            await app(scope, receive_within_limit, send_with_headers)
        except asyncio.CancelledError:  # The server is stopping, and would print a traceback.
            await JSONResponse({"detail": "The server is stopping. Send the request again later."}, 503)(
                scope, receive, send
            )

    def _refusal(self, method: str, path: str, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "")
        try:
            name, origin = (urlsplit(f"//{host}").hostname or "", urlsplit(headers.get("origin", f"//{host}")).netloc)
        except ValueError:
            return 400, "The Host or Origin header is malformed. Send a plain address."
        # Another site can point its own name at 127.0.0.1. With a token, that gains it nothing.
        if not self.token and not is_loopback(name):
            return (403, "This server answers only to localhost. To reach it by another name, start it with a token.")
        if not path.startswith("/api/"):
            return None
        if origin != host or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            return 403, "A page on another site may not use this API. Open the server's own page."
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self.token and not (scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), self.token.encode())):
            return 401, "The token is missing or wrong. Send the header `Authorization: Bearer TOKEN`."
        if self.read_only and method not in ("GET", "HEAD") and path not in _ONLY_ASKING:
            return 403, "This server is read-only. To change the model, start it without --read-only."
        if int(headers.get("content-length", 0)) > limits.UPLOAD_BYTES:
            return 413, _TOO_LARGE
        return None
