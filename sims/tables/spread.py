"""Tables of means: which column says how noisy a mean is, and how many runs are behind it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from rcgdm.errors import InputError
from rcgdm.formula import columns_in, evaluate
from rcgdm.names import find_column
from sims.tables.read import numbers

MIN_REPLICATES = 3  # fewer runs cannot show their noise
MEAN_WORDS = {"mean", "avg", "average"}
DEVIATION_WORDS = {"std", "sd", "stdev", "stddev", "stdv", "standarddeviation"}
ERROR_WORDS = {"se", "sem", "stderr", "stderror", "standarderror"}
SPREAD_WORDS = DEVIATION_WORDS | ERROR_WORDS
OTHER_STATISTICS = {"count", "size", "median", "min", "max", "var"}
COUNT = re.compile(r"(n|num|no)?(count|runs|seeds|reps|replicates|repeats|trials)")


class Summary(NamedTuple):
    """Stands in for the replicates' labels where each row is already a mean."""

    error: np.ndarray  # the standard error of each mean
    runs: np.ndarray


@dataclass(frozen=True)
class Spread:
    """The noise of a metric, which is the column `mean` or a formula in it."""

    metric: str
    mean: str
    column: str
    is_standard_error: bool  # or else it is the standard deviation of one run
    count: str | int | None  # a column or a number

    def summary(self, rows: pd.DataFrame) -> Summary:
        """With no count, the fewest runs that allow a verdict are assumed, which widens the intervals."""
        if isinstance(self.count, str):
            count = np.nan_to_num(numbers(rows, self.count)).clip(1)
        else:
            count = np.full(len(rows), self.count or MIN_REPLICATES)
        spread = numbers(rows, self.column)
        error = spread if self.is_standard_error else spread / np.sqrt(count)
        # By the delta method, so that 100*error is 100 times as noisy.
        mean, step = numbers(rows, self.mean), 0.01
        above, below = (
            evaluate(self.metric, rows.assign(**{self.mean: mean + sign * step * error}), numbers)
            for sign in (1, -1)
        )
        return Summary(np.sign(error) * abs(above - below) / (2 * step), count)

    def __str__(self) -> str:
        kind = "standard errors" if self.is_standard_error else "standard deviations"
        start = f"the {kind} in column {self.column!r}"
        if self.count is None:
            return f"{start}, taken to be of only {MIN_REPLICATES} runs each: give their number with --count"
        runs = f"the counts in {self.count!r}" if isinstance(self.count, str) else f"{self.count} runs each"
        return f"{start}, and {runs}"


def find_spread(
    table: pd.DataFrame, metric: str, x_columns: Sequence[str], std: str | None, count: str | int | None
) -> Spread | None:
    """The spread that the user named, or else the one that goes with the metric's column of means."""
    means = [name for name in columns_in(metric, table) if name not in x_columns]
    if len(means) > 1:  # the rest of a formula such as d*error are settings
        means = [name for name in means if is_measurement(table, name)]
    if len(means) != 1 and std is not None:
        raise InputError(f"--std is the spread of one column of means, and {metric} has {len(means)}.")
    found = _statistics_of(means[0], table.drop(columns=x_columns)) if len(means) == 1 else {}
    spreads = [
        name for name in found if found[name] in SPREAD_WORDS and not _is_swept(name, table, x_columns)
    ]
    if std is None and not spreads:
        if count is not None:
            raise InputError(f"--count goes with a spread, and {metric} has none: name it with --std.")
        return None
    if count is None:
        count = next((name for name, word in found.items() if COUNT.fullmatch(word)), None)
    else:
        count = _given_count(count, table)
    if std is not None:
        return Spread(metric, means[0], find_column(table, std), False, count)
    return Spread(metric, means[0], spreads[0], found[spreads[0]] in ERROR_WORDS, count)


def _statistics_of(mean: str, table: pd.DataFrame) -> dict[str, str]:
    """The columns that may describe a column of means, likeliest first, each with the word for what it is.

    For `error`, the column `error_sd` is its "sd". So is a plain `sd`, unless it follows another measurement.
    """
    stem = set(words(mean)) - MEAN_WORDS
    measurements = [name for name in table if name == mean or is_measurement(table, name)]
    named, plain = {}, {}
    owner = measurements[0]
    for name in table:
        whole = "".join(words(name))
        if name in measurements:
            owner = name
        if name == mean:
            continue
        if stem & set(words(name)) and whole not in ERROR_WORDS:
            named[name] = "".join(word for word in words(name) if word not in stem)
        elif owner == mean or whole not in SPREAD_WORDS:
            plain[name] = whole
    return dict(sorted(named.items(), key=lambda item: not stem <= set(words(item[0])))) | plain


def _is_swept(name: str, table: pd.DataFrame, x_columns: Sequence[str]) -> bool:
    """Whether every size has the same few values, as it has of a setting such as the noise's `std`."""
    at_each_size = table.groupby(list(x_columns))[name].nunique()
    return len(at_each_size) > 1 and at_each_size.min() == table[name].nunique() > 1


def _given_count(count: str | int, table: pd.DataFrame) -> str | int:
    number = pd.to_numeric(count, errors="coerce")
    if np.isnan(number):
        return find_column(table, str(count))
    if not 1 <= number < 1e15 or number % 1:
        raise InputError(f"--count is a whole number of runs, or a column, and not {count}.")
    return int(number)


def is_measurement(table: pd.DataFrame, name: str) -> bool:
    """Whether a column holds decimals that seldom repeat, and is no statistic of another column."""
    statistics = SPREAD_WORDS | OTHER_STATISTICS
    if statistics & {"".join(words(name)), *words(name)} or table[name].dtype != float:
        return False
    return 2 * table[name].nunique() > len(table)


def words(name: str) -> list[str]:
    """The words of a name such as meanError or Std. Dev., without the .1 that marks a repeated name."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"(?<=\D)\.\d+$", "", name))
    return re.findall(r"[^\W_]+", spaced.lower())
