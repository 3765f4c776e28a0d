"""The user's requirements: formulas that every design meets, in its inputs and its predicted outcomes."""

import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rcgdm import formula
from rcgdm.arrays import Array
from rcgdm.design.columns import Choice
from rcgdm.design.encoding import Encoding
from rcgdm.design.outcome import Outcome
from rcgdm.design.relations import Relations
from rcgdm.design.wishes import level_codes
from rcgdm.errors import InputError

MARGIN = 1.0  # uncertainties: a measurement then meets a one-sided limit five times in six
EQUALS = re.compile(r"(?<![<>!=])==?")


@dataclass(frozen=True)
class NamedOutcome:
    name: Any
    model: Outcome


@dataclass(frozen=True)
class Requirements:
    on_inputs: tuple[str, ...] = ()
    on_outcomes: tuple[str, ...] = ()  # these may name inputs too
    outcomes: tuple[NamedOutcome, ...] = ()

    @classmethod
    def checked(
        cls, formulas: Sequence[str], encoding: Encoding, rows: Array, outcomes: Collection[Any]
    ) -> "Requirements":
        """Refuses a formula that is no condition, or that misspells a column or a level."""
        table = encoding.write(rows[:1024])
        for name in outcomes:
            table[name] = 1.0
        categories = {column.name: column for column in encoding.columns if column.role == "category"}
        categories |= {alias.name: alias.as_choice() for alias in encoding.aliases}
        on_inputs: list[str] = []
        on_outcomes: list[str] = []
        for text in formulas:
            names = formula.columns_in(text, table)
            if not formula.is_condition(text, table) or not names:
                raise InputError(f"The requirement {text!r} is no condition on a column, such as 'a+b<=30'.")
            formula.holds(text, table)
            for name, word in formula.texts_in(text, table):
                if isinstance(column := categories.get(name), Choice):
                    level = column.levels[level_codes(column, [word])[0]]
                    if str(level) != word:
                        raise InputError(f"In the requirement {text!r}, write {word!r} as {level!r}.")
            (on_outcomes if set(names) & set(outcomes) else on_inputs).append(text)
        return cls(tuple(on_inputs), tuple(on_outcomes))

    def each_met(self, encoding: Encoding, values: Array) -> dict[str, Array]:
        """For each requirement, the designs that meet it. An outcome counts at its predicted value."""
        if not self.on_inputs and not self.on_outcomes:
            return {}
        table = encoding.write(values)
        met = {text: formula.holds(text, table) for text in self.on_inputs}
        if self.on_outcomes:
            for name, (predicted, _) in self.predictions(encoding, values).items():
                table[name] = predicted
        return met | {text: formula.holds(text, table) for text in self.on_outcomes}

    def met(self, encoding: Encoding, values: Array) -> Array:
        """The designs that meet every requirement."""
        if not len(values):
            return values
        return values[np.all([np.ones(len(values), bool), *self.each_met(encoding, values).values()], axis=0)]

    def at_risk(self, encoding: Encoding, values: Array) -> Array:
        """Which designs would fail a requirement if an outcome were off by the margin, either way."""
        risky = np.zeros(len(values), bool)
        if self.on_outcomes:
            table, predictions = encoding.write(values), self.predictions(encoding, values)
            for signs in itertools.product((-1, 1), repeat=len(predictions)):
                for sign, (name, (predicted, uncertainty)) in zip(signs, predictions.items(), strict=True):
                    table[name] = predicted + sign * MARGIN * uncertainty
                risky |= ~np.all([formula.holds(text, table) for text in self.on_outcomes], axis=0)
        return risky

    def predictions(self, encoding: Encoding, values: Array) -> dict[Any, tuple[Array, Array]]:
        x = encoding.encode(values, np.float32)
        return {outcome.name: outcome.model.predict(x) for outcome in self.outcomes}

    def wanted_direction(
        self, name: Any, encoding: Encoding, values: Array, y: Array, outcomes: Collection[Any]
    ) -> int:
        """1 if the requirements favour high values of this outcome, and −1 if they favour low ones."""
        table = encoding.write(values[:1024])
        for other in outcomes:
            table[other] = 1.0

        def met_at(value: float) -> int:
            table[name] = value
            return sum(int(formula.holds(text, table).sum()) for text in self.on_outcomes)

        return -1 if met_at(y.min()) > met_at(y.max()) else 1

    def refusal(self, encoding: Encoding, tried: Array) -> InputError:
        """Why none of these designs will do."""
        met = self.each_met(encoding, tried)
        impossible = [text for text, rows in met.items() if not rows.any()]
        what = repr(impossible[0]) if impossible else f"{' and '.join(map(repr, met))} together"
        verb = "is predicted to meet" if set(impossible[:1] or met) & set(self.on_outcomes) else "meets"
        return InputError(
            f"None of the {len(tried):,} allowed designs that were tried {verb} {what}: "
            "loosen a requirement, widen a bound, or free a column from the table's own rules."
        )

    def with_equations(self, relations: Relations, encoding: Encoding, values: Array) -> Relations:
        """Adds each requirement that is a linear equation, which random designs would hardly ever meet."""
        numbers = np.flatnonzero(encoding.numeric)
        size = np.abs(values).max(axis=0) + 1
        probes = np.tile(values[0], (2 * len(numbers) + 8, 1))
        probes[:, numbers] = np.random.default_rng(0).random((len(probes), len(numbers))) * size[numbers]
        table, terms = encoding.write(probes), np.column_stack([probes[:, numbers], np.ones(len(probes))])
        numeric = {encoding.slots[slot].name for slot in numbers}
        for text in self.on_inputs:
            sides = EQUALS.split(text)
            if len(sides) != 2 or not numeric >= set(formula.columns_in(text, table)):
                continue
            try:
                if any(formula.is_condition(side, table) for side in sides):
                    continue
                gap = formula.evaluate(sides[0], table) - formula.evaluate(sides[1], table)
            except InputError:  # the sign stands inside brackets, and so is not the formula's own
                continue
            fitted = np.linalg.lstsq(terms, np.nan_to_num(gap))[0]
            slopes = np.zeros(len(encoding.slots))
            slopes[numbers] = [float(f"{a:.10g}") for a in fitted[:-1].round(12)]
            tolerance = 1e-9 * np.abs(slopes) @ size
            if tolerance and np.abs(terms @ fitted - gap).max() <= tolerance:
                relations = relations.with_equation(slopes, -float(f"{fitted[-1]:.10g}"), tolerance)
        return relations
