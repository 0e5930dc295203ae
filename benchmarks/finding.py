"""`learn --find` on each set's `train`, and `evaluate --find` on its `test`, with the defaults. The constants were
chosen on `val`, [with one exception](method.md#how-the-constants-were-chosen). Pictures per second are from files.

| Folder | Pictures taught / tested | Credit |
| --- | ---: | --- |
| `drinks` | 10 / 25 | Rowel Atienza's drinks data set |
| `blood` | 20 / 20 | BCCD (Shenggan, from cosmicad and akshaylamba); MIT |
| `aquarium` | 30 / 42 | Roboflow's Aquarium data set; CC BY 4.0 |
"""

import itertools
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.measuring import seconds, table
from brickwork import Boxed, FindEvaluation, Model
from brickwork.encoders import loading
from brickwork.sources import read_labelled, read_unlabelled

SETS = "drinks", "blood", "aquarium"
_MANY_LABELS = 50
_RIVAL_TIMES = 10, 40


def pictures(source: Path) -> list[Boxed]:
    by_file: dict[str, list] = {}
    for example in read_labelled(source):
        if example.box:
            by_file.setdefault(example.file, []).append((example.box, example.label))
    return [Boxed(file, boxes) for file, boxes in sorted(by_file.items())]


def with_only(some: Sequence[Boxed], labels: set[str]) -> list[Boxed]:
    return [Boxed(each.image, [pair for pair in each.boxes if pair[1] in labels]) for each in some]


def shares(result: FindEvaluation) -> list[str]:
    figures = result.ap50, result.ap, result.precision, result.recall, result.exact_counts
    return [f"{100 * (figure or 0):.1f}" for figure in figures]


def false_finds(model: Model, data: Path) -> str:
    others = [*sorted(data.glob("eurosat/test/*/*"))[::50], *(each.image for each in pictures(data / "blood" / "test"))]
    count = sum(sum(found.counts.values()) for found in model.find(others))
    return f"In {len(others)} EuroSAT tiles and blood smears, the `drinks` model counts {count} objects."


def taught_later(folder: Path, train: Sequence[Boxed], test: Path) -> str:
    """Cola stands unboxed in the first half of the pictures, and the others in the second."""
    later, at_once = Model(folder / "later"), Model(folder / "at once")
    later.learn(with_only(train[:5], {"juice", "water"}), find=True)
    later.learn(with_only(train[5:], {"cola"}))
    at_once.learn(train[:5], find=True, only=["juice", "water"])
    at_once.learn(train[5:], only=["cola"])
    scores = [{each.label: each.ap50 for each in model.evaluate(test, find=True).labels} for model in (later, at_once)]
    return (
        f"Cola, taught from five pictures after it stood unboxed in the other five, has an AP of "
        f"{100 * scores[0]['cola']:.1f}. From the same boxes, with nothing left unboxed, it has "
        f"{100 * scores[1]['cola']:.1f}."
    )


def among_many_labels(model: Model, others: Sequence[Model], files: Sequence[str]) -> str:
    """The further labels are copies of the other sets', which cost as much as any."""
    offers = ((number, other, label) for number in itertools.count() for other in others for label in other.labels)
    for number, other, label in itertools.islice(offers, _MANY_LABELS - len(model.labels)):
        model.assemble(other, only=[label], prefix=f"{number} ")
    found = model.find(files)
    crops = [Boxed(each.file, [(one.box, None) for one in each.objects]) for each in found if each.objects]

    def encoders_alone() -> None:
        loading.for_finding(1024, None).encode(read_unlabelled(files))
        model.encode(crops)

    ratio = np.median([seconds(model.find, files) / seconds(encoders_alone) for _ in range(3)])
    return f"With {_MANY_LABELS} labels, `find` takes {ratio:.2f}× the time of its two encoders alone."


def run(data: Path) -> Iterator[str]:
    from benchmarks.finding_rival import Detr

    drinks, drinks_test = pictures(data / "drinks" / "train"), data / "drinks" / "test"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        models, learning, rows = {name: Model(folder / name) for name in SETS}, {}, []
        for count in (1, 3):
            few = Model(folder / str(count))
            few.learn(drinks[:count], find=True)
            rows.append([f"`drinks`, the first {count}", *shares(few.evaluate(drinks_test, find=True)), "", ""])
        for name, model in models.items():
            learning[name] = seconds(lambda: model.learn(data / name / "train", find=True))  # noqa: B023
            result = model.evaluate(data / name / "test", find=True)
            files = [each.image for each in pictures(data / name / "test")[:8]]
            rate = len(files) / seconds(model.find, files)
            rows.append([f"`{name}`", *shares(result), f"{learning[name]:.0f}", f"{rate:.1f}"])
            print(rows[-3:], flush=True)
        rival = Detr(drinks)
        for times in _RIVAL_TIMES:
            rival.train_until(times * learning["drinks"])
            ap50, ap, rate = rival.scores(pictures(drinks_test))
            name = f"DETR on `drinks`, {times}× our time"
            rows.append([name, f"{ap50:.1f}", f"{ap:.1f}", "", "", "", f"{rival.seconds:.0f}", f"{rate:.1f}"])
        figures = "AP at 0.5", "AP, 0.5 to 0.95", "Precision", "Recall", "Exact counts"
        yield table(["(%)", *figures, "Seconds to learn", "Pictures per second"], rows)
        yield Detr.__doc__.replace("\n    ", "\n").strip()
        yield false_finds(models["drinks"], data)
        yield taught_later(folder, drinks, drinks_test)
        files = [each.image for each in pictures(drinks_test)[:8]]
        yield among_many_labels(models["drinks"], [models["blood"], models["aquarium"]], files)
