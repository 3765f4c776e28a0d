"""Columns as small whole numbers, so that rows can be counted, compared and split quickly."""

import numpy as np
import pandas as pd


def codes(values: pd.Series | np.ndarray) -> np.ndarray:
    """Each value's place among the sorted distinct values, with one place for the missing."""
    return pd.factorize(values, sort=True, use_na_sentinel=False)[0]


def combined(*columns: np.ndarray) -> np.ndarray:
    """One code for each distinct row of several columns of codes, in their sorted order."""
    result = columns[0]
    for values in columns[1:]:
        result = _renumbered(result * (values.max(initial=0) + 1) + values)
    return result


def row_codes(table: pd.DataFrame) -> np.ndarray:
    return combined(np.zeros(len(table), dtype=int), *(codes(column) for _, column in table.items()))


def _renumbered(values: np.ndarray) -> np.ndarray:
    """`codes` of whole numbers from 0 up. Where they are few, counting them is quicker than hashing."""
    if values.max(initial=0) > 8 * len(values):
        return codes(values)
    return (np.cumsum(np.bincount(values) > 0) - 1)[values]


def distinct(*columns: np.ndarray) -> int:
    """How many different rows these columns of codes have."""
    return int(_renumbered(combined(*columns)).max(initial=-1)) + 1


def parts(rows: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    """The rows, split by the codes that they have."""
    order = np.argsort(values, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(values[order])) + 1)
