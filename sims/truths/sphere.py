"""The d-sphere in R^(d+1), with its uniform law. Its radius gives each coordinate unit variance."""

import math

import numpy as np
from scipy import ndimage, special

from rcgdm.arrays import Array, apply
from rcgdm.laws import Gaussian, Mixture
from sims.truths.grid import Grid
from sims.truths.masses import masses_of
from sims.truths.resolution import Resolution
from sims.truths.truth import NO_GRID, NoExactLaw
from sims.worlds.supports import MAX_NODES


class Sphere:
    def draw(self, generator: np.random.Generator, n: int, d: int) -> Array:
        return self.project(generator.standard_normal((n, d + 1)))

    def project(self, u: Array) -> Array:
        length, rank = np.linalg.norm(u, axis=-1, keepdims=True), u.shape[-1]
        return math.sqrt(rank) * np.where(length == 0, np.eye(rank)[0], u / np.where(length == 0, 1, length))

    def reach(self, d: int, tail: float) -> float:
        return math.sqrt(d + 1)

    def nodes(self, d: int, spacing: float, fewest: int) -> tuple[Array, Array] | None:
        """Points that stand for equal areas. For d = 2 they are Fibonacci's spiral."""
        radius = math.sqrt(d + 1)
        count = max(math.ceil(2 * math.pi * d * radius**d / spacing**d), fewest)
        if count > MAX_NODES:
            return None
        middles, masses = np.arange(count) + 0.5, np.full(count, 1 / count)
        if d == 1:
            angle = 2 * math.pi * middles / count
            return radius * np.column_stack([np.cos(angle), np.sin(angle)]), masses
        height, angle = 2 * middles / count - 1, math.pi * (3 - math.sqrt(5)) * middles
        width = np.sqrt(1 - height**2)
        return radius * np.column_stack([width * np.cos(angle), width * np.sin(angle), height]), masses

    def masses(self, law: Gaussian | Mixture, A: Array, nodes: Array, grids: Resolution | None) -> Array:
        """(R, nodes): the law of x∥. Its density is that of Aᵀx, integrated along rays from the origin."""
        rank = nodes.shape[1]
        directions = nodes / math.sqrt(rank)
        if isinstance(law, Gaussian):
            density = _gaussian_on_rays(*law.along(A), directions)
        elif grids is None:
            raise NoExactLaw(NO_GRID)
        else:
            density = np.stack(
                [_on_rays(own, grids.grid, directions) for own in masses_of(law, A, grids.grid)]
            )
        return density * 2 * math.pi * (rank - 1) / len(directions)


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
