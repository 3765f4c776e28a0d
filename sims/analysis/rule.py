"""The one rule that turns a curve's slopes into a verdict. benchmarks/calibration.md has its error rates."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sims.analysis.curve import Curve
from sims.analysis.means import Estimate

MIN_SIZES = 5
ROUNDING = 1e-9  # slopes of a noiseless straight line differ by less than this
LEEWAY = 1 / 2  # the share of the margin by which a curve that starts fast may end slower than predicted
FAR = 6  # a curve that is faster by so many margins will not settle on the prediction unseen
PASSING = ("tight", "holds", "slack")


def margin(exponent: float) -> float:
    """How far a slope may be from the prediction, and still count as that rate."""
    return min(0.05, abs(exponent) / 5) if exponent else 0.05


@dataclass(frozen=True)
class Ending:
    """How a curve ends, set against a parabola in log-log, whose local slope drifts steadily."""

    step: Estimate  # the slope of the last step
    steady_step: Estimate  # the same, read off the parabola, which is far less noisy
    curves_up: np.ndarray  # whether the parabola flattens
    ends_above: np.ndarray  # whether the last step is flatter than the parabola's
    levels_off: np.ndarray  # whether the last quarter is steeper than the parabola's, so a drift has ended

    @classmethod
    def of(cls, curve: Curve) -> Self:
        steady_step = curve.on_parabola(curve.last_slope_weights(2))
        # The last step may be very short, so its departure from the parabola is measured over the last tenth.
        tenth, quarter = curve.slope_weights(1 / 10), curve.slope_weights(1 / 4)
        departure, estimate = tenth - curve.on_parabola(tenth), curve.means.estimate
        return cls(
            step=estimate(steady_step + departure),
            steady_step=estimate(steady_step),
            curves_up=estimate(curve.curvature_weights()).low() > ROUNDING,
            ends_above=estimate(departure).low(0.9) > ROUNDING,
            levels_off=estimate(quarter - curve.on_parabola(quarter)).high(0.99) < -ROUNDING,
        )


@dataclass(frozen=True)
class Slopes:
    """One slope misjudges a bent curve, so it is fitted over ever smaller tops of the log range."""

    full: Estimate
    half: Estimate
    quarter: Estimate
    last: Estimate
    drift: Estimate  # the quarter's slope less the full fit's
    bent: np.ndarray  # whether the top half differs from the full fit
    ending: Ending

    @classmethod
    def of(cls, curve: Curve) -> Self:
        full, half = curve.slope_weights(), curve.slope_weights(1 / 2, at_least=3)
        quarter, last = curve.slope_weights(1 / 4), curve.slope_weights(1 / 10)
        bend = curve.means.estimate(half - full)
        bent = (bend.low(0.99) > ROUNDING) | (bend.high(0.99) < -ROUNDING)
        fits = {"full": full, "half": half, "quarter": quarter, "last": last, "drift": quarter - full}
        slopes = {name: curve.means.estimate(weights) for name, weights in fits.items()}
        return cls(**slopes, bent=bent, ending=Ending.of(curve))

    @classmethod
    def straight(cls, slope: Estimate) -> Self:
        """Those of a curve that is taken to be a power law, as the term above a floor is."""
        no = np.asarray(False)
        return cls(slope, slope, slope, slope, slope.times(0), no, Ending(slope, slope, no, no, no))

    @property
    def flattens(self) -> bool:
        """Whether a falling curve has lost much of its slope, and has not settled on another."""
        fall, ending = -self.full.value, self.ending
        by_windows = self.drift.low(0.99) > ROUNDING and self.drift.value > fall / 5
        by_parabola = ending.curves_up and ending.steady_step.value + fall > fall / 5
        goes_on = not ending.levels_off or self.quarter.value > 0.9 * self.half.value
        return bool(fall > 0 and (by_windows or by_parabola) and (goes_on or -self.quarter.value < fall / 4))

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

    def may_drift_through(self, exponent: float, leeway: float) -> np.ndarray:
        """Whether a fast start may hide an end that is slower than predicted by `leeway` margins or more.

        Fits over a window cannot see that, as the fast and the slow parts average to the prediction.
        """
        w, ending = margin(exponent), self.ending
        limit = exponent + leeway * w - ROUNDING
        starts_fast = ending.curves_up | (self.full.high() < exponent - w / 4)
        # Three ways to show that the end is fast enough: by itself, by a steady drift, or by having settled.
        by_itself = ending.step.high(0.98) < limit
        by_drift = (ending.steady_step.high(0.98) < limit) & ~ending.ends_above
        last_fits = np.max([self.half.high(), self.quarter.value, ending.step.low(0.8)], axis=0)
        return starts_fast & ~(by_itself | by_drift | (ending.levels_off & (last_fits < limit)))


def decide(slopes: Slopes, exponent: float, leeway: float = LEEWAY) -> np.ndarray:
    """The verdict on each stacked curve: the first of these that applies."""
    p, w = exponent, margin(exponent)
    headline, half, quarter = slopes.headline, slopes.half, slopes.quarter
    bounded = np.all([slope.high() <= p + room for slope, room in slopes.allowances(p)], axis=0)
    # A steep start may still be settling on p, so slack must outlast twice the drift seen so far.
    settled = quarter.high() + 2 * np.maximum(slopes.drift.value + slopes.drift.error, 0)
    # That asks too much of a noisy last step, where the curve is straight and many margins faster.
    far_faster = ~slopes.ending.curves_up & (np.maximum(half.high(), quarter.value) < p - FAR * w)
    verdicts = {
        "violated": (quarter.value > p + w) & (np.maximum(half.low(0.998), quarter.low(0.998)) > p + w),
        "inconclusive": ~bounded | (slopes.last.low() > p + w) | slopes.may_drift_through(p, leeway),
        "slack": (headline.high() < p - w) & ((settled < p - w) | far_faster),
        "tight": headline.low() >= p - w,
    }
    return np.select(list(verdicts.values()), list(verdicts), default="holds")
