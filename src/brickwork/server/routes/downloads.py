"""The route that says how far the encoder's download has come, which a model's first lesson may wait for."""

from dataclasses import dataclass

from fastapi import APIRouter

from brickwork import download_progress


@dataclass
class Download:
    done: int  # Bytes.
    total: int


def routes() -> APIRouter:
    router = APIRouter()

    @router.get("/download")
    async def download() -> Download | None:
        """The bytes `done` and their `total` while the server fetches an encoder, and otherwise null."""
        progress = download_progress()
        return Download(*progress) if progress else None

    return router
