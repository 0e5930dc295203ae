"""Seeded property-based tests."""

import contextlib
import gzip
import shutil
import tempfile
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from samples import counts, digits, idx_bytes, write

from brickwork import BrickworkError, Model

POOL = digits(3, 0, 90)
sides, names = st.sampled_from([0, 1]), st.sampled_from(["a", "A", "b"])
spans = st.builds(lambda start, size: set(range(start, start + size)), st.integers(0, 30), st.integers(1, 60))


class TwoModels(RuleBasedStateMachine):
    """The reference is a set of example numbers for each label, what each has forgotten, and both after every step."""

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.models, self.held, self.forgotten, self.erased = [], [{}, {}], [{}, {}], [set(), set()]
        self.after_step = [{0: ({}, {})}, {0: ({}, {})}]
        for name in ("one", "other"):
            (self.folder / name).mkdir()
            self.models.append(Model(self.folder / name))

    def teardown(self):
        shutil.rmtree(self.folder)

    def take_out(self, side, examples, labels):
        for label in labels:
            if gone := self.held[side][label] & examples:
                self.forgotten[side][label] = self.forgotten[side].get(label, set()) | gone
        self.held[side] |= {label: self.held[side][label] - examples for label in labels}
        self.held[side] = {label: rest for label, rest in self.held[side].items() if rest}

    @rule(side=sides, label=names, span=spans, replace=st.booleans(), move=st.booleans())
    def learn(self, side, label, span, replace, move):
        self.models[side].learn(POOL[sorted(span)], label, replace=replace, move=move)
        if span := span - self.erased[side]:
            self.held[side][label] = span if replace else span | self.held[side].get(label, set())
            self.forgotten[side][label] = self.forgotten[side].get(label, set()) - span
            self.take_out(side, span, self.held[side].keys() - {label} if move else ())

    @rule(side=sides, example=st.integers(0, 40), erase=st.booleans())
    def forget(self, side, example, erase):
        if any(example in held for held in self.held[side].values()):
            self.models[side].forget(POOL[example], erase=erase)
            self.take_out(side, {example}, list(self.held[side]))
            self.erased[side] |= {example} if erase else set()
        else:
            with pytest.raises(BrickworkError, match="does not hold"):
                self.models[side].forget(POOL[example])

    @rule(side=sides, label=names)
    def remove(self, side, label):
        self.models[side].remove(label)
        self.held[side].pop(label, None)

    @rule(side=sides, old=names, new=names)
    def rename(self, side, old, new):
        held, forgotten = self.held[side], self.forgotten[side]
        if old in held and (new not in held or new == old):
            self.models[side].rename(old, new)
            held[new] = held.pop(old)
            forgotten[new] = forgotten.get(new, set()) | forgotten.get(old, set())
        else:
            with contextlib.suppress(BrickworkError):
                self.models[side].rename(old, new)

    @rule(side=sides, how=st.sampled_from(["plain", "replace", "combine"]))
    def assemble(self, side, how):
        ours, offered = dict(self.held[side]), self.held[1 - side]
        refused = not offered
        for label, theirs in offered.items():
            if theirs := theirs - self.erased[side] - self.forgotten[side].get(label, set()):
                mine = ours.get(label, set())
                refused |= how == "plain" and not (mine <= theirs or theirs <= mine)
                ours[label] = theirs if how == "replace" else mine | theirs
        with pytest.raises(BrickworkError) if refused else contextlib.nullcontext():
            self.models[side].assemble(self.models[1 - side], replace=how == "replace", combine=how == "combine")
            self.held[side] = ours

    @rule(side=sides)
    def mirror(self, side):
        offered = self.held[1 - side]
        refused = not offered or any(held & self.erased[side] for held in offered.values())
        with pytest.raises(BrickworkError) if refused else contextlib.nullcontext():
            self.models[side].assemble(self.models[1 - side], mirror=True)
            self.held[side], self.forgotten[side] = dict(offered), dict(self.forgotten[1 - side])
            self.erased[side] |= self.erased[1 - side]
            assert self.models[0].version == self.models[1].version

    @rule(side=sides, back=st.integers(1, 6))
    def undo(self, side, back):
        if latest := max(self.after_step[side]):
            self.models[side].undo(step := max(0, latest - back))
            self.held[side], self.forgotten[side] = map(dict, self.after_step[side][step])
            self.take_out(side, self.erased[side], list(self.held[side]))

    @invariant()
    def bricks_and_albums_agree_with_the_reference(self):
        for side, (model, held) in enumerate(zip(self.models, self.held, strict=True)):
            assert counts(model) == {label: len(examples) for label, examples in held.items()}
            assert all(example.name for example in model.examples())
            self.after_step[side].setdefault(len(model.log()), (dict(held), dict(self.forgotten[side])))


TestTwoModels = TwoModels.TestCase
TestTwoModels.settings = settings(max_examples=25, stateful_step_count=20)


@given(st.text(min_size=1, max_size=300).filter(str.strip))
def test_any_label_survives_a_round_trip(label):
    with tempfile.TemporaryDirectory() as folder:
        Model(Path(folder, "one")).learn(POOL[:2], label)
        (other := Model(Path(folder, "other"))).assemble(Path(folder, "one"))
        assert other.labels == [other.predict(POOL[:1])[0].label] == [unicodedata.normalize("NFC", label)]
        assert other.remove(label)


damage = st.tuples(
    st.one_of(st.integers(0, 24), st.integers(0, 900), st.integers(0, 10**6)), st.integers(0, 9), st.binary(max_size=6)
)


def damaged(data, how):
    position, dropped, inserted = how[0] % len(data), how[1], how[2]
    return data[:position] + inserted + (data[position + dropped :] if dropped < 9 else b"")


@settings(max_examples=300)
@given(how=damage)
@example(how=(0, 0, b""))
def test_a_damaged_brick_gives_our_error_or_the_same_answer(folders, how):
    original = next((folders / "model").glob("0-*.brick"))
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "x.brick"), damaged(original.read_bytes(), how))
        try:
            answer = Model(folder).predict(POOL[:1])
        except BrickworkError as error:
            assert "x.brick" in str(error)
        else:
            write(Path(folder, "x.brick"), original.read_bytes())
            assert answer == Model(folder).predict(POOL[:1])


@settings(max_examples=200)
@given(how=damage, in_labels=st.booleans(), pack=st.sampled_from([bytes, lambda data: gzip.compress(data, mtime=0)]))
def test_damaged_idx_files_give_our_error_or_a_model(how, in_labels, pack):
    contents = [pack(idx_bytes(POOL[:3])), pack(idx_bytes(np.arange(3)))]
    contents[in_labels] = damaged(contents[in_labels], how)
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "labels-idx1-ubyte"), contents[1])
        model = Model(Path(folder, "model"), encoder="edges")
        try:
            model.learn(write(Path(folder, "images-idx3-ubyte"), contents[0]))
        except BrickworkError as error:
            assert "ubyte" in str(error)
        else:
            assert sum(counts(model).values()) == 3
