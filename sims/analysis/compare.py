"""One method against a baseline: the ratio of their errors, and the difference of their slopes."""

from typing import Any

import numpy as np
import pandas as pd

from sims.analysis.curve import Curve
from sims.analysis.means import Estimate, Replicated, jackknife
from sims.analysis.rule import ROUNDING
from sims.tables.spread import MIN_REPLICATES


def compare(method: pd.DataFrame, baseline: pd.DataFrame) -> dict[str, Any]:
    """Compare two frames with columns x, y and replicate, on the sizes that both have.

    The outcome says where the method's mean lies: `lower`, `higher`, `mixed` or `inconclusive`.
    """
    runs = method.merge(baseline, on=["x", "replicate"], how="outer", suffixes=("", "0"), indicator="side")
    runs = runs[runs.x.isin(method.x) & runs.x.isin(baseline.x)]
    if runs.empty:
        return unanswered("The two have no size in common.")
    has = runs.side != "right_only", runs.side != "left_only"
    values = np.concatenate([runs.y[has[0]], runs.y0[has[1]]])
    if not np.isfinite(values).all():
        return unanswered("Some runs failed, and leaving them out could favour either side: rerun them.")
    if (values < 0).any():
        return unanswered("Some values are negative, so a ratio means nothing: compare abs() of the metric.")
    # Pairing cancels the noise that a replicate gives to both, which is worth a few unpaired runs.
    both = runs.side == "both"
    paired = bool(both.groupby(runs.x).sum().min() >= MIN_REPLICATES)
    runs = runs[both] if paired else runs
    x = np.unique(runs.x.to_numpy(dtype=float))
    ours, theirs = _means(runs, "y"), _means(runs, "y0")
    counts = np.minimum(ours.counts, theirs.counts)
    if counts.min() < MIN_REPLICATES:
        return unanswered(f"A comparison needs {MIN_REPLICATES} replicates of each at every shared size.")
    if not (np.isfinite(ours.log_means).all() and np.isfinite(theirs.log_means).all()):
        return unanswered("At some size all values, or all but one, are zero, so there is no ratio.")

    def difference(weights: np.ndarray) -> Estimate:
        return jackknife(ours.log_means - theirs.log_means, weights, counts)

    sizes = len(x)
    overall, each = difference(np.full(sizes, 1 / sizes)), difference(np.eye(sizes))
    outcome, reason = _outcome(overall, each, x)
    return {
        "outcome": outcome,
        "reason": reason,
        "paired": paired,
        "sizes": sizes,
        "replicates": int(counts.min()),
        "ratio": overall.interval(np.exp),
        "ratio_at_largest": difference(np.eye(sizes)[-1]).interval(np.exp),
        "slope_difference": difference(Curve(x, ours).slope_weights()).interval() if sizes > 1 else None,
    }


def unanswered(reason: str) -> dict[str, Any]:
    figures = ("paired", "sizes", "replicates", "ratio", "ratio_at_largest", "slope_difference")
    return {"outcome": "inconclusive", "reason": reason, **dict.fromkeys(figures)}


def _means(runs: pd.DataFrame, column: str) -> Replicated:
    """One side's means, with a row for the other side's replicates too, so that both leave out the same."""
    grid = runs.pivot(index="replicate", columns="x", values=column).to_numpy(dtype=float)
    return Replicated(np.nan_to_num(grid), ~np.isnan(grid))


def _outcome(overall: Estimate, each: Estimate, x: np.ndarray) -> tuple[str, str]:
    level = 1 - 0.05 / len(x)  # every size gets a chance to disagree, so each is asked more strictly
    lower, higher = x[each.high(level) < -ROUNDING], x[each.low(level) > ROUNDING]
    is_lower, is_higher = overall.high() < -ROUNDING, overall.low() > ROUNDING
    if (is_lower or lower.size) and (is_higher or higher.size):
        where = [f"at size {sizes[-1]:g}" if sizes.size else "overall" for sizes in (lower, higher)]
        return "mixed", f"The curves cross: it is lower than the baseline {where[0]}, and higher {where[1]}."
    if is_lower or is_higher:
        outcome = "lower" if is_lower else "higher"
        return outcome, f"It is {outcome} than the baseline overall, and at no size clearly the reverse."
    if (abs(each.value) + each.error < ROUNDING).all():
        return "inconclusive", "The two have the same values in every run."
    return "inconclusive", "The ratio's interval includes 1: add replicates to tell the two apart."
