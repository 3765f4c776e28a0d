"""From one value for each run to a mean for each setting, and whether those means are fit to be judged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rcgdm.errors import InputError
from sims.analysis.means import Means, Replicated, Scattered, Summarised

MIN_REPLICATES = 3


class Summary(NamedTuple):
    """Stands in for the replicates' labels where each row is already a mean."""

    error: np.ndarray  # the standard error of each mean
    count: np.ndarray  # type: ignore[assignment]


# A label for each run, or a Summary, or None to take the noise from the scatter about a smooth fit.
Replicates: TypeAlias = ArrayLike | Summary | None


@dataclass(frozen=True)
class Runs:
    """A y that is not finite is a failed run, and one within `rounding` of zero is rounding error."""

    y: np.ndarray
    replicate: np.ndarray | Summary | None
    rounding: float
    divisor: np.ndarray  # what is judged is y / divisor

    @classmethod
    def of(cls, y: ArrayLike, replicate: Replicates, rounding: float = 0.0) -> Self:
        y = np.asarray(y, dtype=float)
        labels = replicate if replicate is None or isinstance(replicate, Summary) else np.asarray(replicate)
        return cls(y, labels, rounding, np.ones(len(y)))

    @property
    def ran(self) -> np.ndarray:
        return np.isfinite(self.y)

    @property
    def rests_on(self) -> str:
        if self.replicate is None:
            return "scatter"
        return "standard errors" if isinstance(self.replicate, Summary) else "replicates"

    def over(self, divisor: np.ndarray) -> Self:
        return replace(self, divisor=self.divisor * divisor)

    def take(self, rows: np.ndarray) -> Self:
        replicate = self.replicate
        if isinstance(replicate, Summary):
            replicate = Summary(replicate.error[rows], replicate.count[rows])
        elif replicate is not None:
            replicate = replicate[rows]
        return replace(self, y=self.y[rows], replicate=replicate, divisor=self.divisor[rows])


class Sample:
    """The runs' means at each distinct row of x, which is (runs, variables).

    The points are in increasing order, or in decreasing order if `direction` is -1.
    """

    def __init__(self, x: np.ndarray, runs: Runs, direction: int = 1, names: Sequence[str] = ()) -> None:
        self.failed, self.names = int((~runs.ran).sum()), names
        self.runs = runs.take(runs.ran)
        points, place = distinct_rows(direction * x[runs.ran])
        self.points, self.place = direction * points, place
        self.rows = np.bincount(place, minlength=len(points))
        self.means = self._means()
        self.vanished = self._total(self.runs.y) <= runs.rounding * self.rows
        self.signed = bool((self.runs.y < -runs.rounding).any())

    @property
    def is_exact(self) -> bool:
        all_vanish = bool((abs(self.runs.y) <= self.runs.rounding).all())
        return len(self.points) > 0 and not self.failed and all_vanish

    @property
    def has_logarithms(self) -> bool:
        return len(self.points) > 1 and not self.signed and not self.vanished.any()

    @property
    def nothing(self) -> str:
        return f"rounding error (at most {self.runs.rounding:g})" if self.runs.rounding else "zero"

    def unfit_values(self) -> str | None:
        """Why no number of sizes or replicates would give a verdict, and what would mend that."""
        if self.failed:
            return (
                f"{self.failed} of {self.failed + self.rows.sum()} runs failed or have no value: rerun them, "
                "or leave out their sizes whole, as dropping only the failures can pass a slower rate."
            )
        if self.signed:
            return "Some values are negative, and a rate bounds a magnitude: judge abs() of the metric."
        if self.vanished.any():
            return (
                f"The mean is {self.nothing} at {self._where(self.vanished)}, where it has "
                "no logarithm to fit: measure it more finely there, or keep to the other sizes."
            )
        return None

    def unknown_noise(self) -> str | None:
        """Why the means' noise cannot be measured, if it cannot."""
        if self.runs.replicate is None:
            return None
        if (thin := self.means.counts < MIN_REPLICATES).any():
            where = "every size" if thin.all() else self._where(thin)
            return f"A verdict needs {MIN_REPLICATES} replicates at each size: add replicates at {where}."
        if isinstance(self.runs.replicate, Summary):
            if (unknown := self._total(~(self.runs.replicate.error >= 0)) > 0).any():
                return f"The spread is missing or negative at {self._where(unknown)}, so the mean is unsure."
        elif (lone := self._total(self.runs.y > 0) < 2).any():
            return f"All replicates but one are zero at {self._where(lone)}: add replicates there."
        return None

    def _means(self) -> Means:
        y, replicate = self.runs.y / self.runs.divisor, self.runs.replicate
        if isinstance(replicate, np.ndarray) or not len(y):
            return self._replicated(y, np.asarray(replicate if len(y) else []))
        mean = self._total(y) / self.rows
        if replicate is None:
            return Scattered.about_fit(np.log(self.points), mean, self.rows)
        if (self.rows > 1).any():
            raise InputError(
                f"There are several means at {self._where(self.rows > 1)}, so settings are mixed."
            )
        with np.errstate(all="ignore"):
            error = self._total(replicate.error / self.runs.y)
        return Summarised(mean, error, self._total(replicate.count).astype(int))

    def _replicated(self, y: np.ndarray, labels: np.ndarray) -> Replicated:
        row, distinct = pd.factorize(labels, use_na_sentinel=False)
        rows = np.zeros((len(distinct), len(self.points)), dtype=int)
        np.add.at(rows, (row, self.place), 1)
        if (rows > 1).any():
            r, k = np.argwhere(rows > 1)[0]
            raise InputError(
                f"Replicate {distinct[r]} has {rows[r, k]} rows at {self._where(np.array([k]))}, "
                "so rows are repeated or settings are mixed."
            )
        values = np.zeros(rows.shape)
        values[row, self.place] = y
        return Replicated(values, rows > 0)

    def _total(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.place, values, minlength=len(self.points))

    def _where(self, chosen: np.ndarray) -> str:
        points = self.points[chosen]
        more = f" and {len(points) - 4} more" if len(points) > 4 else ""
        if self.names:
            return "; ".join(name_point(self.names, point) for point in points[:4]) + more
        listed = ", ".join(f"{size:g}" for size in points[:4, 0])
        return f"size {listed}" if len(points) == 1 else f"sizes {listed}{more}"


def distinct_rows(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct rows of a matrix, and the place of each of its rows among them."""
    place = np.zeros(len(x), dtype=int)
    for column in x.T:  # far quicker than np.unique along an axis
        codes, values = pd.factorize(column, sort=True, use_na_sentinel=False)
        place = pd.factorize(place * len(values) + codes, sort=True)[0]
    points = np.zeros((place.max(initial=-1) + 1, x.shape[1]))
    points[place] = x
    return points, place


def name_point(names: Sequence[str], values: np.ndarray) -> str:
    return ", ".join(f"{name} = {value:g}" for name, value in zip(names, values, strict=True))
