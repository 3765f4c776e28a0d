"""The Gaussian class: s(x, y, t) = (V ψ(Vᵀx, y, t) − x) / h(t), with ψ affine."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rcgdm.arrays import Array, apply, outer, principal_directions
from rcgdm.data import PseudoLabelled
from rcgdm.laws import Gaussian
from rcgdm.options import Options
from rcgdm.process import Process
from rcgdm.streams import Streams


@dataclass(frozen=True)
class GaussianScore:
    """The score of x = V u, where (u, y) is a zero-mean Gaussian."""

    V: Array  # (R, D, k)
    cov: Array  # (R, k, k): Cov(u)
    cross: Array  # (R, k): Cov(u, y)
    label_variance: Array  # (R,)

    def law(self, y: Array | None, t: float) -> Gaussian:
        if y is None:
            clean = Gaussian(self.V, np.zeros_like(self.cross), self.cov)
        else:
            gain = self.cross / self.label_variance[:, None]
            clean = Gaussian(self.V, gain * y[:, None], self.cov - outer(gain, self.cross))
        return clean.diffused(Process.m(t), Process.h(t))

    def affine(self, y: Array | None, t: float) -> tuple[Array, Array]:
        """On the span of V the score is offset − precision · u. Returns (precision, offset)."""
        law = self.law(y, t)
        precision = np.linalg.inv(law.cov)
        return precision, apply(precision, law.mean)

    def __call__(self, x: Array, y: Array | None, t: float) -> Array:
        precision, offset = self.affine(y, t)
        u, h = x @ self.V, Process.h(t)
        psi = u + h * (offset[:, None] - u @ precision)
        return (psi @ self.V.mT - x) / h


class GaussianClass(Options):
    """Takes V from an SVD, and ψ from the second moments of (Vᵀx, ŷ)."""

    solvable: ClassVar[bool] = True
    uses_rows: ClassVar[bool] = False

    def subspace(self, data: PseudoLabelled, d: int, streams: Streams) -> Array:
        return principal_directions(data.root[..., :-1], d)

    def fit(self, data: PseudoLabelled, d: int, process: Process, streams: Streams) -> GaussianScore:
        V = self.subspace(data, d, streams)
        root = data.root / np.sqrt(data.n)
        u, y = root[..., :-1] @ V, root[..., -1]
        return GaussianScore(V, u.mT @ u, apply(u.mT, y), np.sum(y**2, axis=1))
