"""Inequalities that every row obeys: on a sum or difference, a product or ratio, or a count of ingredients.

All of them are one thing here: a sum of terms with signs, where a term is a number, its logarithm, or 1 if
it is above zero. A ceiling is real if rows made by shuffling each column on its own would often exceed it.
"""

import itertools
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from rcgdm.arrays import Array
from rcgdm.design.encoding import Encoding

# The test is conservative: at this level, under 1 in 50 tables of independent columns showed a ceiling.
SIGNIFICANCE = 0.05
MOST_COLUMNS = 24  # of more, only the sum of all is tried
MOST_CEILINGS = 8
ROWS = 2048  # real ones that the search looks at, and shuffled ones
UNUSUAL = 1.0  # the extra log evidence that is asked of anything but an upper limit on a total or a count


def _terms(kind: str, numbers: Array) -> Array:
    if kind == "product":
        return np.log(numbers.clip(1e-300))
    return (numbers > 0).astype(float) if kind == "count" else numbers


@dataclass(frozen=True)
class Ceiling:
    """The terms of these slots, with their signs, add up to no more than `most`."""

    kind: str  # total, product or count
    slots: tuple[int, ...]
    signs: tuple[int, ...]
    most: float
    lifted: bool = False  # the user has overruled it, so designs may exceed it

    def measure(self, values: Array) -> Array:
        return _terms(self.kind, values[:, list(self.slots)]) @ np.array(self.signs, dtype=float)

    def broken(self, values: Array) -> Array:
        return self.measure(values) > self.most + 1e-9 * abs(self.most) + 1e-12

    def names(self, encoding: Encoding) -> list[Any]:
        return [encoding.slots[slot].name for slot in self.slots]

    def shown(self, height: float) -> str:
        """A measure as the value of the sentence's left side, which starts with a positive term."""
        height *= self.signs[0]
        return f"{np.exp(height) if self.kind == 'product' else height + 0.0:.6g}"

    def sentence(self, encoding: Encoding) -> str:
        same, opposite = "*/" if self.kind == "product" else "+-"
        names = [f"({name} > 0)" if self.kind == "count" else name for name in self.names(encoding)]
        operators = [same if sign == self.signs[0] else opposite for sign in self.signs]
        terms = [f"{operator} {name}" for operator, name in zip(operators, names, strict=True)]
        return f"{' '.join(terms)[2:]} {'<=' if self.signs[0] > 0 else '>='} {self.shown(self.most)}"


def exceeded(ceilings: Collection[Ceiling], values: Array) -> Array:
    """Which designs go through a ceiling that has not been lifted."""
    broken = (ceiling.broken(values) for ceiling in ceilings if not ceiling.lifted)
    return np.any([np.zeros(len(values), bool), *broken], axis=0)


def find_ceilings(
    values: Array, numbers: Collection[int], in_equations: Collection[int], rng: np.random.Generator
) -> list[Ceiling]:
    """`values` holds distinct designs in a random order, and `numbers` the slots that may take part."""
    numbers = [slot for slot in numbers if np.ptp(values[:, slot])]
    loose = [slot for slot in numbers if slot not in in_equations]
    slots_of = {
        "count": [s for s in numbers if values[:, s].min() == 0 and np.mean(values[:, s] == 0) >= 0.1],
        "total": loose,
        "product": [slot for slot in loose if values[:, slot].min() > 0],
    }
    kinds = {kind: np.array(slots) for kind, slots in slots_of.items() if len(slots) > 1}
    shuffled = np.take_along_axis(values, rng.integers(len(values), size=(ROWS, values.shape[1])), axis=0)
    found: list[Ceiling] = []
    while len(found) < MOST_CEILINGS and len(shuffled) > ROWS / 16:
        best = [_clearest(kind, slots, values, shuffled) for kind, slots in kinds.items()]
        clear = [(chance, ceiling) for chance, ceiling in best if chance <= np.log(SIGNIFICANCE)]
        if not clear:
            break
        # A count goes first: a limit on amounts may explain the same rows, but lets small amounts through.
        _, ceiling = min(clear, key=lambda pair: (pair[1].kind != "count", pair[0]))
        found.append(ceiling)
        shuffled = shuffled[~ceiling.broken(shuffled)]  # a further ceiling has to explain something new
    return found


def _clearest(kind: str, slots: Array, values: Array, shuffled: Array) -> tuple[float, Ceiling]:
    """The least likely ceiling of a kind, with its log chance among all those that were tried.

    From the best pair, or from all the columns, one sign at a time changes while the evidence grows.
    """
    real, made_up, k = _terms(kind, values[:ROWS, slots]), _terms(kind, shuffled[:, slots]), len(slots)
    tried = np.log(k**3 / 2)

    def log_chances(signs: Array) -> Array:
        heights = signs @ real.T
        most, span = heights.max(axis=1, keepdims=True), np.ptp(heights, axis=1, keepdims=True)
        well_above = np.mean(signs @ made_up.T > most + 0.05 * span + 1e-9, axis=1)
        # One of the rows set the ceiling, and a real limit has several rows close beneath it.
        close_beneath = np.sum(heights >= most - 0.1 * span, axis=1)
        plausible = (close_beneath >= 3) & (np.count_nonzero(signs, axis=1) > 1)
        unusual = (signs.min(axis=1) < 0) | (kind == "product")
        price = UNUSUAL * unusual + np.where(np.abs(signs.sum(axis=1)) == k, 0, tried)
        return np.where(plausible, (len(real) - 1) * np.log1p(-well_above.clip(max=0.999)) + price, np.inf)

    single = np.vstack([np.eye(k), -np.eye(k)]) if k <= MOST_COLUMNS else np.empty((0, k))
    signs = np.array([np.ones(k), -np.ones(k), *(a + b for a, b in itertools.combinations(single, 2))])
    least, best = np.inf, signs[0]
    while len(signs) and (chances := log_chances(signs)).min() < least:
        least, best = chances.min(), signs[chances.argmin()]
        signs = (best + single).clip(-1, 1)
    slots, best = slots[best != 0], best[best != 0]
    most = float(np.max(_terms(kind, values[:, slots]) @ best))
    return least, Ceiling(kind, tuple(slots.tolist()), tuple(map(int, best)), most)
