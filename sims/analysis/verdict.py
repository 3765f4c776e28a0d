"""What was predicted of one variable, the verdict on it, and that verdict as a record for JSON."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sims.analysis.claim import Claim
from sims.analysis.curve import Curve
from sims.analysis.means import Estimate, plain
from sims.analysis.rule import Slopes, margin
from sims.analysis.runs import Sample
from sims.tables.layout import Layout, Series

Record = dict[str, Any]
WINDOWS = ("full", "half", "quarter", "last")


@dataclass(frozen=True)
class Prediction:
    """The mean of y is O(x^exponent · |log x|^log_power) as x grows, or goes to 0 if `direction` is -1."""

    claim: Claim
    variable: str
    exponent: float | None  # with none, the slope is only measured
    log_power: float
    direction: int
    is_directed: bool  # or else the direction is only the likelier one
    leeway: float


@dataclass(frozen=True)
class Verdict:
    """The curve is of y over its bound and its logarithms, or of the variable's term above a floor."""

    prediction: Prediction
    verdict: str | None
    reason: str
    sample: Sample
    curve: Curve
    slopes: Slopes | None = None
    flattens: bool = False
    joint: Record | None = None  # the law that several variables share
    ratio: float | None = None  # the largest mean of y over its bound
    ratio_at: dict[str, float] | None = None
    floor: Estimate | None = None
    left_out: Record | None = None  # the means that are too coarse, or only rounding error

    @property
    def slope(self) -> Estimate | None:
        return self.slopes.headline.times(self.prediction.direction) if self.slopes else None

    def record(self) -> Record:
        """docs/rates.md lists the fields."""
        asked, curve, slopes = self.prediction, self.curve, self.slopes
        windows = {name: getattr(slopes, name).times(asked.direction) for name in WINDOWS if slopes}
        return {
            "variable": asked.variable,
            "predicted": asked.exponent,
            **(self.slope.interval(name="slope") if self.slope else dict.fromkeys(("slope", "low", "high"))),
            "verdict": self.verdict,
            "reason": self.reason,
            "margin": None if asked.exponent is None else margin(asked.exponent),
            "log_power": float(asked.log_power),
            "limit": ("inf" if asked.direction > 0 else "0") if asked.is_directed else None,
            "sizes": len(curve.x),
            "replicates": min(curve.means.counts.tolist(), default=0),
            "rests_on": self.sample.rests_on,
            "failed": self.sample.failed,
            "fit": self._fit(slopes) if slopes else None,
            "windows": {name: slope.interval(name="slope") for name, slope in windows.items()},
            "points": self._points(),
            **({"floor": self.floor and self.floor.interval()} if asked.claim.floor else {}),
            **({"joint": self.joint} if asked.claim.bound or len(asked.claim.variables) > 1 else {}),
            **({"ratio": self.ratio, "ratio_at": self.ratio_at} if asked.claim.bound else {}),
        }

    def _fit(self, slopes: Slopes) -> Record:
        """The headline fit, as the two ends of its line."""
        curve = self.curve
        weights = curve.slope_weights(1 / 2, at_least=3) if slopes.bent else curve.slope_weights()
        used = (np.cumsum(weights != 0) > 0) & (curve.means.mean > 0)
        progress, log_y = curve.progress[used], np.log(curve.means.mean[used])
        ends = log_y.mean() + slopes.headline.value * (progress[[0, -1]] - progress.mean())
        line = {"x": plain(curve.x[used][[0, -1]]), "y": plain(np.exp(ends))}
        return {"window": "half" if slopes.bent else "full", **self._by_increasing_x(line)}

    def _points(self) -> Record:
        curve = self.curve
        points: Record = {"x": plain(curve.x), "mean": [], "low": [], "high": []}
        local: Record = {"x": [], "slope": [], "low": [], "high": []}
        if len(curve.x):
            points |= curve.means.each().interval(np.exp, name="mean") | {"mean": plain(curve.means.mean)}
        if len(curve.x) > 1 and self.sample.has_logarithms:
            middles, steps = curve.local_slopes()
            local = {"x": plain(middles), **steps.interval(name="slope")}
        points["replicates"] = curve.means.counts.tolist()
        left_out = {"left_out": self.left_out} if self.left_out and self.left_out["x"] else {}
        return self._by_increasing_x(points) | {"local": self._by_increasing_x(local)} | left_out

    def _by_increasing_x(self, lists: Record) -> Record:
        return {name: values[:: self.curve.direction] for name, values in lists.items()}


def judge(
    x: ArrayLike,
    y: ArrayLike,
    replicate: ArrayLike | None,
    exponent: float | None,
    *,
    log_power: float = 0.0,
    rounding: float = 0.0,
    limit: float = math.inf,
) -> Record:
    """The record of the verdict on one curve that is held as arrays, with an entry for each run."""
    from sims.analysis.judge import judge as judge_claim  # which needs this module

    columns = {"x": x, "y": y} | ({} if replicate is None else {"replicate": replicate})
    rows = pd.DataFrame({name: np.asarray(values) for name, values in columns.items()})
    layout = Layout() if replicate is None else Layout(replicate="replicate", planned=True)
    asked = {"exponent": () if exponent is None else exponent, "log_power": log_power, "limit": limit}
    claim = Claim.model_validate({"metric": "y", "variable": "x", "rounding": rounding, **asked})
    record = judge_claim(claim, Series(rows, {}, ("x",), layout))[0].record()
    return {name: value for name, value in record.items() if name != "variable"}
