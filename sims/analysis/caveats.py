"""What to beware of in a verdict on a table: what it rests on, and what else changed in its rows."""

import numpy as np

from sims.analysis.groups import Group
from sims.analysis.survey import Survey
from sims.analysis.verdict import Record

# The rounding error of our own measures. The angle is a square, so its rounding error is one too.
ROUNDING, ANGLE_ROUNDING = 1e-13, 1e-22
COARSE = 0.1  # a last digit that is worth more of a mean than this could move a slope by the margin


def default_rounding(survey: Survey) -> float:
    if not survey.ours:
        return 0.0
    return ANGLE_ROUNDING if "angle" in survey.y_columns else ROUNDING


def caveats(survey: Survey, group: Group, record: Record, rounding: float) -> list[str]:
    found = []
    if record["rests_on"] == "scatter" and record["low"] is not None:
        runs = "no replicates" if max(record["points"]["replicates"]) == 1 else "too few replicates"
        found.append(f"This rests on {runs}: the noise is taken from the scatter about a smooth curve.")
    elif record["rests_on"] == "standard errors" and survey.spread:
        found.append(f"This rests on {survey.spread.basis()}")
    if tied := [name for name in group.tied if name not in survey.x_columns]:
        found.append(f"Changing along with {', '.join(survey.variables)}: {', '.join(tied)}.")
    if group.pooled:
        found.append(f"Pooled over {', '.join(group.pooled)}: use --by for one that is a setting.")
    counts = record["points"]["replicates"]
    if len(set(counts)) > 1 and record["fit"] and not record["failed"]:
        found.append(
            f"The sizes have from {min(counts)} to {max(counts)} replicates: "
            "if the missing runs failed, the slope is biased."
        )
    if len(agreed := _sizes_without_noise(survey, record)):
        found.append(
            f"All replicates agree at size {agreed[-1]:g}, unlike at others: "
            "if the values were rounded, the intervals are too narrow."
        )
    if not rounding and 0 < np.nan_to_num(survey.y[group.rows]).max() < ROUNDING:
        found.append(f"Every value is below {ROUNDING:g}: if that is rounding error, use --rounding.")
    return found


def too_coarse(survey: Survey, group: Group, record: Record) -> str | None:
    """Why a table whose runs agree only because they were rounded, as to 0.01, can have no verdict."""
    sizes = _sizes_without_noise(survey, record)
    if not len(sizes):
        return None
    x, y = survey.x[group.rows, survey.variables.index(record["variable"])], survey.y[group.rows]
    step = next((10.0**-k for k in range(1, 9) if np.allclose(y.round(k), y, rtol=1e-9, atol=0)), 0)
    smallest = y[np.isin(x, sizes)].min()
    if step <= COARSE * smallest:
        return None
    return f"The values are rounded to {step:g}, which hides how {smallest:g} changes: keep more digits."


def _sizes_without_noise(survey: Survey, record: Record) -> np.ndarray:
    """The sizes of a user's table at which all replicates agree, unless they do so at every size."""
    x, mean, low, high = (
        np.array(record["points"][key], dtype=float) for key in ("x", "mean", "low", "high")
    )
    agree = high - low <= 1e-12 * mean
    return x[:0] if survey.ours or record["rests_on"] == "scatter" or agree.all() else x[agree]
