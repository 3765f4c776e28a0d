"""Means at K points, and intervals for any weighted sum of their logarithms.

A slope, an exponent of a joint fit and a ratio are all such sums. What differs is where the noise is learned:
from replicates, from standard errors that came with the means, or from the scatter of the means themselves.
Leading axes stack independent data sets, which is how the calibration judges thousands at once.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

NEIGHBOURS = 1 / 2  # the correlation of two squared errors, if one data set is half of the other
PRINTED = 1e-3  # the noise of an exact value that is printed to three digits
MIN_SMOOTH = 6  # fewer noisy points may all bend one way by chance


@dataclass(frozen=True)
class Estimate:
    """Values with their standard errors, and the degrees of freedom of Student's t."""

    value: np.ndarray
    error: np.ndarray
    freedom: np.ndarray

    def low(self, level: float = 0.95) -> np.ndarray:
        return self.value - self._reach(level)

    def high(self, level: float = 0.95) -> np.ndarray:
        return self.value + self._reach(level)

    def times(self, factor: float | np.ndarray) -> "Estimate":
        return Estimate(self.value * factor, self.error * np.abs(factor), self.freedom)

    def interval(self, scale: np.ufunc = np.positive, name: str = "value") -> dict[str, Any]:
        """The value and the ends of its 95% interval, for JSON. `scale=np.exp` undoes the logarithm."""
        with np.errstate(over="ignore"):
            ends = {name: self.value, "low": self.low(), "high": self.high()}
            return {key: plain(scale(end)) for key, end in ends.items()}

    def _reach(self, level: float) -> np.ndarray:
        return stdtrit(self.freedom, (1 + level) / 2) * self.error


class Means(ABC):
    """`each` is a special case of `estimate`, which needs no K by K matrix of weights."""

    mean: np.ndarray  # (..., K)
    counts: np.ndarray  # (K,), the runs behind each mean

    @abstractmethod
    def estimate(self, weights: np.ndarray) -> Estimate:
        """Weighted sums of the log means. The weights are (K,), or (K, J) for J sums."""

    def each(self) -> Estimate:
        """The log of each mean."""
        return self.estimate(np.eye(len(self.counts)))


class Replicated(Means):
    """Means over R replicates. A jackknife leaves each out whole, so one may share data across points."""

    def __init__(self, y: np.ndarray, present: np.ndarray) -> None:
        """`y` is (..., R, K), and 0 wherever `present`, which is (R, K), is false."""
        self.y, self.present = y, present
        self.counts = present.sum(axis=0)
        self.mean = (y / self.counts).sum(axis=-2)

    @cached_property
    def log_means(self) -> np.ndarray:
        """(..., 1 + R, K): the log of the mean over all replicates, then with each left out in turn."""
        mean = self.mean[..., None, :]
        with np.errstate(all="ignore"):
            # As a relative change, so that replicates which agree give an error of zero, not of rounding.
            change = np.log1p(self.present * (1 - self.y / mean) / (self.counts - 1))
            return np.log(mean) + np.concatenate([np.zeros_like(mean), change], axis=-2)

    def estimate(self, weights: np.ndarray) -> Estimate:
        return jackknife(self.log_means, weights, self.counts)

    def each(self) -> Estimate:
        return _from_left_out(self.log_means, self.counts - 1)


class Summarised(Means):
    """Means that are independent of each other, each with its standard error relative to the mean."""

    def __init__(self, mean: np.ndarray, error: np.ndarray, counts: np.ndarray) -> None:
        self.mean, self.variance, self.counts = mean, error**2, counts
        with np.errstate(all="ignore"):
            self.log_mean = np.log(mean)
            self.terms = self.variance**2 / (counts - 1)  # of the denominator in Satterthwaite's formula

    def estimate(self, weights: np.ndarray) -> Estimate:
        with np.errstate(invalid="ignore"):
            return self._sum(self.log_mean @ weights, self.variance @ weights**2, self.terms @ weights**4)

    def each(self) -> Estimate:
        return self._sum(self.log_mean, self.variance, self.terms)

    def _sum(self, value: np.ndarray, variance: np.ndarray, terms: np.ndarray) -> Estimate:
        """A sum of variances that were estimated apart has Satterthwaite's degrees of freedom."""
        with np.errstate(all="ignore"):
            return Estimate(value, np.sqrt(variance), np.where(variance > 0, variance**2 / terms, 1.0))


class Scattered(Summarised):
    """Means with no measure of their noise, which is taken from their scatter about a smooth fit.

    Runs at neighbouring sizes often share a seed or data. Their noise then moves together, so that it tilts
    the curve more than its scatter shows. A sum along one variable gets the larger of two errors: that for
    independent noise, and that for noise with a correlation of `NEIGHBOURS` between neighbours.
    """

    freedom: int
    correlated_variance: np.ndarray | None = None  # (...), of one mean

    @classmethod
    def about_fit(cls, log_x: np.ndarray, mean: np.ndarray, counts: np.ndarray) -> Self:
        """`log_x` is (K, variables). The fit is quadratic if K allows, so that a bend is no noise."""
        design = polynomial_terms(log_x, 2)
        if len(design) - np.linalg.matrix_rank(design) < 2:
            design = polynomial_terms(log_x, 1)
        with np.errstate(all="ignore"):
            squares = ((np.log(mean) - np.log(mean) @ np.linalg.pinv(design).T @ design.T) ** 2).sum(axis=-1)
            if log_x.shape[1] == 1 and len(log_x) >= 5:
                most = _noise_of_smooth(log_x[:, 0], np.log(mean))
                squares = np.minimum(squares, (len(log_x) - 3) * most**2)
        return cls.about(design, squares, mean, counts, is_curve=log_x.shape[1] == 1)

    @classmethod
    def about(
        cls, design: np.ndarray, squares: np.ndarray, mean: np.ndarray, counts: np.ndarray, is_curve: bool
    ) -> Self:
        """`squares` is the sum of the squared residuals that a fit with this design matrix leaves."""
        freedom = len(design) - int(np.linalg.matrix_rank(design))
        means = cls(mean, np.sqrt(squares[..., None] / (freedom or np.nan)) * np.ones(len(design)), counts)
        means.freedom = freedom
        if freedom and is_curve:
            # The fit absorbs more of such noise, so less of it is left in the residuals.
            absorbed = np.trace(np.linalg.pinv(design) @ _correlated(design))
            means.correlated_variance = squares / (len(design) - absorbed)
        return means

    def estimate(self, weights: np.ndarray) -> Estimate:
        independent = super().estimate(weights)
        if self.correlated_variance is None:
            return independent
        variance = np.multiply.outer(self.correlated_variance, (weights * _correlated(weights)).sum(axis=0))
        return replace(independent, error=np.maximum(independent.error, np.sqrt(variance)))

    def _sum(self, value: np.ndarray, variance: np.ndarray, terms: np.ndarray) -> Estimate:
        return Estimate(value, np.sqrt(variance), np.asarray(self.freedom))


def _noise_of_smooth(log_x: np.ndarray, log_mean: np.ndarray) -> np.ndarray:
    """A limit on the noise of a curve that is as smooth as a deterministic solver's, or else inf.

    Noise bends a curve both ways. So if it bends one way only, the noise is less than its least bend.
    And if its last bends shrink steadily to nearly nothing, as higher-order terms do, it is exact.
    """
    steps = np.diff(log_x)
    # How far each inner point lies below the straight line through its neighbours.
    bends = np.diff(np.diff(log_mean) / steps) / (1 / steps[1:] + 1 / steps[:-1])
    is_one_way = ((bends > -1e-12).all(axis=-1) | (bends < 1e-12).all(axis=-1)) & (len(log_x) >= MIN_SMOOTH)
    noise = np.where(is_one_way, abs(bends).min(axis=-1), np.inf)
    last = np.where(abs(bends[..., -4:]) < 4 * PRINTED, 0, bends[..., -4:])
    shrink = (abs(last[..., 1:]) <= abs(last[..., :-1]) / 1.7 + PRINTED).all(axis=-1)
    settles = shrink & (last.min(axis=-1) * last.max(axis=-1) >= 0) & (abs(last[..., -1]) < 20 * PRINTED)
    return np.where(settles & (abs(bends).max(axis=-1) > 10 * PRINTED), np.minimum(noise, PRINTED), noise)


def _correlated(values: np.ndarray) -> np.ndarray:
    """The product with the correlation matrix NEIGHBOURS^|i - j|, which is negligible beyond 20 steps."""
    product = values.astype(float)
    for lag in range(1, min(len(values), 21)):
        product[lag:] += NEIGHBOURS**lag * values[:-lag]
        product[:-lag] += NEIGHBOURS**lag * values[lag:]
    return product


class Combined(Means):
    """New means, whose logarithms are weighted sums of those of other means."""

    def __init__(self, parts: Means, weights: np.ndarray, counts: np.ndarray) -> None:
        self.parts, self.weights, self.counts = parts, weights, counts
        self.mean = np.exp(np.log(parts.mean) @ weights)

    def estimate(self, weights: np.ndarray) -> Estimate:
        return self.parts.estimate(self.weights @ weights)


def polynomial_terms(log_x: np.ndarray, degree: int) -> np.ndarray:
    """The design matrix of a polynomial of degree 1 or 2 in the centred columns of `log_x`."""
    centred = log_x - log_x.mean(axis=0)
    terms = [np.ones((len(log_x), 1)), centred]
    if degree == 2:
        first, second = np.triu_indices(log_x.shape[1])
        terms.append(centred[:, first] * centred[:, second])
    return np.hstack(terms)


def jackknife(samples: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> Estimate:
    """Estimate `samples @ weights`, where the samples are laid out as `Replicated.log_means`."""
    columns = weights.reshape(len(weights), -1)
    used, finite = columns != 0, np.isfinite(samples)
    sums = np.where(finite, samples, 0) @ columns
    if not finite.all():  # an undefined point spoils only the sums that use it
        sums[~finite @ used] = np.nan
    # With unequal replicates, the point that has fewest sets the degrees of freedom.
    freedom = np.where(used, counts[:, None], counts.max()).min(axis=0) - 1
    estimate = _from_left_out(sums, freedom)
    if weights.ndim == 1:
        return Estimate(estimate.value[..., 0], estimate.error[..., 0], freedom[0])
    return estimate


def _from_left_out(sums: np.ndarray, freedom: np.ndarray) -> Estimate:
    """`sums` is (..., 1 + R, J): the values from all replicates, then with each left out in turn."""
    replicates = sums.shape[-2] - 1
    with np.errstate(invalid="ignore"):
        error = np.sqrt((replicates - 1) * (sums[..., 1:, :] - sums[..., :1, :]).var(axis=-2))
    return Estimate(sums[..., 0, :], error, freedom)


def plain(values: ArrayLike) -> Any:
    """Numbers as JSON holds them: floats or lists of floats, with None where undefined."""
    array = np.asarray(values, dtype=float)
    return np.where(np.isfinite(array), array.astype(object), np.array(None)).tolist()
