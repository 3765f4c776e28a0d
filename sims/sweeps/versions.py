"""Choosing what a table shows, when a store holds the results of several versions of the code.

A stored row belongs to one `source`. A further measure has versions of its own, such as `tv#1f0c`. Its values
are stored in columns such as `tv_se@tv#1f0c`, and the column `@tv#1f0c` says `ok`, or why it failed.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from sims.schema import CELL, ROW
from sims.sweeps.record import SweepRecord

VERSIONED_ROW = [*ROW, "source"]


def stored_name(column: str, version: str) -> str:
    return f"{column}@{version}"


def outcome_name(version: str) -> str:
    return stored_name("", version)


def measure_name(version: str) -> str:
    return version.rpartition("#")[0]


def measure_columns(stored: Iterable[str]) -> dict[str, list[str]]:
    """The columns that each version of a measure gave."""
    columns: dict[str, list[str]] = defaultdict(list)
    for name in stored:
        column, at, version = name.partition("@")
        if at:
            columns[version] += [column] if column else []
    return dict(columns)


def merged(rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each replicate and source: its first success or its last failure, with all its measures."""
    rows = rows.sort_values("written", kind="stable", ignore_index=True)
    repeated = rows.duplicated(VERSIONED_ROW, keep=False)
    if not repeated.any():
        return rows
    copies = rows[repeated]
    best = _best(copies, "status")
    for version, columns in measure_columns(rows.columns).items():
        names = [outcome_name(version), *(stored_name(column, version) for column in columns)]
        tried = _best(copies[copies[names[0]].notna()], names[0])[[*VERSIONED_ROW, *names]]
        best = best.drop(columns=names).merge(tried, on=VERSIONED_ROW, how="left")
    return pd.concat([rows[~repeated], best]).sort_values("written", kind="stable", ignore_index=True)


def _best(copies: pd.DataFrame, outcome: str) -> pd.DataFrame:
    ok = copies[outcome] == "ok"
    return pd.concat([copies[ok], copies[~ok][::-1]]).drop_duplicates(VERSIONED_ROW)


def is_current(stored: pd.DataFrame, records: Sequence[SweepRecord]) -> pd.Series:
    """Marks the rows of one source in each cell: the source last asked for, or else the newest."""
    last = {
        (name, a): source for record in records for grid in record.grids for name, a, source in grid.cells
    }
    cells = zip(*(stored[name].tolist() for name in CELL), strict=True)
    asked = np.array([last.get(cell) for cell in cells], object)
    rank = stored["written"].mask(stored["source"].to_numpy(object) == asked, np.inf)
    in_order = stored[[*CELL, "source"]].loc[rank.sort_values(kind="stable").index]
    return stored["source"] == in_order.groupby(CELL)["source"].transform("last").sort_index()


def current_measures(stored: pd.DataFrame, records: Sequence[SweepRecord]) -> list[str]:
    """The latest version of each measure, unless a later measure has taken over one of its columns."""
    columns = measure_columns(stored.columns)
    by_age = sorted(
        columns, key=lambda version: stored["written"][stored[outcome_name(version)].notna()].max()
    )
    names, taken, shown = set(), set[str](), []
    asked = (version for record in reversed(records) for version in record.measures)
    for version in dict.fromkeys([*asked, *reversed(by_age)]):
        if measure_name(version) not in names and version in columns and taken.isdisjoint(columns[version]):
            shown.append(version)
            taken.update(columns[version])
        names.add(measure_name(version))
    return shown


def with_measures(stored: pd.DataFrame, versions: list[str]) -> pd.DataFrame:
    """These measures under their plain names, with the records of where they came from, and no others."""
    columns = measure_columns(stored.columns)
    table = stored[[name for name in stored.columns if "@" not in name]]
    versions = [v for v in versions if v in columns and stored[outcome_name(v)].notna().any()]
    if not versions:
        return table
    values = {
        column: stored[stored_name(column, v)]
        for v in versions
        for column in columns[v]
        if (stored[outcome_name(v)] == "ok").any()
    }
    versions = sorted(versions)
    outcomes = list(zip(*(stored[outcome_name(v)].fillna("").tolist() for v in versions), strict=True))
    sources, failures = {}, {}
    for outcome in set(outcomes):
        results = dict(zip(versions, outcome, strict=True))
        sources[outcome] = _text({v: sorted(columns[v]) for v in versions if results[v] == "ok"})
        failures[outcome] = _text({v: results[v] for v in versions if results[v] not in ("ok", "")})
    records = {
        "measure_sources": [sources[outcome] for outcome in outcomes],
        "measure_failures": [failures[outcome] for outcome in outcomes],
    }
    return pd.concat([table, pd.DataFrame(values | records, index=table.index)], axis=1)


def as_stored(table: pd.DataFrame) -> pd.DataFrame:
    """Undoes `with_measures`."""
    if "measure_sources" not in table:
        return table
    sources, failures = (_parsed(table[name]) for name in ("measure_sources", "measure_failures"))
    columns = {version: names for row in sources for version, names in row.items()}
    versioned = {}
    for version in {*columns, *(version for row in failures for version in row)}:
        pairs = zip(sources, failures, strict=True)
        versioned[outcome_name(version)] = [
            "ok" if version in ok else bad.get(version, np.nan) for ok, bad in pairs
        ]
        versioned |= {stored_name(name, version): table[name] for name in columns.get(version, ())}
    plain = {name for names in columns.values() for name in names}
    table = table.drop(columns=["measure_sources", "measure_failures", *plain])
    return pd.concat([table, pd.DataFrame(versioned, index=table.index)], axis=1)


def _text(record: dict) -> str | float:
    return json.dumps(record, ensure_ascii=False) if record else np.nan


def _parsed(texts: pd.Series) -> list[dict]:
    records = {text: json.loads(text) for text in texts.dropna().unique()}
    return [records.get(text, {}) for text in texts.tolist()]
