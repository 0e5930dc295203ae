"""Making one label from what two models have of it, so that no example counts twice."""

import os
from collections.abc import Iterable

from brickwork.base import Conflict, command, labels
from brickwork.bricks.header import Recipe
from brickwork.learning.correcting import forget
from brickwork.storage.formats.settings import example_id
from brickwork.storage.reading.contents import LabelContents
from brickwork.storage.reading.folder import Folder


def holding(
    wanted: set[int], folder: Folder, ours: LabelContents | None, theirs: LabelContents | None, origin: str
) -> LabelContents | None:
    """The label with exactly the examples `wanted`. A brick that has just those is taken as it is, ours first."""
    if not wanted:
        return None
    if ours and theirs:  # Each side's album may have the vectors that the other needs.
        ours, theirs = ours.informed_by(theirs.album), theirs.informed_by(ours.album)
    for side in (ours, theirs):
        if side and side.ids == wanted:
            return side
    if ours and wanted <= ours.ids:
        return forget.without(folder, ours, ours.ids - wanted)
    assert theirs
    their_part = _cut(theirs, wanted, origin)
    if ours is None or their_part.ids == wanted:
        return their_part
    our_part = forget.without(folder, ours, ours.ids - wanted)
    assert our_part
    if reason := our_part.why_not_combine(their_part):
        raise Conflict("cannot_combine", f"{overlap(ours, their_part.ids, origin)} {reason}", label=ours.label)
    return our_part.combined(their_part)


def overlap(ours: LabelContents, their_ids: set[int], origin: str) -> str:
    return (
        f"The label {ours.label!r} has {labels.counted(len(ours.ids), 'example')} here and {len(their_ids):,} "
        f"in {origin}, {len(ours.ids & their_ids):,} of them shared."
    )


def require_one_recipe(folder: Folder, recipes: Iterable[tuple[str, Recipe]]) -> None:
    """Each is given with its origin. A new model takes the first."""
    recipe, holder = folder.summaries().recipe, str(folder.path)
    for origin, theirs in recipes:
        if recipe is None:
            recipe, holder = theirs, origin
        if theirs != recipe:
            recipe.require_same(theirs, holder, origin, _way_round(folder, origin))


def _cut(theirs: LabelContents, wanted: set[int], origin: str) -> LabelContents:
    """Their label without the examples that must stay out."""
    rest = theirs.ids - wanted
    if not theirs.can_drop(rest):
        cure = command("forget", "THEIR-MODEL", *map(example_id, sorted(rest)[:20]))
        raise Conflict(
            "holds_forgotten",
            f"{theirs.label!r} in {origin} holds {labels.counted(len(rest), 'example')} that must stay out of this "
            "model, and has no whole album to take them out by. Nothing was changed. Assemble from its model's "
            f"folder, or first run there: {cure}",
            label=theirs.label,
            count=len(rest),
        )
    cut = theirs.without(rest)
    assert cut
    return cut


def _way_round(folder: Folder, origin: str) -> str:
    if not os.path.isdir(origin):
        return f"Teach the label from its photos: {command('learn', folder.path, 'PHOTOS', '--label', 'NAME')}"
    relearn = command("learn", folder.path, "PHOTOS", "--labels-from", origin)
    return (
        f"Either move {folder.path} to the other encoder, as the guide says, or teach it the labels of {origin} from "
        f"their photos, with every correction: {relearn}"
    )
