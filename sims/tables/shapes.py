"""Bringing a table into one shape: a row for each run or mean, and a column for each metric."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from rcgdm.errors import InputError
from rcgdm.formula import columns_in
from rcgdm.names import matching_columns
from sims.tables.read import numbers
from sims.tables.spread import MEAN_WORDS, OTHER_STATISTICS, is_measurement, words

SEED = re.compile(r"(?<![a-z])(seed|replicate|rep|run|trial|fold)[\s_=#.-]*(\d+)", re.IGNORECASE)
NUMBERED = re.compile(r"()[\s_.-]*(\d+)$")
STATISTICS = {"mean", "std", "sem", *OTHER_STATISTICS}  # as pandas names them
PLUS_MINUS = r"\s*\(?\s*(?:±|\+/?-|\\pm)\s*|\s+\("  # not 0.26(1), whose bracket counts last digits
Families = dict[str, dict[int, str]]  # for each metric, its column for each seed


def to_long(
    table: pd.DataFrame, variables: Sequence[str], metrics: Sequence[str]
) -> tuple[pd.DataFrame, list[str], list[str]]:
    """The table in that shape, the names that the metrics have in it, and notes on what was changed."""
    metrics, notes = list(dict.fromkeys(metrics)), list[str]()
    table = _filled_down(_with_one_header(table), variables, metrics, notes)
    if len(variables) == len(metrics) == 1:
        table = _with_a_row_for_each_size(table, variables[0], metrics[0], notes)
    if families := _seed_families(table, metrics):
        return _with_a_row_for_each_seed(table, families, notes), list(families), notes
    table = _with_means_named(table, metrics, notes)
    return _split_plus_minus(table, metrics), metrics, notes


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


def _filled_down(
    table: pd.DataFrame, variables: Sequence[str], metrics: Sequence[str], notes: list[str]
) -> pd.DataFrame:
    """Merged cells become equal blocks in a CSV, which each start with a different label.

    Labels may recur only in another block of an outer column. A size is never blank, so it may recur anyway.
    """
    measured, sizes = (
        {name for formula in formulas if _is_readable(formula, table) for name in columns_in(formula, table)}
        for formulas in (metrics, variables)
    )
    counts, outer = table.count(), list[str]()
    for name in counts[(counts > 1) & (counts < len(table))].sort_values(kind="stable").index:
        starts = np.flatnonzero(table[name].notna())
        is_even = starts[0] == 0 and np.ptp(np.diff(starts, append=len(table))) == 0
        differ = name in sizes or not table.iloc[starts].duplicated([*outer, name]).any()
        if is_even and differ and name not in measured:
            table, outer = table.assign(**{name: table[name].ffill()}), [*outer, name]
            notes.append(f"In column {name!r}, an empty cell is taken to repeat the one above.")
    return table


def _with_a_row_for_each_size(table: pd.DataFrame, x: str, metric: str, notes: list[str]) -> pd.DataFrame:
    """As in a paper, the columns may be sizes, such as 128 or n=128. The user then names x and the metric."""
    if any(not name.isidentifier() or matching_columns(table, name) for name in (x, metric)) or x == metric:
        return table
    heading = re.compile(rf"({x}[\s_=]*)?(\d+\.?\d*(?:e[+-]?\d+)?)", re.IGNORECASE)
    found = {name: match for name in table if (match := heading.fullmatch(name))}
    sizes = {name: float(match[2]) for name, match in found.items()}
    may_be_seeds = _are_consecutive(list(sizes.values())) and not any(match[1] for match in found.values())
    if len(sizes) < 2 or may_be_seeds:
        return table
    notes.append(f"Columns {', '.join(sizes)} are taken for values of {x}, and their cells for {metric}.")
    rest = table.drop(columns=list(sizes))
    return pd.concat(rest.assign(**{x: size, metric: table[name].to_numpy()}) for name, size in sizes.items())


def _with_a_row_for_each_seed(table: pd.DataFrame, families: Families, notes: list[str]) -> pd.DataFrame:
    every_family = [*families.values(), *_families(table, SEED).values()]
    rest = table.drop(columns=[column for family in every_family for column in family.values()])
    runs = []
    for seed in sorted({seed for family in families.values() for seed in family}):
        values = {name: numbers(table, family[seed]) for name, family in families.items() if seed in family}
        runs.append(rest.assign(**values, replicate=seed))
    for name, family in families.items():
        notes.append(f"Columns {', '.join(family.values())} are taken for the replicates of {name}.")
    return pd.concat(runs)


def _seed_families(table: pd.DataFrame, metrics: Sequence[str]) -> Families:
    """Empty unless every metric asks for columns of seeds: by their own names, or by what they share."""
    by_seed = _families(table, SEED)
    named = [found[0] for metric in metrics if (found := matching_columns(table, metric))]
    if len(named) == len(metrics) > 1:  # as in --y seed0 seed1 seed2
        chosen = {stem or "value": family for stem, family in _families(named, SEED).items()}
        return chosen if sum(map(len, chosen.values())) == len(named) else {}
    # Without a word such as seed, only numbers that count up are replicates: d2, d4 and d8 are not.
    numbered = _families(table, NUMBERED)
    families = {stem: family for stem, family in numbered.items() if _are_consecutive(list(family))} | by_seed
    chosen = {}
    for metric in metrics:
        if _is_readable(metric, table):
            return {}
        # Both `error` and `error_seed` ask for error_seed0, error_seed1 and so on.
        name = metric.rstrip("*_") or metric
        stems = matching_columns(families, name) or matching_columns(by_seed, _stem(name + "0", SEED))
        if not stems and len(metrics) == 1 and list(by_seed or families) == [""] and name.isidentifier():
            stems = [""]  # the seeds' columns do not say what they hold, so any name for it will do
        if not stems:
            return {}
        chosen[stems[0] or ("value" if SEED.fullmatch(name + "0") else name)] = families[stems[0]]
    return chosen


def _families(columns: Iterable[str], pattern: re.Pattern[str]) -> Families:
    """Columns that differ only in a number, by the rest of their name."""
    families: Families = {}
    for name in columns:
        if match := pattern.search(name):
            families.setdefault(_stem(name, pattern), {})[int(match[2])] = name
    return {stem: family for stem, family in families.items() if len(family) > 1}


def _are_consecutive(values: Sequence[float]) -> bool:
    return bool((np.diff(sorted(values)) == 1).all())


def _stem(name: str, pattern: re.Pattern[str]) -> str:
    return pattern.sub("", name, count=1).strip(" _.-()[]")


def _is_readable(formula: str, table: pd.DataFrame) -> bool:
    try:
        columns_in(formula, table)
    except InputError:
        return False
    return True


def _with_means_named(table: pd.DataFrame, metrics: Sequence[str], notes: list[str]) -> pd.DataFrame:
    """A metric `error` that is no column may mean `error_mean`, or a `mean` that is all that was measured."""
    for metric in (metric for metric in metrics if metric.isidentifier() and not _is_readable(metric, table)):
        means = [name for name in table if MEAN_WORDS & set(words(name))]
        subjects = {name: [word for word in words(name) if word not in MEAN_WORDS] for name in means}
        found = [name for name in means if subjects[name] == words(metric)]
        if not found and means == [name for name in table if is_measurement(table, name)]:
            found = [name for name in means if not subjects[name]]
        if len(found) == 1:
            table = table.rename(columns={found[0]: metric})
            notes.append(f"Column {found[0]!r} is taken for {metric}.")
    return table


def _split_plus_minus(table: pd.DataFrame, metrics: Sequence[str]) -> pd.DataFrame:
    """A metric written as 0.26 ± 0.01 or 0.26 (0.01) becomes a mean and a standard deviation."""
    for name in [column for metric in metrics for column in matching_columns(table, metric)[:1]]:
        if not pd.api.types.is_numeric_dtype(table[name]):
            cells = table[name].astype("str").str.strip("$)")
            halves = cells.str.split(PLUS_MINUS, n=1, expand=True, regex=True)
            if halves.shape[1] == 2 and halves[1].notna().sum() > cells.notna().sum() / 2:
                table = table.assign(**{name: halves[0].to_numpy(), f"{name} std": halves[1].to_numpy()})
    return table
