"""A first look at a sweep's rows: a table of means, and a picture."""

import io
import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from rcgdm.files import write_ours
from sims.schema import CELL, roles

PICTURE = "sweep.png"
TABULATED = ["subopt", "e0", "e1", "e2", "e3", "off_support", "shift", "angle"]
DRAWN = ["subopt", "e1", "e2", "off_support"]
MAX_PANELS = 8
MAX_NOTES = 3  # for each measure


def means(rows: pd.DataFrame) -> pd.DataFrame:
    """Each measure's mean over the replicates ± its standard error, beside the settings that vary."""
    varying = [name for name in roles(rows.columns).settings if name == "a" or _values(rows, name) > 1]
    shown = [name for name in TABULATED if name in rows] + further_columns(rows)
    cells = rows.groupby(CELL, sort=False)
    # A mean over the survivors alone would flatter a setting whose replicates failed.
    mean = cells[shown].mean().where(cells[shown].count().eq(cells.size(), axis=0))
    error = cells[shown].sem()
    table = rows.drop_duplicates(CELL)[varying].reset_index(drop=True)
    return table.assign(**{name: list(map(_with_error, mean[name], error[name])) for name in shown})


def further_columns(rows: pd.DataFrame) -> list[str]:
    """The further measures' columns that hold numbers, without those that hold their standard errors."""
    numeric = rows[_further(rows)].select_dtypes("number")
    return [name for name in numeric if not name.endswith(("_se", "_note"))]


def notes(rows: pd.DataFrame) -> list[str]:
    """Why measures left cells blank, as their columns NAME_note say."""
    return [
        f"{name.removesuffix('_note')}, in {count} of {len(rows)} rows: {note}"
        for name in _further(rows)
        if name.endswith("_note")
        for note, count in rows[name].value_counts().head(MAX_NOTES).items()
    ]


def _further(rows: pd.DataFrame) -> list[str]:
    records = map(json.loads, rows.get("measure_sources", pd.Series()).dropna().unique())
    return list(dict.fromkeys(name for record in records for own in record.values() for name in own))


def _with_error(mean: float, error: float) -> str:
    if pd.isna(mean) or pd.isna(error):
        return f"{mean:.6g}".replace("nan", "NaN")
    return f"{mean:.6g} ± {0 if error < 1e-12 * abs(mean) else error:.2g}"


def swept(rows: pd.DataFrame, typed: Sequence[str]) -> list[str]:
    """The axes of a sweep, with the best one for x first.

    A setting that merely follows the others, as ν follows D, is no axis. Those that the user `typed` lead.
    One with a schedule is an axis only if no other is, as its curves are found without it.
    """
    cells = rows.drop_duplicates(CELL)
    axes: list[str] = []
    for name in sorted(roles(rows.columns).settings, key=lambda name: name not in typed):
        if _values(cells, *axes, name) > _values(cells, *axes):
            axes.append(name)
    axes = [name for name in axes if f"derive.{name}" not in typed] or axes

    def suits_x(name: str) -> tuple[bool, int]:
        is_size = cells[name].dtype.kind in "if" and cells[name].notna().all() and name != "seed"
        return is_size, _values(cells, name)

    return sorted(axes, key=suits_x, reverse=True)


def _values(rows: pd.DataFrame, *names: str) -> int:
    return len(rows[list(names)].drop_duplicates()) if names else 1


def draw(rows: pd.DataFrame, axes: Sequence[str], path: Path) -> None:
    from sims.api.plot import plot

    metrics = [name for name in [*DRAWN, *further_columns(rows)] if name in rows and rows[name].notna().any()]
    figure = plot(rows, x=axes[0], y=metrics[:MAX_PANELS], by=list(axes[1:]), quiet=True)
    figure.savefig(content := io.BytesIO(), format="png")
    write_ours(path, content.getvalue())
