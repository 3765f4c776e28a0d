"""A curve of a table as means with their intervals, ready to be drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from sims.tables.layout import Series
from sims.tables.spread import Summary


@dataclass(frozen=True)
class Line:
    """One metric's means at increasing x, for one value of every other setting."""

    metric: str
    group: dict[str, Any]
    x: np.ndarray
    mean: np.ndarray
    reach: np.ndarray  # half the width of the 95% interval, or NaN where there is none
    incomplete: np.ndarray  # whether some of a mean's runs failed
    categories: Sequence[str] = ()  # the names that x counts, if it is no number

    @classmethod
    def of(cls, series: Series, metric: str) -> Self:
        x, y = series.sizes(series.variables[0]).to_numpy(), series.measured(metric).to_numpy()
        points = (
            pd.Series(np.where(np.isfinite(y), y, np.nan)).groupby(x).agg(["mean", "sem", "count", "size"])
        )
        points["incomplete"] = points["count"] < points["size"]
        if isinstance(given := series.replicates(), Summary):
            points = points.assign(sem=pd.Series(given.error, x), count=pd.Series(given.runs, x))
        points = points[points["mean"].notna()]
        reach = stdtrit(points["count"].to_numpy() - 1, 0.975) * points["sem"].to_numpy()
        x, mean, incomplete = (
            points.index.to_numpy(),
            points["mean"].to_numpy(),
            points["incomplete"].to_numpy(),
        )
        return cls(metric, series.group, x, mean, reach, incomplete, series.layout.categories)
