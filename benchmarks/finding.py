"""`learn --find` on each set's `train`, and `evaluate --find` on its `test`, with the defaults. The constants were
chosen on `val`, and for `blood` on a part of `train`. Pictures per second are from files.

| Folder | Pictures taught / tested | Credit |
| --- | ---: | --- |
| `pills` | 3 / 20 | The pushin-pill data set, on Roboflow Universe; CC BY 4.0 |
| `chess` | 8 / 14 | Roboflow's Chess Pieces; public domain |
| `marrow`, from dots | 3 / 10 | The MBM set (Kainz et al.; Cohen et al.) |
| `drinks` | 10 / 25 | Rowel Atienza's drinks data set |
| `blood` | 20 / 20 | BCCD (Shenggan, from cosmicad and akshaylamba); MIT |
| `aquarium` | 30 / 42 | Roboflow's Aquarium data set; CC BY 4.0 |
"""

import functools
import itertools
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest import mock

from benchmarks.measuring import seconds, table
from brickwork import Boxed, FindEvaluation, Model
from brickwork.base import workers
from brickwork.bricks.detector import finder
from brickwork.encoders import search
from brickwork.sources import read_labelled
from brickwork.storage.formats import brickfile
from brickwork.storage.reading.contents import LabelContents

SETS = "pills", "chess", "marrow", "drinks", "blood", "aquarium"
_MANY_LABELS = 200
_RIVAL_TIME = 10


def source(data: Path, name: str, split: str) -> Path:
    return data / name / split / ("dots.csv" if name == "marrow" else "")


def pictures(source: Path) -> list[Boxed]:
    by_file: dict[str, list] = {}
    for example in read_labelled(source):
        if example.box:
            by_file.setdefault(example.file, []).append((example.box, example.label))
    return [Boxed(file, boxes) for file, boxes in sorted(by_file.items())]


def with_only(some: Sequence[Boxed], labels: set[str]) -> list[Boxed]:
    return [Boxed(each.image, [pair for pair in each.boxes if pair[1] in labels]) for each in some]


def shares(result: FindEvaluation) -> list[str]:
    figures = result.ap50, result.ap, result.count_error, result.count_bias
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
    at_once.learn([*with_only(train[:5], {"juice", "water"}), *train[5:]], find=True)
    scores = [{each.label: each.ap50 for each in model.evaluate(test, find=True).labels} for model in (later, at_once)]
    return (
        f"Cola, taught from five pictures after it stood unboxed in the other five, has an AP of "
        f"{100 * scores[0]['cola']:.1f}. Learned at once with the others, it has "
        f"{100 * scores[1]['cola']:.1f}."
    )


def encoding_alone(model: Model, files: Sequence[str]) -> float:
    """The seconds that the search encoder takes for the very tiles that `find` looks at."""
    calls, grid_of = [], search.grid_of

    def watched(encoder, image, tile):
        calls.append((encoder, image.copy(), tile))  # `find` closes its own.
        return grid_of(encoder, image, tile)

    with mock.patch.object(search, "grid_of", watched):
        model.find(files)
    return seconds(lambda: sum(grid.size for grid in workers.map_ahead(lambda call: search.grid_of(*call), calls)))


def timings(models: dict[str, Model], data: Path) -> str:
    """The further labels are copies of those of sets with the same encoder, which cost as much as any."""
    chess, drinks = models["chess"], models["drinks"]
    files = {name: [each.image for each in pictures(source(data, name, "test"))[:8]] for name in ("chess", "drinks")}
    fifty = encoding_alone(drinks, files["drinks"]) * 50 / len(files["drinks"])
    cola = LabelContents.of_label(drinks._folder, "cola")
    training = seconds(finder.trained_tensors, finder.Finder.joined(cola.album.finders, cola.brick.hashes), False)
    rows = [["Training one label of `drinks`, to encoding 50 of its pictures", training, fifty]]
    recipe = chess._folder.summaries().recipe
    alike = [model for model in models.values() if model is not chess and model._folder.summaries().recipe == recipe]
    others = [(model, label) for model in alike for label in model.labels]
    for count in (len(chess.labels), _MANY_LABELS):
        for number, (model, label) in zip(range(count - len(chess.labels)), itertools.cycle(others), strict=False):
            brick = model._folder.brick(label).renamed(f"{number} {label}")
            (chess.path / brickfile.file_name(brick.label)).write_bytes(brickfile.to_bytes(brick))
        alone = encoding_alone(chess, files["chess"])
        rows.append(
            [
                f"`find` on `chess` with {count} labels, to its search encoder",
                seconds(chess.find, files["chess"]),
                alone,
            ]
        )
    return table(["", "Measured", "Ratio"], ([name, f"{a:.3g} s / {b:.3g} s", f"{a / b:.2f}×"] for name, a, b in rows))


def run(data: Path) -> Iterator[str]:
    from benchmarks.finding_rival import Blobs, Detr

    drinks, drinks_test = pictures(data / "drinks" / "train"), data / "drinks" / "test"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        models, learning, rows = {name: Model(folder / name) for name in SETS}, {}, []
        for name, model in models.items():
            learning[name] = seconds(functools.partial(model.learn, source(data, name, "train"), find=True))
            start = time.perf_counter()
            result = model.evaluate(source(data, name, "test"), find=True)
            rate = result.count / (time.perf_counter() - start)
            rows.append([f"`{name}`", *shares(result), f"{learning[name]:.0f}", f"{rate:.1f}"])
            print(rows[-1], flush=True)
        for count in (1, 3):
            few = Model(folder / str(count))
            few.learn(drinks[:count], find=True)
            rows.append([f"`drinks`, the first {count}", *shares(few.evaluate(drinks_test, find=True)), "", ""])
            print(rows[-1], flush=True)
        further = [
            false_finds(models["drinks"], data),
            taught_later(folder, drinks, drinks_test),
            timings(models, data),
        ]
        print(*further, sep="\n", flush=True)

    blobs = Blobs(pictures(source(data, "marrow", "train")))
    errors = [f"{100 * figure:.1f}" for figure in blobs.count_errors(pictures(source(data, "marrow", "test")))]
    rows.append(["A blob detector on `marrow`", "", "", *errors, "", ""])
    detr = Detr(drinks)
    detr.train_until(_RIVAL_TIME * learning["drinks"])
    ap50, ap, rate = detr.scores(pictures(drinks_test))
    name = f"DETR on `drinks`, {_RIVAL_TIME}× our time"
    rows.append([name, f"{ap50:.1f}", f"{ap:.1f}", "", "", f"{detr.seconds:.0f}", f"{rate:.1f}"])
    figures = "AP at 0.5", "AP, 0.5 to 0.95", "Count error", "Count bias"
    yield table(["(%)", *figures, "Seconds to learn", "Pictures per second"], rows)
    yield from (rival.__doc__.replace("\n    ", "\n").strip() for rival in (Blobs, Detr))
    yield from further
