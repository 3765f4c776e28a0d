"""When to stop: the distance against t0 for each n1, with the paper's schedule and the best one across it."""

import numpy as np
import pandas as pd
from matplotlib import colormaps

from sims.analysis.verdict import judge
from sims.plots import style
from sims.plots.rows import Drawing, curve, described, legend, panels, scores_of
from sims.studies.wording import measured

SCHEDULES = {"the paper's schedule": (style.COLORS[1], "s"), "the best schedule": (style.COLORS[2], "o")}


def stopping(rows: pd.DataFrame, papers: pd.DataFrame, best: pd.DataFrame) -> Drawing:
    """`rows` sweep t0 freely. The other two follow a schedule, and are cut to the same d and sizes."""
    d, sizes = rows["d"].min(), np.sort(rows["n1"].unique())
    rows = rows[rows["d"] == d]
    figure, (valleys, rates) = panels(2, 2.8, sharey=True)
    for n1, shade in zip(sizes, np.linspace(0.4, 0.95, len(sizes)), strict=True):
        own, color = rows[rows["n1"] == n1], colormaps["Blues"](shade)
        curve(valleys, own, "t0", "tv", "_", color=color, linewidth=1)
        start = own["t0"].min(), own["tv"][own["t0"] == own["t0"].min()].mean()
        text = f"$n_1$ = {style.power_of_ten(n1)}"
        valleys.annotate(text, start, (0, 5), textcoords="offset points", color=color, fontsize=7)

    results = []
    for (name, (color, marker)), scheduled in zip(SCHEDULES.items(), (papers, best), strict=True):
        own = scheduled[(scheduled["d"] == d) & scheduled["n1"].between(sizes[0], sizes[-1])]
        if own["n1"].nunique() < 2:
            continue
        means, fit = (
            own.groupby("n1")[["t0", "tv"]].mean(),
            judge(own["n1"], own["tv"], own["replicate"], None),
        )
        label = f"{name}: slope {style.number(fit['slope'])}"
        valleys.plot(means["t0"], means["tv"], color=color, marker=marker, linewidth=1, label=label, zorder=3)
        curve(rates, own, "n1", "tv", label, color=color, marker=marker)
        results.append(f"Under {name} it has slope {measured(fit)}, and ends at {means['tv'].iloc[-1]:.2g}.")
    valleys.set(xscale="log", yscale="log", xlabel=style.label("t0"), ylabel=style.label("tv"))
    rates.set(xscale="log", xlabel=style.label("n1"), ylabel="")
    legend(figure)
    return Drawing(
        figure,
        f"The total variation between the target's law and the generated one, with {scores_of(rows)} "
        f"({described(rows, ('d', 'nu'))}, in 95% intervals). Stopping early blurs the law, and stopping "
        f"late fits the data's noise, so each n1 has a best t0. The right panel follows it as n1 grows. "
        f"{' '.join(results)}".strip(),
    )
