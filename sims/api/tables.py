"""What `sims.rates` and `sims.plot` accept as a table, and as a list of columns."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from rcgdm.errors import InputError
from rcgdm.files import refuse_foreign, would_overwrite, write_ours
from sims import schema
from sims.tables import read_table
from sims.tables.layout import Series
from sims.tables.ours import is_ours

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Table: TypeAlias = pd.DataFrame | str | Path
Names: TypeAlias = str | Iterable[str] | None
Conditions: TypeAlias = Names | Mapping[str, Any]


def load(table: Table, sheet: str | None = None, encoding: str | None = None) -> pd.DataFrame:
    """The rows of a data frame, of a file, or of a folder that `run` or `verify` wrote."""
    if (sheet or encoding) and (isinstance(table, pd.DataFrame) or Path(str(table)).is_dir()):
        raise InputError("--sheet and --encoding say how to read a file, and this table is none.")
    if isinstance(table, pd.DataFrame):
        rows = _flattened(table)
    elif not isinstance(table, str | Path):
        raise InputError(
            f"A table is a data frame, a file or a folder of results, not a {type(table).__name__}."
        )
    elif Path(table).is_dir():
        from sims.sweeps.store import Store

        rows = _flattened(Store(table).read())
    else:
        rows = read_table(table, sheet, encoding, versions_as_text=True)
        if (form := rows.attrs.pop("format")) and (note := form.note(table)):
            show_notes([note])
    if rows.empty:
        raise InputError(
            "The data frame has no rows."
            if isinstance(table, pd.DataFrame)
            else f"{table} holds no results of rcgdm."
        )
    if not is_ours(rows):
        return rows
    # Older rows lack the newer settings.
    return rows.fillna(
        {
            name: value
            for name, value in schema.ADDED_LATER.items()
            if name in rows and rows[name].notna().any()
        }
    )


def uses_paper_names(rows: pd.DataFrame) -> bool:
    """Whether d or angle means what it does in the paper, as in our rows or in a table made from them."""
    return is_ours(rows) or not rows.columns.intersection(["n1", "n2", "t0", "subopt"]).empty


def listed(values: Any) -> list[Any]:
    """One value, several or none, as a list."""
    if values is None:
        return []
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def conditions(where: Conditions) -> list[str]:
    """Conditions as the command line has them, also from a mapping such as {"d": [1, 2]}."""
    if isinstance(where, Mapping):
        return [f"{name}={value}" for name, values in where.items() for value in listed(values) or [""]]
    return listed(where)


def check_picture(path: Path, table: Table) -> None:
    """Refuse, before any work, a picture that cannot be written or that would replace a user's file."""
    from sims.plots import style

    if isinstance(table, str | Path) and would_overwrite(path, Path(table)):
        raise InputError(f"The plot would overwrite the table {table}: give it another name.")
    style.format_of(path)
    refuse_foreign([path])


def save_picture(figure: "Figure", path: Path) -> None:
    from sims.plots import style

    write_ours(path, style.render(figure, style.format_of(path)))


def check_texts(texts: Iterable[str | None]) -> None:
    """matplotlib would raise this only when the figure is drawn. One dollar sign alone is no mathematics."""
    from matplotlib.mathtext import MathTextParser

    for line in (line for text in filter(None, texts) for line in text.split("\n")):
        if (line.count("$") - line.count(r"\$")) % 2 == 0 and "$" in line:
            try:
                MathTextParser("path").parse(line)
            except ValueError:
                raise InputError(
                    f"The mathematics in {line!r} cannot be drawn: write a dollar as \\$."
                ) from None


def changed_code_notes(table: Table, curves: Mapping[str, list[Series]]) -> list[str]:
    """Whether the curves of a store, or of its runs.csv, come from code that has since been edited."""
    every = [series for own in curves.values() for series in own if series.layout.cell]
    if not every or isinstance(table, pd.DataFrame):
        return []
    from sims.sweeps.record import changed_code

    rows = pd.concat(series.rows.reindex(columns=["source", "measure_sources"]) for series in every)
    note = changed_code(rows[~rows.index.duplicated()], table if Path(table).is_dir() else Path(table).parent)
    return [note] if note else []


def show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)


def _flattened(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy like a table from a file: named index levels are columns, and cells are numbers or text."""
    named = [name for name in frame.index.names if name not in (None, "line") and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in frame]
    if len(set(names)) < len(names):
        raise InputError("Two columns of the data frame have the same name.")
    columns = {}
    for name, (_, column) in zip(names, frame.items(), strict=True):
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(object)
        column = column.infer_objects()
        if not pd.api.types.is_numeric_dtype(column):
            column = column.astype("str").where(column.notna())
        elif not isinstance(column.dtype, np.dtype):  # pandas' own types have a missing value of their own
            column = column.astype(float)
        columns[name] = column.to_numpy()
    return pd.DataFrame(columns, index=frame.index)
