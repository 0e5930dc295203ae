"""The application: the API behind its guard, the page, and the API's own documentation."""

import re
from pathlib import PurePath
from typing import Any

import jinja2
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response
from fastapi.staticfiles import StaticFiles
from markupsafe import Markup, escape
from starlette.exceptions import HTTPException
from starlette.types import Scope

from brickwork import BrickworkError, Model, __version__
from brickwork.server import guard
from brickwork.server.fields import refuse_unknown_fields
from brickwork.server.live import LiveModel
from brickwork.server.responses import VERSION_HEADER, NamingTheVersion, refusal
from brickwork.server.routes import asking, correcting, downloads, labels, passing, photos, teaching

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".txt": "text/plain"}
_CODES = {404: "no_such_route", 405: "no_such_route", 413: "upload_too_large"}


class _Page(StaticFiles):
    """States each file's type. Windows's registry may call a script plain text, which a browser will not run."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        if scope["method"] not in ("GET", "HEAD"):  # No route took it, so it is the address that is wrong.
            raise HTTPException(404)
        return await super().get_response(path, scope)

    def file_response(self, full_path: Any, *others: Any, **options: Any) -> Response:
        response = super().file_response(full_path, *others, **options)
        response.headers["Content-Type"] = f"{_TYPES[PurePath(full_path).suffix]}; charset=utf-8"
        return response


def create_app(model: Model, token: str | None = None, read_only: bool = False) -> FastAPI:
    description = (
        f"An error has `detail`, `code` and `fields`. The header `{VERSION_HEADER}` says which model answered. "
        "If the server has a token, send `Authorization: Bearer TOKEN`. "
        f"A request may hold {guard.UPLOAD_BYTES:,} bytes and {guard.UPLOAD_FILES:,} files."
    )
    # FastAPI's own documentation pages load scripts from another host.
    app = FastAPI(title="Brickwork", version=__version__, description=description, docs_url=None, redoc_url=None)
    live = LiveModel(model)
    for routes in (
        labels.routes(model, live, read_only),
        asking.routes(model, live),
        teaching.routes(model, live),
        correcting.routes(model, live),
        photos.routes(model),
        passing.routes(live),
        downloads.routes(),
    ):
        app.include_router(routes, prefix="/api", dependencies=[Depends(refuse_unknown_fields)])

    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers while the server is up. It needs no token."""
        return {"status": "ok"}

    @app.get("/docs", include_in_schema=False)
    def docs() -> HTMLResponse:
        return HTMLResponse(_documentation(app.openapi()))

    @app.exception_handler(BrickworkError)
    def refuse(_: Request, error: BrickworkError) -> Response:
        return refusal(error)

    @app.exception_handler(HTTPException)
    def refuse_request(_: Request, error: HTTPException) -> Response:
        code = _CODES.get(error.status_code, "bad_request")
        return refusal(
            BrickworkError(code, f"{error.detail.rstrip('.')}. See /docs."), error.status_code, error.headers
        )

    @app.exception_handler(RequestValidationError)
    def refuse_malformed(_: Request, error: RequestValidationError) -> Response:
        faults = {" ".join(map(str, fault["loc"][:2])): _plainly(fault["msg"]) for fault in error.errors()}
        message = "; ".join(f"{place}: {why}" for place, why in faults.items())
        names = [fault["loc"][:2][-1] for fault in error.errors()]
        return refusal(BrickworkError("bad_field", f"{message}. See /docs for the fields.", names=names), 422)

    app.add_middleware(NamingTheVersion, model=model)
    app.add_middleware(guard.Guard, token=token, read_only=read_only)  # Added last, so that it comes first.
    app.router.default = _Page(packages=[("brickwork.server", "static")], html=True)
    return app


def _plainly(fault: str) -> str:
    return (
        "It must be a file, and not text (in curl, put @ before the path)" if "Expected UploadFile" in fault else fault
    )


def _documentation(api: dict[str, Any]) -> str:
    loader = jinja2.PackageLoader("brickwork.server")
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.filters["with_code"] = lambda text: Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))
    return templates.get_template("api.html").render(api=api)
