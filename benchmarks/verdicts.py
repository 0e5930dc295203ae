"""What `inspect` says of the [same pictures](#inspection), by the line that each part drew for itself from its first 8
good ones. A `retake` counts as a false alarm. Known flaws are the first test pictures of each kind, with their masks,
and are left out of the test. The last 10 good fabric strips are from a second roll, with another edge.
"""

import collections
import hashlib
import itertools
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from benchmarks.inspection import PARTS, Part
from benchmarks.measuring import WORK, table
from brickwork import Inspection, Model
from brickwork.encoders.encoder import Encoder

_BLURS = (1, 2, 3, 4, 6)
_BLURRED = 8  # Of each part, the caught flaws that lie nearest the line.


def remember_grids(encoder: Encoder) -> None:
    """The same pictures are put to many models here, so each is encoded once and kept."""
    network, cache = encoder.network, WORK / f"grids-{encoder.identity.id}"
    cache.mkdir(parents=True, exist_ok=True)

    def remembered(pixels: np.ndarray) -> np.ndarray:
        file = cache / f"{hashlib.sha256(pixels.tobytes()).hexdigest()}.npy"
        if not file.exists():
            np.save(file, network(pixels))
        return np.load(file)

    encoder.network = remembered


def copy_of(model: Model) -> Model:
    return Model(shutil.copytree(model.path, tempfile.mkdtemp(dir=model.path.parent), dirs_exist_ok=True))


def flagged(found: Sequence[Inspection]) -> str:
    count = sum(each.flawed for each in found)
    return f"{count} of {len(found)} ({count / len(found):.0%})"


def passing(model: Model, pictures: Sequence) -> str:
    return f"{sum(not each.flawed for each in model.inspect(pictures))} of {len(pictures)}"


def with_known_flaws(model: Model, part: Part, count: int) -> tuple[list[Path], list[Inspection]]:
    """The test pictures that are left, and what is then said of them."""
    taught = copy_of(model)
    by_kind = collections.defaultdict(list)
    for file in itertools.compress(part.test, part.flawed):
        by_kind[file.parent.name].append(file)
    for kind, files in by_kind.items():
        taught.learn(files[:count], part.name, flaw=kind)
    left = [file for file in part.test if file not in by_kind[file.parent.name][:count]]
    return left, taught.inspect(left)


def shares(files: Sequence[Path], found: Sequence[Inspection]) -> list[str]:
    is_good = np.array([file.parent.name == "good" for file in files])
    return [flagged(list(itertools.compress(found, rows))) for rows in (is_good, ~is_good)]


def upsets(model: Model, part: Part, found: Sequence[Inspection]) -> list[str]:
    """How many of the caught flaws pass after each mishap."""
    by_score = [file for _, file in sorted(zip([each.score for each in found], part.test, strict=True))]
    was_flagged = dict(zip(part.test, [each.flawed for each in found], strict=True))
    caught = [file for file in by_score if file.parent.name != "good" and was_flagged[file]]
    worst_good = [file for file in by_score if file.parent.name == "good"][-1]
    cells = []
    for picture in (worst_good, caught[-1]):
        taught = copy_of(model)
        taught.learn(picture, part.name, anyway=True)
        cells.append(passing(taught, [file for file in caught if file != picture]))
    blurred = [
        Image.open(file).convert("RGB").filter(ImageFilter.GaussianBlur(radius))
        for file in caught[:_BLURRED]
        for radius in _BLURS
    ]
    return [*cells, passing(model, blurred)]


def second_roll(model: Model, part: Part) -> str:
    strips = list(itertools.compress(part.test, ~part.flawed))[-10:]
    taught = copy_of(model)
    taught.learn(strips[0], part.name)
    flaws = list(itertools.compress(part.test, part.flawed))
    return (
        f"Once one strip of fabric's second roll is taught, {flagged(taught.inspect(strips[1:]))} of the others are "
        f"flagged, and {flagged(taught.inspect(flaws))} of the flaws."
    )


def naming_of_flaws(model: Model, part: Part, count: int) -> list[str]:
    """Each kind is also taught alone, and shown the others. The two sizes of break count as one kind for that."""
    files, found = with_known_flaws(model, part, count)
    right = [
        each.flaw == file.parent.name
        for file, each in zip(files, found, strict=True)
        if file.parent.name != "good" and each.flawed
    ]
    flawed, misnamed = list(itertools.compress(part.test, part.flawed)), []
    for kind in sorted({file.parent.name for file in flawed}):
        taught = copy_of(model)
        taught.learn([file for file in flawed if file.parent.name == kind][:count], part.name, flaw=kind)
        others = [file for file in flawed if file.parent.name.split("_")[0] != kind.split("_")[0]]
        misnamed += [each.flaw is not None for each in taught.inspect(others) if each.flawed]
    return [f"{part.name}, {count} of each kind", f"{np.mean(right):.0%}", f"{np.mean(misnamed):.0%}"]


def hues(model: Model, part: Part) -> str:
    shifted = []
    for file in list(itertools.compress(part.test, ~part.flawed))[:4]:
        hue, *rest = Image.open(file).convert("HSV").split()
        for turn in (43, 85, 128):
            moved = Image.fromarray(np.asarray(hue) + np.uint8(turn))
            shifted.append(Image.merge("HSV", [moved, *rest]).convert("RGB"))
    return f"Of good bottles with their hue turned by 60°, 120° or 180°, {flagged(model.inspect(shifted))} are flagged."


def run(folder: Path) -> Iterator[str]:
    parts = {name: Part.read(folder / "inspection" / name) for name in PARTS}
    with tempfile.TemporaryDirectory() as scratch:
        models = {name: Model(Path(scratch, name)) for name in parts}
        for name, part in parts.items():
            models[name].learn(part.good, name, method="patches")
        remember_grids(models["bottle"].predictor()._frozen().encoder)
        verdicts, mishaps = [], []
        for name, part in parts.items():
            found = models[name].inspect(part.test)
            verdicts.append([name, *shares(part.test, found), *shares(*with_known_flaws(models[name], part, 2))])
            if name != "fabric":
                mishaps.append([name, *upsets(models[name], part, found)])
            print(verdicts[-1], mishaps[-1], flush=True)
        yield table(
            ["Part", "False alarms", "Caught", "With 2 known flaws of each kind: false alarms", "Caught"], verdicts
        )
        yield second_roll(models["fabric"], parts["fabric"])
        yield hues(models["bottle"], parts["bottle"])
        rows = [naming_of_flaws(models[name], parts[name], count) for name, count in (("bottle", 4), ("tile", 2))]
        yield table(["Known flaws", "Caught flaws named rightly", "Flaws of an untaught kind given a name"], rows)
    yield (
        f"Below, how many caught flaws pass as good after a mishap. The {_BLURRED} that lie nearest the line are each "
        "blurred by 1, 2, 3, 4 and 6 pixels."
    )
    yield table(["Part", "The worst good picture is taught", "The worst flaw is taught as good", "Blur"], mishaps)
