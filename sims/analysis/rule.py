"""The one rule that turns a curve's slopes into a verdict. docs/verdicts.md gives its error rates."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sims.analysis.curve import Curve, Estimate

MIN_SIZES = 5
MIN_REPLICATES = 3
ROUNDING = 1e-9  # slopes of a noiseless straight line differ by less than this
PASSING = ("tight", "holds", "slack")


def margin(exponent: float) -> float:
    """How far a slope may be from the prediction, and still count as that rate."""
    return min(0.05, abs(exponent) / 5) if exponent else 0.05


@dataclass(frozen=True)
class Slopes:
    """One slope misjudges a bent curve, so it is fitted over ever smaller tops of the log range."""

    full: Estimate
    half: Estimate
    quarter: Estimate
    last: Estimate
    drift: Estimate  # the quarter's slope less the full fit's
    bent: np.ndarray  # whether the top half differs from the full fit

    @classmethod
    def of(cls, curve: Curve) -> Self:
        full, half = curve.slope_weights(), curve.slope_weights(1 / 2, at_least=3)
        quarter, last = curve.slope_weights(1 / 4), curve.slope_weights(1 / 10)
        bend = curve.estimate(half - full)
        bent = (bend.low(0.99) > ROUNDING) | (bend.high(0.99) < -ROUNDING)
        fits = {"full": full, "half": half, "quarter": quarter, "last": last, "drift": quarter - full}
        return cls(**{name: curve.estimate(weights) for name, weights in fits.items()}, bent=bent)

    @property
    def headline(self) -> Estimate:
        return Estimate(
            np.where(self.bent, self.half.value, self.full.value),
            np.where(self.bent, self.half.error, self.full.error),
            np.where(self.bent, self.half.freedom, self.full.freedom),
        )

    def allowances(self, exponent: float) -> list[tuple[Estimate, float | np.ndarray]]:
        """The slopes that a pass bounds, each with how far above the prediction its interval may reach."""
        w = margin(exponent)
        # On a curve that flattens, the wider fits flatter it, so the quarter is held as tightly as the half.
        flattens = self.drift.low(0.99) > ROUNDING
        return [(self.headline, w), (self.half, 2 * w), (self.quarter, np.where(flattens, 2 * w, 4 * w))]


def decide(slopes: Slopes, exponent: float) -> np.ndarray:
    """The verdict on each stacked curve: the first of these that applies."""
    p, w = exponent, margin(exponent)
    headline, half, quarter = slopes.headline, slopes.half, slopes.quarter
    bounded = np.all([slope.high() <= p + room for slope, room in slopes.allowances(p)], axis=0)
    # A steep start may still be settling on p, so slack must outlast twice the drift seen so far.
    settled = quarter.high() + 2 * np.maximum(slopes.drift.value + slopes.drift.error, 0)
    verdicts = {
        "violated": (quarter.value > p + w) & (np.maximum(half.low(0.998), quarter.low(0.998)) > p + w),
        "inconclusive": ~bounded | (slopes.last.low() > p + w),
        "slack": np.maximum(headline.high(), settled) < p - w,
        "tight": headline.low() >= p - w,
    }
    return np.select(list(verdicts.values()), list(verdicts), default="holds")
