"""`predict`: the nearest labels of each image."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from brickwork.base import Notice, command, report, workers
from brickwork.bricks.assembly import Prediction, Question
from brickwork.encoders.encoder import Seen, stacked
from brickwork.sources import Example
from brickwork.storage.reading.contents import LabelContents
from brickwork.tasks.frozen import FrozenModel
from brickwork.tasks.naming.explain import explained
from brickwork.tasks.stages.answering import Answering

_ALBUMS_AT_HAND = 128
_FEW_ROWS = 32  # For so few, more threads would gain less than they took from the encoder.
_TAUGHT_BLANK = 0.1  # A blank picture is unknown, unless it is this near a label that was taught such.


def naming(model: FrozenModel, question: Question, explain: bool = False) -> Answering:
    assembly = model.assembly
    assembly.prepare(question.mortar)  # Now, while it has every core.
    album_of = functools.lru_cache(_ALBUMS_AT_HAND)(
        lambda label: LabelContents.read(model.folder, assembly.brick_of[label]).known
    )

    def answer(pictures: Sequence[Seen]) -> Iterator[Prediction]:
        names = [picture.example.name for picture in pictures]
        with workers.small_products() if len(pictures) <= _FEW_ROWS else contextlib.nullcontext():
            rows = assembly.predict(stacked(picture.encoded for picture in pictures), names, question)
        for row, (_, encoded) in zip(rows, pictures, strict=True):
            if encoded.is_blank and (row.remoteness or 0) > _TAUGHT_BLANK:
                row = replace(row, unknown=True)
            yield explained(row, encoded.vector, album_of) if explain else row

    cautions = list(model.cautions)
    if model.task == "inspecting":
        message = f"This names only the part. For its flaws: {command('inspect', model.folder, 'SOURCE')}"
        cautions.append(Notice("names_only_the_part", message))
        report(cautions[-1])
    return Answering(model.encoder, answer, assembly.kind.rows_at_once, model.version, cautions, _by_detector)


def _by_detector(example: Example) -> Prediction:
    assert example.detection
    return Prediction(example.name, None if example.detection.is_empty else example.detection.category)
