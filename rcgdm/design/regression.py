"""Step 1 of Algorithm 1 for users' tables: a Gaussian process, which knows what it does not know."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, ndtri
from scipy.stats import rankdata

from rcgdm.arrays import Array
from rcgdm.design.encoding import Encoding
from rcgdm.design.features import Features, features_for
from rcgdm.design.kernel import LEAST_NOISE, Basis, Evidence, Observations, Prior, fit_prior, inverse
from rcgdm.rewards.linear import bradley_terry
from rcgdm.streams import Streams

CENTRES = 640  # up to this many rows the process is exact
MOST_ROWS = 65_536  # more would barely move a few thousand weights
MOST_CENSORED_ROWS = 16_384  # these take several passes
NETWORK_FROM = 256  # rows, and 16 for each coordinate
OWN_ROWS_FROM = 8192  # from this many, the network and the process each get rows of their own


def _chunks(x: Array) -> Iterator[Array]:
    return (x[start : start + 512].astype(float) for start in range(0, len(x), 512))


@dataclass(frozen=True)
class Posterior:
    """f(x) = φ(x)ᵀw with Gaussian w, plus the part of the Matérn kernel that φ misses."""

    basis: Basis
    weights: Array
    covariance: Array
    height: float  # the Matérn kernel's variance
    noise: float  # the variance of one measurement

    def mean(self, x: Array) -> Array:
        """The mean of f at designs (n, D), which is far cheaper than its variance."""
        return np.concatenate([self.basis.times(part, self.weights) for part in _chunks(x)])

    def moments(self, x: Array) -> tuple[Array, Array]:
        """The mean and variance of f at designs (n, D)."""
        means, variances = [], []
        for phi in map(self.basis, _chunks(x)):
            missed = 1 - np.sum(phi[:, : self.basis.whitening.shape[1]] ** 2, axis=1)
            means.append(phi @ self.weights)
            variances.append(np.sum(phi @ self.covariance * phi, axis=1) + self.height * missed.clip(0))
        return np.concatenate(means), np.concatenate(variances).clip(0)


@dataclass(frozen=True)
class GaussianProcess:
    """Labels should be standardised, and those at or below `floor` are censored."""

    encoding: Encoding
    device: str = "cpu"
    floor: float | None = None

    def prior(self, rows: Array, features: Features | None = None) -> Prior:
        """The kernel that suits rows (n, D + 1) that end in their label."""
        rows = rows.astype(float)
        evidence = Evidence(rows[:, :-1], features or features_for(self.encoding), self.encoding, None)
        return fit_prior(evidence, Observations.of(rows[:, -1], self.floor))

    def regress(self, rows: Array, streams: Streams) -> Posterior:
        """The posterior, from rows (n, D + 1) that end in their label."""
        n, D = len(rows), rows.shape[1] - 1
        order, features = streams.generators("order")[0].permutation(n), features_for(self.encoding)
        if 4 <= D <= n / 16 and n >= NETWORK_FROM and not features.motifs:
            from rcgdm.design.networks import with_network  # torch is slow to import

            # The network's output is of use only on other rows: on its own, overfitting looks like skill.
            split = n >= OWN_ROWS_FROM
            order, own = np.split(order, [min(n // 2, MOST_ROWS)]) if split else (order, order)
            features = with_network(features, rows[None, own], split, streams.within("network"), self.device)
        if self.floor is not None and n > CENTRES:
            order = _live_rows_early(order, ~Observations.of(rows[order, -1], self.floor).censored)
        rows = rows[order[: MOST_ROWS if self.floor is None else MOST_CENSORED_ROWS]]
        centres = np.unique(rows[:CENTRES], axis=0)  # a row entered twice would deny all noise
        prior = self.prior(centres, features)
        x, labels = rows[:, :-1], Observations.of(rows[:, -1].astype(float), self.floor)
        if self.floor is None:
            return solve(prior, x, labels)
        posterior = solve(prior, centres[:, :-1], prior.observations)
        labels = replace(labels, extra_variance=np.where(labels.censored, np.inf, 0))
        for _ in range(3 if n > CENTRES else 0):  # each of many rows barely moves its own prediction
            mean, variance = posterior.moments(x)
            labels = labels.updated(mean, variance + posterior.noise, prior.noise)
            posterior = solve(prior, x, labels)
        return posterior

    def rank(self, winners: Array, losers: Array, streams: Streams) -> Posterior:
        """The posterior, from the designs (n, D) that won and those that lost."""
        some = streams.generators("order")[0].permutation(len(winners))[:CENTRES]
        both = np.concatenate([winners[some], losers[some]], dtype=float)
        points, index = np.unique(both, axis=0, return_inverse=True)
        evidence = Evidence(points, features_for(self.encoding), self.encoding, index.reshape(2, -1).T)
        # A win taken as a noisy difference of 1 is enough to find the kernel's shape.
        return _bradley_terry(fit_prior(evidence, Observations.of(np.ones(len(some)))), winners, losers)


def normal_scores(y: Array) -> Array:
    """Labels that keep only the order of these, so that no single row outweighs the others."""
    return ndtri((rankdata(y) - 0.5) / len(y))


def _live_rows_early(order: Array, live: Array) -> Array:
    """Live and censored rows in turn, since a random few of a mostly dead table would miss what matters."""
    place = np.where(live, np.cumsum(live), np.cumsum(~live))
    return order[np.argsort(place, kind="stable")]


def solve(prior: Prior, x: Array, observations: Observations) -> Posterior:
    """Bayesian linear regression on the prior's basis."""
    weight = prior.noise / (prior.noise + observations.extra_variance)
    gram = np.zeros((prior.sizes.sum() + 1,) * 2)
    for rows, y, share in zip(*map(_chunks, (x, observations.y, weight)), strict=True):
        both = np.column_stack([prior.basis(rows), y]) * np.sqrt(share[:, None])
        gram += both.T @ both
    gram, moment, total = gram[:-1, :-1], gram[:-1, -1], gram[-1, -1]
    variances, noise, starts = prior.variances, prior.noise, np.cumsum(prior.sizes) - prior.sizes
    # The prior saw only the centres. MacKay's updates let the other rows correct its variances.
    for rounds_left in reversed(range(5 if len(x) > CENTRES else 1)):
        scale = np.sqrt(np.repeat(variances, prior.sizes))
        shrunk, _ = inverse(gram * np.outer(scale, scale / noise) + np.eye(len(gram)))
        weights = scale * (shrunk @ (scale * moment)) / noise
        if rounds_left:
            freedom = np.add.reduceat(1 - shrunk.diagonal(), starts).clip(1e-9)
            variances = (np.add.reduceat(weights**2, starts) / freedom).clip(1e-12, 1e3)
            misfit = total - 2 * weights @ moment + weights @ gram @ weights
            noise = max(misfit / max(weight.sum() - freedom.sum(), weight.sum() / 4), LEAST_NOISE)
    return Posterior(prior.basis, weights, shrunk * np.outer(scale, scale), float(variances[0]), float(noise))


def _bradley_terry(prior: Prior, winners: Array, losers: Array) -> Posterior:
    """Bradley–Terry, with Laplace's approximation for the covariance and MacKay's for the ridge."""
    scale = np.sqrt(np.repeat(prior.variances, prior.sizes))
    pairs = zip(_chunks(winners), _chunks(losers), strict=True)
    differences = np.vstack([(prior.basis(won) - prior.basis(lost)) * scale for won, lost in pairs])
    ridge = prior.noise**2 / 4  # log odds are 2f / noise if the outcome ±1 is f plus Gaussian noise
    for rounds_left in reversed(range(3)):
        ridge = float(np.clip(ridge, 1e-3, 1e3))
        weights = bradley_terry(differences, ridge)
        chance = expit(differences @ weights)
        weighted = differences * np.sqrt(chance * (1 - chance))[:, None]
        covariance, _ = inverse(weighted.T @ weighted + ridge * np.eye(len(weights)))
        if rounds_left:
            ridge = np.sum(1 - ridge * covariance.diagonal()) / (weights @ weights + 1e-12)
    height = float(prior.variances[0] / ridge)
    return Posterior(prior.basis, scale * weights, covariance * np.outer(scale, scale), height, 0.0)
