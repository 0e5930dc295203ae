"""Compares this checkout with another, in turns: `python benchmarks/against.py OTHER DATA [MEASURE...]`.

OTHER is a checkout of any commit, with its glyph kernel built. Each measure runs in a fresh process and uses only
public names. The stored models are learned by OTHER, and kept in benchmarks/work.
"""

import gzip
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

HERE = Path(__file__).resolve().parent
STORED = HERE / "work" / "against"
SPLITS = {"grocery": ("train", "test"), "eurosat": ("train", "test")} | dict.fromkeys(
    ("mnist", "fashion-mnist", "kmnist"), ("train-images-idx3-ubyte.gz", "t10k-images-idx3-ubyte.gz")
)


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def fashion(data):
    images, targets = (
        np.frombuffer(gzip.decompress((data / "fashion-mnist" / f"train-{name}-ubyte.gz").read_bytes())[skip:], "u1")
        for name, skip in (("images-idx3", 16), ("labels-idx1", 8))
    )
    return images.reshape(-1, 28, 28), targets


def store(data, scratch, name):
    from brickwork import BrickClassifier, Model

    if name in SPLITS:
        Model(STORED / name).learn(data / name / SPLITS[name][0])
    elif name == "2000":
        Model(STORED / name).learn([(image, index // 20) for index, image in enumerate(fashion(data)[0][:40_000])])
    else:
        random, targets = np.random.default_rng(0), np.arange(int(name)).repeat(50)
        vectors = random.standard_normal((len(targets), 768), "float32")
        vectors += random.standard_normal((int(name), 768), "float32")[targets]
        BrickClassifier().fit(vectors, targets).save(STORED / name)


def labels(data, scratch):
    from brickwork import Model

    return {
        f"Same label, {name}": [a.label for a in Model(STORED / name).predict(data / name / s[1])]
        for name, s in SPLITS.items()
    }


def cold(data, scratch):
    """Each checkout uses its own default encoder."""
    photos = sorted((data / "grocery" / "train").glob("*/*"))[:10]
    commands = {
        "A cold learn of 10 photos (s)": ["learn", scratch, *photos, "--label", "one"],
        "A cold predict (s)": ["predict", scratch, photos[0]],
        "A list (s)": ["list", scratch],
    }
    brickwork = [sys.executable, "-m", "brickwork"]
    return {name: seconds(subprocess.check_output, [*brickwork, *words]) for name, words in commands.items()}


def inspect(data, scratch):
    from brickwork import Model

    model, part = Model(scratch), data / "inspection" / "bottle"
    model.learn(sorted(part.glob("train/good/*"))[:8], "bottle", method="patches")
    pictures = sorted(part.glob("test/*/*"))[::4]
    model.inspect(pictures[0])
    return {"Inspecting 21 pictures (s)": seconds(model.inspect, pictures)}


def photos(data, scratch):
    from brickwork import Model

    pairs = [(file, file.parent.name) for file in sorted((data / "grocery" / "train").glob("*/*"))[:128]]
    Model(scratch / "warm").learn(pairs[:16])
    return {
        "Learning 128 photos (s)": seconds(Model(scratch / "model").learn, pairs),
        "Predicting 128 photos (s)": seconds(Model(STORED / "grocery").predict, [file for file, _ in pairs]),
    }


def tenth(data, scratch):
    from brickwork import Model

    images, targets = fashion(data)
    model, times = Model(shutil.copytree(STORED / "fashion-mnist", scratch / "model")), []
    for _ in range(7):
        model.remove(9)
        times.append(seconds(model.learn, images[targets == 9], 9))
    return {"Adding the tenth label (s)": median(times)}


def teach(data, scratch):
    from brickwork import Model

    images, model = fashion(data)[0][-20:], Model(shutil.copytree(STORED / "2000", scratch / "model"))
    model.predict(images[0])
    return {
        "Teach and predict, at 2,000 labels (s)": seconds(model.learn, images, "a") + seconds(model.predict, images[0]),
        "Rename and predict, at 2,000 labels (s)": seconds(model.rename, 7, "b") + seconds(model.predict, images[0]),
    }


def scoring(data, scratch, count=1_000):
    from brickwork import BrickClassifier

    queries = np.random.default_rng(1).standard_normal((2048, 768), "float32")
    start = time.perf_counter()
    classifier = BrickClassifier.open(STORED / str(count))
    classifier.predict(queries[:1])
    opened = time.perf_counter()
    answers = classifier.predict(queries)
    return {
        f"First answer at {count:,} labels (s)": opened - start,
        f"Scoring {count:,} labels (s)": time.perf_counter() - opened,
        f"Peak memory for {count:,} labels (GB)": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
        f"Same label, {count:,} labels": answers.tolist(),
    }


def memory(data, scratch):
    return scoring(data, scratch, 10_000)


ROUNDS = {"cold": 5, "photos": 3, "inspect": 3, "tenth": 5, "teach": 3, "scoring": 5, "memory": 3, "labels": 1}
NEEDS = {"photos": ["grocery"], "tenth": ["fashion-mnist"], "teach": ["2000"], "scoring": ["1000"], "memory": ["10000"]}


def run_in(checkout, data, *measure):
    environment = os.environ | {"PYTHONPATH": str(checkout / "src"), "BRICKWORK_KEEP_VECTORS": "0"}
    return json.loads(subprocess.check_output([sys.executable, __file__, "--run", data, *measure], env=environment))


def compare(other, data, measures):
    for measure in measures:
        for name in SPLITS if measure == "labels" else NEEDS.get(measure, ()):
            if not (STORED / name).exists():
                run_in(other, data, "store", name)
        rounds = [[run_in(each, data, measure) for each in (HERE.parent, other)] for _ in range(ROUNDS[measure])]
        for name, ours in rounds[0][0].items():
            if isinstance(ours, list):
                print(f"{name}: {np.mean(np.array(ours) == rounds[0][1][name]):.2%}")
                continue
            here, there = (median(pair[side][name] for pair in rounds) for side in (0, 1))
            print(f"{name}: {here:.3g} here, {there:.3g} there, {here / there:.2f}×", flush=True)


if __name__ == "__main__":
    first, folder, *chosen = sys.argv[1:]
    if first == "--run":
        with tempfile.TemporaryDirectory() as temporary:
            print(json.dumps(globals()[chosen[0]](Path(folder), Path(temporary), *chosen[1:])))
    else:
        compare(Path(first).resolve(), Path(folder).resolve(), chosen or ROUNDS)
