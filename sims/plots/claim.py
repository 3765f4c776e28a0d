"""One figure for each claim, drawn from its verdicts alone: a panel for each part, over its local slopes."""

import io
import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from sims.analysis.verdict import Record
from sims.plots import rate, style
from sims.plots.headline import headline
from sims.plots.wording import Wording
from sims.studies import summary, wording

MAX_CURVES = 4  # in one panel
MAX_PANELS = 36
# Inches. A fixed layout draws much faster than matplotlib's own, and lines the claims up.
LEFT, RIGHT, MEANS, GAP, SLOPES, AXIS, TITLE_LINE, LEGEND_LINE = 0.68, 0.12, 1.45, 0.1, 0.6, 0.5, 0.14, 0.128
LABEL_LINE = 0.12
LEGEND: dict[str, Any] = {"borderpad": 0, "borderaxespad": 0, "labelspacing": 0.25, "handlelength": 1.5}


@dataclass(frozen=True)
class Panel:
    title: str
    records: list[Record]
    entries: list[str]  # of the legend

    @property
    def legend_lines(self) -> int:
        alongside = any(record["alongside"] for record in self.records)
        return sum(entry.count("\n") + 1 for entry in self.entries) + 1 + alongside


def picture(name: str, verdicts: Sequence[Record]) -> Figure:
    """One of `summary.pictures`."""
    return headline([v for v in verdicts if v["slope"] is not None]) if name == "headline" else plot(verdicts)


@style.context()
def plot(verdicts: Sequence[Record]) -> Figure:
    groups = [group for part in summary.parts(verdicts) for group in _split(part)]
    groups, left_out = groups[:MAX_PANELS], groups[MAX_PANELS:]
    columns = 2 if len(groups) == 4 else min(len(groups), 3)
    width = style.COLUMN if columns == 1 else style.PAGE / columns
    panels = [_panel(records, letters=int(14 * width)) for records in groups]
    above = 0.1 + TITLE_LINE * max(panel.title.count("\n") + 1 for panel in panels)
    pitch = above + MEANS + GAP + SLOPES + AXIS + LEGEND_LINE * max(p.legend_lines for p in panels) + 0.1
    size = width * columns, pitch * math.ceil(len(panels) / columns) + (0.2 if left_out else 0)
    figure = style.figure(*size, laid_out=False)

    def axes(left: float, down: float, height: float) -> Axes:
        box = (
            left / size[0],
            1 - (down + height) / size[1],
            (width - LEFT - RIGHT) / size[0],
            height / size[1],
        )
        return figure.add_axes(box)

    for k, panel in enumerate(panels):
        left, down = k % columns * width, k // columns * pitch + above
        top, bottom = axes(left + LEFT, down, MEANS), axes(left + LEFT, down + MEANS + GAP, SLOPES)
        middle, inches = left + (width + LEFT / 2) / 2, figure.dpi_scale_trans
        figure.text(middle, size[1] - down + 0.06, panel.title, ha="center", va="bottom", transform=inches)
        figure.legend(
            handles=_draw(top, bottom, panel),
            loc="upper center",
            bbox_to_anchor=(left + width / 2, size[1] - down - MEANS - GAP - SLOPES - AXIS),
            bbox_transform=inches,
            **LEGEND,
        )
    if left_out:
        note = f"Not drawn: {sum(map(len, left_out))} more curves, which are in verdicts.json."
        figure.text(0.5, 0.05 / size[1], note, ha="center")
    return figure


def compact_png(figure: Figure, comment: str) -> bytes:
    """A PNG for screens. A palette makes it much smaller, which keeps the report small."""
    image = Image.open(io.BytesIO(style.render(figure, "png", dpi=150))).convert("RGB")
    content, notes = io.BytesIO(), PngInfo()
    notes.add_text("Comment", comment)
    image = image.quantize(128, Image.Quantize.FASTOCTREE)
    image.putpalette([255 if level > 250 else level for level in image.getpalette() or ()])  # pure white
    image.save(content, "png", pnginfo=notes)
    return content.getvalue()


def _split(part: list[Record]) -> Iterator[list[Record]]:
    """A part's curves, a few to a panel: by the first of their columns, if they have several."""
    groups = [part]
    if len(part) > MAX_CURVES and len(part[0]["group"]) > 1:
        groups = list(summary.grouped(part, lambda v: str(next(iter(v["group"].values())))).values())
    for group in groups:
        size = math.ceil(len(group) / math.ceil(len(group) / MAX_CURVES))
        yield from (group[i : i + size] for i in range(0, len(group), size))


def _panel(records: list[Record], letters: int) -> Panel:
    first = records[0]
    varied = [key for key in first["group"] if any(r["group"][key] != first["group"][key] for r in records)]
    name = wording.claim_name(first)
    heading = (
        f"Control for {name}"
        if first["control"]
        else f"C{name[1:]} ({first['mark']}, {wording.kind_name(first)})"
    )
    texts = (heading, first["case"], wording.overridden(first["overrides"]))
    lines = [line for text in texts for line in textwrap.wrap(text, letters, max_lines=3)]
    written = style.typeset if first["about_pack"].get("typeset") else style.literal
    title = [*map(written, lines), _values(first, [key for key in first["group"] if key not in varied])]
    entries = [rate.entry(_values(record, varied), record, letters + 4) for record in records]
    return Panel("\n".join(filter(None, title)), records, entries)


def _values(record: Record, keys: Sequence[str]) -> str:
    return Wording().settings(record["group"], keys)


def _draw(top: Axes, bottom: Axes, panel: Panel) -> list[Line2D]:
    bottom.sharex(top)
    handles = rate.draw(top, bottom, panel.records, panel.entries)
    top.tick_params(labelbottom=False)
    for axes in (top, bottom):
        # Placing the labels, and the empty title, by hand saves measuring every tick.
        left = 0.17 + LABEL_LINE * axes.get_ylabel().count("\n")
        axes.yaxis.set_label_coords((left - LEFT) / axes.bbox.width * axes.figure.dpi, 0.5)
        axes.yaxis.label.set_fontsize(7.5)
        axes.set_title("", y=1)
    top.xaxis.set_label_coords(0.5, 0)
    bottom.xaxis.set_label_coords(0.5, -0.25 / SLOPES)
    return handles
