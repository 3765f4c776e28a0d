"""The designs that are allowed: within bounds, on each column's grid, and true to the data's rules."""

import math
from dataclasses import dataclass

import numpy as np

from rcgdm.arrays import Array
from rcgdm.design.columns import Number
from rcgdm.design.encoding import Encoding
from rcgdm.design.links import Link, find_links
from rcgdm.design.relations import Relations
from rcgdm.design.settings import Settings
from rcgdm.design.wishes import Wishes
from rcgdm.errors import InputError

FEW_LEVELS = 24


@dataclass(frozen=True)
class Levels:
    slot: int
    values: Array  # the only ones that the slot may take, rising

    def nearest(self, cells: Array) -> Array:
        return self.values[np.searchsorted((self.values[1:] + self.values[:-1]) / 2, cells)]


@dataclass(frozen=True)
class Region:
    low: Array  # (slots,); a fixed slot has low = high
    high: Array
    steps_per_unit: Array
    spread: Array  # a slot gives way in proportion to this
    relations: Relations
    levels: tuple[Levels, ...] = ()
    links: tuple[Link, ...] = ()

    @classmethod
    def fit(
        cls, encoding: Encoding, values: Array, relations: Relations, wishes: Wishes, settings: Settings
    ) -> "Region":
        """`values` holds the table's distinct designs."""
        low, high = np.zeros(len(encoding.slots)), encoding.widths - 1.0
        levels, levelled = dict(wishes.levels), []
        for slot, column in enumerate(encoding.slots):
            if not isinstance(column, Number):
                continue
            seen = _few_values(values[:, slot])
            if len(seen):
                levelled.append(slot)
            if slot in levels:
                continue
            low[slot], high[slot] = wishes.range_of(column, slot)
            # Bounds that go past the table's values, or that hold none, show that other values can be run.
            inside = seen[(low[slot] <= seen) & (seen <= high[slot])]
            within = column.low <= low[slot] and high[slot] <= column.high
            if len(inside) and within and column.name not in (*settings.free, *settings.roles):
                levels[slot] = inside
        for slot, allowed in levels.items():
            low[slot], high[slot] = allowed[0], allowed[-1]
        if np.all(low == high):
            raise InputError("Every input is constant or fixed, so there is nothing left to design.")
        links = find_links(encoding, values, levelled, settings.free)
        fixed = [slot for slot, column in enumerate(encoding.slots) if column.name in settings.fix]
        links = tuple(link for link in links if link.leader not in fixed or link.follower not in fixed)
        listed = tuple(Levels(slot, allowed.astype(float)) for slot, allowed in levels.items())
        return cls(low, high, encoding.steps_per_unit, values.std(axis=0), relations, listed, links)

    def settled(self) -> set[int]:
        """The slots that offer no choice, since another slot settles them at each of its values."""
        levels: dict[tuple[int, int], set[float]] = {}
        for link in self.links:
            if link.low == link.high:
                levels.setdefault((link.leader, link.follower), set()).add(link.level)
        return {follower for (leader, follower), seen in levels.items() if self._all_within(leader, seen)}

    def _all_within(self, slot: int, levels: set[float]) -> bool:
        return self._count(slot) <= len(levels) and set(self.values_of(slot)) <= levels

    def _count(self, slot: int) -> int:
        steps = round(float((self.high[slot] - self.low[slot]) * self.steps_per_unit[slot]))
        return next((len(levels.values) for levels in self.levels if levels.slot == slot), steps + 1)

    def counts(self) -> list[int]:
        """How many values each slot can choose from."""
        settled = self.settled()
        return [1 if slot in settled else self._count(slot) for slot in range(len(self.low))]

    def size(self) -> int:
        """At most this many designs are allowed."""
        return math.prod(self.counts())

    def values_of(self, slot: int) -> Array:
        for levels in self.levels:
            if levels.slot == slot:
                return levels.values
        return np.linspace(self.low[slot], self.high[slot], self._count(slot))

    def project(self, values: Array, low: Array | None = None, high: Array | None = None) -> Array:
        """The nearest points within bounds that obey the equations, by ascent on the dual problem."""
        low = np.broadcast_to(self.low if low is None else low, values.shape)
        high = np.broadcast_to(self.high if high is None else high, values.shape)
        slopes = self.relations.slopes(len(self.low)) * self.spread * (self.low < self.high)
        if not slopes.any():
            return values.clip(low, high)
        norms = np.linalg.norm(self.relations.slopes(len(self.low)) * self.spread, axis=1) + 1e-300
        inverse = (np.linalg.pinv(slopes / norms[:, None], rtol=1e-6) / norms).T
        values = values.clip(low - self.spread, high + self.spread)  # far points converge slowly
        active = np.arange(len(values))
        for _ in range(300):
            move = self.relations.residuals(values[active].clip(low[active], high[active])) @ inverse
            values[active] -= move * self.spread
            if not len(active := active[np.abs(move).max(axis=1, initial=0) > 1e-8]):
                break
        return values.clip(low, high)

    def repair(self, values: Array) -> Array:
        """Allowed designs near these. A row that cannot be repaired is dropped."""
        low, high = self._limits(values)
        values = self._rounded(self.project(values, low, high), low, high)
        if len(self.relations.totals):
            self._mend_sums(values, low, high)
        return values[self.allows(values)]

    def allows(self, values: Array) -> Array:
        allowed = np.all(np.abs(self.relations.residuals(values)) <= self.relations.tolerance, axis=1)
        allowed &= np.all((self.low <= values) & (values <= self.high), axis=1)
        for levels in self.levels:
            allowed &= np.isin(values[:, levels.slot], levels.values)
        for link in self.links:
            allowed &= ~link.broken(values)
        return allowed

    def _limits(self, values: Array) -> tuple[Array, Array]:
        """Each row's own bounds: what its levels settle, and zero for an ingredient that it leaves out."""
        if not self.links and not len(self.relations.totals):
            return self.low, self.high
        low, high = np.tile(self.low, (len(values), 1)), np.tile(self.high, (len(values), 1))
        high[(values == 0) & (self.low == 0) & self.relations.slopes(len(self.low)).any(axis=0)] = 0
        settled = self._rounded(values, self.low, self.high)
        for link in self.links:
            rows, slot = link.applies(settled), link.follower
            low[rows, slot] = np.maximum(low[rows, slot], link.low)
            high[rows, slot] = np.maximum(np.minimum(high[rows, slot], link.high), low[rows, slot])
            settled[rows, slot] = settled[rows, slot].clip(link.low, link.high)
        return low, high

    def _mend_sums(self, values: Array, low: Array, high: Array) -> None:
        """Rounding breaks the sums: give what is missing to the one column that mends the most."""
        tolerance = self.relations.tolerance
        slopes = self.relations.slopes(len(self.low)) / tolerance[:, None]
        curvature = np.sum(slopes**2, axis=0) + 1e-300
        for _ in range(2 * min(len(tolerance), 4) + 2):
            gradient = (self.relations.residuals(values) / tolerance) @ slopes
            moved = self._rounded(values - gradient / curvature, low, high)
            gain = -(moved - values) * (2 * gradient + curvature * (moved - values))
            # An ingredient that is left out stays out, where another will do as well.
            gain *= np.where((low < values) & (values < high), 1, 0.5)
            rows = np.flatnonzero(gain.max(axis=1) > 1e-9)
            best = gain[rows].argmax(axis=1)
            values[rows, best] = moved[rows, best]

    def _rounded(self, values: Array, low: Array, high: Array) -> Array:
        values = (np.rint(values * self.steps_per_unit) / self.steps_per_unit).clip(low, high) + 0.0
        for levels in self.levels:
            values[:, levels.slot] = levels.nearest(values[:, levels.slot])
        return values


def _few_values(cells: Array) -> Array:
    """The settings of a number that has only a few, most of which repeat. Any other number has none."""
    seen, counts = np.unique(cells, return_counts=True)
    few = 2 <= len(seen) <= min(max(FEW_LEVELS, math.sqrt(len(cells))), len(cells) / 3)
    repeated = np.sum(counts == 1) <= len(seen) / 3 or len(seen) == 2
    # Most of the whole numbers in a range are a count, in which a gap is chance.
    count = (
        not np.any(seen % 1)
        and 0.75 * (np.ptp(seen) + 1) <= len(seen) < np.ptp(seen) + 1
        and counts.min() < 5
    )
    return seen if few and repeated and not count else seen[:0]
