"""Reading `runs.csv` back, for the rows that no job file holds."""

import csv
import io
from pathlib import Path

import pandas as pd

from sims.schema import ROW, is_setting
from sims.sweeps.jobfiles import FORMAT, JOB_RECORD, Job
from sims.sweeps.versions import VERSIONED_ROW, as_stored

EXACT = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}  # which is now the default


def parse_table(path: Path) -> pd.DataFrame:
    """Numbers come back to the last bit, and a part called None or NA keeps its name."""
    return pd.read_csv(path, low_memory=False, keep_default_na=False, na_values=[""], **EXACT)


def has_other_rows(content: bytes, table: pd.DataFrame, stored: pd.DataFrame) -> bool:
    """Whether a `runs.csv` that is not ours may have a row that the store lacks. `table` would replace it."""
    whole, _, last = content.rpartition(b"\n")
    if b"\n" + last in b"\n" + table.to_csv(index=False).encode():  # it was cut short
        content = whole
    if not content:
        return False
    try:
        rows = pd.read_csv(io.BytesIO(content), sep=None, engine="python", encoding="utf-8-sig")
        keys = _keys(rows.dropna(how="all").astype({"a": float}).round({"a": 9}))
    except (KeyError, ValueError, csv.Error):
        return True
    return keys.has_duplicates or not keys.isin(_keys(stored.round({"a": 9}))).all()  # sheets save 15 digits


def lost_jobs(table: pd.DataFrame, stored: pd.DataFrame) -> list[Job]:
    """Job files for the rows of a table of ours, or the measures of rows, that the stored ones lack."""
    table = as_stored(table.astype({"a": float}))
    table = table.drop(columns=["studies", "formulas", "format"], errors="ignore")
    lost = ~_keys(table).isin(_keys(stored))
    for outcome in ["status", *(name for name in table.columns if name.startswith("@"))]:
        kept = stored[stored[outcome] == "ok"] if outcome in stored else stored[:0]
        lost |= (table[outcome] == "ok").to_numpy() & ~_keys(table).isin(_keys(kept))
    settings = [name for name in table.columns if is_setting(name) and name != "a" and "@" not in name]
    measures = [name for name in table.columns if name not in (*settings, *JOB_RECORD)]
    return [
        {
            "format": FORMAT,
            "settings": rows[settings].head(1).to_dict("records")[0],
            "record": rows[JOB_RECORD].head(1).to_dict("records")[0],
            "rows": rows[measures].to_dict("list"),
        }
        for _, rows in table[lost].sort_values(ROW).groupby(JOB_RECORD)
    ]


def _keys(rows: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(rows[VERSIONED_ROW])
