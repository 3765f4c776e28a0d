"""A table taken apart for one metric: which rows count, their x and y, and which of them failed."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rcgdm.errors import InputError
from rcgdm.formula import columns_in, evaluate
from rcgdm.names import find_column, matching_columns
from sims import schema
from sims.analysis.codes import codes, combined, distinct
from sims.analysis.failures import find_failures
from sims.analysis.groups import Group
from sims.analysis.labels import slips
from sims.analysis.runs import MIN_REPLICATES, Replicates
from sims.analysis.select import Condition, select
from sims.analysis.spread import Spread, find_spread
from sims.tables import numbers

REPLICATE_NAMES = ("replicate", "rep", "seed", "random_state", "trial", "repeat", "run", "repetition", "fold")
# Other spellings of those, such as rng_seed, trial_id or Seed #.
REPLICATE_LIKE = re.compile(
    rf"(.*[ _./]seed|replica(tion)?|{'|'.join(REPLICATE_NAMES)})[ _]?(id|idx|index|no\.?|nr|num|number|#)?",
    re.IGNORECASE,
)
MAX_JACKKNIFE = 10**7  # replicates times sizes, which the jackknife holds in memory


@dataclass(frozen=True)
class Choices:
    """The options that `rates` and `plot` share, which docs/rates.md describes."""

    replicate: str | None = None
    by: Sequence[str] = ()
    where: Sequence[str] = ()
    ignore: Sequence[str] = ()
    std: str | None = None
    count: str | int | None = None


def is_ours(table: pd.DataFrame) -> bool:
    return schema.is_ours(table.columns) and bool(schema.roles(table.columns).settings)


def narrow(
    table: pd.DataFrame, where: Sequence[str], read: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, np.ndarray], list[str]]:
    """The rows that meet the conditions, the failures that each status column marks among them, and notes."""
    status = find_failures(table[["status"]] if is_ours(table) else table, skipped=read)
    conditions = [Condition.parse(text, table) for text in where]
    kept, notes = select(table, [condition for condition in conditions if condition.column not in status]), []
    if any(condition.column in status for condition in conditions):
        if any(failed[kept].any() for failed in status.values()):
            notes.append("Failed runs still count, as selecting by status could pass a slower rate.")
        else:
            kept = select(table, conditions)
    return table[kept], {name: failed[kept] for name, failed in status.items()}, notes


class Survey:
    """`x` is (rows, variables), and `y` is NaN where a run failed. Rows are addressed by position.

    `outcomes` are the other metrics that were asked for, which are no settings. With `categories`, a
    variable may be a column of text, and its x is then the place of each value in `self.categories`.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        variables: Sequence[str],
        metric: str,
        choices: Choices,
        outcomes: Sequence[str] = (),
        categories: bool = False,
    ) -> None:
        self.variables, self.metric, self.ours = list(variables), metric, is_ours(table)
        self.x_columns = list(dict.fromkeys(name for x in variables for name in _columns("--x", x, table)))
        self.y_columns = _columns("--y", metric, table)
        self.by, self.ignored = find_columns(table, choices.by), find_columns(table, choices.ignore)
        no_status = self.x_columns + self.y_columns + self.ignored
        self.table, status, self.notes = narrow(table, choices.where, no_status)
        if self.ours:
            self.table = _with_measures_in_source(self.table, self.x_columns + self.y_columns)
        for name in self.x_columns + self.y_columns:
            if f"{name}.1" in table:
                self.notes.append(f"The first column {name!r} is used. For the second, write '{name}.1'.")
        self.replicate = self._replicate_column(choices.replicate)
        self.spread = self._spread(choices, len(outcomes))
        self.settings = self._candidates([*outcomes, *status])
        self.categories: list[str] = []
        self.x = np.column_stack([self._variable(formula, categories) for formula in variables])
        self.y = self.evaluate(metric)
        for failed in status.values():
            self.y = np.where(failed, np.nan, self.y)
        self._refuse_gaps()
        if not self.ours:
            self._mend_labels()

    def evaluate(self, formula: str, rows: np.ndarray | None = None) -> Any:
        return evaluate(formula, self.table if rows is None else self.table.iloc[rows], numbers)

    def keep(self, chosen: np.ndarray) -> None:
        self.table, self.x, self.y = self.table[chosen], self.x[chosen], self.y[chosen]

    @property
    def unit(self) -> str:
        """What the table's index counts."""
        return "Line" if self.table.index.name == "line" else "Row"

    def replicates(self, group: Group) -> Replicates:
        """What the noise of a group's means is learned from."""
        rows = group.rows
        size = self.sizes(rows)
        if self.spread and distinct(size) == len(rows):
            return self.spread.summary(self.table.iloc[rows])
        if self.spread:
            self.notes.append(f"Column {self.spread.column!r} is not used where a size has several rows.")
        labels = self.table[self.replicate].to_numpy()[rows] if self.replicate else rows
        repeated = pd.DataFrame({"size": size, "label": labels}).duplicated(keep=False).to_numpy()
        repeated = repeated & np.isfinite(self.x[rows]).all(axis=1) & pd.notna(labels)
        if repeated.any():
            k = np.argmax(repeated)
            first, second = rows[(size == size[k]) & (labels == labels[k])][:2]
            at = ", ".join(self.categories[int(x)] if self.categories else f"{x:g}" for x in self.x[first])
            raise InputError(
                f"{self.unit}s {self.table.index[first]} and {self.table.index[second]} are both "
                f"{self.replicate} {labels[k]} at size {at}: remove the repeat, "
                "or name what tells them apart with --by or --replicate."
            )
        if len(rows) * distinct(size) > MAX_JACKKNIFE and len(pd.unique(labels)) == len(rows):
            labels = pd.Series(size).groupby(size).cumcount().to_numpy()  # independent runs pair up at will
        # Where sizes are drawn at random, a few of them repeat by chance.
        return labels if np.mean(np.bincount(size) >= MIN_REPLICATES) > 1 / 10 else None

    def _replicate_column(self, asked: str | None) -> str | None:
        if asked:
            return find_column(self.table, asked)
        free = [name for name in self.table if name not in (*self.x_columns, *self.y_columns, *self.by)]
        found = [column for name in REPLICATE_NAMES for column in matching_columns(free, name)]
        others = [name for name in free if REPLICATE_LIKE.fullmatch(name)]
        found += sorted(others, key=lambda name: "seed" not in name.lower())
        found = [name for name in found if not _holds_words(self.table[name])]  # runs called adam and sgd
        if found and found[0] != "replicate":
            self.notes.append(f"Column {found[0]!r} is taken to name the replicates.")
        return found[0] if found else None

    def _spread(self, choices: Choices, metrics: int) -> Spread | None:
        """Beside a column of replicates, rows are single runs unless the user says otherwise."""
        if choices.std and metrics > 1:
            raise InputError("--std goes with one --y. For several, call the spreads error_std and the like.")
        spread = None
        if not self.replicate or choices.std or choices.count is not None:
            spread = find_spread(self.table, self.metric, self.x_columns, choices.std, choices.count)
        if spread is None and choices.count is not None:
            raise InputError(f"--count goes with a spread, and {self.metric} has none: name it with --std.")
        return spread

    def _candidates(self, outcomes: list[str]) -> list[str]:
        """The columns that may be settings. In our own tables they are known by name."""
        skipped = {*self.ignored, self.replicate}
        if self.ours:
            return [name for name in schema.roles(self.table.columns).settings if name not in skipped]
        # In a formula such as d*error, the outcome is the column with the most values.
        named = [name for name in self.y_columns if name not in self.x_columns]
        skipped.update(outcomes, sorted(named, key=lambda name: -self.table[name].nunique())[:1])
        skipped.update(name for formula in self.variables for name in matching_columns(self.table, formula))
        skipped.update(self.spread.columns if self.spread else ())
        return [name for name in self.table if name not in skipped]

    def _variable(self, formula: str, categories: bool) -> np.ndarray:
        own = matching_columns(self.table, formula)
        if categories and own and _holds_names(self.table[own[0]]):
            place, labels = pd.factorize(self.table[own[0]].astype("str").fillna("none"))
            self.categories = list(labels)
            return place.astype(float)
        # 0.3 and 0.1 * 3 are one size.
        place, sizes = pd.factorize(self.evaluate(formula), use_na_sentinel=False)
        rounded = [f"{size:.12g}" for size in sizes.tolist()]
        _, first, alike = np.unique(rounded, return_index=True, return_inverse=True)
        x = sizes[first][alike][place]
        if self.ours and self.is_measured(formula):
            self.notes.append(f"{formula} is itself measured, so each setting's mean is used.")
            return pd.Series(x).groupby(self.cells()).transform("mean").to_numpy()
        return x

    def _mend_labels(self) -> None:
        run = self.sizes(np.arange(len(self.y)))
        run = combined(run, codes(self.table[self.replicate])) if self.replicate else run
        for name in self.settings:
            column = self.table[name]
            if not pd.api.types.is_numeric_dtype(column) and 2 * column.nunique() <= len(column):
                for slip, usual in slips(column, run, bool(self.replicate)).items():
                    self.table = self.table.replace({name: {slip: usual}})
                    self.notes.append(f"In column {name!r}, {slip!r} is taken for {usual!r}.")

    def _refuse_gaps(self) -> None:
        if self.replicate and (is_run := self.table[self.replicate].notna().to_numpy()).any():
            self.keep(is_run | np.isfinite(self.y) | np.isfinite(self.x).any(axis=1))  # the rest are remarks
        gaps = dict(zip(self.variables, ~np.isfinite(self.x.T), strict=True))
        if self.replicate:
            gaps[self.replicate] = self.table[self.replicate].isna().to_numpy()
        for name, lacking in gaps.items():
            if not (unusable := lacking & np.isfinite(self.y)).any():
                continue
            # In our own tables, an option or a measure is blank in the sweeps that do not have it.
            if not self.ours or lacking.all():
                place = f"{self.unit} {self.table.index[np.argmax(unusable)]}"
                raise InputError(f"{place} has a value for {self.metric}, but no usable {name}.")
        if self.ours and (absent := ~np.isfinite(self.x).all(axis=1) & np.isfinite(self.y)).any():
            self.notes.append(
                f"{absent.sum()} rows are left out, as they have no {' or '.join(self.variables)}."
            )
            self.keep(~absent)

    def is_measured(self, formula: str) -> bool:
        return not all(map(schema.is_setting, columns_in(formula, self.table)))

    def sizes(self, rows: np.ndarray) -> np.ndarray:
        return combined(*(codes(column) for column in self.x[rows].T))

    def cells(self) -> np.ndarray:
        """A code for each combination of our settings, and for each version of the code that ran it."""
        columns = schema.roles(self.table.columns).settings + self.by
        if "source" in self.table:
            columns.append("source")
        return combined(*(codes(self.table[name]) for name in columns if name != self.replicate))


def find_columns(table: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Columns by name, given one by one or as a list with commas."""
    lists = [[name] if matching_columns(table, name) else name.split(",") for name in names]
    return [find_column(table, name) for listed in lists for name in listed]


def in_brackets(formula: str) -> str:
    return formula if re.fullmatch(r"[\w.]+", formula) else f"({formula})"


def _with_measures_in_source(table: pd.DataFrame, read: Sequence[str]) -> pd.DataFrame:
    """Tables that a user has joined may hold several versions of a further measure, which are other code."""
    if "source" not in table or "measure_sources" not in table:
        return table
    records = {text: json.loads(text) for text in table["measure_sources"].dropna().unique() if text}
    for column in read:
        versions = {text: v for text, own in records.items() for v, names in own.items() if column in names}
        if len(set(versions.values())) > 1:
            table = table.assign(
                source=table["source"] + " " + table["measure_sources"].map(versions).fillna("")
            )
    return table


def _columns(option: str, formula: str, table: pd.DataFrame) -> list[str]:
    if not (names := columns_in(formula, table)):
        raise InputError(f"{option} must name a column, and {formula!r} names none.")
    return names


def _holds_words(column: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(column) or 2 * column.nunique() > len(column):
        return False
    return all(re.fullmatch(r"\D{3,}", str(value)) for value in column.dropna().unique())


def _holds_names(column: pd.Series) -> bool:
    """A column of numbers with a slip in it holds none, and is refused later with the slip's line."""
    if pd.api.types.is_numeric_dtype(column):
        return pd.api.types.is_bool_dtype(column)
    return pd.to_numeric(column, errors="coerce").notna().mean() <= 1 / 2
