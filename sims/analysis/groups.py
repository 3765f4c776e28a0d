"""Splitting a table's rows into curves, so that no curve mixes settings without saying so."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd


@dataclass
class Group:
    """The rows of one curve."""

    rows: np.ndarray  # positions in the table
    split_by: list[str]  # the columns that set it apart
    tied: list[str] = field(default_factory=list)  # settings with one value for each size
    pooled: list[str] = field(default_factory=list)  # columns with few values, taken for outcomes


class Splitter:
    """Finds the curves of a table, given its `runs`: each row's x, y and replicate.

    With `declared`, every column given is a setting. Otherwise some may be other outcomes, such as a
    running time, and they are told apart by their pattern.
    """

    def __init__(self, columns: pd.DataFrame, runs: pd.DataFrame, declared: bool) -> None:
        self.codes = {name: _codes(columns[name]) for name in columns}
        self.text = {name for name in columns if not pd.api.types.is_numeric_dtype(columns[name])}
        self.x, self.replicate, self.declared = _codes(runs.x), _codes(runs.replicate), declared
        self.ran = np.isfinite(runs.y.to_numpy())

    def curves(self, by: Sequence[str]) -> list[Group]:
        parts = [np.arange(len(self.x))]
        for name in by:
            parts = [part for rows in parts for part in self._parts(rows, name)]
        return [group for rows in parts for group in self._split(rows, list(by))]

    def _parts(self, rows: np.ndarray, name: str) -> list[np.ndarray]:
        codes = self.codes[name][rows]
        order = np.argsort(codes, kind="stable")
        return np.split(rows[order], np.flatnonzero(np.diff(codes[order])) + 1)

    def _split(self, rows: np.ndarray, path: list[str]) -> Iterator[Group]:
        x, replicate = self.x[rows], self.replicate[rows]
        varying = {name: codes[rows] for name, codes in self.codes.items() if np.ptp(codes[rows])}
        tied = [name for name, codes in varying.items() if _one_to_one(codes, x)]
        free = [name for name in varying if name not in tied]
        if not self.declared:
            # A setting's values recur, and a column that only renames the replicates is none.
            free = [name for name in free if 2 * _distinct(varying[name]) <= len(rows)]
            if _distinct(x, replicate) == len(rows):
                free = [name for name in free if not _one_to_one(varying[name], replicate)]
        settings = [name for name in free if self.declared or self._is_setting(name, rows)]
        if not settings:
            yield Group(rows, path, tied, free)
            return
        # Split first on what is most fully crossed with the runs, and so least likely to follow the size.
        name = max(settings, key=lambda name: _crossing(varying[name], x, replicate))
        for part in self._rejoin_schedule(self._parts(rows, name)):
            yield from self._split(part, [*path, name])

    def _rejoin_schedule(self, parts: list[np.ndarray]) -> list[np.ndarray]:
        """One sweep may fix a setting while another ties it to the size, leaving a part for each size."""
        sizes = {k: self.x[part[0]] for k, part in enumerate(parts) if _distinct(self.x[part]) == 1}
        claims = Counter(sizes.values())
        steps = [k for k, size in sizes.items() if claims[size] == 1]
        if len(steps) < 3:
            return parts
        others = [part for k, part in enumerate(parts) if k not in steps]
        return [*others, np.concatenate([parts[k] for k in steps])]

    def _is_setting(self, name: str, rows: np.ndarray) -> bool:
        codes, x, replicate = self.codes[name][rows], self.x[rows], self.replicate[rows]
        if _distinct(x, replicate) < len(rows):  # runs collide, so something must tell them apart
            return True
        if _distinct(codes[self.ran[rows]]) < 2:  # it may only mark failures, which must stay in the curve
            return False
        if _distinct(x, codes) == _distinct(x):  # it changed part of the way along the sizes
            return True
        # Each value has replicates of its own, as when two methods were given different seeds.
        own_replicates = _distinct(replicate, codes) == _distinct(replicate)
        return own_replicates and (name in self.text or _crossing(codes, x) >= 1 / 2)


def _codes(values: pd.Series) -> np.ndarray:
    return pd.factorize(values, sort=True, use_na_sentinel=False)[0]


def _distinct(*columns: np.ndarray) -> int:
    """How many different rows these columns of codes have."""
    combined = columns[0]
    for codes in columns[1:]:
        combined = combined * (codes.max() + 1) + codes
    return len(pd.unique(combined))


def _one_to_one(a: np.ndarray, b: np.ndarray) -> bool:
    return _distinct(a) == _distinct(b) == _distinct(a, b)


def _crossing(codes: np.ndarray, *others: np.ndarray) -> float:
    """The share of all combinations of a column's values with the others' rows that occur."""
    return _distinct(codes, *others) / (_distinct(codes) * _distinct(*others))
