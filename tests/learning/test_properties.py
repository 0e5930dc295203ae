"""Seeded property-based tests."""

import gzip
import tempfile
import unicodedata
from pathlib import Path

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st
from samples import counts, digits, idx_bytes, write

from brickwork import BrickworkError, Model

POOL = digits(3, 0, 90)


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
