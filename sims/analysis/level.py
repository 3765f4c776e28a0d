"""A claim on a level, and not a slope: a bound whose constant is known, or an equality."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rcgdm.errors import InputError
from sims.analysis.means import Estimate
from sims.analysis.runs import Runs, Sample
from sims.analysis.verdict import Verdict

ROUNDING = 1e-9  # a bound that is attained exactly must not be violated by the last digit
FALSE_ALARMS = 0.002  # the chance, two-sided and shared among all settings, that noise alone violates it


def judge_level(verdicts: list[Verdict], runs: Runs, constant: float, within: float | None) -> list[Verdict]:
    """At every setting, the mean is at most `constant` times the divisor, or else `within` a share of it."""
    target = runs.divisor[np.isfinite(runs.y)]
    if (unusable := target[~np.isfinite(target) | ((target < 0) & (within is None))]).size:
        raise InputError(
            f"The claimed level must be finite, and no bound negative, but it is {unusable[0]:g}."
        )
    sample = Sample(replace(runs, divisor=np.ones(len(runs.y))))
    if sample.is_exact and (within is None or not target.any()):
        outcome, reason = "exact", f"Every value is {sample.nothing}."
    elif obstacle := sample.failures() or sample.too_few_replicates():
        outcome, reason = "inconclusive", obstacle
    elif sample.signed and within is None:
        outcome, reason = "inconclusive", str(sample.unfit_values())
    else:
        outcome, reason = _compared(sample, target, constant, within)
    return [replace(verdict, verdict=outcome, reason=reason) for verdict in verdicts]


def _compared(sample: Sample, target: np.ndarray, constant: float, within: float | None) -> tuple[str, str]:
    y, is_zero = sample.runs.y, target == 0
    # Where the level is 0, nothing is relative to it, so the least level of the others sets the scale.
    scale = np.where(is_zero, min(abs(target[~is_zero]), default=1.0), target)
    shares = pd.Series(np.where(is_zero & (abs(y) <= sample.runs.rounding), 0, y) / scale).groupby(
        sample.place
    )
    share = Estimate(shares.mean().to_numpy(), shares.sem().to_numpy(), sample.rows - 1)
    centre = constant * (sample.total(is_zero) == 0)
    room = ROUNDING + (within if within and not is_zero.all() else 0)

    def ends(level: float) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most by which each mean may be out."""
        low, high = share.low(level), share.high(level)
        if within is None:  # a magnitude is skewed, so its interval is that of its logarithm
            reach = np.exp(np.minimum((high - share.value) / np.maximum(share.value, 1e-300), 50))
            return share.value / reach - centre, share.value * reach - centre
        return np.maximum(low - centre, centre - high), np.maximum(high - centre, centre - low)

    def at(k: np.intp) -> str:
        mean, claimed = (sample.total(values)[k] / sample.rows[k] for values in (y, constant * target))
        return f"At {sample.where(np.array([k]))} the mean is {mean:.3g} against {claimed:.3g}"

    least, most = ends(1 - FALSE_ALARMS / len(sample.points))[0], ends(0.95)[1]
    place = f"within {within:.2%} of the claimed value".replace(".00%", "%") if within else "within the bound"
    if least.max() > room:
        return "violated", f"{at(least.argmax())}, so it is clearly not {place}."
    if most.max() <= room:
        return "holds", f"The mean is {place} at every setting."
    return (
        "inconclusive",
        f"{at(most.argmax())}, and the noise leaves open whether it is {place}: add replicates.",
    )
