"""Reading `runs.csv` back, for the rows that no job file holds."""

from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from rcgdm.errors import InputError
from sims.schema import ROW, is_setting
from sims.sweeps.jobfiles import FORMAT, JOB_RECORD, Job
from sims.sweeps.versions import VERSIONED_ROW, as_stored

EXACT = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}  # which is now the default


def parse_table(path: Path) -> pd.DataFrame:
    """Numbers come back to the last bit, and a part called None or NA keeps its name."""
    return pd.read_csv(path, low_memory=False, keep_default_na=False, na_values=[""], **EXACT)


def has_other_rows(content: bytes, table: pd.DataFrame, stored: pd.DataFrame) -> bool:
    """Whether a `runs.csv` that is not ours may have a row that the store lacks. `table` would replace it."""
    from sims.tables.read import read_table  # slow to import

    whole, _, last = content.rpartition(b"\n")
    if b"\n" + last.rstrip(b"\0") in b"\n" + table.to_csv(index=False).encode():  # a crash may have cut it
        if b"\n" not in whole and b"\r" not in whole[:-1]:
            return False
        content = whole if last else content
    with TemporaryDirectory() as folder:
        (path := Path(folder, "runs.csv")).write_bytes(content)
        try:
            rows = read_table(path).astype({"a": float})
            names = VERSIONED_ROW if "source" in rows else ROW
            theirs, ours = (Counter(t[names].round({"a": 2}).itertuples(index=False)) for t in (rows, stored))
        except (InputError, KeyError, ValueError):
            return True
    return not theirs <= ours  # with a rounded, as a spreadsheet may save it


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
