"""One power law in several variables, y ≈ C · x1^a · x2^b, with a verdict for each exponent."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from rcgdm.errors import InputError
from sims.analysis.curve import Curve
from sims.analysis.means import Combined, Estimate, Means, plain, polynomial_terms
from sims.analysis.rule import MIN_SIZES, PASSING
from sims.analysis.runs import Replicates, Runs, Sample, distinct_rows, name_point
from sims.analysis.verdict import Prediction, Record, judge_curve, judge_runs

TOLERANCE = 1.05  # a law describes a table unless it misses a mean by more than this factor, beyond the noise
OWN_RANGE = 1.5  # a variable must move by this factor on its own, or its effect is not told from the others'
MAX_POINTS = 4096
MovedBy = Mapping[str, Mapping[str, ArrayLike]]
BEST_TO_WORST = ("slack", "tight", "holds", "inconclusive", "violated")


def judge_jointly(
    variables: Mapping[str, ArrayLike],
    y: ArrayLike,
    replicate: Replicates,
    exponents: Mapping[str, float | None] | None = None,
    *,
    log_powers: Mapping[str, float] | None = None,
    limits: Mapping[str, float] | None = None,
    rounding: float = 0.0,
    moved_by: MovedBy | None = None,
) -> list[Record]:
    """A record for each variable, like that of `judge`, from one row per run.

    Each has its `variable`, and under `joint` the law that they share: its `constant`, its `exponents`,
    and whether it describes the table (`power_law`, `misfit` and `statement`).
    A measured variable cannot be held still, so `moved_by` may give its settings: {"shift": {"a": a}}.
    """
    exponents, log_powers, limits = exponents or {}, log_powers or {}, limits or {}
    predictions = {
        name: Prediction(exponents.get(name), log_powers.get(name, 0.0), limits.get(name, math.inf))
        for name in variables
    }
    return judge_runs_jointly(variables, Runs.of(y, replicate, rounding), predictions, moved_by or {})


def judge_runs_jointly(
    variables: Mapping[str, ArrayLike], runs: Runs, predictions: Mapping[str, Prediction], moved_by: MovedBy
) -> list[Record]:
    names = list(variables)
    x = np.column_stack([np.asarray(variables[name], dtype=float) for name in names])
    for name, column in zip(names, x.T, strict=True):
        runs = runs.over(predictions[name].log_factor(column, runs.ran))
    if len(names) > 1 and (count := len(distinct_rows(x)[0])) > MAX_POINTS:
        raise InputError(f"A joint fit takes at most {MAX_POINTS:,} settings, and this has {count:,}.")
    sample = Sample(x, runs, names=names)
    law = PowerLaw(sample.points, sample.means) if sample.has_logarithms else None
    joint = _describe(law, names) if law else None
    records = []
    for j, name in enumerate(names):
        prediction = predictions[name]
        if len(names) == 1:
            record = judge_runs(x[:, 0], runs, prediction)
        elif law and law.is_separate[j]:
            record = judge_curve(law.curve(j, prediction.direction), sample, prediction)
            is_judged = record["verdict"] and record["sizes"] >= MIN_SIZES and not sample.unfit_values()
            if is_judged and not sample.unknown_noise() and law.fails:
                held: dict[str, ArrayLike] = {}
                for other in names[:j] + names[j + 1 :]:
                    held |= moved_by.get(other) or {other: variables[other]}
                record = _judge_lines(name, x[:, j], held, runs, prediction, record)
        else:
            record = _without_slope(sample, names, j, prediction)
        records.append({"variable": name, **record, "joint": joint})
    return records


@dataclass(frozen=True)
class PowerLaw:
    """The least-squares plane through the log means, against the logs of the P points' m variables."""

    points: np.ndarray  # (P, m)
    means: Means

    @cached_property
    def is_separate(self) -> np.ndarray:
        """For each variable, whether it moves enough on its own to have an exponent."""
        return own_ranges(self.points) >= OWN_RANGE

    @cached_property
    def exponent_weights(self) -> np.ndarray:
        """(P, m)."""
        return np.linalg.pinv(polynomial_terms(np.log(self.points), 1), rcond=1e-9)[1:].T

    def exponent(self, j: int) -> Estimate:
        return self.means.estimate(self.exponent_weights[:, j])

    def log_constant(self) -> Estimate:
        centre = np.log(self.points).mean(axis=0)
        return self.means.estimate(1 / len(self.points) - self.exponent_weights @ centre)

    def curve(self, j: int, direction: int = 1) -> Curve:
        """The means against variable j, once the law has moved all others to their geometric means."""
        sizes, place = np.unique(direction * self.points[:, j], return_inverse=True)
        members = place[:, None] == np.arange(len(sizes))  # (P, sizes)
        mass = members.sum(axis=0)
        others = np.log(self.points) - np.log(self.points).mean(axis=0)
        others[:, j] = 0
        weights = members / mass - self.exponent_weights @ (others.T @ members / mass)
        counts = np.where(members, self.means.counts[:, None], self.means.counts.max()).min(axis=0)
        return Curve(direction * sizes, Combined(self.means, weights, counts), mass)

    @cached_property
    def residuals(self) -> np.ndarray:
        """(..., P): the log of each mean over the law's value."""
        plane, log_mean = _basis(polynomial_terms(np.log(self.points), 1)), np.log(self.means.mean)
        return log_mean - log_mean @ plane @ plane.T

    @property
    def can_be_checked(self) -> bool:
        settings, variables = self.points.shape
        return settings > variables + 1 and bool(np.isfinite(self.exponent(0).high()).all())

    @cached_property
    def fails(self) -> np.ndarray:
        """Whether the law misses some mean by more than the tolerance, beyond the noise."""
        plane, bowl = (_basis(polynomial_terms(np.log(self.points), degree)) for degree in (1, 2))
        level = 1 - 0.01 / len(self.points)  # every point gets a chance, so each is asked more strictly
        misses = []
        # The residuals themselves catch a single odd setting. Their smooth part is far less noisy.
        for target in (np.eye(len(self.points)), bowl @ bowl.T):
            miss = self.means.estimate(target - plane @ plane.T)
            misses.append(np.maximum(miss.low(level), -miss.high(level)) > np.log(TOLERANCE))
        return np.any(misses, axis=(0, -1))


def own_ranges(points: np.ndarray) -> np.ndarray:
    """The factor by which each column of positive numbers moves, beyond a power law in the others."""
    log_x, ranges = np.log(points), []
    for j, own in enumerate(log_x.T):
        others = _basis(polynomial_terms(np.delete(log_x, j, axis=1), 1))
        ranges.append(np.ptp(own - others @ (others.T @ own)))
    return np.exp(ranges)


def _basis(design: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span the same space, which may be smaller than the design is wide."""
    left, singular, _ = np.linalg.svd(design, full_matrices=False)
    return left[:, singular > 1e-9 * singular[0]]


def _describe(law: PowerLaw, names: list[str]) -> Record:
    exponents = {
        name: law.exponent(j).interval() if law.is_separate[j] else None for j, name in enumerate(names)
    }
    worst = int(np.argmax(np.abs(law.residuals)))
    factor = float(np.exp(abs(law.residuals[worst])))
    miss = f"{factor - 1:.1%}" if factor < 2 else f"a factor of {factor:.3g}"
    if not law.can_be_checked:
        power_law = None
        statement = "There are too few settings or replicates to check that it is a power law."
    elif len(names) > 1 and law.fails:
        power_law = False
        statement = (
            f"One power law does not describe the table: at {name_point(names, law.points[worst])} it is "
            f"off by {miss}. Its exponents and its constant are only averages."
        )
    elif len(names) > 1:
        power_law = True
        within = "" if factor <= TOLERANCE else ", which the noise may explain"
        statement = f"One power law describes the table: its largest miss is {miss}{within}."
    else:
        power_law, statement = None, f"The largest miss of one power law is {miss}."
    return {
        "constant": law.log_constant().interval(np.exp) if law.is_separate.all() else None,
        "exponents": exponents,
        "power_law": power_law,
        "misfit": plain(factor - 1),
        "statement": statement,
    }


def _without_slope(sample: Sample, names: list[str], j: int, prediction: Prediction) -> Record:
    """The record of a variable that has no exponent of its own, or whose means have no logarithms."""
    column = sample.points[sample.place, j]
    pooled = Sample(column[:, None], Runs.of(sample.runs.y / sample.runs.divisor, None), prediction.direction)
    sizes = pooled.points[:, 0]
    if len(sizes) == 0 or sizes.max() < OWN_RANGE * sizes.min():
        obstacle = f"{names[j]} hardly varies here, so it has no exponent: sweep it over a wider range."
    else:
        others = " and ".join(name for name in names if name != names[j])
        obstacle = (
            f"{names[j]} moves together with {others}, so it has no exponent of its own: sweep it alone."
        )
    return judge_curve(Curve(sizes, pooled.means), sample, prediction, obstacle)


def _judge_lines(
    name: str,
    x: np.ndarray,
    held: Mapping[str, ArrayLike],
    runs: Runs,
    prediction: Prediction,
    average: Record,
) -> Record:
    """The worst of the lines along which only x moves, since an average can hide a slow line."""
    fixed, line_of = distinct_rows(np.column_stack([np.asarray(v, dtype=float) for v in held.values()]))
    # One line is seldom precise enough to rule out a drift. That is left to the average, which must pass too.
    prediction, lines = replace(prediction, leeway=math.inf), []
    for k, values in enumerate(fixed):
        rows = np.flatnonzero(line_of == k)
        if len(np.unique(x[rows])) >= MIN_SIZES:
            lines.append((values, judge_runs(x[rows], runs.take(rows), prediction)))
    if not lines:
        reason = (
            f"One power law does not describe the table, and no {MIN_SIZES} settings differ in {name} "
            "alone: sweep it with the other variables held still."
        )
        return average | {"verdict": "inconclusive", "reason": reason}

    def badness(line: tuple[np.ndarray, Record]) -> tuple[int, float]:
        return BEST_TO_WORST.index(line[1]["verdict"]), prediction.direction * line[1]["slope"]

    values, worst = max(lines, key=badness)
    if worst["verdict"] in PASSING and average["verdict"] not in PASSING:
        return average
    where = name_point(list(held), values)
    reason = f"At {where}: {worst['reason']}"
    if len(lines) > 1:
        slopes = [record["slope"] for _, record in lines]
        passed = sum(record["verdict"] in PASSING for _, record in lines)
        reason += (
            f" That is the worst of {len(lines)} lines, and {passed} passed. "
            f"Their slopes run from {min(slopes):z.3f} to {max(slopes):z.3f}."
        )
    return worst | {"reason": reason}
