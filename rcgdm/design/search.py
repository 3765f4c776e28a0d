"""Candidates that do not come from the diffusion model: the whole space, random designs, and neighbours."""

import numpy as np

from rcgdm.arrays import Array
from rcgdm.design.encoding import Encoding
from rcgdm.design.region import Region

WHOLE_SPACE = 250_000  # designs: up to this many, every one is ranked
STEPS = (0.01, 0.051, 0.051, 0.102, 0.2, 0.4)  # of a number's range; a batch needs designs 0.05 apart


def whole_space(region: Region) -> Array | None:
    """Every allowed design, perhaps more than once, or None if there are too many."""
    if region.size() > WHOLE_SPACE:
        return None
    counts, index = region.counts(), np.arange(region.size())
    values = np.tile(region.low, (len(index), 1))
    for slot, count in enumerate(counts):
        if count > 1:
            index, digit = np.divmod(index, count)
            values[:, slot] = region.values_of(slot)[digit]
    return region.repair(values)


def random_designs(encoding: Encoding, region: Region, n: int, rng: np.random.Generator) -> Array:
    """Up to n allowed designs, spread evenly, of which half have some numbers at their least value."""
    values = _uniform(encoding, region, n, rng)
    left_out = rng.random(values.shape) < rng.uniform(-1, 1, (n, 1))
    return region.repair(np.where(left_out & encoding.numeric, region.low, values))


def neighbours(encoding: Encoding, region: Region, parents: Array, n: int, rng: np.random.Generator) -> Array:
    """Up to n allowed designs, each of which differs from a parent in one or two choices."""
    values, rows = parents[rng.integers(len(parents), size=n)], np.arange(n)
    movable = np.flatnonzero(np.array([count > 1 for count in region.counts()]))
    if not len(movable):
        return parents[:0]
    continuous = encoding.numeric.copy()
    continuous[[levels.slot for levels in region.levels]] = False
    ranges = np.ptp(encoding.warp(np.array([region.low, region.high])), axis=0)
    for moving in (rows, rows[: n // 3]):
        steps = rng.choice(STEPS, (n, 1)) * rng.choice([-1, 1], (n, 1)) * ranges
        stepped = encoding.unwarp(encoding.warp(values) + steps)
        stepped = np.where(rng.random((n, 1)) < 0.1, region.low, stepped)  # leave an ingredient out
        moved = np.where(continuous, stepped, _uniform(encoding, region, n, rng))
        slots = rng.choice(movable, len(moving))
        values[moving, slots] = moved[moving, slots]
    # In a blend, one ingredient may also take the place of another.
    if len(region.ingredients):
        some = rows[-n // 8 :]
        first, second = rng.choice(region.ingredients, (2, len(some)))
        values[some] = parents[rng.integers(len(parents), size=len(some))]
        values[some, first], values[some, second] = values[some, second], values[some, first]
    return region.repair(values)


def _uniform(encoding: Encoding, region: Region, n: int, rng: np.random.Generator) -> Array:
    low, high = encoding.warp(np.array([region.low, region.high]))
    shares = rng.random((n, len(low)))
    values = np.where(
        encoding.numeric,
        encoding.unwarp(low + shares * (high - low)),
        np.floor(low + shares * (high - low + 1)),
    )
    for levels in region.levels:
        values[:, levels.slot] = rng.choice(levels.values, n)
    return values
