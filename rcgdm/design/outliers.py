"""Measurements that are far from what the other rows predict, as 2080 is where 20.8 was meant.

The prediction comes from a model of the ranks alone, which a wild value cannot bend.
"""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from rcgdm.arrays import Array
from rcgdm.design.columns import places
from rcgdm.design.encoding import Encoding
from rcgdm.design.kernel import Prior
from rcgdm.design.regression import GaussianProcess, normal_scores, solve
from rcgdm.streams import Streams

FITTED, EXTREME = 320, 256  # the rows that the model learns from, and those tested at each end besides
MOST = 8  # at each end
INTERVAL = 2.5  # standard deviations of the predicted rank
MARGIN = 0.5  # of the other rows' range, beyond that interval
CONTRADICTS = 0.85  # the error, as a share of a constant's, below which the other rows are believed


def without_outliers(
    encoding: Encoding, values: Array, y: Array, index: pd.Index, streams: Streams
) -> tuple[Array, list[str]]:
    """The measurements to learn from, with NaN for any that is left out, and a note on each outlier."""
    believed, notes = y.copy(), []
    for row, value in _outliers(encoding, values, y, streams).items():
        believed[row], action = value, "is left out" if np.isnan(value) else f"counts as {value:g}"
        if value == y[row]:
            action = "counts in full, since the other rows show no pattern"
        notes.append(
            f"{places(index[[row]])}, {y[row]:g}, is far from what the other rows predict, and {action}. "
            "Correct it if it is mistyped, or confirm it with a repeat."
        )
    return believed, notes


def _outliers(encoding: Encoding, values: Array, y: Array, streams: Streams) -> dict[int, float]:
    """The rows that stand alone, each with the value to learn from in its place, or NaN for none.

    One that the other rows would put among the most extreme counts as the most extreme of those. If the other
    rows predict nothing, as on a dead landscape, then a lone hit is all that there is, and it counts in full.
    """
    order, k = np.argsort(y), np.arange(1, min(len(y) // 8, MOST) + 1)
    # Several wild values would hide each other, so all that lie beyond a wide gap are set aside.
    lows, highs = y[order[: len(k) + 1]], y[order[::-1][: len(k) + 1]]
    beyond_a_gap = np.maximum(np.diff(lows), -np.diff(highs)) > 3 * (highs - lows)[1:]
    few = k[beyond_a_gap].max(initial=min(2 + len(y) // 100, MOST))
    inner = order[few:-few]
    if len(np.unique(y[inner])) < 3:
        return {}
    z, u = normal_scores(y), _evened(y, inner)
    fitted = streams.generators("outliers")[0].permutation(len(y))[:FITTED]

    def fit(rows: Array) -> tuple[Prior, float]:
        """The model of these rows, and its error on one that is left out, as a share of a constant's."""
        prior = GaussianProcess(encoding).prior(np.column_stack([encoding.encode(values[rows]), z[rows]]))
        return prior, np.sqrt(np.mean((z[rows] - prior.left_out[0]) ** 2)) / z[rows].std()

    (prior, error), x = fit(fitted), encoding.encode(values[fitted])
    (mean, variance), rows = prior.left_out, fitted
    if len(others := np.setdiff1d(np.r_[order[:EXTREME], order[-EXTREME:]], fitted)):
        more = solve(prior, x, prior.observations).moments(encoding.encode(values[others]))
        rows, mean = np.r_[rows, others], np.r_[mean, more[0]]
        variance = np.r_[variance, more[1] + prior.noise]

    low, high = (np.interp(mean + k * np.sqrt(variance), z[inner], u[inner]) for k in (-INTERVAL, INTERVAL))
    # The inner rows do not show how far a tail reaches, so there the margin is wider.
    at_top, at_bottom, span = high == u[inner[-1]], low == u[inner[0]], np.ptp(u[inner])
    above = u[rows] > high + MARGIN * span * (1 + at_top)
    below = u[rows] < low - MARGIN * span * (1 + at_bottom)
    side, extreme = np.zeros((2, len(y)))
    side[rows], extreme[rows] = 1.0 * above - below, np.where(above, at_top, at_bottom)
    if not 0 < len(far := np.flatnonzero(side)) <= 2 * few:
        return {}

    # A repeat of the design, or its nearest neighbour, that is as far out confirms it.
    distances = cdist(*(encoding.encode(values[some]) for some in (far, rows)))
    distances[far[:, None] == rows] = np.inf
    nearest = distances <= distances.min(axis=1, keepdims=True)
    alone = far[~np.any(nearest & (side[rows] == side[far, None]), axis=1)].tolist()
    # A row whose rank is wrong hides the others' pattern, so they are also judged without it.
    if alone and error > CONTRADICTS and fit(fitted[~np.isin(fitted, alone)])[1] > CONTRADICTS:
        return {row: y[row] for row in alone}
    rest = np.delete(y, alone)
    capped = y.clip(rest.min(), rest.max())
    return {row: capped[row] if extreme[row] and capped[row] != y[row] else np.nan for row in alone}


def _evened(y: Array, inner: Array) -> Array:
    """The values, or else their logarithms if those make the outer half of the inner rows more normal."""
    sizes = np.abs(y[inner])
    logs = np.arcsinh(y / np.quantile(sizes[sizes > 0], 0.05))
    large = inner[sizes >= np.median(sizes)]
    with np.errstate(all="ignore"):  # the large values may all be one
        straight = [np.corrcoef(u[large], normal_scores(y)[large])[0, 1] for u in (y, logs)]
    return logs if straight[1] > straight[0] else y
