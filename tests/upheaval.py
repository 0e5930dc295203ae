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

WRONG = ["wrong/0/secret.png", "wrong/1/1.png"]
JOBS = {
    "learn": lambda model: model.learn("more", again=True),
    "assemble": lambda model: model.assemble("other", combine=True, again=True),
    "rename": lambda model: model.rename(1, "one"),
    "remove": lambda model: model.remove(0, 2),
    "forget": lambda model: model.forget(*WRONG),
    "erase": lambda model: model.forget(*WRONG, erase=True),
    "move": lambda model: model.learn(WRONG, label="right", move=True),
    "mirror": lambda model: model.assemble("other", mirror=True, anyway=True),
    "sync": lambda model: model.sync("other"),
    "undo": lambda model: model.undo(1),
}


def fresh_copy():
    shutil.rmtree("work", ignore_errors=True)
    return Model(shutil.copytree("model", "work"))


def holds(model, text):
    return any(text in file.read_bytes() for file in model.path.rglob("*") if file.is_file())


def decided(model):
    file = model.path / "brickwork-decisions.json"
    entries = json.loads(file.read_text())["decisions"] if file.exists() else []
    return {example: (entry["reason"], entry["label"]) for entry in entries for example in entry["ids"]}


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


def kills(name):
    job, before = JOBS[name], counts(model := fresh_copy())
    steps, decided_before = len(model.log()), decided(model)
    job(model)
    after, decided_after = counts(model), decided(model)
    assert after != before
    for point in itertools.count():
        model = fresh_copy()
        if not was_killed(job, point):
            break
        listing = model.describe(deep=True)
        seen = {entry.label: entry.examples for entry in listing.entries}
        assert {notice.code for notice in listing.notices} <= {"erasure_unfinished"}
        if name == "rename":  # A copy of the bricks alone has the label, under one name or both.
            assert any(file.startswith(("1-", "one-")) for file in files_of(model))
        if name == "erase" and seen != before and holds(model, b"secret"):
            assert listing.notices
        assert seen.items() <= before.items() | after.items()
        assert seen in (before, after) or (name == "learn" and len(seen) >= len(before))
        model.predict(digits(0, 0, 1))
        model.remove("absent")  # Any command that writes mends the rest.
        assert (counts(model), len(model.log())) == (seen, steps + (seen != before))
        assert decided(model) == (decided_after if seen != before else decided_before)
        assert all(example.name for example in model.examples())
        assert set(os.listdir("work")) >= set(files_of(model)) and not os.listdir("work/.brickwork/staged")
        if seen != before and name == "erase":
            assert not holds(model, b"secret")
        elif seen != before:
            model.undo(steps)
            assert files_of(model) == files_of(Model("model"))
        if counts(model) != after:
            job(model)
        assert counts(model) == after
    print(point)


def flip():
    while not Path("stop").exists():
        Model("model").assemble("other", mirror=True, anyway=True)
        Model("model").undo()


def teach(number):
    print("ready", flush=True)
    while not Path("go").exists():
        time.sleep(0.01)
    for start in range(40 * int(number), 40 * int(number) + 40, 4):
        Model("model").learn(digits(8, start, start + 4), label="shared")


if __name__ == "__main__":
    {"kills": kills, "flip": flip, "teach": teach}[sys.argv[1]](*sys.argv[2:])
