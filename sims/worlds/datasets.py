"""Simulated data, drawn only when a learner asks for them.

Starved data hold each distinct row `repeats` times in a row. So a learner sees the usual n, and keeps its
usual width and steps, while it has only n / repeats points to learn from.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rcgdm.arrays import Array, orthonormalise
from rcgdm.cached import cached_property
from rcgdm.data import Rows, with_noise
from rcgdm.streams import Streams

Tally = Callable[[], tuple[Array, Array]]  # as in `rcgdm.data.CountedData`


@dataclass(frozen=True)
class DrawnRows:
    distinct: int
    repeats: int
    columns: int
    draw: Callable[[int], Array]
    tally: Tally | None = None

    @property
    def n(self) -> int:
        return self.distinct * self.repeats

    @cached_property
    def rows(self) -> Array:
        return repeated(self.draw(self.distinct), self.repeats)

    @cached_property
    def root(self) -> Array:
        return Rows(self.rows).root


@dataclass(frozen=True)
class GaussianRows:
    """Rows of N(0, I_k) · mixing. The moments are drawn first, at a cost free of n."""

    distinct: int
    repeats: int
    mixing: Array  # (R, k, columns)
    streams: Streams
    tally: Tally | None = None

    @property
    def n(self) -> int:
        return self.distinct * self.repeats

    @property
    def columns(self) -> int:
        return self.mixing.shape[-1]

    @cached_property
    def root(self) -> Array:
        R, k, _ = self.mixing.shape
        generators = self.streams.generators(f"root of {self.distinct}")
        # Starting from one empty row makes the first row the normals' sum, and the rest Bartlett's triangle.
        root = with_noise(np.empty((R, 1, 0)), self.distinct, k, generators) @ self.mixing
        if k > self.columns:
            root = np.concatenate([root[:, :1], np.linalg.qr(root[:, 1:], mode="r")], axis=1)
        return np.sqrt(self.repeats) * root

    def row_basis(self) -> Array:
        return self._row_basis

    @cached_property
    def _row_basis(self) -> Array:
        """Given their moments, Gaussian rows are uniformly rotated. So all learners see the same data."""
        columns = self.streams.normal(f"rows of {self.distinct}", self.distinct, self.root.shape[1])
        columns[..., 0] = 1
        return repeated(orthonormalise(columns), self.repeats) / np.sqrt(self.repeats)

    @cached_property
    def rows(self) -> Array:
        return self._row_basis @ self.root


def repeated(rows: Array, repeats: int) -> Array:
    return rows if repeats == 1 else np.repeat(rows, repeats, axis=1)
