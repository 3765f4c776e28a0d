"""Every guess about a table: the `Layout` that it has for a metric, and the rows of each curve."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rcgdm.errors import InputError
from rcgdm.formula import columns_in
from rcgdm.names import find_column, matching_columns
from sims import schema
from sims.tables.codes import codes, combined, parts, row_codes
from sims.tables.failures import successes, without_other_logs, without_unmeasured
from sims.tables.labels import mended
from sims.tables.layout import Layout, Series, plain_cell
from sims.tables.ours import is_ours, one_source_each, sweeps, with_measures_in_source
from sims.tables.read import place
from sims.tables.select import chosen
from sims.tables.settings import METHOD_NAMES, Part, Splitter
from sims.tables.shapes import to_long
from sims.tables.spread import find_spread, words

REPLICATES = ["replicate", "rep", "seed", "randomstate", "trial", "repeat", "run", "repetition", "fold"]
REPLICATES += ["replica", "replication", "realization", "realisation"]
MIN_CLOUD = 20
INDEX_WORDS = {"id", "idx", "index", "i", "no", "nr", "num", "number"}


@dataclass(frozen=True)
class Choices:
    """The options that overrule `infer`, which docs/rates.md describes."""

    replicate: str | None = None
    by: Sequence[str] = ()
    where: Sequence[str] = ()
    ignore: Sequence[str] = ()
    std: str | None = None
    count: str | int | None = None
    fixed: Sequence[str] = ()  # formulas, such as an exponent, that must not vary within a curve
    drawn: bool = False  # whether it is only for a picture, whose variable may be a column of names


def infer(
    table: pd.DataFrame, variables: Sequence[str], metrics: Sequence[str], choices: Choices
) -> tuple[dict[str, list[Series]], list[str]]:
    """Each metric's curves, which share a `Layout`, and notes on how the table was read."""
    given, metrics, notes = table, list(metrics), list[str]()
    if not is_ours(table):
        table, metrics, notes = to_long(table, variables, metrics)
    if choices.std and len(metrics) > 1:
        raise InputError("--std goes with one --y. For several, call the spreads error_std and the like.")
    choices = replace(choices, by=find_columns(table, choices.by), ignore=find_columns(table, choices.ignore))
    is_grid = variables[0] in table and variables[0] not in given and len(table) > len(given)
    curves = {}
    for metric in metrics:
        whole = _with_sizes(_with_roles(table, tuple(variables), metric, choices, notes), metric, notes)
        whole = whole if is_ours(table) else without_other_logs(whole, metric, notes)
        curves[metric] = _curves(whole, metric, _candidates(whole, metrics, choices), choices, notes)
        if not is_ours(table):
            curves[metric] = [without_unmeasured(series, metric, is_grid, notes) for series in curves[metric]]
    return curves, list(dict.fromkeys(notes))


def find_columns(table: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Columns by name, given one by one or as a list with commas."""
    lists = [[name] if matching_columns(table, name) else name.split(",") for name in names]
    return [find_column(table, name) for listed in lists for name in listed]


def _with_roles(
    table: pd.DataFrame, variables: tuple[str, ...], metric: str, choices: Choices, notes: list[str]
) -> Series:
    """The chosen rows as one series, whose layout has all but the settings."""
    for option, formula in [*(("--x", variable) for variable in variables), ("--y", metric)]:
        if not columns_in(formula, table):
            raise InputError(f"{option} must name a column, and {formula!r} names none.")
    sizes, read = _read(variables, table), _read([*variables, metric], table)
    for name in (name for name in read if f"{name}.1" in table):
        notes.append(f"The first column {name!r} is used. For the second, write '{name}.1'.")
    free = [name for name in table if name not in (*read, *choices.ignore)]
    if is_ours(table):
        table = with_measures_in_source(table, read)
        cell = [
            name for name in schema.roles(table.columns).settings if table[name].nunique(dropna=False) > 1
        ]
        layout = Layout(successes={"status": ["ok"]}, cell=[*cell, *choices.by, "source"])
    else:
        layout = Layout(successes={n: good for n in free if (good := successes(table[n])) is not None})
    table = chosen(table, choices.where, layout, notes)
    replicate = _replicate(table[[name for name in free if name not in choices.by]])
    replicate = find_column(table, choices.replicate) if choices.replicate else replicate
    # Beside a column of replicates, rows are single runs unless the user says otherwise.
    is_mean = not replicate or choices.std or choices.count is not None
    spread = find_spread(table, metric, sizes, choices.std, choices.count) if is_mean else None
    names = _names(table[sizes[0]]) if choices.drawn else []
    cell = [name for name in dict.fromkeys(layout.cell) if name != replicate]
    layout = replace(layout, sizes=variables, replicate=replicate, spread=spread, categories=names, cell=cell)
    return Series(table, {}, variables, layout)


def _replicate(table: pd.DataFrame) -> str | None:
    """The column whose name is a word for a replicate, alone or as in `rng_seed` and `idx_rep`."""
    found = []
    for name, column in table.items():
        rest = [word for word in words(str(name)) if word not in INDEX_WORDS]
        kind = "seed" if rest[-1:] == ["seed"] else re.sub("(id|idx)$", "", "".join(rest))
        if kind in REPLICATES and not _holds_words(column):  # runs may be called adam and sgd
            found.append((kind != "".join(words(str(name))), REPLICATES.index(kind), str(name)))
    return min(found)[-1] if found else None


def _holds_words(column: pd.Series) -> bool:
    labels = column.dropna().unique()
    return 2 * len(labels) <= len(column) and all(re.fullmatch(r"\D{3,}", str(label)) for label in labels)


def _names(column: pd.Series) -> list[str]:
    """A column of numbers with a slip in it holds none, and is refused later with the slip's line."""
    is_text = (
        column.dtype.kind not in "iuf" and pd.to_numeric(column, errors="coerce").notna().mean() <= 1 / 2
    )
    is_text |= column.dtype == bool
    return list(column.astype(object).fillna("none").astype("str").unique()) if is_text else []


def _with_sizes(whole: Series, metric: str, notes: list[str]) -> Series:
    """Remarks go, and so do rows of ours from sweeps that lack the variable. Any other gap is refused."""
    rows, replicate, has_y = (
        whole.rows,
        whole.layout.replicate,
        np.isfinite(whole.measured(metric).to_numpy()),
    )
    gaps = dict(zip(whole.variables, ~np.isfinite(whole.x.T), strict=True))
    lacking = np.any(list(gaps.values()), axis=0)
    is_run = rows[replicate].notna().to_numpy() if replicate else whole.layout.failed(rows)
    for name, gap in (gaps | ({replicate: ~is_run} if replicate else {})).items():
        if gap.all() or ((gap & has_y).any() and not whole.layout.cell):
            where = place(rows, np.argmax(gap & has_y)).capitalize()
            raise InputError(f"{where} has a value for {metric}, but no usable {name}.")
    if absent := np.sum(lacking & has_y):
        notes.append(f"{absent} rows are left out, as they have no {' or '.join(gaps)}.")
    return replace(whole, rows=rows[~lacking | (is_run & ~has_y)]) if lacking.any() else whole


def _candidates(whole: Series, metrics: list[str], choices: Choices) -> list[str]:
    """The columns that may be settings. In our own rows they are known by name."""
    table, layout = whole.rows, whole.layout
    if layout.cell:
        return [name for name in layout.cell if schema.is_setting(name) and name not in choices.ignore]
    spread = (layout.spread.column, layout.spread.count) if layout.spread else ()
    known = {*choices.ignore, layout.replicate, *layout.successes, *spread}
    known |= {name for variable in whole.variables for name in matching_columns(table, variable)}
    # In a formula such as d*error, the outcome is the column with the most values.
    known |= {max(columns_in(metric, table), key=lambda name: table[name].nunique()) for metric in metrics}
    return [name for name in table if name not in known]


def _curves(
    whole: Series, metric: str, candidates: list[str], choices: Choices, notes: list[str]
) -> list[Series]:
    table, sizes = whole.rows, _read(whole.variables, whole.rows)
    blocks = parts(np.arange(len(table)), row_codes(table[list(choices.by)]))
    if whole.layout.cell:
        found = sweeps(whole, metric, blocks, candidates, notes)
        if "source" not in choices.ignore and not set(sizes) & set(schema.PARTS):  # methods rightly differ
            found = one_source_each(found, table, notes)
    else:
        table, ran = mended(whole, candidates, notes), np.isfinite(whole.measured(metric).to_numpy())
        splitter = Splitter(whole, table[candidates], ran, choices.drawn and len(table) >= MIN_CLOUD)
        found = [part for rows in blocks for part in splitter.split(rows, [])]
    fixed = [name for name in _read(choices.fixed, table) if name not in sizes]
    apart = row_codes(table[fixed])
    found = [replace(part, rows=rows) for part in found for rows in parts(part.rows, apart[part.rows])]
    groups = _groups(table, found, [*choices.by, *fixed], [*filter(METHOD_NAMES.fullmatch, candidates)])
    layout = replace(whole.layout, settings=[name for name in table if any(name in g for g in groups)])
    notes.append(str(layout))
    for name in layout.settings:
        if not layout.cell and (empty := table[name].isna().sum()):
            notes.append(f"Column {name!r} is empty in {empty} rows, which are kept apart.")
    curves = []
    for part, group in zip(found, groups, strict=True):
        rows, tied = table.iloc[part.rows], [name for name in part.tied if name not in sizes]
        curves.append(Series(rows, group, whole.variables, layout, tied, part.pooled, part.doubt))
        _refuse_repeats(curves[-1])
    return curves


def _groups(
    table: pd.DataFrame, found: list[Part], asked: list[str], methods: list[str]
) -> list[dict[str, Any]]:
    """The values, or the formulas, that tell the curves apart. A method is named even if others would do."""
    kept, groups = np.concatenate([part.rows for part in found]), [dict[str, Any]() for _ in found]
    named = {*asked, *methods, *(name for part in found for name in part.split_by)}
    for name in (name for name in table if name in named):
        labels = codes(table[name])
        is_telling = name in asked or np.ptp(labels[kept])
        for group, part in zip(groups, found, strict=True):
            if is_telling and not np.ptp(labels[part.rows]):
                value = plain_cell(table[name].iloc[part.rows[0]])
                is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e16
                group[name] = int(value) if is_whole else value  # any column with gaps holds floats
            elif name in part.formulas and len(found) > 1:
                group[name] = part.formulas[name]
    return groups


def _refuse_repeats(series: Series) -> None:
    labels = series.labels()
    run = combined(series.points(), codes(labels))
    repeated = (np.bincount(run)[run] > 1) & pd.notna(labels) & np.isfinite(series.x).all(axis=1)
    if repeated.any():
        first, second = np.flatnonzero(run == run[np.argmax(repeated)])[:2]
        both = place(series.rows, first).capitalize().replace(" ", "s ") + f" and {series.rows.index[second]}"
        raise InputError(
            f"{both} are both {series.layout.replicate} {labels[first]} at one size: remove the repeat, "
            "or name what tells them apart with --by or --replicate."
        )


def _read(formulas: Sequence[str], table: pd.DataFrame) -> list[str]:
    return list(dict.fromkeys(name for formula in formulas for name in columns_in(formula, table)))
