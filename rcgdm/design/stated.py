"""What the user allows: fixed values, bounds, lists of levels, and formulas that every design meets."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from rcgdm import formula
from rcgdm.arrays import Array
from rcgdm.design.columns import LARGEST, Choice, Number, check_names, listing
from rcgdm.design.encoding import Encoding
from rcgdm.design.inputs import Settings
from rcgdm.design.space import Constraint
from rcgdm.errors import InputError

WILDCARD = "?"
EQUALS = re.compile(r"(?<![<>!=])==?")


def stated_values(encoding: Encoding, settings: Settings) -> tuple[Array, dict[int, Array]]:
    """The bounds (slots, 2), which are infinite where none is given, and the levels of some slots."""
    spans = {column.name: (column, span) for column, span in encoding.spans()}
    spans |= {alias.name: (alias.as_choice(), spans[alias.of][1]) for alias in encoding.aliases}
    check_names([*settings.fix, *settings.bounds, *settings.levels, *settings.free], spans)
    bounds = np.tile([-np.inf, np.inf], (len(encoding.slots), 1))
    for name, pair in settings.bounds.items():
        if name in settings.fix:
            raise InputError(f"Column {name!r} is both fixed and bounded: choose one.")
        column, span = spans[name]
        if not isinstance(column, Number):
            raise InputError(f"Column {name!r} is a {column.role}, so it has no bounds: fix it.")
        bounds[span] = _bounds(column, pair)

    levels: dict[int, Array] = {}
    for name, items in [*((name, [value]) for name, value in settings.fix.items()), *settings.levels.items()]:
        column, span = spans[name]
        for position, values in _levels(column, items).items():
            low, high = bounds[slot := span.start + position]
            levels[slot] = np.intersect1d(
                values[(low <= values) & (values <= high)], levels.get(slot, values)
            )
            if not len(levels[slot]):
                raise InputError(f"No value of {name!r} meets its fixed value, its levels and its bounds.")
    return bounds, levels


def requirements(
    encoding: Encoding, rows: Array, texts: list[str], outcomes: list[Any]
) -> Iterator[Constraint]:
    """Refuses a formula that is no condition, or that misspells a column or a level."""
    table = encoding.write(rows[:1024])
    table[outcomes] = 1.0
    categories = {column.name: column for column in encoding.columns if column.role == "category"}
    categories |= {alias.name: alias.as_choice() for alias in encoding.aliases}
    slots = {column.name: span.start for column, span in encoding.spans()}
    for text in texts:
        names = formula.columns_in(text, table)
        if not formula.is_condition(text, table) or not names:
            raise InputError(f"The requirement {text!r} is no condition on a column, such as 'a+b<=30'.")
        formula.holds(text, table)
        for name, word in formula.texts_in(text, table):
            if isinstance(column := categories.get(name), Choice):
                level = column.levels[level_codes(column, [word])[0]]
                if str(level) != word:
                    raise InputError(f"In the requirement {text!r}, write {word!r} as {level!r}.")
        named = [slots[name] for name in names if name in slots]
        equation = len(named) == len(names) and _as_equation(text, encoding, named, rows)
        on_outcomes = not set(names).isdisjoint(outcomes)
        yield equation or Constraint(text, slots=tuple(named), stated=True, on_outcomes=on_outcomes)


def _as_equation(text: str, encoding: Encoding, slots: list[int], rows: Array) -> Constraint | None:
    """A linear equation, in a form that designs can be moved onto. By chance they would never meet it."""
    if len(sides := EQUALS.split(text)) != 2 or not encoding.numeric[slots].all():
        return None
    size, probes = np.abs(rows[:, slots]).max(axis=0) + 1, np.tile(rows[0], (2 * len(slots) + 8, 1))
    probes[:, slots] = size * np.random.default_rng(0).random((len(probes), len(slots)))
    table, terms = encoding.write(probes), np.column_stack([probes[:, slots], -np.ones(len(probes))])
    try:
        if any(formula.is_condition(side, table) for side in sides):
            return None
        gap = formula.evaluate(sides[0], table) - formula.evaluate(sides[1], table)
    except InputError:  # the sign stands inside brackets, and so is not the formula's own
        return None
    fitted = np.linalg.lstsq(terms, np.nan_to_num(gap))[0]
    *weights, total = (float(f"{a:.10g}") for a in fitted.round(12))
    tolerance = 1e-9 * np.abs(weights) @ size
    if not tolerance or not np.abs(terms @ fitted - gap).max() <= tolerance:
        return None
    interval = (0, total - tolerance, total + tolerance)
    return Constraint(text, "sum", (interval,), tuple(slots), tuple(weights), stated=True)


def finite(value: Any, name: Any) -> float:
    try:
        if abs(number := float(value)) <= LARGEST:
            return number
    except (TypeError, ValueError):
        pass
    raise InputError(f"Column {name!r} holds numbers, and {value!r} is not a number such as 2.5.")


def _bounds(column: Number, pair: Any) -> tuple[float, float]:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"The bounds of {column.name!r} must be a pair (low, high), not {pair!r}.")
    low = -np.inf if pair[0] is None else finite(pair[0], column.name)
    return low, np.inf if pair[1] is None else finite(pair[1], column.name)


def _levels(column: Number | Choice, items: list[Any]) -> dict[int, Array]:
    """The values that these cells allow, for each of the column's slots that they restrict."""
    if isinstance(column, Number):
        return {0: np.array([finite(item, column.name) for item in items])}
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
