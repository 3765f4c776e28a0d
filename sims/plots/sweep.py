"""Any sweep as a figure for a paper: a panel for each metric, and a curve for each setting."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from rcgdm.errors import InputError
from sims.plots import scales, style
from sims.plots.arrangement import RAMP, Look, Plan
from sims.plots.lines import Line
from sims.plots.wording import key, width, wrap

MAX_CATEGORIES = 60
MAX_MARKED = 30  # a curve with more points is a line in a band
LETTERS_PER_INCH = 13


@style.context()
def plot(series: Sequence[Line], x: str, look: Look) -> Figure:
    plan = Plan(series, look)
    rows, columns = plan.shape
    height = (2.4 if columns < 3 else 2.0) if rows == 1 else 0.4 + rows * (1.9 if columns < 3 else 1.6)
    figure = style.figure(*(look.size or (style.COLUMN if columns == 1 else style.PAGE, height)))
    grid = figure.subplots(rows, columns, squeeze=False).ravel()
    room = figure.get_size_inches() / (columns, rows) - (0.6, 0.5)  # about the size of one panel
    letters = np.maximum(LETTERS_PER_INCH * room, 10).astype(int)
    xscale = (
        "linear" if series[0].categories else _scale(look.xscale, [s.x for s in series], x, scales.x_scale)
    )
    for k, (axes, (metrics, setting)) in enumerate(zip(grid, plan.panels, strict=False)):
        alike = [s for s in series if s.metric in metrics]  # these share their axes across panels
        yscale = _scale(look.yscale, [s.mean for s in alike], metrics[0], lambda y: scales.y_scale(y, xscale))
        shown = [s for s in alike if key(s.group, plan.panel_columns) == setting]
        for one in shown:
            _draw(axes, one, plan.looks[plan.curve(one)], plan.offset(one), yscale == "log")
        references = [
            _reference(axes, alike, *slope, place) for place, slope in enumerate(look.slopes.items())
        ]
        _frame(axes, alike, xscale, yscale, references)
        if names := alike[0].categories:
            _name_categories(axes, [look.wording.value(name) for name in names], letters[0])
        if k + columns >= len(plan.panels):
            axes.set_xlabel(wrap(look.wording.axis(x) if look.xlabel is None else look.xlabel, letters[0]))
        if k % columns == 0 or plan.panels[k - 1][0] != metrics:
            axes.set_ylabel(wrap(plan.ylabel(metrics), letters[1]))
        else:
            axes.tick_params(labelleft=False)
        if plan.panel_columns and shown:
            axes.set_title(wrap(look.wording.settings(shown[0].group, plan.panel_columns), letters[0]))
    if series[0].categories and look.size is None:  # slanted names need room of their own
        ticks = grid[0].get_xticklabels()
        tallest = max(tick.get_window_extent().height for tick in ticks) / figure.dpi
        figure.set_figheight(figure.get_figheight() + rows * (tallest - 0.1))
    for axes in grid[len(plan.panels) :]:
        axes.remove()
    if look.title:
        figure.suptitle(wrap(look.title, int(LETTERS_PER_INCH * figure.get_figwidth())), fontsize=9)
    if look.legend != "none" and len(plan.looks) > 1:
        _legend(figure, plan, look)
    figure.align_labels()
    return figure


def _scale(asked: str | None, arrays: list[np.ndarray], name: str, suggest: Any) -> str:
    values = np.concatenate(arrays)
    if asked == "log" and values.min() <= 0:
        raise InputError(
            f"{name} reaches {values.min():g}, which a log axis cannot show: use symlog or linear."
        )
    return (asked or suggest(values)) if values.any() else "linear"


def _ends(series: Line, logarithmic: bool) -> np.ndarray:
    """On a log axis the interval is that of the log of the mean, which cannot reach zero."""
    signs = np.array([[-1], [1]])
    if logarithmic:
        return series.mean * np.exp(signs * np.minimum(series.reach / series.mean, 50))
    return series.mean + signs * series.reach


def _draw(axes: Axes, series: Line, look: dict[str, Any], offset: float, logarithmic: bool) -> None:
    x, color, (low, high) = series.x + offset, look["color"], _ends(series, logarithmic)
    if series.categories:
        look = look | {"linestyle": "none", "markersize": 4.5}
    elif (
        len(x) > 10
        and np.isnan(series.reach).mean() > 0.9
        and np.median(abs(np.diff(np.log(np.diff(x)), 2))) > 1
    ):
        # Sizes that nobody chose are a cloud of points, and a line through them would be a scribble.
        look = look | {"linestyle": "none", "markersize": 3 if len(x) < 200 else 1.5}
    elif len(x) > MAX_MARKED:
        look = look | {"marker": ""}
    axes.plot(x, series.mean, **look)
    if len(x) > MAX_MARKED and not series.categories:
        axes.fill_between(x, low, high, color=color, alpha=0.2, linewidth=0, rasterized=len(x) > 2000)
    else:
        axes.vlines(x, low, high, color=color, linewidth=0.8)
    if (lacking := series.incomplete).any():
        axes.scatter(
            x[lacking],
            series.mean[lacking],
            16,
            "white",
            marker=look["marker"] or "o",
            edgecolors=color,
            zorder=3,
        )


def _reference(axes: Axes, alike: list[Line], text: str, slope: float, place: int) -> np.ndarray:
    """Draw a short line of this slope just under the curve that is most like it, and return its ends' y."""

    def unlikeness(line: Line) -> float:
        return abs(np.polyfit(np.log(line.x), np.log(line.mean), 1)[0] - slope) if len(line.x) > 1 else np.inf

    nearest = min(alike, key=unlikeness)
    log_x, log_y = np.log(nearest.x), np.log(nearest.mean)
    span = log_x[0] + np.ptp(log_x) * np.linspace(0.45, 0.85, 9)
    gap = max(0.15, np.ptp(np.log(np.concatenate([line.mean for line in alike]))) / 14)
    line = slope * span + np.min(np.interp(span, log_x, log_y) - slope * span) - gap
    x, y = np.exp(span[[0, -1]]), np.exp(line[[0, -1]].clip(-600, 600))
    axes.plot(x, y, color=style.GUIDE, linestyle=(0, (4, 1.5, *[1, 1.5] * place)), linewidth=0.9)
    side = 1 if slope > 0 else -1
    words: dict[str, Any] = {
        "ha": "left" if side > 0 else "right",
        "va": "top",
        "fontsize": 7,
        "color": style.GUIDE,
    }
    label = f"slope {style.literal(text)}".replace("-", "−")
    axes.annotate(
        label, tuple(np.exp([span[4], line[4]])), (2 * side, -2), textcoords="offset points", **words
    )
    return y


def _frame(axes: Axes, alike: list[Line], xscale: str, yscale: str, references: list[np.ndarray]) -> None:
    """Scales, limits and ticks from all the series that share these axes."""
    x, means = np.concatenate([s.x for s in alike]), np.concatenate([s.mean for s in alike])
    for set_scale, scale, values in ((axes.set_xscale, xscale, x), (axes.set_yscale, yscale, means)):
        set_scale(scale, **({"linthresh": scales.linear_threshold(values)} if scale == "symlog" else {}))
    ends = np.concatenate([_ends(s, yscale == "log").ravel() for s in alike])
    # One wild interval may not flatten all the curves.
    low, high = means.min(), means.max()
    room = 3 * (high - low) or np.inf
    reach = (low / 10, high * 10) if yscale == "log" else (low - room, high + room)
    y = np.concatenate([means, np.clip(ends[np.isfinite(ends)], *reach), *references])
    axes.ignore_existing_data_limits = True
    axes.update_datalim([(x.min(), y.min()), (x.max(), y.max())])
    axes.autoscale_view()
    for axis, scale, sizes in ((axes.xaxis, xscale, np.unique(x)), (axes.yaxis, yscale, None)):
        if scale == "log":
            scales.log_ticks(axis, sizes)
        elif scale == "linear":
            scales.linear_ticks(axis, means if sizes is None else sizes)
        else:
            axis.get_major_locator().set_params(numticks=7)  # type: ignore[call-arg]
            axis.set_major_formatter(style.power_of_ten)


def _name_categories(axes: Axes, names: Sequence[str], letters: int) -> None:
    if len(names) > MAX_CATEGORIES:
        raise InputError(f"{len(names)} names are too many for an axis: keep {MAX_CATEGORIES} with --where.")
    widths = np.array([width(name) for name in names])
    neighbours = np.append((widths[1:] + widths[:-1]) / 2, widths.max() / 2)
    slant: dict[str, Any] = {}
    if (neighbours.max() + 1) * len(names) > letters:
        rotation = 90 if len(names) > letters / 4 else 35
        slant = {"rotation": rotation, "ha": "right", "va": "center", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(names)), [wrap(name, 22) for name in names], **slant)
    axes.set_xlim(-0.5, len(names) - 0.5)
    axes.grid(False, axis="x")


def _legend(figure: Figure, plan: Plan, look: Look) -> None:
    """Outside the axes, unless asked otherwise. A figure whose size is left to us grows to hold it."""
    if plan.ramp and len(plan.keys) > 10 and not plan.overlay:
        label = wrap(look.wording.axis(plan.curve_columns[0]), 26)
        figure.colorbar(
            ScalarMappable(plan.ramp, RAMP), ax=figure.axes, label=label, aspect=30
        ).outline.set_visible(False)
        return
    drawn = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    handles: list[Line2D] = [drawn[curve["label"]] for curve in plan.looks.values()]
    letters = int(LETTERS_PER_INCH * figure.get_figwidth()) if look.legend == "below" else 24
    names = [wrap(curve["label"], letters) for curve in plan.looks.values()]
    if look.legend == "inside":
        figure.axes[0].legend(handles, names)
        return
    place: Any = "outside lower center" if look.legend == "below" else "outside right upper"
    for rows in range(1, len(names) + 1) if look.legend == "below" else [len(names)]:
        legend = figure.legend(
            handles, names, loc=place, ncols=math.ceil(len(names) / rows), columnspacing=1.2
        )
        wide, tall = np.divide(legend.get_window_extent().size, figure.dpi)
        if wide <= figure.get_figwidth() - 0.1 or rows == len(names):
            break
        legend.remove()
    if look.size is None:
        figure.set_figheight(
            figure.get_figheight() + tall
            if look.legend == "below"
            else max(figure.get_figheight(), tall + 0.2)
        )
    elif tall > figure.get_figheight() - (0.9 if look.legend == "below" else 0.1):
        raise InputError("The legend does not fit in that size: give a larger one, or use --legend none.")
