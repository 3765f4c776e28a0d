"""Splitting a user's table into curves, when nothing says which columns are settings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from sims.analysis.means import off_the_chord

# A column so named is a setting whatever its pattern, as two methods must never share a curve.
SETTING_NAMES = re.compile(
    r"(method|model|algo|algorithm|estimator|solver|scheme|optimi[sz]er|dataset|source|version|commit)"
    r"([ _]name)?",
    re.IGNORECASE,
)


@dataclass
class Group:
    """The rows of one curve, or of one joint fit."""

    rows: np.ndarray  # positions in the table
    split_by: list[str]  # the columns that set it apart
    tied: list[str] = field(default_factory=list)  # columns that change along with the size
    pooled: list[str] = field(default_factory=list)  # columns with few values, taken for outcomes
    schedules: dict[str, str] = field(default_factory=dict)  # how each tied column follows x, in words
    by_shape: bool = False  # whether only its smoothness tells it from another schedule


class Splitter:
    """Tells settings from other outcomes, such as a running time or a date, by their pattern.

    `x` is (rows, variables). `replicate` is None if no column names the replicates.
    """

    def __init__(
        self, columns: pd.DataFrame, x: np.ndarray, replicate: np.ndarray | None, y: np.ndarray
    ) -> None:
        self.codes = {name: codes(columns[name]) for name in columns}
        self.text = {name for name in columns if not pd.api.types.is_numeric_dtype(columns[name])}
        self.is_joint, self.size, self.x, self.y = x.shape[1] > 1, combined(*map(codes, x.T)), x[:, 0], y
        self.replicate = np.arange(len(y)) if replicate is None else replicate

    def split(self, rows: np.ndarray, path: list[str]) -> Iterator[Group]:
        size, replicate = self.size[rows], self.replicate[rows]
        varying = {name: values[rows] for name, values in self.codes.items() if np.ptp(values[rows])}
        # Splitting on what only follows the size would cut one curve in pieces, and could cut off its floor.
        tied = [name for name in varying if self._follows(name, varying[name], size)]
        # A setting's values recur, and a column that only renames the replicates is none.
        free = [name for name in varying if name not in tied and 2 * distinct(varying[name]) <= len(rows)]
        if distinct(size, replicate) == len(rows):
            free = [
                name
                for name in free
                if SETTING_NAMES.fullmatch(name) or not one_to_one(varying[name], replicate)
            ]
        settings = [name for name in free if self._is_setting(name, rows)]
        if not settings:
            yield Group(rows, path, tied, free)
            return
        # Split first on what is most fully crossed with the runs, and so least likely to be an outcome.
        name = max(
            settings,
            key=lambda name: (bool(SETTING_NAMES.fullmatch(name)), crossing(varying[name], size, replicate)),
        )
        for part in parts(rows, varying[name]):
            yield from self.split(part, [*path, name])

    def _is_setting(self, name: str, rows: np.ndarray) -> bool:
        values, size, replicate = self.codes[name][rows], self.size[rows], self.replicate[rows]
        if SETTING_NAMES.fullmatch(name):
            return True
        if distinct(size, replicate) < len(rows):  # runs collide, so something must tell them apart
            return distinct(size, replicate, values) > distinct(size, replicate)
        ran = np.isfinite(self.y[rows])
        if distinct(values[ran]) < 2:  # it may only mark failures, which must stay in the curve
            return False
        if distinct(size, values) == distinct(size):  # each value has its own sizes, between the others'
            is_setting_like = name in self.text or distinct(values) <= distinct(size) / 3
            return is_setting_like and _zigzags(values[ran], self.x[rows][ran], self.y[rows][ran])
        # Each value may have replicates of its own, as when two methods were given different seeds.
        if distinct(replicate, values) > distinct(replicate):
            return False
        is_crossed = crossing(values, size) >= 1 / 2
        return (is_crossed or name in self.text) and _matters(
            values[ran], size[ran], self.y[rows][ran], is_crossed
        )

    def _follows(self, name: str, values: np.ndarray, size: np.ndarray) -> bool:
        """Whether a column has one value at each point, and along a curve never returns to an earlier one."""
        if distinct(size, values) > distinct(size):
            return False
        if SETTING_NAMES.fullmatch(name):  # unless it names the size, as in a table of ever larger models
            return distinct(values) == distinct(size) > 2
        changes = np.count_nonzero(np.diff(values[np.argsort(size, kind="stable")]))
        return self.is_joint or bool(changes < distinct(values))


def _matters(values: np.ndarray, size: np.ndarray, y: np.ndarray, if_unknown: bool) -> bool:
    """Whether y differs between a column's values at the same size, by an F-test on their ranks."""
    ranks = pd.Series(y).groupby(size).rank(pct=True)
    within = ((ranks - ranks.groupby([size, values]).transform("mean")) ** 2).sum()
    between = ((ranks - ranks.groupby(size).transform("mean")) ** 2).sum() - within
    cells = distinct(size, values)
    extra, left = cells - distinct(size), len(y) - cells
    if left < extra / 2 or not extra:  # too few runs share a cell to show their noise
        return if_unknown
    return bool(between > 0 and (within == 0 or fdtrc(extra, left, between / extra / (within / left)) < 0.01))


def _zigzags(values: np.ndarray, x: np.ndarray, y: np.ndarray) -> bool:
    """Whether the means jump up and down along x, far more than those of each value do alone."""
    points = pd.DataFrame({"value": values, "y": y}).groupby(x).agg({"value": "first", "y": "mean"})
    x, y, values = points.index.to_numpy(), points["y"].to_numpy(), points["value"].to_numpy()
    x, y = (np.log(axis) if (axis > 0).all() else axis for axis in (x, y))
    alone = np.concatenate([off_the_chord(x[values == value], y[values == value]) for value in set(values)])
    together = off_the_chord(x, y)
    if not len(alone):
        return True
    # A floor bends a curve one way only, so both directions must show.
    return bool(min(together.max(), -together.min()) > 4 * np.median(abs(alone)) + 1e-9)


def codes(values: pd.Series | np.ndarray) -> np.ndarray:
    """Each value's place among the sorted distinct values, with one place for the missing."""
    return pd.factorize(values, sort=True, use_na_sentinel=False)[0]


def combined(*columns: np.ndarray) -> np.ndarray:
    """One code for each distinct row of several columns of codes, in their sorted order."""
    result = columns[0]
    for values in columns[1:]:
        result = _renumbered(result * (values.max(initial=0) + 1) + values)
    return result


def _renumbered(values: np.ndarray) -> np.ndarray:
    """`codes` of whole numbers from 0 up. Where they are few, counting them is quicker than hashing."""
    if values.max(initial=0) > 8 * len(values):
        return codes(values)
    return (np.cumsum(np.bincount(values) > 0) - 1)[values]


def distinct(*columns: np.ndarray) -> int:
    """How many different rows these columns of codes have."""
    return int(_renumbered(combined(*columns)).max(initial=-1)) + 1


def one_to_one(a: np.ndarray, b: np.ndarray) -> bool:
    return distinct(a) == distinct(b) == distinct(a, b)


def crossing(values: np.ndarray, *others: np.ndarray) -> float:
    """The share of all combinations of a column's values with the others' rows that occur."""
    return distinct(values, *others) / (distinct(values) * distinct(*others))


def parts(rows: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    """The rows, split by the codes that they have."""
    order = np.argsort(values, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(values[order])) + 1)
