"""With the defaults. A **copy** is saved again as JPEG at a quality of 50 to 95, resized to between 40% and 100%, and
cropped so that it shifts by up to 2% each way."""

import io
import tempfile
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image
from sklearn.metrics.cluster import contingency_matrix

from benchmarks import data, noticing
from benchmarks.measuring import BRICKWORK, seconds, table, with_peak_bytes
from brickwork import Model
from brickwork.bricks.assembly import Assembly
from brickwork.encoders import loading
from brickwork.sources import Example, read_labelled, read_unlabelled
from brickwork.sources.decoding import sketches
from brickwork.tasks.sorting import answers, grouping

_PARTS = ("bottle", "commutator", "fabric", "tile")


def copy_of(example: Example, random: np.random.Generator) -> bytes:
    picture = Image.open(example.content).convert("RGB")
    across, down = (random.uniform(-0.02, 0.02, 2) * picture.size).round().astype(int)
    picture = picture.crop(
        (max(across, 0), max(down, 0), picture.width + min(across, 0), picture.height + min(down, 0))
    )
    picture = picture.resize((random.uniform(0.4, 1) * np.array(picture.size)).round().astype(int).tolist())
    picture.save(file := io.BytesIO(), "JPEG", quality=int(random.integers(50, 96)))
    return file.getvalue()


def recognition(folder: Path) -> Iterator[list[str]]:
    random = np.random.default_rng(0)
    sets = {
        title: [data.examples(folder, name, split) for split in ("train", "test")]
        for name, title in data.TITLES.items()
    }
    for part in _PARTS:
        sets[part] = [read_unlabelled(folder / "inspection" / part / split / "good") for split in ("train", "test")]
    for title, (train, test) in sets.items():
        encoder = loading.load_named(
            "fast" if isinstance(train[0].content, Path) else "edges", loading.Wanted(device="cpu")
        )
        taught = encoder.sketches(train)
        recognised = ""
        if isinstance(train[0].content, Path):
            copies = [Example("", None, copy_of(example, random)) for example in train[:: 1 + len(train) // 700]]
            recognised = f"{sketches.copies_among(encoder.sketches(copies), taught).mean():.1%}"
        yield [title, recognised, f"{sketches.copies_among(encoder.sketches(test), taught).mean():.2%}"]


def one_photo(folder: Path, test: data.Split) -> Iterator[list[str]]:
    photos, random = data.first_of_each(1)(data.examples(folder, "grocery", "train")), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        model = Model(scratch)
        copies = [(copy_of(photo, random), photo.label) for photo in photos for _ in range(5)]
        for title, source in (("One photo", photos), ("…and five copies", copies)):
            model.learn(source)
            assembly = model.predictor()._frozen().assembly
            kept = np.mean([not answer.unknown for answer in test.predictions(assembly)])
            yield [title, f"{kept:.1%}", f"{test.accuracy(assembly):.1f}"]


def sureness(assemblies: list[Assembly], test: data.Split) -> list[str]:
    known, strangers, right = [], [], []
    for assembly in assemblies:
        for found, vector, truth in zip(test.predictions(assembly), test.vectors, test.labels, strict=True):
            is_sure = answers.by_model(found, vector, assembly, 1.0).status == "sure"
            (known if truth in assembly.labels else strangers).append(is_sure)
            right += [found.label == truth] if is_sure and truth in assembly.labels else []
    return [f"{np.mean(shares):.1%}" if shares else "" for shares in (right, known, strangers)]


def small_piles(assemblies: list[Assembly], test: data.Split, with_model: bool) -> list[str]:
    random, results = np.random.default_rng(0), []
    for assembly in assemblies * 5:
        products = random.choice(np.setdiff1d(test.labels, assembly.labels), 8, replace=False)
        rows = [random.permutation(np.flatnonzero(test.labels == product))[:4] for product in products]
        pile = test[np.concatenate(rows)]
        groups = grouping.group(grouping.scaled(pile.vectors, pile.encoder.identity, assembly if with_model else None))
        results.append([contingency_matrix(pile.labels, groups).max(0).sum() / len(groups), groups.max()])
    purities, counts = np.array(results).T
    return [f"{purities.mean():.3f}", f"{counts.mean():.1f}", f"{counts.max():.0f}"]


def views(folder: Path) -> list[tuple[str, str]]:
    """Squares twice as wide as some animals, and as many of the same sizes that touch no box."""
    random, found = np.random.default_rng(0), []
    boxes = read_labelled(folder)
    for example in boxes[:: 1 + len(boxes) // 120]:
        size = np.array(Image.open(example.file).size)
        others = np.array([other.box for other in boxes if other.file == example.file])
        box = np.array(example.box)
        side = min(2 * (box[2:] - box[:2]).max(), size.min())
        corners = [(((box[:2] + box[2:]) - side) // 2).clip(0, size - side)]
        places = (random.integers(0, size - side + 1) for _ in range(50))
        corners += [at for at in places if not ((at < others[:, 2:]) & (at + side > others[:, :2])).all(1).any()][:1]
        for corner, label in zip(corners, (example.label, "empty"), strict=False):
            found.append((f"{example.file}#{','.join(map(str, [*corner, *(corner + side)]))}", label))
    return found


def empty_frames(folder: Path) -> Iterator[list[str]]:
    train, test = (
        [{"path": name, "label": label} for name, label in views(folder / split)] for split in ("train", "test")
    )
    with tempfile.TemporaryDirectory() as scratch:
        model = Model(scratch)
        for title, is_empty in (("Animals alone", False), ("…and a label `empty`", True)):
            model.learn([row for row in train if (row["label"] == "empty") == is_empty])
            pairs = [(row["label"] == "empty", each) for row, each in zip(test, model.predict(test), strict=True)]
            as_animals = [not each.unknown and each.label != "empty" for empty, each in pairs if empty]
            lost = [each.label == "empty" for empty, each in pairs if not empty]
            yield [title, f"{np.mean(as_animals):.1%} of {len(as_animals)}", f"{np.mean(lost):.1%} of {len(lost)}"]


def write_video(file: Path, photos: list[np.ndarray], minutes: int) -> Path:
    with av.open(str(file), "w") as output:
        stream = output.add_stream("mpeg4", rate=1, width=320, height=240)
        for second in range(60 * minutes):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(photos[second // 3 % len(photos)], "rgb24")))
        output.mux(stream.encode())
    return file


def streams(folder: Path, train: data.Split) -> Iterator[list[str]]:
    files = [example.content for example in data.examples(folder, "grocery", "test")[::20]]
    frames = [np.asarray(Image.open(file).convert("RGB").resize((320, 240))) for file in files]
    with tempfile.TemporaryDirectory() as scratch:
        model = Model(train[train.ranks < 5].save_model(Path(scratch, "model")))
        model.predictor().prepare()
        rounds = [
            [seconds(lambda how=how: list(model.predict_each(how(frames)))) for how in (iter, list)] for _ in range(5)
        ]
        streamed, listed = len(frames) / np.median(rounds, axis=0)
        yield [
            "Frames per second from a stream, to a list",
            f"{streamed:.1f} / {listed:.1f}",
            f"{streamed / listed:.2f}×",
        ]
        clips = [write_video(Path(scratch, f"{minutes}.mp4"), frames, minutes) for minutes in (60, 6)]
        hour, less = (
            with_peak_bytes(*BRICKWORK, "predict", model.path, clip, "--every", 6, "--json")[1] for clip in clips
        )
        measured = f"{hour / 1e6:.0f} MB / {less / 1e6:.0f} MB"
        yield ["Peak memory for an hour of video, to six minutes, with `--every 6`", measured, f"{hour / less:.2f}×"]


def run(folder: Path) -> Iterator[str]:
    train, test = (data.load(folder, "grocery", split) for split in ("train", "test"))
    yield table(
        ["Data", "Copies of training pictures recognised", "Test pictures taken for copies"], recognition(folder)
    )
    yield table(["Each grocery label taught from", "Known photos kept", "Accuracy (%)"], one_photo(folder, test))
    few, shops = train[train.ranks < 5], noticing.small_shops(train)
    models = {
        "[Small shops](#noticing-what-is-new)": shops,
        "Two labels": [few[np.isin(few.positions, (first, first + 40))].assembly() for first in range(0, 40, 4)],
        "One label": [few[few.positions == first].assembly() for first in range(0, 81, 8)],
    }
    header = ["`sort` on grocery", "Sure answers that are right", "Known photos that are sure", "Others filed as sure"]
    yield table(header, ([title, *sureness(assemblies, test)] for title, assemblies in models.items()))
    rows = [[title, *small_piles(shops, test, has)] for title, has in (("A small shop", True), ("No model", False))]
    yield table(["45 piles of 8 untaught products, 4 photos each", "Purity", "Groups", "At most"], rows)
    yield "Empty frames, on `aquarium` (Roboflow; CC BY 4.0). A frame is a square around one animal, or around none."
    yield table(
        ["Taught", "Empty frames named as an animal", "Animals called empty"], empty_frames(folder / "aquarium")
    )
    yield table(["", "Measured", "Ratio"], streams(folder, train))
