"""Scoring labels that have words. Words never saw the photos, so each photo tests how far they can be trusted."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from brickwork.base.tracing import squared_length
from brickwork.bricks.brick import PHRASES, Brick
from brickwork.bricks.closed_form import packing, phrases, ranges
from brickwork.bricks.closed_form.cells import RANK
from brickwork.bricks.closed_form.mortar import Mortar, strict_distances
from brickwork.bricks.confidence import HeldOut
from brickwork.bricks.kind import Scorer
from brickwork.encoders.table import TextHalf, text_half_of

_SAMPLED = 600
_SURE_FIT = 20.0  # Words' remoteness falls by a factor of e for each 1/20 of cosine.
_TRUSTS = np.array([0, *np.geomspace(5, 300, 24)])  # Logits for each unit of cosine.
_LUCK = 1.0  # A higher trust must explain the photos by this much more log-likelihood.
_MIDDLING = 0.75  # Of the distance within which nearly all known images lie.
_AS_THE_OTHERS = 2  # A label's words are taken to fit as the others' do, with the weight of so many photos.


class WordsAlone(Scorer):
    """The distance to labels that have no photo, which looks at no other label."""

    def __init__(self, bricks: Sequence[Brick]) -> None:
        self._directions = np.array(list(map(phrases.direction, bricks)))
        self._least, self._reach = _text_half(bricks[0]).least_cosine, ranges.reach(bricks[0])

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return self._reach * np.exp(_SURE_FIT * (self._least - _cosines(vectors, self._directions)))


class Strict(Scorer):
    """Without mortar, a label that has photos goes by them alone."""

    def __init__(self, bricks: Sequence[Brick]) -> None:
        with_photos, without, self._columns = _parted(bricks)
        self._parts = [*([strict_distances(with_photos)] if with_photos else []), WordsAlone(without)]

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return np.take(np.concatenate([part(vectors) for part in self._parts], axis=1), self._columns, axis=1)


class WithWords(Scorer):
    """Each distance is divided by exp(slope·(cosine − neutral)). To a label with no photo, it starts as middling."""

    def __init__(self, bricks: Sequence[Brick], mortar_of: Callable[[Sequence[Brick]], Mortar]) -> None:
        with_photos, without, self._columns = _parted(bricks)
        self._mortar = mortar_of(with_photos) if with_photos else None
        self._count = len(with_photos)
        self._usual = np.full(len(without), _MIDDLING * self._mortar.usual_distance if self._mortar else 1, np.float32)
        nothing = np.zeros(bricks[0].header.recipe.encoder.dimension, np.float32)
        ordered = [*with_photos, *without]
        self._directions = np.array([phrases.direction(b) if PHRASES in b.tensors else nothing for b in ordered])

        text = _text_half(bricks[0])
        slopes, neutral = np.full(len(bricks), text.scale), np.full(len(bricks), text.least_cosine)
        if with_photos:
            photos, truths = _some_photos(with_photos)
            own, others = np.split(_cosines(photos, self._directions), [self._count], axis=1)
            slopes[: self._count], neutral[: self._count] = _trust(with_photos, own, truths)
            # Words alone must fit better than they fit the photos of any other label.
            neutral[self._count :] = np.maximum(others.max(0), text.least_cosine)
        self._slopes = (slopes / ranges.sharpness(bricks, with_mortar=True)).astype(np.float32)
        self._neutral = neutral.astype(np.float32)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return self._with_words(self._mortar(vectors) if self._mortar else None, vectors)

    def shortlisted(self, vectors: np.ndarray) -> np.ndarray:
        return self._with_words(self._mortar.shortlisted(vectors) if self._mortar else None, vectors)

    def prepare(self) -> None:
        if self._mortar:
            self._mortar.prepare()

    def whitened(self, vectors: np.ndarray) -> np.ndarray:
        return self._mortar.whitened(vectors) if self._mortar else vectors

    def held_out(self) -> HeldOut | None:
        found = self._mortar.held_out() if self._mortar else None
        if found is None:
            return None
        truths = self._columns.argsort()[found.truths]
        return HeldOut(found.vectors, truths, self._with_words(found.distances, found.vectors))

    def remoteness(self, own: np.ndarray, vectors: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """Words choose among the labels. Whether the winner's photos are near enough is for those alone to say."""
        if self._mortar is None:
            return own
        distances = np.take(distances, self._columns.argsort(), axis=1)
        to_photos = distances[:, : self._count]
        by_words = np.take_along_axis(self._factors(vectors), to_photos.argmin(1, keepdims=True), axis=1)
        by_photos = self._mortar.remoteness(own, vectors, to_photos / by_words)
        has_no_photo = (to_photos.min(1) > distances.min(1)).astype(np.float32)
        return by_photos + has_no_photo * (own - by_photos)

    def _with_words(self, to_photos: np.ndarray | None, vectors: np.ndarray) -> np.ndarray:
        factors = self._factors(vectors)
        parts = [] if to_photos is None else [factors[:, : self._count] * to_photos]
        if len(self._usual):
            parts.append(factors[:, self._count :] * self._usual)
        return np.take(np.concatenate(parts, axis=1), self._columns, axis=1)

    def _factors(self, vectors: np.ndarray) -> np.ndarray:
        return np.exp(self._slopes * (self._neutral - _cosines(vectors, self._directions)))


def _trust(bricks: Sequence[Brick], cosines: np.ndarray, truths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each label: the logits that a unit of cosine is worth, and the cosine that speaks neither way."""
    has_words = np.array([PHRASES in brick.tensors for brick in bricks])
    is_own = truths[:, None] == np.arange(len(bricks))
    ground = (cosines * ~is_own).sum(0) / np.maximum((~is_own).sum(0), 1)  # Some words fit any photo.
    above = cosines - ground
    own = above[is_own & has_words]
    usual_fit = float(own.mean()) if len(own) and len(bricks) > 1 else 0
    if usual_fit <= 0:
        return np.zeros(len(bricks)), ground

    evidence = (above - usual_fit / 2) * has_words
    likelihoods = np.array(
        [trust * evidence[is_own].sum() - np.logaddexp.reduce(trust * evidence, axis=1).sum() for trust in _TRUSTS]
    )
    trust = _TRUSTS[np.argmax(likelihoods >= likelihoods.max() - _LUCK)]
    fits = ((above * is_own).sum(0) + _AS_THE_OTHERS * usual_fit) / (is_own.sum(0) + _AS_THE_OTHERS)
    fits = fits.clip(0, usual_fit) * has_words
    counts = np.array([brick.distinct for brick in bricks])  # The more photos, the less words can add.
    return trust * fits / usual_fit / np.sqrt(counts), ground + fits / 2


def _some_photos(bricks: Sequence[Brick]) -> tuple[np.ndarray, np.ndarray]:
    """Their vectors, and the position of each one's brick. The cells of a large label stand for its photos."""
    positions = range(0, len(bricks), math.ceil(len(bricks) / _SAMPLED))
    samples = []
    for brick in (bricks[position] for position in positions):
        known = packing.unpack(brick)[0].vectors() if brick.distinct <= RANK else brick.tensors["means"]
        samples.append(known[: math.ceil(_SAMPLED / len(positions))])
    return np.concatenate(samples), np.repeat(positions, list(map(len, samples)))


def _parted(bricks: Sequence[Brick]) -> tuple[list[Brick], list[Brick], np.ndarray]:
    """Those with photos, those without, and where each of `bricks` then lies."""
    columns = np.argsort([not brick.has_photos for brick in bricks], kind="stable").argsort()
    return [brick for brick in bricks if brick.has_photos], [brick for brick in bricks if not brick.has_photos], columns


def _cosines(vectors: np.ndarray, directions: np.ndarray) -> np.ndarray:
    half = directions.shape[1] // 2
    heads = vectors[:, :half]
    return heads @ directions[:, :half].T / np.sqrt(squared_length(heads) + 1e-12)[:, None]


def _text_half(brick: Brick) -> TextHalf:
    text = text_half_of(brick.header.recipe.encoder)
    assert text
    return text
