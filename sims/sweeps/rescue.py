"""Reading `runs.csv` back: is it ours to replace, and does it hold rows that no job file does any more?"""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from rcgdm.files import is_ours
from sims.schema import ROW, is_setting, roles
from sims.sweeps.jobfiles import FORMAT, JOB_RECORD, Job, check_format
from sims.sweeps.versions import VERSIONED_ROW, as_stored

FIRST_COLUMNS = b"world,labels,"
KEYS = {"a": float, "replicate": int, "written": float}


def parse_table(file: Path | io.BytesIO) -> pd.DataFrame:
    """Numbers come back to the last bit, and a part called None or NA keeps its name."""
    return pd.read_csv(file, low_memory=False, keep_default_na=False, na_values=[""])


def published_rows(path: Path, stored: pd.DataFrame) -> pd.DataFrame | None:
    """The whole lines of a table of ours, even if cut short. None if it is a user's, or has their edits."""
    content = path.read_bytes()
    if content.startswith(FIRST_COLUMNS[: len(content)]) and b"\n" not in content and b"\r" not in content:
        return stored[:0]
    try:
        table = parse_table(io.BytesIO(content[: content.rfind(b"\n") + 1])).astype(KEYS)
        newest = table["format"].astype(int).max()
        whole = table[[*JOB_RECORD, "status"]].notna().all(axis=None)
        if "measure_sources" in table and not is_ours(path):  # the lines that name a column may be lost
            table = table.drop(
                columns=[name for name in roles(table.columns).measures if _is_unnamed(name, table)]
            )
        table = as_stored(table).drop(columns=["studies", "formulas", "format"], errors="ignore")
    except (KeyError, TypeError, ValueError):
        return None
    check_format(newest, path)
    return table if whole and (is_ours(path) or not _is_edited(table, stored)) else None


def _is_unnamed(column: str, table: pd.DataFrame) -> bool:
    named = table["measure_sources"].astype(str).str.contains(f'"{column}"', regex=False).any()
    return table[column].isna().all() and not named


def _is_edited(table: pd.DataFrame, stored: pd.DataFrame) -> bool:
    """Whether a row has a value that its job file lacks, as in a column of notes."""
    keys = [*VERSIONED_ROW, "written"]
    # A spreadsheet saves 15 digits.
    theirs, ours = (
        rows.round({"written": 2}).drop_duplicates(keys).set_index(keys) for rows in (table, stored)
    )
    shared = theirs.index.intersection(ours.index)
    names = [name for name in [*roles(theirs.columns).measures, "status"] if "@" not in name]
    theirs, ours = theirs.loc[shared], ours.reindex(index=shared, columns=names)
    for name in names:
        same = theirs[name].isna() | (theirs[name] == ours[name])
        if pd.api.types.is_numeric_dtype(theirs[name]) and pd.api.types.is_numeric_dtype(ours[name]):
            same |= np.isclose(theirs[name], ours[name], rtol=1e-12, atol=0)
        if not same.all():
            return True
    return False


def lost_jobs(table: pd.DataFrame, stored: pd.DataFrame) -> list[Job]:
    """Job files for the table's rows, or measures of rows, that the stored ones lack."""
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
