"""Checking what `fit` is given, and bringing it to one form."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from rcgdm.arrays import Array
from rcgdm.design.columns import numbers
from rcgdm.errors import InputError

FEWEST_LABELS = 20
MAX_PAIRS = 50_000


def as_frame(X: Any) -> pd.DataFrame:
    """A data frame as it is. An array's columns are named 0, 1, …, and a flat list is one column."""
    try:
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, copy=False)
    except (TypeError, ValueError):
        raise InputError("The designs must be a data frame, or an array with one row a design.") from None
    if frame.empty:
        raise InputError("The table of designs has no rows or no columns.")
    for name in frame.columns[frame.columns.duplicated()]:
        raise InputError(f"Two columns are named {name!r}: rename one.")
    if not all(isinstance(name, str | int) for name in frame.columns.tolist()):
        raise InputError("The columns must be named by strings or integers.")
    return frame


def rewards(y: Any, table: pd.DataFrame) -> Array:
    """The rewards as floats, with NaN for a row that has none."""
    if np.shape(y) not in [(len(table),), (len(table), 1)]:
        raise InputError(
            f"y must hold one reward for each of the {len(table)} rows, but has shape {np.shape(y)}."
        )
    name = getattr(y, "name", None) or "y"
    values = numbers(pd.Series(np.ravel(y), index=table.index, name=name), empty=True)
    known = values[~np.isnan(values)]
    if len(known) < FEWEST_LABELS:
        raise InputError(f"Too few rows have a reward: {len(known)}, and at least {FEWEST_LABELS} must.")
    if np.ptp(known) <= 1e-12 * np.abs(known).max():
        raise InputError(
            f"The reward {name!r} is constant at {known[0]:g}, so no design is better than another."
        )
    return values


def refuse_copies(table: pd.DataFrame, rewards: Array, ignored: Collection[Any]) -> None:
    for name, cells in table.items():
        if name in ignored or cells.dtype.kind not in "iuf":
            continue
        if np.array_equal(cells.to_numpy(dtype=float, na_value=np.nan), rewards, equal_nan=True):
            raise InputError(f"The reward is also among the inputs, as {name!r}: drop it, or ignore it.")


def pairs(preferences: Any, rows: int) -> Array:
    """(pairs, 2) positions of a winner and its loser."""
    if isinstance(preferences, pd.DataFrame) and {"winner", "loser"} <= set(preferences.columns):
        preferences = preferences[["winner", "loser"]]
    index = np.asarray(preferences)
    if index.ndim != 2 or index.shape[1] != 2 or index.dtype.kind not in "iu":
        raise InputError("preferences must be pairs of integers: the rows of a winner and of its loser.")
    if not FEWEST_LABELS <= len(index) <= MAX_PAIRS:
        raise InputError(f"There must be {FEWEST_LABELS} to {MAX_PAIRS:,} preferences, not {len(index):,}.")
    for row in index[(index < 0) | (index >= rows)][:1]:
        raise InputError(f"A preference names row {row}, but the rows are numbered 0 to {rows - 1}.")
    for position in np.flatnonzero(index[:, 0] == index[:, 1])[:1]:
        raise InputError(f"Preference {position + 1} of {len(index)} compares a row with itself.")
    return index


def joined(table: pd.DataFrame, unlabeled: Any, ignore: list[Any]) -> pd.DataFrame:
    """The table, with more designs below it. They need only the columns that are inputs."""
    extra = as_frame(unlabeled)
    if not isinstance(unlabeled, pd.DataFrame) and extra.shape[1] == table.shape[1]:
        extra = extra.set_axis(table.columns, axis=1)
    inputs = [name for name in table.columns if name not in ignore]
    for name in inputs:
        if name not in extra.columns:
            raise InputError(f"The unlabelled designs lack the column {name!r}: add it, or ignore it.")
    extra = extra[inputs].set_axis([f"{label} of the unlabelled designs" for label in extra.index])
    both = pd.concat([table[inputs], extra]).rename_axis(index=table.index.name)
    return both.astype({name: "category" for name in inputs if table[name].dtype == "category"})
