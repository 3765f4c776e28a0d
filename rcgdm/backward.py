"""Step 4 of Algorithm 1: running the backward process, on exact moments where it can and else on samples."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rcgdm import affine
from rcgdm.arrays import Array
from rcgdm.cached import cached_property
from rcgdm.errors import InputError
from rcgdm.guidance import guided, stable
from rcgdm.laws import Gaussian, Law, Samples
from rcgdm.process import Process
from rcgdm.samplers import Exact, LoopingSampler, Noise, Sampler, SteppingSampler, solve
from rcgdm.scores.interface import AffineScore, DeviceScore, Score, SolvableScore
from rcgdm.streams import Streams, normal


@dataclass(frozen=True)
class Backward:
    """A sampler, with the options that go beyond the paper: guidance, and a last denoising step."""

    sampler: Sampler
    process: Process
    guidance: float = 0.0
    denoise: bool = False

    @cached_property
    def solver(self) -> Sampler:
        """The sampler, with as many steps as the guidance needs."""
        self.process.check()
        if not (self.process.is_ou or getattr(self.sampler, "any_process", False)):
            raise InputError(
                f"{type(self.sampler).__name__} may assume process=ou. If it uses nothing but the process's "
                "own methods, declare any_process = True in its class."
            )
        solver = stable(self.sampler, self.process, self.guidance)
        if isinstance(solver, SteppingSampler) and not solver.schedule(self.process):
            raise InputError("The sampler's schedule has no steps. For the law at t0, use the exact sampler.")
        return solver

    def check(self) -> None:
        """Raises InputError if the sampler does not suit the process, or has too many steps or too few."""
        if isinstance(self.solver, LoopingSampler):
            _ = self.record

    @property
    def exact(self) -> bool:
        """Whether it starts from the score's own law at t0, and not from noise at T."""
        return isinstance(self.sampler, Exact)

    def run(self, score: Callable, y: Any, x: Any, noise: Noise) -> Any:
        """Takes x to t0, wherever x lives."""
        conditioned, t0 = guided(score, y, self.guidance), self.process.t0
        x = solve(self.solver, conditioned, x, self.process, noise)
        return self.process.denoised(x, conditioned(x, t0), t0) if self.denoise else x

    @cached_property
    def record(self) -> affine.Record | None:
        """The arithmetic of `run`, if it is affine."""

        def run(score: Callable, x: Any, noise: Noise) -> Any:
            return self.run(score, affine.LABEL, x, noise)

        record = affine.trace(run)
        if record is None or not isinstance(self.solver, LoopingSampler):
            return record
        if not affine.is_faithful(record, run):
            return None
        # Off the data the score is −x/h, and the output's size is √h(t0). Try a score that is 10⁻¹² larger.
        process, factors = self.process, np.array([1, 1 + 1e-12])
        start = np.full(2, math.sqrt(process.h(process.T)))
        ends = record.replay(lambda x, y, t: -factors * x / process.h(t), start, lambda: 0 * start)
        if np.ptp(ends) > 10 * math.sqrt(process.h(process.t0)):
            raise InputError("The sampler's long steps lose all digits: give it more steps, or lower T.")
        return record

    def start(self, shape: tuple[int, int], streams: Streams) -> Array:
        return math.sqrt(self.process.variance(self.process.T)) * streams.normal("start", *shape)

    def law(self, score: Score, y: Array, shape: tuple[int, int], streams: Streams) -> Law:
        """The law of the output for the labels y (R,). If it has no closed form, (n, D) samples of it."""
        self.check()
        start = self._own_law(score, y) if self.exact else None
        if start is not None and not self.denoise:
            return start
        if isinstance(score, AffineScore) and self.record is not None:
            return self.moved_gaussian(score, y, self.process.t0 if self.exact else None)
        x = start.sample(shape[0], streams) if start else self.start(shape, streams)
        if isinstance(score, DeviceScore):
            noise = score.noise(shape, streams)
            return Samples(score.fetch(self.run(score.on_device, y, score.place(x), noise)))
        generators = streams.generators("steps")
        return Samples(self.run(score, y, x, lambda: normal(generators, *shape)))

    def moved_gaussian(self, score: AffineScore, y: Array, since: float | None) -> Gaussian:
        """The output's law, when the input has the score's own law at the time `since`, or else is noise."""
        assert self.record is not None
        start = score.law(y, since or 0.0)
        if since is None:
            start = start.diffused(0, self.process.variance(self.process.T))
        mean, cov = self.record.moments(
            lambda conditional, t: score.affine(y if conditional else None, t), start.mean, start.cov
        )
        return Gaussian(start.V, mean, cov, self.record.floor(self.process.h, start.floor))

    def _own_law(self, score: Score, y: Array) -> Law:
        if not isinstance(score, SolvableScore) or self.guidance:
            raise InputError("The exact sampler needs a score that knows its law, and no guidance.")
        return score.law(y, self.process.t0)
