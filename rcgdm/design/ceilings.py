"""Inequalities that every row obeys: on a sum or difference, a product or ratio, or a count of ingredients.

A ceiling is real if rows made by shuffling each column on its own would often exceed it.
"""

import itertools
from collections.abc import Collection

import numpy as np

from rcgdm.arrays import Array
from rcgdm.design.columns import LARGEST
from rcgdm.design.encoding import Encoding
from rcgdm.design.space import Constraint, terms

# The test is conservative: at this level, under 1 in 50 tables of independent columns showed a ceiling.
SIGNIFICANCE = 0.05
MOST_COLUMNS = 24  # of more, only the sum of all is tried
MOST_CEILINGS = 8
ROWS = 2048  # real ones that the search looks at, and shuffled ones
UNUSUAL = 1.0  # the extra log evidence that is asked of anything but an upper limit on a total or a count


def ceiling(encoding: Encoding, form: str, slots: list[int], signs: list[int], most: float) -> Constraint:
    """Its text starts with a positive term, and reads as a requirement."""
    same, opposite = "*/" if form == "product" else "+-"
    names = [("({} > 0)" if form == "count" else "{}").format(encoding.slots[slot].name) for slot in slots]
    left = " ".join(
        f"{same if s == signs[0] else opposite} {name}" for s, name in zip(signs, names, strict=True)
    )
    right = np.exp(most * signs[0]) if form == "product" else most * signs[0] + 0.0
    text = f"{left[2:]} {'<=' if signs[0] > 0 else '>='} {right:.6g}"
    return Constraint(
        text, form, ((0, -LARGEST, most + 1e-9 * abs(most) + 1e-12),), tuple(slots), tuple(signs)
    )


def find_ceilings(
    encoding: Encoding, values: Array, numbers: list[int], parts: Collection[int], rng: np.random.Generator
) -> list[Constraint]:
    """Among these slots of distinct designs, in a random order. `parts` are in an equation already."""
    loose = [slot for slot in numbers if slot not in parts]
    slots_of = {
        "count": [s for s in numbers if values[:, s].min() == 0 and np.mean(values[:, s] == 0) >= 0.1],
        "sum": loose,
        "product": [slot for slot in loose if values[:, slot].min() > 0],
    }
    forms = {form: np.array(slots) for form, slots in slots_of.items() if len(slots) > 1}
    shuffled = np.take_along_axis(values, rng.integers(len(values), size=(ROWS, values.shape[1])), axis=0)
    found: list[Constraint] = []
    while len(found) < MOST_CEILINGS and len(shuffled) > ROWS / 16:
        best = {form: _clearest(form, slots, values, shuffled) for form, slots in forms.items()}
        if not (clear := [form for form in best if best[form][0] <= np.log(SIGNIFICANCE)]):
            break
        # A count goes first: a limit on amounts may explain the same rows, but lets small amounts through.
        form = min(clear, key=lambda form: (form != "count", best[form][0]))
        signs = best[form][1]
        slots, signs = forms[form][signs != 0].tolist(), signs[signs != 0].astype(int)
        most = np.max(terms(form, values[:, slots]) @ signs)
        found.append(ceiling(encoding, form, slots, signs.tolist(), float(most)))
        shuffled = shuffled[found[-1].holds(encoding, shuffled)]  # a further one has to explain something new
    return found


def _clearest(form: str, slots: Array, values: Array, shuffled: Array) -> tuple[float, Array]:
    """The log chance of the least likely ceiling of a form, among all those that were tried, and its signs.

    From the best pair, or from all the columns, one sign at a time changes while the evidence grows.
    """
    real, made_up, k = terms(form, values[:ROWS, slots]), terms(form, shuffled[:, slots]), len(slots)
    tried = np.log(k**3 / 2)

    def log_chances(signs: Array) -> Array:
        heights = signs @ real.T
        most, span = heights.max(axis=1, keepdims=True), np.ptp(heights, axis=1, keepdims=True)
        well_above = np.mean(signs @ made_up.T > most + 0.05 * span + 1e-9, axis=1)
        # One of the rows set the ceiling, and a real limit has several rows close beneath it.
        close_beneath = np.sum(heights >= most - 0.1 * span, axis=1)
        plausible = (close_beneath >= 3) & (np.count_nonzero(signs, axis=1) > 1)
        unusual = (signs.min(axis=1) < 0) | (form == "product")
        price = UNUSUAL * unusual + np.where(np.abs(signs.sum(axis=1)) == k, 0, tried)
        return np.where(plausible, (len(real) - 1) * np.log1p(-well_above.clip(max=0.999)) + price, np.inf)

    single = np.vstack([np.eye(k), -np.eye(k)]) if k <= MOST_COLUMNS else np.empty((0, k))
    signs = np.array([np.ones(k), -np.ones(k), *(a + b for a, b in itertools.combinations(single, 2))])
    least, best = np.inf, signs[0]
    while len(signs) and (chances := log_chances(signs)).min() < least:
        least, best = chances.min(), signs[chances.argmin()]
        signs = (best + single).clip(-1, 1)
    return least, best
