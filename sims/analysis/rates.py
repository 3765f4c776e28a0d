"""Every rate in a table: a verdict for each metric, each curve and each variable."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rcgdm.errors import InputError
from rcgdm.formula import columns_in, evaluate
from sims.analysis.baselines import comparisons
from sims.analysis.bound import judge_bound
from sims.analysis.caveats import caveats, default_rounding, too_coarse
from sims.analysis.grouping import find_groups, name_groups
from sims.analysis.groups import Group
from sims.analysis.joint import OWN_RANGE, MovedBy, judge_jointly, own_ranges
from sims.analysis.rule import PASSING
from sims.analysis.select import Condition
from sims.analysis.shapes import to_long
from sims.analysis.survey import Choices, Survey, find_columns, in_brackets, narrow
from sims.analysis.verdict import Record, judge
from sims.tables import numbers


@dataclass(frozen=True)
class Question:
    """The options of `rcgdm rates`. `exponent`, `limit` and `log_power` are empty, or have one for each x."""

    x: Sequence[str]
    y: Sequence[str]
    exponent: Sequence[str] = ()
    bound: str | None = None
    limit: Sequence[float] = ()
    log_power: Sequence[float] = ()
    rounding: float | None = None
    baseline: str | None = None
    choices: Choices = field(default_factory=Choices)

    def __post_init__(self) -> None:
        if not self.y or not (self.x or self.bound):
            raise InputError("Name the error with --y, and the size with --x.")
        if len(set(self.x)) < len(self.x):
            raise InputError("Each --x may be given only once.")
        if self.bound and self.exponent:
            raise InputError("A bound holds its own exponents: give --bound or --exponent, and not both.")
        if self.baseline and (self.bound or len(self.x) > 1):
            raise InputError("--baseline compares curves in one --x, so it goes with no joint fit or bound.")
        counts = {"--exponent": len(self.exponent), "--log-power": len(self.log_power)}
        if len(self.limit) > 1:  # a single one is for all
            counts["--limit"] = len(self.limit)
        for option, count in counts.items():
            if count not in (0, len(self.x)):
                raise InputError(
                    f"Give one {option} for each --x, in their order, not {count} for {len(self.x)}."
                )


def rates(table: pd.DataFrame, question: Question) -> tuple[list[Record], list[str]]:
    """The records, and notes on how the table was taken apart."""
    table, metrics, notes = to_long(table, question.x, question.y)
    variables = list(question.x)
    if question.bound and not variables:
        variables = _variables_of_bound(table, question.bound, question.choices, notes)
    outcomes = [metric for metric in metrics if metric in table] if len(metrics) > 1 else []
    records = []
    for metric in metrics:
        survey = Survey(table, variables, metric, question.choices, outcomes)
        records += _Judge(survey, question).records()
        notes += survey.notes
    return records, list(dict.fromkeys(notes))


def _variables_of_bound(table: pd.DataFrame, bound: str, choices: Choices, notes: list[str]) -> list[str]:
    """The bound's columns that vary on their own. Of two that move together, the larger one is the size."""
    table, held = narrow(table, choices.where, ())[0], find_columns(table, choices.by)
    columns = {name: numbers(table, name) for name in columns_in(bound, table) if name not in held}
    sizes = _where_all_are_positive({name: x for name, x in columns.items() if (x > 0).any()})
    chosen: list[str] = []
    for name in sorted(sizes, key=lambda name: -sizes[name].max()):
        if own_ranges(np.column_stack([sizes[other] for other in [*chosen, name]]))[-1] >= OWN_RANGE:
            chosen.append(name)
        elif np.ptp(sizes[name]):
            notes.append(f"{name} hardly moves on its own, so the bound is not judged along it.")
    if not chosen:
        raise InputError(f"No column of the bound {bound} varies here: name the size with --x.")
    if len(columns) == 1 and _is_proportional(evaluate(bound, table, numbers), columns[chosen[0]]):
        # The column may hold the bound's own values, along which any falling error would pass.
        raise InputError(f"The bound is the column {chosen[0]} itself: name the size with --x.")
    return [name for name in columns if name in chosen]


def _where_all_are_positive(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    usable = np.all([(x > 0) & np.isfinite(x) for x in columns.values()], axis=0)
    return {name: x[usable] for name, x in columns.items() if usable.any()}


def _is_proportional(a: np.ndarray, b: np.ndarray) -> bool:
    usable = (b > 0) & np.isfinite(b)
    ratio = a[usable] / b[usable]
    return bool(np.allclose(ratio, ratio[0], rtol=1e-9, atol=0))


class _Judge:
    """Puts the question to each group of one survey."""

    def __init__(self, survey: Survey, question: Question) -> None:
        self.survey, self.question, names = survey, question, survey.variables
        self.formulas = dict(zip(names, question.exponent, strict=False))
        self.exponents: dict[str, np.ndarray] = {}  # each formula's value in every row
        self.log_powers = dict(zip(names, question.log_power, strict=False))
        self.limits = dict(zip(names, itertools.cycle(question.limit)))
        self.rounding = default_rounding(survey) if question.rounding is None else question.rounding

    def records(self) -> list[Record]:
        survey, question = self.survey, self.question
        self._keep_sizes_with_logarithms()
        baseline = Condition.parse(question.baseline, survey.table) if question.baseline else None
        by = [name for formula in self.formulas.values() for name in columns_in(formula, survey.table)]
        by = [name for name in by if name not in survey.x_columns] + ([baseline.column] if baseline else [])
        groups = find_groups(survey, by)
        names = name_groups(survey, groups)
        if question.bound:
            survey.notes += self._notes_on_bound(question.bound, names)
        records = []
        for group, name in zip(groups, names, strict=True):
            results = self._judge_bound(group, question.bound) if question.bound else self._judge_rates(group)
            records += [self._describe(result, group, name) for result in results]
        if not survey.replicate and any(record["rests_on"] == "replicates" for record in records):
            survey.notes.append("No column names the replicates (--replicate), so rows count as independent.")
        if baseline:
            for record, result in zip(records, comparisons(survey, baseline, groups, names), strict=True):
                record["baseline"] = result
        return records

    def _notes_on_bound(self, bound: str, names: list[dict[str, Any]]) -> list[str]:
        survey, notes = self.survey, []
        splitting = {column for name in names for column in name} - {*survey.by, *survey.variables}
        if unjudged := [column for column in columns_in(bound, survey.table) if column in splitting]:
            notes.append(f"The bound is not judged along {', '.join(unjudged)}: add each with --x.")
        for name, x in zip(survey.variables, survey.x.T, strict=True):
            if not self.limits and np.nanmax(x, initial=0) <= 1:
                notes.append(f"The bound is judged as {name} grows. If it goes to 0, use --x and --limit.")
        return notes

    def _keep_sizes_with_logarithms(self) -> None:
        survey = self.survey
        for j, name in enumerate(survey.variables):
            x = survey.x[:, j]
            unfit, need = x <= 0, "above 0"
            if self.log_powers.get(name) and self.limits.get(name) == 0:
                unfit, need = unfit | (x >= 1), "between 0 and 1"
            elif self.log_powers.get(name):
                unfit, need = x <= 1, "above 1"
            if unfit.all():
                raise InputError(f"{name} is never {need}, so no rate can be fitted against it.")
            if unfit.any():
                survey.notes.append(f"{unfit.sum()} rows are left out, as {name} must be {need}.")
                survey.keep(~unfit)

    def _variables(self, group: Group) -> dict[str, np.ndarray]:
        return dict(zip(self.survey.variables, self.survey.x[group.rows].T, strict=True))

    def _joint_options(self, group: Group, limits: dict[str, float]) -> dict[str, Any]:
        return {
            "log_powers": self.log_powers,
            "limits": limits,
            "rounding": self.rounding,
            "moved_by": self._moved_by(group),
        }

    def _moved_by(self, group: Group) -> MovedBy:
        """In our own tables, a measured variable is moved by the settings that vary and are no variables."""
        survey = self.survey
        if not survey.ours:
            return {}
        settings = {
            name: survey.evaluate(name, group.rows) for name in group.tied if name not in survey.x_columns
        }
        return {name: settings for name in survey.variables if survey.is_measured(name)}

    def _judge_bound(self, group: Group, bound: str) -> list[Record]:
        survey = self.survey
        y, values = survey.y[group.rows], survey.evaluate(bound, group.rows)
        options = self._joint_options(group, self.limits)
        results = judge_bound(self._variables(group), y, values, survey.replicates(group), **options)
        return [result | {"bound": bound} for result in results]

    def _judge_rates(self, group: Group) -> list[Record]:
        survey, variables = self.survey, self._variables(group)
        y, replicates = survey.y[group.rows], survey.replicates(group)
        exponents = {name: self._exponent(formula, group) for name, formula in self.formulas.items()}

        def judged(limits: dict[str, float]) -> list[Record]:
            if len(variables) > 1:
                return judge_jointly(
                    variables, y, replicates, exponents, **self._joint_options(group, limits)
                )
            ((name, x),) = variables.items()
            options = {"log_power": self.log_powers.get(name, 0), "limit": limits.get(name, math.inf)}
            result = judge(x, y, replicates, exponents.get(name), rounding=self.rounding, **options)
            return [{"variable": name} | result]

        results = judged(self.limits)
        unsure = [name for name, p in exponents.items() if p > 0 and self._may_shrink(variables[name])]
        if not unsure:
            return results
        mirrored = judged({name: 0 for name in unsure if not self.log_powers.get(name)})
        return [
            _in_either_direction(growing, shrinking) if growing["variable"] in unsure else growing
            for growing, shrinking in zip(results, mirrored, strict=True)
        ]

    def _may_shrink(self, x: np.ndarray) -> bool:
        """In our own tables, only what lies mostly below 1 may be meant to go to 0."""
        if self.limits:
            return False
        return not self.survey.ours or np.nanmin(x, initial=np.inf) * np.nanmax(x, initial=0) < 1

    def _exponent(self, formula: str, group: Group) -> float:
        if formula not in self.exponents:
            self.exponents[formula] = np.broadcast_to(self.survey.evaluate(formula), len(self.survey.y))
        values = np.unique(self.exponents[formula][group.rows])
        if len(values) > 1:
            variables = " or ".join(self.survey.variables)
            raise InputError(f"The exponent {formula} changes with {variables}, so it is not a rate.")
        if not np.isfinite(values[0]):
            place = f"{self.survey.unit.lower()} {self.survey.table.index[group.rows[0]]}"
            raise InputError(f"The exponent {formula} is not a finite number for {place}.")
        return float(values[0])

    def _describe(self, result: Record, group: Group, name: dict[str, Any]) -> Record:
        found = caveats(self.survey, group, result, self.rounding)
        if result["verdict"] in (*PASSING, "violated") and (reason := too_coarse(self.survey, group, result)):
            result = result | {"verdict": "inconclusive", "reason": reason}
        if "bound" in result and result["verdict"] == "slack" and not self.limits and not self.survey.ours:
            found.append(f"That is as {result['variable']} grows: if it goes to 0, give --limit 0.")
        return {
            "claim": f"{self.survey.metric} {_relation(result)}",
            "metric": self.survey.metric,
            "variable": result["variable"],
            "group": name,
            "mark": "user",
            "caveat": " ".join(found),
            "control": False,
            **result,
        }


def _in_either_direction(growing: Record, shrinking: Record) -> Record:
    """Faster than a rate as x grows is slower than it as x shrinks, so only `tight` needs no direction."""
    agree = growing["verdict"] == shrinking["verdict"] and growing["verdict"] in ("tight", "exact")
    if agree or (growing["verdict"] == "inconclusive" and growing["reason"] == shrinking["reason"]):
        return growing | {"limit": None}
    name = growing["variable"]
    reason = (
        f"The verdict depends on which way {name} goes: give --limit 0 if it shrinks, "
        "as a step size does, or --limit inf if it grows."
    )
    return growing | {"verdict": "inconclusive", "reason": reason, "limit": None}


def _relation(result: Record) -> str:
    variable, exponent = result["variable"], result["predicted"]
    logarithm = f" log({variable})^{result['log_power']:g}" if result["log_power"] else ""
    if "bound" in result:
        way = "goes to 0" if result["limit"] == "0" else "grows"
        return f"stays within a constant of {result['bound']}{logarithm} as {variable} {way}"
    if exponent is None:
        return f"against {variable}"
    rate = f"{in_brackets(variable)}^{exponent:.4g}{logarithm}"
    if result["limit"] == "0":
        return f"is of order at most {rate} as {variable} goes to 0"
    return f"grows no faster than {rate}" if result["limit"] else f"is of order {rate}"
