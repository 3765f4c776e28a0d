"""What one column's level settles about another column, beyond anything that chance explains.

A ligand settles its family, the additive "none" its amount, and a solvent the temperatures that it can take.
All of these are one thing here: with this level, that slot keeps to the values that it was seen with.
"""

import itertools
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln, logsumexp

from rcgdm.arrays import Array
from rcgdm.design.columns import LARGEST, Choice, Number, listing
from rcgdm.design.encoding import Encoding
from rcgdm.design.space import Constraint

FALSE_ALARM = 0.002  # the chance that a table of independent columns shows some link
CLEAR_GAP = 0.2  # of a number's range, which a level has to stay out of
MOST_LEADERS = 48
MOST_FOLLOWERS = 512
NOTHING = ("", "-", "–", "—", "none", "blank", "control", "untreated", "vehicle")
Interval = tuple[float, float, float]  # a level of the leader, and the least and greatest value with it


def link(encoding: Encoding, leader: int, follower: int, intervals: list[Interval]) -> Constraint:
    def shown(slot: int, value: float) -> str:
        cell = np.array(encoding.slots[slot].write(np.array([[value]])), dtype=object).item()
        return repr("" if pd.isna(cell) else cell)

    def allowed(low: float, high: float) -> str:
        if low == high:
            return shown(follower, low)
        if low == -LARGEST:
            return f"at most {high:g}"
        return f"at least {low:g}" if high == LARGEST else f"{low:g} to {high:g}"

    details = "; ".join(
        f"{listing((allowed(*ends) for _, *ends in group), show=str)} with {shown(leader, level)}"
        for level, group in itertools.groupby(intervals, key=lambda interval: interval[0])
    )
    text = f"{encoding.slots[follower].name} to the values seen with each {encoding.slots[leader].name}"
    text += f" ({details})" if len(details) < 160 else ""
    return Constraint(text, "sum", tuple(intervals), (follower,), leader=leader)


def means_nothing(level: Any) -> bool:
    """Whether a level's name says that it is a control."""
    return str(level).strip().casefold() in NOTHING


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
    encoding: Encoding, values: Array, slots: list[int], levelled: Collection[int]
) -> list[Constraint]:
    """Among these slots of distinct designs. The slots in `levelled` have only a few values."""
    followers = [slot for slot in slots if encoding.slots[slot].role != "sequence"]
    leaders, followers = [slot for slot in followers if slot in levelled], followers[:MOST_FOLLOWERS]
    codes = {
        slot: np.unique(values[:, slot], return_inverse=True) for slot in leaders and {*leaders, *followers}
    }
    tests, typing_errors = min(len(leaders), MOST_LEADERS) * len(followers), 1 + len(values) // 100
    links: list[Constraint] = []
    settled: set[int] = set()  # these are no choice of their own, so they need no further links
    # A leader with more levels goes first, since it may settle one with fewer.
    leaders.sort(key=lambda slot: (-len(codes[slot][0]), encoding.numeric[slot]))
    for leader in itertools.islice((slot for slot in leaders if slot not in settled), MOST_LEADERS):
        levels, groups = codes[leader]
        for follower in [slot for slot in followers if slot != leader and slot not in settled]:
            (seen, cells), intervals = codes[follower], []
            if len(seen) <= len(levels) and determines(groups, cells, tests, typing_errors):
                settled.add(follower)
                # What an earlier leader seemed to say about this slot came through the one that settles it.
                links = [earlier for earlier in links if earlier.slots != (follower,)]
                usual = seen[_commonest(groups, cells)].tolist()
                intervals = list(zip(levels.tolist(), usual, usual, strict=True))
            elif not encoding.numeric[leader]:
                narrower = _ranges if encoding.numeric[follower] else _subsets
                intervals = list(narrower(encoding, values, leader, follower, tests * len(levels)))
            if intervals:
                links.append(link(encoding, leader, follower, intervals))
    return links


def _ranges(encoding: Encoding, values: Array, leader: int, follower: int, tests: int) -> Iterator[Interval]:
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
            yield level, least, greatest


def _subsets(encoding: Encoding, values: Array, leader: int, follower: int, tests: int) -> Iterator[Interval]:
    """The levels that were seen with clearly too few of another category's levels."""
    counts = np.zeros(encoding.widths[[leader, follower]])
    np.add.at(counts, tuple(values[:, [leader, follower]].astype(int).T), 1)
    rows, seen, totals = counts.sum(axis=1), counts > 0, counts.sum(axis=0)
    log_chance = _log_choose(seen @ totals, rows) - _log_choose(len(values), rows)
    log_chance += _log_choose(np.count_nonzero(totals), seen.sum(axis=1))
    narrow = log_chance < np.log(FALSE_ALARM / tests)
    for level, code in np.argwhere(seen & narrow[:, None]).tolist():
        yield level, code, code


def _commonest(leader: Array, follower: Array) -> Array:
    """For each of the leader's codes, the follower's code that goes with it most often."""
    pairs, counts = np.unique(leader * (follower.max() + 1) + follower, return_counts=True)
    groups, cells = np.divmod(pairs[np.argsort(counts, kind="stable")], follower.max() + 1)
    commonest = np.zeros(leader.max() + 1, dtype=int)
    commonest[groups] = cells  # the last assignment, which is the commonest, stands
    return commonest


def _log_choose(n: Any, k: Any) -> Any:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
