"""The law that a sampler generates, without samples, for a score with a subspace of at most three dimensions.

Such a score moves u = Vᵀx on its own, and off the span of V it is −x/h. So the law of u can follow the
sampler on a grid, and the rest is Gaussian.
"""

from collections.abc import Callable

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from rcgdm.arrays import Array
from rcgdm.backward import Backward
from rcgdm.laws import Gaussian, Mixture
from rcgdm.scores.interface import Score, subspace_of
from sims.truths.grid import Grid
from sims.truths.gridded import GridMixture
from sims.truths.masses import aligned, masses_of
from sims.truths.resolution import Resolution
from sims.truths.stages import Stage, stages_of
from sims.truths.truth import NoExactLaw
from sims.worlds.world import World

NEGLIGIBLE = 1e-10  # nodes with less mass than this, against the largest, are not followed
PIECE = 2**16  # nodes that the score is asked about at once


def pushed(
    backward: Backward,
    score: Score,
    y: Array,
    world: World,
    resolution: Resolution,
    start: Gaussian | Mixture | None = None,
) -> GridMixture:
    """The law of the sampler's output, if its input has the law `start`. By default that is noise."""
    record, process = backward.record, backward.process
    if backward.denoise:
        raise NoExactLaw("The last denoising step leaves a law that is too sharp for a grid.")
    if record is None:
        raise NoExactLaw("A grid can follow only a sampler whose arithmetic on x is affine.")
    V = aligned(_subspace(score, y, world, backward), world)
    R, _, rank = V.shape
    variance = process.variance(process.T)
    start = start or Gaussian(V, np.zeros((R, rank)), np.tile(variance * np.eye(rank), (R, 1, 1)), variance)

    def on_subspace(u: Array, label: Array | None, t: float) -> Array:
        pieces = np.array_split(u, -(-u.shape[1] * world.D // (16 * PIECE)), axis=1)
        return np.concatenate([score(piece @ V.mT, label, t) @ V for piece in pieces], axis=1)

    first, last = resolution.at(process.T), resolution.at(process.t0)
    if record.deterministic:
        first = Grid.covering(
            rank, last.spacing * np.sqrt(variance / process.variance(process.t0)), first.extent
        )
        ends = backward.run(on_subspace, y, np.tile(first.nodes, (R, 1, 1)), lambda: 0)
        masses = _follow_paths(first, masses_of(start, V, first), ends, last)
    else:
        masses = _follow_stages(
            stages_of(record, process.t0),
            lambda u, conditional, t: on_subspace(u, y if conditional else None, t),
            masses_of(start, V, first),
            resolution,
        )
    return GridMixture.of(V, last, masses, 0.0, record.floor(process.h, start.floor))


def _subspace(score: Score, y: Array, world: World, backward: Backward) -> Array:
    """The score's V, once it has been seen to behave as a subspace score does."""
    V = world.A if world.D == world.rank else subspace_of(score)
    if V is None or V.shape[-1] != world.rank:
        raise NoExactLaw("This score has no subspace of d dimensions, so its law is known only by samples.")
    x, t = world.streams.normal("subspace probe", 8, world.D), backward.process.times(2)[1]
    inside = x @ V @ V.mT
    expected = score(inside, y, t) @ V @ V.mT - (x - inside) / backward.process.h(t)
    if np.abs(score(x, y, t) - expected).max() > 1e-3 * np.abs(expected).max():
        raise NoExactLaw("Off its subspace this score is not −x/h, so its law is known only by samples.")
    return V


def _follow_stages(stages: list[Stage], score: Callable, masses: Array, resolution: Resolution) -> Array:
    """Each stage moves every node's mass, and then blurs the result."""
    _refuse_weak_noise(stages, resolution)
    grid, R = resolution.at(resolution.process.T), len(masses)
    for stage in stages:
        if not stage.noise:  # only the last may have none. Without a blur, moved masses would leave ripples
            ends = stage.moved(np.tile(grid.nodes, (R, 1, 1)), score)
            return _follow_paths(grid, masses, ends, resolution.at(stage.end))
        masses = masses.reshape(R, -1)
        followed = (np.abs(masses) > NEGLIGIBLE * masses.max(axis=1, keepdims=True)).any(axis=0)
        u = np.tile(grid.nodes[followed], (R, 1, 1))
        grid = resolution.at(stage.end)
        moved = grid.deposit(stage.moved(u, score), masses[:, followed])
        masses = grid.blurred(moved, np.tile(stage.noise**2 * np.eye(grid.d), (R, 1, 1)))
    return masses


def _refuse_weak_noise(stages: list[Stage], resolution: Resolution) -> None:
    """Moving masses from node to node leaves ripples, which only recent noise of about a spacing removes."""
    process = resolution.process
    recent, t = 1.0, process.T
    for stage in stages:
        fading, t = min(process.clock(stage.end) / process.clock(t), 1) ** 4, stage.end
        recent = recent * fading + stage.noise**2 / process.variance(t)
        if stage.noise and recent < 0.4 * resolution.at(t).spacing ** 2 / process.variance(t):
            raise NoExactLaw("The sampler adds some noise, but too little for a grid to resolve.")


def _follow_paths(start: Grid, masses: Array, ends: Array, grid: Grid) -> Array:
    """A deterministic sampler is a map F, and the density at F(u) is that at u over |det ∇F(u)|."""
    masses = np.stack([_image(start, *own, grid) for own in zip(masses, ends, strict=True)])
    # Mass goes missing if F folds space over itself, as very long steps can.
    masses[np.abs(masses.sum(axis=1) - 1) > 0.01] = np.nan
    return masses


def _image(start: Grid, initial: Array, ends: Array, grid: Grid) -> Array:
    """The `initial` masses after F, which is a spline through `ends`. Newton's method inverts it."""
    if not np.isfinite(ends).all():
        return np.full(len(grid.nodes), np.nan)
    splines = [ndimage.spline_filter(part.reshape(start.shape), mode="nearest") for part in ends.T]

    def F(u: Array) -> Array:
        at = start.position(u).T
        return np.stack([ndimage.map_coordinates(s, at, mode="nearest", prefilter=False) for s in splines], 1)

    distance, nearest = KDTree(ends).query(grid.nodes, distance_upper_bound=1.0)
    reached = np.flatnonzero(np.isfinite(distance))
    x, u, nudge = grid.nodes[reached], start.nodes[nearest[reached]], 1e-4 * start.spacing
    for _ in range(6):
        value = F(u)
        jacobian = np.stack([F(u + nudge * axis) - value for axis in np.eye(grid.d)], axis=-1) / nudge
        step = np.linalg.solve(jacobian + 1e-12 * np.eye(grid.d), (x - value)[..., None])[..., 0]
        u = u + step.clip(-start.spacing, start.spacing)
    inside = np.abs(u).max(axis=1) < start.extent - 2 * start.spacing
    found = inside & (np.linalg.norm(x - value, axis=1) < 0.01 * grid.spacing)
    density = ndimage.map_coordinates(initial, start.position(u[found]).T) / start.spacing**grid.d
    masses = np.zeros(len(grid.nodes))
    masses[reached[found]] = density / np.abs(np.linalg.det(jacobian[found])) * grid.spacing**grid.d
    return masses
