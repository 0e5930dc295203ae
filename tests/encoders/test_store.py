"""No photo is encoded twice, and the store can only ever cost time."""

import numpy as np
import pytest
from samples import colours

import brickwork
from brickwork import Model
from brickwork.encoders.fetching import cache

PHOTOS = colours((200, 40, 40), 12)


@pytest.fixture
def watched(monkeypatch, tiny_encoder):
    """A model, and the number of photos in each batch that its network is given."""
    model = Model("model", encoder=tiny_encoder)
    model.learn(colours((40, 40, 200)), "blue")
    encoder, batches = model.predictor()._frozen().encoder, []
    network = encoder.network
    monkeypatch.setattr(encoder, "network", lambda pixels: batches.append(len(pixels)) or network(pixels))
    return model, batches


def test_a_second_look_encodes_nothing_until_the_store_is_cleared(watched):
    model, batches = watched
    first = model.encode(PHOTOS)
    assert np.array_equal(model.encode(PHOTOS), first) and sum(batches) == 12
    assert brickwork.clear_vectors() > 0
    model.encode(PHOTOS)
    assert sum(batches) == 24


def test_a_damaged_store_gives_the_same_vectors(watched):
    model, _ = watched
    first, sound = model.encode(PHOTOS), cache.vectors_file().read_bytes()
    for damaged in (b"no database", sound[:5000], sound.replace(first[0].tobytes()[:16], bytes(16))):
        cache.vectors_file().write_bytes(damaged)
        assert np.allclose(model.encode(PHOTOS), first, atol=1e-5)


def test_erasing_reaches_the_store(watched):
    model, _ = watched
    model.learn(PHOTOS, "red")
    assert cache.vectors_file().exists()
    model.forget(PHOTOS[0], erase=True)
    assert not cache.vectors_file().exists()
