"""`serve`: a page and an HTTP API over one model. It uses only the names that `brickwork` exports."""

import contextlib
import logging
import socket
import threading
import webbrowser

import uvicorn

from brickwork import BrickworkError, Model
from brickwork.base import bad_option, on_os_error
from brickwork.server.app import create_app
from brickwork.server.guard import is_loopback
from brickwork.server.tokens import lasting_token

_SECONDS_TO_FINISH = 5  # After a signal to stop. Without a limit, one stalled upload would keep us up for ever.


def serve(
    model: Model, host: str, port: int, token: str | None, *, no_token: bool, read_only: bool, opens_page: bool
) -> None:
    if no_token and not is_loopback(host):
        raise BrickworkError(
            "token_required",
            f"Other machines could reach {host or 'every address'}, so a token is required. Leave --no-token out.",
        )
    is_given = bool(token)  # A secret that the user chose is not printed, since logs would keep it.
    token = None if no_token else token or lasting_token(model.path)
    if token and not (token.isascii() and token.isprintable() and token == token.strip()):
        raise bad_option("token", "The token cannot travel in an HTTP header. Use ASCII letters, digits and signs.")
    advice = "Give another --host or --port."
    with on_os_error("cannot_listen", f"Cannot listen on {host}, port {port}", advice, host=host, port=port):
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        _warm_up(model, must_exist=read_only)
        address = f"[{host}]" if ":" in host else host
        query = f"/?token={token}" if token and not is_given else ""
        port = listener.getsockname()[1]
        print(f"Serving at http://{address}:{port}{query} (Ctrl+C stops it)", flush=True)
        if opens_page:  # In a thread, since some browsers return only once they are closed.
            here = "localhost" if host in ("", "0.0.0.0", "::") else address
            threading.Thread(target=webbrowser.open, args=[f"http://{here}:{port}{query}"], daemon=True).start()
        app = create_app(model, token, read_only)
        config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=_SECONDS_TO_FINISH)
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _warm_up(model: Model, must_exist: bool) -> None:
    """Loads the encoder and the mortar before the first request. A damaged folder can be mended from the page."""
    listing = model.describe(deep=True, must_exist=must_exist)
    for problem in listing.problems:
        logging.getLogger("brickwork").warning("%s", problem)
    if listing.entries and not listing.problems:
        model.predictor().prepare()
