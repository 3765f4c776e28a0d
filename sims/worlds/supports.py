"""The set on which the designs lie, in `rank` coordinates that the world then rotates into R^D."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from rcgdm.arrays import Array, apply
from rcgdm.cached import cached_property
from rcgdm.errors import InputError
from sims.worlds.latents import TAIL, FitsOnGrid, GaussianLatent, Latent, UniformLatent

MAX_NODES = 2**20
ANCHORS = 2**16  # points of a curve or a surface, from which the search for the nearest one starts


class Flat:
    """The paper's assumption: the designs fill a subspace."""

    def project(self, u: Array) -> Array:
        return u


@dataclass(frozen=True, eq=False)
class Support:
    """Works out what a shape does not say of itself. It is also the law of a curved shape's coordinates."""

    shape: Any  # with `embed`, and perhaps `project` and `draw`
    d: int
    latent: Latent

    @property
    def curved(self) -> bool:
        return not isinstance(self.shape, Flat)

    @property
    def law(self) -> Any:
        return self if self.curved else self.latent

    @cached_property
    def rank(self) -> int:
        return self.draw(np.random.default_rng(0), 7).shape[-1] if self.curved else self.d

    def check(self, name: str, D: int) -> None:
        try:
            rank = self.rank
        except Exception as error:
            raise InputError(f"support={name} fails on latents of shape (n, {self.d}): {error}.") from error
        if not self.d <= rank <= D:
            raise InputError(f"support={name} has {rank} coordinates, so it needs d ≤ {rank} and D ≥ {rank}.")
        if hasattr(self.shape, "draw") and self.latent not in (GaussianLatent(), UniformLatent()):
            raise InputError(f"support={name} has a law of its own, so leave latent and its options out.")
        if not hasattr(self.shape, "project") and self._drawn(7).shape[-1] > min(self.d, 2):
            raise InputError(f"support={name} needs a method project, unless it embeds latents with d ≤ 2.")

    def draw(self, generator: np.random.Generator, n: int, rank: int = 0) -> Array:
        """(n, rank). A shape's own `draw` may give latents, or else coordinates."""
        points = getattr(self.shape, "draw", self.latent.draw)(generator, n, self.d)
        return self._embed(points) if points.shape[-1] == self.d else points

    def reach(self, rank: int, tail: float) -> float:
        if hasattr(self.shape, "reach"):
            return self.shape.reach(self.d, tail)
        return np.abs(self._embed(self._anchors)).max()

    def nodes(self, spacing: float, fewest: int) -> tuple[Array, Array] | None:
        """Points (n, rank) about this far apart, and their masses. None if that would take too many."""
        if hasattr(self.shape, "nodes"):
            return self.shape.nodes(self.d, spacing, fewest)
        if not math.isfinite(self._edge):
            return None
        stretch = np.linalg.norm(self._jacobian(self._drawn(4096)), axis=-2).max()
        side = math.ceil(max(2 * self._edge * stretch / spacing, fewest ** (1 / self.d)))
        if side**self.d > MAX_NODES:
            return None
        z, masses = self._cube(side)
        return self._embed(z), masses

    def nearest(self, u: Array) -> Array:
        """The nearest point to each of u (..., rank): from the nearest anchor, by Gauss–Newton steps."""
        if hasattr(self.shape, "project"):
            return self.shape.project(u)
        u, anchors = np.nan_to_num(u).clip(-1e50, 1e50), self._anchors
        z, margin = anchors[self._tree.query(u)[1]], np.ptp(anchors, 0) / (2 * ANCHORS ** (1 / self.d) - 2)
        low, high, point = anchors.min(axis=0) - margin, anchors.max(axis=0) + margin, self._embed(z)
        best = point
        for _ in range(4):
            J = self._jacobian(z)
            J *= (z != np.where(apply(J.mT, u - point) > 0, high, low))[..., None, :]  # slides along an edge
            step = np.linalg.solve(J.mT @ J + 1e-12 * np.eye(self.d), apply(J.mT, u - point)[..., None])
            point = self._embed(z := (z + step[..., 0]).clip(low, high))
            closer = np.vecdot(u - point, u - point) < np.vecdot(u - best, u - best)
            best = np.where(closer[..., None], point, best)
        return best

    def _embed(self, z: Array) -> Array:
        return np.asarray(self.shape.embed(z), float)

    def _jacobian(self, z: Array) -> Array:
        return np.stack([self._embed(z + e) - self._embed(z - e) for e in 1e-6 * np.eye(self.d)], -1) / 2e-6

    def _drawn(self, n: int) -> Array:
        return getattr(self.shape, "draw", self.latent.draw)(np.random.default_rng(0), n, self.d)

    @property
    def _edge(self) -> float:
        """Half the side of a cube that holds the latents. It is infinite unless their density is known."""
        if isinstance(self.latent, FitsOnGrid) and not hasattr(self.shape, "draw"):
            return self.latent.reach(self.d, TAIL[self.d])
        return math.inf

    def _cube(self, side: int) -> tuple[Array, Array]:
        axis = self._edge * ((2 * np.arange(side) + 1) / side - 1)
        z = np.stack(np.meshgrid(*[axis] * self.d), axis=-1).reshape(-1, self.d)
        logs = self.latent.log_density(z)
        masses = np.exp(logs - logs.max())
        return z[masses > 0], masses[masses > 0] / masses.sum()

    @cached_property
    def _anchors(self) -> Array:
        side = round(ANCHORS ** (1 / self.d))
        return self._cube(side)[0] if math.isfinite(self._edge) else self._drawn(ANCHORS)

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree  # SciPy is slow to import, and closed forms need none of it

        return KDTree(self._embed(self._anchors), 64, compact_nodes=False)
