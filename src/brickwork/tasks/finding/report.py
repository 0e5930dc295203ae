"""`evaluate --find --report`: one HTML page that needs no other file and runs no script."""

import base64
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from brickwork.base import UnreadableImage
from brickwork.tasks import pages
from brickwork.tasks.finding.drawing import Mark, marked
from brickwork.tasks.finding.evaluation import FindEvaluation, Trial

_SHOWN = 200
_RIGHT, _FALSE, _MISSED = (27, 122, 90), (190, 40, 30), (20, 90, 200)


@dataclass(frozen=True)
class _Judged:
    trial: Trial
    right: list[Mark]
    false: list[Mark]
    missed: list[Mark]

    @property
    def count(self) -> int:
        return len(self.right) + len(self.false)

    @property
    def true_count(self) -> int:
        return len(self.right) + len(self.missed)

    def picture(self) -> str:
        try:
            return base64.b64encode(marked(self.trial.picture, [*self.right, *self.missed, *self.false], 640)).decode()
        except UnreadableImage:  # It was moved after it was scored.
            return ""


def render(name: str, result: FindEvaluation, trials: Sequence[Trial]) -> bytes:
    known = {score.label for score in result.labels}
    judged = [_judged(trial, known, result.min_score) for trial in trials]
    wrong = sorted((each for each in judged if each.false or each.missed), key=lambda e: -len(e.false + e.missed))
    most = max(max(each.true_count, each.count, 1) for each in judged)
    return pages.render(
        "finds.html", name=name, result=result, judged=judged, most=most, wrong_count=len(wrong), shown=wrong[:_SHOWN]
    )


def _judged(trial: Trial, known: Collection[str], min_score: float) -> _Judged:
    objects = trial.counted(min_score)
    matches = trial.matches(min_score=min_score)
    judged = _Judged(trial, [], [], [])
    for each, match in zip(objects, matches, strict=True):
        if match is None:
            judged.false.append(Mark(each.box, f"false: {each.label} {each.score:.2f}", _FALSE))
        else:
            judged.right.append(Mark(each.box, each.label, _RIGHT))
    for position, (box, label) in enumerate(trial.truth):
        if position not in matches and label in known:
            judged.missed.append(Mark(box, f"missed: {label}", _MISSED))
    return judged
