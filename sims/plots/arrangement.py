"""How a sweep's series are arranged: which go in which panel, and how each curve looks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import ListedColormap, LogNorm, Normalize

from rcgdm.errors import InputError
from sims.plots import scales, style
from sims.plots.lines import Line
from sims.plots.wording import Wording, distinct_keys, is_method, key, telling_columns

MAX_PANELS, MAX_CURVES = 36, 30
CROWDED = 6  # more curves than this are spread over panels, if a second setting allows
LINES = ("-", "--", ":", "-.")
RAMP = ListedColormap(mpl.colormaps["viridis"](np.linspace(0, 0.88, 256)))  # its yellow end is too faint


@dataclass(frozen=True)
class Look:
    """The options of `rcgdm plot` that docs/plots.md describes. None leaves a choice to the data."""

    wording: Wording = field(default_factory=Wording)
    by: Sequence[str] = ()
    panel: Sequence[str] = ()
    overlay: bool | None = None
    xlabel: str | None = None
    ylabel: Sequence[str] = ()
    title: str | None = None
    legend: str = "below"
    size: tuple[float, float] | None = None
    xscale: str | None = None
    yscale: str | None = None
    slopes: Mapping[str, float] = field(default_factory=dict)  # of reference lines, by their text


class Plan:
    """`panels` lists the metrics and the setting of each panel, and `looks` the style of each curve."""

    def __init__(self, series: Sequence[Line], look: Look) -> None:
        self.look, self.metrics = look, list(dict.fromkeys(s.metric for s in series))
        groups = [s.group for s in series]
        asked = [*look.panel, *look.by]
        columns = telling_columns(groups, asked)
        # Methods are there to be compared, so they get the colours, and other settings the panels.
        columns.sort(key=lambda column: column not in asked and not is_method(column))
        self.panel_columns = [column for column in columns if column in look.panel]
        self.curve_columns = [column for column in columns if column not in look.panel]
        while not look.panel and self._is_crowded(groups):
            self.panel_columns.insert(0, self.curve_columns.pop())
        self.overlay = _overlap(series) and not columns if look.overlay is None else look.overlay
        self.overlay &= len(self.metrics) > 1
        self.settings = distinct_keys(groups, self.panel_columns)
        stacks = [self.metrics] if self.overlay else [[metric] for metric in self.metrics]
        self.panels = [(metrics, setting) for metrics in stacks for setting in self.settings]
        if len(self.panels) > MAX_PANELS:
            raise InputError(f"{len(self.panels)} panels are too many: keep {MAX_PANELS} with --where.")
        if look.ylabel and len(look.ylabel) not in (1, len(self.metrics)):
            raise InputError(f"Give one --ylabel, or one for each of the {len(self.metrics)} metrics.")
        self.keys = distinct_keys(groups, self.curve_columns)
        self.ramp = self._ramp()
        if len(self.keys) > MAX_CURVES and not self.ramp:
            raise InputError(
                f"{len(self.keys)} curves, by {', '.join(self.curve_columns)}, are too many for one panel: "
                "choose some with --where, or use --panel or --ignore."
            )
        examples = {self.curve(s): s for s in series}
        order = sorted(examples, key=lambda curve: (self.keys.index(curve[1]), curve[0]))
        self.looks = {curve: self._style(*curve) | {"label": self._name(examples[curve])} for curve in order}

    @property
    def shape(self) -> tuple[int, int]:
        count, across = len(self.panels), len(self.settings)
        if not 1 < across <= 4 or count == across:
            across = 2 if count == 4 else min(count, 3 if count <= 9 else 4)
        return math.ceil(count / across), across

    def curve(self, series: Line) -> tuple[int, tuple[Any, ...]]:
        return self.metrics.index(series.metric) if self.overlay else 0, key(series.group, self.curve_columns)

    def offset(self, series: Line) -> float:
        """Curves stand side by side within a category."""
        place, count = list(self.looks).index(self.curve(series)), len(self.looks)
        return (place - (count - 1) / 2) * min(0.15, 0.7 / count) if series.categories else 0.0

    def ylabel(self, metrics: list[str]) -> str:
        if given := self.look.ylabel:
            return given[self.metrics.index(metrics[0]) % len(given)]
        if self.overlay:
            return ", ".join(map(self.look.wording.column, metrics))
        return self.look.wording.axis(metrics[0])

    def _is_crowded(self, groups: list[dict[str, Any]]) -> bool:
        if len(self.curve_columns) < 2 or len(distinct_keys(groups, self.curve_columns)) <= CROWDED:
            return False
        settings = distinct_keys(groups, [*self.panel_columns, self.curve_columns[-1]])
        return len(settings) * len(self.metrics) <= MAX_PANELS

    def _ramp(self) -> Normalize | None:
        """Many values of one number are shades of a ramp. Dimensions keep their own colours."""
        values = [values[0] for values in self.keys if len(values) == 1]
        if len(values) <= 4 or not all(type(value) in (int, float) for value in values):
            return None
        if self.curve_columns == ["d"] and set(values) <= set(style.FIXED_PLACES["d"]):
            return None
        return (LogNorm if scales.x_scale(np.array(values)) == "log" else Normalize)(values[0], values[-1])

    def _style(self, metric: int, values: tuple[Any, ...]) -> dict[str, Any]:
        """The first setting picks the colour, and the others, or the metric, the marker and the line."""
        firsts = list(dict.fromkeys(other[:1] for other in self.keys))
        rests = list(dict.fromkeys(other[1:] for other in self.keys))
        place = firsts.index(values[:1]) if values else metric
        fixed = style.FIXED_PLACES.get(self.curve_columns[0], ()) if values else ()
        if fixed:  # a value with no fixed place takes the first that is free
            free = [
                k for k in range(len(firsts) + len(fixed)) if k >= len(fixed) or (fixed[k],) not in firsts
            ]
            others = [first for first in firsts if first[0] not in fixed]
            place = fixed.index(values[0]) if values[0] in fixed else free[others.index(values[:1])]
        variant = rests.index(values[1:]) + len(rests) * metric if values else 0
        has_variants = bool(values) and (len(rests) > 1 or self.overlay)
        return {
            "color": RAMP(self.ramp(values[0])) if self.ramp else style.COLORS[place % len(style.COLORS)],
            "marker": style.MARKERS[(variant if has_variants else place) % len(style.MARKERS)],
            "linestyle": LINES[
                (variant if has_variants or self.ramp else place // len(style.COLORS)) % len(LINES)
            ],
        }

    def _name(self, series: Line) -> str:
        wording = self.look.wording
        parts = [wording.axis(series.metric)] if self.overlay else []
        return ", ".join(filter(None, [*parts, wording.settings(series.group, self.curve_columns)]))


def _overlap(series: Sequence[Line]) -> bool:
    """Whether the metrics are of a size, as those of several methods are, so that one axis suits them all."""
    tops = [np.abs(s.mean).max() for s in series]
    ranges_meet = max(s.mean.min() for s in series) <= min(s.mean.max() for s in series)
    return ranges_meet and max(tops) <= 30 * min(tops)
