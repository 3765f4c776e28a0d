"""Ranking candidates, and choosing a batch of different experiments. None of this is in the paper."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from rcgdm.arrays import Array
from rcgdm.design.designer import Designer
from rcgdm.design.inputs import Request
from rcgdm.design.support import neighbours, random_designs
from rcgdm.errors import InputError
from rcgdm.streams import Streams

CAUTION, MOST_CAUTION = 0.25, 5.0  # posterior standard deviations by which a candidate is marked down
CAUTION_PER_NUMBER = 0.4  # in a search, if the model is no better than a constant
RISK_OF_FAILURE = 0.25  # the predicted chance from which a candidate is avoided
APART = 0.05  # of a number's allowed range, on its own scale
SHORTLIST = 8192  # candidates whose variance is worth its cost
ROUNDS, NEIGHBOURS = 4, 4096  # of the local search
FEWEST_DRAWS = 256


def positions(designer: Designer, values: Array) -> Array:
    """Coordinates in which two designs are different experiments if they lie 1 apart in any of them."""
    encoding, space = designer.encoding, designer.space
    ends = encoding.warp(np.array([space.low, space.high]))
    ranges = np.where(space.low < space.high, np.ptp(ends, axis=0), 4 * encoding.scale)
    return encoding.warp(values) / np.where(encoding.numeric, APART * ranges, 1) * (1 + 1e-9)


def already_listed(designer: Designer, values: Array) -> Array:
    """Which designs the user has thought of: as a row without a reward, or nearly so."""
    listed = np.isin(designer.encoding.keys(values), designer.unmeasured)
    if not len(designer.unfinished) or not len(values):
        return listed
    rows = NearestNeighbors(n_neighbors=1, metric="chebyshev").fit(positions(designer, designer.unfinished))
    return listed | (rows.kneighbors(positions(designer, values))[0][:, 0] < 1)


def drawbacks(designer: Designer, values: Array) -> Iterator[tuple[str, Array]]:
    """What a batch avoids where it can, the gravest first, each with the designs that have it."""
    x = designer.encoding.encode(values, np.float32)
    yield "repeat a row that has no reward yet, or nearly so", already_listed(designer, values)
    # With an outcome one uncertainty inside a limit, a measurement meets it five times in six.
    safe = [
        designer.meets(values, signs) for signs in itertools.product((-1, 1), repeat=len(designer.outcomes))
    ]
    yield "meet a limit on an outcome only within its uncertainty", ~np.all(safe, axis=0)
    if designer.failures is not None:
        yield "lie where runs gave no result", designer.failures.rough(x) > RISK_OF_FAILURE


def spread_out(designer: Designer, values: Array, n: int) -> Array:
    """The indices of up to n designs, the earlier first, each a different experiment from those before it."""
    if not designer.encoding.numeric.any():
        return np.arange(min(n, len(values)))
    places, chosen = positions(designer, values[: 4 * SHORTLIST + n]), list[int]()
    for start in range(0, len(places), 256):  # the first few candidates are often enough
        left = np.arange(start, min(start + 256, len(places)))
        if chosen:
            left = left[cdist(places[left], places[chosen], "chebyshev").min(axis=1) >= 1]
        while len(left) and len(chosen) < n:
            chosen.append(int(left[0]))
            left = left[np.abs(places[left] - places[left[0]]).max(axis=1) >= 1]
        if len(chosen) == n:
            break
    return np.array(chosen, dtype=int)


def batch(designer: Designer, values: Array, n: int) -> Array:
    """The first n different experiments. Only if there are too few do the closer ones fill the batch."""
    apart = np.isin(np.arange(len(values)), spread_out(designer, values, n))
    return values[np.sort(np.argsort(~apart, kind="stable")[:n])]


@dataclass(frozen=True)
class Screen:
    """Ranks candidates by a cautious prediction or, given a `target` reward, by how near to it they are."""

    designer: Designer
    n: int
    target: float | None = None
    caution: float = CAUTION
    reach: float = np.inf  # designs that lie further from every row come last

    def ranked(self, values: Array, earlier: Array | None = None) -> Array:
        """Rows of a penalty, a loss and then a design, from the best to the worst, among `earlier` ones."""
        designer, reward = self.designer, self.designer.reward
        values = values[designer.meets(values)]
        earlier = np.empty((0, 2 + values.shape[1])) if earlier is None else earlier
        if not len(values):
            return earlier
        x, penalty = designer.encoding.encode(values, np.float32), np.zeros(len(values))
        for _, found in drawbacks(designer, values):
            penalty = 2 * (penalty + found)  # each outweighs all the lesser ones together
        room = max(SHORTLIST // (1 if designer.encoding.numeric.any() else 4), 16 * self.n)
        if len(values) > room:
            rough = reward.rough(x)
            loss = -reward.scale.unit * rough if self.target is None else np.abs(rough - self.target)
            order = np.lexsort((loss, penalty))
            # On a fine grid the best few thousand may be one experiment, so keep a sample of the others too.
            kept = np.concatenate([order[:room], order[room :: 1 + 4 * len(order) // room]])
            values, x, penalty = values[kept], x[kept], penalty[kept]
        if self.target is None:
            loss = -reward.merit(x, self.caution)
            penalty += designer.support.distance(x) > self.reach
        else:
            predicted, uncertainty = reward.predict(x)
            loss = np.hypot(predicted - self.target, uncertainty / 4)
        rows = np.concatenate([earlier, np.column_stack([penalty, loss, values])])
        return rows[np.lexsort((rows[:, 1], rows[:, 0]))]

    def __call__(self, values: Array) -> Array:
        return self.ranked(values)[:, 2:]

    def searched(self, start: Array, rng: np.random.Generator) -> Array:
        """These candidates, and what a local search finds around the best of them and the best rows."""
        designer, space, n = self.designer, self.designer.space, self.n
        # Each number is one more direction in which to climb the model's errors.
        risk = min(designer.d, space.encoding.numeric.sum()) * designer.reward.held_out.relative_error
        screen = replace(self, caution=float(np.clip(CAUTION_PER_NUMBER * risk, CAUTION, MOST_CAUTION)))
        # In many dimensions a free search climbs to the corners, so it goes little further than its start.
        if len(best := batch(designer, self(start), n)):
            usual = np.median(designer.support.distance(space.encoding.encode(best)))
            room = 1 if space.encoding.numeric.all() else 2  # one number's deviation, or two letters
            screen = replace(screen, reach=min(self.reach, float(np.hypot(usual, room))))
        size = max(min(NEIGHBOURS, 2**20 // len(space.low)), 2 * n)  # a wide design is slow to repair
        ranked, parents = screen.ranked(start), designer.best_rows
        for _ in range(ROUNDS):
            leaders = ranked[spread_out(designer, ranked[:, 2:], min(max(2 * n, 32), 512)), 2:]
            parents = np.concatenate([leaders, parents])
            found = neighbours(space, parents, size, rng) if len(parents) else parents
            if len(leaders) < min(n, 512):
                found = np.concatenate([found, random_designs(space, 8 * size, rng)])
            found = designer.fresh(space.repair(found))
            found = found[~np.isin(space.encoding.keys(found), space.encoding.keys(ranked[:, 2:]))]
            ranked, parents = screen.ranked(found, ranked), parents[:0]
        return ranked[:, 2:]


def drawn(designer: Designer, n: int, target: float, candidates: int, streams: Streams, device: str) -> Array:
    """New designs from Algorithm 1 at a target score, in the order of drawing."""
    found, size, ladder = designer.unfinished[:0], max(candidates, 2 * n, FEWEST_DRAWS), designer.ladder
    # A high target in a discrete space gives the same few designs again and again: then step down.
    lower = ladder[ladder < target - 1e-9][::-1]
    below_the_mean = 2 * ladder[0] - ladder[1::2]
    for attempt, rung in enumerate([target, *lower, *ladder[len(lower) :], *below_the_mean]):
        draws = designer.draw(rung, size, streams.within(f"attempt {attempt}"), device)
        found = designer.fresh(np.concatenate([found, draws[designer.meets(draws)]]))
        wanted = max(n, candidates // 3) if attempt < 2 else n
        if np.sum(~np.isin(designer.encoding.keys(found), designer.unmeasured)) >= wanted:
            break
        if attempt == 2 and candidates > n:  # the local search will find the rest
            break
    return found[np.argsort(already_listed(designer, found), kind="stable")]


def _too_few(designer: Designer, found: int, n: int) -> InputError:
    space = designer.space
    tried = designer.unlabelled if space.listed is None else space.listed
    if not found and designer.outcomes and not designer.meets(tried).any():
        return space.refusal(tried, designer.predict_outcomes(tried))
    fixes = ["ask for fewer"] if found else []
    fixes += ["loosen a requirement"] if any(constraint.stated for constraint in space.constraints) else []
    more = "free a column from its levels (--free), or give a column of integers the role of a number"
    fixes.append(more if space.listed is None else "list more designs to choose from")
    problem = f"Only {found} new designs were found, not {n}" if found else "No unmeasured design is left"
    return InputError(f"{problem}: {', or '.join(fixes)}.")


def propose(designer: Designer, request: Request, draw: Callable[[Streams], Array]) -> Array:
    """The batch. `draw` gives candidates from the diffusion model, and is called only if they are needed."""
    space, n, streams = designer.space, request.n, Streams(request.random_state).within("designs")
    if space.listed is None and n > (room := math.prod(space.counts)):
        raise InputError(f"The columns allow only {room} different designs, so there cannot be {n} new ones.")
    # A user who lists designs knows that they can be run, however far from the rows they lie.
    reach = designer.support.reach if space.listed is None else np.inf
    screen = Screen(designer, n, request.target, reach=reach)
    if not request.draws(space):
        found = screen(designer.fresh(space.whole()))
    elif request.screened > n:
        found = screen.searched(draw(streams), streams.generators("search")[0])
    else:
        found = draw(streams)
    if len(found) < n:
        raise _too_few(designer, len(found), n)
    return batch(designer, found, n)
