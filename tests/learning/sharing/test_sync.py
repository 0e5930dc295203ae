"""`assemble` only adds, `sync` carries decisions, and whatever takes something away lists it."""

import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from samples import counts, digit_pairs, digits, everything_in, files_of, holders, refusal_of, state

from brickwork import Model
from brickwork.encoders.encoder import Encoder

HOUR = 3600 * 10**9


@pytest.fixture
def till(shop):
    return Model(shutil.copytree("shop", "till"))


@pytest.fixture
def at(monkeypatch):
    """Runs a call on a machine whose clock is `ahead`."""

    def run(ahead, call, *arguments, **options):
        true_time = time.time_ns
        with monkeypatch.context() as patch:
            patch.setattr(time, "time_ns", lambda: true_time() + ahead)
            call(*arguments, **options)
        time.sleep(0.02)  # File times are coarse.

    return run


@pytest.mark.parametrize("take", ["assemble", "sync"])
def test_a_colleagues_undo_takes_nothing(shop, take):
    before, colleague = files_of(shop), Model("colleague")
    colleague.learn(digits(7), label=7)
    colleague.assemble(shop)
    colleague.undo()
    getattr(shop, take)(colleague)
    assert before.items() < files_of(shop).items()


def test_assembling_ignores_their_decisions_and_erasures(shop, till):
    before = state(shop)
    till.remove(2, erase=True)
    till.forget("photos/0/0.png")
    shop.assemble(till, combine=True)
    assert state(shop) == before
    assert refusal_of(shop.assemble, till, erase=True) == "bad_option"


def test_a_decision_is_about_one_label(shop):
    till = Model("till")
    till.learn("photos/1", label="Uno")
    shop.assemble(till, combine=True, anyway=True)
    till.remove("Uno")
    shop.assemble(till, combine=True)
    assert shop.labels == ["0", "1", "2", "Uno"]
    shop.sync(till)
    assert counts(shop) == {"0": 5, "1": 5, "2": 5}


def test_undoing_a_mirror_takes_nothing_and_the_next_mirror_goes_through(shop, till):
    shop.learn(digits(7), label=7)
    till.assemble(shop, mirror=True)
    till.undo()
    shop.sync(till)
    assert till.assemble(shop, mirror=True).version == shop.version
    assert "7" in shop.labels
    shop.undo()  # The till has nothing of its own, and so follows.
    assert till.assemble(shop, mirror=True).version == shop.version


def test_what_a_mirror_dropped_is_no_decision(shop, till):
    till.learn(digits(7), label=7)
    assert refusal_of(till.assemble, shop, mirror=True) == "mirror_would_lose"
    till.assemble(shop, mirror=True, anyway=True)
    shop.learn(digits(7), label=7)
    shop.sync(till)
    assert counts(shop)["7"] == 10


def test_two_names_of_one_label_are_joined_and_lose_nothing(cli, shop, till):
    till.learn(digits(1, 50, 53), label="Uno")
    assert "add --combine" in cli("rename", "till", "Uno", 1).err
    assert cli("rename", "till", "Uno", 1, "--combine").code == 0
    shop.sync(till)
    assert counts(shop) == counts(till) == {"0": 5, "1": 8, "2": 5}


def test_sync_lists_what_it_takes_away_and_undo_brings_that_back(cli, shop, till):
    till.forget("photos/0/0.png")
    till.remove(1, 2)
    till.learn(digits(2, 50, 52), label=2)
    before, untouched = state(shop), everything_in(shop)
    foreseen = cli("sync", "shop", "till", "--dry-run")
    assert "Would drop 0/0.png from 0." in foreseen.out and everything_in(shop) == untouched
    outcome = cli("sync", "shop", "till", "--json").json()
    assert [(change["action"], change["dropped"]) for change in outcome["changes"]] == [
        ("reduced", 1),
        ("removed", 5),
        ("replaced", 5),
    ]
    assert {row["name"] for row in outcome["dropped"]} == {"0/0.png", *(f"2/{number}.png" for number in range(10, 15))}
    shop.undo()
    assert state(shop) == before


def test_replacing_lists_what_it_would_drop(shop):
    Path("photos/0/0.png").unlink()
    for dry_run in (True, False):
        assert [row.name for row in shop.learn("photos", replace=True, dry_run=dry_run).dropped] == ["0/0.png"]


@pytest.mark.parametrize("ahead", [HOUR, 9000 * HOUR])
@pytest.mark.parametrize("first", ["shop", "till"])
def test_the_later_move_wins_whatever_the_clocks_say(cli, shop, till, at, ahead, first):
    at(ahead, till.move, "photos/0/0.png", to=1)
    at(0, shop.move, "photos/0/0.png", to=2)
    second = "till" if first == "shop" else "shop"
    said = cli("sync", first, second).out.splitlines()
    assert (said[0].split(), said[1].split()[::3]) == (["Conflict", "Here", "There", "Chosen"], ["0/0.png", "2"])
    assert Model(second).sync(first).conflicts == []
    assert (holders(till, "photos/0/0.png"), till.version) == (["2"], shop.version)

    for photo in ("photos/2/10.png", "photos/2/11.png", "photos/0/1.png"):  # The busier machine does not win.
        at(0, till.move, photo, to=1)
    at(0, shop.move, "photos/0/1.png", to=2)
    assert shop.sync(till).conflicts[0].chosen == ["2"]


def test_a_decision_beats_those_that_it_knew_of_even_on_a_slow_clock(shop, till, at):
    shop.move("photos/0/0.png", to=1)
    till.sync(shop)
    at(-HOUR, till.move, "photos/0/0.png", to=2)
    assert (shop.sync(till).conflicts, holders(shop, "photos/0/0.png")) == ([], ["2"])


@pytest.mark.parametrize("renamed_first", [True, False])
def test_a_rename_and_a_correction_on_another_machine_both_hold(shop, till, renamed_first):
    steps = [lambda: shop.rename(0, "zero"), lambda: till.forget("photos/0/0.png")]
    for step in steps if renamed_first else reversed(steps):
        step()
    shop.sync(till)
    till.sync(shop)
    assert counts(shop) == counts(till) == {"1": 5, "2": 5, "zero": 4}


def test_a_brick_that_was_copied_back_by_hand_outlasts_a_sync(shop, till):
    files = files_of(shop)
    shop.remove(2)
    till.sync(shop)
    for name, data in files.items():
        (shop.path / name).write_bytes(data)
    shop.sync(till)
    till.sync(shop)
    assert files_of(till) == files


def test_machines_whose_arithmetic_differs_end_with_one_version(shop, monkeypatch):
    outputs = Encoder._outputs
    nudged = lambda *given: [{"vector": each["vector"] * np.float32(0.9999)} for each in outputs(*given)]  # noqa: E731
    monkeypatch.setattr(Encoder, "_outputs", nudged)
    till = Model("till")
    till.learn("photos")
    assert till.version != shop.version
    till.learn(digit_pairs([0], 50, 52))
    shop.sync(till)
    till.sync(shop)
    assert (till.version, shop.sync(till).step) == (shop.version, None)
