"""Looking at pictures before they are taught as good, since one flawed picture would hide every flaw like it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import scipy

from brickwork.base import Conflict, NotFound, command, option, refuse, warn
from brickwork.base.labels import listing
from brickwork.base.waivers import covers
from brickwork.base.workers import small_products
from brickwork.bricks.brick import Brick
from brickwork.bricks.header import Header, part_of
from brickwork.bricks.kind import Mapper, NewExamples
from brickwork.bricks.patches import distances, fitting, flaws, lines
from brickwork.bricks.patches.parts import remoteness
from brickwork.bricks.patches.pictures import Picture, Standing

_FAR_OVER = 2.0  # For colour, or for the mix of patches.
_FAR_OVER_CODE = "far_over_the_line"
_NEAR = 0.7  # A picture this near the line would raise it, and so is taught as a false alarm is.
_PLAINLY_FLAWED = 55.0  # A raw score that no good picture has reached.
_ANOTHER_THING = 1.6  # The remoteness beyond which no flaw takes a picture of the part.
_ENOUGH_PICTURES = 4
_SAMPLED, _COMPARED = 32, 8
_PLAINLY_ODD = 1.5  # Times the line. No patch of a good picture comes near.
_CLEAR_SHARE = 0.75  # Of all that is odd in a picture.


@small_products()
def records(header: Header, new: NewExamples, held: Brick | None, others: Sequence[Brick]) -> list[bytes]:
    pictures = [Picture(encoded.grid, encoded.look) for encoded in new.encoded]
    if header.role:
        part = _its_part(header.label, pictures, new, {b.label: b for b in others if not b.header.role})
        for at, picture in enumerate(pictures):
            marked = new.marked(at, picture.grid.shape[:2])
            is_marked = marked is not None and marked.any()
            pictures[at] = replace(picture, marked=marked if is_marked else _flaw_in(picture, new.names[at], part))
        return [picture.to_bytes() for picture in pictures]
    if held is None:
        _require_a_new_part(header.label, pictures[:_SAMPLED], [brick for brick in others if not brick.header.role])
    if held is None or held.examples < _ENOUGH_PICTURES:
        pictures = _judged_by_each_other(header.label, pictures, new)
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
            refuse(_far_over(part.label, name, "the good", score))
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
    """Flawed pictures of one kind would vouch for one another, so the odder half is judged without any of itself."""
    if len(pictures) <= _ENOUGH_PICTURES:
        return pictures
    order = np.argsort(_unlike_most(pictures[:_SAMPLED], new.map), kind="stable").tolist()
    suspects = [*order[len(order) // 2 + 1 :], *range(_SAMPLED, len(pictures))]
    for _ in range(2):  # Those that pass then help to judge the rest.
        trusted = [picture for at, picture in enumerate(pictures[:_SAMPLED]) if at not in suspects]
        scores = dict(
            zip(suspects, fitting.scores_by(trusted, [pictures[at] for at in suspects], new.map), strict=True)
        )
        odd = sorted(at for at in suspects if scores[at] > lines.GROSS)
        if len(odd) in (0, len(suspects)):
            break
        suspects = odd

    rest = [at for at in range(min(len(pictures), _SAMPLED)) if at not in odd]
    misplaced = [rest[at] for at in fitting.out_of_place([pictures[at] for at in rest], new.map)]
    odd = sorted(odd + misplaced)
    if len(odd) > 1 or misplaced:
        why = (
            f"it is far from most pictures of {label!r}. If it is flawed, teach it with {option('flaw', 'KIND')}. "
            f"If it really is good, add {option('anyway', True)}."
        )
        if not covers(_FAR_OVER_CODE, f"{new.names[odd[0]]}: {why}"):  # If a person says so, they are another batch.
            for at in odd:
                new.leave_out(at, why, _FAR_OVER_CODE)
    elif odd and scores[odd[0]] > _PLAINLY_FLAWED:
        refuse(_far_over(label, new.names[odd[0]], "the other", scores[odd[0]] / lines.GROSS))
        pictures[odd[0]] = replace(pictures[odd[0]], standing=Standing.GROSS)
    elif odd:
        message = f"{new.names[odd[0]]} is unlike the other pictures of {label!r}. If it is flawed, `forget` it."
        warn("unusual_picture", message, label=label, source=new.names[odd[0]])
    return pictures


def _unlike_most(pictures: Sequence[Picture], each: Mapper) -> list[float]:
    """How far each picture's patches stand out from those that most of the others have."""

    def of(at: int) -> float:
        others = [*pictures[at + 1 :], *pictures[:at]][:_COMPARED]
        patches = pictures[at].patches
        nearest = [distances.to_nearest(patches, other.patches[:: 1 + len(other.patches) // 2048]) for other in others]
        return float(distances.score(np.median(nearest, axis=0)[None])[0])

    return list(each(of, range(len(pictures))))


def _flaw_in(picture: Picture, name: str, part: Brick) -> np.ndarray | None:
    """The one odd place in a picture that was given no mask or box. If it has none or several, a person must say."""
    oddness = flaws.distances_of(part)(picture.grid[None])[0]
    excess, line = oddness - np.median(oddness), flaws.own_line(part)
    areas, _ = scipy.ndimage.label(excess > excess.max() / 2, np.ones((3, 3)))
    weights = np.bincount(areas.ravel(), np.maximum(excess, 0).ravel())[1:]
    if len(weights) and excess.max() > line and weights.max() > _CLEAR_SHARE * weights.sum():
        return (areas == 1 + weights.argmax()).ravel()
    if excess.max() > _PLAINLY_ODD * line:
        return (areas > 0).ravel()
    message = (
        f"It is not clear where the flaw lies in {name}, so nothing was changed. Give a point, as in {name}#X,Y, or a "
        f"box, as in {name}#LEFT,TOP,RIGHT,BOTTOM. To take its oddest patches, add {option('anyway', True)}."
    )
    refuse(Conflict("flaw_unclear", message, label=part.label, source=name))
    return None


def _its_part(label: str, pictures: Sequence[Picture], new: NewExamples, parts: Mapping[str, Brick]) -> Brick:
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
    return parts[part]


def _require_a_new_part(label: str, pictures: Sequence[Picture], parts: Sequence[Brick]) -> None:
    """Flawed pictures that are taught as a part of their own would pass as good ones of that."""
    for part in parts:
        own = [picture for picture in pictures if remoteness(part, picture.grid) <= 1]
        checks = flaws.PatchFlaws(part).whole if own else None
        own = [
            picture
            for picture in own
            if not checks or checks.colour(picture.look, picture.grid.shape)[0][0] <= _FAR_OVER
        ]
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
    return Conflict(_FAR_OVER_CODE, message, label=label, source=name, score=round(score, 2))


def _far_over(label: str, name: str, which: str, score: float) -> Conflict:
    message = (
        f"{name} is far from {which} pictures of {label!r}, with a score of {score:.2f}, so nothing was changed. If it "
        f"is flawed, leave it out, or teach it with {option('flaw', 'KIND')}. "
        f"If it really is good, add {option('anyway', True)}."
    )
    return Conflict(_FAR_OVER_CODE, message, label=label, source=name, score=round(score, 2))
