"""The truth on a sphere, by quadrature. P_a is N(a − f̂; 0, ν²) at nodes that stand for equal areas."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, special

from rcgdm.arrays import Array, apply
from rcgdm.cached import cached_property
from rcgdm.data import MOST_ROWS, Reward
from rcgdm.laws import Gaussian, Mixture
from rcgdm.process import Process
from rcgdm.scores.interface import Score
from rcgdm.scores.kernel import KernelScore, posterior_mean
from sims.truths import points
from sims.truths.grid import Grid
from sims.truths.gridded import UNRESOLVED, CountedRows
from sims.truths.masses import masses_of
from sims.truths.means import Mean
from sims.truths.points import Points, effective_size
from sims.truths.resolution import Resolution
from sims.truths.truth import NO_GRID, Conditioned, NoExactLaw
from sims.worlds.supports import Sphere
from sims.worlds.world import World

NEGLIGIBLE = 1e-12  # of the largest mass


class SphereTruth:
    def __init__(
        self,
        world: World,
        fitted: Reward,
        nu: float,
        process: Process,
        nodes: Array,
        grids: Resolution | None,
    ) -> None:
        assert isinstance(world.support, Sphere)
        self.world, self.fitted, self.nodes, self.grids, self.sphere = (
            world,
            fitted,
            nodes,
            grids,
            world.support,
        )
        z = np.broadcast_to(nodes, (len(world.streams), *nodes.shape))
        prior, predicted = np.full(z.shape[:2], 1 / len(nodes)), fitted(world.embed(z))
        self.unconditioned = Points(z, predicted, world.g(z), prior, prior, on_grid=True)
        self.score = SphereScore(world.A, z, prior, predicted, nu, process)

    def conditioned(self, a: Array) -> Conditioned:
        nodes = replace(self.unconditioned, weights=self.score.weights(a))
        failures = {UNRESOLVED: effective_size(nodes.weights) < 10}
        return points.conditioned(nodes, self._labelled_error, self.world, failures)

    def masses(self, law: Gaussian | Mixture) -> Array:
        """(R, nodes): the law of x∥. Its density is that of Aᵀx, integrated along rays from the origin."""
        if isinstance(law, Mixture) and not law.floor:
            return law.weights  # only P_a has no noise, and it sits on the nodes
        directions = self.nodes / self.sphere.radius
        if isinstance(law, Gaussian):
            density = _gaussian_on_rays(*law.along(self.world.A), directions)
        elif self.grids is None:
            raise NoExactLaw(NO_GRID)
        else:
            grid = self.grids.grid
            density = np.stack(
                [_on_rays(own, grid, directions) for own in masses_of(law, self.world.A, grid)]
            )
        return density * self.sphere.area / self.sphere.radius**self.sphere.d / len(directions)

    def mean_reward(self, masses: Array) -> Mean:
        """E g* under a law's masses at the nodes."""
        return Mean(self.unconditioned.rewards, masses, on_grid=True)

    def adopt(self, score: Score) -> Score:
        """The cheaper form of a kernel score that was fitted to counts at the nodes. Others stay."""
        if type(score) is KernelScore and score.u.shape == self.unconditioned.z.shape:
            return SphereScore(**vars(score))
        return score

    @cached_property
    def _labelled_error(self) -> Mean:
        return points.labelled_error(self.world, self.fitted, self.unconditioned)


class SphereScore(KernelScore):
    """A kernel score that merges the nodes which the noise at time t cannot tell apart."""

    def __call__(self, x: Array, y: Array | None, t: float) -> Array:
        m, h, width = self.process.m(t), self.process.h(t), min(self.process.sigma(t), 0.4) / 3
        replicates = zip(x @ self.V, self.u, self.weights(y), strict=True)
        denoised = [posterior_mean(at, *_merged(u, weights, width), m, h) for at, u, weights in replicates]
        return self.process.score(x, np.stack(denoised) @ self.V.mT, t)


def _merged(u: Array, weights: Array, width: float) -> tuple[Array, Array]:
    """The centre of mass and the weight of the points in each cube of this width."""
    kept = weights > NEGLIGIBLE * weights.max()
    u, weights = u[kept], weights[kept]
    corners = ((u - u.min(axis=0)) / width).astype(int)
    _, cube = np.unique(np.ravel_multi_index(tuple(corners.T), corners.max(axis=0) + 1), return_inverse=True)
    totals = np.bincount(cube, weights)
    return np.column_stack([np.bincount(cube, weights * axis) for axis in u.T]) / totals[:, None], totals


def _on_rays(masses: Array, grid: Grid, directions: Array) -> Array:
    """∫ density(r·direction) r^(rank − 1) dr, by the midpoint rule, on the shells that hold any mass."""
    shell = (np.linalg.norm(grid.nodes, axis=1) / grid.spacing).astype(int)
    held = np.bincount(shell, np.abs(np.nan_to_num(masses, nan=1.0)).ravel()) > 1e-7
    spline = ndimage.spline_filter(masses / grid.spacing**grid.d, mode="constant")
    total = np.zeros(len(directions))
    for r in (np.flatnonzero(held) + 0.5) * grid.spacing:
        density = ndimage.map_coordinates(spline, grid.position(r * directions).T, prefilter=False)
        total += density * r ** (grid.d - 1) * grid.spacing
    return total


def _gaussian_on_rays(mean: Array, cov: Array, directions: Array) -> Array:
    """The same integral in closed form. Along a ray, the density is that of N(peak, 1/curvature), scaled."""
    precision, rank = np.linalg.inv(cov), directions.shape[1]
    curvature = np.vecdot(directions @ precision, directions)
    peak = apply(precision, mean) @ directions.T / np.sqrt(curvature)  # in standard deviations
    height = np.exp((peak**2 - np.vecdot(mean, apply(precision, mean))[:, None]) / 2)
    # The moments ∫ r^k exp(−(r − peak)²/2) dr over r > 0, for k = 0, 1, 2.
    zeroth = math.sqrt(2 * math.pi) * special.ndtr(peak)
    first = peak * zeroth + np.exp(-(peak**2) / 2)
    moment = first if rank == 2 else peak * first + zeroth
    return height * moment / np.sqrt(curvature**rank * np.linalg.det(2 * math.pi * cov)[:, None])


@dataclass(frozen=True)
class CountedOnSphere(CountedRows):
    """Designs that can also be told as counts at the nodes. As many as fit in memory stay as they are."""

    nodes: Array

    def tally(self) -> tuple[Array, Array]:
        if self.n <= MOST_ROWS:
            return self.rows, np.ones(self.rows.shape[:2])
        return self.world.embed(self.nodes), self.drawn(np.full(len(self.nodes), 1 / len(self.nodes)))
