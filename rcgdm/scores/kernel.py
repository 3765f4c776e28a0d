"""The exact minimiser of the denoising loss over all functions, which is a kernel estimator.

The learner knows f̂ and ν, so the pseudo-labels' noise is integrated out. Given y, the minimiser is the score
of Σ w_i N(m(t) x_i, h(t) I), with w_i ∝ N(y − f̂(x_i); 0, ν²). No optimiser stands between it and its data.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rcgdm.arrays import Array, apply, outer
from rcgdm.data import CountedData, PseudoLabelled
from rcgdm.declarations import Problem
from rcgdm.laws import Mixture
from rcgdm.options import Options
from rcgdm.process import Process
from rcgdm.scores.gaussian import reaching
from rcgdm.streams import Streams


@dataclass(frozen=True)
class KernelScore:
    """The score of weighted points x_i = V u_i, whose labels are their predicted rewards plus N(0, ν²)."""

    is_gradient: ClassVar[bool] = True

    V: Array  # (R, D, d), with one more column if the points' plane does not pass through the origin
    u: Array  # (R, n, d)
    counts: Array  # (R, n): how much each point weighs before any label is given
    predicted: Array  # (R, n): f̂
    nu: float
    process: Process

    def weights(self, y: Array | None) -> Array:
        weights = self.counts.astype(float)
        if y is not None:
            misses = np.where(weights > 0, ((y[:, None] - self.predicted) / self.nu) ** 2, np.inf)
            weights *= np.exp((misses.min(axis=1, keepdims=True) - misses) / 2)
        return weights / weights.sum(axis=1, keepdims=True)

    def law(self, y: Array | None, t: float) -> Mixture:
        return Mixture(self.V, self.u, self.weights(y)).diffused(self.process.m(t), self.process.h(t))

    def __call__(self, x: Array, y: Array | None, t: float) -> Array:
        m, h = self.process.m(t), self.process.h(t)
        replicates = zip(x @ self.V, self.u, self.weights(y), strict=True)
        denoised = np.stack([posterior_mean(at, u, weights, m, h) for at, u, weights in replicates])
        return self.process.score(x, denoised @ self.V.mT, t)


def posterior_mean(at: Array, u: Array, weights: Array, m: float, h: float) -> Array:
    """E[u | m u + √h ε = at], for one replicate's rows `at` (k, d) and weighted points u (n, d)."""
    import torch  # only here, since the exact sampler never asks for the score
    from torch.nn.functional import scaled_dot_product_attention as attend

    u, weights = u[weights > 0], weights[weights > 0]
    # It is a softmax of m atᵀu/h − m²‖u‖²/2h + log w over the points: attention, with one more coordinate.
    queries = np.column_stack([at, np.ones(len(at))])
    keys = np.column_stack([u * (m / h), np.log(weights) - np.vecdot(u, u) * (m**2 / (2 * h))])
    values = np.column_stack([u, np.zeros(len(u))])
    q, k, v = (torch.from_numpy(part)[None, None] for part in (queries, keys, values))
    return attend(q, k, v, scale=1.0)[0, 0, :, :-1].numpy()


class Kernel(Options):
    """V comes from the data's second moments. With `counts`, data that can be told as counts are used so."""

    solvable: ClassVar[bool] = True

    counts: bool = True

    @property
    def uses_counts(self) -> bool:
        return self.counts

    def obstacle(self, problem: Problem) -> str | None:
        if problem.n1 < problem.d:
            return f"The kernel score needs n1 ≥ d = {problem.d} to find the subspace, but n1={problem.n1}."
        return None

    def fit(self, data: PseudoLabelled, d: int, process: Process, streams: Streams) -> KernelScore:
        if self.counts and isinstance(data.unlabeled, CountedData):
            x, counts = data.unlabeled.tally()
        else:
            x = data.unlabeled.rows
            counts = np.ones(x.shape[:2])
        V, offset = _plane(x, counts, d)
        basis = reaching(V, offset)
        u = x @ V if basis is V else (x @ V @ V.mT + offset[:, None]) @ basis
        return KernelScore(basis, u, counts, data.reward(x), data.nu, process)


def _plane(x: Array, counts: Array, d: int) -> tuple[Array, Array]:
    """V and an offset (R, D) at right angles to it. The offset is 0, unless another fits clearly better."""
    total = counts.sum(axis=1)[:, None]
    mean, second = (counts[:, None] @ x)[:, 0] / total, x.mT @ (counts[..., None] * x)
    (spectrum, axes), centred = np.linalg.eigh(second), np.linalg.eigh(second - outer(total * mean, mean))
    missed, missed_if_centred = spectrum[:, :-d].sum(axis=1), centred[0][:, :-d].sum(axis=1)
    shifted = missed > 2 * missed_if_centred + 1e-14 * spectrum.sum(axis=1)
    V = np.where(shifted[:, None, None], centred[1], axes)[..., ::-1][..., :d]
    return V, shifted[:, None] * (mean - apply(V, apply(V.mT, mean)))
