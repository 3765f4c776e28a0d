"""Named random streams, one for each replicate."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from rcgdm.arrays import Array


@dataclass(frozen=True)
class Streams:
    """Draws depend on the seed, the replicate and the name alone, so never on a replicate's neighbours.

    A name always replays the same numbers: use one name for one purpose.
    """

    seed: int = 0
    replicates: tuple[int, ...] = (0,)
    scope: str = ""

    def __len__(self) -> int:
        return len(self.replicates)

    def within(self, scope: str) -> "Streams":
        return replace(self, scope=f"{self.scope}{scope}/")

    def generators(self, name: str) -> list[np.random.Generator]:
        key = zlib.crc32((self.scope + name).encode())
        seeds = (np.random.SeedSequence(self.seed, spawn_key=(r, key)) for r in self.replicates)
        return [np.random.Generator(np.random.SFC64(seed)) for seed in seeds]

    def normal(self, name: str, *shape: int) -> Array:
        return normal(self.generators(name), *shape)


def normal(generators: list[np.random.Generator], *shape: int) -> Array:
    """(R, *shape) standard normal draws."""
    draws = np.empty((len(generators), *shape))
    for generator, out in zip(generators, draws, strict=True):
        generator.standard_normal(out=out)
    return draws
