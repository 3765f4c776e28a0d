"""What a learner is given. Data offer their second moments and, where feasible, their rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from rcgdm.arrays import Array
from rcgdm.cached import cached_property
from rcgdm.streams import Streams, normal

MOST_ROWS = 2**16  # up to here, a learner that takes counts sees the very rows that other learners get

Reward = Callable[[Array], Array]
"""Designs (R, n, D) to rewards (R, n)."""


@dataclass(frozen=True)
class LinearReward:
    theta: Array  # (R, D)

    def __call__(self, x: Array) -> Array:
        return (x @ self.theta[..., None])[..., 0]

    def on_device(self, x: Any) -> Any:
        """The same for a tensor, so that it can be differentiated."""
        return (x @ x.new_tensor(self.theta)[..., None])[..., 0]


class Data(Protocol):
    @property
    def n(self) -> int: ...

    @property
    def columns(self) -> int: ...

    @property
    def repeats(self) -> int:
        """How many times in a row each row stands. It is 1, unless a learner is being starved of data."""

    @property
    def rows(self) -> Array:
        """(R, n, columns)"""

    @property
    def root(self) -> Array:
        """(R, k, columns), with k ≤ n and rootᵀroot = rowsᵀrows.

        Its first row is √n times the mean, so its other rows are a root of the centred moments.
        A root keeps low-rank data exactly low-rank. In rowsᵀrows itself, rounding swamps λ at huge n.
        """


@runtime_checkable
class MomentData(Protocol):
    """Data whose root is drawn first, so that n may be far too large for rows."""

    def row_basis(self) -> Array:
        """(R, n, k) orthonormal columns Q, such that rows = Q @ root."""


@runtime_checkable
class CountedData(Protocol):
    """Data that can be told as counts, so that n may be far too large for rows. Others' `tally` is None."""

    def tally(self) -> tuple[Array, Array]:
        """Designs (R, k, columns), and how often (R, k) each was seen."""


@dataclass(frozen=True)
class Rows:
    """Data held in memory."""

    rows: Array
    repeats: int = 1

    @property
    def n(self) -> int:
        return self.rows.shape[1]

    @property
    def columns(self) -> int:
        return self.rows.shape[2]

    @cached_property
    def root(self) -> Array:
        # Blocks that fit in the cache factor several times faster than one tall matrix.
        size = max(1024, 8 * self.columns)
        blocks = [_triangle_with_ones(self.rows[:, i : i + size]) for i in range(0, self.n, size)]
        triangle = np.asarray(np.linalg.qr(np.concatenate(blocks, axis=1), mode="r"))
        return triangle[..., 1:] * np.sign(triangle[:, :1, :1])


def _triangle_with_ones(rows: Array) -> Array:
    """The R of the QR factors of [1, rows]. The column of ones puts the mean in its first row."""
    return np.asarray(np.linalg.qr(np.concatenate([np.ones_like(rows[..., :1]), rows], axis=-1), mode="r"))


def with_noise(root: Array, n: int, columns: int, generators: list[np.random.Generator]) -> Array:
    """A root of [rows, ε], for fresh standard normal ε of shape (n, columns), at a cost free of n.

    In the span of the rows, ε has k normal coordinates. The rest is Wishart: Bartlett's triangle.
    """
    R, k, _ = root.shape
    extra = np.arange(min(columns, n - k))
    noise = np.triu(normal(generators, k + len(extra), columns), -k)
    noise[:, k + extra, extra] = np.sqrt([g.chisquare(n - k - extra) for g in generators])
    padded = np.concatenate([root, np.zeros((R, len(extra), root.shape[2]))], axis=1)
    return np.concatenate([padded, noise], axis=2)


@dataclass(frozen=True)
class Labels:
    """Designs with real labels. The label is the data's last column."""

    data: Data

    @property
    def n(self) -> int:
        return self.data.n

    @property
    def x(self) -> Array:
        return self.data.rows[..., :-1]

    @property
    def y(self) -> Array:
        return self.data.rows[..., -1]

    @property
    def design_root(self) -> Array:
        return self.data.root[..., :-1]


@dataclass(frozen=True)
class Preferences:
    """Pairs of designs, each (R, n, D), of which the first was preferred."""

    winners: Array
    losers: Array

    @property
    def n(self) -> int:
        return self.winners.shape[1]

    @cached_property
    def design_root(self) -> Array:
        return Rows(self.winners - self.losers).root


@dataclass(frozen=True)
class PseudoLabelled:
    """Step 2 of Algorithm 1: the data [x, ŷ] with ŷ = f̂(x) + N(0, ν²), computed only when asked for.

    `rows` and `root` hold the same label noise, so every score learner sees the same data. The repeats of a
    design share theirs, or starved data would still hold n labels' worth of information.
    With ν = ∞ a label says nothing, and every label is 0.
    """

    unlabeled: Data
    reward: Reward
    nu: float
    streams: Streams
    for_guidance: bool = False  # whether the score will also be asked for without a label

    @property
    def n(self) -> int:
        return self.unlabeled.n

    @cached_property
    def y(self) -> Array:
        if np.isinf(self.nu):
            return np.zeros(self.unlabeled.rows.shape[:2])
        return self.reward(self.unlabeled.rows) + self.nu * self._noise()

    @property
    def rows(self) -> Array:
        return np.concatenate([self.unlabeled.rows, self.y[..., None]], axis=-1)

    @cached_property
    def root(self) -> Array:
        if np.isinf(self.nu):
            return np.pad(self.unlabeled.root, ((0, 0), (0, 0), (0, 1)))
        if not (isinstance(self.unlabeled, MomentData) and isinstance(self.reward, LinearReward)):
            return Rows(self.rows).root
        root = self._root_with_noise()
        root[..., -1] = self.reward(root[..., :-1]) + self.nu * root[..., -1]
        return root

    def _root_with_noise(self) -> Array:
        distinct, scale = self.n // self.unlabeled.repeats, np.sqrt(self.unlabeled.repeats)
        generators = self.streams.generators(f"root of {distinct}")
        return scale * with_noise(self.unlabeled.root / scale, distinct, 1, generators)

    def _noise(self) -> Array:
        """(R, n) standard normals. For data drawn as moments, they have the moments that `root` holds."""
        distinct = self.n // self.unlabeled.repeats
        fresh = np.repeat(self.streams.normal("rows", distinct, 1), self.unlabeled.repeats, axis=1)
        if not isinstance(self.unlabeled, MomentData):
            return fresh[..., 0]
        basis, coordinates = self.unlabeled.row_basis(), self._root_with_noise()[..., -1:]
        k = basis.shape[-1]
        noise = basis @ coordinates[:, :k]
        if distinct > k:  # the last coordinate is the length of the part outside the basis
            outside = fresh - basis @ (basis.mT @ fresh)
            noise += outside / np.linalg.norm(outside, axis=1, keepdims=True) * coordinates[:, k:]
        return noise[..., 0]
