"""The other processes of test_folder.py. They run in its scratch folder, beside ./model."""

import itertools
import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path

from samples import counts, digits, files_of

from brickwork import Model

JOBS = {
    "learn": lambda model: model.learn("more"),
    "assemble": lambda model: model.assemble("other", combine=True),
    "rename": lambda model: model.rename(1, "one"),
    "remove": lambda model: model.remove(0, 2),
}


def fresh_copy():
    shutil.rmtree("work", ignore_errors=True)
    return Model(shutil.copytree("model", "work"))


def was_killed(job, point):
    """Runs the job in a child that kills itself at its `point`-th step that could change the folder."""
    if child := os.fork():
        status = os.waitpid(child, 0)[1]
        assert status in (0, signal.SIGKILL)
        return status != 0
    steps = itertools.count()

    def step():
        if next(steps) == point:
            os.kill(os.getpid(), signal.SIGKILL)

    def on_event(event, arguments):
        writes = event == "open" and isinstance(arguments[2], int) and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if writes or event in ("os.rename", "os.remove", "os.mkdir"):
            step()

    sync = os.fsync

    def torn(file):
        os.truncate(file, 10)  # As if the write had stopped halfway.
        os.kill(os.getpid(), signal.SIGKILL)

    os.fsync = lambda file: torn(file) if next(steps) == point else sync(file)
    sys.addaudithook(on_event)
    job(Model("work"))
    os._exit(0)


def kills():
    tally = {}
    for name, job in JOBS.items():
        before = counts(model := fresh_copy())
        job(model)
        after = counts(model)
        assert after != before
        for point in itertools.count():
            model = fresh_copy()
            if not was_killed(job, point):
                break
            assert counts(model).items() <= before.items() | after.items()
            assert name == "learn" or counts(model) in (before, after)
            assert len(model.labels) >= min(len(before), len(after))
            model.predict(digits(0, 0, 1))
            job(model)
            assert counts(model) == after
            assert set(os.listdir("work")) == {".brickwork", ".brickwork.lock", *files_of(model)}
            assert not os.listdir("work/.brickwork/staged")
        tally[name] = point
    print(json.dumps(tally))


def teach(number):
    print("ready", flush=True)
    while not Path("go").exists():
        time.sleep(0.01)
    for start in range(40 * int(number), 40 * int(number) + 40, 4):
        Model("model").learn(digits(8, start, start + 4), label="shared")


if __name__ == "__main__":
    {"kills": kills, "teach": teach}[sys.argv[1]](*sys.argv[2:])
