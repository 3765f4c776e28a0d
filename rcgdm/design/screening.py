"""Ranking candidates, and choosing a batch of different experiments. None of this is in the paper."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.neighbors import NearestNeighbors

from rcgdm.arrays import Array
from rcgdm.design import ceilings, search
from rcgdm.design.designer import Designer
from rcgdm.errors import InputError
from rcgdm.streams import Streams

CAUTION, MOST_CAUTION = 0.25, 5.0  # posterior standard deviations by which a candidate is marked down
CAUTION_PER_NUMBER = 0.4  # in a search, if the model is no better than a constant
APART = 0.05  # of a number's allowed range, on its own scale
SHORTLIST = 8192  # candidates whose variance is worth its cost
ROUNDS, NEIGHBOURS = 4, 4096  # of the local search
FEWEST_DRAWS = 256


@dataclass(frozen=True)
class Ranked:
    """Candidates from the best to the worst: by their penalty, and then by their acquisition value."""

    values: Array
    penalty: Array
    acquisition: Array

    @classmethod
    def sorted(cls, values: Array, penalty: Array, acquisition: Array) -> "Ranked":
        order = np.lexsort((-acquisition, penalty))
        return cls(values[order], penalty[order], acquisition[order])

    def joined(self, other: "Ranked") -> "Ranked":
        return Ranked.sorted(
            np.concatenate([self.values, other.values]),
            np.concatenate([self.penalty, other.penalty]),
            np.concatenate([self.acquisition, other.acquisition]),
        )


def positions(designer: Designer, values: Array) -> Array:
    """Coordinates in which two designs are different experiments if they lie 1 apart in any of them."""
    encoding, region = designer.encoding, designer.region
    ends = encoding.warp(np.array([region.low, region.high]))
    ranges = np.where(region.low < region.high, np.ptp(ends, axis=0), 4 * encoding.scale)
    return encoding.warp(values) / np.where(encoding.numeric, APART * ranges, 1) * (1 + 1e-9)


def near_unfinished(designer: Designer, values: Array) -> Array:
    """Which designs are the same experiment as a row that is pending or has failed."""
    if not len(designer.unfinished) or not len(values):
        return np.zeros(len(values), bool)
    rows = NearestNeighbors(n_neighbors=1, metric="chebyshev").fit(positions(designer, designer.unfinished))
    return rows.kneighbors(positions(designer, values))[0][:, 0] < 1


def already_listed(designer: Designer, values: Array) -> Array:
    """Which designs the user has thought of: as a row without a reward, or nearly so."""
    return np.isin(designer.encoding.keys(values), designer.unmeasured) | near_unfinished(designer, values)


def spread_out(designer: Designer, values: Array, n: int) -> Array:
    """The indices of up to n designs, the earlier first, each a different experiment from those before it."""
    if not designer.encoding.numeric.any():
        return np.arange(min(n, len(values)))
    places, chosen = positions(designer, values[: 4 * SHORTLIST + n]), list[int]()
    left = np.arange(len(places))
    while len(left) and len(chosen) < n:
        chosen.append(int(left[0]))
        left = left[np.abs(places[left] - places[left[0]]).max(axis=1) >= 1]
    return np.array(chosen, dtype=int)


def batch(designer: Designer, values: Array, n: int) -> Array:
    """The first n different experiments. Only if there are too few do the closer ones fill the batch."""
    apart = np.zeros(len(values), bool)
    apart[spread_out(designer, values, n)] = True
    return values[np.sort(np.argsort(~apart, kind="stable")[:n])]


def rank(designer: Designer, values: Array, n: int, target: float | None, caution: float = CAUTION) -> Ranked:
    """By cautious score or, given a target score, by how sure a design is to be near it."""
    if not len(values):
        return Ranked(values, np.empty(0), np.empty(0))
    posterior, x = designer.reward.posterior, designer.encoding.encode(values, np.float32)
    # Each fault outweighs all the lesser ones together. The least, to lie far from the rows, comes below.
    penalty = 16 * already_listed(designer, values)
    penalty += 8 * designer.requirements.at_risk(designer.encoding, values)
    penalty += 4 * designer.likely_to_fail(x)
    if designer.library is None:  # a user who lists designs knows that they can be run
        penalty += 2 * ceilings.exceeded(designer.ceilings, values)
    if len(values) > (room := max(SHORTLIST, 16 * n)):
        mean = posterior.mean(x)
        order = np.lexsort((-mean if target is None else np.abs(mean - target), penalty))
        # On a fine grid the best few thousand may be one experiment, so keep a sample of the others too.
        kept = np.concatenate([order[:room], order[room :: 1 + 4 * len(order) // room]])
        values, x, penalty = values[kept], x[kept], penalty[kept]
    mean, variance = posterior.moments(x)
    posterior_std = designer.reward.held_out.widening * np.sqrt(variance)
    if target is not None:
        return Ranked.sorted(values, penalty, -np.hypot(mean - target, posterior_std / 2))
    if designer.library is None:
        penalty += designer.support.distance(x) > designer.support.reach
    return Ranked.sorted(values, penalty, mean - caution * posterior_std)


def drawn(designer: Designer, n: int, target: float, candidates: int, streams: Streams, device: str) -> Array:
    """New designs from Algorithm 1 that meet the requirements, in the order of drawing."""
    found, size, ladder = designer.unfinished[:0], max(candidates, 2 * n, FEWEST_DRAWS), designer.ladder
    # A high target in a discrete space gives the same few designs again and again: then step down.
    lower = ladder[ladder < target - 1e-9][::-1]
    below_the_mean = 2 * ladder[0] - ladder[1::2]
    for attempt, rung in enumerate([target, *lower, *ladder[len(lower) :], *below_the_mean]):
        draws = designer.draw(rung, size, streams.within(f"attempt {attempt}"), device)
        found = designer.fresh(np.concatenate([found, designer.requirements.met(designer.encoding, draws)]))
        wanted = max(n, candidates // 3) if attempt < 2 else n
        if np.sum(~np.isin(designer.encoding.keys(found), designer.unmeasured)) >= wanted:
            break
        if attempt == 2 and candidates > n:  # the local search will find the rest
            break
    return found


def _no_further_than(designer: Designer, draws: Array) -> Designer:
    """The designer, with a support that ends about as far from the rows as these draws lie.

    In many dimensions a free search climbs the model's errors to the corners, and does worse than the rows.
    """
    if not len(draws):
        return designer
    support, encoding = designer.support, designer.encoding
    usual = np.median(support.distance(encoding.encode(draws)))
    room = 1 if encoding.numeric.all() else 2  # for a standard deviation of one number, or for two letters
    return replace(designer, support=replace(support, reach=min(support.reach, float(np.hypot(usual, room)))))


def _caution_of_a_search(designer: Designer) -> float:
    """Each number is one more direction in which to climb the model's errors."""
    numbers = min(designer.d, int(designer.encoding.numeric.sum()))
    error = designer.reward.held_out.relative_error
    return float(np.clip(CAUTION_PER_NUMBER * numbers * error, CAUTION, MOST_CAUTION))


def searched(
    designer: Designer, start: Array, n: int, target: float | None, rng: np.random.Generator
) -> Ranked:
    """These candidates, and what a local search finds around the best of them and the table's best rows."""
    encoding, region = designer.encoding, designer.region
    ranking = partial(rank, n=n, target=target, caution=_caution_of_a_search(designer))
    designer = _no_further_than(designer, batch(designer, rank(designer, start, n, target).values, n))
    ranked, best_rows = ranking(designer, start), designer.best_rows
    for _ in range(ROUNDS):
        leaders = ranked.values[spread_out(designer, ranked.values, min(max(2 * n, 32), 512))]
        found = search.random_designs(
            encoding, region, NEIGHBOURS if len(leaders) >= n else 8 * NEIGHBOURS, rng
        )
        if len(parents := np.concatenate([leaders, best_rows])):
            near = search.neighbours(encoding, region, parents, max(NEIGHBOURS, 2 * n), rng)
            found = near if len(leaders) >= min(n, 512) else np.concatenate([near, found])
        found = designer.fresh(found[~np.isin(encoding.keys(found), encoding.keys(ranked.values))])
        ranked = ranked.joined(ranking(designer, designer.requirements.met(encoding, found)))
        best_rows = best_rows[:0]
    return ranked


def propose(
    designer: Designer, n: int, target: float, candidates: int, aim: bool, streams: Streams, device: str
) -> Array:
    """n new designs. With `aim` they are screened to be near the target score, and else to be the best."""
    encoding, rng = designer.encoding, streams.generators("search")[0]
    if designer.library is None and n > (room := designer.region.size()):
        raise InputError(f"The columns allow only {room} different designs, so there cannot be {n} new ones.")
    every = designer.library
    if every is None and candidates > n:
        every = search.whole_space(designer.region)
    if every is not None:
        found = designer.requirements.met(encoding, designer.fresh(every))
        found = rank(designer, found, n, target if aim else None).values
    elif candidates > n:
        start = drawn(designer, n, target, candidates, streams, device)
        found = searched(designer, start, n, target if aim else None, rng).values
    else:
        found = drawn(designer, n, target, candidates, streams, device)
        found = found[np.argsort(already_listed(designer, found), kind="stable")]
    if len(found) < n:
        tried = search.random_designs(encoding, designer.region, SHORTLIST, rng) if every is None else every
        raise _too_few(designer, tried, len(found), n)
    return batch(designer, found, n)


def _too_few(designer: Designer, tried: Array, found: int, n: int) -> InputError:
    if not found and len(tried) and not len(designer.requirements.met(designer.encoding, tried)):
        return designer.requirements.refusal(designer.encoding, tried)
    fixes = ["ask for fewer"] if found else []
    if designer.requirements.on_inputs or designer.requirements.on_outcomes:
        fixes.append("loosen a requirement")
    if designer.library is not None:
        fixes.append("list more designs to choose from")
    else:
        fixes.append(
            "free a column from its levels (--free), or give a column of integers the role of a number"
        )
    problem = f"Only {found} new designs were found, not {n}" if found else "No unmeasured design is left"
    return InputError(f"{problem}: {', or '.join(fixes)}.")
