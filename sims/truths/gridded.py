"""The truth for d ≤ 3, on a grid. P_a is the latent density times N(a − f̂; 0, ν²) at the nodes."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import ndimage

from rcgdm.arrays import Array
from rcgdm.cached import cached_property
from rcgdm.data import MOST_ROWS, Data, Reward
from rcgdm.laws import Mixture
from rcgdm.scores.interface import Score
from rcgdm.scores.kernel import KernelScore
from sims.truths.grid import Grid, along_axes, smoothing
from sims.truths.points import BEYOND, UNRESOLVED, Points, PointTruth, chi2_terms, effective_size
from sims.truths.resolution import Resolution
from sims.truths.truth import Conditioned
from sims.worlds.world import World

MOST_KEPT = 2**18  # numbers a replicate keeps of a score, as each run of a sampler asks at the same times


@dataclass(frozen=True)
class GridMixture(Mixture):
    """A mixture whose centres are a grid's nodes."""

    grid: Grid = field(kw_only=True)

    @classmethod
    def of(cls, V: Array, grid: Grid, masses: Array, variance: float, floor: float) -> "GridMixture":
        centres = np.broadcast_to(grid.nodes, (len(V), *grid.nodes.shape))
        return cls(V, centres, masses.reshape(len(V), -1), variance, floor, grid=grid)

    @property
    def masses(self) -> Array:
        return self.weights.reshape(-1, *self.grid.shape)


@dataclass(frozen=True)
class GridScore(KernelScore):
    """A kernel score whose points are the grid's nodes, which makes it cheap to evaluate everywhere."""

    resolution: Resolution
    _given: dict[bytes, "_Posterior"] = field(default_factory=dict, init=False, repr=False)

    def law(self, y: Array | None, t: float) -> GridMixture:
        grid, h = self.resolution.grid.scaled(self.process.m(t)), self.process.h(t)
        return GridMixture.of(self.V, grid, self._posterior(y).masses, h, h)

    def on_nodes(self, y: Array | None, t: float) -> tuple[Array, Array]:
        """On `resolution.at(t)`: the masses of the law at t, and E[z | z_t] of shape (d, R, *shape)."""
        posterior = self._posterior(y)
        if t in posterior.known:
            return posterior.known[t]
        found = posterior.at(self.process.m(t), self.process.h(t), self.resolution.at(t))
        if found[1][:, 0].size * (len(posterior.known) + 1) <= MOST_KEPT:
            posterior.known[t] = found
        return found

    def __call__(self, x: Array, y: Array | None, t: float) -> Array:
        positions = np.nan_to_num(self.resolution.at(t).position(x @ self.V)).mT
        denoised = [
            [ndimage.map_coordinates(values, at, mode="nearest") for values in own]
            for own, at in zip(self.on_nodes(y, t)[1].swapaxes(0, 1), positions, strict=True)
        ]
        return self.process.score(x, np.array(denoised).mT @ self.V.mT, t)

    def _posterior(self, y: Array | None) -> "_Posterior":
        key = b"" if y is None else y.tobytes()
        if key not in self._given:
            if len(self._given) > 1:  # one target at a time is in use, with or without guidance
                self._given.clear()
            grid = self.resolution.grid
            self._given[key] = _Posterior(grid, self.weights(y).reshape(-1, *grid.shape))
        return self._given[key]


@dataclass(frozen=True)
class _Posterior:
    """Bayes' rule for z given m z + √h ε, when z has these masses."""

    grid: Grid
    masses: Array
    known: dict[float, tuple[Array, Array]] = field(default_factory=dict, repr=False)  # results, by time
    _coarsened: dict[int, tuple[Grid, Array]] = field(default_factory=dict, repr=False)

    def at(self, m: float, h: float, onto: Grid) -> tuple[Array, Array]:
        grid, masses = self._coarse_enough_for(math.sqrt(h) / m)
        matrices = [smoothing(grid, m, h, onto)] * grid.d
        noised = along_axes(matrices, masses)
        # Coarsened masses can be negative, and then cancel at the edge of the smoothing's band.
        reached = noised > (1e-280 if grid is self.grid else along_axes(matrices, np.abs(masses)) / 4)
        coordinates = np.meshgrid(*[grid.axis] * grid.d, indexing="ij", sparse=True)
        means = np.stack([along_axes(matrices, masses * z) for z in coordinates])
        means /= np.where(reached, noised, 1)
        if not reached.all():  # far from all mass, the nearest point has all the posterior's weight
            replicate, *nodes = np.nonzero(~reached)
            own = self.grid.position(onto.axis / m).round().clip(0, self.grid.side - 1).astype(int)
            place = (replicate, *(own[node] for node in nodes))
            means[:, ~reached] = [self.grid.axis[along_axis[place]] for along_axis in self._nearest]
        return noised, means

    def _coarse_enough_for(self, sigma: float) -> tuple[Grid, Array]:
        """Noise of size sigma hides all finer detail, so fewer nodes give the same posterior."""
        factor = 2 ** math.floor(math.log2(min(sigma / 8, 0.1) / self.grid.spacing))
        if factor < 2:
            return self.grid, self.masses
        if factor not in self._coarsened:
            spacing = factor * self.grid.spacing
            coarse = Grid.covering(self.grid.d, spacing, self.grid.extent + 2 * spacing)
            self._coarsened[factor] = coarse, self.grid.coarsened(self.masses, coarse)
        return self._coarsened[factor]

    @cached_property
    def _nearest(self) -> Array:
        """(d, R, *shape): for each node, the indices of the nearest node that has any mass."""
        options = {"return_distances": False, "return_indices": True}
        return np.stack([ndimage.distance_transform_edt(own < 1e-250, **options) for own in self.masses], 1)


def latent_masses(world: World, resolution: Resolution) -> Array:
    """(side^d,): the latent law at the nodes.

    A kernel's error grows with the volume that the law covers, so that must not follow the grid's rounding.
    """
    nodes = resolution.grid.nodes
    logs = np.where(np.abs(nodes).max(axis=1) < resolution.edge, world.latent.log_density(nodes), -np.inf)
    masses = np.exp(logs - logs.max())
    return masses / masses.sum()


class GridTruth(PointTruth):
    def __init__(self, world: World, fitted: Reward, nu: float, resolution: Resolution) -> None:
        self.grid, self.edge = resolution.grid, resolution.edge
        z = np.broadcast_to(self.grid.nodes, (len(world.streams), *self.grid.nodes.shape))
        prior = np.broadcast_to(latent_masses(world, resolution), z.shape[:2])
        possible, predicted = prior[0] > 0, np.zeros(prior.shape)
        predicted[:, possible] = fitted(world.embed(z[:, possible]))
        super().__init__(world, fitted, Points(z, predicted, world.g(z), prior, prior, on_grid=True))
        self.score = GridScore(world.A, z, prior, predicted, nu, resolution.process, resolution)

    def conditioned(self, a: Array) -> Conditioned:
        nodes = replace(self.unconditioned, weights=self.score.law(a, 0.0).weights)
        failures = {UNRESOLVED: effective_size(nodes.weights) < 10, BEYOND: self._on_rim(nodes.weights)}
        result = self.expectations(nodes, failures)
        cut_off = self._on_rim(chi2_terms(nodes, self.world))  # its integral may well diverge
        for name in ("chi2", "chi2_se"):
            result.extras[name][cut_off] = np.nan
        return result

    def adopt(self, score: Score) -> Score:
        """The cheaper form of a kernel score that was fitted to counts at the nodes. Others stay."""
        z = self.unconditioned.z
        if not isinstance(score, KernelScore) or isinstance(score, GridScore) or score.u.shape != z.shape:
            return score
        if np.abs(score.u @ self.world.coordinates(score.V.mT) - z).max() > 1e-6:
            return score
        return replace(self.score, counts=score.counts, predicted=score.predicted, nu=score.nu)

    def _on_rim(self, terms: Array) -> Array:
        """Whether the outermost nodes carry enough of a sum for its tail beyond them to matter."""
        return terms[:, self._rim].sum(axis=1) > 0.01 * terms.sum(axis=1)

    @cached_property
    def _rim(self) -> Array:
        return np.abs(self.grid.nodes).max(axis=1) > 0.95 * self.edge


def tally_on_grid(data: Data, world: World, resolution: Resolution) -> tuple[Array, Array]:
    """The counts in the grid's cells. Beyond what fits in memory, they are drawn directly."""
    grid = resolution.grid
    if data.n > MOST_ROWS:
        return world.embed(grid.nodes), world.counts(data, latent_masses(world, resolution))
    cells = grid.position(world.coordinates(data.rows)).round().astype(int)
    flat = [np.ravel_multi_index(tuple(own.T), grid.shape, mode="clip") for own in cells]
    return world.embed(grid.nodes), np.stack([np.bincount(own, minlength=len(grid.nodes)) for own in flat])
