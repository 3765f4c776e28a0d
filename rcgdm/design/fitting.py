"""From a table to a designer: the space, the models of what was measured, and the unlabelled data."""

import itertools
from typing import Any

import numpy as np

from rcgdm.arrays import Array
from rcgdm.design import inputs
from rcgdm.design.designer import Designer
from rcgdm.design.encoding import Encoding
from rcgdm.design.infer import infer
from rcgdm.design.inputs import Settings
from rcgdm.design.outliers import without_outliers
from rcgdm.design.regression import MOST_ROWS
from rcgdm.design.scales import Scale
from rcgdm.design.space import Space
from rcgdm.design.support import Support, neighbours, random_designs, variations
from rcgdm.design.surrogate import Surrogate, fit_preferences, fit_surrogate
from rcgdm.errors import InputError
from rcgdm.streams import Streams

FEWEST_DESIGNS = 8
FEWEST_FAILURES = 4
FEWEST_UNLABELLED = 512
BEST_ROWS = 32
REFERENCE_ROWS = 8192  # for nearest neighbours
DIFFUSION_CELLS = 2**22  # the diffusion model sees a sample of a larger table


def fit_designer(data: inputs.Data, settings: Settings) -> tuple[Designer, list[str]]:
    """The designer, and notes on what is likely to spoil its designs."""
    space, values, notes = infer(data, settings)
    encoding, streams, own = space.encoding, Streams(settings.random_state), values[: len(data.table)]
    keys, differences = encoding.keys(values), None
    rng, labelled = streams.generators("table")[0], np.flatnonzero(~np.isnan(data.standing))
    if len(measured := np.unique(keys[labelled])) < FEWEST_DESIGNS:
        raise InputError(
            f"Too few different designs were measured: {len(measured)}, and {FEWEST_DESIGNS} are needed."
        )
    size = int(np.clip(DIFFUSION_CELLS // encoding.widths.sum(), 4096, 32768))
    rows = values[rng.permutation(encoding.first_rows(values))[:size]]
    varied = variations(encoding, rows[:REFERENCE_ROWS], max(size // 2, 3 * len(rows) // 2), rng)
    moved = space.moved(np.concatenate([rows, varied]))
    unlabelled = _unlabelled(space, moved, rng)

    def modelled(y: Array, what: str, direction: int, streams: Streams) -> Surrogate:
        known = np.flatnonzero(~np.isnan(y))
        y, doubts = without_outliers(encoding, own[known], y[known], data.table.index[known], streams)
        notes.extend(f"The {what} in {doubt}" for doubt in doubts)
        known, y = known[~np.isnan(y)], y[~np.isnan(y)]
        return fit_surrogate(encoding, own[known], y, direction, streams, settings.device)

    if data.pairs is None:
        reward = modelled(data.standing, "reward", -1 if settings.minimize else 1, streams)
        unfinished = own[~np.isin(keys[: len(own)], measured)]
    else:  # a row that was never compared is not waiting for anything
        reward, unfinished = fit_preferences(encoding, values, data.pairs, unlabelled, streams), own[:0]
        differences = np.subtract(*(encoding.encode(values[side], np.float32) for side in data.pairs.T))
    outcomes = []
    for name in space.outcomes:
        y = inputs.rewards(data.table[name], data.table)
        model = modelled(y, repr(name), _favoured(space, own, name, y), streams.within(f"outcome {name}"))
        outcomes.append(model)
        if not model.held_out.informative:
            notes.append(f"Held out, the model of {name!r} is no better than a constant: do not rely on it.")

    best = labelled[np.argsort(-reward.scale.unit * data.standing[labelled])]
    d = _dimension(space, moved[:size], settings.d)
    references = [encoding.encode(some[: min(len(rows), REFERENCE_ROWS)]) for some in (rows, moved)]
    seen = encoding.encode(values[rng.permutation(labelled)[:MOST_ROWS]], np.float32)
    return Designer(
        space=space,
        support=Support.fit(references[0], references[1], seen, differences, not encoding.numeric.all()),
        reward=reward,
        outcomes=tuple(outcomes),
        failures=_failures(encoding, own, data.rewards, streams),
        measured=measured,
        unmeasured=np.setdiff1d(keys, measured),
        best_rows=encoding.distinct(values[best[:REFERENCE_ROWS]])[:BEST_ROWS],
        unfinished=unfinished[-REFERENCE_ROWS:],
        unlabelled=unlabelled,
        ladder=_ladder(reward.score(encoding.encode(unlabelled)), reward.scale),
        d=d,
        steps=settings.steps or (1200 if d > 12 or len(rows) > 2048 else 600),
        seed=settings.random_state,
    ), notes


def _unlabelled(space: Space, tried: Array, rng: np.random.Generator) -> Array:
    """Allowed designs like the rows. Their pseudo-labels then tell the reward of what can be run."""
    if space.listed is not None:
        tried = np.concatenate([tried, space.listed[:FEWEST_UNLABELLED]])
    if len(found := tried[space.allows(tried)]) < FEWEST_UNLABELLED:
        tried = np.concatenate([tried, space.moved(random_designs(space, 2**15, rng))])
        found = tried[space.allows(tried)]
    if not len(found):
        raise space.refusal(tried)
    for _ in range(3):
        if len(found) < FEWEST_UNLABELLED:
            near = space.repair(neighbours(space, found, 4 * FEWEST_UNLABELLED, rng))
            found = np.concatenate([found, near])
    # A small space repeats its designs, so that each gets several noisy pseudo-labels.
    return np.resize(found, (max(len(found), FEWEST_UNLABELLED), found.shape[1]))


def _dimension(space: Space, values: Array, asked: int | None) -> int:
    """The number of directions in which allowed designs vary, unless fewer are asked for."""
    room = np.where(space.low < space.high, np.inf, 0)
    x = space.encoding.encode(space.project(values, space.low - room, space.high + room))  # without rounding
    variances = np.linalg.eigvalsh(np.atleast_2d(np.cov(x.T)))
    rank = max(1, int(np.sum(variances > 1e-7 * variances[-1])))
    if asked is not None and asked > rank:
        raise InputError(f"d is {asked}, but the allowed designs vary in only {rank} directions.")
    return asked or rank


def _ladder(scores: Array, scale: Scale) -> Array:
    """Targets from the mean pseudo-label, or from the floor, up to the greatest, and then beyond it."""
    start = scores.mean() if scale.lowest_score is None else max(scores.mean(), scale.lowest_score)
    return start + max(scores.max() - start, 0.1) * np.array([0, 0.3, 0.55, 0.7, 0.8, 0.9, 1, 1.15, 1.3, 1.6])


def _failures(encoding: Encoding, values: Array, y: Array | None, streams: Streams) -> Surrogate | None:
    """A model of the chance that a run gives no result, if it predicts that for held-out rows."""
    # The rows after the last reward are pending, and have not failed.
    failed = np.zeros(0) if y is None else np.isnan(y[: np.flatnonzero(~np.isnan(y))[-1] + 1]) * 1.0
    if failed.sum() < FEWEST_FAILURES:
        return None
    model = fit_surrogate(encoding, values[: len(failed)], failed, 1, streams.within("failures"), "cpu")
    return model if model.held_out.informative else None


def _favoured(space: Space, values: Array, name: Any, y: Array) -> int:
    """1 if the requirements favour high values of an outcome, and −1 if they favour low ones."""
    met = dict.fromkeys((np.nanmin(y), np.nanmax(y)), 0)
    for end, limit in itertools.product(met, (c for c in space.constraints if c.on_outcomes)):
        outcomes = dict.fromkeys(space.outcomes, 1.0) | {name: end}
        met[end] += limit.holds(space.encoding, values[:1024], outcomes).sum()
    return -1 if met[np.nanmin(y)] > met[np.nanmax(y)] else 1
