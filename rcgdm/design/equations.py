"""Finding the linear equations that the rows obey, such as parts that sum to 100."""

from collections.abc import Iterator

import numpy as np
import scipy.linalg
import scipy.stats

from rcgdm.arrays import Array
from rcgdm.design.encoding import Encoding
from rcgdm.design.space import Constraint

TIGHT = 0.02  # of the columns' own spread: loose enough for parts that were rounded to whole percents
DENOMINATORS = (1, 2, 3, 4, 5, 6, 8, 9, 10, 12, 100, 1000)


def find_equations(encoding: Encoding, values: Array, slots: list[int]) -> list[Constraint]:
    """Among these slots of distinct designs. A few mistyped rows do not cost the others an equation."""
    found = list(_equations(encoding, values, slots))
    numbers = values[:, [slot for slot in slots if encoding.numeric[slot] and np.ptp(values[:, slot])]]
    if not 2 <= numbers.shape[1] <= len(values) / 4:
        return found
    # A row that breaks an equation is alone in that direction, and so has a great leverage.
    axes, lengths, _ = np.linalg.svd(scipy.stats.zscore(numbers), full_matrices=False)
    leverage = np.sum(axes[:, lengths > TIGHT * np.sqrt(len(values))] ** 2, axis=1)
    usual = values[np.argsort(leverage)[: len(values) * 9 // 10]]
    # Ingredients that few rows use obey equations by chance.
    common = [slot for slot in slots if np.sum(usual[:, slot] != np.median(usual[:, slot])) >= 5]
    hidden = list(_equations(encoding, usual, common))
    if len(hidden) <= len(found):
        return found
    rare = np.setdiff1d(slots, common)
    # A row that uses such an ingredient may break the equation with good reason.
    excused = np.any(values[:, rare] != np.median(values[:, rare], axis=0), axis=1)
    kept = excused | np.all([_obeyed(one, values) for one in hidden], axis=0)
    return list(_equations(encoding, values[kept], slots))


def _obeyed(found: Constraint, values: Array) -> Array:
    _, low, high = found.intervals[0]
    return np.abs(found.measure(values) - (low + high) / 2) <= high - low


def _equations(encoding: Encoding, values: Array, among: list[int]) -> Iterator[Constraint]:
    """A term is a number, or 1 where a category has some level: two reagents may settle a total mass."""
    pairs = [(slot, -1) for slot in among if encoding.numeric[slot]]
    categories = [slot for slot in among if encoding.slots[slot].role == "category"]
    indicators = [(slot, level) for slot in categories for level in range(1, encoding.widths[slot])]
    if pairs and 2 * len(pairs + indicators) <= len(values):  # fewer rows would obey equations by chance
        pairs += indicators
    slots, levels = np.array(pairs, dtype=int).reshape(-1, 2).T
    terms = np.where(levels < 0, values[:, slots], values[:, slots] == levels)
    varies = np.ptp(terms, axis=0) > 0
    slots, levels, terms = slots[varies], levels[varies], terms[:, varies]
    spread, bulk = terms.std(axis=0), np.diff(np.quantile(terms, [0.05, 0.95], axis=0), axis=0)[0]
    half_steps = np.where(levels < 0, 0.5 / encoding.steps_per_unit[slots], 0)
    for row in _null_rows((terms - terms.mean(axis=0)) / spread, levels < 0) / spread:
        row, simple = _simplified(row, terms, spread)
        sums, least = terms @ row, 1e-5 * np.abs(row) @ spread
        total = _roundest(sums)
        misses, loose = np.abs(sums - total), TIGHT * np.linalg.norm(row * bulk) + least
        # Two rare levels may share a row by chance, and one wild row makes two columns look proportional.
        if not row[levels < 0].any() or np.median(misses) > loose:
            continue
        rounding = max(2 * np.quantile(misses, 0.95), misses[misses <= loose].max())
        tolerance = rounding + least + (0 if simple else np.abs(row) @ half_steps)
        yield equation(encoding, slots, levels, row, total, tolerance)


def equation(
    encoding: Encoding, slots: Array, levels: Array, weights: Array, total: float, tolerance: float
) -> Constraint:
    used, factors, at = (tuple(part[weights != 0].tolist()) for part in (slots, weights, levels))
    words = []
    for slot, weight, level in zip(used, factors, at, strict=True):
        column = encoding.slots[slot]
        name = column.name if level < 0 else f"[{column.name} is {column.write(np.array([[level]]))[0]}]"
        words.append(
            f"{'+' if weight > 0 else '-'} {'' if abs(weight) == 1 else f'{abs(weight):.6g} * '}{name}"
        )
    text = f"{' '.join(words).removeprefix('+ ')} = {total + 0.0:.6g}"
    return Constraint(text, "sum", ((0, total - tolerance, total + tolerance),), used, factors, at)


def _null_rows(standardised: Array, numeric: Array) -> Array:
    """The directions in which the rows do not vary, in echelon form so that separate sums stay separate."""
    variances, axes = np.linalg.eigh(standardised.T @ standardised / len(standardised))
    null = axes[:, variances < TIGHT**2].T
    if not null.size:
        return null
    pivots = scipy.linalg.qr(null * np.where(numeric, 1, 0.01), mode="r", pivoting=True)[1][: len(null)]
    return np.linalg.solve(null[:, pivots], null)


def _simplified(row: Array, terms: Array, spread: Array) -> tuple[Array, bool]:
    """The equation with round coefficients if those fit about as well, and whether they do."""
    pivot = np.argmax(np.abs(row * spread))
    row = row / row[pivot]
    # Fitted coefficients flatter themselves, the more so the fewer rows there are to spare.
    slack = 1.5 * len(terms) / max(len(terms) - len(row), 1)
    allowed = slack * np.std(terms @ row) + 1e-7 * spread[pivot]
    rounded = (np.rint(row * q) / q for q in DENOMINATORS)
    simple = next((guess for guess in rounded if np.std(terms @ guess) <= allowed), None)
    row = np.where(np.abs(row * spread) < 1e-9 * spread[pivot], 0, row) if simple is None else simple
    return row * np.sign(row[np.flatnonzero(row)[0]]), simple is not None


def _roundest(sums: Array) -> float:
    """The number with the fewest decimals in the thick of these: 100, and not their median of 100.01."""
    low, median, high = np.quantile(sums, [0.1, 0.5, 0.9])
    slack = 1e-12 * np.abs(sums).max()
    return next((t for k in range(9) if low - slack <= (t := round(median, k)) <= high + slack), median)
