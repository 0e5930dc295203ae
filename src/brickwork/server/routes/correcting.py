"""The routes that show what a model was taught, and take it back."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from brickwork import Doubt, Model, Outcome, Step
from brickwork.server.fields import Anyway, Label, checked_ids
from brickwork.server.live import LiveModel
from brickwork.server.responses import changed, reply

Ids = Annotated[list[str], Query(alias="id", description="An example's id. Give it once for each.")]
UndoTo = Annotated[int | None, Query(description="Returns to the model as it was after this step.")]
TakeBack = Annotated[int | None, Query(description="Takes back this one step instead.")]
BringBack = Annotated[str | None, Query(description="Brings back this one removed label instead.")]


def routes(model: Model, live: LiveModel) -> APIRouter:
    router = APIRouter()

    @router.get("/examples", response_model=list[Doubt])
    def list_examples(label: Label) -> Response:
        """A label's examples, the most doubtful first. A `doubt` above 1 is worth a look."""
        version = model.version
        return reply(model.doubts(label), version)

    @router.delete("/examples", response_model=Outcome)
    def forget(
        ids: Ids,
        label: Annotated[str | None, Query(description="Takes them out of this label alone.")] = None,
        erase: Annotated[bool, Query(description="Also from the history, for good.")] = False,
    ) -> Response:
        """Forgets examples."""
        with live.changing("erase" if erase else "forget", *filter(None, [label])):
            return changed(model.forget(*checked_ids(ids), label=label, erase=erase))

    @router.patch("/examples", response_model=Outcome)
    def move(
        ids: Ids, to: Annotated[str, Query(description="A label, old or new.")], anyway: Anyway = False
    ) -> Response:
        """Moves examples out of the labels that hold them."""
        with live.changing("move", to):
            return changed(model.move(*checked_ids(ids), to=to, anyway=anyway))

    @router.get("/thumbnails", response_class=Response)
    def thumbnail(
        label: Label, wanted: Annotated[str | None, Query(alias="id", description="Without it, the first.")] = None
    ) -> Response:
        """An example's small picture, as a JPEG. It is a 404 unless the model has kept one."""
        return Response(model.thumbnail(label, wanted), media_type="image/jpeg")

    @router.get("/history")
    def history() -> list[Step]:
        """The steps of `log --json`, the latest last."""
        return model.log() if model.path.is_dir() else []

    @router.get("/undo", response_model=Outcome)
    def foresee_undo(to: UndoTo = None, step: TakeBack = None, label: BringBack = None) -> Response:
        """What `POST /api/undo` would change. It changes nothing."""
        return changed(model.undo(to, step=step, label=label, dry_run=True))

    @router.post("/undo", response_model=Outcome)
    def undo(to: UndoTo = None, step: TakeBack = None, label: BringBack = None) -> Response:
        """Takes back the latest change that still stands."""
        return changed(model.undo(to, step=step, label=label))

    return router
