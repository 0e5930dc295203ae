"""On the grocery photos, with the defaults. **Look-alikes** leaves out every fourth label, starting at each of the
first four in turn. **Small shops** are nine models, each of every ninth label with its first 5 photos. The strangers
are the test photos of the labels left out, and each figure is the mean over the models.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score, roc_auc_score
from sklearn.metrics.cluster import contingency_matrix

from benchmarks import data
from benchmarks.measuring import table, with_peak_bytes
from brickwork.bricks.assembly import Assembly
from brickwork.learning import calibration
from brickwork.tasks.sorting import grouping

_HALVINGS = 20
_GROUP_MANY = """
import numpy
from brickwork.tasks.sorting.grouping import group
random = numpy.random.default_rng(0)
vectors = random.standard_normal((50_000, 1152), "float32")
for part in numpy.split(vectors, 100):
    part += random.standard_normal(1152, "float32")
group(vectors)
"""


def look_alikes(train: data.Split) -> list[Assembly]:
    return [train[train.positions % 4 != first].assembly() for first in range(4)]


def small_shops(train: data.Split) -> list[Assembly]:
    return [train[(train.positions % 9 == first) & (train.ranks < 5)].assembly() for first in range(9)]


def noticed(assembly: Assembly, test: data.Split) -> list[float]:
    """The AUROC of remoteness, of distance and of probability; the share kept; and the share flagged."""
    answers, strangers = test.predictions(assembly), ~np.isin(test.labels, assembly.labels)
    scores = zip(*((a.remoteness, a.distance, -a.probability) for a in answers), strict=True)
    unknown = np.array([answer.unknown for answer in answers])
    return [*(roc_auc_score(strangers, s) for s in scores), 1 - unknown[~strangers].mean(), unknown[strangers].mean()]


def calibrated(assembly: Assembly, test: data.Split, keep: float) -> list[str]:
    remoteness, random = np.array([a.remoteness for a in test.predictions(assembly)]), np.random.default_rng(0)
    halves = (np.array_split(random.permutation(remoteness), 2) for _ in range(_HALVINGS))
    kept = np.array([np.mean(other <= calibration.line_for(one.tolist(), keep, "")) for one, other in halves])
    return [
        f"{keep:.0%}",
        f"{kept.mean():.1%}",
        f"{100 * abs(kept - keep).mean():.1f}",
        f"{100 * abs(kept - keep).max():.1f}",
    ]


def grouped(assembly: Assembly, test: data.Split, whiten: bool) -> list[float]:
    pile = test[~np.isin(test.labels, assembly.labels)]
    vectors = grouping.scaled(pile.vectors, pile.encoder.identity, assembly if whiten else None)
    told, chosen = grouping.group(vectors, len(set(pile.labels))), grouping.group(vectors)
    purity = contingency_matrix(pile.labels, chosen).max(0).sum() / len(chosen)
    return [adjusted_mutual_info_score(pile.labels, told), purity, chosen.max()]


def run(folder: Path) -> Iterator[str]:
    train, test = (data.load(folder, "grocery", split) for split in ("train", "test"))
    alike, rows = look_alikes(train), []
    for title, models in (("Look-alikes", alike), ("Small shops", small_shops(train))):
        *aurocs, kept, flagged = np.mean([noticed(each, test) for each in models], axis=0)
        rows.append([title, f"{kept:.1%}", f"{flagged:.1%}", *(f"{auroc:.3f}" for auroc in aurocs)])
    yield table(
        ["", "Known kept", "Strangers flagged", "AUROC of `remoteness`", "Of `distance`", "Of `probability`"], rows
    )
    yield f"`calibrate` on a random half of the test photos, {_HALVINGS} times, and what it kept of the other half:"
    whole = train.assembly()
    rows = [calibrated(whole, test, keep) for keep in (0.8, 0.9, 0.95, 0.99)]
    yield table(["`--keep`", "Kept", "Mean error, in points", "Worst"], rows)
    yield "Grouping the test photos of the 20 or 21 products that each look-alike model left out:"
    rows = []
    for title, whiten in (("Whitened by the mortar", True), ("With no model", False)):
        information, purity, counts = np.array([grouped(each, test, whiten) for each in alike]).T
        rows.append(
            [title, f"{information.mean():.3f}", f"{purity.mean():.3f}", f"{counts.min():.0f} to {counts.max():.0f}"]
        )
    yield table(["", "Told their number: adjusted mutual information", "Choosing it: purity", "Groups"], rows)
    _, peak = with_peak_bytes(sys.executable, "-c", _GROUP_MANY)
    yield f"A process that groups 50,000 vectors of 1,152 values peaks at {peak / 1e9:.2f} GB."
