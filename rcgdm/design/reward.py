"""Step 1 of Algorithm 1 for users' tables: a Gaussian process, which knows what it does not know."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse
from scipy.special import expit

from rcgdm.arrays import Array
from rcgdm.data import Labels, Preferences
from rcgdm.design.encoding import Encoding
from rcgdm.design.features import features_for, with_network
from rcgdm.design.kernel import QUIETEST, Basis, Prior, fit_prior, inverse
from rcgdm.rewards.linear import bradley_terry
from rcgdm.streams import Streams

CENTRES = 640  # up to this many rows the process is exact
MOST_ROWS = 65_536  # more would barely move a few thousand weights
NETWORK_FROM = 256  # rows, and 16 for each coordinate
OWN_ROWS_FROM = 8192


def _parts(x: Array) -> Iterator[Array]:
    return (x[start : start + 512].astype(float) for start in range(0, len(x), 512))


@dataclass(frozen=True)
class Posterior:
    """f(x) = φ(x)ᵀw with Gaussian w, plus the part of the Matérn kernel that φ misses."""

    basis: Basis
    weights: Array
    covariance: Array
    height: float  # the Matérn kernel's variance
    noise: float  # the variance of one measurement

    def __call__(self, x: Array) -> Array:
        return np.concatenate([self.basis.times(part, self.weights) for part in _parts(x[0])])[None]

    def moments(self, x: Array) -> tuple[Array, Array]:
        """The mean and variance of f at designs (n, D)."""
        means, variances = [], []
        for phi in map(self.basis, _parts(x)):
            missed = 1 - np.sum(phi[:, : self.basis.whitening.shape[1]] ** 2, axis=1)
            means.append(phi @ self.weights)
            variances.append(np.sum(phi @ self.covariance * phi, axis=1) + self.height * missed.clip(0))
        return np.concatenate(means), np.concatenate(variances).clip(0)


@dataclass(frozen=True)
class GaussianProcess:
    """A reward learner for one replicate. Real labels should be standardised."""

    encoding: Encoding
    device: str = "cpu"

    def fit(self, labels: Labels | Preferences, d: int, streams: Streams) -> Posterior:
        order = streams.generators("order")[0].permutation(labels.n)
        features, widths = features_for(self.encoding), self.encoding.widths
        if isinstance(labels, Preferences):
            winners, losers = labels.winners[0], labels.losers[0]
            some = np.concatenate([winners[order[:CENTRES]], losers[order[:CENTRES]]], dtype=float)
            points, index = np.unique(some, axis=0, return_inverse=True)
            won, lost = (scipy.sparse.eye_array(len(points), format="csr")[i] for i in index.reshape(2, -1))
            # A win taken as a noisy difference of 1 is enough to find the kernel's shape.
            return _rank(
                fit_prior(points, won - lost, np.ones(won.shape[0]), features, widths), winners, losers
            )
        if 4 <= widths.sum() <= labels.n / 16 and labels.n >= NETWORK_FROM and not features.motifs:
            # The network's output is of use only on other rows: on its own, overfitting looks like skill.
            split = labels.n >= OWN_ROWS_FROM
            order, own = np.split(order, [min(labels.n // 2, MOST_ROWS)]) if split else (order, order)
            features = with_network(
                features, labels.data.rows[:, own], split, streams.within("network"), self.device
            )
        rows = labels.data.rows[0, order[:MOST_ROWS]]
        some = np.unique(rows[:CENTRES], axis=0).astype(float)  # a row entered twice would deny all noise
        seen = scipy.sparse.eye_array(len(some), format="csr")
        return _regress(fit_prior(some[:, :-1], seen, some[:, -1], features, widths), rows)


def _regress(prior: Prior, rows: Array) -> Posterior:
    gram = np.zeros((prior.sizes.sum() + 1,) * 2)
    for start in range(0, len(rows), 4096):
        both = np.vstack(
            [np.hstack([prior.basis(p[:, :-1]), p[:, -1:]]) for p in _parts(rows[start:][:4096])]
        )
        gram += both.T @ both
    gram, moment, total = gram[:-1, :-1], gram[:-1, -1], gram[-1, -1]
    variances, noise, starts = prior.variances, prior.noise, np.cumsum(prior.sizes) - prior.sizes
    # The prior saw only the centres. MacKay's updates let the other rows correct its variances.
    for rounds_left in reversed(range(5 if len(rows) > CENTRES else 1)):
        scale = np.sqrt(np.repeat(variances, prior.sizes))
        shrunk = inverse(gram * np.outer(scale, scale / noise) + np.eye(len(gram)))[0]
        weights = scale * (shrunk @ (scale * moment)) / noise
        if rounds_left:
            freedom = np.add.reduceat(1 - shrunk.diagonal(), starts).clip(1e-9)
            variances = (np.add.reduceat(weights**2, starts) / freedom).clip(1e-12, 1e3)
            misfit = total - 2 * weights @ moment + weights @ gram @ weights
            noise = max(misfit / max(len(rows) - freedom.sum(), 1), QUIETEST)
    return Posterior(prior.basis, weights, shrunk * np.outer(scale, scale), float(variances[0]), float(noise))


def _rank(prior: Prior, winners: Array, losers: Array) -> Posterior:
    """Bradley–Terry, with Laplace's approximation for the covariance and MacKay's for the ridge."""
    scale = np.sqrt(np.repeat(prior.variances, prior.sizes))
    pairs = zip(_parts(winners), _parts(losers), strict=True)
    differences = np.vstack([(prior.basis(won) - prior.basis(lost)) * scale for won, lost in pairs])
    ridge = prior.noise**2 / 4  # log odds are 2f / noise if the outcome ±1 is f plus Gaussian noise
    for rounds_left in reversed(range(3)):
        ridge = float(np.clip(ridge, 1e-3, 1e3))
        weights = bradley_terry(differences, ridge)
        chance = expit(differences @ weights)
        weighted = differences * np.sqrt(chance * (1 - chance))[:, None]
        covariance = inverse(weighted.T @ weighted + ridge * np.eye(len(weights)))[0]
        if rounds_left:
            ridge = np.sum(1 - ridge * covariance.diagonal()) / (weights @ weights + 1e-12)
    height = float(prior.variances[0] / ridge)
    return Posterior(prior.basis, scale * weights, covariance * np.outer(scale, scale), height, 0.0)
