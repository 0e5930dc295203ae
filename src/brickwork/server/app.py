"""The application: the API behind its guard, the page, and the API's own documentation."""

import json
from pathlib import PurePath
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response
from fastapi.staticfiles import StaticFiles

from brickwork.answering import pages
from brickwork.base import limits
from brickwork.base.errors import BrickworkError, Conflict
from brickwork.base.release import version
from brickwork.model import Model
from brickwork.server import asking, correcting, labels, teaching
from brickwork.server.guard import Guard
from brickwork.server.live import LiveModel

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".txt": "text/plain"}


class _Page(StaticFiles):
    """States each file's type. Windows's registry may call a script plain text, which a browser will not run."""

    def file_response(self, full_path: Any, *others: Any, **options: Any) -> Response:
        response = super().file_response(full_path, *others, **options)
        response.headers["Content-Type"] = f"{_TYPES[PurePath(full_path).suffix]}; charset=utf-8"
        return response


def create_app(model: Model, token: str | None = None, read_only: bool = False) -> FastAPI:
    description = (
        'Errors are `{"detail": "…"}`. If the server has a token, send `Authorization: Bearer TOKEN`. '
        f"A request may hold {limits.UPLOAD_BYTES:,} bytes and 1,000 files."
    )
    # FastAPI's own documentation pages load scripts from another host.
    app = FastAPI(title="Brickwork", version=version(), description=description, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token, read_only=read_only)
    live = LiveModel(model)
    for routes in (
        labels.routes(model, live, read_only),
        *(each.routes(model, live) for each in (asking, teaching, correcting)),
    ):
        app.include_router(routes, prefix="/api")

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers while the server is up. It needs no token."""
        return {"status": "ok"}

    @app.get("/docs", include_in_schema=False)
    def docs() -> HTMLResponse:
        return HTMLResponse(pages.render("api.html", api=app.openapi()))

    @app.exception_handler(BrickworkError)
    def refuse(_: Request, error: BrickworkError) -> Response:
        return _error(409 if isinstance(error, Conflict) else 400, str(error))

    @app.exception_handler(RequestValidationError)
    def refuse_malformed(_: Request, error: RequestValidationError) -> Response:
        faults = "; ".join(f"{' '.join(map(str, each['loc'][:2]))}: {each['msg']}" for each in error.errors())
        return _error(422, f"{faults}. See /docs for the fields.")

    app.mount("/", _Page(packages=[("brickwork.server", "static")], html=True))
    return app


def _error(status: int, detail: str) -> Response:
    return Response(json.dumps({"detail": detail}), status, media_type="application/json")
