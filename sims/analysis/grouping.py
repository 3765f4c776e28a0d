"""Which rows of a survey make each curve, and what each curve is called."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sims import schema
from sims.analysis.codes import codes, combined, distinct, parts
from sims.analysis.groups import Group, Splitter
from sims.analysis.survey import Survey, in_brackets
from sims.analysis.sweeps import SweepFinder, is_narrow


def find_groups(survey: Survey, by: Sequence[str] = ()) -> list[Group]:
    """The curves, split by the user's columns, by these, and by every other setting."""
    by = list(dict.fromkeys([*survey.by, *by]))
    everything = np.arange(len(survey.y))
    asked = combined(np.zeros_like(everything), *(codes(survey.table[name]) for name in by))
    if survey.ours:
        return _one_source_each(survey, _without_idle(survey, _sweeps(survey, asked, by)))
    replicate = codes(survey.table[survey.replicate]) if survey.replicate else None
    splitter = Splitter(survey.table[survey.settings], survey.x, replicate, survey.y)
    groups = [group for rows in parts(everything, asked) for group in splitter.split(rows, by)]
    used = {name for group in groups for name in group.split_by}
    if found := ", ".join(name for name in survey.settings if name in used and name not in by):
        hint = "--ignore" if survey.replicate else "--ignore, or --replicate,"
        survey.notes.append(f"The rows are split by {found}: use {hint} for one that is no setting.")
    for name in survey.settings:
        if name in used and (empty := int(survey.table[name].isna().sum())):
            survey.notes.append(f"Column {name!r} is empty in {empty} rows, which are kept apart.")
    return groups


def name_groups(survey: Survey, groups: list[Group]) -> list[dict[str, Any]]:
    """The values that identify each group."""
    named = {name for group in groups for name in group.split_by}
    if survey.ours:
        named.update(survey.settings)
    kept = np.concatenate([group.rows for group in groups])
    names: list[dict[str, Any]] = [{} for _ in groups]
    for column in survey.table.columns.intersection(list(named), sort=False):
        values, labels = survey.table[column].to_numpy(), codes(survey.table[column])
        if not np.ptp(labels[kept]) and column not in survey.by:
            continue
        for name, group in zip(names, groups, strict=True):
            if not np.ptp(labels[group.rows]) and (column != "source" or column in group.split_by):
                name[column] = _plain(values[group.rows[0]])
            elif column in group.schedules and len(groups) > 1:
                name[column] = group.schedules[column]
    return names


def _sweeps(survey: Survey, asked: np.ndarray, by: list[str]) -> list[Group]:
    cell = combined(asked, survey.cells())
    members = parts(np.arange(len(cell)), cell)
    first = np.array([rows[0] for rows in members])
    measured = any(map(survey.is_measured, survey.variables))
    varying = [name for name in survey.settings if survey.table[name].nunique(dropna=False) > 1]
    settings, variable = survey.table[varying].iloc[first], in_brackets(survey.variables[0])
    finder = SweepFinder(settings, survey.x[first], survey.x_columns, measured, variable)
    blocks = parts(np.arange(len(first)), asked[first])
    found = [group for cells in blocks for group in finder.split(cells, by)]
    if sum(group.by_shape for group in found) > 1:
        survey.notes.append(
            "Some schedules are told apart only by shape, which can fail where two cross or lie close. "
            "To be sure, run each into a folder of its own."
        )
    return [replace(group, rows=np.concatenate([members[k] for k in group.rows])) for group in found]


def _without_idle(survey: Survey, groups: list[Group]) -> list[Group]:
    """A shared folder holds much that is no curve in these variables, or was not measured at all."""
    measured = any(map(survey.is_measured, survey.variables))
    variables = " or ".join(survey.variables)
    blank = np.isnan(survey.y) & (survey.table["status"] == "ok").to_numpy()
    if "measure_failures" in survey.table:
        blank &= survey.table["measure_failures"].replace("", None).isna().to_numpy()
    tests = {f"settings with no {survey.metric}": lambda rows: blank[rows].all()}
    if not survey.categories:
        tests["settings with a single size"] = lambda rows: distinct(survey.sizes(rows)) == 1
    if measured:
        tests[f"sweeps that hardly move {variables}"] = lambda rows: is_narrow(survey.x[rows])
    for what, is_idle in tests.items():
        idle = [is_idle(group.rows) for group in groups]
        if any(idle) and not all(idle):
            survey.notes.append(f"Left out: {what} ({sum(idle)}).")
            groups = [group for group, left_out in zip(groups, idle, strict=True) if not left_out]
    return groups


def _one_source_each(survey: Survey, groups: list[Group]) -> list[Group]:
    """Split the groups whose rows come from several versions of the code. Two methods rightly differ."""
    x_is_a_method = any(name in schema.PARTS for name in survey.x_columns)
    if "source" not in survey.table or "source" in survey.ignored or x_is_a_method:
        return groups
    source, result = codes(survey.table["source"]), []
    for group in groups:
        pieces = parts(group.rows, source[group.rows])
        split_by = [*group.split_by, "source"] if len(pieces) > 1 else group.split_by
        result += [replace(group, rows=rows, split_by=split_by) for rows in pieces]
    if len(result) > len(groups):
        survey.notes.append(
            "Some rows come from different versions of the code, so they are kept apart by source. "
            "Run the whole sweep again, or use --ignore source to join them."
        )
    return result


def _plain(value: Any) -> Any:
    """A cell as JSON holds it. Whole numbers are floats in any column that has gaps."""
    if pd.isna(value):
        return None
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not np.isfinite(value):
        return str(value)
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e16 else value
