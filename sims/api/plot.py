"""`sims.plot`: the picture of `rcgdm plot`, as a matplotlib figure."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from rcgdm.errors import InputError
from rcgdm.formula import evaluate
from sims.api.tables import (
    Conditions,
    Names,
    Table,
    changed_code_notes,
    check_picture,
    check_texts,
    conditions,
    listed,
    load,
    save_picture,
    show_notes,
    uses_paper_names,
)
from sims.plots import style, sweep
from sims.plots.arrangement import Look
from sims.plots.lines import Line
from sims.plots.wording import Wording
from sims.tables.infer import Choices, find_columns, infer
from sims.tables.layout import Series

SCALES = (None, "linear", "log", "symlog")
LEGENDS = ("below", "right", "inside", "none")


def plot(
    table: Table,
    x: str,
    y: Names,
    *,
    by: Names = None,
    panel: Names = None,
    overlay: bool | None = None,
    slope: float | str | Sequence[float | str] | None = None,
    xlabel: str | None = None,
    ylabel: Names = None,
    title: str | None = None,
    labels: Mapping[object, str] | None = None,
    legend: str | bool = "below",
    size: Sequence[float] | None = None,
    xscale: str | None = None,
    yscale: str | None = None,
    where: Conditions = None,
    ignore: Names = None,
    replicate: str | None = None,
    std: str | None = None,
    count: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    out: str | Path | None = None,
    quiet: bool = False,
) -> Figure:
    """Draw the means of y against x, with 95% intervals, from a data frame, a file or a folder of results.

    The figure is also saved if `out` names a file. `quiet` drops the notes. docs/plots.md has the options.

    >>> sims.plot(rows, x="n2", y=["e1", "subopt"], by="d", out="sweep.pdf")
    """
    legend = {True: "below", False: "none"}[legend] if isinstance(legend, bool) else legend
    renamed = {str(name): text for name, text in (labels or {}).items()}
    if not isinstance(x, str) or not listed(y):
        raise InputError("Name one column or formula for x, and at least one for y.")
    if legend not in LEGENDS:
        raise InputError(f"The legend goes {', '.join(LEGENDS[:-1])} or none, and not {legend!r}.")
    if xscale not in SCALES or yscale not in SCALES:
        raise InputError("A scale is linear, log or symlog.")
    if size is not None and not (len(listed(size)) == 2 and all(1 <= inches <= 40 for inches in size)):
        raise InputError("The size is a width and a height, each from 1 to 40 inches.")
    check_texts([xlabel, title, *listed(ylabel), *renamed.values()])
    slopes = dict(map(_slope, listed(slope)))
    if slopes and {xscale, yscale} - {None, "log"}:
        raise InputError("A reference slope is a straight line only on log axes: leave out the scales.")
    if out:
        check_picture(Path(out), table)

    rows = load(table, sheet, encoding)
    curves, panels = find_columns(rows, listed(by)), find_columns(rows, listed(panel))
    choices = Choices(replicate, curves + panels, conditions(where), listed(ignore), std, count, drawn=True)
    found, notes = infer(rows, [x], listed(y), choices)
    series = _lines(found, notes)
    notes += changed_code_notes(table, found)
    if slopes and series[0].categories:
        raise InputError(f"A reference slope needs numbers for x, and {x} holds names.")
    if unused := _unused_labels(renamed, x, series):
        notes.append(f"The figure has nothing called {' or '.join(unused)} to label.")
    look = Look(
        wording=Wording(uses_paper_names(rows), renamed),
        by=curves,
        panel=panels,
        overlay=overlay,
        xlabel=xlabel,
        ylabel=listed(ylabel),
        title=title,
        legend=legend,
        size=None if size is None else (size[0], size[1]),
        xscale="log" if slopes else xscale,
        yscale="log" if slopes else yscale,
        slopes=slopes,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = sweep.plot(series, x, look)
    if missing := style.missing_letters(figure):
        notes.append(f"The font has no {missing}, which show as boxes: give other labels.")
    if out:
        save_picture(figure, Path(out))
    show_notes([] if quiet else dict.fromkeys(notes))
    return figure


def _unused_labels(labels: Mapping[str, str], x: str, series: Sequence[Line]) -> list[str]:
    shown = {x}
    for one in series:
        shown.update([one.metric, *one.categories, *one.group, *map(str, one.group.values())])
    return [repr(name) for name in labels if name not in shown]


def _lines(curves: Mapping[str, list[Series]], notes: list[str]) -> list[Line]:
    lines = []
    for metric, own in curves.items():
        drawn = [line for series in own if len((line := Line.of(series, metric)).x)]
        if not drawn:
            raise InputError(f"No row has a value for {metric}, so there is nothing to draw.")
        lines += drawn
        if failed := sum((~np.isfinite(series.measured(metric))).sum() for series in own):
            notes.append(f"Runs that failed or have no {metric}: {failed}. A mean that lacks some is hollow.")
        if pooled := list(dict.fromkeys(name for series in own for name in series.pooled)):
            notes.append(f"The rows are pooled over {', '.join(pooled)}: use --by for one that is a setting.")
        if spread := own[0].layout.spread:
            notes.append(f"The intervals rest on {spread}.")
    return lines


def _slope(value: float | str) -> tuple[str, float]:
    """As it was written, such as -1/2, and as a number."""
    if not abs(number := evaluate(value, {})) <= 100:
        raise InputError(f"A slope is a number between -100 and 100, and not {value}.")
    return (value if isinstance(value, str) else f"{value:.3g}"), number
