"""`evaluate --report` for an inspection model: one HTML page that needs no other file and runs no script."""

import base64
import math
from collections.abc import Sequence

from brickwork.base import UnreadableImage
from brickwork.tasks import pages
from brickwork.tasks.inspecting import heat
from brickwork.tasks.inspecting.evaluation import FlawEvaluation, Verdict

_SHOWN = 24


def render(name: str, result: FlawEvaluation, verdicts: Sequence[Verdict]) -> bytes:
    by_score = sorted(verdicts, key=lambda verdict: verdict.inspection.score)
    misses = [verdict for verdict in by_score if not verdict.is_good and not verdict.inspection.flawed]
    false_alarms = [verdict for verdict in reversed(by_score) if verdict.is_good and verdict.inspection.flawed]
    low = min(0.5, max(by_score[0].inspection.score if by_score else 1, 0.01))
    high = max(2, by_score[-1].inspection.score if by_score else 1)
    return pages.render(
        "flaws.html",
        name=name,
        result=result,
        verdicts=verdicts,
        place=lambda score: round(600 * math.log(max(score, low) / low) / math.log(high / low), 1),
        ticks=[tick for tick in (0.1, 0.25, 0.5, 1, 2, 4, 8, 16) if low <= tick <= high],
        wrong={"Misses": _gallery(misses), "False alarms": _gallery(false_alarms)},
    )


def _gallery(verdicts: Sequence[Verdict]) -> tuple[int, list[tuple[Verdict, str]]]:
    """How many there are, and the first few with their heat maps."""
    return len(verdicts), [(verdict, _map(verdict)) for verdict in verdicts[:_SHOWN]]


def _map(verdict: Verdict) -> str:
    size = verdict.inspection.width, verdict.inspection.height
    longest = min(round(280 * math.sqrt(max(size) / min(size))), 1600)
    try:
        return base64.b64encode(heat.overlaid(verdict.example, verdict.inspection, longest)).decode()
    except UnreadableImage:  # It was moved after it was scored.
        return ""
