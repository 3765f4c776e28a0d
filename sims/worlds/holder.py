"""The Hölder world: a reward that is α-smooth everywhere, and nowhere smoother.

A smoother test function would converge faster than the theorem's rate, and so verify nothing.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from rcgdm.arrays import Array
from rcgdm.data import Reward
from rcgdm.errors import InputError
from rcgdm.options import Options
from rcgdm.streams import Streams
from sims.worlds.latents import Latent

MAX_D = 8  # a point touches 2^d bumps on each level
WIDTH = 2 * math.sqrt(3)  # of a uniform law with unit variance


@dataclass(frozen=True)
class BumpSum:
    """Σ_j 2^(−jα) Σ_nodes ±bump, on randomly shifted grids of spacing L·2^(−j). Signs come from a hash."""

    alpha: float
    spacing: float  # L
    shifts: Array  # (levels, d)
    keys: Array  # (levels, d + 1) random 64-bit integers
    mean: float = 0.0
    scale: float = 1.0

    def __call__(self, z: Array) -> Array:
        rows = 2**15 >> z.shape[1]  # what fits in the cache
        sums = [self._sum(z[start : start + rows].T.copy()) for start in range(0, len(z), rows)]
        return (np.concatenate(sums) - self.mean) / self.scale

    def _sum(self, z: Array) -> Array:
        total = np.zeros(z.shape[1])
        for j, (shift, (salt, *strides)) in enumerate(zip(self.shifts, self.keys, strict=True)):
            position = z * (2**j / self.spacing) + shift[:, None]
            cell = np.floor(position)
            nodes = salt + (cell.astype(np.int64) * np.array(strides)[:, None]).sum(axis=0, keepdims=True)
            for stride in strides:
                nodes = np.concatenate([nodes, nodes + stride])
            heights = _signs(nodes)
            for blend in _smoothstep(position - cell)[::-1]:
                low, high = heights.reshape(2, -1, len(total))
                heights = low + blend * (high - low)
            total += 2 ** (-j * self.alpha) * heights[0]
        return total


def _signs(nodes: Array) -> Array:
    """±1, from two rounds of xor-shift and multiply."""
    bits = nodes.view(np.uint64)
    for multiplier in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93):
        bits ^= bits >> np.uint64(32)
        bits *= np.uint64(multiplier)
    return np.copysign(1.0, bits.view(np.int64))


def _smoothstep(u: Array) -> Array:
    """Rises from 0 to 1, with three derivatives zero at both ends. So a bump has smoothness 4."""
    return (u * u) ** 2 * (35 + u * (-84 + u * (70 - 20 * u)))


class Holder(Options):
    """g* is a `BumpSum`, centred and scaled to unit variance under the latent law."""

    alpha: float = Field(2.0, gt=0, le=3)

    def check(self, d: int, D: int) -> None:
        if d > MAX_D:
            raise InputError(f"The Hölder world is limited to d ≤ {MAX_D}, but d={d}.")

    def levels(self, d: int) -> int:
        """Those that 2^24 labels could resolve, and enough more to hold all but 2^−8 of what is left."""
        return min(math.ceil(24 / d + 4 / self.alpha), math.ceil(24 / self.alpha), 44)

    def draw(self, d: int, latent: Latent, streams: Streams) -> Reward:
        rewards = [self._draw_one(d, latent, generator) for generator in streams.generators("bumps")]
        return lambda z: np.stack([reward(rows) for reward, rows in zip(rewards, z, strict=True)])

    def _draw_one(self, d: int, latent: Latent, generator: np.random.Generator) -> BumpSum:
        # A random L spreads the replicates' levels over all scales. With one L, errors fall in stairs.
        spacing = WIDTH * 2 ** generator.uniform(-0.5, 0.5)
        shifts = generator.random((self.levels(d), d))
        keys = generator.integers(-(2**63), 2**63, (self.levels(d), d + 1))
        raw = BumpSum(self.alpha, spacing, shifts, keys)
        values = raw(latent.draw(generator, 2**13, d))
        return replace(raw, mean=values.mean(), scale=values.std())
