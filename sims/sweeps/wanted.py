"""The rows that some settings ask for, taken from a table that may hold others, or lack some."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sims.lab.settings import Setting
from sims.schema import ROW, is_setting
from sims.sweeps.source import Sources
from sims.sweeps.store import column_order
from sims.sweeps.versions import VERSIONED_ROW, as_stored, measure_name, outcome_name, with_measures

MISSING = "missing"


def wanted_rows(settings: Sequence[Setting], table: pd.DataFrame | None, sources: Sources) -> pd.DataFrame:
    """The settings' rows, in their order, with the further measures that they ask for and no others.

    A row that is absent, or was made by other code, has the status `missing`. One whose further measure
    failed has the cause as its status.
    """
    cells = [
        {**s.columns, "setting": s.id, "a": a, "source": sources.of(s), "n": s.seeds}
        | dict.fromkeys(sources.of_measures(s), True)
        for s in settings
        for a in s.a
    ]
    versions = list(dict.fromkeys(version for s in settings for version in sources.of_measures(s)))
    rows = pd.DataFrame(cells).fillna(np.nan).infer_objects()  # a null option is blank, as in the store
    rows = rows.loc[rows.index.repeat(rows.pop("n"))]
    rows = rows.assign(replicate=rows.groupby(level=0).cumcount())
    asked = rows.groupby(ROW, sort=False)[versions].count() > 0 if versions else pd.DataFrame()
    rows = rows.drop(columns=versions).drop_duplicates(ROW, ignore_index=True)
    if table is None:
        return rows.assign(status=MISSING)

    stored = as_stored(table[table["setting"].isin({s.id for s in settings})])
    # The options of other settings' parts are blank here, and are left out.
    others = [name for name in stored.columns.difference(rows.columns) if not is_setting(name)]
    rows = rows.merge(stored[[*VERSIONED_ROW, *others]], on=VERSIONED_ROW, how="left")
    status = rows["status"].fillna(MISSING)
    for version in versions:
        outcome = rows.get(outcome_name(version), pd.Series(index=rows.index)).astype("str").fillna(MISSING)
        cause = outcome.where(outcome == MISSING, f"failed: the measure {measure_name(version)}: " + outcome)
        status = status.mask((status == "ok") & (outcome != "ok") & asked[version].to_numpy(), cause)
    rows = with_measures(rows, versions).assign(status=status)
    return rows[column_order(rows.columns)]
