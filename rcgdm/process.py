"""Forward processes, under which X_t = m(t) X_0 + √h(t) ε. All else follows from m and h.

X_t / √(m² + h) is the paper's process at the time log(1 + h/m²), which is called its clock.
"""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rcgdm.arrays import Array
from rcgdm.cached import cached_property
from rcgdm.errors import InputError

EARLIEST, LATEST = 1e-9, 50  # on the clock. Beyond them, Tweedie's formula has no digits left


@dataclass(frozen=True)
class OrnsteinUhlenbeck:
    """The paper's process, dX = −X/2 dt + dW. It also takes tensors, without importing torch."""

    def m(self, t: Any) -> Any:
        return (-t / 2).exp() if hasattr(t, "exp") else np.exp(-t / 2)

    def h(self, t: Any) -> Any:
        return -(-t).expm1() if hasattr(t, "exp") else -np.expm1(-t)


@dataclass(frozen=True)
class VarianceExploding:
    def m(self, t: Any) -> Any:
        return 1.0

    def h(self, t: Any) -> Any:
        return t**2


@dataclass(frozen=True)
class RectifiedFlow:
    def m(self, t: Any) -> Any:
        return 1 - t

    def h(self, t: Any) -> Any:
        return t**2


@dataclass(frozen=True)
class Process:
    """Scores are learned, and samplers run, on the times [t0, T]. t is a number or an array."""

    t0: float = 0.01
    T: float = 10.0
    noising: Any = OrnsteinUhlenbeck()  # any object with m(t) and h(t), and perhaps times(steps)

    def m(self, t: Any) -> Any:
        """How much of the clean design is left at time t. Time 0 stands for the data themselves."""
        return 1.0 if isinstance(t, float) and not t else self.noising.m(t) + 0 * t

    def h(self, t: Any) -> Any:
        """The variance of the noise that has been added by time t."""
        return 0.0 if isinstance(t, float) and not t else self.noising.h(t) + 0 * t

    def sigma(self, t: Any) -> Any:
        """The noise level of X_t / m(t), which is the clean design plus sigma·ε."""
        return self.h(t) ** 0.5 / self.m(t)

    def variance(self, t: float) -> float:
        """That of X_t, for data of unit variance. Sampling starts from N(0, variance(T) · I)."""
        return 1.0 if self.is_ou else float(self.m(t) ** 2 + self.h(t))

    def between(self, s: float, t: float) -> tuple[float, float]:
        """The m and the h that lead from X_s to the later X_t."""
        if self.is_ou:
            return self.m(t - s), self.h(t - s)
        m = self.m(t) / self.m(s)
        return m, self.h(t) - m**2 * self.h(s)

    def slopes(self, t: Any) -> tuple[Any, Any]:
        """The derivatives of m and of √h, so that the velocity of X_t is slopes[0] X_0 + slopes[1] ε."""
        before, after = t * (1 - 1e-6), t * (1 + 1e-6)
        rises = self.m(after) - self.m(before), self.h(after) ** 0.5 - self.h(before) ** 0.5
        return rises[0] / (after - before), rises[1] / (after - before)

    def equation(self, t: Array) -> tuple[Array, Array]:
        """The drift f and the diffusion g², in dX = f X dt + g dW."""
        if self.is_ou:
            return np.full_like(t, -0.5), np.ones_like(t)
        (dm, d_sqrt_h), m, h = self.slopes(t), self.m(t), self.h(t)
        return dm / m, 2 * (np.sqrt(h) * d_sqrt_h - h * dm / m)

    def denoised(self, x: Any, score: Any, t: Any) -> Any:
        """E[X_0 | X_t = x] from the score at x, by Tweedie's formula."""
        return (x + self.h(t) * score) / self.m(t)

    def score(self, x: Any, denoised: Any, t: Any) -> Any:
        """The score at x from E[X_0 | X_t = x], which is Tweedie's formula turned around."""
        return (self.m(t) * denoised - x) / self.h(t)

    def times(self, steps: int) -> list[float]:
        """The steps + 1 times from T down to t0. The score changes fastest near t0, so they crowd there."""
        if not hasattr(self.noising, "times"):
            return self.time_at(np.geomspace(self.ou.T, self.ou.t0, steps + 1)).tolist()
        own = copy.copy(self.noising)
        vars(own).update(t0=self.t0, T=self.T)
        times = np.array(own.times(steps), float)
        if (np.diff(times) >= 0).any() or not np.allclose(times[[0, -1]], [self.T, self.t0], 1e-6, 0):
            raise InputError(f"The process's times(steps) must fall from T={self.T:g} to t0={self.t0:g}.")
        return times.tolist()

    @cached_property
    def is_ou(self) -> bool:
        t, papers = np.geomspace(self.t0, self.T, 9), OrnsteinUhlenbeck()
        return bool((self.m(t) == papers.m(t)).all() and (self.h(t) == papers.h(t)).all())

    @cached_property
    def ou(self) -> "Process":
        """The paper's process over the same noise levels. The package's networks are all trained under it."""
        return Process(float(self.clock(self.t0)), float(self.clock(self.T)))

    def clock(self, t: Any) -> Any:
        return t if self.is_ou else np.log1p(self.sigma(t) ** 2)

    def time_at(self, clock: Array) -> Array:
        return clock if self.is_ou else np.interp(np.log(clock), *self._timetable)

    def from_ou(self, score: Callable, x: Any, y: Array | None, t: float) -> Any:
        """This process's score, from the same law's score under the paper's process."""
        scale = math.sqrt(self.variance(t))
        return score(x / scale, y, float(self.clock(t))) / scale

    @cached_property
    def _timetable(self) -> tuple[Array, Array]:
        """Times at which the clock rises by small ratios. Each round spreads them more evenly."""
        times = np.geomspace(self.t0, self.T, 4097)
        for _ in range(4):
            logs = np.log(self.clock(times))
            times = np.interp(np.linspace(logs[0], logs[-1], len(times)), logs, times)
        return np.log(self.clock(times)), times

    def check(self) -> None:
        """Raises InputError unless the noise level rises from t0 to T, within the range of floating point."""
        t = np.geomspace(self.t0, self.T, 65)
        with np.errstate(all="ignore"):
            try:
                m, sigma = self.m(t), self.sigma(t)
            except Exception as error:
                raise InputError(f"The process's m(t) and h(t) must take NumPy arrays: {error}.") from error
            if not (m > 0).all():
                raise InputError(f"The process needs m(t) > 0 up to T={self.T:g}: lower T.")
            if not (np.diff(sigma) > 0).all():
                raise InputError("The process's noise level √h(t)/m(t) must rise from t0 to T.")
        if self.ou.T > LATEST:
            raise InputError(f"T={self.T:g} is not allowed: it leaves under e^−{LATEST / 2:g} of the design.")
        if self.ou.t0 < EARLIEST:
            raise InputError(f"t0={self.t0:g} is not allowed: its noise's variance is under {EARLIEST:g}.")
