"""A table as curves of means with their intervals, ready to be drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from rcgdm.errors import InputError
from sims.analysis.grouping import find_groups, name_groups
from sims.analysis.groups import Group
from sims.analysis.runs import Summary
from sims.analysis.shapes import to_long
from sims.analysis.survey import Choices, Survey


@dataclass(frozen=True)
class Series:
    """One metric's means at increasing x, for one value of every other setting."""

    metric: str
    group: dict[str, Any]
    x: np.ndarray
    mean: np.ndarray
    reach: np.ndarray  # half the width of the 95% interval, or NaN where there is none
    incomplete: np.ndarray  # whether some of a mean's runs failed
    categories: Sequence[str] = ()  # the names that x counts, if it is no number


def find_series(
    table: pd.DataFrame, x: str, y: Sequence[str], choices: Choices
) -> tuple[list[Series], list[str]]:
    """A series for each metric and each curve, and notes on how the table was taken apart."""
    table, metrics, notes = to_long(table, [x], y)
    found = []
    for metric in metrics:
        survey = Survey(table, [x], metric, choices, outcomes=metrics, categories=True)
        if not np.isfinite(survey.y).any():
            raise InputError(f"No row has a value for {metric}, so there is nothing to draw.")
        groups = find_groups(survey)
        every = [_series(survey, *curve) for curve in zip(groups, name_groups(survey, groups), strict=True)]
        found += [series for series in every if len(series.x)]
        notes += survey.notes
        if failed := int((~np.isfinite(survey.y[np.unique(np.concatenate([g.rows for g in groups]))])).sum()):
            notes.append(f"Runs that failed or have no {metric}: {failed}. A mean that lacks some is hollow.")
        if pooled := list(dict.fromkeys(name for group in groups for name in group.pooled)):
            notes.append(f"The rows are pooled over {', '.join(pooled)}: use --by for one that is a setting.")
    return found, list(dict.fromkeys(notes))


def _series(survey: Survey, group: Group, name: dict[str, Any]) -> Series:
    replicates, y = survey.replicates(group), survey.y[group.rows]
    runs = pd.Series(np.where(np.isfinite(y), y, np.nan)).groupby(survey.x[group.rows, 0])
    points = runs.agg(["mean", "sem", "count", "size"])
    points["incomplete"] = points["count"] < points["size"]
    if isinstance(replicates, Summary):
        given = pd.DataFrame(
            {"sem": replicates.error, "count": replicates.count}, index=survey.x[group.rows, 0]
        )
        points = points.assign(sem=given["sem"], count=given["count"])
        if survey.spread:
            survey.notes.append(f"The intervals rest on {survey.spread.basis()}")
    points = points[points["mean"].notna()]
    reach = stdtrit(points["count"].to_numpy() - 1, 0.975) * points["sem"].to_numpy()
    x, mean, incomplete = points.index.to_numpy(), points["mean"].to_numpy(), points["incomplete"].to_numpy()
    return Series(survey.metric, name, x, mean, reach, incomplete, survey.categories)
