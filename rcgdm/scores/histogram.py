"""The pairs (u, ŷ), with u = Vᵀx, as a histogram, and what the forward process makes of it.

With the diffusion's noise integrated out, the denoising loss is a weighted regression on a grid's nodes.
So a learner's cost hardly grows with n1, and its targets carry no noise but that of the data.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.interpolate import NdBSpline

from rcgdm.arrays import Array
from rcgdm.data import PseudoLabelled
from rcgdm.declarations import Problem
from rcgdm.options import Options
from rcgdm.process import Process
from rcgdm.tally import Tally, tallies

REACH = 4  # standard deviations of the noise that the nodes cover, beyond the outermost data
MOST_NODES = 2**26


@dataclass(frozen=True)
class Nodes:
    """The noised data at one time, in the cells of a regular grid of (u, y).

    The first axis of `mass` and of `pull` tells the training data from the held-out data.
    """

    origin: Array  # (d + 1,): the lowest corner of the grid
    spacing: Array  # (d + 1,)
    mass: Array  # (2, *shape): how many designs the cell is expected to hold
    pull: Array  # (d, 2, *shape): the mass times the residual that denoises those designs best


@dataclass(frozen=True)
class Histogram:
    """One replicate's data. The designs are x = offset + V u."""

    V: Array  # (D, d)
    offset: Array  # (D,)
    axes: list[Array]  # the values of each coordinate of u, equally spaced
    labels: tuple[float, float]  # the lower edge of the first bin of ŷ, and the bins' width
    counts: Array  # (2, *sizes of the axes, bins)
    fineness: float  # the spacing of the nodes, over the standard deviation of the diffusion's noise
    process: Process

    @classmethod
    def of(cls, tally: Tally, d: int, fineness: float, process: Process) -> Self:
        parts = tally.training, tally.held_out
        weights = (tally.training + tally.held_out).sum(axis=1)
        mean = weights @ tally.x / weights.sum()
        centred = tally.x - mean
        V = np.linalg.eigh(centred.T @ (weights[:, None] * centred))[1][:, ::-1][:, :d]
        u, step = tally.x @ V, process.sigma(process.t0) / 2
        knots = tuple(np.arange(own.min() - 3.5 * step, own.max() + 4.5 * step, step) for own in u.T)
        axes = [own[2:-2] for own in knots]
        # A cubic B-spline shares a design among four neighbours, with the same variance wherever it lies,
        # and `noised` takes that variance off again. The nearest bin alone would leave a bias.
        shares = NdBSpline.design_matrix(u, knots, 3)
        shares.resize(len(u), math.prod(map(len, axes)))
        counts = np.stack([(shares.T @ part).toarray() for part in parts], dtype=np.float32)
        counts = counts.reshape(2, *map(len, axes), -1)
        return cls(V, mean - V @ (V.T @ mean), axes, (tally.low, tally.width), counts, fineness, process)

    def merged(self) -> Self:
        """With nothing held out, so that it has one part."""
        return replace(self, counts=self.counts.sum(axis=0, keepdims=True))

    def noised(self, t: float) -> Nodes:
        m, h = self.process.m(t), self.process.h(t)
        # Later laws are smoother, but an error there still moves mass between modes.
        spacing = self.fineness * (h * self.process.h(self.process.t0)) ** (1 / 4)
        variance = h - (m * np.diff(self.axes[0][:2]).item()) ** 2 / 3
        origin, mass, pulls = [], self.counts, list[Array]()
        for k, axis in enumerate(self.axes, start=1):
            low, high = m * axis[0] - REACH * math.sqrt(h), m * axis[-1] + REACH * math.sqrt(h)
            nodes = np.arange(low + spacing / 2, high, spacing)[:, None]
            gaps = m * axis - nodes
            squares = gaps**2 / variance
            # The far tails are cut off, since numbers that underflow are slow.
            blur = (
                np.exp(-squares.clip(0, 36) / 2)
                * (squares < 36)
                * (spacing / math.sqrt(2 * math.pi * variance))
            )
            residual = math.sqrt(h) * (gaps / variance + nodes / (m**2 + h))
            pulls = [*(_along(k, blur, pull) for pull in pulls), _along(k, blur * residual, mass)]
            mass = _along(k, blur, mass)
            origin.append(low)
        spacings = np.array([spacing] * len(origin) + [self.labels[1]])
        return Nodes(np.array([*origin, self.labels[0]]), spacings, mass, np.stack(pulls))


def _along(axis: int, matrix: Array, values: Array) -> Array:
    before, after = values.shape[:axis], values.shape[axis + 1 :]
    matrix = matrix.astype(values.dtype)
    return (matrix @ values.reshape(*before, values.shape[axis], -1)).reshape(*before, -1, *after)


class HistogramScore(ABC):
    """The paper's class. Off the subspace the score is −x/h, and on it a network of (u, y, t).

    The network gives the residual: √h times the score, less that of standard normal designs.
    """

    def __init__(self, histograms: list[Histogram], process: Process) -> None:
        self.V = np.stack([histogram.V for histogram in histograms])
        self.offset = np.stack([histogram.offset for histogram in histograms])[:, None]
        self.process = process

    @abstractmethod
    def residual(self, points: Array, t: float) -> Array:
        """(R, n, d), at the points (R, n, d + 1) of (u, y)."""

    def __call__(self, x: Array, y: Array | None, t: float) -> Array:
        assert y is not None, "guidance is refused"
        return self.process.from_ou(self._under_ou, x, y, t)

    def _under_ou(self, x: Array, y: Array, t: float) -> Array:
        m, h, u = self.process.ou.m(t), self.process.ou.h(t), x @ self.V
        points = np.concatenate([u, np.broadcast_to(y[:, None, None], (*u.shape[:2], 1))], axis=-1)
        on_subspace = self.residual(points, t) / math.sqrt(h) - u / (m**2 + h)
        return (on_subspace + u / h) @ self.V.mT - (x - m * self.offset) / h


class FromHistogram(Options):
    """What the learners share that see their data as a histogram. Its bins shrink as n1 grows."""

    counts: bool = True
    fresh_labels: bool = False

    @property
    def uses_counts(self) -> bool:
        return self.counts

    def histograms(self, data: PseudoLabelled, d: int, process: Process) -> list[Histogram]:
        fineness, width = _spacings(data.n, d, data.nu)
        own = tallies(data, width, self.counts, self.fresh_labels)
        return [Histogram.of(tally, d, fineness, process.ou) for tally in own]

    def nodes(self, problem: Problem) -> int:
        """About how many there are at t0, if the designs and the rewards have unit variance."""
        fineness, width = _spacings(problem.n1, problem.d, problem.nu)
        spread, noise = 2 * math.sqrt(2 * math.log(problem.n1 + 1)), problem.process.sigma(problem.process.t0)
        side = (spread / noise + 2 * REACH) / fineness
        return math.ceil(
            side**problem.d * (1 if math.isinf(problem.nu) else (spread + 14 * problem.nu) / width)
        )

    def obstacle(self, problem: Problem) -> str | None:
        if problem.d > 2:
            return f"A histogram needs designs that span at most 2 dimensions, but these span {problem.d}."
        if problem.n1 <= problem.d:
            return f"This score needs n1 > d = {problem.d} to find the subspace, but n1={problem.n1}."
        if problem.guidance:
            return "A score that is learned from a histogram always needs a label, so it cannot be guided."
        if self.nodes(problem) > MOST_NODES or problem.process.ou.t0 < 1e-5:
            return "The histogram would be too fine: lower n1, or raise t0 or nu."
        return None

    def memory(self, problem: Problem) -> int:
        return 64 * (problem.d + 1) * self.nodes(problem) + round(2e4 / problem.process.ou.t0)


def _spacings(n: int, d: int, nu: float) -> tuple[float, float]:
    """Of the nodes and of the labels' bins. Both stay well below the finest detail that n designs show."""
    detail = n ** (-1 / (d + 4))
    return min(1 / 2, 8 * detail), 1.0 if math.isinf(nu) else nu * min(1 / 2, 3 * detail)
