"""A ReLU network with one random hidden layer, whose last layer is solved exactly."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field, PositiveFloat

from rcgdm.arrays import Array, principal_directions
from rcgdm.data import Labels, Preferences
from rcgdm.declarations import Problem
from rcgdm.options import Options
from rcgdm.rewards.linear import bradley_terry
from rcgdm.streams import Streams

MAX_WIDTH = 8192


def cells(n: int, d: int, smoothness: float) -> float:
    """n^(d/(2α+d)): how many parameters balance bias against variance for an α-smooth function."""
    return n ** (d / (2 * smoothness + d))


def random_kinks(labels: Labels | Preferences, d: int, width: int, streams: Streams) -> Array:
    """(R, D + 1, width + 1) weights and biases. Each kink passes through a labelled design, in their span.

    The last unit is the constant.
    """
    x = labels.x if isinstance(labels, Labels) else labels.winners
    span = principal_directions(labels.design_root, d)
    directions = streams.normal("directions", width, span.shape[-1]) @ span.mT
    directions /= np.linalg.norm(directions, axis=-1, keepdims=True)
    chosen = np.stack(
        [g.permutation(labels.n)[np.arange(width) % labels.n] for g in streams.generators("kinks")]
    )
    biases = -np.sum(directions * np.take_along_axis(x, chosen[..., None], axis=1), axis=-1, keepdims=True)
    kinks = np.pad(np.concatenate([directions, biases], axis=-1), ((0, 0), (0, 1), (0, 0)))
    kinks[:, -1, -1] = 1
    return kinks.mT


def _features(x: Array, kinks: Array, rows: int) -> Iterator[Array]:
    """One replicate's hidden layer, some rows at a time."""
    for start in range(0, len(x), rows):
        part = x[start : start + rows]
        hidden = np.column_stack([part, np.ones(len(part))]) @ kinks
        yield np.maximum(hidden, 0, out=hidden)


class OneReplicate(NamedTuple):
    x: Array  # the designs, or the winners
    y: Array | None
    losers: Array | None


class RidgeFit(NamedTuple):
    weights: Array
    lam: float
    risk: float  # the estimate of the squared error that generalised cross-validation gives, up to a factor


@dataclass(frozen=True)
class FeatureReward:
    kinks: Array  # (R, D + 1, width)
    weights: Array  # (R, width)

    def __call__(self, x: Array) -> Array:
        rows = 2**16 // self.kinks.shape[-1]  # what fits in the cache
        return np.stack(
            [
                np.concatenate([hidden @ weights for hidden in _features(designs, kinks, rows)])
                for designs, kinks, weights in zip(x, self.kinks, self.weights, strict=True)
            ]
        )

    def on_device(self, x: Any) -> Any:
        kinks, weights = x.new_tensor(self.kinks), x.new_tensor(self.weights)
        return ((x @ kinks[:, :-1] + kinks[:, -1:]).relu() @ weights[..., None])[..., 0]


class ReluFeatures(Options):
    """The width grows as `width_for` says, unless it is given. Cross-validation chooses the ridge.

    The factor α/d spares features where each would carry little signal: on rough rewards in many dimensions.
    """

    smoothness: PositiveFloat = 2.0
    growth: PositiveFloat = 8.0
    max_width: int = Field(4096, ge=1, le=MAX_WIDTH)
    width: int | None = Field(None, ge=1, le=MAX_WIDTH)

    def width_for(self, n: int, d: int) -> int:
        # Straight pieces are accurate only to second order, so a smoother function needs more of them.
        size = self.smoothness / d * cells(n, d, self.smoothness) ** max(1, self.smoothness / 2)
        return self.width or min(16 + math.ceil(self.growth * size), self.max_width)

    def workspace(self, n: int, d: int, preferences: bool) -> int:
        """How many numbers its largest array holds: the Gram matrix, or all the pairs' features."""
        width = self.width_for(n, d)
        return width * max(width, n * preferences)

    def operations(self, problem: Problem) -> float:
        width = self.width_for(problem.n2, problem.d)
        return width**2 * (problem.n2 * (8 if problem.preferences else 1) + 10 * width)

    def fit(self, labels: Labels | Preferences, d: int, streams: Streams) -> FeatureReward:
        kinks = random_kinks(labels, d, self.width_for(labels.n, d), streams)
        weights = [
            _solve(own, own_kinks).weights for own, own_kinks in zip(_each(labels), kinks, strict=True)
        ]
        return FeatureReward(kinks, np.stack(weights))


class AdaptiveFeatures(Options):
    """It is never told α. The width doubles until cross-validation has twice failed to improve."""

    max_width: int = Field(4096, ge=16, le=MAX_WIDTH)

    def widest_for(self, n: int) -> int:
        return min(max(n // 4, 16), self.max_width)

    def workspace(self, n: int, d: int, preferences: bool) -> int:
        width = self.widest_for(n)
        return width * max(width, n * preferences)

    def fit(self, labels: Labels | Preferences, d: int, streams: Streams) -> FeatureReward:
        kinks = random_kinks(labels, d, self.widest_for(labels.n), streams)
        chosen = [self._search(own, own_kinks) for own, own_kinks in zip(_each(labels), kinks, strict=True)]
        widest = max(map(len, chosen))
        weights = [np.pad(own, (widest - len(own), 0)) for own in chosen]
        return FeatureReward(kinks[..., -widest:], np.stack(weights))

    def _search(self, labels: OneReplicate, kinks: Array) -> Array:
        """The weights of the last so many kinks, which include the constant."""
        best, failures, width = _solve(labels, kinks[:, -17:]), 0, 16
        while failures < 2 and width + 1 < kinks.shape[1]:
            width *= 2
            fit = _solve(labels, kinks[:, -width - 1 :])
            # A gain of less than about two parameters' worth is chance, and would keep the search going.
            if fit.risk < best.risk * (1 - 4 / len(labels.x)):
                best, failures = fit, 0
            else:
                failures += 1
        return best.weights


def _each(labels: Labels | Preferences) -> list[OneReplicate]:
    if isinstance(labels, Labels):
        return [OneReplicate(x, y, None) for x, y in zip(labels.x, labels.y, strict=True)]
    return [OneReplicate(won, None, lost) for won, lost in zip(labels.winners, labels.losers, strict=True)]


def _solve(labels: OneReplicate, kinks: Array) -> RidgeFit:
    if labels.y is not None:
        return _regress(labels.x, labels.y, kinks)
    assert labels.losers is not None
    return _rank(labels.x, labels.losers, kinks)


def _regress(x: Array, y: Array, kinks: Array) -> RidgeFit:
    rows, width = 2048, kinks.shape[1]
    gram, moment = np.zeros((width, width)), np.zeros(width)
    for i, hidden in enumerate(_features(x, kinks, rows)):
        gram += hidden.T @ hidden
        moment += y[i * rows : (i + 1) * rows] @ hidden
    return cross_validated_ridge(gram, moment, float(y @ y), len(y))


def _rank(winners: Array, losers: Array, kinks: Array) -> RidgeFit:
    n = len(winners)
    differences = next(_features(winners, kinks, n)) - next(_features(losers, kinks, n))
    # Near zero the Bradley–Terry loss is a quarter of least squares on the label 2, which sets the ridge.
    ridge = cross_validated_ridge(differences.T @ differences, 2 * differences.sum(axis=0), 4.0 * n, n)
    return ridge._replace(weights=bradley_terry(differences, ridge.lam / 4))


def cross_validated_ridge(gram: Array, moment: Array, total: float, n: int) -> RidgeFit:
    """The ridge solution whose λ is chosen by generalised cross-validation, from ΦᵀΦ, Φᵀy and yᵀy."""
    spectrum, axes = np.linalg.eigh(gram)
    spectrum, projected = spectrum.clip(0), moment @ axes
    lams = spectrum[-1] * np.logspace(-13, 0, 66)[:, None]
    residual = total - np.sum(projected**2 * (spectrum + 2 * lams) / (spectrum + lams) ** 2, axis=1)
    # Counting each degree of freedom 1.4 times stops the rare, wild undersmoothing of plain GCV.
    freedom = n - 1.4 * np.sum(spectrum / (spectrum + lams), axis=1)
    risks = np.where(freedom > 0, residual / freedom**2, np.inf)
    lam = lams[risks.argmin(), 0]
    return RidgeFit(axes @ (projected / (spectrum + lam)), float(lam), float(risks.min()))
