"""Tables that have no row for each run: a column for each seed, or a mean with its spread."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rcgdm.errors import InputError
from rcgdm.formula import columns_in
from rcgdm.names import find_column, matching_columns
from sims.analysis.runs import MIN_REPLICATES, Summary
from sims.tables import numbers

SEED = re.compile(r"(?<![a-z])(seed|replicate|rep|run|trial|fold)[\s_=#.-]*(\d+)", re.IGNORECASE)
NUMBERED = re.compile(r"()[\s_.-]*(\d+)$")
MEAN_WORDS = {"mean", "avg", "average"}
DEVIATION_WORDS = {"std", "sd", "stdev", "stddev", "stdv", "standarddeviation"}
ERROR_WORDS = {"se", "sem", "stderr", "stderror", "standarderror"}
STATISTICS = {"mean", "std", "sem", "count", "size", "median", "min", "max", "var"}
COUNT = re.compile(r"(n|num|no)?(count|runs|seeds|reps|replicates|repeats|trials)")
PLUS_MINUS = r"\s*\(?\s*(?:±|\+/?-|\\pm)\s*|\s+\("  # not 0.26(1), whose bracket counts last digits


def to_long(table: pd.DataFrame, metrics: Sequence[str]) -> tuple[pd.DataFrame, list[str], list[str]]:
    """The table with a row for each run if it had a column for each seed, the metrics in it, and notes."""
    table = _with_one_header(table)
    families = _seed_families(table, metrics)
    if not families:
        return _split_plus_minus(table, metrics), list(metrics), []
    used = {column for family in _families(table, SEED).values() for column in family.values()}
    used |= {column for family in families.values() for column in family.values()}
    seeds = sorted({seed for family in families.values() for seed in family})
    rest = table[[name for name in table if name not in used]]
    runs = [
        rest.assign(
            **{
                name: numbers(table, family[seed]) if seed in family else np.nan
                for name, family in families.items()
            },
            replicate=seed,
        )
        for seed in seeds
    ]
    notes = [
        f"Columns {', '.join(family.values())} are taken for the replicates of {name}."
        for name, family in families.items()
    ]
    return pd.concat(runs), list(families), notes


def _with_one_header(table: pd.DataFrame) -> pd.DataFrame:
    """pandas writes `agg({"error": ["mean", "std"]})` under two header rows, and its index's name in a third.

    The columns become `error` and `error std`.
    """
    statistics = table.iloc[0].dropna()
    if len(table) < 3 or not ({"mean"} < set(statistics) <= STATISTICS):
        return table
    names = {name: re.sub(r"\.\d+$", "", name) + f" {word}" for name, word in statistics.items()}
    names = {name: joined.removesuffix(" mean") for name, joined in names.items()}
    has_third = table.iloc[1][statistics.index].isna().all()
    names |= table.iloc[1].dropna().astype("str").to_dict() if has_third else {}
    table = table.iloc[1 + has_third :]
    return table.assign(**{name: numbers(table, name) for name in statistics.index}).rename(columns=names)


def _seed_families(table: pd.DataFrame, metrics: Sequence[str]) -> dict[str, dict[int, str]]:
    """For each metric, its column for each seed. Empty unless that is what every metric asks for."""
    by_seed = _families(table, SEED)
    named = [found[0] for metric in metrics if (found := matching_columns(table, metric))]
    if len(named) == len(metrics) > 1:  # as in --y seed0 seed1 seed2
        chosen = {
            stem or "value": {k: c for k, c in family.items() if c in named}
            for stem, family in by_seed.items()
        }
        chosen = {stem: family for stem, family in chosen.items() if len(family) > 1}
        return chosen if sum(map(len, chosen.values())) == len(named) else {}
    families = {**_families(table, NUMBERED), **by_seed}
    chosen = {}
    for metric in metrics:
        name = metric.rstrip("*_") or metric
        if _is_readable(metric, table):
            return {}
        # Both `error` and `error_seed` ask for error_seed0, error_seed1 and so on.
        stems = matching_columns(families, name) or matching_columns(by_seed, _stem(name + "0", SEED))
        if not stems and len(metrics) == 1 and list(by_seed or families) == [""] and name.isidentifier():
            stems = [""]  # the seeds' columns do not say what they hold, so any name for it will do
        if not stems:
            return {}
        chosen[stems[0] or ("value" if SEED.fullmatch(name + "0") else name)] = families[stems[0]]
    return chosen


def _families(table: pd.DataFrame, pattern: re.Pattern[str]) -> dict[str, dict[int, str]]:
    """Columns that differ only in a number, by the rest of their name."""
    families: dict[str, dict[int, str]] = {}
    for name in table:
        if match := pattern.search(name):
            families.setdefault(_stem(name, pattern), {})[int(match[2])] = name
    return {stem: family for stem, family in families.items() if len(family) > 1}


def _stem(name: str, pattern: re.Pattern[str]) -> str:
    return pattern.sub("", name, count=1).strip(" _.-()[]")


def _is_readable(formula: str, table: pd.DataFrame) -> bool:
    try:
        columns_in(formula, table)
    except InputError:
        return False
    return True


def _split_plus_minus(table: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """A metric written as 0.26 ± 0.01 or 0.26 (0.01) becomes a mean and a standard deviation."""
    for name in [column for metric in metrics for column in matching_columns(table, metric)[:1]]:
        if not pd.api.types.is_numeric_dtype(table[name]):
            cells = table[name].astype("str").str.strip("$)")
            halves = cells.str.split(PLUS_MINUS, n=1, expand=True, regex=True)
            if halves.shape[1] == 2 and halves[1].notna().sum() > cells.notna().sum() / 2:
                table = table.assign(**{name: halves[0].to_numpy(), f"{name} std": halves[1].to_numpy()})
    return table


@dataclass(frozen=True)
class Spread:
    """The columns that give the noise of a metric whose rows are means."""

    column: str
    is_standard_error: bool  # or else it is the standard deviation of one run
    count: str | int | None  # a column or a number

    @classmethod
    def find(
        cls, table: pd.DataFrame, metric: str, std: str | None, count: str | int | None
    ) -> "Spread | None":
        """The spread that the user named, or else the one whose name goes with the metric's."""
        own = matching_columns(table, metric)[:1]
        stem = [word for word in _words(own[0]) if word not in MEAN_WORDS] if own else []
        # What each column's name says beyond the metric's. Those that repeat the metric's name come first.
        others = sorted(
            (name for name in table if name not in own), key=lambda name: not set(stem) <= set(_words(name))
        )
        rests = {name: "".join(word for word in _words(name) if word not in stem) for name in others}
        bare = {name: "".join(_words(name)) for name in others}
        spreads = [
            name for name in others if own and {rests[name], bare[name]} & (DEVIATION_WORDS | ERROR_WORDS)
        ]
        if std is None and not spreads:
            return None
        if count is None:
            count = next((name for name in others if COUNT.fullmatch(rests[name])), None)
        elif not isinstance(count, int):
            count = int(count) if count.isdecimal() else find_column(table, count)
        if std is not None:
            return cls(find_column(table, std), False, count)
        return cls(spreads[0], bool({rests[spreads[0]], bare[spreads[0]]} & ERROR_WORDS), count)

    @property
    def columns(self) -> list[str]:
        return [self.column, self.count] if isinstance(self.count, str) else [self.column]

    def summary(self, rows: pd.DataFrame) -> Summary:
        """With no count, the fewest runs that allow a verdict are assumed, which widens the intervals."""
        if isinstance(self.count, str):
            count = np.nan_to_num(numbers(rows, self.count)).clip(1)
        else:
            count = np.full(len(rows), self.count or MIN_REPLICATES)
        spread = numbers(rows, self.column)
        return Summary(spread if self.is_standard_error else spread / np.sqrt(count), count)

    def caveat(self) -> str:
        kind = "standard errors" if self.is_standard_error else "standard deviations"
        start = f"This rests on the {kind} in column {self.column!r}"
        if self.count is None:
            return f"{start}, taken to be of only {MIN_REPLICATES} runs each: give their number with --count."
        runs = f"the counts in {self.count!r}" if isinstance(self.count, str) else f"{self.count} runs each"
        return f"{start}, and on {runs}."


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))]
