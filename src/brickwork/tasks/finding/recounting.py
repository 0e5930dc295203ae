"""After a lesson: does the model count the pictures that it has just been taught as they were taught?"""

from collections import Counter
from collections.abc import Sequence

from brickwork.base import warn
from brickwork.base.labels import BACKGROUND, counted
from brickwork.bricks.detector.finder import places_in
from brickwork.sources import Example
from brickwork.tasks.finding.found import Found
from brickwork.tasks.finding.search import finding
from brickwork.tasks.frozen import FrozenModel
from brickwork.tasks.stages import chain
from brickwork.tasks.stages.feed import ImageFeed

_MOST_PICTURES = 32  # Each takes as long as a `find`.


def recount(model: FrozenModel, taught: Sequence[Example]) -> None:
    """A label that has no box in a picture may stand there unboxed, so it is compared only in an empty one."""
    pictures: dict[int, Example] = {}
    for example in taught:
        if example.box or example.label == BACKGROUND:
            picture, digest = example.scene()
            pictures[digest] = picture
    pictures = dict(list(pictures.items())[-_MOST_PICTURES:])
    boxes: dict[int, Counter[str]] = {digest: Counter() for digest in pictures}
    for brick in model.assembly.bricks:
        for digest in filter(boxes.__contains__, places_in(brick).pictures.tolist()):
            boxes[digest][brick.label] += 1
    rows = chain.rows(chain.items(ImageFeed(list(pictures.values())), finding(model, None), None))
    wrong = []
    for truth, row in zip(boxes.values(), rows, strict=True):
        counts = Counter(row.counts) if isinstance(row, Found) else truth
        for label in truth or counts:
            if counts[label] != truth[label]:
                wrong.append((row.source, label, counts[label], truth[label]))
    if wrong:
        source, label, found, boxed = max(wrong, key=lambda each: abs(each[2] - each[3]))
        sources = list(dict.fromkeys(each[0] for each in wrong))
        message = (
            f"Of {counted(len(pictures), 'taught picture')} that it counted again, the model miscounts "
            f"{len(sources):,}. In {source} it counts {found:,} of {label!r}, where {boxed:,} are marked. Check that "
            "every one is marked there, and teach more pictures like it."
        )
        warn("taught_pictures_miscounted", message, count=len(sources), sources=sources)
