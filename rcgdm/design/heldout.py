"""How well the reward model predicts designs that it has not seen. Repeats of a design share a fold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy.stats

from rcgdm.arrays import Array
from rcgdm.data import Labels, Preferences, Rows
from rcgdm.design.reward import Posterior

FOLDS = 5
ENOUGH = 300  # held-out designs, after which no further fold is fitted
MOST = 5000  # in one fold
Z95 = 1.96

Fit = Callable[[Labels | Preferences], Posterior]


@dataclass(frozen=True)
class HeldOut:
    """`error` is the root mean square in the reward's units, or the share of pairs ranked wrongly."""

    count: int  # rows or pairs
    error: float
    constant_error: float  # the same for a model that predicts one value everywhere
    informative: bool  # whether it beats that model, by a one-sided test at 5%
    widening: float = 1.0  # by which the model's uncertainty is multiplied, to cover 95% of these rows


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


def check_labels(fit: Fit, labels: Labels, designs: Array, unit: float, rng: np.random.Generator) -> HeldOut:
    results = []
    for held in folds(designs, rng):
        reward, y = fit(Labels(Rows(labels.data.rows[:, ~held]))), labels.y[0].astype(float)
        test = rng.permutation(np.flatnonzero(held))[: 4 * MOST]
        mean, variance = reward.moments(labels.x[0, test])
        results.append((y[test] - mean, y[test] - y[~held].mean(), variance + reward.noise, designs[test]))
    miss, constant_miss, variance, tested = map(np.concatenate, zip(*results, strict=True))
    level = min(1, 0.95 * (1 + 1 / len(miss)))  # the conformal quantile
    widening = max(1.0, float(np.quantile(np.abs(miss) / np.sqrt(variance), level)) / Z95)
    error, constant_error = (unit * float(np.sqrt(np.mean(r**2))) for r in (miss, constant_miss))
    informative = error < constant_error and _beats_constant(np.abs(constant_miss) - np.abs(miss), tested)
    return HeldOut(len(miss), error, constant_error, informative, widening)


def check_preferences(fit: Fit, labels: Preferences, designs: Array, rng: np.random.Generator) -> HeldOut:
    """`designs` is (pairs, 2). A pair is tested with its less compared design, win or lose.

    So a control that is in every pair never needs to be held out.
    """
    counts = np.bincount(designs.ravel())
    rarity = counts + rng.random(len(counts))
    owner = np.where(rarity[designs[:, 0]] < rarity[designs[:, 1]], *designs.T)
    owners, numbered = np.unique(owner, return_inverse=True)
    margins, tested = [np.empty(0)], [np.empty(0, int)]
    for held in folds(numbered, rng):
        train = ~np.isin(designs, owners[numbered[held]]).any(axis=1)
        if held.any() and train.any():
            reward = fit(Preferences(labels.winners[:, train], labels.losers[:, train]))
            margins.append((reward(labels.winners[:, held]) - reward(labels.losers[:, held]))[0])
            tested.append(numbered[held])
    right = np.sign(np.concatenate(margins))
    error = float(1 - right.sum() / max(len(right), 1)) / 2
    return HeldOut(len(right), error, 0.5, _beats_constant(right, np.concatenate(tested)))
