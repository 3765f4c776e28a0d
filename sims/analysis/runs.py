"""From one value for each run to a mean for each setting, and whether those means are fit to be judged."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from rcgdm.errors import InputError
from sims.analysis.means import Means, Replicated, Scattered, Summarised
from sims.tables.codes import codes, combined
from sims.tables.spread import MIN_REPLICATES, Summary

MAX_JACKKNIFE = 10**7  # replicates times sizes, which the jackknife holds in memory
COARSE = 0.1  # a last digit that is worth more of a mean than this could move a slope by the margin


@dataclass(frozen=True)
class Runs:
    """A y that is not finite is a failed run, and one within `rounding` of zero is rounding error."""

    names: Sequence[str]
    x: np.ndarray  # (runs, variables)
    y: np.ndarray
    divisor: np.ndarray  # what is judged is y / divisor
    replicate: np.ndarray | Summary | None  # None takes the noise from the scatter about a smooth fit
    rounding: float

    def take(self, rows: np.ndarray) -> Self:
        replicate = self.replicate
        if isinstance(replicate, Summary):
            replicate = Summary(replicate.error[rows], replicate.runs[rows])
        elif replicate is not None:
            replicate = replicate[rows]
        return replace(self, x=self.x[rows], y=self.y[rows], divisor=self.divisor[rows], replicate=replicate)

    def along(self, j: int) -> Self:
        return replace(self, names=[self.names[j]], x=self.x[:, [j]])


class Sample:
    """The runs' means at each distinct row of x, in increasing order, or decreasing if `direction` is -1."""

    def __init__(self, runs: Runs, direction: int = 1) -> None:
        self.failed, self.runs = int((~np.isfinite(runs.y)).sum()), runs.take(np.isfinite(runs.y))
        self.place = combined(*map(codes, direction * self.runs.x.T))
        self.rows = np.bincount(self.place)
        self.points = np.zeros((len(self.rows), len(runs.names)))
        self.points[self.place] = self.runs.x
        self.means = self._means()
        self.vanished = self.total(self.runs.y) <= runs.rounding * self.rows
        self.signed = bool((self.runs.y < -runs.rounding).any())

    @property
    def is_exact(self) -> bool:
        return len(self.points) > 0 and not self.failed and abs(self.runs.y).max() <= self.runs.rounding

    @property
    def has_logarithms(self) -> bool:
        return len(self.points) > 1 and not self.signed and not self.vanished.any()

    @property
    def nothing(self) -> str:
        return f"rounding error (at most {self.runs.rounding:g})" if self.runs.rounding else "zero"

    @property
    def rests_on(self) -> str:
        if self.runs.replicate is None:
            return "scatter"
        return "standard errors" if isinstance(self.runs.replicate, Summary) else "replicates"

    def failures(self) -> str | None:
        if not self.failed:
            return None
        return (
            f"{self.failed} of {self.failed + self.rows.sum()} runs failed or have no value: rerun them, "
            "or leave out their sizes whole, as dropping only the failures can pass a slower rate."
        )

    def unfit_values(self) -> str | None:
        """Why no number of sizes or replicates would give a verdict, and what would mend that."""
        if self.failed:
            return self.failures()
        if self.signed:
            return "Some values are negative, and a rate bounds a magnitude: judge abs() of the metric."
        if self.vanished.any():
            return (
                f"The mean is {self.nothing} at {self.where(self.vanished)}, where it has "
                "no logarithm to fit: measure it more finely there, or keep to the other sizes."
            )
        if (agreed := self.agreed()).any():
            y, smallest = self.runs.y, self.runs.y[agreed[self.place]].min()
            step = next((10.0**-k for k in range(1, 9) if np.allclose(y.round(k), y, rtol=1e-9, atol=0)), 0)
            if step > COARSE * smallest:
                return f"The values are rounded to {step:g}, too coarse for {smallest:g}: keep more digits."
        return None

    def agreed(self) -> np.ndarray:
        """The sizes at which several runs all agree, unless they do so at every size."""
        if not len(self.points) or self.rests_on == "scatter":
            return np.zeros(len(self.points), dtype=bool)
        agree = (self.means.each().error <= 1e-13) & (self.means.counts > 1)
        return agree & ~agree.all()

    def too_few_replicates(self) -> str | None:
        if not (thin := self.means.counts < MIN_REPLICATES).any() or self.runs.replicate is None:
            return None
        where = "every size" if thin.all() else self.where(thin)
        return f"A verdict needs {MIN_REPLICATES} replicates at each size: add replicates at {where}."

    def unknown_noise(self) -> str | None:
        """Why the means' noise cannot be measured, if it cannot."""
        replicate = self.runs.replicate
        if isinstance(replicate, Summary) and (unknown := self.total(~(replicate.error >= 0)) > 0).any():
            return f"The spread is missing or negative at {self.where(unknown)}, so the mean is unsure."
        lone = (self.total(self.runs.y > 0) < 2) & (self.rows >= MIN_REPLICATES)
        if isinstance(replicate, np.ndarray) and lone.any():
            return f"All replicates but one are zero at {self.where(lone)}: add replicates there."
        return self.too_few_replicates()

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.place, values, minlength=len(self.points))

    def where(self, chosen: np.ndarray) -> str:
        points = self.points[chosen]
        more = f" and {len(points) - 4} more" if len(points) > 4 else ""
        return "; ".join(name_point(self.runs.names, point) for point in points[:4]) + more

    def _means(self) -> Means:
        y, replicate = self.runs.y / self.runs.divisor, self.runs.replicate
        if isinstance(replicate, np.ndarray) or not len(y):
            return self._replicated(y, np.asarray(replicate if len(y) else []))
        mean = self.total(y) / self.rows
        if replicate is None:
            return Scattered.about_fit(np.log(self.points), mean, self.rows)
        with np.errstate(all="ignore"):
            return Summarised(
                mean, self.total(replicate.error / self.runs.y), self.total(replicate.runs).astype(int)
            )

    def _replicated(self, y: np.ndarray, labels: np.ndarray) -> Replicated:
        row, distinct = pd.factorize(labels, use_na_sentinel=False)
        if len(distinct) == len(y) > MAX_JACKKNIFE / max(len(self.points), 1):  # independent, so any pair up
            row = pd.Series(self.place).groupby(self.place).cumcount().to_numpy()
        rows = np.zeros((row.max(initial=-1) + 1, len(self.points)), dtype=int)
        np.add.at(rows, (row, self.place), 1)
        if (rows > 1).any():
            r, k = np.argwhere(rows > 1)[0]
            raise InputError(
                f"Replicate {distinct[r]} has {rows[r, k]} rows at {self.where(np.array([k]))}, "
                "so rows are repeated or settings are mixed."
            )
        values = np.zeros(rows.shape)
        values[row, self.place] = y
        return Replicated(values, rows > 0)


def name_point(names: Sequence[str], values: Iterable[float]) -> str:
    return ", ".join(f"{name} = {value:g}" for name, value in zip(names, values, strict=True))
