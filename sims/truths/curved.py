"""The truth on a curve or a surface. P_a is the support's law times N(a − f̂; 0, ν²) at its nodes."""

from dataclasses import replace

import numpy as np

from rcgdm.arrays import Array
from rcgdm.data import MOST_ROWS, Data, Reward
from rcgdm.process import Process
from rcgdm.scores.interface import Score
from rcgdm.scores.kernel import KernelScore, posterior_mean
from sims.truths.points import BEYOND, UNRESOLVED, Points, PointTruth, effective_size
from sims.truths.truth import Conditioned
from sims.worlds.latents import TAIL
from sims.worlds.world import World

NEGLIGIBLE = 1e-12  # of the largest mass


class CurvedTruth(PointTruth):
    def __init__(
        self, world: World, fitted: Reward, nu: float, process: Process, nodes: Array, masses: Array
    ) -> None:
        z = np.broadcast_to(nodes, (len(world.streams), *nodes.shape))
        prior, predicted = np.tile(masses, (len(z), 1)), fitted(world.embed(z))
        super().__init__(world, fitted, Points(z, predicted, world.g(z), prior, prior, on_grid=True))
        self.nodes, self.score = nodes, MergingScore(world.A, z, prior, predicted, nu, process)

    def conditioned(self, a: Array) -> Conditioned:
        nodes = replace(self.unconditioned, weights=self.score.weights(a))
        # A Gaussian latent is cut off where its density has fallen by e^(−TAIL²/2).
        rim = nodes.prior < nodes.prior.max() * np.exp(-((0.95 * TAIL[self.world.d]) ** 2) / 2)
        beyond = np.vecdot(nodes.weights, rim) > 0.01
        return self.expectations(nodes, {UNRESOLVED: effective_size(nodes.weights) < 10, BEYOND: beyond})

    def adopt(self, score: Score) -> Score:
        """The cheaper form of a kernel score that was fitted to counts at the nodes. Others stay."""
        if type(score) is KernelScore and score.u.shape == self.unconditioned.z.shape:
            return MergingScore(**vars(score))
        return score


class MergingScore(KernelScore):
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
    strides = np.cumprod([1, *(corners.max(axis=0)[:0:-1] + 1) | 1])[::-1]  # odd, since they may wrap around
    _, cube = np.unique(corners @ strides, return_inverse=True)
    totals = np.bincount(cube, weights)
    return np.column_stack([np.bincount(cube, weights * axis) for axis in u.T]) / totals[:, None], totals


def tally_at_nodes(data: Data, world: World, nodes: Array, masses: Array) -> tuple[Array, Array]:
    """As many designs as fit in memory stay as they are."""
    if data.n <= MOST_ROWS:
        return data.rows, np.ones(data.rows.shape[:2])
    return world.embed(nodes), world.counts(data, masses)
