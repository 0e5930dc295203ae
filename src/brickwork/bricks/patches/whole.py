"""What is judged of a picture as a whole: its colours, how much it has of each sort of patch, and its quality."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from brickwork.base.tracing import softmax, squared_length
from brickwork.bricks.brick import Brick, Layout
from brickwork.bricks.patches.distances import to_nearest
from brickwork.bricks.patches.pictures import Picture
from brickwork.encoders.looks import Look

MOST_PICTURES = 64  # Whose figures a brick keeps.
_MOST_COLOURS = 256
_COLOUR_STEP = 0.015
_WORST_COLOURS = 12  # Patches.
_CAST = 0.12  # How far other light may move all colours alike.
_CAST_TIMES = (0, 1, 0.5, 2, 3, 4)  # Glare tints what is dark more than what is light.
_LEAST_COLOUR_LIMIT = 0.07
_TEMPERATURE = 0.1
_MIX_RIDGE = 2.0
_MIX_LIMIT = 9.0  # Times the usual distance of a good picture's mix.
_FEWEST_MIXES = 4
_LEAST_MIX_VARIANCE = 1e-5
_DARKEST, _BRIGHTEST = 0.45, 1.9  # Of the darkest and of the brightest good picture.
_QUALITY_RANGE = 1.5
_SOFTEST = 0.6  # Of the softest good picture's sharpness.


def tensors_of(words: np.ndarray, ordinary: Sequence[Picture], accepted: Sequence[Picture]) -> dict[str, np.ndarray]:
    """`words` are the sorts of patch that are counted."""
    empty = {
        "words": words.astype(np.float32),
        "mixes": np.empty((0, len(words)), np.float32),
        "accepted_mixes": np.empty((0, len(words)), np.float32),
        "qualities": np.empty(
            (0, 1 + min(each.look.sharpness.shape[1] for each in (*ordinary, *accepted))), np.float32
        ),
        "colours": np.empty((0, 2), np.float32),
        "cast": np.median([_cast(picture.look.colours)[0] for picture in ordinary], axis=0).astype(np.float32),
        "ground": np.median([_ground(each.look, each.grid.shape)[0] for each in ordinary], axis=0).astype(np.float32),
        "colour_scores": np.empty(0, np.float32),
    }
    return extended(empty, ordinary, accepted)


def extended(
    old: Mapping[str, np.ndarray], ordinary: Sequence[Picture], accepted: Sequence[Picture]
) -> dict[str, np.ndarray]:
    def more(name: str, rows: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate([old[name], *rows])[-MOST_PICTURES:].astype(np.float32)

    pictures = [*ordinary, *accepted]
    palettes = [_palette(_readings(picture.look, picture.grid.shape, old)[1][0]) for picture in pictures]
    colour_scores = []
    for at, picture in enumerate(ordinary[:MOST_PICTURES]):
        others = np.concatenate([old["colours"], *palettes[:at], *palettes[at + 1 : len(ordinary)]])
        if len(others):
            colour_scores.append(
                _worst(_colour_distances(_readings(picture.look, picture.grid.shape, old), _palette(others)))
            )
    return {
        **{name: old[name] for name in ("words", "cast", "ground") if name in old},
        "mixes": more("mixes", [_mix(picture.grid[None], old["words"]) for picture in ordinary]),
        "accepted_mixes": more("accepted_mixes", [_mix(picture.grid[None], old["words"]) for picture in accepted]),
        "qualities": more(
            "qualities", [np.column_stack(each.look[:2])[:, : old["qualities"].shape[1]] for each in pictures]
        ),
        "colours": _palette(np.concatenate([old["colours"], *palettes])),
        "colour_scores": more("colour_scores", colour_scores),
    }


def combined(bricks: Sequence[Brick]) -> dict[str, np.ndarray]:
    """Mixes count different sorts of patch in each brick, so only the first one's are kept."""
    if not all(map(is_in, bricks)):
        return {}
    tensors = {name: bricks[0].tensors[name] for name in layout(bricks[0])}
    width = min(brick.tensors["qualities"].shape[1] for brick in bricks)
    tensors["qualities"] = np.concatenate([brick.tensors["qualities"][:, :width] for brick in bricks])[:MOST_PICTURES]
    tensors["colour_scores"] = np.concatenate([brick.tensors["colour_scores"] for brick in bricks])[:MOST_PICTURES]
    return tensors | {"colours": _palette(np.concatenate([brick.tensors["colours"] for brick in bricks]))}


def is_in(brick: Brick) -> bool:
    """A brick of 0.1.0 has none of this."""
    return "words" in brick.tensors


def layout(brick: Brick) -> Layout:
    def rows(name: str, least: int, most: int) -> int:
        return min(max(len(np.atleast_1d(brick.tensors[name])), least), most)

    words = rows("words", 1, 64)
    return {
        "words": ("float32", (words, brick.header.recipe.encoder.dimension), 1.001),
        "mixes": ("float32", (rows("mixes", 1, MOST_PICTURES), words), 1.001),
        "accepted_mixes": ("float32", (rows("accepted_mixes", 0, MOST_PICTURES), words), 1.001),
        "qualities": (
            "float32",
            (rows("qualities", 1, MOST_PICTURES), 3 if brick.tensors["qualities"].shape[-1] == 3 else 4),
            1e7,
        ),
        "colours": ("float32", (rows("colours", 1, _MOST_COLOURS), 2), 20),
        "cast": ("float32", (2,), 20),
        **({"ground": ("float32", (2,), 20)} if "ground" in brick.tensors else {}),
        "colour_scores": ("float32", (rows("colour_scores", 0, MOST_PICTURES),), 60),
    }


class WholeChecks:
    """Each figure is above 1 for a picture that fails. All can be traced."""

    def __init__(self, brick: Brick) -> None:
        self._tensors = tensors = brick.tensors
        usual_colour = float(np.median(tensors["colour_scores"])) if len(tensors["colour_scores"]) else _CAST
        self._colour_limit = max(_LEAST_COLOUR_LIMIT, 3 * usual_colour)
        # One poor picture among the good ones must not let all poor ones pass.
        usual = np.median(tensors["qualities"], axis=0)
        qualities = tensors["qualities"].clip(usual / _QUALITY_RANGE, usual * _QUALITY_RANGE)
        self._least, self._most = qualities.min(0), qualities.max(0)
        mixes = tensors["mixes"].astype(np.float64)
        self._mix_limit = None
        if len(mixes) >= _FEWEST_MIXES:
            held_out = []
            for at, mix in enumerate(mixes):
                others = np.delete(mixes, at, axis=0)
                held_out.append(squared_length((mix - others.mean(0)) @ _whitening(others)))
            self._mix_limit = _MIX_LIMIT * max(float(np.median(held_out)), 4.0)
            self._to_mix_space = _whitening(mixes).astype(np.float32)
            self._usual_mix = mixes.mean(0).astype(np.float32)
            centres = np.concatenate([self._usual_mix[None], tensors["accepted_mixes"]])
            self._mix_centres = (centres - self._usual_mix) @ self._to_mix_space

    def colour(self, look: Look, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """For each picture, and for each of its patches."""
        distances = (
            _colour_distances(_readings(look, shape, self._tensors), self._tensors["colours"]) / self._colour_limit
        )
        return _worst(distances), distances

    def mix(self, grids: np.ndarray) -> np.ndarray | float:
        """A missing or extra component may have no odd patch, but it changes how many there are of each sort."""
        if self._mix_limit is None:
            return 0.0
        place = (_mix(grids, self._tensors["words"]) - self._usual_mix) @ self._to_mix_space
        return to_nearest(place, self._mix_centres) / self._mix_limit

    def exposure(self, look: Look) -> np.ndarray:
        brightness = look.brightness + 1
        return np.maximum(
            _DARKEST * float(self._least[0] + 1) / brightness, brightness / (_BRIGHTEST * float(self._most[0] + 1))
        )

    def softness(self, look: Look) -> np.ndarray:
        """Above 1 for a picture that is less sharp than every good one."""
        return self._softness(look)[:, :2].max(1)

    def blur(self, look: Look) -> np.ndarray:
        return self._softness(look).max(1) * _SOFTEST

    def _softness(self, look: Look) -> np.ndarray:
        """At each scale that the brick has kept. Format 2 has two."""
        scales = min(len(self._least) - 1, look.sharpness.shape[1])
        return self._least[1 : 1 + scales] / (look.sharpness[:, :scales] + 1e-6)


def _mix(grids: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The root of the share of the patches that is of each sort."""
    patches = grids.reshape(-1, grids.shape[1] * grids.shape[2], grids.shape[3])
    return np.sqrt(softmax((2 * (patches @ words.T) - squared_length(words)) / _TEMPERATURE).mean(1))


def _whitening(mixes: np.ndarray) -> np.ndarray:
    covariance = np.atleast_2d(np.cov(mixes.T, bias=True))
    ridge = _MIX_RIDGE * max(np.trace(covariance) / len(covariance), _LEAST_MIX_VARIANCE)
    return np.linalg.inv(np.linalg.cholesky(covariance + ridge * np.eye(len(covariance)))).T


def _cast(colours: np.ndarray) -> np.ndarray:
    return np.sort(colours, axis=1)[:, colours.shape[1] // 2]


def _ground(look: Look, shape: tuple[int, ...]) -> np.ndarray:
    """The colour at the border of pictures whose grids have these rows and columns."""
    is_border = np.ones(shape[:2], bool)
    is_border[1:-1, 1:-1] = False
    return _cast(np.take(look.colours, np.flatnonzero(is_border), axis=1))


def _readings(look: Look, shape: tuple[int, ...], usual: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    """The colours as they are, and then with other light taken out. Only what changed the ground too is light.

    A brick of format 2 did not keep the ground's colour, and goes by that of the whole picture.
    """
    cast = _ground(look, shape) - usual["ground"] if "ground" in usual else _cast(look.colours) - usual["cast"]
    cast = np.minimum(np.maximum(cast, -_CAST), _CAST)[:, None]
    return [look.colours - times * cast for times in (_CAST_TIMES if "ground" in usual else _CAST_TIMES[:2])]


def _colour_distances(readings: Sequence[np.ndarray], palette: np.ndarray) -> np.ndarray:
    return np.sqrt(functools.reduce(np.minimum, (to_nearest(colours, palette) for colours in readings)))


def _worst(distances: np.ndarray) -> np.ndarray:
    return np.sort(distances, axis=1)[:, -_WORST_COLOURS:].mean(1)


def _palette(colours: np.ndarray) -> np.ndarray:
    """Colours that lie apart, and leave none of the others far from one of them."""
    chosen = [0]
    gaps = squared_length(colours - colours[0])
    while len(chosen) < _MOST_COLOURS and gaps.max() > _COLOUR_STEP**2:
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, squared_length(colours - colours[chosen[-1]]))
    return colours[chosen].astype(np.float32)
