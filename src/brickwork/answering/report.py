"""`evaluate --report`: one HTML page that needs no other file and runs no script."""

import base64
import io
from collections import Counter
from collections.abc import Sequence

from PIL import ImageOps

from brickwork.answering import evaluation, pages
from brickwork.answering.evaluation import Evaluation, Trial, Trials
from brickwork.base.errors import UnreadableImage
from brickwork.sources import images

_MATRIX_LABELS = 20
_MISTAKES = 48
_THUMBNAIL = 144


def render(name: str, result: Evaluation, trials: Trials) -> bytes:
    scored = trials.with_brick
    pairs = Counter((trial.truth, trial.prediction.label) for trial in scored)
    totals = {score.label: score.count for score in result.labels}
    mistakes = sorted((t for t in scored if not t.is_right), key=lambda t: -t.prediction.probability)
    return pages.render(
        "report.html",
        name=name,
        result=result,
        pairs=pairs,
        totals=totals,
        position={label: index for index, label in enumerate(totals)},
        matrix=_matrix_labels(list(totals), result.confusions),
        mistakes=[(trial, _thumbnail(trial)) for trial in mistakes[:_MISTAKES]],
        bins=evaluation.reliability(scored),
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
            ImageOps.pad(image.convert("RGB"), size, color="white").save(file := io.BytesIO(), "JPEG", quality=85)
    except UnreadableImage:  # It was moved after it was scored.
        return ""
    return base64.b64encode(file.getvalue()).decode()
