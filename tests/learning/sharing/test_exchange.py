"""Random commands on three models with skewed clocks, beside a few sets that say what each should hold."""

import itertools
import random
import re
import time
from dataclasses import dataclass

import pytest
from samples import digits, encoded, state

from brickwork import BrickworkError, Model, NamedBytes

PHOTOS = [NamedBytes(str(number), encoded(image)) for number, image in enumerate(digits(3, 0, 10))]
LABELS = "abc"


@dataclass
class Machine:
    model: Model
    ahead: int  # Of its clock, in hours.
    states: list  # After each step that still stands.

    @property
    def held(self):
        """Pairs of a photo and a label."""
        return {(int(row.name), row.label) for row in self.model.examples()}


def timeless(files):
    """A decision that is later than its file, as a fast clock's is, is put back in time when the file is rewritten."""
    return {name: re.sub(rb'"time": \d+', b"", data) if "decisions" in name else data for name, data in files.items()}


def pairs(photos, label):
    return {(photo, label) for photo in photos}


def photos_in(held):
    return {photo for photo, _ in held}


def command(chance, ours, other, taken_out):
    """A call, with the least and the most that the model may then hold. `taken_out` has what anyone decided against."""
    model, held, theirs = ours.model, ours.held, other.held
    label, new_name = chance.sample(LABELS, 2)
    some = chance.sample(range(len(PHOTOS)), chance.randint(1, 3))
    files, taught = [PHOTOS[photo] for photo in some], pairs(some, label)
    in_label = {pair for pair in held if pair[1] == label}
    unmoved = {pair for pair in held if pair[0] not in some}
    renamed = held - in_label | pairs(photos_in(in_label), new_name)
    replaced = held - in_label | taught
    fresh = {pair for pair in taught - taken_out if pair[0] not in photos_in(held)}
    return chance.choice(
        [
            ("bulk", lambda: model.learn([(file, label) for file in files]), held | fresh, held | taught),
            ("name", lambda: model.learn(files, label), unmoved | taught, held | taught),
            ("move", lambda: model.learn(files, label, move=True), unmoved | taught, unmoved | taught),
            ("replace", lambda: model.learn(files, label, replace=True), replaced & unmoved | taught, replaced),
            ("forget", lambda: model.forget(*files), unmoved, unmoved),
            ("remove", lambda: model.remove(label), held - in_label, held - in_label),
            ("rename", lambda: model.rename(label, new_name, combine=True), renamed, renamed),
            (
                "assemble",
                lambda: model.assemble(other.model, combine=True, anyway=True),
                held | theirs - taken_out,
                held | theirs,
            ),
            ("mirror", lambda: model.assemble(other.model, mirror=True, anyway=True), theirs, theirs),
            *[("sync", lambda: model.sync(other.model), (held | theirs) - taken_out, held | theirs)] * 3,
        ]
    )


def walk(seed, steps, monkeypatch):
    chance, true_time = random.Random(seed), time.time_ns
    machines = [Machine(Model(f"{seed}/{ahead}", encoder="edges"), ahead, []) for ahead in (0, 1, -9000)]
    for machine in machines:
        machine.model.learn([(PHOTOS[photo], LABELS[photo % 2]) for photo in range(6)])
        machine.states.append(state(machine.model))
    decided = set()  # Photos that a person took out of some label.
    for _ in range(steps):
        ours, other = chance.sample(machines, 2)
        monkeypatch.setattr(time, "time_ns", lambda ahead=ours.ahead: true_time() + ahead * 3600 * 10**9)
        if chance.random() < 0.15 and ours.states[1:]:
            ours.model.undo()
            ours.states.pop()
            assert timeless(state(ours.model)) == timeless(ours.states[-1])
            ours.states[-1] = state(ours.model)
            continue
        before = ours.held
        name, call, least, most = command(chance, ours, other, set(itertools.product(decided, LABELS)))
        try:
            outcome = call()
        except BrickworkError as refusal:
            assert refusal.code in ("held_back", "held_by_another", "no_such_example", "no_such_label", "no_bricks")
            assert state(ours.model) == ours.states[-1]
            continue
        after = ours.held
        assert least <= after <= most, name
        listed = {(int(row.name), row.label) for row in outcome.dropped}
        gone = {pair for pair in before - after if name != "rename"}
        assert {pair for pair in gone if pair[1] in ours.model.labels} == listed
        assert sum(change.dropped for change in outcome.changes) == len(gone)
        if name in ("bulk", "name", "assemble", "move", "rename"):
            assert photos_in(before) <= photos_in(after)
        if name not in ("mirror", "sync"):
            decided |= photos_in(before - after)
        if outcome.step:
            ours.states.append(state(ours.model))

    shop, *tills = (machine.model for machine in machines)
    for till in tills:
        shop.sync(till)
    for till in tills:
        till.sync(shop)
    assert {model.version for model in tills} == {shop.version}
    assert not any(change.added or change.dropped for till in tills for change in shop.sync(till).changes)


@pytest.mark.parametrize("seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 30))])
def test_no_plain_command_loses_an_example_undo_restores_the_state_and_syncing_converges(seed, monkeypatch):
    walk(seed, 40, monkeypatch)
