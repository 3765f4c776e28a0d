"""The designs that are allowed: within bounds, on each column's grid, and obeying the data's equations."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rcgdm.arrays import Array
from rcgdm.design.columns import LARGEST, Choice, Number, listing, require
from rcgdm.design.encoding import Encoding
from rcgdm.design.relations import Relations, find_relations
from rcgdm.errors import InputError

WILDCARD = "?"
Bounds = Mapping[Any, tuple[float | None, float | None]]


@dataclass(frozen=True)
class Region:
    low: Array  # (slots,); a fixed slot has low = high
    high: Array
    steps_per_unit: Array
    spread: Array  # a slot gives way in proportion to this
    relations: Relations

    @classmethod
    def fit(cls, encoding: Encoding, values: Array, fix: Mapping[Any, Any], bounds: Bounds) -> "Region":
        require([*fix, *bounds], [column.name for column in encoding.columns])
        low, high, steps = np.zeros(len(encoding.slots)), encoding.widths - 1.0, encoding.steps_per_unit
        for column, span in encoding.spans():
            if column.name in fix and column.name in bounds:
                raise InputError(f"Column {column.name!r} is both fixed and bounded: choose one.")
            if isinstance(column, Number):
                low[span], high[span] = _limits(column, fix, bounds)
            elif column.name in bounds:
                raise InputError(f"Column {column.name!r} is a {column.role}, so it has no bounds: fix it.")
            elif column.name in fix:
                codes = _codes(column, fix[column.name])
                low[span], high[span] = codes.clip(0), np.where(codes < 0, high[span], codes)
        if np.all(low == high):
            raise InputError("Every input is constant or fixed, so there is nothing left to design.")
        relations = find_relations(encoding, values)
        # The other parts cannot make up exactly for a value that is fixed between two steps of the grid.
        between = (low == high) * np.abs(np.rint(low * steps) / steps - low)
        tolerance = relations.tolerance + np.abs(relations.slopes(len(low))) @ between
        return cls(low, high, steps, values.std(axis=0), replace(relations, tolerance=tolerance))

    def size(self) -> int:
        """How many points the grid has within the bounds."""
        return math.prod(
            round(steps) + 1 for steps in ((self.high - self.low) * self.steps_per_unit).tolist()
        )

    def project(self, values: Array) -> Array:
        """The nearest points within bounds that obey the equations, by ascent on the dual problem."""
        slopes = self.relations.slopes(len(self.low)) * self.spread * (self.low < self.high)
        if not slopes.any():
            return values.clip(self.low, self.high)
        norms = np.linalg.norm(self.relations.slopes(len(self.low)) * self.spread, axis=1) + 1e-300
        inverse = (np.linalg.pinv(slopes / norms[:, None], rtol=1e-6) / norms).T
        values = values.clip(self.low - self.spread, self.high + self.spread)  # far points converge slowly
        active = np.arange(len(values))
        for _ in range(300):
            move = self.relations.residuals(values[active].clip(self.low, self.high)) @ inverse
            values[active] -= move * self.spread
            if not len(active := active[np.abs(move).max(axis=1) > 1e-8]):
                break
        return values.clip(self.low, self.high)

    def repair(self, values: Array) -> Array:
        """Allowed designs near these. A row that cannot be repaired is dropped."""
        values = self._rounded(self.project(values))
        if not len(self.relations.totals):
            return values
        tolerance = self.relations.tolerance
        slopes = self.relations.slopes(len(self.low)) / tolerance[:, None]
        stiffness = np.sum(slopes**2, axis=0) + 1e-300
        # Rounding breaks the sums: give what is missing to the one column that mends the most.
        for _ in range(2 * min(len(tolerance), 4) + 2):
            residuals = self.relations.residuals(values) / tolerance
            pull = residuals @ slopes
            moved = self._rounded(values - pull / stiffness)
            gain = -(moved - values) * (2 * pull + stiffness * (moved - values))
            # An ingredient that is left out stays out, where another will do as well.
            gain *= np.where((self.low < values) & (values < self.high), 1, 0.5)
            rows = np.flatnonzero(gain.max(axis=1) > 1e-9)
            best = gain[rows].argmax(axis=1)
            values[rows, best] = moved[rows, best]
        return values[np.all(np.abs(self.relations.residuals(values)) <= tolerance, axis=1)]

    def _rounded(self, values: Array) -> Array:
        return (np.rint(values * self.steps_per_unit) / self.steps_per_unit).clip(self.low, self.high) + 0.0


def _finite(value: Any, name: Any) -> float:
    try:
        if abs(number := float(value)) <= LARGEST:
            return number
    except (TypeError, ValueError):
        pass
    raise InputError(f"Column {name!r} holds numbers, so it cannot be fixed or bounded at {value!r}.")


def _limits(column: Number, fix: Mapping[Any, Any], bounds: Bounds) -> tuple[float, float]:
    if column.name in fix:
        return (value := _finite(fix[column.name], column.name)), value
    pair = bounds.get(column.name, (None, None))
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"The bounds of {column.name!r} must be a pair (low, high), not {pair!r}.")
    low = column.low if pair[0] is None else _finite(pair[0], column.name)
    high = column.high if pair[1] is None else _finite(pair[1], column.name)
    steps = 10.0**column.decimals
    inner = math.ceil(round(low * steps, 6)) / steps, math.floor(round(high * steps, 6)) / steps
    if inner[0] <= inner[1]:
        return max(low, inner[0]), min(high, inner[1])
    if low > high or column.role == "integer":
        raise InputError(
            f"No {column.role} lies between {low:g} and {high:g}, the bounds of {column.name!r} "
            f"(the table's own are {column.low:g} and {column.high:g})."
        )
    return low, high


def _codes(column: Choice, value: Any) -> Array:
    """The fixed level at each position, or −1 where the position stays free."""
    items = list(str(value)) if column.role == "sequence" else [value]
    names = pd.Index([str(level) for level in column.levels])  # the command line knows only text
    codes = []
    for item in items:
        if item in column.levels or str(item) in names:
            codes.append(column.levels.index(item) if item in column.levels else names.get_loc(str(item)))
        elif item == WILDCARD and column.role == "sequence":
            codes.append(-1)
        else:
            raise InputError(f"Column {column.name!r} never has {item!r}: it has {listing(column.levels)}.")
    if len(codes) != column.length:
        raise InputError(
            f"Column {column.name!r} has {column.length} letters, unlike {value!r}: "
            f"write {WILDCARD} for a position that stays free."
        )
    return np.array(codes)
