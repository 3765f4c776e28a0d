"""The Gaussian class: s(x, y, t) = (V ψ(Vᵀx, y, t) − x) / h(t), with ψ affine."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rcgdm.arrays import Array, apply, orthonormalise, outer, principal_directions
from rcgdm.data import PseudoLabelled
from rcgdm.declarations import Problem
from rcgdm.laws import Gaussian
from rcgdm.options import Options
from rcgdm.process import Process
from rcgdm.streams import Streams


@dataclass(frozen=True)
class GaussianScore:
    """The score of x = basis @ u, where u and the label y are jointly Gaussian."""

    is_gradient: ClassVar[bool] = True

    designs: Gaussian  # the law of x without a label. Its V is the basis
    cross: Array  # (R, k): Cov(u, y)
    label_mean: Array  # (R,)
    label_variance: Array  # (R,)
    d: int  # how many of the basis's k columns are the subspace
    process: Process

    @property
    def V(self) -> Array:
        return self.designs.V[..., : self.d]

    def law(self, y: Array | None, t: float) -> Gaussian:
        clean = self.designs
        if y is not None:
            gain = self.cross / self.label_variance.clip(1e-300)[:, None]  # labels that are all 0 say nothing
            mean = clean.mean + gain * (y - self.label_mean)[:, None]
            clean = Gaussian(clean.V, mean, clean.cov - outer(gain, self.cross))
        return clean.diffused(self.process.m(t), self.process.h(t))

    def affine(self, y: Array | None, t: float) -> tuple[Array, Array]:
        law = self.law(y, t)
        precision = np.linalg.inv(law.cov)
        return precision, apply(precision, law.mean)

    def __call__(self, x: Array, y: Array | None, t: float) -> Array:
        precision, offset = self.affine(y, t)
        basis, h = self.designs.V, self.process.h(t)
        u = x @ basis
        psi = u + h * (offset[:, None] - u @ precision)
        return (psi @ basis.mT - x) / h


class GaussianClass(Options):
    """Takes V from an SVD of the centred designs, and ψ from the means and covariances of (Vᵀx, ŷ)."""

    solvable: ClassVar[bool] = True
    uses_rows: ClassVar[bool] = False
    uses_moments: ClassVar[bool] = True

    def obstacle(self, problem: Problem) -> str | None:
        if problem.n1 < problem.d + 2:
            return f"A Gaussian score needs n1 ≥ d + 2 = {problem.d + 2}, but n1={problem.n1}."
        return None

    def subspace(self, data: PseudoLabelled, d: int, process: Process, streams: Streams) -> Array:
        return principal_directions(data.root[:, 1:, :-1], d)

    def fit(self, data: PseudoLabelled, d: int, process: Process, streams: Streams) -> GaussianScore:
        root = data.root / np.sqrt(data.n)
        mean, centred = root[:, 0], root[:, 1:]
        V = self.subspace(data, d, process, streams)
        u, y = centred[..., :-1] @ V, centred[..., -1]
        basis = reaching(V, mean[:, :-1])
        if basis.shape != V.shape:
            u = np.pad(u, ((0, 0), (0, 0), (0, 1)))  # along the added column, designs stay at their mean
        designs = Gaussian(basis, apply(basis.mT, mean[:, :-1]), u.mT @ u)
        return GaussianScore(designs, apply(u.mT, y), mean[:, -1], np.sum(y**2, axis=1), d, process)


def reaching(V: Array, mean: Array) -> Array:
    """V, with one more column if the designs' plane does not pass through the origin."""
    outside = mean - apply(V, apply(V.mT, mean))
    if (np.linalg.norm(outside, axis=1) <= 1e-12 * np.linalg.norm(mean, axis=1)).all():
        return V
    return orthonormalise(np.concatenate([V, outside[..., None]], axis=-1))
