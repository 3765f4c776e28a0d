"""The one judge, of a study's claims and of a user's tables alike."""

import math
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from rcgdm.errors import InputError
from rcgdm.formula import columns_in
from sims.analysis.claim import Claim
from sims.analysis.curve import Curve
from sims.analysis.floor import judge_above_floor
from sims.analysis.joint import OWN_RANGE, PowerLaw
from sims.analysis.level import judge_level
from sims.analysis.means import plain
from sims.analysis.reasons import on_curve
from sims.analysis.rule import LEEWAY, MIN_SIZES, PASSING
from sims.analysis.runs import Runs, Sample, name_point
from sims.analysis.solvers import asymptotic_range
from sims.analysis.verdict import Prediction, Verdict
from sims.tables.codes import codes, combined, parts
from sims.tables.layout import Series, is_measured

# Lower-order terms make a true bound's quotient fall before it settles, so its end gets the whole margin.
BOUND_LEEWAY = 1.0
BEST_TO_WORST = ("slack", "tight", "holds", "inconclusive", "violated")


def judge(claim: Claim, series: Series) -> list[Verdict]:
    """A verdict for each variable. A bound is judged by its quotient, along the variables that vary."""
    names = [name for name in series.variables if not claim.bound or series.sizes(name).nunique() > 1]
    names = names or list(series.variables)
    x, y = np.column_stack([series.sizes(name) for name in names]), series.measured(claim.metric).to_numpy()
    bound = series.values(claim.bound or 1.0).to_numpy()
    runs = whole = Runs(names, x, y, bound, series.replicates(), claim.rounding)
    if claim.constant:  # a level needs no logarithms, but its picture does
        runs = runs.take((x > 0).all(axis=1) & (bound != 0))
        runs = replace(runs, y=runs.y * np.sign(runs.divisor), divisor=abs(runs.divisor))
    if (unusable := runs.divisor[np.isfinite(runs.y) & ~((runs.divisor > 0) & (runs.divisor < np.inf))]).size:
        raise InputError(f"A bound must be finite and above 0, but in some rows it is {unusable[0]:g}.")
    predictions = [_prediction(claim, series, runs, j) for j in range(len(names))]
    for column, prediction in zip(runs.x.T, predictions, strict=True):
        runs = replace(runs, divisor=runs.divisor * _log_factor(column, np.isfinite(runs.y), prediction))

    def judged(predictions: list[Prediction]) -> list[Verdict]:
        if claim.floor:
            return judge_above_floor(Sample(runs), predictions)
        if len(names) > 1:
            return _jointly(runs, predictions, {} if claim.constant else _held(series, names))
        return [_along_one(runs, predictions[0])]

    verdicts = judged(predictions)
    if not claim.constant and any(p.exponent is not None and not p.is_directed for p in predictions):
        mirrored = judged([p if p.is_directed else replace(p, direction=-p.direction) for p in predictions])
        verdicts = list(map(_in_either_direction, verdicts, mirrored))
    if claim.bound:
        verdicts = [_with_ratio(verdict, runs) for verdict in verdicts]
    if claim.constant:
        verdicts = judge_level(verdicts, whole, claim.constant, claim.within if claim.equals else None)
    return [_despite(series.doubt, verdict) for verdict in verdicts]


def _prediction(claim: Claim, series: Series, runs: Runs, j: int) -> Prediction:
    name, x = runs.names[j], runs.x[:, j]
    exponent, limit, x = _exponent(claim, series, name), claim.own("limit", name), x[x > 0]
    is_reciprocal = bool(re.fullmatch(r"\s*1\s*/\s*([\w.]+|\(.*\)|`.*`)\s*", name))
    is_large = is_reciprocal or not len(x) or x.min() * x.max() >= 1
    means = pd.Series(runs.y).groupby(runs.x[:, j]).mean().dropna().to_numpy()
    is_like_a_step = not is_large and len(means) > 1 and means[0] < means[-1]
    direction = -1 if limit == "0" or (limit is None and is_like_a_step) else 1
    # A large size is known to grow if it is one of our settings, or if the claim is that the error does not
    # grow with it. In a user's table, an error of order x² may well be that of a step in microseconds.
    rises = _rises(runs, j) if claim.bound else bool(exponent and exponent > 0)
    grows = is_reciprocal or (is_large and bool(series.layout.cell or not rises))
    leeway = BOUND_LEEWAY if claim.bound else LEEWAY
    return Prediction(
        claim, name, exponent, claim.own("log_power", name), direction, bool(limit or grows), leeway
    )


def _exponent(claim: Claim, series: Series, variable: str) -> float | None:
    if claim.bound or claim.exponent == ():
        return 0.0 if claim.bound else None
    formula = claim.own("exponent", variable)
    exponents = series.values(formula).unique() if isinstance(formula, str) else [formula]
    if len(exponents) > 1:
        columns = ", ".join(columns_in(formula, series.rows))
        raise InputError(
            f"The exponent {formula} varies within one curve, as it changes with {columns}: add that to `by`."
        )
    if not np.isfinite(exponents[0]):
        raise InputError(f"The exponent {formula} is not a finite number that the settings fix.")
    return float(exponents[0])


def _rises(runs: Runs, j: int) -> bool:
    """Whether the bound grows with variable j, while the others stay."""
    usable = runs.take((runs.x > 0).all(axis=1) & (runs.divisor > 0) & np.isfinite(runs.divisor))
    design = np.column_stack([np.log(usable.x), np.ones(len(usable.y))])
    return bool(np.linalg.lstsq(design, np.log(usable.divisor))[0][j] > 1e-9)


def _log_factor(x: np.ndarray, ran: np.ndarray, prediction: Prediction) -> np.ndarray:
    """|log x|^log_power, once the sizes of the runs that did not fail are found to have logarithms."""
    with np.errstate(all="ignore"):
        progress = prediction.direction * np.log(x)
        usable = np.isfinite(progress) & ((progress > 0) | (prediction.log_power == 0))
        if (unusable := x[ran & ~usable]).size:
            side = "above 1" if prediction.direction > 0 else "between 0 and 1"
            need = f"{side} to divide out its logarithm" if prediction.log_power else "above 0 to fit a rate"
            raise InputError(f"The variable must be finite and {need}, but one is {unusable[0]:g}.")
        return progress**prediction.log_power


def _along_one(runs: Runs, prediction: Prediction) -> Verdict:
    sample, sentences = asymptotic_range(whole := Sample(runs, prediction.direction), prediction.direction)
    verdict = on_curve(Curve(sample.points[:, 0], sample.means), sample, prediction)
    is_out = ~np.isin(whole.points[:, 0], sample.points)
    left_out = {"x": plain(whole.points[is_out, 0]), "mean": plain(whole.means.mean[is_out])}
    return replace(verdict, reason=" ".join([verdict.reason, *sentences]), left_out=left_out)


def _jointly(
    runs: Runs, predictions: list[Prediction], held: dict[str, dict[str, np.ndarray]]
) -> list[Verdict]:
    sample, verdicts = Sample(runs), []
    law = PowerLaw(sample.points, sample.means) if sample.has_logarithms else None
    for j, prediction in enumerate(predictions):
        if not law or not law.is_separate[j]:
            verdicts.append(_without_slope(sample, j, prediction))
            continue
        verdict = on_curve(law.curve(j, prediction.direction), sample, prediction)
        is_fit = len(verdict.curve.x) >= MIN_SIZES and not (sample.unfit_values() or sample.unknown_noise())
        if verdict.verdict and is_fit and held and law.fails:
            verdict = _worst_line(runs.along(j), held[prediction.variable], verdict)
        verdicts.append(verdict)
    joint = law.record(runs.names, [v.prediction.variable for v in verdicts if v.flattens]) if law else None
    return [replace(verdict, joint=joint) for verdict in verdicts]


def _held(series: Series, names: list[str]) -> dict[str, dict[str, np.ndarray]]:
    """What stays still while each variable moves. A measured one cannot, so its settings do."""
    movers = {name: [name] for name in names}
    if series.layout.cell and series.tied:
        movers |= {name: list(series.tied) for name in names if is_measured(name, series.rows)}
    held = {name: [mover for other in names if other != name for mover in movers[other]] for name in names}
    return {name: {mover: series.sizes(mover).to_numpy() for mover in held[name]} for name in names}


def _without_slope(sample: Sample, j: int, prediction: Prediction) -> Verdict:
    """On a variable that has no exponent of its own, or whose means have no logarithms."""
    pooled = Sample(replace(sample.runs.along(j), replicate=None), prediction.direction)
    sizes, name = pooled.points[:, 0], prediction.variable
    others = " and ".join(other for other in sample.runs.names if other != name)
    obstacle = f"{name} moves together with {others}, so it has no exponent of its own: sweep it alone."
    if len(sizes) == 0 or sizes.max() < OWN_RANGE * sizes.min():
        obstacle = f"{name} hardly varies here, so it has no exponent: sweep it over a wider range."
    return on_curve(Curve(sizes, pooled.means), sample, prediction, obstacle)


def _worst_line(runs: Runs, held: dict[str, np.ndarray], average: Verdict) -> Verdict:
    """The worst of the lines along which only the variable moves, since an average can hide a slow line."""
    # One line is seldom precise enough to rule out a drift. That is left to the average, which must pass too.
    prediction = replace(average.prediction, leeway=math.inf)
    lines = parts(np.arange(len(runs.y)), combined(*map(codes, held.values())))
    judged = {
        rows[0]: _along_one(runs.take(rows), prediction)
        for rows in lines
        if len(np.unique(runs.x[rows])) >= MIN_SIZES
    }
    slopes = {row: float(verdict.slope.value) for row, verdict in judged.items() if verdict.slope}
    if not slopes:
        reason = (
            f"One power law does not describe the table, and no {MIN_SIZES} settings differ in "
            f"{prediction.variable} alone: sweep it with the other variables held still."
        )
        return replace(average, verdict="inconclusive", reason=reason)
    rank = {row: BEST_TO_WORST.index(str(judged[row].verdict)) for row in slopes}
    row = max(slopes, key=lambda row: (rank[row], prediction.direction * slopes[row]))
    if judged[row].verdict in PASSING and average.verdict not in PASSING:
        return average
    reason = f"At {name_point(list(held), [values[row] for values in held.values()])}: {judged[row].reason}"
    if len(slopes) > 1:
        passed = sum(verdict.verdict in PASSING for verdict in judged.values())
        reason += (
            f" That is the worst of {len(slopes)} lines, and {passed} passed. "
            f"Their slopes run from {min(slopes.values()):z.3f} to {max(slopes.values()):z.3f}."
        )
    return replace(judged[row], reason=reason, flattens=average.flattens or judged[row].flattens)


def _in_either_direction(likely: Verdict, mirrored: Verdict) -> Verdict:
    """Faster than a rate as x grows is slower than it as x shrinks, so both must give the verdict."""
    agree = likely.verdict == mirrored.verdict
    if likely.prediction.is_directed or (
        agree and (likely.verdict != "inconclusive" or likely.reason == mirrored.reason)
    ):
        return likely
    reason = (
        f"The verdict depends on which way {likely.prediction.variable} goes: give --limit 0 (in a claim, "
        "limit: 0) if it shrinks, as a step size does, or --limit inf if it grows."
    )
    return replace(likely, verdict="inconclusive", reason=reason)


def _with_ratio(verdict: Verdict, runs: Runs) -> Verdict:
    sample = Sample(runs)
    if not len(sample.points):
        return verdict
    if len(runs.names) == 1 and verdict.sample.has_logarithms:
        sample = verdict.sample  # without any sizes at which y is only rounding error
        verdict = replace(verdict, joint=PowerLaw(sample.points, sample.means).record(runs.names))
    top = np.argmax(sample.means.mean)
    where = dict(zip(runs.names, sample.points[top].tolist(), strict=True))
    return replace(verdict, ratio=float(sample.means.mean[top]), ratio_at=where)


def _despite(doubt: str, verdict: Verdict) -> Verdict:
    if not doubt or verdict.verdict not in PASSING:
        return verdict
    reason = (
        f"These rows would pass, but the table leaves it open whether they are one whole curve. Give --by "
        f"{doubt} if that column is a setting, or else --ignore {doubt}."
    )
    return replace(verdict, verdict="inconclusive", reason=reason)
