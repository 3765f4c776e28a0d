"""A table's three forms: the user's data frame, `values`, and the vectors x that Algorithm 1 sees.

`values` is (n, slots): a slot holds a number in its own units, or the index of a category or a letter.
In x, numbers are standardised and the other slots are one-hot.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rcgdm.arrays import Array
from rcgdm.design.columns import Alias, Choice, Column, Number, check_names
from rcgdm.errors import InputError

MAX_DIMENSION = 2048
MAX_CELLS = 100_000_000


@dataclass(frozen=True)
class Encoding:
    columns: tuple[Column, ...]
    centre: Array  # (slots,), after any logarithm
    scale: Array
    aliases: tuple[Alias, ...] = ()

    @classmethod
    def fit(
        cls, columns: tuple[Column, ...], aliases: tuple[Alias, ...], table: pd.DataFrame
    ) -> tuple["Encoding", Array]:
        """The encoding of a table, and the table's values."""
        bare = cls(columns, np.empty(0), np.empty(0), aliases)
        D = int(bare.widths.sum())
        if D > MAX_DIMENSION or D * len(table) > MAX_CELLS:
            widest = max(bare.spans(), key=lambda pair: bare.widths[pair[1]].sum())[0]
            raise InputError(
                f"The table has {len(table):,} rows of {D:,} numbers, counting one for each category and for "
                f"each letter at each position, and the limits are {MAX_DIMENSION:,} a row and {MAX_CELLS:,} "
                f"in all: use fewer rows, or ignore columns such as {widest.name!r}."
            )
        values = bare.read(table)
        return bare.standardised(values), values

    def standardised(self, values: Array) -> "Encoding":
        warped = (column.warp(values[:, slot]) for slot, column in enumerate(self.slots))
        centre, scale = np.array([(v.mean(), v.std() if np.ptp(v) else abs(v[0]) or 1) for v in warped]).T
        return replace(self, centre=centre, scale=scale)

    def with_numbers(self, slots: Iterable[int], **changes: Any) -> "Encoding":
        """The encoding, with other fields for the numbers in these slots."""
        names = {self.slots[slot].name for slot in slots}
        return replace(
            self, columns=tuple(replace(c, **changes) if c.name in names else c for c in self.columns)
        )

    @cached_property
    def slots(self) -> list[Column]:
        """The column that each slot belongs to."""
        return [c for c in self.columns for _ in range(c.length if isinstance(c, Choice) else 1)]

    @cached_property
    def numeric(self) -> Array:
        return np.array([isinstance(column, Number) for column in self.slots])

    @cached_property
    def widths(self) -> Array:
        """How many coordinates of x each slot takes."""
        return np.array([len(c.levels) if isinstance(c, Choice) else 1 for c in self.slots])

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.widths) - self.widths

    @cached_property
    def steps_per_unit(self) -> Array:
        return np.array([10.0**c.decimals if isinstance(c, Number) else 1.0 for c in self.slots])

    def spans(self) -> Iterator[tuple[Column, slice]]:
        """Each column with its slots."""
        start = 0
        for column in self.columns:
            stop = start + (column.length if isinstance(column, Choice) else 1)
            yield column, slice(start, stop)
            start = stop

    def read(self, table: pd.DataFrame) -> Array:
        check_names([column.name for column in self.columns], table.columns)
        values = np.empty((len(table), len(self.slots)), order="F")
        for column, span in self.spans():
            values[:, span] = column.read(table[column.name])
        return values

    def write(self, values: Array) -> pd.DataFrame:
        table = pd.DataFrame({column.name: column.write(values[:, span]) for column, span in self.spans()})
        starts = {column.name: span.start for column, span in self.spans()}
        for alias in self.aliases:
            table.insert(alias.position, alias.name, alias.write(values[:, starts[alias.of]]))
        return table

    def warp(self, values: Array) -> Array:
        """The values, with each number on its own scale."""
        return np.column_stack([column.warp(values[:, slot]) for slot, column in enumerate(self.slots)])

    def unwarp(self, warped: Array) -> Array:
        return np.column_stack([column.unwarp(warped[:, slot]) for slot, column in enumerate(self.slots)])

    def encode(self, values: Array, dtype: type = np.float64) -> Array:
        x: Array = np.zeros((len(values), self.widths.sum()), dtype)
        for slot, (column, start) in enumerate(zip(self.slots, self.starts, strict=True)):
            if isinstance(column, Number):
                x[:, start] = (column.warp(values[:, slot]) - self.centre[slot]) / self.scale[slot]
            else:
                x[np.arange(len(x)), start + values[:, slot].astype(int)] = 1
        return x

    def decode(self, x: Array) -> Array:
        values = np.empty((len(x), len(self.slots)))
        for slot, (column, start) in enumerate(zip(self.slots, self.starts, strict=True)):
            if isinstance(column, Number):
                values[:, slot] = column.unwarp(self.centre[slot] + self.scale[slot] * x[:, start])
            else:
                values[:, slot] = x[:, start : start + len(column.levels)].argmax(axis=1)
        return values

    def keys(self, values: Array) -> Array:
        """One 64-bit hash a row, equal for rows that agree after rounding. Saved models hold these."""
        keys = np.zeros(len(values), np.uint64)
        for slot, steps in enumerate(self.steps_per_unit):
            keys ^= (np.rint(values[:, slot] * steps) + 0.0).view(np.uint64)  # adding 0 turns −0 into 0
            for factor in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
                keys = (keys ^ keys >> np.uint64(32)) * np.uint64(factor) + np.uint64(1)
        return keys

    def first_rows(self, values: Array) -> Array:
        """The row in which each design first occurs, in their order."""
        return np.sort(np.unique(self.keys(values), return_index=True)[1])

    def distinct(self, values: Array) -> Array:
        return values[self.first_rows(values)]
