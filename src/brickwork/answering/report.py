"""`evaluate --report`: one HTML page that needs no other file and runs no script."""

import base64
import io
import math
from collections import Counter
from collections.abc import Sequence

from PIL import ImageOps

from brickwork.answering import evaluation, heat, pages
from brickwork.answering.evaluation import Evaluation, Trial, Trials
from brickwork.answering.flaw_evaluation import FlawEvaluation, Verdict
from brickwork.base.errors import UnreadableImage
from brickwork.sources import images

_MATRIX_LABELS = 20
_MISTAKES = 48
_PAIRS = 14
_PICTURES_OF_A_PAIR = 2
_WRONG_VERDICTS = 24
_THUMBNAIL = 144


def render(name: str, result: Evaluation, trials: Trials) -> bytes:
    scored = trials.with_brick
    pairs = Counter((trial.truth, trial.prediction.label) for trial in scored)
    totals = {score.label: score.count for score in result.labels}
    mistakes = sorted((t for t in scored if not t.is_right), key=lambda t: -t.prediction.probability)
    matrix = _matrix_labels(list(totals), result.confusions)
    of_pair: dict[tuple[str, str], list[Trial]] = {}
    for trial in mistakes:
        of_pair.setdefault((trial.truth, trial.prediction.label), []).append(trial)
    return pages.render(
        "report.html",
        name=name,
        result=result,
        pairs=pairs,
        totals=totals,
        position={label: index for index, label in enumerate(totals)},
        matrix=matrix,
        other={truth: totals[truth] - sum(pairs[truth, guess] for guess in matrix) for truth in matrix},
        confused=[
            (pair, [(t, _thumbnail(t)) for t in of_pair[pair.label, pair.predicted][:_PICTURES_OF_A_PAIR]])
            for pair in result.confusions[:_PAIRS]
        ],
        mistakes=[(trial, _thumbnail(trial)) for trial in mistakes[:_MISTAKES]],
        mistake_count=len(mistakes),
        bins=evaluation.reliability(scored),
        curve=evaluation.trade_off(trials),
    )


def render_flaws(name: str, result: FlawEvaluation, verdicts: Sequence[Verdict]) -> bytes:
    by_score = sorted(verdicts, key=lambda each: each.found.score)
    wrong = {
        "Misses": [each for each in by_score if not each.is_good and not each.found.flawed],
        "False alarms": [each for each in reversed(by_score) if each.is_good and each.found.flawed],
    }
    low, high = min(0.5, max(by_score[0].found.score, 0.01)), max(2, by_score[-1].found.score)
    return pages.render(
        "flaws.html",
        name=name,
        result=result,
        verdicts=verdicts,
        place=lambda score: round(600 * math.log(max(score, low) / low) / math.log(high / low), 1),
        ticks=[tick for tick in (0.1, 0.25, 0.5, 1, 2, 4, 8, 16) if low <= tick <= high],
        wrong={
            title: (len(its), [(each, _map(each)) for each in its[:_WRONG_VERDICTS]]) for title, its in wrong.items()
        },
    )


def _map(verdict: Verdict) -> str:
    found = verdict.found
    longest = round(280 * math.sqrt(max(found.width, found.height) / min(found.width, found.height)))
    try:
        return base64.b64encode(heat.overlaid(verdict.example, found, min(longest, 1600))).decode()
    except UnreadableImage:  # It was moved after it was scored.
        return ""


def _matrix_labels(labels: list[str], confusions: Sequence[evaluation.Confusion]) -> list[str]:
    """All of them while they fit, and otherwise those of the most confused pairs."""
    if len(labels) <= _MATRIX_LABELS:
        return labels
    confused = dict.fromkeys(label for pair in confusions for label in (pair.label, pair.predicted))
    return list(confused)[:_MATRIX_LABELS]


def _thumbnail(trial: Trial) -> str:
    try:
        with images.upright(trial.example.picture(), at_least=_THUMBNAIL) as image:
            size = (_THUMBNAIL, _THUMBNAIL)
            ImageOps.pad(image.convert("RGB"), size, color="white").save(file := io.BytesIO(), "JPEG", quality=85)
    except UnreadableImage:  # It was moved after it was scored.
        return ""
    return base64.b64encode(file.getvalue()).decode()
