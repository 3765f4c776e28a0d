"""Everything that a store of an earlier release needs, in order to be read and added to."""

import json
from pathlib import Path

import pandas as pd

from rcgdm.files import LEDGER, allow_moving, was_ours
from sims.schema import ADDED_LATER, is_option, option_columns
from sims.sweeps import record
from sims.sweeps.jobfiles import load

OUTPUTS = ("columns.json", "sweep.png", "report.html", "verdicts.*", "plots/*.png")


def upgraded(rows: pd.DataFrame) -> pd.DataFrame:
    """Older rows lack the newer settings, and hold an option's own options as one JSON text."""
    rows = rows.copy().assign(**{name: value for name, value in ADDED_LATER.items() if name not in rows})
    rows = rows.fillna(ADDED_LATER).astype({"conditioned": bool})
    for name in filter(is_option, rows.select_dtypes(exclude="number")):
        for text in (text for text in rows[name].unique() if str(text).startswith('{"')):
            chosen = rows[name] == text
            for column, value in ({name: None} | option_columns(name, json.loads(text))).items():
                old = rows[column] if column in rows else pd.Series(index=rows.index, dtype=float)
                rows[column] = old.astype(object).mask(chosen, value).infer_objects()
    return rows


def last_asked(folder: Path) -> list[record.SweepRecord]:
    """Release 0.2 kept no records, but one note of the versions that were last asked for."""
    note = load(folder / ".current.json", "sources", "measures")
    grids = [record.Grid([], None, note["sources"])] if note else []
    return [record.SweepRecord(grids, note["measures"], {})] if note else []


def allow_replacing(folder: Path) -> None:
    """Earlier releases noted few digests or none, and a copy of a store may lack them.

    Nothing shows whose such a file is. So that the store resumes, it is kept under a new name when need be.
    """
    if any(folder.glob("jobs/*.json")) and not all((folder / n).exists() for n in (record.FOLDER, LEDGER)):
        for path in [path for pattern in OUTPUTS for path in folder.glob(pattern)]:
            if path.is_file() and not was_ours(path):
                allow_moving(path)
