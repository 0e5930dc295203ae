"""The mortar of a model of very many labels.

A vector is scored exactly against the labels whose whitened means lie nearest. No brick's factors are touched until
its label is on such a shortlist, and a changed brick costs only a share of the pooled covariance.
"""

import functools
from collections.abc import Sequence

import numpy as np

from brickwork.base.tracing import squared_length
from brickwork.base.workers import chunks, map_ahead, small_products
from brickwork.bricks.brick import Brick
from brickwork.bricks.closed_form import mortar, packing, whitening
from brickwork.bricks.closed_form.cells import RANK
from brickwork.bricks.closed_form.mortar import CELL_POWER, Mortar
from brickwork.bricks.closed_form.quadratics import Block, CellPooling, Quadratics, inverse_roots
from brickwork.bricks.closed_form.whitening import Whitening
from brickwork.bricks.confidence import NEAREST
from brickwork.bricks.memory import Arrays, Memory, key_of, recalled

SHORTLIST = 64
_SHARDS = 8
_BRICKS_AT_ONCE = 64
_WORTH_PREPARING = 0.25  # Of the labels. Once so many are wanted, all are prepared and remembered.
_WORTH_RECALLING = 0.02  # Likewise. Fewer are worked out sooner than all are read.
_WORTH_SHARING = 256  # Vectors. Fewer may come from an encoder, which has the workers.
_REVISION = "1"  # Of what is remembered.


class ShortlistedMortar(Mortar):
    def __init__(self, bricks: Sequence[Brick], memory: Memory) -> None:
        self._memory = memory
        self._precision = mortar.precision_for(bricks)
        self._key = _REVISION + key_of(bricks)
        shared = recalled(memory, "mortar", self._key, lambda: self._shared_by(bricks))
        whiten = Whitening(shared["matrix"], float(shared["freedom"]), shared["centre"], shared["unit"])
        counts, cell_counts = shared["counts"], shared["cell_counts"].tolist()
        pooling = CellPooling(counts.astype(self._precision), cell_counts, CELL_POWER)
        super().__init__(bricks, whiten, shared["whitened_means"], pooling)
        self._firsts = np.cumsum([0, *cell_counts])
        self._lengths = squared_length(self._means)
        self._weights = np.maximum(counts, mortar.full_weight(bricks)) ** -0.5
        self._usual_shares = _usual_shares(counts, self._weights, self._means.shape[1]).astype(self._precision)
        self._roots: dict[int, np.ndarray] = {}

    def _shared_by(self, bricks: Sequence[Brick]) -> Arrays:
        """All that takes a pass over every brick."""
        counts = np.concatenate([brick.tensors["counts"] for brick in bricks])
        centre = mortar.centre_of(bricks)
        scatter = self._pooled_scatter(bricks)
        unit = np.sqrt(mortar.ridge(bricks, centre, scatter.diagonal))
        for sign, rows in ((-1, mortar.mislabelled_scatter(bricks)), (1, mortar.lone_scatter(bricks, unit))):
            if len(rows):
                scatter += sign * rows.T @ rows
        in_units = (scatter / np.outer(unit, unit)).astype(self._precision)
        freedom = float((counts - 1).sum())
        whiten = Whitening.of(in_units, freedom, centre.astype(self._precision), unit.astype(self._precision))

        # In place, since they may take a gigabyte.
        means = np.concatenate([brick.tensors["means"] for brick in bricks], dtype=self._precision)
        means -= whiten.centre
        means /= whiten.unit
        return {
            "matrix": whiten.matrix,
            "freedom": np.array(freedom),
            "centre": whiten.centre,
            "unit": whiten.unit,
            "counts": counts,
            "cell_counts": np.array(mortar.cell_counts(bricks)),
            "whitened_means": whiten.of_differences(means),
        }

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return self._every_cell(self._whitening(vectors))

    def prepare(self) -> None:
        self._roots_of(range(len(self._bricks)))

    def shortlisted(self, vectors: np.ndarray) -> np.ndarray:
        whitened = self._whitening(vectors)
        to_cells = (-2 * whitened) @ self._means.T
        to_cells += self._lengths
        to_cells += squared_length(whitened)[:, None]
        by_means = self._pooling(to_cells * self._usual_shares)
        listed = by_means.argpartition(SHORTLIST, axis=1)[:, :SHORTLIST]
        self._correct(to_cells, whitened, listed)

        exact = np.take_along_axis(self._pooling(to_cells), listed, axis=1)
        # The other labels are estimated: as much nearer than their means as the listed ones are, and behind those.
        usual_share = (exact / np.take_along_axis(by_means, listed, axis=1)).mean(1, keepdims=True)
        by_means *= usual_share
        distances = np.maximum(by_means, np.median(exact, axis=1, keepdims=True), out=by_means)
        np.put_along_axis(distances, listed, np.maximum(exact, NEAREST), axis=1)
        return distances

    def _correct(self, to_cells: np.ndarray, whitened: np.ndarray, listed: np.ndarray) -> None:
        """Takes |G(z−m)|² off the cells of each vector's `listed` labels. See quadratics.py."""
        order = listed.argsort(axis=None, kind="stable")
        positions, starts = np.unique(listed.ravel()[order], return_index=True)
        roots = self._roots_of(positions.tolist())
        # A whitened factor times z is the stored factor times this, so no factor need be whitened again.
        duals = self._whitening.dual(whitened)

        def correct(some: Sequence[tuple[int, np.ndarray]]) -> None:
            for position, rows in some:
                own_cells = slice(*self._firsts[position : position + 2])
                to_cells[rows, own_cells] -= _corrections(self._bricks[position], roots[position], duals[rows])

        rows_of_labels = list(zip(positions.tolist(), np.split(order // SHORTLIST, starts[1:]), strict=True))
        each = map_ahead if len(whitened) >= _WORTH_SHARING else map
        with small_products():
            list(each(correct, chunks(rows_of_labels, _BRICKS_AT_ONCE)))

    def _roots_of(self, positions: Sequence[int]) -> dict[int, np.ndarray]:
        """For each row of a brick's factors: G·m, and then that row of the weighted L⁻¹."""
        missing = [position for position in positions if position not in self._roots]
        every = None
        if missing and len(self._roots) + len(missing) > _WORTH_PREPARING * len(self._bricks):
            every = recalled(self._memory, "roots", self._key, self._all_roots)
        elif len(missing) > _WORTH_RECALLING * len(self._bricks):
            every = self._memory.get("roots", self._key)
        if every is not None:
            ends = every["shapes"].prod(1).cumsum()
            parts = zip(np.split(every["values"], ends[:-1]), every["shapes"].tolist(), strict=True)
            self._roots = {position: values.reshape(shape) for position, (values, shape) in enumerate(parts)}
        else:
            for some in chunks(missing, _BRICKS_AT_ONCE):
                self._roots |= dict(zip(some, self._new_roots(some), strict=True))
        return self._roots

    def _all_roots(self) -> Arrays:
        roots = [root for some in chunks(range(len(self._bricks)), _BRICKS_AT_ONCE) for root in self._new_roots(some)]
        return {"values": np.concatenate(roots, axis=None), "shapes": np.array([root.shape for root in roots])}

    def _new_roots(self, positions: Sequence[int]) -> list[np.ndarray]:
        bricks = [self._bricks[position] for position in positions]
        factors = self._whitening.of_differences(_factors(bricks, self._whitening.unit))
        roots, start = [], 0
        with small_products():
            for position, brick in zip(positions, bricks, strict=True):
                ranks = packing.ranks(brick)
                root = np.zeros((sum(ranks), 1 + max(ranks)), self._precision)
                for cell, own in enumerate(np.split(root, np.cumsum(ranks)[:-1]), self._firsts[position]):
                    weight, rows = float(self._weights[cell]), factors[start : start + len(own)]
                    inverse = weight * inverse_roots(weight**2 * (rows @ rows.T)[None])[0]
                    own[:, 0], own[:, 1 : 1 + len(own)] = inverse @ (rows @ self._means[cell]), inverse
                    start += len(own)
                roots.append(root)
        return roots

    @functools.cached_property
    def _every_cell(self) -> Quadratics:
        """The plain formula, for those who ask for every distance."""
        weight = mortar.full_weight(self._bricks)
        blocks = (self._whitening.block(self._in_units(block), weight) for block in mortar.blocks(self._bricks))
        return Quadratics(blocks, mortar.cell_counts(self._bricks), CELL_POWER)

    def _in_units(self, block: Block) -> Block:
        return whitening.in_units(block, self._whitening.centre, self._whitening.unit)

    def _pooled_scatter(self, bricks: Sequence[Brick]) -> np.ndarray:
        """Always summed in the same shards, so that it does not matter which were remembered."""
        size = bricks[0].header.recipe.encoder.dimension
        shards: list[list[Brick]] = [[] for _ in range(_SHARDS)]
        for brick in bricks:
            shards[int(brick.hashes[0]) % _SHARDS].append(brick)
        total = np.zeros((size, size))
        for number, shard in enumerate(filter(None, shards)):
            derive = functools.partial(_scatter, shard, self._precision)
            part = recalled(self._memory, f"scatter-{number}", _REVISION + key_of(shard), derive)
            total += part["scatter"] * np.outer(part["unit"], part["unit"])
        return total


def _corrections(brick: Brick, root: np.ndarray, duals: np.ndarray) -> np.ndarray:
    """|G(z−m)|², as vectors × the brick's cells."""
    along = (duals * brick.tensors["scales"]) @ brick.tensors["factors"].T
    corrections, start = [], 0
    for rank in packing.ranks(brick):
        own = root[start : start + rank]
        corrections.append(squared_length(along[:, start : start + rank] @ own[:, 1 : 1 + rank].T - own[:, 0]))
        start += rank
    return np.array(corrections).T


def _usual_shares(counts: np.ndarray, weights: np.ndarray, size: int) -> np.ndarray:
    """How much of the distance to its mean a cell's own covariance leaves, if that is as wide as the pooled one."""
    ranks = np.clip(counts - 1, 1, min(RANK, size))
    widths = (counts - 1) * weights**2 * size / ranks
    return 1 - ranks / size * widths / (1 + widths)


def _scatter(bricks: Sequence[Brick], precision: type[np.floating]) -> Arrays:
    """In a unit near the size of each axis, since the squares of a user's own vectors could overflow."""
    sizes = np.max([abs(brick.tensors["means"]).max(0) for brick in bricks], axis=0)
    unit = np.where(sizes > 0, sizes, 1).astype(precision)
    scatter = np.diag(sum(squared_length((brick.tensors["leftovers"] / unit).T) for brick in bricks))
    for some in chunks(bricks, _BRICKS_AT_ONCE):
        rows = _factors(some, unit)
        scatter += rows.T @ rows
    return {"scatter": scatter, "unit": unit.astype(np.float64)}


def _factors(bricks: Sequence[Brick], unit: np.ndarray) -> np.ndarray:
    """Those of all their cells, one after another, in this unit."""
    return np.concatenate([brick.tensors["factors"] * (brick.tensors["scales"] / unit) for brick in bricks])
