"""How well the reward model predicts designs that it has not seen. Repeats of a design share a fold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy.stats

from rcgdm.arrays import Array
from rcgdm.design.kernel import Observations
from rcgdm.design.regression import GaussianProcess
from rcgdm.design.scales import Z95, Scale
from rcgdm.streams import Streams

FOLDS = 5
ENOUGH = 300  # held-out designs, after which no further fold is fitted
MOST = 5000  # in one fold
PROMISING = 15  # the held-out rows with the best predictions


@dataclass(frozen=True)
class HeldOut:
    """`error` is the root mean square in the reward's units, or the share of pairs ranked wrongly."""

    count: int  # rows or pairs
    error: float
    constant_error: float  # the same for a model that predicts one value everywhere
    informative: bool  # whether it beats that model, by a one-sided test at 5%
    widening: float = 1.0  # by which the model's uncertainty is multiplied, to cover 95% of these rows
    tested_up_to: float = 0.0  # the mean prediction for the most promising rows, in the reward's units
    relative_error: float = 0.0  # on the model's own scale, as a share of a constant's


def folds(designs: Array, generator: np.random.Generator) -> Iterator[Array]:
    """Masks of held-out rows, for rows numbered 0, 1, … by their design."""
    count = designs.max() + 1
    fold = generator.permutation(count) % max(FOLDS, count // MOST)
    for k in range(FOLDS):
        yield fold[designs] == k
        if np.sum(fold <= k) >= ENOUGH:
            return


def _beats_constant(gains: Array, designs: Array) -> bool:
    sizes = np.bincount(designs)
    gains = np.bincount(designs, gains)[sizes > 0] / sizes[sizes > 0]  # repeats are not independent evidence
    if len(gains) < 2:
        return False
    return bool(gains.mean() > scipy.stats.t.ppf(0.95, len(gains) - 1) * scipy.stats.sem(gains))


def check_labels(
    predict: Callable[[Array, Array], tuple[Array, ...]],
    y: Array,
    scale: Scale,
    keys: Array,
    streams: Streams,
) -> HeldOut:
    """`predict(train, test)` gives the test rows' outcomes, and the mean and deviation of their scores.

    `keys` are equal for repeats of a design.
    """
    rng, designs = streams.generators("folds")[0], np.unique(keys, return_inverse=True)[1]
    results = []
    for held in folds(designs, rng):
        test = rng.permutation(np.flatnonzero(held))[: 4 * MOST]
        results.append((test, *predict(~held, test), y[test] - y[~held].mean()))
    tested, predicted, mean, std, constant_miss = map(np.concatenate, zip(*results, strict=True))
    # A dead row is predicted rightly by any score below the floor.
    scores = scale.labels(y[tested])
    miss = np.abs(scores - mean.clip(scale.lowest_score, np.inf))
    censored = Observations.of(scores, scale.lowest_score).censored
    level = min(1, 0.95 * (1 + 1 / len(tested)))  # the conformal quantile
    widening = max(
        1.0, float(np.quantile(np.where(censored, miss, np.abs(mean - scores)) / std, level)) / Z95
    )

    error, constant_error = (float(np.sqrt(np.mean(r**2))) for r in (y[tested] - predicted, constant_miss))
    # Skill is judged on the model's own scale. In the user's units, a few large outcomes would decide it.
    constant_miss = np.abs(scores - scale.labels(y).mean())
    relative_error = float(np.linalg.norm(miss) / np.linalg.norm(constant_miss))
    informative = relative_error < 1 and _beats_constant(constant_miss - miss, designs[tested])
    tested_up_to = float(predicted[np.argsort(-scale.unit * predicted)[:PROMISING]].mean())
    return HeldOut(len(miss), error, constant_error, informative, widening, tested_up_to, relative_error)


def check_preferences(
    learner: GaussianProcess, winners: Array, losers: Array, keys: Array, streams: Streams
) -> HeldOut:
    """`keys` (pairs, 2) name the designs. A pair is tested with its less compared design, win or lose.

    So a control that is in every pair never needs to be held out.
    """
    rng, designs = streams.generators("folds")[0], np.unique(keys, return_inverse=True)[1].reshape(-1, 2)
    counts = np.bincount(designs.ravel())
    rarity = counts + rng.random(len(counts))
    owner = np.where(rarity[designs[:, 0]] < rarity[designs[:, 1]], *designs.T)
    owners, numbered = np.unique(owner, return_inverse=True)
    margins, tested = [np.empty(0)], [np.empty(0, int)]
    for held in folds(numbered, rng):
        train = ~np.isin(designs, owners[numbered[held]]).any(axis=1)
        if held.any() and train.any():
            posterior = learner.rank(winners[train], losers[train], streams.within("held out"))
            margins.append(posterior.mean(winners[held]) - posterior.mean(losers[held]))
            tested.append(numbered[held])
    right = np.sign(np.concatenate(margins))
    error = float(1 - right.sum() / max(len(right), 1)) / 2
    return HeldOut(len(right), error, 0.5, _beats_constant(right, np.concatenate(tested)))
