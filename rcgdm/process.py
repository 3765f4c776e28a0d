"""The forward process dX = −X/2 dt + dW, under which X_t = m(t) X_0 + √h(t) ε."""

from dataclasses import dataclass
from types import ModuleType
from typing import TypeVar

import numpy as np

Time = TypeVar("Time")


@dataclass(frozen=True)
class Process:
    """Scores are learned, and samplers run, on the times [t0, T]. Pass `xp=torch` for tensors."""

    t0: float = 0.01
    T: float = 10.0

    @staticmethod
    def m(t: Time, xp: ModuleType = np) -> Time:
        return xp.exp(xp.multiply(t, -0.5))

    @staticmethod
    def h(t: Time, xp: ModuleType = np) -> Time:
        return -xp.expm1(xp.negative(t))
