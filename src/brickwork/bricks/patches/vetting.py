"""Looking at pictures before they are taught as good, since one flawed picture would hide every flaw like it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from brickwork.base import Conflict, NotFound, command, option, refuse, warn
from brickwork.base.labels import listing
from brickwork.base.workers import small_products
from brickwork.bricks.brick import Brick
from brickwork.bricks.header import Header, part_of
from brickwork.bricks.kind import NewExamples
from brickwork.bricks.patches import fitting, flaws, lines
from brickwork.bricks.patches.parts import remoteness
from brickwork.bricks.patches.pictures import Picture, Standing

_FAR_OVER = 2.0  # For colour, or for the mix of patches.
_NEAR = 0.7  # A picture this near the line would raise it, and so is taught as a false alarm is.
_PLAINLY_FLAWED = 55.0  # A raw score that no good picture has reached.
_ANOTHER_THING = 1.6  # The remoteness beyond which no flaw takes a picture of the part.
_ENOUGH_PICTURES = 4
_SAMPLED = 32


@small_products()
def records(header: Header, new: NewExamples, held: Brick | None, others: Sequence[Brick]) -> list[bytes]:
    pictures = [Picture(encoded.grid, encoded.look) for encoded in new.encoded]
    if header.role:
        _require_its_part(header.label, pictures, new, {b.label: b for b in others if not b.header.role})
        return [
            replace(each, marked=new.marked(at, each.grid.shape[:2])).to_bytes() for at, each in enumerate(pictures)
        ]
    if held is None:
        _require_a_new_part(header.label, pictures[:_SAMPLED], [brick for brick in others if not brick.header.role])
    if held is None or held.examples < _ENOUGH_PICTURES:
        pictures[:_SAMPLED] = _judged_by_each_other(header.label, pictures[:_SAMPLED], new)
    else:
        pictures = _judged_by(held, pictures, new)
    return [picture.to_bytes() for picture in pictures]


def _judged_by(part: Brick, pictures: Sequence[Picture], new: NewExamples) -> list[Picture]:
    judge = flaws.PatchFlaws(part)
    judged = []
    cleared = {}
    for picture, name, is_held in zip(pictures, new.names, part.holds(new.hashes), strict=True):
        findings = judge(picture.grid[None], picture.look, judge.line)
        score, by_patches = float(findings.score[0]), float(findings.by_patches[0])
        is_unknown = remoteness(part, picture.grid) > 1
        is_gross = lines.is_far_over(by_patches * judge.line, judge.line)
        is_poor = (
            judge.whole is not None
            and max(judge.whole.exposure(picture.look)[0], judge.whole.blur(picture.look)[0]) > 1
        )
        if is_poor and not is_held:
            refuse(_too_poor(part.label, name, score))
        elif not is_held and (is_gross or is_unknown or score > _FAR_OVER):
            refuse(_far_over(part.label, name, f"is far from the good pictures of {part.label!r}", score))
        if score > 1 and not is_held:
            cleared[name] = score
        standing = Standing.GROSS if is_gross else Standing.FALSE_ALARM if score > _NEAR else Standing.ORDINARY
        # Only the cells say which part a picture shows, so another sort of the part must join them.
        judged.append(replace(picture, standing=Standing.ORDINARY if is_unknown or is_held else standing))
    for name, score in cleared.items():  # Only now, since a later picture may have refused them all.
        message = f"{name} was flawed, with a score of {score:.2f}. Its like now passes. If that is wrong, `forget` it."
        warn("false_alarm_taught", message, label=part.label, source=name)
    return judged


def _judged_by_each_other(label: str, pictures: list[Picture], new: NewExamples) -> list[Picture]:
    scores, _ = fitting.held_out(pictures, new.map) if len(pictures) > _ENOUGH_PICTURES else np.empty((2, 0))
    for at in (at for at in range(len(scores)) if fitting.is_unusual(scores, at)):
        name = new.names[at]
        if scores[at] <= _PLAINLY_FLAWED:
            message = f"{name} is unlike the other pictures of {label!r}. If it is flawed, `forget` it."
            warn("unusual_picture", message, label=label, source=name)
        else:
            score = scores[at] / lines.line(scores)
            refuse(_far_over(label, name, f"is far from the other pictures of {label!r}", score))
            pictures[at] = replace(pictures[at], standing=Standing.GROSS)
    return pictures


def _require_its_part(label: str, pictures: Sequence[Picture], new: NewExamples, parts: Mapping[str, Brick]) -> None:
    part = part_of(label, parts)
    if part is None:
        message = (
            f"The model has no part for the flaw {label!r}. Give one of {listing(parts)}, or teach its good pictures."
        )
        raise NotFound("no_such_label", message, label=label.rpartition("/")[0])
    for picture, name in zip(pictures, new.names, strict=True):
        if remoteness(parts[part], picture.grid) > _ANOTHER_THING:
            message = (
                f"{name} does not show {part!r}, so nothing was changed. If it does, add {option('anyway', True)}."
            )
            refuse(Conflict("not_the_part", message, label=part, source=name))


def _require_a_new_part(label: str, pictures: Sequence[Picture], parts: Sequence[Brick]) -> None:
    """Flawed pictures that are taught as a part of their own would pass as good ones of that."""
    for part in parts:
        own = [picture for picture in pictures if remoteness(part, picture.grid) <= 1]
        checks = flaws.PatchFlaws(part).whole if own else None
        own = [picture for picture in own if not checks or checks.colour(picture.look)[0][0] <= _FAR_OVER]
        if 2 * len(own) > len(pictures):
            as_flaw = command("learn", "MODEL", "PICTURES", "--label", part.label, "--flaw", label.rpartition("/")[2])
            message = (
                f"The part {part.label!r} takes the pictures of {label!r} for its own, so nothing was changed. If they "
                f"are good ones of it, give {option('label', part.label)}. If they show another part, add "
                f"{option('anyway', True)}. If they show flaws: {as_flaw}"
            )
            refuse(Conflict("part_already_known", message, label=label, other=part.label))


def _too_poor(label: str, name: str, score: float) -> Conflict:
    message = (
        f"{name} is blurred, or far darker or brighter than the good pictures of {label!r}, so nothing was changed. "
        f"Take it again, or add {option('anyway', True)}."
    )
    return Conflict("far_over_the_line", message, label=label, source=name, score=round(score, 2))


def _far_over(label: str, name: str, finding: str, score: float) -> Conflict:
    message = (
        f"{name} {finding}, with a score of {score:.2f}, so nothing was changed. If it is flawed, teach it with "
        f"{option('flaw', 'KIND')}. If it really is good, add {option('anyway', True)}."
    )
    return Conflict("far_over_the_line", message, label=label, source=name, score=round(score, 2))
