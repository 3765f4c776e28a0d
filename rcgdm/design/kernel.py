"""The reward's prior: a Matérn kernel plus blocks of features, with scales chosen by the evidence."""

import math
from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.sparse
import scipy.special

from rcgdm.arrays import Array
from rcgdm.design.encoding import Encoding
from rcgdm.design.features import Features

LEAST_NOISE = 1e-5  # as a share of the reward's variance
# How far a slot's log length scale is expected to stray from the shared one. A few rows for each level of a
# category say little about its own scale, and fitting one freely lost yield on reaction screens.
NUMBER_SPREAD, CATEGORY_SPREAD = 0.8, 0.3
DAMPING = 0.7  # all rows are updated at once, which overshoots without it


@dataclass(frozen=True)
class Observations:
    """Labels, of which some say only "at or below the floor", as a dead variant or a failed reaction does.

    Expectation propagation replaces each of those by a Gaussian stand-in: a value, and a variance on top of
    the measurement's noise. Ordinary regression on the stand-ins then approximates the censored likelihood.
    """

    y: Array  # (n,): the label, or its stand-in
    extra_variance: Array  # (n,): zero for a label that is not censored
    censored: Array  # (n,)
    floor: float

    @classmethod
    def of(cls, y: Array, floor: float | None = None) -> "Observations":
        if floor is None:
            return cls(y, np.zeros(len(y)), np.zeros(len(y), bool), -np.inf)
        return cls(np.maximum(y, floor), np.zeros(len(y)), y <= floor + 1e-5, floor)

    def updated(self, mean: Array, variance: Array, noise: float) -> "Observations":
        """Better stand-ins, given the mean and variance of each label as the other rows predict it."""
        std = np.sqrt(variance)
        z = (self.floor - mean) / std
        hazard = np.sqrt(2 / np.pi) / scipy.special.erfcx(-z.clip(-30, 20) / np.sqrt(2))  # φ(z) / Φ(z)
        # Learning that the label lies below the floor removes this share of its variance.
        removed = (hazard * (hazard + z.clip(-30, 20))).clip(1e-6, 1 - 1e-6)
        new_y = mean - std * hazard / removed
        new_precision = DAMPING / (variance * (1 - removed) / removed + noise)
        old_precision = (1 - DAMPING) / (self.extra_variance + noise)
        precision = old_precision + new_precision
        return Observations(
            np.where(self.censored, (old_precision * self.y + new_precision * new_y) / precision, self.y),
            np.where(self.censored, 1 / precision - noise, 0),
            self.censored,
            self.floor,
        )


def _distances(a: Array, b: Array) -> Array:
    """Between the rows of a and the rows of b, times the √5 of the Matérn-5/2 kernel."""
    squared = np.sum(a**2, axis=1)[:, None] + np.sum(b**2, axis=1) - 2 * a @ b.T
    return np.sqrt(5 * squared.clip(0))


def _matern(r: Array) -> Array:
    return (1 + r + r * r / 3) * np.exp(-r)


def inverse(matrix: Array) -> tuple[Array, float]:
    """The inverse of a positive definite matrix, and the logarithm of its determinant."""
    factor = scipy.linalg.cholesky(matrix, lower=True, check_finite=False)
    lower = scipy.linalg.lapack.dpotri(factor, lower=True)[0]
    return lower + np.tril(lower, -1).T, 2 * float(np.log(factor.diagonal()).sum())


@dataclass(frozen=True)
class Basis:
    """φ(x), whose inner products are the kernel: exactly if one of the two points is a centre."""

    features: Features
    means: Array  # of the explicit features
    length_scales: Array  # (coordinates,)
    centres: Array  # (m, coordinates)
    whitening: Array  # (m, rank)

    def __call__(self, x: Array) -> Array:
        """The Matérn part, then the explicit blocks, then a constant."""
        return np.hstack([self._kernel(x) @ self.whitening, self._explicit(x)])

    def times(self, x: Array, weights: Array) -> Array:
        """φ(x) @ weights, without the cost of whitening every row."""
        kernel, explicit = np.split(weights, [self.whitening.shape[1]])
        return self._kernel(x) @ (self.whitening @ kernel) + self._explicit(x) @ explicit

    def _kernel(self, x: Array) -> Array:
        points = self.features.coordinates(x)
        return _matern(_distances(points / self.length_scales, self.centres / self.length_scales))

    def _explicit(self, x: Array) -> Array:
        return np.hstack([*self.features(x), np.ones((len(x), 1))]) - np.append(self.means, 0)


@dataclass(frozen=True)
class Prior:
    basis: Basis
    sizes: Array  # how many features each block has
    variances: Array  # of one weight in each block
    noise: float
    observations: Observations  # of the rows that the prior was fitted to
    covariance: Array  # of their labels
    left_out: tuple[Array, Array]  # the mean and variance of each label, given the others


class Evidence:
    """The probability of the labels, as a function of the logarithms of the kernel's parameters.

    These are, in order: a length scale for each slot and learned coordinate, a factor that all of them share,
    the variances of the Matérn kernel and of each block of features, and the variance of the noise.
    With `pairs` (n, 2), a label is the difference between the rewards of two points.
    """

    def __init__(self, points: Array, features: Features, encoding: Encoding, pairs: Array | None) -> None:
        self.features, self.points, blocks = features, features.coordinates(points), features(points)
        self.means = [block.mean(axis=0) for block in blocks]
        centred = [block - mean for block, mean in zip(blocks, self.means, strict=True)]
        self.powers = np.array([np.sum(block**2) / len(block) or 1 for block in centred])
        self.grams = [block @ block.T / power for block, power in zip(centred, self.powers, strict=True)]
        each = scipy.sparse.eye_array(len(points), format="csr")
        self.contrasts = None if pairs is None else each[pairs[:, 0]] - each[pairs[:, 1]]

        slots, learned = len(encoding.widths), self.points.shape[1] - int(encoding.widths.sum())
        self.scales = P = slots + learned
        self.scale_of = np.repeat(np.arange(P), [*encoding.widths, *[1] * learned])
        # The parameters have log-normal priors. Length scales grow as distances do, with the root of P.
        self.guess = np.log([*[1.5 * math.sqrt(P)] * P, 1, 0.5, *[0.1] * len(blocks), 0.05])
        if learned:  # the network's few coordinates should carry the reward, and leave little to the columns
            self.guess[:P] += np.where(np.arange(P) < slots, np.log(4), np.log(learned / P) / 2)
        own = [CATEGORY_SPREAD if column.role == "category" else NUMBER_SPREAD for column in encoding.slots]
        self.spread = np.array([*own, *[1.0] * learned, 1.0, *[2.0] * (len(blocks) + 2)])

    def length_scales(self, logs: Array) -> Array:
        return np.exp(logs[self.scale_of] + logs[self.scales])

    def parts(self, logs: Array) -> tuple[Array, Array, list[Array], Array]:
        """The scaled points, their distances, the kernel's terms, and the covariance of the noisy labels."""
        *heights, noise = np.exp(logs[self.scales + 1 :])
        scaled = self.points / self.length_scales(logs)
        r = _distances(scaled, scaled)
        terms = [height * gram for height, gram in zip(heights, [_matern(r), *self.grams], strict=True)]
        K = sum(terms, np.ones(1))  # the 1 is the variance of the mean reward
        if self.contrasts is not None:
            K = self.contrasts @ (self.contrasts @ K).T
        return scaled, r, terms, K + noise * np.eye(len(K))

    def loss(self, z: Array, observations: Observations) -> tuple[float, Array]:
        """−2 log posterior and its gradient, where z counts prior standard deviations from the guess."""
        logs = self.guess + self.spread * z
        scaled, r, terms, K = self.parts(logs)
        precision, log_determinant = inverse(K + np.diag(observations.extra_variance))
        alpha = precision @ observations.y
        W = precision - np.outer(alpha, alpha)  # the derivative in K
        by_noise = np.exp(logs[-1]) * np.trace(W)
        if self.contrasts is not None:
            W = self.contrasts.T @ (self.contrasts.T @ W).T
        B = W * (1 + r) * np.exp(logs[self.scales + 1] - r) * 10 / 3
        by_scale = np.bincount(self.scale_of, B.sum(axis=1) @ scaled**2 - np.sum(B @ scaled * scaled, axis=0))
        gradient = np.r_[by_scale, by_scale.sum(), [np.vdot(W, term) for term in terms], by_noise]
        return alpha @ observations.y + log_determinant + z @ z, self.spread * gradient + 2 * z

    def maximise(self, observations: Observations, start: Array) -> Array:
        limits = [(-3.0, 7.0)] * self.scales + [(-2.0, 2.0)] + [(-14.0, 6.0)] * (len(self.grams) + 1)
        bounds = (np.array([*limits, (np.log(LEAST_NOISE), 2.0)]).T - self.guess) / self.spread
        options = {"maxiter": 30, "ftol": 1e-4}
        z = (start - self.guess) / self.spread
        best = scipy.optimize.minimize(
            self.loss, z, (observations,), jac=True, bounds=bounds.T, options=options
        )
        return self.guess + self.spread * best.x

    def basis(self, logs: Array) -> Basis:
        spectrum, axes = np.linalg.eigh(_matern(self.parts(logs)[1]))
        kept = spectrum > 1e-10 * spectrum[-1]
        whitening, means = axes[:, kept] / np.sqrt(spectrum[kept]), np.concatenate(self.means)
        return Basis(self.features, means, self.length_scales(logs), self.points, whitening)


def fit_prior(evidence: Evidence, observations: Observations) -> Prior:
    """The most probable kernel. Stand-ins for censored labels depend on it, so the two take turns."""
    logs, censored = evidence.guess, observations.censored.any()
    for _ in range(3 if censored else 1):
        logs = evidence.maximise(observations, logs)
        height, *heights, noise = np.exp(logs[evidence.scales + 1 :]).tolist()
        covariance = evidence.parts(logs)[-1]
        for _ in range(5 if censored else 0):
            observations = observations.updated(*_left_out(covariance, observations), noise)
    basis = evidence.basis(logs)
    sizes = np.array([basis.whitening.shape[1], *map(len, evidence.means), 1])
    variances = np.array([height, *heights / evidence.powers, 1])
    return Prior(
        basis, sizes, variances, noise, observations, covariance, _left_out(covariance, observations)
    )


def _left_out(covariance: Array, observations: Observations) -> tuple[Array, Array]:
    """The mean and variance of each label given all the others, which one inverse gives for every row."""
    precision, _ = inverse(covariance + np.diag(observations.extra_variance))
    variance = 1 / precision.diagonal()
    mean = observations.y - variance * (precision @ observations.y)
    return mean, (variance - observations.extra_variance).clip(LEAST_NOISE)
