"""The two forms that a law of designs takes: exact Gaussian moments, or samples."""

from dataclasses import dataclass

import numpy as np

from rcgdm.arrays import Array, apply
from rcgdm.streams import Streams


@dataclass(frozen=True)
class Samples:
    x: Array  # (R, n, D)
    weights: Array | None = None  # (R, n), summing to 1; equal if absent


@dataclass(frozen=True)
class Gaussian:
    """x = V u + √floor · ε⊥, with u ~ N(mean, cov) and ε⊥ standard normal off the span of V."""

    V: Array  # (R, D, k), orthonormal columns
    mean: Array  # (R, k)
    cov: Array  # (R, k, k)
    floor: float = 0.0

    def diffused(self, m: float, h: float) -> "Gaussian":
        """The law of m x + √h ε."""
        cov = m**2 * self.cov + h * np.eye(self.V.shape[-1])
        return Gaussian(self.V, m * self.mean, cov, m**2 * self.floor + h)

    def sample(self, n: int, streams: Streams) -> Samples:
        variances, axes = np.linalg.eigh(self.cov)
        spread = (axes * np.sqrt(variances.clip(0))[:, None]) @ axes.mT
        noise = streams.normal("gaussian", n, self.V.shape[1])
        on_span = noise @ self.V @ (spread - np.sqrt(self.floor) * np.eye(self.V.shape[-1])) @ self.V.mT
        return Samples(apply(self.V, self.mean)[:, None] + on_span + np.sqrt(self.floor) * noise)


Law = Gaussian | Samples
