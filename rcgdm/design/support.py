"""Where the data lie, and candidates that do not come from the diffusion model."""

from dataclasses import dataclass

import numpy as np
from sklearn.neighbors import NearestNeighbors

from rcgdm.arrays import Array
from rcgdm.design.encoding import Encoding
from rcgdm.design.space import Space

NEIGHBOURS = 8
BANDWIDTH = 0.7  # a variation moves by about this share of the distance to a neighbour
GROWTH = 1.1  # the most by which variations multiply the table's variance
STEPS = (0.01, 0.051, 0.051, 0.102, 0.2, 0.4)  # of a number's range; a batch needs designs 0.05 apart


def _nearest(rows: Array, count: int) -> NearestNeighbors:
    return NearestNeighbors(n_neighbors=count, algorithm="brute").fit(rows)


def variations(encoding: Encoding, values: Array, n: int, rng: np.random.Generator) -> Array:
    """n new rows like these distinct ones. Given only a few rows, a diffusion model would memorise them.

    Numbers move along the differences to near rows, which follows a curved support and keeps every linear
    equation. An ingredient that a row leaves out mostly stays out. Categories and letters are crossed with
    those of another row.
    """
    parents, donors = rng.integers(len(values), size=(2, n))
    crossed = rng.random((n, values.shape[1])) < rng.uniform(0, 0.5, (n, 1))
    children = np.where(crossed, values[donors], values[parents])
    if not encoding.numeric.any():
        return children
    x = encoding.encode(values)
    near = _nearest(x, min(NEIGHBOURS, len(x) - 1)).kneighbors(return_distance=False)
    moved = x[parents]
    for other in near[parents].T:
        moved += BANDWIDTH / np.sqrt(near.shape[1]) * rng.standard_normal((n, 1)) * (x[other] - x[parents])
    # In many dimensions even the nearest rows are far, and the moves would double the table's variance.
    numbers = encoding.starts[encoding.numeric]
    before, after = (rows[:, numbers].var(axis=0).sum() for rows in (x, moved))
    if after > GROWTH * before > 0:
        moved = x.mean(axis=0) + np.sqrt(GROWTH * before / after) * (moved - x.mean(axis=0))
    left_out = (values[parents] == 0) & (values.min(axis=0) == 0) & (rng.random((n, 1)) < 0.75)
    return np.where(encoding.numeric, np.where(left_out, 0, encoding.decode(moved)), children)


@dataclass(frozen=True)
class Support:
    rows: Array  # (n, D): the table's designs, moved to the fixed values and into the bounds
    spacing: float  # the mean distance from a row of the table to the nearest other
    reach: float  # a design further than this from every row is off the support
    centre: Array  # (D,), of the labelled designs
    precision: Array  # (D, D): Σ̂_λ⁻¹

    @classmethod
    def fit(
        cls, distinct: Array, allowed: Array, labelled: Array, differences: Array | None, discrete: bool
    ) -> "Support":
        gaps = _nearest(distinct, 1).kneighbors()[0]
        centre = labelled.mean(axis=0, dtype=float)
        seen = labelled - centre if differences is None else differences.astype(float)
        precision = len(seen) * np.linalg.inv(seen.T @ seen + np.eye(len(centre)))
        # Distances concentrate in many dimensions, so the margin follows their spread. Two letters add 2.
        usual, wide = np.quantile(gaps, [0.5, 0.95])
        reach = max(float(np.hypot(wide + 2 * (wide - usual), 2 * discrete)), 0.25)
        return cls(allowed.astype(np.float32), float(gaps.mean()), reach, centre, precision)

    def distance(self, x: Array) -> Array:
        return _nearest(self.rows, 1).kneighbors(x.astype(np.float32))[0][:, 0].astype(float)

    def shift(self, x: Array) -> float:
        """The paper's Tr(Σ̂_λ⁻¹ E[xxᵀ]), with λ = 1. The labelled designs themselves have about d."""
        return float(np.sum((x - self.centre) @ self.precision * (x - self.centre)) / len(x))


def random_designs(space: Space, n: int, rng: np.random.Generator) -> Array:
    """n designs, spread evenly, of which half have some numbers at their least value."""
    values = _uniform(space, n, rng)
    left_out = rng.random(values.shape) < rng.uniform(-1, 1, (n, 1))
    return np.where(left_out & space.encoding.numeric, space.low, values)


def neighbours(space: Space, parents: Array, n: int, rng: np.random.Generator) -> Array:
    """n designs, each of which differs from a parent in one or two choices."""
    encoding, values, rows = space.encoding, parents[rng.integers(len(parents), size=n)], np.arange(n)
    if not (movable := [slot for slot, count in enumerate(space.counts) if count > 1]):
        return values
    ranges = np.ptp(encoding.warp(np.array([space.low, space.high])), axis=0)
    for moving in (rows, rows[: n // 3]):
        steps = rng.choice(STEPS, (n, 1)) * rng.choice([-1, 1], (n, 1)) * ranges
        stepped = encoding.warp(encoding.warp(values) + steps, back=True)
        stepped = np.where(rng.random((n, 1)) < 0.1, space.low, stepped)  # leave an ingredient out
        moved = np.where([bool(levels) for levels in space.levels], _uniform(space, n, rng), stepped)
        slots = rng.choice(movable, len(moving))
        values[moving, slots] = moved[moving, slots]
    # In a blend, one ingredient may also take the place of another.
    if len(space.ingredients):
        some = rows[-n // 8 :]
        first, second = rng.choice(space.ingredients, (2, len(some)))
        values[some] = parents[rng.integers(len(parents), size=len(some))]
        values[some, first], values[some, second] = values[some, second], values[some, first]
    return values


def _uniform(space: Space, n: int, rng: np.random.Generator) -> Array:
    low, high = space.encoding.warp(np.array([space.low, space.high]))
    values = space.encoding.warp(low + rng.random((n, len(low))) * (high - low), back=True)
    for slot, levels in enumerate(space.levels):
        if levels:
            values[:, slot] = rng.choice(levels, n)
    return values
