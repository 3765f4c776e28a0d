"""Finding the linear equations that every row obeys, such as parts that sum to 100."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
import scipy.stats

from rcgdm.arrays import Array
from rcgdm.design.encoding import Encoding

TIGHT = 0.02  # of the columns' own spread: loose enough for parts that were rounded to whole percents
DENOMINATORS = (1, 2, 3, 4, 5, 6, 8, 9, 10, 12, 100, 1000)


@dataclass(frozen=True)
class Relations:
    """coefficients · terms = totals, within the tolerance.

    A term is a number, or 1 where a category has some level: a solvent may settle its own boiling point.
    """

    slots: Array  # (terms,)
    levels: Array  # (terms,), −1 for a number
    coefficients: Array  # (equations, terms)
    totals: Array  # (equations,)
    tolerance: Array

    @property
    def parts(self) -> Array:
        """The slots of the numbers that take part in an equation."""
        return np.unique(self.slots[self.levels < 0])

    def residuals(self, values: Array) -> Array:
        return _terms(values, self.slots, self.levels) @ self.coefficients.T - self.totals

    def slopes(self, slots: int) -> Array:
        """(equations, slots): how each residual moves with each number."""
        slopes = np.zeros((len(self.totals), slots))
        np.add.at(slopes.T, self.slots[self.levels < 0], self.coefficients[:, self.levels < 0].T)
        return slopes

    def with_equation(self, slopes: Array, total: float, tolerance: float) -> "Relations":
        """These equations, and one more between numbers, with a coefficient for every slot."""
        slots = np.flatnonzero(slopes)
        return Relations(
            np.append(self.slots, slots),
            np.append(self.levels, np.full(len(slots), -1)),
            scipy.linalg.block_diag(self.coefficients, slopes[None, slots]),
            np.append(self.totals, total),
            np.append(self.tolerance, tolerance),
        )

    def sentences(self, encoding: Encoding) -> list[str]:
        columns = [encoding.slots[slot] for slot in self.slots]
        names = [
            str(column.name) if level < 0 else f"[{column.name} is {column.write(np.array([[level]]))[0]}]"
            for column, level in zip(columns, self.levels, strict=True)
        ]
        sentences = []
        for row, total in zip(self.coefficients, self.totals, strict=True):
            terms = [
                f"{'+' if a > 0 else '-'} {'' if abs(a) == 1 else f'{abs(a):.6g} * '}{name}"
                for a, name in zip(row, names, strict=True)
                if a
            ]
            sentences.append(f"{' '.join(terms).removeprefix('+ ')} = {total + 0.0:.6g}")
        return sentences


def _terms(values: Array, slots: Array, levels: Array) -> Array:
    return np.where(levels < 0, values[:, slots], values[:, slots] == levels)


def find_relations(encoding: Encoding, values: Array, free: Collection[Any] = ()) -> Relations:
    """`values` holds distinct designs. The columns named in `free` take part in no equation."""
    bound = [slot for slot, column in enumerate(encoding.slots) if column.name not in free]
    pairs = [(slot, -1) for slot in bound if encoding.numeric[slot]]
    categories = [slot for slot in bound if encoding.slots[slot].role == "category"]
    indicators = [(slot, level) for slot in categories for level in range(1, encoding.widths[slot])]
    if pairs and 2 * len(pairs + indicators) <= len(values):  # fewer rows would obey equations by chance
        pairs += indicators
    slots, levels = np.array(pairs, dtype=int).reshape(-1, 2).T
    terms = _terms(values, slots, levels)
    varies = np.ptp(terms, axis=0) > 0
    slots, levels, terms = slots[varies], levels[varies], terms[:, varies]
    spread, bulk = terms.std(axis=0), np.diff(np.quantile(terms, [0.05, 0.95], axis=0), axis=0)[0]
    half_steps = np.where(levels < 0, 0.5 / encoding.steps_per_unit[slots], 0)
    rows, totals, tolerances = [], [], []
    for row in _null_rows((terms - terms.mean(axis=0)) / spread, levels < 0) / spread:
        row, simple = _simplified(row, terms, spread)
        if not row[levels < 0].any():  # two rare levels may share a row by chance: links.py judges categories
            continue
        sums, least = terms @ row, 1e-5 * np.abs(row) @ spread
        total = _roundest(sums)
        misses = np.abs(sums - total)
        # One wild row that two columns share makes them look proportional, though the other rows disagree.
        if np.median(misses) <= TIGHT * np.linalg.norm(row * bulk) + least:
            rows.append(row)
            totals.append(total)
            tolerances.append(
                2 * np.quantile(misses, 0.95) + least + (0 if simple else np.abs(row) @ half_steps)
            )
    coefficients = np.array(rows).reshape(len(rows), len(slots))
    used = coefficients.any(axis=0)
    return Relations(slots[used], levels[used], coefficients[:, used], np.array(totals), np.array(tolerances))


def broken_relations(encoding: Encoding, values: Array) -> Iterator[tuple[str, Array]]:
    """Equations among numbers that `find_relations` misses for a few rows, each with those rows."""
    values = values * encoding.numeric
    varying = values[:, np.ptp(values, axis=0) > 0]
    if not 2 <= varying.shape[1] <= len(values) / 4:
        return
    # A row that breaks an equation is alone in that direction, and so has a great leverage.
    axes, lengths, _ = np.linalg.svd(scipy.stats.zscore(varying), full_matrices=False)
    leverage = np.sum(axes[:, lengths > TIGHT * np.sqrt(len(values))] ** 2, axis=1)
    usual = values[np.argsort(leverage)[: len(values) * 9 // 10]]
    relations = find_relations(encoding, usual)
    if len(relations.totals) <= len(find_relations(encoding, values).totals):
        return
    # Ingredients that few rows use obey equations by chance.
    rare = np.array([np.sum(column != np.median(column)) < 5 for column in usual.T[relations.slots]])
    broken = np.abs(relations.residuals(values)) > 2 * relations.tolerance
    for sentence, row, bad in zip(
        relations.sentences(encoding), relations.coefficients, broken.T, strict=True
    ):
        if bad.any() and not row[rare].any():
            yield sentence, np.flatnonzero(bad)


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
