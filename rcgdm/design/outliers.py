"""Measurements that are far from what the other rows predict, as 2080 is where 20.8 was meant.

The prediction comes from a model of the ranks alone, which a wild value cannot bend.
"""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from rcgdm.arrays import Array
from rcgdm.design.columns import places
from rcgdm.design.encoding import Encoding
from rcgdm.design.regression import GaussianProcess, normal_scores, solve
from rcgdm.streams import Streams

FITTED, EXTREME = 320, 256  # the rows that the model learns from, and those tested at each end besides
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
    order, few = np.argsort(y), min(2 + len(y) // 100, 8)
    inner = order[few:-few]
    if len(np.unique(y[inner])) < 8:
        return {}
    z, u = normal_scores(y), _evened(y, inner)
    fitted = streams.generators("outliers")[0].permutation(len(y))[:FITTED]
    x = encoding.encode(values[fitted])
    prior = GaussianProcess(encoding).prior(np.column_stack([x, z[fitted]]))
    (mean, variance), rows = prior.left_out, fitted
    error = np.sqrt(np.mean((z[fitted] - mean) ** 2)) / z.std()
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
    if error > CONTRADICTS:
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
