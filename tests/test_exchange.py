"""Three models learn, correct and exchange in any order, beside a plain account of who decided what, and when."""

import contextlib
import itertools
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from samples import digits, encoded

from brickwork import BrickworkError, Model, NamedBytes

PHOTOS = [NamedBytes(str(number), encoded(image)) for number, image in enumerate(digits(3, 0, 12))]
sides, labels, photos = st.integers(0, 2), st.sampled_from("abc"), st.integers(0, 11)
some_photos = st.sets(photos, min_size=1, max_size=4)


@dataclass
class Account:
    held: set = field(default_factory=set)  # Pairs of a photo and a label.
    decided: dict = field(default_factory=dict)  # For a photo: when, the labels that may hold it, and if it moved.
    erased: set = field(default_factory=set)
    after_step: dict = field(default_factory=lambda: {0: set()})

    def allows(self, photo, label):
        return photo not in self.erased and (photo not in self.decided or label in self.decided[photo][1])

    def of(self, label):
        return {photo for photo, holder in self.held if holder == label}

    def change_by_hand(self, held, time):
        held = {pair for pair in held if pair[0] not in self.erased}
        left = {photo for photo, label in self.held - held if self.allows(photo, label)}
        overridden = {photo for photo, label in held - self.held if not self.allows(photo, label)}
        moved = {photo for photo, _ in self.held - held} & {photo for photo, _ in held - self.held}
        for photo in left | overridden:
            self.decided[photo] = time, {label for other, label in held if other == photo}, photo in moved
        self.held = held

    def hear_of(self, other):
        self.erased |= other.erased
        for photo, decision in other.decided.items():
            self.decided[photo] = max(decision, self.decided.get(photo, decision), key=lambda pair: pair[0])


class ThreeModels(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.clock = Path(tempfile.mkdtemp()), itertools.count()
        self.models = [Model(self.folder / name, encoder="edges") for name in ("shop", "till", "van")]
        self.accounts = [Account(), Account(), Account()]

    def teardown(self):
        try:
            for side, other in ((0, 1), (0, 2), (1, 0), (2, 0)):
                self.combine(side, other)
            assert len({frozenset(self.held(model)) for model in self.models}) == 1
            assert len({model.version for model in self.models}) == 1
        finally:
            shutil.rmtree(self.folder)

    def held(self, model):
        return {(int(row.name), row.label) for row in model.examples()}

    def by_hand(self, side, held):
        self.accounts[side].change_by_hand(held, next(self.clock))

    @initialize()
    def start_alike(self):
        for side in range(3):
            self.learn_in_bulk(side, "a", {0, 1, 2, 3})
            self.learn_in_bulk(side, "b", {4, 5, 6})
            self.accounts[side].after_step[1] = {(photo, "a") for photo in range(4)}

    @rule(side=sides, label=labels, chosen=some_photos)
    def learn_in_bulk(self, side, label, chosen):
        account = self.accounts[side]
        outcome = self.models[side].learn([(PHOTOS[photo], label) for photo in chosen])
        elsewhere = {photo for photo, _ in account.held} - account.of(label)
        taught = {photo for photo in chosen - elsewhere if account.allows(photo, label)}
        assert outcome.held_back == len(chosen - taught - account.erased)
        account.held = account.held | {(photo, label) for photo in taught}

    @rule(side=sides, label=labels, chosen=some_photos, replace=st.booleans(), move=st.booleans())
    def learn_by_name(self, side, label, chosen, replace, move):
        account = self.accounts[side]
        self.models[side].learn([PHOTOS[photo] for photo in chosen], label, replace=replace, move=move)
        if chosen := chosen - account.erased:
            leaving = {
                photo for photo in chosen if move or (not account.allows(photo, label) and account.decided[photo][2])
            }
            kept = {pair for pair in account.held if pair[0] not in leaving and not (replace and pair[1] == label)}
            self.by_hand(side, kept | {(photo, label) for photo in chosen})

    @rule(side=sides, photo=photos, erase=st.booleans())
    def forget(self, side, photo, erase):
        account = self.accounts[side]
        if any(photo == other for other, _ in account.held):
            self.models[side].forget(PHOTOS[photo], erase=erase)
            account.erased |= {photo} if erase else set()
            self.by_hand(side, {pair for pair in account.held if pair[0] != photo})
        else:
            with pytest.raises(BrickworkError, match="does not hold"):
                self.models[side].forget(PHOTOS[photo])

    @rule(side=sides, label=labels)
    def remove(self, side, label):
        self.models[side].remove(label)
        self.by_hand(side, {pair for pair in self.accounts[side].held if pair[1] != label})

    @rule(side=sides, old=labels, new=labels)
    def rename(self, side, old, new):
        account = self.accounts[side]
        with contextlib.suppress(BrickworkError):
            self.models[side].rename(old, new)
        if not account.of(new):
            self.by_hand(side, {(photo, new if label == old else label) for photo, label in account.held})

    @rule(side=sides, back=st.integers(1, 3))
    def undo(self, side, back):
        account = self.accounts[side]
        step = max(1, max(account.after_step) - back)
        self.models[side].undo(step)
        self.by_hand(side, account.after_step[step])

    @rule(side=sides, other=sides)
    def combine(self, side, other):
        ours, theirs = self.accounts[side], self.accounts[other]
        self.models[side].assemble(self.models[other], combine=True, anyway=True)
        ours.hear_of(theirs)
        ours.held = {pair for pair in ours.held | theirs.held if ours.allows(*pair)}

    @rule(side=sides, other=sides)
    def mirror(self, side, other):
        ours, theirs = self.accounts[side], self.accounts[other]
        merged = Account(decided=dict(ours.decided), erased=set(ours.erased))
        merged.hear_of(theirs)
        undecided_there = {photo for photo, _ in theirs.held} - merged.decided.keys()
        loses = any(merged.allows(*pair) and pair[0] not in undecided_there for pair in ours.held - theirs.held)
        if loses or not theirs.held or not all(merged.allows(*pair) for pair in theirs.held):
            with pytest.raises(BrickworkError):
                self.models[side].assemble(self.models[other], mirror=True)
        else:
            self.models[side].assemble(self.models[other], mirror=True)
            ours.hear_of(theirs)
            self.by_hand(side, theirs.held)
            assert self.models[side].version == self.models[other].version

    @invariant()
    def each_holds_what_its_account_says(self):
        for model, account in zip(self.models, self.accounts, strict=True):
            assert self.held(model) == account.held
            assert all(account.allows(*pair) for pair in account.held)
            account.after_step.setdefault(len(model.log()), set(account.held))


TestThreeModels = pytest.mark.slow(ThreeModels.TestCase)
TestThreeModels.settings = settings(max_examples=30, stateful_step_count=20)
