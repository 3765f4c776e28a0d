"""The verdict on one curve, with its reason, and what would settle an inconclusive one."""

import math

from sims.analysis.curve import Curve
from sims.analysis.rule import MIN_SIZES, PASSING, Slopes, decide, margin
from sims.analysis.runs import Sample
from sims.analysis.verdict import Prediction, Verdict
from sims.tables.sweeps import MIN_RANGE

# An interval reaches two standard errors up, and chance may raise its middle by nearly two more.
REACH = 3.8


def on_curve(
    curve: Curve,
    sample: Sample,
    prediction: Prediction,
    obstacle: str | None = None,
    slopes: Slopes | None = None,
) -> Verdict:
    """The curve was drawn from `sample`. With an `obstacle` it gets no slopes, and else these or its own."""
    has_slopes = sample.has_logarithms and len(curve.x) > 1 and not obstacle
    slopes = (slopes or Slopes.of(curve)) if has_slopes else None
    if sample.is_exact:
        nothing = f"Every value is {sample.nothing}, so there is no rate to fit."
        return Verdict(prediction, "exact", nothing, sample, curve)
    if obstacle := sample.unfit_values() or obstacle or too_few_sizes(curve) or sample.unknown_noise():
        is_measured = prediction.exponent is None and slopes and not sample.unfit_values()
        return Verdict(prediction, None if is_measured else "inconclusive", obstacle, sample, curve, slopes)
    assert slopes is not None
    verdict, reason = None, "No exponent was predicted, so the slope is measured and not judged."
    limit = -math.inf
    if prediction.exponent is not None:
        verdict = str(decide(slopes, prediction.direction * prediction.exponent, prediction.leeway))
        reason = Explanation(curve, slopes, prediction.exponent, prediction.leeway, sample).of(verdict)
        limit = prediction.direction * prediction.exponent + margin(prediction.exponent)
    # A bound's quotient, or a curve that ends fast enough, may only be settling on the prediction.
    may_settle = prediction.claim.bound or verdict in PASSING or slopes.quarter.value <= limit
    flattens = slopes.flattens and not may_settle
    if flattens or (curve.is_exponential and not prediction.claim.floor):
        shape = "flattens" if flattens else "steepens, as an exponential does"
        whole, end = curve.direction * slopes.full.value, curve.direction * slopes.quarter.value
        bend = f"It is no power law: it {shape}, with slope {whole:z.3g} overall and {end:z.3g} at the end."
        reason = f"{reason} {bend}" if verdict else bend
        if not verdict and not flattens:
            slopes = None  # any one slope would only tell where the sweep happened to stop
    return Verdict(prediction, verdict, reason, sample, curve, slopes, flattens)


def too_few_sizes(curve: Curve) -> str | None:
    """Why these sizes cannot show a rate, if they cannot."""
    x = curve.x
    if len(x) > 1 and x.max() < MIN_RANGE * x.min():
        return (
            f"The sizes run only from {x.min():g} to {x.max():g}, which is too narrow to tell one rate from "
            f"another: let the largest be at least {MIN_RANGE} times the smallest, and better 100 times."
        )
    if len(x) < MIN_SIZES:
        return (
            f"A verdict needs {MIN_SIZES} sizes to see a bend, and this has {len(x)}: "
            f"add {MIN_SIZES - len(x)} more."
        )
    return None


class Explanation:
    """The rule works on slopes towards the limit. These sentences quote them against x, as the user does."""

    def __init__(self, curve: Curve, slopes: Slopes, exponent: float, leeway: float, sample: Sample) -> None:
        self.has_replicates = sample.rests_on != "scatter"
        self.curve, self.slopes, self.sign = curve, slopes, curve.direction
        self.leeway = leeway * margin(exponent)
        self.p, self.w = self.sign * exponent, margin(exponent)
        self.end, self.worse, self.better, self.at_worst = (
            ("largest", "above", "below", "at most")
            if self.sign > 0
            else ("smallest", "below", "above", "at least")
        )

    def of(self, verdict: str) -> str:
        p, w, x, shown = self.p, self.w, self.curve.x, self._shown
        if verdict == "inconclusive":
            return self._remedy()
        return {
            "violated": f"The slope at the {self.end} sizes is {self.sign * self.slopes.quarter.value:z.3f}, "
            f"clearly {self.worse} {shown(p)}: not this rate from {x[0]:g} to {x[-1]:g}.",
            "slack": f"The slope stays {self.better} {shown(p - w)}: the bound holds, with room to spare.",
            "tight": f"The slope is within {w:.2g} of {shown(p)}.",
            "holds": f"The slope is {self.at_worst} {shown(p + w)}, "
            f"and may end up {self.better} {shown(p - w)}.",
        }[verdict]

    def _remedy(self) -> str:
        """What would settle the curve: a wider range if it looks slow, or else more replicates."""
        slopes, p, w, x = self.slopes, self.p, self.w, self.curve.x
        too_slow = f"{self.worse} {self._shown(p + w)}"
        further = f"extend the sizes to {float(f'{x[-1] * math.sqrt(x[-1] / x[0]):.2g}'):g}"
        if slopes.last.low() > p + w:
            return (
                f"The last step has slope {self.sign * slopes.last.value:z.3f}, {too_slow}, "
                f"which may be the start of a floor: {further}."
            )
        allowances = slopes.allowances(p)
        if all(slope.high() <= p + room for slope, room in allowances):
            return self._drift_remedy(further)
        shortfall = max(float(REACH * slope.error / room) for slope, room in allowances)
        headline = slopes.headline
        # More replicates cannot bring a narrow interval back inside the margin.
        clear_miss = headline.low() > p + w and headline.high() - headline.value < w
        if clear_miss and slopes.quarter.value > p + w:
            low, high = sorted(self.sign * float(end) for end in (headline.low(), headline.high()))
            return (
                f"The slope is steadily {too_slow}, between {low:z.3f} and {high:z.3f}, so this is a miss "
                f"and not noise. It is too small to rule out a logarithm or a slow approach: {further}."
            )
        if clear_miss or not shortfall > 0.01:
            return f"The slope is {too_slow} except at the {self.end} sizes, so may yet settle: {further}."
        noise = "is too noisy" if self.has_replicates else "the sizes scatter too much"
        state = "may be" if headline.low() <= p + w else "seems to be"
        return (
            f"At the {self.end} sizes the slope {state} {too_slow}, but {noise} to tell: "
            f"{self._more_replicates(shortfall)}, or {further}."
        )

    def _drift_remedy(self, further: str) -> str:
        ending, limit = self.slopes.ending, self.p + self.leeway
        step = ending.step if ending.ends_above or ending.levels_off else ending.steady_step
        low, high = sorted(self.sign * float(end) for end in (step.low(), step.high()))
        state = (
            f"The curve starts faster than predicted, and may be drifting through {self._shown(self.p)} "
            f"rather than settling on it. Its last step has a slope between {low:z.3f} and {high:z.3f}, "
            f"which is not clearly {self.better} {self._shown(limit)}"
        )
        if step.low() > self.p:
            return f"{state}: {further}."
        room = max(limit - float(step.value), self.leeway)
        return f"{state}: {self._more_replicates(REACH * float(step.error) / room)}, or {further}."

    def _more_replicates(self, shortfall: float) -> str:
        """`shortfall` is the factor by which the intervals must shrink."""
        if not self.has_replicates:
            return "leave out any sizes that are too coarse, use several seeds if the method is random"
        have = int(self.curve.means.counts.min())
        return f"run about {max(2 * have, math.ceil(have * shortfall**2))} replicates instead of {have}"

    def _shown(self, slope: float) -> str:
        return f"{self.sign * slope:z.3g}"
