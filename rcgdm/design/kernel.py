"""The reward's prior: a Matérn kernel plus blocks of features, with scales chosen by the evidence."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.optimize
import scipy.sparse

from rcgdm.arrays import Array
from rcgdm.design.features import Features

QUIETEST = 1e-5  # the least noise variance, as a share of the reward's


def matern(a: Array, b: Array) -> tuple[Array, Array]:
    """The Matérn-5/2 kernel between rows, and −2 times its derivative in the squared distance."""
    r = np.sum(a**2, axis=1)[:, None] + np.sum(b**2, axis=1) - 2 * a @ b.T
    r = np.sqrt(5 * r.clip(0))
    decay = np.exp(-r)
    slope = (1 + r) * decay
    return slope + r * r * decay / 3, slope * (5 / 3)


def inverse(matrix: Array) -> tuple[Array, float]:
    """The inverse of a positive definite matrix, and the logarithm of the matrix's determinant."""
    factor = scipy.linalg.cholesky(matrix, lower=True, check_finite=False)
    lower = scipy.linalg.lapack.dpotri(factor, lower=True)[0]
    return lower + np.tril(lower, -1).T, 2 * np.log(factor.diagonal()).sum()


@dataclass(frozen=True)
class Basis:
    """φ(x), whose inner products are the kernel: exactly if one of the two points is a centre."""

    features: Features
    means: Array  # of the explicit features
    sharpness: Array  # for each coordinate, one over the length scale
    centres: Array  # (m, coordinates)
    whitening: Array  # (m, rank)

    def __call__(self, x: Array) -> Array:
        """The Matérn part, then the explicit blocks, then a constant."""
        return np.hstack([self._near(x) @ self.whitening, self._explicit(x)])

    def times(self, x: Array, weights: Array) -> Array:
        """φ(x) @ weights, without the cost of whitening every row."""
        near, explicit = np.split(weights, [self.whitening.shape[1]])
        return self._near(x) @ (self.whitening @ near) + self._explicit(x) @ explicit

    def _near(self, x: Array) -> Array:
        return matern(self.features.coordinates(x) * self.sharpness, self.centres * self.sharpness)[0]

    def _explicit(self, x: Array) -> Array:
        return np.hstack([*self.features(x), np.ones((len(x), 1))]) - np.append(self.means, 0)


@dataclass(frozen=True)
class Prior:
    basis: Basis
    sizes: Array  # how many features each block has
    variances: Array  # of one weight in each block
    noise: float


def fit_prior(
    points: Array, seen: scipy.sparse.csr_array, y: Array, features: Features, widths: Array
) -> Prior:
    """The most probable kernel, given that y = seen @ f(points) + noise.

    `seen` picks one point for a label, and takes the difference of two for a preference.
    The coordinates of one slot, which `widths` counts, share a length scale.
    """
    blocks = features(points)
    centred = [block - block.mean(axis=0) for block in blocks]
    powers = np.array([np.sum(block**2) / len(block) or 1 for block in centred])
    grams = [(part := seen @ block) @ part.T / power for block, power in zip(centred, powers, strict=True)]
    level = np.outer(seen.sum(axis=1), seen.sum(axis=1))
    points, slots = features.coordinates(points), len(widths)
    widths = np.pad(widths, (0, points.shape[1] - widths.sum()), constant_values=1)
    P, starts = len(widths), np.cumsum(widths) - widths
    # Log-normal priors on the length scales, which grow like distances do, then on the variances.
    guess = np.log([*np.full(P, 1.5 * np.sqrt(P)), 0.5, *np.full(len(grams), 0.1), 0.05])
    if P > slots:  # the network's few coordinates should carry the reward, and leave little to the columns
        guess[:P] += np.where(np.arange(P) < slots, np.log(4), np.log((P - slots) / P) / 2)
    doubt = np.array([*np.full(P, 1.0), *np.full(len(grams) + 2, 2.0)])

    def loss(logs: Array) -> tuple[float, Array]:
        lengths, (height, *heights, noise) = np.exp(logs[:P]), np.exp(logs[P:])
        scaled = points / np.repeat(lengths, widths)
        kernel, slope = matern(scaled, scaled)
        parts = [height * (seen @ (seen @ kernel).T), *map(np.multiply, heights, grams)]
        precision, log_determinant = inverse(sum(parts) + level + noise * np.eye(len(y)))
        alpha = precision @ y
        pull = precision - np.outer(alpha, alpha)  # the loss's derivative in the covariance
        weights = height * slope * (seen.T @ (seen.T @ pull).T)
        stretch = 2 * (weights.sum(axis=1) @ scaled**2 - np.sum(scaled * (weights @ scaled), axis=0))
        gradient = [
            *np.add.reduceat(stretch, starts),
            *(np.vdot(pull, p) for p in parts),
            noise * pull.trace(),
        ]
        z = (logs - guess) / doubt
        return y @ alpha + log_determinant + z @ z, np.array(gradient) + 2 * z / doubt

    limits = [(-4.0, 8.0)] * P + [(-14.0, 6.0)] * (len(grams) + 1) + [(np.log(QUIETEST), 2.0)]
    options = {"maxiter": 40, "ftol": 1e-4}
    best = np.exp(scipy.optimize.minimize(loss, guess, jac=True, bounds=limits, options=options).x)
    sharpness = 1 / np.repeat(best[:P], widths)
    spectrum, axes = np.linalg.eigh(matern(points * sharpness, points * sharpness)[0])
    kept = spectrum > 1e-10 * spectrum[-1]
    means = np.concatenate([block.mean(axis=0) for block in blocks])
    basis = Basis(features, means, sharpness, points, axes[:, kept] / np.sqrt(spectrum[kept]))
    sizes = np.array([kept.sum(), *(block.shape[1] for block in blocks), 1])
    return Prior(basis, sizes, np.array([best[P], *best[P + 1 : -1] / powers, 1]), best[-1])
