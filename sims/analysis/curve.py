"""A measured curve, and its log-log slopes with intervals from a jackknife over whole replicates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from rcgdm.errors import InputError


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

    def _reach(self, level: float) -> np.ndarray:
        return stdtrit(self.freedom, (1 + level) / 2) * self.error


@dataclass(frozen=True)
class Curve:
    """A metric at K increasing sizes, over R replicates. Leading axes of y stack independent curves."""

    x: np.ndarray  # (K,)
    y: np.ndarray  # (..., R, K), and 0 where not present
    present: np.ndarray  # (R, K)

    @classmethod
    def from_rows(cls, x: ArrayLike, y: ArrayLike, replicate: ArrayLike) -> Self:
        sizes, column = np.unique(np.asarray(x, dtype=float), return_inverse=True)
        labels, row = np.unique(np.asarray(replicate).astype(str), return_inverse=True)
        rows = np.zeros((len(labels), len(sizes)), dtype=int)
        np.add.at(rows, (row, column), 1)
        for r, k in np.argwhere(rows > 1)[:1]:
            raise InputError(
                f"Replicate {labels[r]} has {rows[r, k]} rows at size {sizes[k]:g}, "
                "so rows are repeated or settings are mixed."
            )
        values = np.zeros(rows.shape)
        values[row, column] = y
        return cls(sizes, values, rows > 0)

    @cached_property
    def counts(self) -> np.ndarray:
        return self.present.sum(axis=0)

    @cached_property
    def mean(self) -> np.ndarray:
        return (self.y / self.counts).sum(axis=-2)

    @cached_property
    def log_means(self) -> np.ndarray:
        """(..., 1 + R, K): the log of the mean over all replicates, then with each left out in turn."""
        mean = self.mean[..., None, :]
        with np.errstate(all="ignore"):
            # As a relative change, so that replicates which agree give an error of zero, not of rounding.
            change = np.log1p(self.present * (1 - self.y / mean) / (self.counts - 1))
            return np.log(mean) + np.concatenate([np.zeros_like(mean), change], axis=-2)

    def estimate(self, weights: np.ndarray) -> Estimate:
        """Weighted sums of the log means. The weights are (K,), or (K, J) for J sums."""
        return jackknife(self.log_means, weights, self.counts)

    def slope_weights(self, share: float = 1.0, at_least: int = 2) -> np.ndarray:
        """The weights that give the least-squares slope over the top `share` of the log range."""
        log_x = np.log(self.x)
        depth = (log_x[-1] - log_x) / (log_x[-1] - log_x[0])
        # Sizes may bunch at the top, so the window widens until it spans half of what was asked.
        count = max(at_least, np.sum(depth <= share + 1e-9), np.sum(depth < share / 2) + 1)
        centred = log_x[-count:] - log_x[-count:].mean()
        return np.concatenate([np.zeros(len(log_x) - len(centred)), centred / (centred @ centred)])

    def local_slopes(self) -> tuple[np.ndarray, Estimate]:
        """The slope of each step between neighbouring sizes, and the step's geometric middle."""
        log_x = np.log(self.x)
        weights = np.diff(np.eye(len(log_x)), axis=1) / np.diff(log_x)
        return np.exp((log_x[1:] + log_x[:-1]) / 2), self.estimate(weights)


def jackknife(samples: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> Estimate:
    """Estimate `samples @ weights`, where the samples are laid out as `Curve.log_means`."""
    columns = weights.reshape(len(weights), -1)
    used, finite = columns != 0, np.isfinite(samples)
    sums = np.where(finite, samples, 0) @ columns
    if not finite.all():  # an undefined size spoils only the sums that use it
        sums[~finite @ used] = np.nan
    replicates = samples.shape[-2] - 1
    error = np.sqrt((replicates - 1) * (sums[..., 1:, :] - sums[..., :1, :]).var(axis=-2))
    # With unequal replicates, the size that has fewest sets the degrees of freedom.
    freedom = np.where(used, counts[:, None], replicates).min(axis=0) - 1
    pick = 0 if weights.ndim == 1 else slice(None)
    return Estimate(sums[..., 0, pick], error[..., pick], freedom[pick])


def plain(values: ArrayLike) -> Any:
    """Numbers as JSON holds them: floats or lists of floats, with None where undefined."""
    array = np.asarray(values, dtype=float)
    return np.where(np.isfinite(array), array.astype(object), np.array(None)).tolist()
