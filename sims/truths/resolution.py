"""How large and how fine the grids of a setting are. They never depend on the replicate."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rcgdm.arrays import Array
from rcgdm.cached import cached_property
from rcgdm.process import Process
from sims.worlds.latents import TAIL, FitsOnGrid, Latent
from sims.worlds.supports import Support

if TYPE_CHECKING:
    from sims.truths.grid import Grid

MAX_NODES = 2**22
MAX_SIDE_FOR_POOL = 8192  # on a line, far fewer nodes than random points give the same accuracy
NODES_PER_DEVIATION = {1: 8.0, 2: 2.0, 3: 1.25}  # of the forward process's noise


@dataclass(frozen=True)
class Resolution:
    d: int
    process: Process
    reach: float  # half the side of the cube that holds the latent law
    tail: float
    spacing: float
    fineness: float = 1  # 2 halves every spacing, which shows the error of a grid

    @classmethod
    def of(
        cls, latent: Latent, d: int, process: Process, nu: float, pool: int, linear: bool
    ) -> "Resolution | None":
        """None if the truth does not fit on a grid."""
        if d not in TAIL or not isinstance(latent, FitsOnGrid):
            return None
        tail = TAIL[d] + 2 * linear  # the targets of a linear reward lie far out
        reach = latent.reach(d, tail)
        if math.isinf(reach):
            return None
        # The noise at t0 and the width of P_a must be resolved, and there are as many nodes as a pool has.
        by_noise = _finest_spacing(process, d)
        widest = min(by_noise, nu / 3, 2 * reach / min(pool ** (1 / d), MAX_SIDE_FOR_POOL))
        # Whole cells fill the cube, so a uniform law's faces fall between nodes.
        resolution = cls(d, process, reach, tail, reach / math.ceil(reach / widest))
        return resolution if resolution.size <= MAX_NODES else None

    @property
    def edge(self) -> float:
        """Where the latent law is cut off. The grid may reach further, to a side that suits the FFT."""
        t0 = self.process.t0
        return self._growth * self._extent(self.process.h(t0) / self.process.variance(t0), self.tail)

    @property
    def size(self) -> int:
        """About how many nodes the truth's grid has."""
        return math.ceil(2 * self.edge / self.spacing) ** self.d

    @cached_property
    def grid(self) -> "Grid":
        """The grid of the truth, on which laws are compared."""
        return self._covering(self.spacing, self.edge)

    @cached_property
    def roomy(self) -> "Grid":
        """As fine as `grid`, with room for a generated law that strays far from a bounded truth."""
        return self._covering(self.spacing, self._growth * max(self.reach, self.tail))

    def at(self, t: float) -> "Grid":
        """A grid for the laws at time t. The later the time, the smoother they are, and the coarser it is."""
        h, scale = self.process.h(t) / self.process.variance(t), math.sqrt(self.process.variance(t))
        spacing = _spacing_for(h, self.d) / self.fineness
        return self._covering(spacing, self._extent(h, max(self.tail, 5.5))).scaled(scale)

    @property
    def _growth(self) -> float:
        """A process may widen the law by t0, and the grid must hold that law too."""
        return max(1.0, math.sqrt(self.process.variance(self.process.t0)))

    def _extent(self, h: float, tail: float) -> float:
        """Room for the noise around a bounded law. An unbounded one's `reach` has that room already."""
        return max(self.reach, min(1.15 * self.reach + 6 * math.sqrt(h), tail))

    def _covering(self, spacing: float, extent: float) -> "Grid":
        from sims.truths.grid import Grid  # SciPy is slow to import, and closed forms need none of it

        return Grid.covering(self.d, spacing, extent)


def nodes_on(support: Support, process: Process, nu: float, pool: int) -> tuple[Array, Array] | None:
    """A curved support's nodes and masses. Like a grid's, they resolve the noise at t0 and P_a."""
    if not support.curved or support.d > 2:
        return None
    spacing = min(_finest_spacing(process, support.d + 1), nu / 3)
    return support.nodes(spacing, min(pool, MAX_SIDE_FOR_POOL**support.d))


def _finest_spacing(process: Process, d: int) -> float:
    """Resolves the noise at t0, both in X_t0 and in X_t0 / m."""
    return _spacing_for(process.h(process.t0) / max(1, process.m(process.t0)) ** 2, d)


def _spacing_for(h: float, d: int) -> float:
    """Resolves noise of variance h. However large that is, the laws themselves must be resolved too."""
    return min(math.sqrt(h), 0.25) / NODES_PER_DEVIATION[d]
