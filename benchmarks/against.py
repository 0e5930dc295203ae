"""Compares this checkout with another, in turns: `python benchmarks/against.py OTHER DATA [MEASURE...]`.

OTHER is a checkout of any commit, with its glyph kernel built. Each measure runs in a fresh process and uses only
public names, in float32. The stored models are learned by OTHER, and kept in benchmarks/work.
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


def store(data, scratch):
    from brickwork import BrickClassifier, Model

    for name, (train, _) in SPLITS.items():
        Model(STORED / name).learn(data / name / train)
    Model(STORED / "2000").learn([(image, index // 20) for index, image in enumerate(fashion(data)[0][:40_000])])
    random = np.random.default_rng(0)
    for count in (1_000, 10_000):
        targets = np.arange(count).repeat(50)
        vectors = random.standard_normal((len(targets), 768), "float32")
        vectors += random.standard_normal((count, 768), "float32")[targets]
        BrickClassifier().fit(vectors, targets).save(STORED / str(count))
    return labels(data, scratch)


def labels(data, scratch):
    from brickwork import Model

    return {name: [a.label for a in Model(STORED / name).predict(data / name / s[1])] for name, s in SPLITS.items()}


def cold(data, scratch):
    photo = min((data / "grocery" / "test").glob("*/*"))
    command = [sys.executable, "-m", "brickwork", "predict", STORED / "grocery", photo]
    return {"A cold predict (s)": seconds(subprocess.check_output, command)}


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
    classifier = BrickClassifier.open(STORED / str(count))
    return {
        f"Mortar for {count:,} labels (s)": seconds(classifier.predict, queries[:1]),
        f"Scoring {count:,} labels (s)": median(
            seconds(classifier.predict, queries) for _ in range(5 if count < 2000 else 1)
        ),
        f"Peak memory for {count:,} labels (GB)": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
    }


def memory(data, scratch):
    return scoring(data, scratch, 10_000)


ROUNDS = {"cold": 7, "photos": 3, "tenth": 5, "teach": 3, "scoring": 5, "memory": 1}


def run_in(checkout, measure, data):
    environment = os.environ | {"PYTHONPATH": str(checkout / "src"), "BRICKWORK_PRECISION": "float32"}
    return json.loads(subprocess.check_output([sys.executable, __file__, "--run", data, measure], env=environment))


def compare(other, data, measures):
    if not (theirs := STORED / "labels.json").exists():
        theirs.write_text(json.dumps(run_in(other, "store", data)))
    for measure in measures:
        if measure == "labels":
            for name, ours in run_in(HERE.parent, measure, data).items():
                print(f"Same label, {name}: {np.mean(np.array(ours) == json.loads(theirs.read_text())[name]):.2%}")
            continue
        rounds = [[run_in(each, measure, data) for each in (HERE.parent, other)] for _ in range(ROUNDS[measure])]
        for name in rounds[0][0]:
            here, there = (median(pair[side][name] for pair in rounds) for side in (0, 1))
            print(f"{name}: {here:.3g} here, {there:.3g} there, {here / there:.2f}×", flush=True)


if __name__ == "__main__":
    first, folder, *chosen = sys.argv[1:]
    if first == "--run":
        with tempfile.TemporaryDirectory() as temporary:
            print(json.dumps(globals()[chosen[0]](Path(folder), Path(temporary))))
    else:
        compare(Path(first).resolve(), Path(folder).resolve(), chosen or [*ROUNDS, "labels"])
