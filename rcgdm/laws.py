"""The forms that a law of designs takes. Each can give n equally weighted designs, of shape (R, n, D)."""

from dataclasses import dataclass

import numpy as np

from rcgdm.arrays import Array, apply
from rcgdm.streams import Streams


@dataclass(frozen=True)
class Samples:
    """Designs that were drawn from the law, or that stand for it through their weights."""

    x: Array  # (R, n, D)
    weights: Array | None = None  # (R, n), summing to 1; equal if absent
    evaluations: Array | None = None  # (R,): of the score for each design, if they were counted

    def sample(self, n: int, streams: Streams) -> Array:
        R, count, _ = self.x.shape
        if self.weights is None and n <= count:
            return self.x[:, :n].copy()
        weights = np.full((R, count), 1 / count) if self.weights is None else self.weights
        return _choose(self.x, weights, n, streams)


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

    def along(self, axes: Array) -> tuple[Array, Array]:
        """The mean (R, j) and covariance (R, j, j) of axesᵀx, for orthonormal axes (R, D, j)."""
        overlap = axes.mT @ self.V
        missed = np.eye(axes.shape[-1]) - overlap @ overlap.mT
        return apply(overlap, self.mean), overlap @ self.cov @ overlap.mT + self.floor * missed

    def sample(self, n: int, streams: Streams) -> Array:
        variances, axes = np.linalg.eigh(self.cov)
        root = (axes * np.sqrt(variances.clip(0))[:, None]) @ axes.mT
        noise = streams.normal("gaussian", n, self.V.shape[1])
        on_span = noise @ self.V @ (root - np.sqrt(self.floor) * np.eye(self.V.shape[-1])) @ self.V.mT
        return apply(self.V, self.mean)[:, None] + on_span + np.sqrt(self.floor) * noise


@dataclass(frozen=True)
class Mixture:
    """x = V u + √floor · ε⊥, where u is one of the weighted centres plus N(0, variance · I)."""

    V: Array  # (R, D, k), orthonormal columns
    centres: Array  # (R, n, k)
    weights: Array  # (R, n), summing to 1
    variance: float = 0.0
    floor: float = 0.0

    def diffused(self, m: float, h: float) -> "Mixture":
        """The law of m x + √h ε."""
        return Mixture(
            self.V, m * self.centres, self.weights, m**2 * self.variance + h, m**2 * self.floor + h
        )

    def moments(self) -> Gaussian:
        """The Gaussian with the same mean and covariance."""
        mean = (self.weights[:, None] @ self.centres)[:, 0]
        centred = self.centres - mean[:, None]
        cov = centred.mT @ (self.weights[..., None] * centred) + self.variance * np.eye(mean.shape[-1])
        return Gaussian(self.V, mean, cov, self.floor)

    def sample(self, n: int, streams: Streams) -> Array:
        noise = streams.normal("gaussian", n, self.V.shape[1])
        u = _choose(self.centres, self.weights, n, streams)
        u += (np.sqrt(self.variance) - np.sqrt(self.floor)) * (noise @ self.V)
        return u @ self.V.mT + np.sqrt(self.floor) * noise


Law = Gaussian | Mixture | Samples


def _choose(points: Array, weights: Array, n: int, streams: Streams) -> Array:
    """n independent draws from each replicate's weighted points."""
    chosen = []
    for own, total, generator in zip(
        points, weights.cumsum(axis=1), streams.generators("choice"), strict=True
    ):
        chosen.append(own[np.searchsorted(total[:-1], generator.random(n) * total[-1])])
    return np.stack(chosen)
