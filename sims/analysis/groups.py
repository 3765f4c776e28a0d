"""Splitting a user's table into curves, when nothing says which columns are settings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from sims.analysis.codes import codes, combined, crossing, distinct, one_to_one, parts
from sims.analysis.means import off_the_chord

# A column so named is a setting whatever its pattern, as two methods must never share a curve.
METHOD_NAMES = re.compile(
    r"(method|model|algo|algorithm|estimator|solver|scheme|optimi[sz]er)([ _]name)?", re.IGNORECASE
)
# So are these, unless they only follow the size, as when the large runs were made later or elsewhere.
ORIGIN_NAMES = re.compile(r"(dataset|source|version|commit)([ _]name)?", re.IGNORECASE)
SIGNIFICANCE = 0.01  # shared among the columns, or a logger's hundred would always split the rows by chance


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
        recurring = [
            name for name in varying if name not in tied and 2 * distinct(varying[name]) <= len(rows)
        ]
        # A column that only renames the replicates, as a run's name does, is no setting.
        renaming = []
        if distinct(size, replicate) == len(rows):
            unnamed = [name for name in recurring if not _is_named_setting(name)]
            renaming = [name for name in unnamed if one_to_one(varying[name], replicate)]
        level = SIGNIFICANCE / max(len(recurring), 1)
        settings = [
            name for name in recurring if name not in renaming and self._is_setting(name, rows, level)
        ]
        if not settings:
            pooled = [name for name in recurring if not (name in renaming and name in self.text)]
            yield Group(rows, path, tied, pooled)
            return
        # Split first on what is most fully crossed with the runs, and so least likely to be an outcome.
        name = max(
            settings, key=lambda name: (_is_named_setting(name), crossing(varying[name], size, replicate))
        )
        for part in parts(rows, varying[name]):
            yield from self.split(part, [*path, name])

    def _is_setting(self, name: str, rows: np.ndarray, level: float) -> bool:
        values, size, replicate = self.codes[name][rows], self.size[rows], self.replicate[rows]
        if _is_named_setting(name):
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
        if crossing(values, size) < 1 / 2 and name not in self.text:
            return False
        return _chance_of_difference(values[ran], size[ran], self.y[rows][ran]) < level

    def _follows(self, name: str, values: np.ndarray, size: np.ndarray) -> bool:
        """Whether a column has one value at each point, and along a curve never returns to an earlier one."""
        if distinct(size, values) > distinct(size):
            return False
        if METHOD_NAMES.fullmatch(name):  # unless it names the size, as in a table of ever larger models
            return distinct(values) == distinct(size) > 2
        changes = np.count_nonzero(np.diff(values[np.argsort(size, kind="stable")]))
        return self.is_joint or bool(changes < distinct(values))


def _is_named_setting(name: str) -> bool:
    return bool(METHOD_NAMES.fullmatch(name) or ORIGIN_NAMES.fullmatch(name))


def _chance_of_difference(values: np.ndarray, size: np.ndarray, y: np.ndarray) -> float:
    """The p-value of the differences in y between a column's values at the same size."""
    cell = combined(size, values)
    added, repeats = distinct(cell) - distinct(size), len(y) - distinct(cell)
    if not added:
        return 1.0
    if not repeats and crossing(values, size) >= 1 / 2:
        return 0.0  # nothing shows the noise, but one run for each value and size is the layout of a setting
    # A difference that all sizes have in common shows even with few repeats.
    scale = _means(abs(y), size)
    relative, others = y / np.where(scale > 0, scale, 1), distinct(values) - 1
    chance = _f_test(values, relative - _means(relative, size), others, len(y) - distinct(size) - others)
    if repeats < added / 2:
        return chance
    # With more, so does one that changes with the size. Ranks keep one wild run from hiding it.
    ranks = pd.Series(y).groupby(size).rank(pct=True).to_numpy()
    return 2 * min(chance, _f_test(cell, ranks - _means(ranks, size), added, repeats))


def _f_test(labels: np.ndarray, residuals: np.ndarray, added: int, left: int) -> float:
    """The p-value of a mean for each label, which adds some parameters and leaves some degrees of freedom."""
    explained = _means(residuals, labels)
    between, within = (explained**2).sum(), ((residuals - explained) ** 2).sum()
    if left < 1 or between <= 1e-24:
        return 1.0
    return float(fdtrc(added, left, (between / added) / (within / left))) if within else 0.0


def _means(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each row, the mean of the values that have its label."""
    return np.bincount(labels, values)[labels] / np.bincount(labels)[labels]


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
