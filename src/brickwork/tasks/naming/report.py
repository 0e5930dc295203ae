"""`evaluate --report`: one HTML page that needs no other file and runs no script."""

import base64
import io
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from PIL import ImageOps

from brickwork.base import UnreadableImage
from brickwork.sources.decoding import images
from brickwork.tasks import pages
from brickwork.tasks.naming import evaluation
from brickwork.tasks.naming.evaluation import Evaluation, LabelScore, Trial, Trials

_MATRIX_LABELS = 20
_MOST_PICTURES = 2000  # In each list. Past that an image is only named, so that a browser can still open the page.
_PAIRS = 14
_PICTURES_OF_A_PAIR = 2
_THUMBNAIL = 144


class _Gallery(NamedTuple):
    """The images of one label that went wrong, each with its picture in base64, or with none."""

    label: str
    total: int  # All of the label's images.
    shown: list[tuple[Trial, str]]


def render(name: str, result: Evaluation, trials: Trials) -> bytes:
    scored = trials.with_brick
    pairs = Counter((trial.truth, trial.guess.label) for trial in scored)
    totals = {score.label: score.count for score in result.labels}
    mistakes = sorted((t for t in scored if not t.is_right), key=lambda t: -t.guess.probability)
    matrix = _matrix_labels(list(totals), result.confusions)
    of_pair: dict[tuple[str, str], list[Trial]] = {}
    for trial in mistakes:
        of_pair.setdefault((trial.truth, trial.guess.label), []).append(trial)
    flagged = sorted((t for t in scored if t.is_right and t.prediction.unknown), key=lambda t: -t.remoteness)
    passed_as_known = sorted((t for t in trials.without_brick if not t.prediction.unknown), key=lambda t: t.remoteness)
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
        weakest_first=sorted(result.labels, key=_strength),
        mistakes=_galleries(mistakes, scored),
        mistake_count=len(mistakes),
        flagged=_galleries(flagged, scored),
        flagged_count=len(flagged),
        unflagged=_galleries(passed_as_known, trials.without_brick),
        unflagged_count=len(passed_as_known),
        bins=evaluation.reliability(scored),
        curve=evaluation.trade_off(trials),
    )


def _strength(score: LabelScore) -> tuple[bool, float, float]:
    """A label with no images comes last."""
    return score.recall is None, score.recall or 0, score.precision or 0


def _galleries(wrong: Sequence[Trial], among: Sequence[Trial]) -> list[_Gallery]:
    """One for each label, with the largest share wrong first. The first of `wrong` are those that get a picture."""
    totals = Counter(trial.truth for trial in among)
    galleries: dict[str, _Gallery] = {}
    for place, trial in enumerate(wrong):
        gallery = galleries.setdefault(trial.truth, _Gallery(trial.truth, totals[trial.truth], []))
        gallery.shown.append((trial, _thumbnail(trial) if place < _MOST_PICTURES else ""))
    return sorted(galleries.values(), key=lambda gallery: (-len(gallery.shown) / gallery.total, -gallery.total))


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
