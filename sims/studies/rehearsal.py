"""Judging a claim on made-up measures, so that its mistakes show before any work."""

import re
from collections.abc import Sequence

import pandas as pd

from rcgdm.errors import InputError
from rcgdm.formula import columns_in
from sims.analysis.claim import as_tuple
from sims.analysis.verdict import Record
from sims.lab.settings import Setting
from sims.measures.standard import COLUMNS
from sims.schema import RECORDS, is_setting
from sims.studies.claims import StudyClaim
from sims.sweeps.measures import declared_columns
from sims.tables.layout import Series

MADE_UP = 0.5  # the value of every measure


def rehearse(claim: StudyClaim, all_series: Sequence[Series], settings: Sequence[Setting]) -> list[Record]:
    """The series hold one row for each setting and target, with no measures."""
    choices = {tuple(part.name for part in setting.measures): setting for setting in settings}
    declared = [declared_columns(setting) for setting in choices.values()]
    records = []
    for series in all_series:
        for exponent in as_tuple(claim.exponent):
            series.values(exponent)  # raises if it reads anything but settings
        # A measure that does not declare its columns may have any.
        further = (unknown_names(claim, series.rows) if own is None else own for own in declared)
        measures = pd.DataFrame(MADE_UP, series.rows.index, sorted(set(COLUMNS).union(*further)))
        rows = pd.concat([series.rows, measures], axis=1)
        if unknown := [name for name in claim.outcomes if name not in (*rows, *RECORDS)]:
            raise InputError(f"it names the column {unknown[0]}, which its rows do not have.")
        read = [name for variable in series.variables for name in columns_in(variable, rows)]
        is_known = all(name in series.rows for name in read)  # or else a variable is itself measured
        made_up = Series(rows.assign(status="ok" if is_known else "missing"), series.group, series.variables)
        if is_known:
            _check_curves(made_up)
        records += claim.verdicts(made_up)
    return records


def unknown_names(claim: StudyClaim, rows: pd.DataFrame) -> list[str]:
    """The names in a claim's formulas that these rows have no column for."""
    found = re.findall(r"`([^`]+)`|\b([^\W\d][\w.]*)", " ".join(claim.formulas))
    names = dict.fromkeys(quoted or plain for quoted, plain in found)
    return [name for name in names if name not in (*rows, *RECORDS)]


def _check_curves(series: Series) -> None:
    """Two settings at one point of a curve mean that the study sweeps something that the claim ignores."""
    points = [series.values(variable) for variable in series.variables]
    for variable, values in zip(series.variables, points, strict=True):
        if values.nunique() == 1 and len(points) > 1:
            raise InputError(f"its variable {variable} does not vary.")
    for _, rows in series.rows.groupby(points):
        if len(rows) > 1:
            mixed = [name for name in rows if is_setting(name) and rows[name].nunique(dropna=False) > 1]
            names = ", ".join([name for name in mixed if "." not in name] or mixed)
            raise InputError(f"its curve would mix rows that differ in {names}: add that to `by` or `where`.")
