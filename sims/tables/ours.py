"""Our own rows: their settings are known by name, and each knows the version of the code that made it."""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rcgdm.errors import InputError
from rcgdm.formula import columns_in
from sims import schema
from sims.tables.codes import codes, parts, row_codes
from sims.tables.layout import Series, is_measured
from sims.tables.settings import Part
from sims.tables.sweeps import MIN_CELLS, Cells, is_narrow


def is_ours(table: pd.DataFrame) -> bool:
    marked = schema.is_ours(table.columns) and "source" in table and "format" in table
    return marked and pd.api.types.is_numeric_dtype(table["format"])


def with_measures_in_source(table: pd.DataFrame, read: Sequence[str]) -> pd.DataFrame:
    """Tables that a user has joined may hold several versions of a further measure, which are other code."""
    texts = table["measure_sources"].dropna().unique() if "measure_sources" in table else []
    records = {text: json.loads(text) for text in texts if text}
    for column in read:
        versions = {text: v for text, own in records.items() for v, names in own.items() if column in names}
        if len(set(versions.values())) > 1:
            table = table.assign(source=table.source + " " + table.measure_sources.map(versions).fillna(""))
    return table


def sweeps(
    whole: Series, metric: str, blocks: list[np.ndarray], settings: list[str], notes: list[str]
) -> list[Part]:
    """The curves in each block of rows. What else a shared folder holds is left out."""
    table, x, variables = whole.rows, whole.x, " or ".join(whole.variables)
    read = [name for variable in whole.variables for name in columns_in(variable, table)]
    if measured := " and ".join(variable for variable in whole.variables if is_measured(variable, table)):
        notes.append(f"{measured} is itself measured, so each setting's mean is used.")
    cell, found = row_codes(table[list(whole.layout.cell)]), []
    formulas = table.reindex(columns=["formulas"])["formulas"]
    for rows in blocks:
        members = parts(rows, cell[rows])
        first = np.array([own[0] for own in members])
        cells = Cells(table.iloc[first][settings], formulas.iloc[first], x[first], read, bool(measured))
        for part in cells.curves():
            own = np.concatenate([members[k] for k in part.rows])
            found.append(replace(part, rows=own, split_by=settings))

    is_sound = table.reindex(columns=["measure_failures"])["measure_failures"].isin(["", np.nan])
    is_blank = whole.values(metric).isna() & table.status.eq("ok") & is_sound
    tests = {f"settings with no {metric}": lambda rows: is_blank.iloc[rows].all()}
    if not whole.layout.categories:
        tests["settings with a single size"] = lambda rows: not np.ptp(x[rows], axis=0).any()
        singles = [part.rows[0] for part in found if not np.ptp(x[part.rows], axis=0).any()]
        unknown = [row for row in singles if pd.isna(formulas.iloc[row])]
        if len(np.unique(x[unknown], axis=0)) >= MIN_CELLS and not measured:
            names = [name for name in settings if name not in read and np.ptp(codes(table[name])[unknown])]
            notes.append(
                f"Some rows differ in {', '.join(names[:4])} as well as in size, and no sweep recorded how. "
                "If they are several schedules, keep one with --where, or run each sweep again to record it."
            )
            if len(singles) == len(found):
                raise InputError(notes[-1])
    if measured:
        tests[f"sweeps that hardly move {variables}"] = lambda rows: is_narrow(x[rows])
    for what, is_idle in tests.items():
        if 0 < len(kept := [part for part in found if not is_idle(part.rows)]) < len(found):
            notes.append(f"Left out: {what} ({len(found) - len(kept)}).")
            found = kept
    return found


def one_source_each(found: list[Part], table: pd.DataFrame, notes: list[str]) -> list[Part]:
    source, result = codes(table["source"]), list[Part]()
    for part in found:
        if len(pieces := parts(part.rows, source[part.rows])) > 1:
            part = replace(part, split_by=[*part.split_by, "source"])
            notes.append(
                "Some rows come from different versions of the code, so they are kept apart by source. "
                "Run the whole sweep again, or use --ignore source to join them."
            )
        result += [replace(part, rows=rows) for rows in pieces]
    return result
