"""The designs that are allowed: within bounds, on each column's grid, and true to the data's rules."""

import math
from dataclasses import dataclass

import numpy as np

from rcgdm.arrays import Array
from rcgdm.design.columns import Column, Number, decimals_of
from rcgdm.design.encoding import Encoding
from rcgdm.design.links import Link, find_links
from rcgdm.design.relations import Relations
from rcgdm.design.settings import Settings
from rcgdm.design.wishes import Wishes
from rcgdm.errors import InputError

FEW_LEVELS = 24
MOST_STOPS = 101  # of a dial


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
        levels = dict(wishes.levels)
        for slot, column in enumerate(encoding.slots):
            if slot in levels:
                continue
            released = column.name in settings.free
            if isinstance(column, Number):
                low[slot], high[slot] = wishes.range_of(column, slot)
                # Bounds that go past the table's values, or that hold none, show that others can be run.
                wider = low[slot] < column.low or column.high < high[slot]
                released = released or wider or column.name in settings.roles
            own = _own_values(column, values[:, slot])
            if not released and len(inside := own[(low[slot] <= own) & (own <= high[slot])]):
                levels[slot] = inside
        for slot, allowed in levels.items():
            low[slot], high[slot] = allowed[0], allowed[-1]
        if np.all(low == high):
            raise InputError("Every input is constant or fixed, so there is nothing left to design.")
        levelled = [k for k, cells in enumerate(values.T) if encoding.numeric[k] and _has_levels(cells)]
        links = find_links(encoding, values, levelled, settings.free)
        fixed = [slot for slot, column in enumerate(encoding.slots) if column.name in settings.fix]
        links = tuple(link for link in links if link.leader not in fixed or link.follower not in fixed)
        listed = tuple(Levels(slot, allowed.astype(float)) for slot, allowed in levels.items())
        return cls(low, high, encoding.steps_per_unit, values.std(axis=0), relations, listed, links)

    @property
    def ingredients(self) -> Array:
        """The slots of a blend's parts that a design may leave out."""
        return self.relations.parts[self.low[self.relations.parts] == 0]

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
        high[:, self.ingredients] *= values[:, self.ingredients] != 0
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


def _own_values(column: Column, cells: Array) -> Array:
    """The values to which a slot's rows keep. There are none if the rows show no such limit."""
    seen, counts = np.unique(cells, return_counts=True)
    if not isinstance(column, Number):
        # In a sequence, a scaffold stays as it is, and a site keeps to the letters that were tried there.
        return seen if column.role == "sequence" and len(seen) < len(column.levels) else seen[:0]

    # Many different values that are all multiples of 5, say, or of 0.25, were set on a dial.
    unit = 10.0 ** decimals_of(seen, 0, max(column.decimals, 0))
    whole = np.rint(seen * unit).clip(-1e15, 1e15).astype(np.int64)
    step = max(np.gcd.reduce(whole), 1)
    stops = np.ptp(whole) // step + 1
    on_a_dial = len(seen) >= 8 and stops <= MOST_STOPS
    gaps_are_chance = on_a_dial and len(seen) >= 0.6 * stops and counts.min() <= 2
    if _has_levels(cells) and not gaps_are_chance:
        return seen
    return (whole[0] + step * np.arange(stops)) / unit if on_a_dial and step > 1 else seen[:0]


def _has_levels(cells: Array) -> bool:
    """Whether a number has only a few values, most of which repeat."""
    counts = np.unique(cells, return_counts=True)[1]
    few = 2 <= len(counts) <= min(max(FEW_LEVELS, math.sqrt(len(cells))), len(cells) / 3)
    return few and (np.sum(counts == 1) <= len(counts) / 3 or len(counts) == 2)
