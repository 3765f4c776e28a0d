"""Solvers of the backward process. Each declares its order: its error falls as steps^(−order).

A sampler either lists affine steps, or owns its loop. Loops use plain arithmetic alone, so x may be an
array, a tensor on any device, or the symbol with which `rcgdm.affine` finds an exact law.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from rcgdm.declarations import Problem
from rcgdm.errors import InputError
from rcgdm.options import Options
from rcgdm.process import Process

MAX_STEPS = 100_000

ConditionedScore = Callable[[Any, float], Any]  # s(x, t), with the target already given
Noise = Callable[[], Any]  # fresh standard normals, of x's shape


class Step(NamedTuple):
    """x ← alpha · x + beta · s(x, t) + gamma · ε"""

    t: float
    alpha: float
    beta: float
    gamma: float


@runtime_checkable
class SteppingSampler(Protocol):
    def schedule(self, process: Process) -> list[Step]:
        """The steps from T down to t0."""


@runtime_checkable
class LoopingSampler(Protocol):
    def sample(self, score: ConditionedScore, x: Any, process: Process, noise: Noise) -> Any:
        """Takes x from T down to t0."""


Sampler = SteppingSampler | LoopingSampler


def solve(sampler: Sampler, score: ConditionedScore, x: Any, process: Process, noise: Noise) -> Any:
    """Runs either kind of sampler."""
    if isinstance(sampler, LoopingSampler):
        return sampler.sample(score, x, process, noise)
    for t, alpha, beta, gamma in sampler.schedule(process):
        x = alpha * x + beta * score(x, t)
        if gamma:
            x = x + gamma * noise()
    return x


class Exact(Options):
    """Starts from the score's own law at t0, and so has no start-up error and nothing left to solve."""

    any_process: ClassVar[bool] = True

    def sample(self, score: ConditionedScore, x: Any, process: Process, noise: Noise) -> Any:
        return x

    def obstacle(self, problem: Problem) -> str | None:
        if not problem.solvable:
            return "This score has no exact law: use sampler=exponential or euler."
        if problem.guidance:
            return "A guided score has no exact law: use sampler=exponential or euler."
        return None


class Euler(Options):
    """The paper's sampler: equal Euler–Maruyama steps of at most η, which is t0 by default.

    Their number may be given as `steps` instead, as it is for the other samplers.
    """

    order: ClassVar[int] = 1
    any_process: ClassVar[bool] = True

    eta: PositiveFloat | None = None
    steps: int | None = Field(None, ge=1, le=MAX_STEPS)

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.eta and self.steps:
            raise ValueError("Euler takes sampler.eta or sampler.steps, and not both")
        return self

    def schedule(self, process: Process) -> list[Step]:
        span = process.T - process.t0
        count = self.steps or max(1, math.ceil(round(span / (self.eta or process.t0), 9)))
        if count > MAX_STEPS:
            raise InputError(f"Euler would take more than {MAX_STEPS:,} steps: raise sampler.eta.")
        dt = span / count
        t = process.T - np.arange(count) * dt
        drift, diffusion = process.equation(t - dt)  # at each step's end: at T they blow up if m(T) nears 0
        columns = t, 1 - drift * dt, diffusion * dt, np.sqrt(diffusion * dt)
        return list(map(Step, *(column.tolist() for column in columns)))

    def refined(self, process: Process) -> Self:
        """The same sampler, with twice the steps."""
        if self.steps:
            return self.model_copy(update={"steps": 2 * self.steps})
        return self.model_copy(update={"eta": (self.eta or process.t0) / 2})


class Geometric(Options):
    """The base of the samplers that step through `process.times`, from each time t to an earlier time s."""

    steps: int = Field(40, ge=1, le=MAX_STEPS)

    def refined(self, process: Process) -> Self:
        return self.model_copy(update={"steps": 2 * self.steps})


class FrozenScore(Geometric):
    """Freezes the score over each step, and solves the rest of the backward equation exactly."""

    order: ClassVar[int] = 1
    any_process: ClassVar[bool] = True

    def schedule(self, process: Process) -> list[Step]:
        def step(t: float, s: float) -> Step:
            m, h = process.between(s, t)
            if process.is_ou:
                return Step(t, 1 / m, 2 * (1 / m - 1), math.sqrt(h) / m)
            u = process.time_at(np.linspace(process.clock(s), process.clock(t), 129))
            pull = process.m(s) * np.trapezoid(process.m(u), process.sigma(u) ** 2)
            return Step(t, 1 / m, pull, math.sqrt(h) / m)

        return [step(t, s) for t, s in pairwise(process.times(self.steps))]


def posterior_step(process: Process, t: float, s: float) -> Step:
    m, h = process.between(s, t)
    return Step(t, 1 / m, h / m, math.sqrt(h * process.h(s) / process.h(t)))


class Exponential(Geometric):
    """Freezes the denoised design, and draws from the forward process's posterior. Exact off the support."""

    order: ClassVar[int] = 1
    any_process: ClassVar[bool] = True

    def schedule(self, process: Process) -> list[Step]:
        return [posterior_step(process, t, s) for t, s in pairwise(process.times(self.steps))]


def _towards(clean: Any, x: Any, t: float, s: float, process: Process) -> Any:
    """The probability flow from t to s, which is exact if the denoised design stays at `clean`."""
    m, h = process.m, process.h
    return m(s) * clean + math.sqrt(h(s) / h(t)) * (x - m(t) * clean)


class DDIM(Geometric):
    """Freezes the denoised design over each step of the probability flow (Song, Meng and Ermon)."""

    order: ClassVar[int] = 1
    any_process: ClassVar[bool] = True

    def sample(self, score: ConditionedScore, x: Any, process: Process, noise: Noise) -> Any:
        for t, s in pairwise(process.times(self.steps)):
            x = _towards(process.denoised(x, score(x, t), t), x, t, s, process)
        return x


class Heun(Geometric):
    """Heun's method on the probability flow, with sigma as its clock. It takes two scores a step."""

    order: ClassVar[int] = 2
    any_process: ClassVar[bool] = True

    def sample(self, score: ConditionedScore, x: Any, process: Process, noise: Noise) -> Any:
        def slope(x: Any, t: float) -> Any:
            """The derivative of x/m in sigma, which is the predicted noise."""
            return -math.sqrt(process.h(t)) * score(x, t)

        for t, s in pairwise(process.times(self.steps)):
            scaled, step = x / process.m(t), process.sigma(s) - process.sigma(t)
            first = slope(x, t)
            second = slope(process.m(s) * (scaled + step * first), s)
            x = process.m(s) * (scaled + step * (first + second) / 2)
        return x


class DPMSolver(Geometric):
    """DPM-Solver++(2M) (Lu et al.): DDIM, with the denoised design extrapolated to each step's middle."""

    order: ClassVar[int] = 2
    any_process: ClassVar[bool] = True

    def sample(self, score: ConditionedScore, x: Any, process: Process, noise: Noise) -> Any:
        last_clean, last_step = None, 0.0
        for t, s in pairwise(process.times(self.steps)):
            clean = process.denoised(x, score(x, t), t)
            step = math.log(process.sigma(t) / process.sigma(s))
            middle = clean if last_clean is None else clean + step / (2 * last_step) * (clean - last_clean)
            x = _towards(middle, x, t, s, process)
            last_clean, last_step = clean, step
        return x
