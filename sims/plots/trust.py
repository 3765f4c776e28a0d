"""How far to trust designs, against their target."""

import pandas as pd
from matplotlib.figure import Figure

from sims.plots import style


@style.context()
def plot_trust(trust: pd.DataFrame, target: float, spacing: float, reward: str, best: float | None) -> Figure:
    """`trust` is the estimator's table, and `spacing` how far apart the user's own rows lie."""
    figure = style.figure(style.PAGE, 2.6)
    gain, shift, distance = figure.subplots(1, 3, sharex=True)
    trust = trust.sort_values("target")
    a, band = trust["target"], 1.96 * trust["uncertainty"]
    for axes, column in ((gain, "predicted"), (shift, "shift"), (distance, "off_support")):
        axes.plot(a, trust[column], marker="o", color=style.COLORS[0])
        used = axes.axvline(target, color=style.COLORS[1], linewidth=1, label="target used")
    low, high = trust["predicted"] - band, trust["predicted"] + band
    marks = [used, gain.fill_between(a, low, high, alpha=0.2, linewidth=0, label="95% interval")]
    marks += gain.plot(a, a, color=style.GUIDE, linestyle=":", label="on target")
    if best is not None:
        marks.append(gain.axhline(best, color=style.COLORS[2], linestyle="--", label="best measured"))
    marks.append(distance.axhline(spacing, color=style.GUIDE, linestyle="-.", label="spacing of the rows"))
    gain.set(ylabel="predicted reward")
    shift.set(ylabel="distribution shift", xlabel=f"target: {style.literal(reward[:80])}", ylim=(0, None))
    distance.set(ylabel="off-support distance", ylim=(0, None))
    figure.legend(handles=marks, loc="outside upper center", ncols=len(marks))
    return figure


@style.context()
def plot_batch(designs: pd.DataFrame, reward: str, best: float | None) -> Figure:
    """Where nothing was drawn, there are no targets to compare: this shows each design's own interval."""
    figure = style.figure(style.PAGE, 2.6)
    axes, places = figure.subplots(), range(1, len(designs) + 1)
    band, label = 1.96 * designs["uncertainty"], "predicted, with its 95% interval"
    axes.errorbar(places, designs["predicted_reward"], band, fmt="o", color=style.COLORS[0], label=label)
    if best is not None:
        axes.axhline(best, color=style.COLORS[2], linestyle="--", label="best measured")
    axes.set(xlabel="design", ylabel=style.literal(reward[:40]))
    axes.locator_params(axis="x", integer=True)
    figure.legend(loc="outside upper center", ncols=2)
    return figure
