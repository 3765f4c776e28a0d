"""`sims.plot`: the picture of `rcgdm plot`, as a matplotlib figure."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.mathtext import MathTextParser

from rcgdm.errors import InputError
from sims.analysis.series import Series, find_series
from sims.analysis.survey import Choices, find_columns
from sims.api.tables import (
    Conditions,
    Names,
    Table,
    check_picture,
    conditions,
    listed,
    load,
    show_notes,
    uses_paper_names,
)
from sims.plots import style, sweep
from sims.plots.arrangement import Look
from sims.plots.wording import Wording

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
    for text in filter(None, [xlabel, title, *listed(ylabel), *renamed.values()]):
        _check_mathematics(text)
    if out:
        check_picture(Path(out), table)

    rows = load(table, sheet, encoding)
    curves, panels = find_columns(rows, listed(by)), find_columns(rows, listed(panel))
    choices = Choices(replicate, curves + panels, conditions(where), listed(ignore), std, count)
    series, notes = find_series(rows, x, listed(y), choices)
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
        xscale=xscale,
        yscale=yscale,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = sweep.plot(series, x, look)
    if missing := style.missing_letters(figure):
        notes.append(f"The font has no {missing}, which show as boxes: give other labels.")
    if out:
        style.save(figure, out)
    show_notes([] if quiet else notes)
    return figure


def _unused_labels(labels: Mapping[str, str], x: str, series: Sequence[Series]) -> list[str]:
    shown = {x}
    for one in series:
        shown.update([one.metric, *one.categories, *one.group, *map(str, one.group.values())])
    return [repr(name) for name in labels if name not in shown]


def _check_mathematics(text: str) -> None:
    """matplotlib would raise this only when the figure is drawn. One dollar sign alone is no mathematics."""
    for line in text.split("\n"):
        if (line.count("$") - line.count(r"\$")) % 2 == 0 and "$" in line:
            try:
                MathTextParser("path").parse(line)
            except ValueError:
                raise InputError(
                    f"The mathematics in {text!r} cannot be drawn: write a dollar as \\$."
                ) from None
