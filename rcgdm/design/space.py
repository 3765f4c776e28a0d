"""The designs that may be proposed. `infer` makes a `Space`, and all later code reads only that."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rcgdm import formula
from rcgdm.arrays import Array
from rcgdm.design.columns import LARGEST
from rcgdm.design.encoding import Encoding
from rcgdm.errors import InputError

OUTCOME = "outcome"  # the role of a second measured column
WHOLE_SPACE = 250_000  # designs: up to this many, every one is ranked


def terms(form: str, numbers: Array) -> Array:
    """What is added up: the numbers, their logarithms in a product, or 1 for each that a count includes."""
    if form == "product":
        return np.log(numbers.clip(1e-300))
    return (numbers > 0).astype(float) if form == "count" else numbers


@dataclass(frozen=True)
class Constraint:
    """A measure of the design lies in one of some intervals, which may depend on the level of a `leader`.

    | text                       | form    | leader  | intervals, as (level, low, high) |
    | a + b + c = 100            | sum     |         | (0, 99.99, 100.01)               |
    | power * time <= 25         | product |         | (0, −LARGEST, log 25)            |
    | DCM stays below 38 degrees | sum     | solvent | (DCM, −LARGEST, 38)              |
    | a < 3 or mould == 'steel'  | formula |         | (0, 1, 1)                        |

    The measure of a formula is its truth. A level of the leader that has no interval is not limited.
    """

    text: str
    form: str = "formula"
    intervals: tuple[tuple[float, ...], ...] = ((0, 1, 1),)
    slots: tuple[int, ...] = ()
    weights: tuple[float, ...] = (1.0,)
    levels: tuple[int, ...] = (-1,)  # for a category's slot, the level that counts as 1; −1 takes the value
    leader: int | None = None
    stated: bool = False
    on_outcomes: bool = False  # whether it can be judged only from predictions

    @property
    def is_equation(self) -> bool:
        return self.form == "sum" and self.leader is None and self.intervals[0][1] > -LARGEST

    def measure(self, values: Array) -> Array:
        cells, levels = values[:, list(self.slots)], np.array(self.levels)
        return terms(self.form, np.where(levels < 0, cells, cells == levels)) @ np.array(self.weights)

    def limits(self, values: Array) -> tuple[Array, Array]:
        """For each design, the ends of the nearest interval that applies to it."""
        measure, nearest = self.measure(values), np.full(len(values), np.inf)
        low, high = -nearest, nearest.copy()
        leading = np.zeros(len(values)) if self.leader is None else values[:, self.leader]
        for level, least, most in self.intervals:
            rows = np.flatnonzero(leading == level)
            gap = np.maximum(least - measure[rows], measure[rows] - most)
            rows, gap = rows[gap < nearest[rows]], gap[gap < nearest[rows]]
            low[rows], high[rows], nearest[rows] = least, most, gap
        return low, high

    def holds(self, encoding: Encoding, values: Array, outcomes: dict[Any, Any] | None = None) -> Array:
        if self.form == "formula":
            table = encoding.write(values)
            for name, cells in (outcomes or {}).items():
                table[name] = cells
            return formula.holds(self.text, table)
        measure, (low, high) = self.measure(values), self.limits(values)
        return (low <= measure) & (measure <= high)


@dataclass(frozen=True)
class Space:
    encoding: Encoding
    roles: tuple[tuple[Any, ...], ...]  # each column's name, and its role or why it is ignored
    low: Array  # (slots,); a fixed slot has low = high
    high: Array
    levels: tuple[tuple[float, ...], ...]  # each slot's only values, rising; none if its decimals decide
    spread: Array  # in an equation, a slot gives way in proportion to this
    constraints: tuple[Constraint, ...] = ()
    listed: Array | None = None  # the only designs to choose from

    @property
    def outcomes(self) -> list[Any]:
        return [name for name, role in self.roles if role == OUTCOME]

    @cached_property
    def equations(self) -> list[Constraint]:
        return [constraint for constraint in self.constraints if constraint.is_equation]

    @cached_property
    def links(self) -> list[Constraint]:
        return [constraint for constraint in self.constraints if constraint.leader is not None]

    @cached_property
    def _system(self) -> tuple[Array, Array, Array]:
        """All the equations at once: their slopes (equations, slots), totals and tolerances."""
        slopes = np.zeros((len(self.equations), len(self.low)))
        for row, equation in zip(slopes, self.equations, strict=True):
            np.add.at(row, list(equation.slots), np.multiply(equation.weights, np.less(equation.levels, 0)))
        _, low, high = np.array([equation.intervals[0] for equation in self.equations]).reshape(-1, 3).T
        return slopes, (low + high) / 2, (high - low) / 2

    def _misses(self, values: Array) -> Array:
        """(n, equations): by how much each sum exceeds its total."""
        slopes, totals, _ = self._system
        sums = values @ slopes.T
        for k, equation in enumerate(self.equations):
            if max(equation.levels) >= 0:
                sums[:, k] = equation.measure(values)
        return sums - totals

    @cached_property
    def parts(self) -> Array:
        """The slots of the numbers that take part in an equation."""
        return np.flatnonzero(self._system[0].any(axis=0))

    @property
    def ingredients(self) -> Array:
        """The slots of a blend's parts that a design may leave out."""
        return self.parts[self.low[self.parts] == 0]

    @cached_property
    def counts(self) -> list[int]:
        """How many values each slot can choose from. One that another slot settles has no choice."""
        steps = np.rint((self.high - self.low) * self.encoding.steps_per_unit).tolist()
        counts = [len(levels) or int(step) + 1 for levels, step in zip(self.levels, steps, strict=True)]
        for link in self.links:
            settled = [level for level, low, high in link.intervals if low == high]
            leading = set(self.levels[int(link.leader or 0)])
            if leading and leading <= set(settled) and len(set(settled)) == len(link.intervals):
                counts[link.slots[0]] = 1
        return counts

    def whole(self) -> Array:
        """Every design of a small space, perhaps more than once."""
        if self.listed is not None:
            return self.listed
        index = np.arange(math.prod(self.counts))
        values = np.tile(self.low, (len(index), 1))
        for slot, count in enumerate(self.counts):
            index, digit = np.divmod(index, count)
            values[:, slot] = np.take(
                self.levels[slot] or np.linspace(self.low[slot], self.high[slot], count), digit
            )
        return self.repair(values)

    @property
    def is_small(self) -> bool:
        return math.prod(self.counts) <= WHOLE_SPACE

    def allows(self, values: Array) -> Array:
        """Which designs have allowed values, and meet every constraint on the inputs."""
        allowed = np.all((self.low <= values) & (values <= self.high), axis=1)
        allowed &= np.all(np.abs(self._misses(values)) <= self._system[2], axis=1)
        for cells, levels in zip(values.T, self.levels, strict=True):
            if levels:
                allowed &= np.isin(cells, levels)
        for constraint in self.constraints:
            if not constraint.is_equation and not constraint.on_outcomes and allowed.any():
                allowed[allowed] = constraint.holds(self.encoding, values[allowed])
        return allowed

    def repair(self, values: Array) -> Array:
        """Allowed designs near these. A row that cannot be repaired is dropped."""
        values = self.moved(values)
        return values[self.allows(values)]

    def moved(self, values: Array) -> Array:
        """The designs, moved to their columns' values, onto the equations, and into the links."""
        low, high = np.tile(self.low, (len(values), 1)), np.tile(self.high, (len(values), 1))
        high[:, self.ingredients] *= values[:, self.ingredients] != 0  # what is left out stays out
        settled = self._rounded(values, low, high) if self.links else values
        for link in self.links:
            slot, ends = link.slots[0], link.limits(settled)
            low[:, slot], high[:, slot] = (end.clip(low[:, slot], high[:, slot]) for end in ends)
            settled[:, slot] = settled[:, slot].clip(*ends)
        values = self._rounded(self.project(values, low, high), low, high)
        return self._mended(values, low, high) if self.equations else values

    def project(self, values: Array, low: Array, high: Array) -> Array:
        """The nearest points in these bounds that obey the equations, by ascent on the dual problem."""
        low, high = np.broadcast_to(low, values.shape), np.broadcast_to(high, values.shape)
        if not self._inverse.any():
            return values.clip(low, high)
        values = values.clip(low - self.spread, high + self.spread)  # far points converge slowly
        active = np.arange(len(values))
        for _ in range(300):
            move = self._misses(values[active].clip(low[active], high[active])) @ self._inverse * self.spread
            values[active] -= move
            # A move that is far smaller than the rounding to come is not worth its time.
            if not len(active := active[np.any(np.abs(move) * self.encoding.steps_per_unit > 0.02, axis=1)]):
                break
        return values.clip(low, high)

    @cached_property
    def _inverse(self) -> Array:
        """(equations, slots): the least move, in spreads, that makes up for a miss of 1."""
        slopes = self._system[0] * self.spread
        norms = np.linalg.norm(slopes, axis=1) + 1e-300
        return (np.linalg.pinv(slopes * (self.low < self.high) / norms[:, None], rtol=1e-6) / norms).T

    def _mended(self, values: Array, low: Array, high: Array) -> Array:
        """Rounding breaks the sums: give what is missing to the one column that mends the most."""
        slopes, _, tolerance = self._system
        slopes, rows = slopes / tolerance[:, None], np.arange(len(values))
        curvature = np.sum(slopes**2, axis=0) + 1e-300
        for attempt in range(10):
            misses = self._misses(values[rows]) / tolerance
            wrong = np.abs(misses).max(axis=1) > (0 if attempt < 2 else 1)
            rows, gradient = rows[wrong], misses[wrong] @ slopes
            moved = self._rounded(values[rows] - gradient / curvature, low[rows], high[rows])
            step, inside = moved - values[rows], (low[rows] < values[rows]) & (values[rows] < high[rows])
            # An ingredient that is left out stays out, where another will do as well.
            best = np.argmin(step * (2 * gradient + curvature * step) * (1 + inside), axis=1)
            values[rows, best] = moved[np.arange(len(rows)), best]
        return values

    def _rounded(self, values: Array, low: Array, high: Array) -> Array:
        """A slot with levels takes the nearest as it stands, and the others are rounded to their decimals."""
        steps = self.encoding.steps_per_unit
        rounded = (np.rint(values * steps) / steps).clip(low, high) + 0.0
        for slot, levels in enumerate(self.levels):
            if levels:
                cells = values[:, slot].clip(low[:, slot], high[:, slot])
                rounded[:, slot] = np.take(
                    levels, np.searchsorted(np.add(levels[1:], levels[:-1]) / 2, cells)
                )
        return rounded

    def refusal(self, tried: Array, outcomes: dict[Any, Array] | None = None) -> InputError:
        """Why none of these designs will do: a constraint that none meets, or else those that some break."""
        judged = [constraint for constraint in self.constraints if outcomes or not constraint.on_outcomes]
        met = {constraint.text: constraint.holds(self.encoding, tried, outcomes) for constraint in judged}
        never = [text for text, rows in met.items() if not rows.any()][:1]
        texts = never or [text for text, rows in met.items() if not rows.all()][:4]
        fixes = "loosen a requirement, widen a bound, or free a column from the table's own rules (--free)"
        if any(self.encoding.slots[slot].role == "integer" and self.low[slot] % 1 for slot in self.parts):
            fixes = "whole numbers cannot make up for a fraction, so give another part the role of a number"
        verb, what = "is predicted to meet" if outcomes else "meets", " and ".join(map(repr, texts))
        what += "" if never else " together"
        return InputError(f"None of the {len(tried):,} designs that were tried {verb} {what}: {fixes}.")
