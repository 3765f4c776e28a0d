"""What one column's level settles about another column, beyond anything that chance explains.

A ligand settles its family, the additive "none" its amount, and a solvent the temperatures that it can take.
All of these are one thing here: with this level, that slot keeps to the values that it was seen with.
"""

import itertools
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln, logsumexp

from rcgdm.arrays import Array
from rcgdm.design.columns import LARGEST, Choice, Number, listing, means_nothing
from rcgdm.design.encoding import Encoding

FALSE_ALARM = 0.002  # the chance that a table of independent columns shows some link
CLEAR_GAP = 0.2  # of a number's range, which a level has to stay out of
MOST_LEADERS = 48
MOST_FOLLOWERS = 512


@dataclass(frozen=True)
class Link:
    """Where slot `leader` has the value `level`, slot `follower` lies between `low` and `high`."""

    leader: int
    level: float
    follower: int
    low: float
    high: float
    choices: tuple[int, ...] = ()  # if the follower is a category, the levels that it may have

    def applies(self, values: Array) -> Array:
        return values[:, self.leader] == self.level

    def broken(self, values: Array) -> Array:
        cells = values[:, self.follower]
        inside = np.isin(cells, self.choices) if self.choices else (self.low <= cells) & (cells <= self.high)
        return self.applies(values) & ~inside

    def clause(self, encoding: Encoding) -> str:
        def shown(slot: int, *values: float) -> str:
            cells = encoding.slots[slot].write(np.array(values)[:, None])
            return listing("" if pd.isna(cell) else cell for cell in np.array(cells, dtype=object).tolist())

        if self.choices or self.low == self.high:
            allowed = shown(self.follower, *(self.choices or [self.low]))
        elif self.low == -LARGEST:
            allowed = f"at most {self.high:g}"
        else:
            allowed = f"at least {self.low:g}" if self.high == LARGEST else f"{self.low:g} to {self.high:g}"
        return f"{allowed} with {shown(self.leader, self.level)}"


def sentences(links: tuple[Link, ...], encoding: Encoding) -> list[str]:
    """One sentence for each pair of columns."""
    pairs: dict[tuple[int, int], list[str]] = {}
    for link in links:
        pairs.setdefault((link.leader, link.follower), []).append(link.clause(encoding))
    found = []
    for (leader, follower), clauses in pairs.items():
        details = "; ".join(clauses)
        subject = (
            f"{encoding.slots[follower].name} to the values seen with each {encoding.slots[leader].name}"
        )
        found.append(f"{subject} ({details})" if len(details) < 160 else subject)
    return found


def determines(leader: Array, follower: Array, tests: int = 1, exceptions: int = 0) -> bool:
    """Whether the rows of each of the leader's levels share one of the follower's. Both are codes from 0."""
    usual = follower == _commonest(leader, follower)[leader]
    if np.sum(~usual) > exceptions:
        return False
    # If the columns were independent, m rows would all agree with the chance Σ pᵐ over the follower's shares.
    sizes, repeats = np.unique(np.unique(leader[usual], return_counts=True)[1], return_counts=True)
    shares = np.unique(follower[usual], return_counts=True)[1] / usual.sum()
    log_chance = repeats @ logsumexp(sizes[:, None] * np.log(shares), axis=1)
    return bool(log_chance + _log_choose(len(leader), np.sum(~usual)) < np.log(FALSE_ALARM / tests))


def find_links(
    encoding: Encoding, values: Array, levelled: Collection[int], free: Collection[Any]
) -> tuple[Link, ...]:
    """`values` holds distinct designs, and the numbers in the slots `levelled` have only a few values."""
    slots = [
        slot
        for slot, column in enumerate(encoding.slots)
        if column.role != "sequence" and column.name not in free and np.ptp(values[:, slot])
    ]
    leaders = [slot for slot in slots if not encoding.numeric[slot] or slot in levelled]
    if not leaders:
        return ()
    followers = slots[:MOST_FOLLOWERS]
    codes = {slot: np.unique(values[:, slot], return_inverse=True) for slot in {*leaders, *followers}}
    tests, typing_errors = min(len(leaders), MOST_LEADERS) * len(followers), 1 + len(values) // 100
    links: list[Link] = []
    settled: set[int] = set()  # these are no choice of their own, so they need no further links
    # A leader with more levels goes first, since it may settle one with fewer.
    leaders.sort(key=lambda slot: (-len(codes[slot][0]), encoding.numeric[slot]))
    for leader in itertools.islice((slot for slot in leaders if slot not in settled), MOST_LEADERS):
        levels, groups = codes[leader]
        for follower in followers:
            seen, cells = codes[follower]
            if follower == leader or follower in settled:
                continue
            if len(seen) <= len(levels) and determines(groups, cells, tests, typing_errors):
                settled.add(follower)
                usual = seen[_commonest(groups, cells)]
                for level, value in zip(levels.tolist(), usual.tolist(), strict=True):
                    choices = () if encoding.numeric[follower] else (int(value),)
                    links.append(Link(leader, level, follower, value, value, choices))
            elif not encoding.numeric[leader]:
                narrower = _ranges if encoding.numeric[follower] else _subsets
                links += narrower(encoding, values, leader, follower, tests * len(levels))
    # What an earlier leader seemed to say about a settled slot came through the slot that settles it.
    last_leader = {link.follower: link.leader for link in links if link.follower in settled}
    return tuple(link for link in links if last_leader.get(link.follower, link.leader) == link.leader)


def _ranges(encoding: Encoding, values: Array, leader: int, follower: int, tests: int) -> Iterator[Link]:
    """Controls keep their amount. If another level clearly keeps to a part of the range, then all do."""
    category, number = encoding.slots[leader], encoding.slots[follower]
    assert isinstance(category, Choice) and isinstance(number, Number)
    groups, cells = values[:, leader], values[:, follower]
    ranges = pd.Series(cells).groupby(groups).agg(["min", "max", "size"])
    levels, (low, high, rows) = ranges.index.to_numpy(), ranges.to_numpy(copy=True).T

    def clearly_narrow(among: Array) -> Array:
        """For each of these levels, whether its range is a smaller part of theirs than chance would give."""
        ordered = np.sort(cells[np.isin(groups, levels[among])])
        within = np.searchsorted(ordered, high[among], "right") - np.searchsorted(ordered, low[among])
        # A level's own least and greatest row set its range, and so are no evidence for it.
        size = rows[among]
        log_chance = _log_choose(within, size) - _log_choose(len(ordered), size) + np.log(size)
        widths = number.warp(high[among]) - number.warp(low[among])
        gap = widths < (1 - CLEAR_GAP) * np.ptp(number.warp(ordered))
        return gap & (log_chance < np.log(FALSE_ALARM / tests))

    nothing = number.blank or 0
    controls = (low == nothing) & (high == nothing)
    # An amount that is zero or empty with some levels, and never with the others, needs little evidence.
    named = any(means_nothing(category.levels[int(level)]) for level in levels[controls])
    if not (np.all(controls | (low > nothing)) and (named or rows[controls].sum() >= 2)):
        controls &= clearly_narrow(np.ones(len(levels), bool))
    if not clearly_narrow(others := ~controls).any():
        low[others], high[others] = low[others].min(), high[others].max()
    for level, least, greatest in zip(levels.tolist(), low.tolist(), high.tolist(), strict=True):
        # An end that is the table's own stays open, so that a user's wider bounds still apply.
        if least < greatest:
            least = -LARGEST if least == low.min() else least
            greatest = LARGEST if greatest == high.max() else greatest
        if (least, greatest) != (-LARGEST, LARGEST):
            yield Link(leader, level, follower, least, greatest)


def _subsets(encoding: Encoding, values: Array, leader: int, follower: int, tests: int) -> Iterator[Link]:
    """The levels that were seen with clearly too few of another category's levels."""
    counts = np.zeros(encoding.widths[[leader, follower]])
    np.add.at(counts, tuple(values[:, [leader, follower]].astype(int).T), 1)
    rows, seen, totals = counts.sum(axis=1), counts > 0, counts.sum(axis=0)
    log_chance = _log_choose(seen @ totals, rows) - _log_choose(len(values), rows)
    log_chance += _log_choose(np.count_nonzero(totals), seen.sum(axis=1))
    for level in np.flatnonzero(log_chance < np.log(FALSE_ALARM / tests)):
        choices = np.flatnonzero(seen[level]).tolist()
        yield Link(leader, float(level), follower, choices[0], choices[-1], tuple(choices))


def _commonest(leader: Array, follower: Array) -> Array:
    """For each of the leader's codes, the follower's code that goes with it most often."""
    pairs, counts = np.unique(leader * (follower.max() + 1) + follower, return_counts=True)
    groups, cells = np.divmod(pairs[np.argsort(counts, kind="stable")], follower.max() + 1)
    commonest = np.zeros(leader.max() + 1, dtype=int)
    commonest[groups] = cells  # the last assignment, which is the commonest, stands
    return commonest


def _log_choose(n: Any, k: Any) -> Any:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
