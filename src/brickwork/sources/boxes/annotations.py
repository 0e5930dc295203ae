"""What every reader of annotations ends with: pictures are found, doubtful boxes left out, and the rest cut."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from brickwork.base import BrickworkError, UnreadableImage, bad_source, labels, warn, workers
from brickwork.base.paths import last_part
from brickwork.sources import names
from brickwork.sources.boxes import cutting, dots, placing
from brickwork.sources.boxes.shapes import BadBox, Doubt, Drawn
from brickwork.sources.decoding import opening
from brickwork.sources.decoding.opening import Frame
from brickwork.sources.example import Content, Detection, Example, NoLabel
from brickwork.sources.files import places
from brickwork.sources.files.locating import FileLocator, Wanted
from brickwork.sources.files.places import Place
from brickwork.sources.moving import clips
from brickwork.sources.origin import Box, Origin
from brickwork.sources.source import Reading

Declared: TypeAlias = Iterable[str | None] | None  # A source's own list of labels. None if it may lack some boxes.
Pair: TypeAlias = tuple[Example, Drawn]  # A picture, and one thing in it.


@dataclass
class Annotated:
    """A picture, by each name that it may have, and what was drawn on it."""

    where: str
    names: Sequence[str]
    drawn: list[Drawn] = field(default_factory=list)
    embedded: Content | None = None  # A copy of the picture in the annotation, for when its file is missing.

    @staticmethod
    def by_sidecar(file: Place, written: str = "") -> "Annotated":
        """Renaming both files leaves the `written` name stale, so the annotation's own name comes first."""
        own = names.stem(file.name)
        ordered = [written, own] if names.stem(last_part(written)) == own else [own, written]
        return Annotated(str(file), list(filter(None, ordered)))

    def spoil(self, why: str) -> "Annotated":
        self.drawn = [Drawn(None, None, fault=Example(self.where, None, UnreadableImage("bad_annotation", why)))]
        return self


def beside(document: Place, annotated: Sequence[Annotated], reading: Reading, declared: Declared = ()) -> list[Example]:
    """For one file that speaks of many pictures."""
    locator = FileLocator(document, document.parent, reading, document.name)
    return examples_of(document, located(annotated, locator, reading), reading, declared)


def if_empty(reading: Reading) -> list[Drawn]:
    """What stands for a listed picture that has no box."""
    return [Drawn(labels.BACKGROUND, None)] if reading.finding else []


def located(annotated: Sequence[Annotated], locator: FileLocator, reading: Reading) -> list[Pair]:
    annotated = [each if each.drawn else replace(each, drawn=if_empty(reading)) for each in annotated]
    if empty := sum(not each.drawn for each in annotated):
        reading.note(f"{labels.counted(empty, 'picture')} with no box")
    annotated = [each for each in annotated if each.drawn]
    origins = [Origin.parse(each.names[0]) for each in annotated]  # A frame is named after its clip.
    written = [
        each.names[0] if origin.time is None else origin.file for each, origin in zip(annotated, origins, strict=True)
    ]
    files = locator.find(list(map(Wanted, written)))
    lost = [index for index, file in enumerate(files) if not file and annotated[index].names[1:]]
    for index, file in zip(lost, locator.find([Wanted(annotated[index].names[1]) for index in lost]), strict=True):
        files[index] = file
    pairs = []
    for each, file, origin in zip(annotated, files, origins, strict=True):
        if file:
            picture = clips.frame_at(places.example(file), origin.time)
        else:
            picture = Example(each.where, None, each.embedded or locator.absent(each.names[0]))
        pairs += [(picture, drawn) for drawn in each.drawn]
    locator.require_any([drawn.fault or picture for picture, drawn in pairs])
    return pairs


def examples_of(where: object, pairs: Sequence[Pair], reading: Reading, declared: Declared = ()) -> list[Example]:
    """An example for each box, in order. Only the pictures' headers are read."""
    if not pairs:
        raise bad_source("no_boxes", where, "holds no boxes. To use whole pictures, give their folder.")
    if reading.predicting and reading.finding:
        return list({picture.name: picture for picture, _ in pairs}.values())
    pairs = [(picture, _doubted_if_unknown(drawn)) for picture, drawn in pairs]
    pairs = _to_answer(pairs) if reading.predicting else _without_doubts(where, pairs)
    frames = _frames([picture for picture, drawn in pairs if drawn.corners])
    framed = []
    for picture, drawn in pairs:
        frame = frames[picture.name] if drawn.corners else None
        if isinstance(frame, Frame):
            framed.append((picture.name, drawn, frame))
    pictures = {picture.name: picture for picture, _ in pairs}
    placed = iter(_with_dots_sized(framed, placing.place_all(where, framed, reading), pictures))
    named = {*(drawn.label for _, drawn in pairs), *(declared or ())} - {labels.BACKGROUND}
    listed = None if declared is None else frozenset(filter(None, named))
    incomplete = {picture.name for picture, drawn in pairs if drawn.fault}  # An unreadable box is not a deleted one.
    cutter = reading.once(cutting.Cutter, cutting.Cutter)
    examples = []
    for picture, drawn in pairs:
        frame = frames[picture.name] if drawn.corners else None
        if isinstance(frame, Frame):
            example = _cut(cutter, picture, next(placed), frame, drawn)
        else:
            example = drawn.fault or replace(picture, content=frame or picture.content)
        example.listed, example.is_dot = None if picture.name in incomplete else listed, drawn.is_dot
        examples.append(_described(example, drawn, reading))
    return examples


def _with_dots_sized(
    framed: Sequence[tuple[str, Drawn, Frame]], boxes: list[Box], pictures: dict[str, Example]
) -> list[Box]:
    rows_of = defaultdict(list)
    for row, (name, drawn, _) in enumerate(framed):
        if drawn.is_dot:
            rows_of[name].append(row)

    def size_dots(name: str) -> None:
        marked = [(framed[row][1].label, boxes[row][:2]) for row in rows_of[name]]
        with contextlib.suppress(UnreadableImage):
            for row, box in zip(rows_of[name], dots.boxes_around(pictures[name], marked), strict=True):
                boxes[row] = box

    list(workers.map_ahead(size_dots, rows_of))
    return boxes


def _doubted_if_unknown(drawn: Drawn) -> Drawn:
    return replace(drawn, doubt=Doubt.UNKNOWN) if drawn.label == labels.UNKNOWN else drawn


def _to_answer(pairs: Sequence[Pair]) -> list[Pair]:
    """A faint box is not named. A picture that has only those keeps the best of them, without its corners."""
    best_faint: dict[str, Drawn] = {}
    for picture, drawn in sorted(pairs, key=lambda pair: pair[1].confidence or 0):
        best_faint[picture.name] = drawn
    not_empty = {picture.name for picture, drawn in pairs if drawn.doubt is not Doubt.FAINT}
    kept = []
    for picture, drawn in pairs:
        if drawn.doubt is not Doubt.FAINT:
            kept.append((picture, drawn))
        elif picture.name not in not_empty and best_faint[picture.name] is drawn:
            kept.append((picture, replace(drawn, corners=None)))
    return kept


def _without_doubts(where: object, pairs: Sequence[Pair]) -> list[Pair]:
    doubts = Counter(drawn.doubt for _, drawn in pairs if drawn.doubt and (drawn.corners or drawn.label))
    messages = []
    for doubt, count in doubts.items():
        code, reason = doubt.value
        such_as = next(picture.name for picture, drawn in pairs if drawn.doubt is doubt)
        messages.append(f"Left out {labels.counted(count, 'annotation')} in {where}, as for {such_as}, {reason}")
        warn(code, messages[-1], source=where, count=count)
    kept = [(picture, drawn) for picture, drawn in pairs if not drawn.doubt]
    if not kept:
        raise BrickworkError("no_boxes", f"Nothing in {where} can be used. {' '.join(messages)}".strip(), source=where)
    return kept


def _frames(pictures: Sequence[Example]) -> dict[str, Frame | UnreadableImage]:
    def measure(some: Sequence[Example]) -> list[Frame | UnreadableImage]:
        return list(map(_frame, some))

    by_name = {picture.name: picture for picture in pictures}
    measured = workers.map_ahead(measure, workers.chunks(list(by_name.values()), 64))
    return dict(zip(by_name, (frame for some in measured for frame in some), strict=True))


def _frame(picture: Example) -> Frame | UnreadableImage:
    try:
        return opening.frame(picture.picture())
    except UnreadableImage as error:
        return error.with_traceback(None)


def _cut(cutter: cutting.Cutter, picture: Example, box: Box, frame: Frame, drawn: Drawn) -> Example:
    left, top, right, bottom = box
    counts_from = drawn.counts_from
    as_written = left + counts_from, top + counts_from, right, bottom
    if min(right - left, bottom - top) <= counts_from:
        fault = "has no area"
    elif placing.lies_outside(box, frame, drawn.is_dot):
        fault = f"lies outside its {frame.width}×{frame.height} picture, or most of it does"
    else:
        return cutter.cut(picture, placing.inside(box, frame), placing.inside(as_written, frame))
    error = BadBox("bad_box", f"the {'dot' if drawn.is_dot else 'box'} {fault}. Correct it, or delete it.")
    return Example(drawn.where or str(Origin(picture.name, box)), None, error)


def _described(example: Example, drawn: Drawn, reading: Reading) -> Example:
    """With its label, and with what a detector said of it."""
    if drawn.confidence is not None and reading.predicting:
        example.detection = Detection(drawn.confidence, drawn.category, drawn.doubt is Doubt.FAINT, drawn.is_settled)
    if not reading.labelled and drawn.label != labels.BACKGROUND:
        return example
    example.label = drawn.label
    if drawn.label is None and not isinstance(example.content, UnreadableImage):
        return Example(
            example.name, None, NoLabel("label_missing", "it has no class that the file lists. Give it one.")
        )
    return example
