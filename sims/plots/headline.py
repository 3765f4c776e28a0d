"""The headline: measured against predicted exponent, for the errors of models that were learned from data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from sims.analysis.rule import PASSING, margin
from sims.analysis.verdict import Record
from sims.plots import style
from sims.studies import summary

BAND, SLOWER = "#E3E3E3", "#FBEBDD"
SHAPES = ("o", "s", "^", "D", "v")


@style.context()
def headline(verdicts: Sequence[Record]) -> Figure:
    """A panel for each metric. Colour is d, shape is the case, and a verdict that is no pass is hollow."""
    panels = summary.grouped(verdicts, lambda v: (v["metric"], v["variable"]))
    figure = style.figure(style.COLUMN if len(panels) == 1 else style.PAGE, 2.95)
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, ((metric, variable), own) in zip(row, panels.items(), strict=True):
        cases = summary.grouped(own, _name)
        shapes = {case: SHAPES[k % len(SHAPES)] for k, case in enumerate(cases)}
        for verdict in own:
            _point(axes, verdict, shapes[_name(verdict)])
        _diagonal(axes, own)
        names = [_dot(style.literal(case), style.GUIDE, shape) for case, shape in shapes.items() if case]
        axes.legend(
            handles=names,
            loc="upper left",
            handletextpad=0.1,
            borderaxespad=0.1,
            labelspacing=0.2,
            fontsize=6.5,
        )
        axes.set_title(f"{style.label(metric)}\nagainst {style.label(variable)}", fontsize=8)
        axes.set(xlabel="predicted exponent")
    row[0].set(ylabel="measured exponent")

    dimensions = sorted({v["group"]["d"] for v in verdicts if "d" in v["group"]})
    handles: list[Any] = [_dot(f"$d$ = {d:g}", style.color("d", d), "o") for d in dimensions]
    if any(v["verdict"] not in PASSING for v in verdicts):
        handles.append(_dot("not a pass", style.GUIDE, "o", markerfacecolor="white"))
    handles += [Patch(color=BAND, label="as predicted"), Patch(color=SLOWER, label="slower than predicted")]
    columns = 3 if len(panels) == 1 else len(handles)
    figure.legend(
        handles=handles, loc="outside lower center", ncols=columns, handletextpad=0.4, columnspacing=1
    )
    return figure


def _name(verdict: Record) -> str:
    return ": ".join(filter(None, [verdict["learner"].get("score"), verdict["case"]]))


def _dot(label: str, color: str, marker: str, **look: Any) -> Line2D:
    return Line2D([], [], linestyle="none", markersize=4.5, label=label, color=color, marker=marker, **look)


def _point(axes: Axes, verdict: Record, shape: str) -> None:
    x, group = verdict["predicted"], verdict["group"]
    color = style.color("d", group["d"]) if "d" in group else style.GUIDE
    face = color if verdict["verdict"] in PASSING else "white"
    axes.plot(
        x, verdict["slope"], shape, color=color, markerfacecolor=face, markersize=4.2, mew=0.7, zorder=3
    )
    if verdict["low"] is not None:
        axes.plot([x, x], [verdict["low"], verdict["high"]], color=color, linewidth=0.8)


def _diagonal(axes: Axes, verdicts: Sequence[Record]) -> None:
    """The prediction and its margin, with the same limits on both axes. A flat line is always in view."""
    exponents = [0.0, *(v[field] for v in verdicts for field in ("predicted", "slope"))]
    low, high = min(exponents) - 0.05, max(exponents)
    p = np.linspace(low, high + 1e-9, 50)
    w = np.array([margin(value) for value in p])
    axes.fill_between(p, p + w, np.maximum(high, p + w), color=SLOWER, linewidth=0, zorder=0)
    axes.fill_between(p, p - w, p + w, color=BAND, linewidth=0, zorder=0)
    axes.plot(p, p, color=style.GUIDE, linestyle="--", linewidth=0.9, zorder=1)
    axes.set(xlim=(low, high), ylim=(low, high))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.grid(False)
