"""Step 4 of Algorithm 1: the backward process. A sampler is a list of steps x ← αx + βs + γε."""

import math
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
from pydantic import Field, PositiveFloat

from rcgdm.arrays import Array, apply
from rcgdm.errors import InputError
from rcgdm.laws import Gaussian, Law, Samples
from rcgdm.options import Options
from rcgdm.process import Process
from rcgdm.scores.gaussian import GaussianScore
from rcgdm.scores.interface import Score
from rcgdm.streams import Streams, normal

MAX_STEPS = 100_000


class Step(NamedTuple):
    t: float  # the time at which the score s is taken
    alpha: float
    beta: float
    gamma: float


class Sampler(Protocol):
    def schedule(self, process: Process) -> list[Step]:
        """The steps from N(0, I) at T down to t0. No steps means the score's own law at t0."""


class Exact(Options):
    """No start-up error and no solver error, for scores that know their law."""

    def schedule(self, process: Process) -> list[Step]:
        return []


class Euler(Options):
    """The paper's sampler, of weak order 1: equal Euler–Maruyama steps of at most η, by default t0."""

    eta: PositiveFloat | None = None

    def schedule(self, process: Process) -> list[Step]:
        span = process.T - process.t0
        count = max(1, math.ceil(round(span / (self.eta or process.t0), 9)))
        if count > MAX_STEPS:
            raise InputError(f"Euler would take more than {MAX_STEPS:,} steps: raise sampler.eta.")
        dt = span / count
        return [Step(process.T - i * dt, 1 + dt / 2, dt, math.sqrt(dt)) for i in range(count)]


class Exponential(Options):
    """Freezes the denoised point, and draws from the forward process's posterior, on a geometric grid.

    Its weak order is 1, and it is exact off the support.
    """

    steps: int = Field(40, ge=1, le=MAX_STEPS)

    def schedule(self, process: Process) -> list[Step]:
        m, h = process.m, process.h
        return [
            Step(t, 1 / m(t - s), h(t - s) / m(t - s), math.sqrt(h(t - s) * h(s) / h(t)))
            for t, s in pairwise(np.geomspace(process.T, process.t0, self.steps + 1).tolist())
        ]


def denoising_step(process: Process) -> Step:
    """x ← E[x_0 | x_t0], by Tweedie's formula."""
    m, h = process.m(process.t0), process.h(process.t0)
    return Step(process.t0, 1 / m, h / m, 0.0)


def _guided(conditional: Array, unconditional: Array, guidance: float) -> Array:
    """Classifier-free guidance (Ho and Salimans)."""
    return conditional + guidance * (conditional - unconditional)


def move_samples(
    start: Samples, score: Score, y: Array, steps: list[Step], guidance: float, streams: Streams
) -> Law:
    x, generators = start.x, streams.generators("steps")
    for t, alpha, beta, gamma in steps:
        s = score(x, y, t)
        if guidance:
            s = _guided(s, score(x, None, t), guidance)
        x = alpha * x + beta * s + gamma * normal(generators, *x.shape[1:])
    return Samples(x, start.weights)


def move_gaussian(start: Gaussian, score: GaussianScore, y: Array, steps: list[Step], guidance: float) -> Law:
    """The same steps, applied to moments: an affine score maps a Gaussian to a Gaussian."""
    mean, cov, floor, identity = start.mean, start.cov, start.floor, np.eye(start.V.shape[-1])
    for t, alpha, beta, gamma in steps:
        precision, offset = score.affine(y, t)
        if guidance:
            free_precision, free_offset = score.affine(None, t)
            precision = _guided(precision, free_precision, guidance)
            offset = _guided(offset, free_offset, guidance)
        slope = alpha * identity - beta * precision
        mean = apply(slope, mean) + beta * offset
        cov = slope @ cov @ slope.mT + gamma**2 * identity
        floor = (alpha - beta / Process.h(t)) ** 2 * floor + gamma**2
    return Gaussian(start.V, mean, cov, floor)
