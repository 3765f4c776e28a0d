"""Step 4 of Algorithm 1: running the backward process, on exact moments where it can and else on samples."""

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
        solver = stable(self.sampler, self.process, self.guidance)
        if isinstance(solver, SteppingSampler) and not solver.schedule(self.process):
            raise InputError("The sampler's schedule has no steps. For the law at t0, use the exact sampler.")
        return solver

    def check(self) -> None:
        """Raises InputError if the sampler has no steps, too many, or too few for the guidance."""
        _ = self.solver

    @property
    def exact(self) -> bool:
        """Whether it starts from the score's own law at t0, and not from N(0, I) at T."""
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
        if record and isinstance(self.solver, LoopingSampler) and not affine.is_faithful(record, run):
            return None
        return record

    def law(self, score: Score, y: Array, shape: tuple[int, int], streams: Streams) -> Law:
        """The law of the output for the labels y (R,). If it has no closed form, (n, D) samples of it."""
        self.check()
        start = self._own_law(score, y) if self.exact else None
        if start is not None and not self.denoise:
            return start
        if isinstance(score, AffineScore) and self.record is not None:
            return self.moved_gaussian(score, y, self.process.t0 if self.exact else np.inf)
        x = start.sample(shape[0], streams) if start else streams.normal("start", *shape)
        if isinstance(score, DeviceScore):
            noise = score.noise(shape, streams)
            return Samples(score.fetch(self.run(score.on_device, y, score.place(x), noise)))
        generators = streams.generators("steps")
        return Samples(self.run(score, y, x, lambda: normal(generators, *shape)))

    def moved_gaussian(self, score: AffineScore, y: Array, since: float) -> Gaussian:
        """The output's law, when the input has the score's own law at the time `since`. N(0, I) is at ∞."""
        assert self.record is not None
        start = score.law(y, since)
        mean, cov = self.record.moments(
            lambda conditional, t: score.affine(y if conditional else None, t), start.mean, start.cov
        )
        return Gaussian(start.V, mean, cov, self.record.floor(self.process.h, start.floor))

    def _own_law(self, score: Score, y: Array) -> Law:
        if not isinstance(score, SolvableScore) or self.guidance:
            raise InputError("The exact sampler needs a score that knows its law, and no guidance.")
        return score.law(y, self.process.t0)
