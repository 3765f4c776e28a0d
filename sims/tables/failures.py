"""Which runs of a table failed, by the columns in which people and their tools say so."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rcgdm.formula import columns_in
from sims.tables.labels import folded
from sims.tables.layout import Series
from sims.tables.spread import is_measurement, words

SUCCESS = re.compile(r"ok|success\w*|succeeded|done|completed?|finished|converged|passed", re.IGNORECASE)
FAILURE = re.compile(
    r"\b(?:fail|error|crash|diverge|time.?d?.?out|killed|cancel|abort|oom\b|out.of.memory)", re.IGNORECASE
)
STATUS_NAME = re.compile(r"(?:\w+[ _.])?(?:status|state)", re.IGNORECASE)
GOOD_FLAG = re.compile(
    r"(?:is[ _])?(?:ok|success(?:ful)?|succeeded|completed|finished|converged)", re.IGNORECASE
)
BAD_FLAG = re.compile(r"(?:is[ _])?(?:failed|crashed|diverged|timed[ _]out|killed|oom)", re.IGNORECASE)
EXIT_CODE = re.compile(r"(?:exit|return)[ _]?(?:code|status)", re.IGNORECASE)
STEP_WORDS = {"h", "hmax", "dx", "dt", "delta", "tau", "step", "stepsize", "mesh", "lr", "rate", "tol", "eps"}
TRUE, FALSE = {"true", "yes", "1", "1.0"}, {"false", "no", "0", "0.0"}


def successes(column: pd.Series) -> list[Any] | None:
    """The values that mark a run as a success, or None if the column does not tell how the runs ended."""
    name = str(column.name)
    is_flag = any(form.fullmatch(name) for form in (GOOD_FLAG, BAD_FLAG, EXIT_CODE))
    if pd.api.types.is_numeric_dtype(column) and not is_flag:
        return None
    values = column.drop_duplicates()
    if len(values) > 20 and not is_flag and not STATUS_NAME.fullmatch(name):
        return None
    words = values.astype("str").where(values.notna(), "").map(folded)
    failed = _by_flag(name, words) if is_flag else _by_words(name, words)
    return None if failed is None else values[~failed].tolist()


def _by_flag(name: str, words: pd.Series) -> pd.Series | None:
    if EXIT_CODE.fullmatch(name):
        return ~words.isin(["0", "0.0", "0:0"])
    if not words.isin([*TRUE, *FALSE, ""]).all():
        return None
    return ~words.isin(TRUE) if GOOD_FLAG.fullmatch(name) else words.isin(TRUE)


def _by_words(name: str, words: pd.Series) -> pd.Series | None:
    """With no word for success or failure, even a column called status is a setting."""
    is_named = bool(STATUS_NAME.fullmatch(name))
    succeeded, failed = words.str.fullmatch(SUCCESS), words.str.contains(FAILURE)
    if succeeded.any() and (is_named or failed.any()):
        return ~succeeded
    return failed if is_named and failed.any() else None


def without_other_logs(series: Series, metric: str, notes: list[str]) -> Series:
    """A logger gives each metric rows of its own, and those of the others are no failed runs."""
    is_blank = series.values(metric).isna() & ~series.layout.failed(series.rows)
    blank = series.rows[is_blank].select_dtypes(float)
    apart = [name for name in blank if blank[name].count() == series.rows[name].count()]
    logged = [name for name in apart if (blank[name] % 1).nunique() > 2]  # unlike the step at which runs died
    if not logged or is_blank.all():
        return series
    notes.append(f"The rows that log {', '.join(logged)} in place of {metric} are left out.")
    return replace(series, rows=series.rows[series.rows[logged].isna().all(axis=1)])


def without_unmeasured(series: Series, metric: str, is_grid: bool, notes: list[str]) -> Series:
    """A run that ends early, or is seldom measured, is no failure if its blank rows serve another curve.

    That is so in a grid of sizes, or if another result goes on as the metric went. A running time does not,
    and a step size is no result: both go on after a solver has diverged.
    """
    y = series.measured(metric).to_numpy()
    if not np.isnan(y).any() or series.layout.failed(series.rows).any() or len(series.variables) > 1:
        return series
    measured = [n for n in series.rows if is_measurement(series.rows, n) and not STEP_WORDS & set(words(n))]
    others = series.rows[measured].drop(columns=columns_in(series.variables[0], series.rows), errors="ignore")
    means, others = pd.Series(y).groupby(series.x[:, 0]).mean(), others.groupby(series.x[:, 0]).mean()
    is_blank, trends = means.isna(), others.dropna(axis=1).rank().corrwith(means.index.to_series().rank())
    is_gap = np.count_nonzero(np.diff(is_blank)) != 1 and is_blank.mean() < 1 / 2
    if is_blank.sum() > len(means) - 2 or is_gap:
        return series
    if not (is_grid or (trends * np.sign(np.diff(means.dropna().iloc[[0, -1]])[0]) > 0.95).any()):
        return series
    notes.append(f"The sizes at which {metric} is empty are taken as not run, not as failed, and left out.")
    return replace(series, rows=series.rows[~np.isin(series.x[:, 0], means.index[is_blank])])
