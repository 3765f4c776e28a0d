"""What to beware of in a verdict on a table: what it rests on, and what else changed in its rows."""

import numpy as np

from sims.analysis.groups import Group
from sims.analysis.survey import Survey
from sims.analysis.verdict import Record

# The rounding error of our own measures. The angle is a square, so its rounding error is one too.
ROUNDING, ANGLE_ROUNDING = 1e-13, 1e-22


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
    points = record["points"]
    counts, means = points["replicates"], points["mean"]
    if len(set(counts)) > 1 and record["fit"] and not record["failed"]:
        found.append(
            f"The sizes have from {min(counts)} to {max(counts)} replicates: "
            "if the missing runs failed, the slope is biased."
        )
    widths = np.array(points["high"], dtype=float) - np.array(points["low"], dtype=float)
    agreed = np.array(points["x"])[widths <= 1e-12 * np.array(means, dtype=float)]
    if 0 < len(agreed) < len(means) and not survey.ours and record["rests_on"] != "scatter":
        found.append(
            f"All replicates agree at size {agreed[-1]:g}, unlike at others: "
            "if the values were rounded, the intervals are too narrow."
        )
    if not rounding and 0 < np.nan_to_num(survey.y[group.rows]).max() < ROUNDING:
        found.append(f"Every value is below {ROUNDING:g}: if that is rounding error, use --rounding.")
    return found
