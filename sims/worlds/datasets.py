"""Simulated data, drawn only when a learner asks for them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rcgdm.arrays import Array, orthonormalise
from rcgdm.data import Rows, with_noise
from rcgdm.streams import Streams


@dataclass(frozen=True)
class DrawnRows:
    n: int
    columns: int
    draw: Callable[[], Array]

    @cached_property
    def rows(self) -> Array:
        return self.draw()

    @cached_property
    def root(self) -> Array:
        return Rows(self.rows).root


@dataclass(frozen=True)
class GaussianRows:
    """n rows of N(0, I_k) · mixing. The moments are drawn first, at a cost free of n."""

    n: int
    mixing: Array  # (R, k, columns)
    streams: Streams

    @property
    def columns(self) -> int:
        return self.mixing.shape[-1]

    @cached_property
    def root(self) -> Array:
        R, k, _ = self.mixing.shape
        generators = self.streams.generators(f"root of {self.n}")
        root = with_noise(np.empty((R, 0, 0)), self.n, k, generators) @ self.mixing
        return root if k <= self.columns else np.asarray(np.linalg.qr(root, mode="r"))

    @cached_property
    def rows(self) -> Array:
        """Given their moments, Gaussian rows are uniformly rotated. So all learners see the same data."""
        return (
            orthonormalise(self.streams.normal(f"rows of {self.n}", self.n, self.root.shape[1])) @ self.root
        )
