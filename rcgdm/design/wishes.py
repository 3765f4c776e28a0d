"""What the user allows each column: a fixed value, bounds, or a list of levels."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from rcgdm.arrays import Array
from rcgdm.design.columns import LARGEST, Choice, Number, check_names, listing
from rcgdm.design.encoding import Encoding
from rcgdm.design.settings import Settings
from rcgdm.errors import InputError

WILDCARD = "?"


@dataclass(frozen=True)
class Wishes:
    low: Array  # (slots,), and −inf where the user says nothing
    high: Array
    levels: dict[int, Array]  # for a slot, the only values that it may take, rising; one value if it is fixed

    @classmethod
    def of(cls, encoding: Encoding, settings: Settings) -> "Wishes":
        spans = {column.name: (column, span) for column, span in encoding.spans()}
        spans |= {alias.name: (alias.as_choice(), spans[alias.of][1]) for alias in encoding.aliases}
        check_names([*settings.fix, *settings.bounds, *settings.levels, *settings.free], spans)
        low, high = np.full((2, len(encoding.slots)), [[-np.inf], [np.inf]])
        levels: dict[int, Array] = {}
        for name, pair in settings.bounds.items():
            if name in settings.fix:
                raise InputError(f"Column {name!r} is both fixed and bounded: choose one.")
            column, span = spans[name]
            if not isinstance(column, Number):
                raise InputError(f"Column {name!r} is a {column.role}, so it has no bounds: fix it.")
            low[span], high[span] = _bounds(column, pair)

        fixed = [(name, [value]) for name, value in settings.fix.items()]
        for name, items in [*fixed, *settings.levels.items()]:
            column, span = spans[name]
            for position, values in _levels(column, items).items():
                slot = span.start + position
                values = values[(low[slot] <= values) & (values <= high[slot])]
                levels[slot] = np.intersect1d(values, levels.get(slot, values))
                if not len(levels[slot]):
                    raise InputError(
                        f"No value of {name!r} meets its fixed value, its levels and its bounds."
                    )
        return cls(low, high, levels)

    def allow(self, values: Array) -> Array:
        allowed = np.all((self.low <= values) & (values <= self.high), axis=1)
        for slot, levels in self.levels.items():
            allowed &= np.isin(values[:, slot], levels)
        return allowed

    def range_of(self, column: Number, slot: int) -> tuple[float, float]:
        """The user's bounds, or else the table's, moved inwards onto the column's grid."""
        low = self.low[slot] if np.isfinite(self.low[slot]) else column.low
        high = self.high[slot] if np.isfinite(self.high[slot]) else column.high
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


def _finite(value: Any, name: Any) -> float:
    try:
        if abs(number := float(value)) <= LARGEST:
            return number
    except (TypeError, ValueError):
        pass
    raise InputError(f"Column {name!r} holds numbers, so it cannot be fixed or bounded at {value!r}.")


def _bounds(column: Number, pair: Any) -> tuple[float, float]:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"The bounds of {column.name!r} must be a pair (low, high), not {pair!r}.")
    low = -np.inf if pair[0] is None else _finite(pair[0], column.name)
    return low, np.inf if pair[1] is None else _finite(pair[1], column.name)


def _levels(column: Number | Choice, items: list[Any]) -> dict[int, Array]:
    """The values that these cells allow, for each of the column's slots that they restrict."""
    if isinstance(column, Number):
        return {0: np.array([_finite(item, column.name) for item in items])}
    if column.role == "category":
        return {0: level_codes(column, items)}
    if len(items) != 1:
        raise InputError(f"Column {column.name!r} is a sequence, so it has no levels: choose from a table.")
    if len(letters := str(items[0])) != column.length:
        raise InputError(
            f"Column {column.name!r} has {column.length} letters, unlike {items[0]!r}: "
            f"write {WILDCARD} for a position that stays free."
        )
    return {k: level_codes(column, [c]) for k, c in enumerate(letters) if c != WILDCARD or c in column.levels}


def level_codes(column: Choice, items: list[Any]) -> Array:
    codes = column.codes(items)
    if np.any(codes < 0):
        unknown = items[int(np.argmin(codes))]
        raise InputError(f"Column {column.name!r} never has {unknown!r}: it has {listing(column.levels)}.")
    return codes
