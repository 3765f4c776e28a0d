"""What the columns of a table are, and the rows of one curve. Whatever judges or draws reads only these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rcgdm.formula import columns_in, evaluate
from sims import schema
from sims.tables.codes import codes, combined, row_codes
from sims.tables.read import numbers
from sims.tables.spread import MIN_REPLICATES, Spread, Summary


@dataclass(frozen=True)
class Layout:
    sizes: Sequence[str] = ()
    replicate: str | None = None
    settings: Sequence[str] = ()  # the columns that tell the curves apart
    spread: Spread | None = None
    successes: Mapping[str, list[Any]] = field(default_factory=dict)  # by each column that marks failures
    cell: Sequence[str] = ()  # in our own rows, the columns that all replicates of a setting share
    categories: Sequence[str] = ()  # the values of a size that is no number
    planned: bool = False  # whether a study chose the replicates, so that too few is a mistake to report

    def failed(self, rows: pd.DataFrame) -> np.ndarray:
        marks = [~rows[name].isin(values) for name, values in self.successes.items()]
        return np.any([np.zeros(len(rows), dtype=bool), *marks], axis=0)

    def __str__(self) -> str:
        parts = [
            f"The size is {' and '.join(self.sizes)}",
            f"the replicates are in {self.replicate!r}" if self.replicate else "no column names replicates",
            self.spread and f"the spread is in {self.spread.column!r}",
            self.successes and f"failures are marked in {', '.join(map(repr, self.successes))}",
            f"and the rows are split by {', '.join(self.settings) or 'no setting'}",
        ]
        return f"{', '.join(map(str, filter(None, parts)))}. --by, --ignore and --replicate overrule this."


STUDY = Layout(replicate="replicate", successes={"status": ["ok"]}, cell=schema.CELL, planned=True)


@dataclass(frozen=True)
class Series:
    """The rows that are judged together. They give one verdict for each variable."""

    rows: pd.DataFrame
    group: dict[str, Any]  # the settings that set it apart
    variables: tuple[str, ...]
    layout: Layout = STUDY
    tied: Sequence[str] = ()  # columns that change along with the size
    pooled: Sequence[str] = ()  # columns with few values, which were not taken for settings
    doubt: str = ""  # a column that leaves it open whether these rows are one whole curve

    def values(self, formula: str | float) -> pd.Series:
        return pd.Series(evaluate(formula, self.rows, numbers), index=self.rows.index, dtype=float)

    def sizes(self, formula: str) -> pd.Series:
        """A variable's values. One that is measured, such as the shift, is averaged over replicates."""
        if names := self.layout.categories:
            column = self.rows[columns_in(formula, self.rows)[0]]
            return column.astype(object).fillna("none").astype("str").map(names.index).astype(float)
        x = self.values(formula)
        if self.layout.cell and is_measured(formula, self.rows):
            cells = x.groupby(row_codes(self.rows[list(self.layout.cell)]))
            x = x.where(cells.transform("nunique") == 1, cells.transform("mean"))
        place, sizes = pd.factorize(x.to_numpy(), sort=True, use_na_sentinel=False)
        is_new = np.append(True, ~np.isclose(sizes[1:], sizes[:-1], rtol=1e-12, atol=0))  # 0.3 is 0.1 * 3
        return pd.Series(sizes[is_new][np.cumsum(is_new) - 1][place] if len(x) else x, x.index)

    def measured(self, formula: str) -> pd.Series:
        """A metric's values, and NaN for a run that failed."""
        return self.values(formula).mask(self.layout.failed(self.rows))

    @cached_property
    def x(self) -> np.ndarray:
        """(rows, variables)."""
        return np.column_stack([self.sizes(variable) for variable in self.variables])

    def points(self) -> np.ndarray:
        """A code for each row's values of the variables."""
        return combined(*map(codes, self.x.T))

    def replicates(self) -> np.ndarray | Summary | None:
        """What the noise is learned from: each run's label, each mean's error, or else the scatter."""
        layout, point = self.layout, self.points()
        runs = np.bincount(point)
        if layout.spread and runs.max() == 1:
            return layout.spread.summary(self.rows)
        # Where sizes are drawn at random, a few of them repeat by chance.
        if not layout.planned and np.mean(runs >= MIN_REPLICATES) <= 1 / 10:
            return None
        return self.labels()

    def labels(self) -> np.ndarray:
        name = self.layout.replicate
        return self.rows[name].to_numpy() if name else np.arange(len(self.rows))


def is_measured(formula: str, rows: pd.DataFrame) -> bool:
    """Whether a formula in our own columns reads anything but settings."""
    return not all(map(schema.is_setting, columns_in(formula, rows)))


def plain_cell(value: Any) -> Any:
    """A cell as JSON holds it."""
    if pd.isna(value):
        return None
    value = value.item() if isinstance(value, np.generic) else value
    return str(value) if isinstance(value, float) and np.isinf(value) else value
