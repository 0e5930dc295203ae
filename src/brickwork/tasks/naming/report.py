"""`evaluate --report`: one HTML page that needs no other file and runs no script."""

import base64
import io
from collections import Counter
from collections.abc import Sequence

from PIL import ImageOps

from brickwork.base.errors import UnreadableImage
from brickwork.sources.decoding import images
from brickwork.tasks import pages
from brickwork.tasks.naming import evaluation
from brickwork.tasks.naming.evaluation import Evaluation, Trial, Trials

_MATRIX_LABELS = 20
_MISTAKES = 48
_PAIRS = 14
_PICTURES_OF_A_PAIR = 2
_THUMBNAIL = 144


def render(name: str, result: Evaluation, trials: Trials) -> bytes:
    scored = trials.with_brick
    pairs = Counter((trial.truth, trial.guess.label) for trial in scored)
    totals = {score.label: score.count for score in result.labels}
    mistakes = sorted((t for t in scored if not t.is_right), key=lambda t: -t.guess.probability)
    matrix = _matrix_labels(list(totals), result.confusions)
    of_pair: dict[tuple[str, str], list[Trial]] = {}
    for trial in mistakes:
        of_pair.setdefault((trial.truth, trial.guess.label), []).append(trial)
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
            file = io.BytesIO()
            ImageOps.pad(image.convert("RGB"), size, color="white").save(file, "JPEG", quality=85)
    except UnreadableImage:  # It was moved after it was scored.
        return ""
    return base64.b64encode(file.getvalue()).decode()
