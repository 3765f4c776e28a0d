"""The picture of a verdict: means on log-log axes with the predicted slope, over a panel of local slopes."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from sims.analysis.verdict import judge
from sims.plots import scales, style
from sims.plots.style import number
from sims.plots.wording import Wording, telling_columns, width, wrap

Record = Mapping[str, Any]

DASHED: dict[str, Any] = {"linestyle": "--", "linewidth": 0.9}
ALONGSIDE: dict[str, Any] = {"linestyle": ":", "linewidth": 0.8, "marker": "x", "markersize": 5, "mew": 0.6}


@style.context()
def plot(
    records: Sequence[Record],
    title: str = "",
    names: Sequence[str] | None = None,
    symbols: bool = True,
    *,
    labels: Mapping[str, str] | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    heading: str | None = None,
) -> Figure:
    """Draw records from `judge`, labelled by their `metric` and `group`, with a column for each `variable`.

    `names` replaces the legend's names for the curves. It and the title are drawn as written, and so are
    the columns' names unless `symbols` says that they are the paper's. The other labels may hold mathematics.
    """
    wording = Wording(symbols, labels or {})
    legend = [style.literal(name) for name in names] if names else _names(records, wording)
    entries = [entry(wrap(name, 48), record) for name, record in zip(legend, records, strict=True)]
    columns: dict[Any, list[int]] = {}
    for k, record in enumerate(records):
        columns.setdefault(record.get("variable"), []).append(k)
    heading = wrap(heading or style.literal(title), 52)
    lines = max(sum(entries[k].count("\n") + 1 for k in column) for column in columns.values())
    figure = style.figure(style.COLUMN * len(columns), 3.3 + 0.15 * (lines + heading.count("\n")))
    panels = figure.subplots(3, len(columns), sharex="col", squeeze=False, height_ratios=(2.4, 1, 0.01))
    for (top, bottom, below), column in zip(panels.T, columns.values(), strict=True):
        handles = draw(top, bottom, [records[k] for k in column], [entries[k] for k in column], wording)
        bottom.tick_params(labelbottom=True)
        top.set_ylabel(ylabel or top.get_ylabel())
        bottom.set_xlabel(xlabel or bottom.get_xlabel())
        below.set_axis_off()
        below.legend(handles=handles, loc="upper center", handlelength=1.8, borderaxespad=0)
    if heading:
        figure.suptitle(heading, fontsize=8.5)
    figure.align_ylabels()
    return figure


@style.context()
def three_verdicts() -> Figure:
    """Three made-up curves with the verdicts that the rule gives them, to show how a verdict is read."""
    sizes = 4.0 ** np.arange(3, 12)
    x, replicate = np.tile(sizes, 16), np.repeat(np.arange(16), len(sizes))
    noise = np.random.default_rng(0).lognormal(0, 0.05, len(x))
    curves = {
        "falls at the predicted rate": x**-0.5,
        "falls clearly faster": 4 * x**-0.8,
        "meets a floor": x**-0.5 + 0.004,
    }
    figure = style.figure(style.PAGE, 3.0)
    panels = figure.subplots(2, 3, sharex=True, sharey="row", height_ratios=(2, 1))
    for (top, bottom), (story, mean) in zip(panels.T, curves.items(), strict=True):
        record = judge(x, mean * noise, replicate, -0.5) | {"metric": "error", "variable": "n"}
        means, predicted = draw(top, bottom, [record], ["mean of 16 replicates"])
        top.set_title(rf"$\mathbf{{{record['verdict']}}}$: {story}")
    for axes in panels.flat:
        axes.label_outer()
    panels[1, 0].set_ylim(-0.95, 0.05)
    margin = Patch(color=style.GUIDE, alpha=0.13, linewidth=0, label="margin")
    figure.legend(handles=[means, predicted, margin], loc="outside lower center", ncols=3)
    return figure


def draw(
    top: Axes, bottom: Axes, records: Sequence[Record], entries: Sequence[str], wording: Wording | None = None
) -> list[Line2D]:
    """Fill a pair of axes, and return the handles for a legend, in which each curve has its entry."""
    wording = wording or Wording()
    top.set(
        xscale="log", yscale="log", ylabel=_axis_label([_metric(record, wording) for record in records], 32)
    )
    variables = [wording.axis(record.get("variable", "")) for record in records]
    bottom.set(xscale="log", xlabel=_axis_label(variables, 44), ylabel="local slope")
    predictions = {record["predicted"] for record in records if not record.get("constant")} - {None}
    looks = _looks(records)
    handles = []
    for record, text, (color, marker) in zip(records, entries, looks, strict=True):
        guide = style.GUIDE if len(records) == 1 else color
        _draw_means(top, record, color, marker, guide)
        _draw_points(bottom, record["points"]["local"], "slope", color, marker, linestyle="-")
        handles.append(Line2D([], [], color=color, marker=marker, label=text))
    for p, w, color in _bands(records, looks, shared=len(predictions) == 1):
        bottom.axhline(p, color=color, **DASHED)
        bottom.axhspan(p - w, p + w, color=color, alpha=0.13, linewidth=0)
    if predictions and any(record["fit"] for record in records):
        text = f"predicted slope {number(min(predictions))}" if len(predictions) == 1 else "predicted slopes"
        handles.append(Line2D([], [], color=style.GUIDE, label=text, **DASHED))
    for constant in sorted({record["constant"] for record in records if record.get("constant")}):
        top.axhline(constant, color=style.GUIDE, **DASHED)
        handles.append(
            Line2D([], [], color=style.GUIDE, label=f"the bound's constant, {constant:g}", **DASHED)
        )
    if any(record.get("alongside") for record in records):
        handles.append(Line2D([], [], color=style.GUIDE, label="true score", **ALONGSIDE))
    _frame(top, bottom, records)
    return handles


def _looks(records: Sequence[Record]) -> list[tuple[str, str]]:
    """A colour and a marker for each curve. A dimension or a method has its own colour in every figure."""
    groups = [record.get("group") or {} for record in records]
    for column in style.FIXED_PLACES:
        if not all(column in group for group in groups):
            continue
        values = [group[column] for group in groups]
        colors = [style.color(column, value) for value in values]
        if len(set(colors)) == len(records):
            return [(color, style.marker(column, value)) for color, value in zip(colors, values, strict=True)]
        if len(set(colors)) > 1:  # the markers then tell the curves of one colour apart
            return [
                (color, style.MARKERS[colors[:k].count(color) % len(style.MARKERS)])
                for k, color in enumerate(colors)
            ]
    return list(
        itertools.islice(zip(itertools.cycle(style.COLORS), itertools.cycle(style.MARKERS)), len(records))
    )


def _draw_means(axes: Axes, record: Record, color: str, marker: str, guide: str) -> None:
    _draw_points(axes, record["points"], "mean", color, marker, linestyle="none")
    if out := record["points"].get("left_out"):
        axes.plot(out["x"], out["mean"], color=color, marker=marker, linestyle="none", mfc="none", mew=0.6)
    if alongside := record.get("alongside"):
        x, y = (np.array(alongside["points"][name], dtype=float) for name in ("x", "mean"))
        axes.plot(x[y > 0], y[y > 0], color=color, **ALONGSIDE)
    if fit := record["fit"]:
        axes.plot(fit["x"], fit["y"], color=color, linewidth=1)
        if record["predicted"] is not None and not record.get("constant"):
            # A rate fixes no constant, so the prediction is drawn through the start of the fit.
            x = np.array(record["points"]["x"])[[0, -1]]
            start = -1 if record.get("limit") == "0" else 0
            with np.errstate(over="ignore"):
                y = np.clip(fit["y"][start] * (x / fit["x"][start]) ** record["predicted"], 1e-200, 1e200)
            axes.plot(x, y, color=guide, zorder=2.1, **DASHED)


def _draw_points(axes: Axes, points: Record, key: str, color: str, marker: str, linestyle: str) -> None:
    x, y, low, high = (np.array(points[name], dtype=float) for name in ("x", key, "low", "high"))
    shown = y > 0 if key == "mean" else np.isfinite(y)
    if shown.any():
        axes.plot(x[shown], y[shown], color=color, marker=marker, linestyle=linestyle, linewidth=0.6)
        axes.vlines(x[shown], low[shown], high[shown], color=color, linewidth=0.8, alpha=0.7)


def _bands(
    records: Sequence[Record], looks: list[tuple[str, str]], shared: bool
) -> list[tuple[float, float, str]]:
    bands = {
        record["predicted"]: (record["margin"], style.GUIDE if shared else color)
        for record, (color, _) in zip(records, looks, strict=True)
        if record["predicted"] is not None and record["fit"] and not record.get("constant")
    }
    return [(p, w, color) for p, (w, color) in bands.items()]


def _frame(top: Axes, bottom: Axes, records: Sequence[Record]) -> None:
    """Limits and ticks that stay readable for flat curves, short ranges and very wide intervals."""
    if not bottom.lines:
        bottom.text(0.5, 0.5, "no slope to fit", ha="center", va="center", transform=bottom.transAxes)
        bottom.set_yticks([])
    if not top.lines:
        top.set(xlim=(1, 10), ylim=(1, 10), xticks=[], yticks=[])
        top.minorticks_off()
        top.text(0.5, 0.5, "no positive values", ha="center", transform=top.transAxes)
        return
    # The means set the limits, and neither a wild interval nor a prediction that is far off.
    curves = [*records, *(record["alongside"] for record in records if record.get("alongside"))]
    points = [own for curve in curves for own in (curve["points"], curve["points"].get("left_out")) if own]
    levels = [mean for own in points for mean in own["mean"]] + [r.get("constant") for r in records]
    logs = np.log([level for level in levels if level and level > 0] or [1])
    reach = max(np.log(3), np.ptp(logs) / 8)
    low, high = np.clip(np.log(top.get_ylim()), logs.min() - reach, logs.max() + reach)
    least = max(np.log(3) - (high - low), 0) / 2  # or noise on a flat curve would look like a trend
    top.set_ylim(np.exp(low - least), np.exp(high + least))
    scales.log_ticks(top.yaxis)
    scales.log_ticks(bottom.xaxis)
    slopes = [slope for record in records for slope in record["points"]["local"]["slope"]]
    slopes = [slope for slope in slopes + [record["predicted"] for record in records] if slope is not None]
    if bottom.lines:
        room = max(0.12, 0.5 * np.ptp(slopes))
        low, high = bottom.get_ylim()
        bottom.set_ylim(
            max(min(low, min(slopes) - 0.12), min(slopes) - room),
            min(max(high, max(slopes) + 0.12), max(slopes) + room),
        )
        bottom.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))


def _metric(record: Record, wording: Wording) -> str:
    divisors = ["bound"] if record.get("bound") else []
    if power := record.get("log_power"):
        log = "log" if power == 1 else f"log$^{{{power:g}}}$"
        divisors.append(f"{log} {wording.column(record.get('variable', ''))}")
    name = record.get("metric", "")
    if record.get("floor"):
        return f"{wording.column(name)} above its floor"
    return " / ".join([wording.column(name), *divisors]) if divisors else wording.axis(name)


def _axis_label(labels: list[str], letters: int) -> str:
    return wrap(",  ".join(list(dict.fromkeys(labels))[:3]), letters)


def _names(records: Sequence[Record], wording: Wording) -> list[str]:
    """Name each curve by what sets it apart from the others."""
    several_metrics = len({record.get("metric") for record in records}) > 1
    groups = [record.get("group") or {} for record in records]
    columns = telling_columns(groups) or list(groups[0])
    names = []
    for record, group in zip(records, groups, strict=True):
        metric = wording.column(record.get("metric", "")) if several_metrics else ""
        parts = [metric, wording.settings(group, columns), "control" if record.get("control") else ""]
        names.append(", ".join(filter(None, parts)))
    return names


def entry(name: str, record: Record, letters: int = 52) -> str:
    """A curve's name and result for a legend, on two lines if they are too wide for one."""
    summary = _summary(record)
    return f"{name}:{' ' if width(name + summary) < letters else chr(10)}{summary}" if name else summary


def _summary(record: Record) -> str:
    parts = []
    if record.get("constant") and record.get("ratio") is not None:
        parts.append(f"ratio up to {record['ratio']:.3g}")
    elif record["slope"] is not None:
        parts.append(number(record["slope"]))
        if record.get("closed_form"):
            parts.append("(closed form)")
        elif record["low"] is not None:
            error = record["high"] - record["slope"]
            parts.append(f"± {number(error)}" if error >= 0.0005 else "± <0.001")
    elif record["points"]["local"]["slope"] and not record["verdict"]:
        parts.append("no power law")
    return " ".join([*parts, record["verdict"] or ""]).strip()
