"""Whether an error depends on the learner's data, and not only on its budget or on nothing at all.

Both checks rerun an end of the curve on the same replicates. A check's `share` is the change that it makes in
the log of the error, over the change that the curve's own slope in n gives for that much data.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sims.analysis.compare import compare
from sims.analysis.rule import PASSING
from sims.analysis.verdict import Record


@dataclass(frozen=True)
class Check:
    """It passes if the share is on the right side of `limit`, and its whole 95% interval of `outer_limit`."""

    change: str
    factor: int
    raises_error: bool  # a sound learner's error rises by a large share, or else falls by a small one
    limit: float
    outer_limit: float


CHECKS = {
    "starved": Check("a sixteenth of the data", 16, raises_error=True, limit=1 / 2, outer_limit=1 / 4),
    "converged": Check("four times the steps", 4, raises_error=False, limit=1 / 4, outer_limit=1 / 2),
}
LEAST_RISE = 1.2  # of a starved learner's error, however slowly its curve falls
OUTCOMES = ("failed", "unsure", "passed")


def judge_check(name: str, changed: pd.DataFrame, usual: pd.DataFrame, slope: float) -> Record:
    """The frames have the columns x (one value for each setting), y and replicate.

    The slope is that in n, or 0 for a curve that does not fall with n. The outcome is one of OUTCOMES.
    """
    check, comparison = CHECKS[name], compare(changed, usual)
    if comparison["ratio"] is None or None in comparison["ratio"].values():
        return no_figure(comparison["reason"])
    # The change in the log of the error that is a share of 1.
    unit = abs(slope) * math.log(check.factor) * (1 if check.raises_error else -1)
    least = max(check.limit * unit, math.log(LEAST_RISE)) if check.raises_error else check.limit * unit
    value, low, high = np.log([comparison["ratio"][end] for end in ("value", "low", "high")])
    # Either way, a larger error is what speaks for the learner.
    if value >= least and low > check.outer_limit * unit:
        outcome = "passed"
    else:
        outcome = "failed" if high < least else "unsure"
    figures = {"ratio": comparison["ratio"], "least_ratio": math.exp(least)}
    return figures | {"share": float(value / unit) if unit else None, "outcome": outcome, "obstacle": None}


def no_figure(obstacle: str) -> Record:
    return {"ratio": None, "least_ratio": None, "share": None, "outcome": "unsure", "obstacle": obstacle}


def weakest(ends: list[Record]) -> Record:
    """The end of the curve at which a check speaks least for the learner."""
    return min(ends, key=lambda end: (OUTCOMES.index(end["outcome"]), (end["ratio"] or {}).get("value", 0)))


def after_checks(verdict: Record, checks: dict[str, Record]) -> Record:
    """The verdict with its checks. A pass stands only if every check passed."""
    failed = [name for name, check in checks.items() if check["outcome"] == "failed"]
    unsure = [name for name, check in checks.items() if check["outcome"] == "unsure"]
    verdict, passing = verdict | {"checks": checks}, verdict["verdict"] in PASSING
    if "starved" in failed:
        cause = (
            "The error hardly depends on the data. Either nothing was learned, or the error is set by the "
            "training or by construction. If no learner is meant, give the study `learned: []`."
        )
    elif failed:
        cause = "It is limited by training: more steps lower the error too much, so train for longer."
    elif unsure and passing:
        remedy = checks[unsure[0]]["obstacle"] or "Add replicates."
        cause = f"The {' and the '.join(unsure)} check cannot tell whether the data limit the error. {remedy}"
    else:
        return verdict
    if passing:
        reason = f"{cause} The slope alone would be {verdict['verdict']}."
        return verdict | {"verdict": "inconclusive", "reason": reason}
    # More replicates or sizes would not settle a curve that is not the data's.
    stands = verdict["verdict"] == "violated" or verdict.get("limit") is None
    return verdict | {"reason": f"{verdict['reason']} {cause}" if stands else cause}
