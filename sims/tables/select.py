"""Choosing rows of a table by conditions such as `d=2` or `n>=1e3`."""

import operator
import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rcgdm.errors import InputError
from rcgdm.names import find_column
from sims.tables.layout import Layout
from sims.tables.read import numbers

ORDERS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


class Condition(NamedTuple):
    column: str
    relation: str
    value: str

    @classmethod
    def parse(cls, text: str, table: pd.DataFrame) -> Self:
        parts = re.fullmatch(r"(.+?)(!=|>=|<=|==?|>|<)(.*)", text)
        if not parts:
            raise InputError(f"{text!r} is not a condition: write COLUMN=VALUE.")
        return cls(find_column(table, parts[1]), parts[2].replace("==", "="), parts[3].strip())

    def __str__(self) -> str:
        return "".join(self)

    def holds(self, table: pd.DataFrame) -> np.ndarray:
        if self.relation in ORDERS:
            return ORDERS[self.relation](numbers(table, self.column), self._number())
        column = table[self.column]
        if not self.value:
            equal = column.isna()
        elif pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
            equal = np.isclose(column, self._number(), rtol=0 if column.dtype.kind == "i" else 1e-12, atol=0)
        else:
            equal = self._equals_text(column.astype("str"))
        return np.asarray(equal) == (self.relation == "=")

    def _equals_text(self, column: pd.Series) -> pd.Series:
        """The exact spelling wins. Without it, letter case and the spelling of a number are forgiven."""
        if (equal := column == self.value).any():
            return equal
        as_number = pd.to_numeric(column, errors="coerce") == pd.to_numeric(self.value, errors="coerce")
        return as_number | (column.str.casefold() == self.value.casefold())

    def _number(self) -> float:
        try:
            return float(self.value)
        except ValueError:
            raise InputError(f"In {self}, {self.value!r} must be a number.") from None


def chosen(table: pd.DataFrame, where: Sequence[str], layout: Layout, notes: list[str]) -> pd.DataFrame:
    """The rows that `--where` keeps, which cannot drop failures."""
    conditions = [Condition.parse(text, table) for text in where]
    others = [condition for condition in conditions if condition.column not in layout.successes]
    if others != conditions and layout.failed(table[select(table, others)]).any():
        notes.append("Failed runs still count, as selecting by status could pass a slower rate.")
        conditions = others
    return table[select(table, conditions)] if conditions else table


def select(table: pd.DataFrame, conditions: Sequence[Condition]) -> np.ndarray:
    """Which rows meet every condition. Several values for one column are alternatives."""
    kept = np.ones(len(table), dtype=bool)
    for condition in conditions:
        rows = table.loc[kept, [condition.column]]
        if not (holds := condition.holds(rows)).any():
            seen = rows[condition.column].dropna().unique()
            listed = ", ".join(map(str, seen[:12])) + (", ..." if len(seen) > 12 else "")
            raise InputError(f"No row is left with {condition}: the values there are {listed or 'empty'}.")
        for other in conditions:
            if other != condition and other[:2] == condition[:2] == (condition.column, "="):
                holds = holds | other.holds(rows)
        kept[np.flatnonzero(kept)] = holds
    return kept
