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


def refuse_too_large(rows: int, width: int, widest: Any) -> None:
    if width > MAX_DIMENSION or width * rows > MAX_CELLS:
        raise InputError(
            f"The table has {rows:,} rows of {width:,} numbers, counting one for each category and for "
            f"each letter at each position, and the limits are {MAX_DIMENSION:,} a row and {MAX_CELLS:,} "
            f"in all: use fewer rows, or ignore columns such as {widest!r}."
        )


@dataclass(frozen=True)
class Encoding:
    columns: tuple[Column, ...]
    centre: Array  # (slots,), after any logarithm; empty until the encoding is standardised
    scale: Array
    aliases: tuple[Alias, ...] = ()

    def standardised(self, values: Array) -> "Encoding":
        cells = (c.warp(v) if isinstance(c, Number) else v for c, v in zip(self.slots, values.T, strict=True))
        centre, scale = np.array([(v.mean(), v.std() if np.ptp(v) else abs(v[0]) or 1) for v in cells]).T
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
            table.insert(alias.position, alias.name, alias.as_choice().write(values[:, [starts[alias.of]]]))
        return table

    def warp(self, values: Array, back: bool = False) -> Array:
        """The values with each number on its own scale, or else `back` from there."""
        values = values.astype(float)
        for slot, column in enumerate(self.slots):
            if isinstance(column, Number) and column.log:
                values[:, slot] = (column.unwarp if back else column.warp)(values[:, slot])
        return values

    def encode(self, values: Array, dtype: type = np.float64) -> Array:
        x: Array = np.zeros((len(values), self.widths.sum()), dtype)
        for start in range(0, len(x), 65_536):  # a large table has no room for several copies
            part, rows = values[start : start + 65_536], x[start : start + 65_536]
            rows[:, self.starts[self.numeric]] = ((self.warp(part) - self.centre) / self.scale)[
                :, self.numeric
            ]
            np.put_along_axis(
                rows, self.starts[~self.numeric] + part[:, ~self.numeric].astype(int), 1, axis=1
            )
        return x

    def decode(self, x: Array) -> Array:
        values = self.warp(self.centre + self.scale * x[:, self.starts], back=True)
        for slot in np.flatnonzero(~self.numeric):
            values[:, slot] = x[:, self.starts[slot] : self.starts[slot] + self.widths[slot]].argmax(axis=1)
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
