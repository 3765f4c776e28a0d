"""From rows of measurements to a verdict on a predicted rate, with its reason."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rcgdm.errors import InputError
from sims.analysis.curve import Curve, Estimate, plain
from sims.analysis.rule import MIN_REPLICATES, MIN_SIZES, Slopes, decide, margin

Record = dict[str, Any]


def judge(
    x: ArrayLike,
    y: ArrayLike,
    replicate: ArrayLike,
    exponent: float | None,
    *,
    log_power: float = 0.0,
    rounding: float = 0.0,
) -> Record:
    """Judge "the mean of y grows no faster than x^exponent · log(x)^log_power", from one row per run.

    A y that is not finite is a failed run, and one within `rounding` of zero is rounding error.
    Without an exponent the slope is only measured, and the verdict is None unless the rows are unfit.
    The record is ready for JSON. Its `points` and `fit` are of y / log(x)^log_power.
    """
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    ran = np.isfinite(y)
    # A failed run may lack its x too, where x is itself measured.
    least = 1 if log_power else 0
    for size in x[ran & ~(np.isfinite(x) & (x > least))][:1]:
        purpose = "to divide out a power of its logarithm" if log_power else "to fit a rate"
        raise InputError(f"The variable must be finite and above {least} {purpose}, but one is {size:g}.")
    raw = Curve.from_rows(x[ran], y[ran], np.asarray(replicate)[ran])
    curve = Curve(raw.x, raw.y / np.log(raw.x) ** log_power, raw.present)
    signed = bool((raw.y < -rounding).any())
    fits = len(curve.x) > 1 and not signed and bool((raw.mean > rounding).all())
    slopes = Slopes.of(curve) if fits else None

    verdict: str | None
    if len(y) and (np.abs(y) <= rounding).all():
        verdict, reason = "exact", f"Every value is {_nothing(rounding)}, so there is no rate to fit."
    elif obstacle := _obstacle(raw, int((~ran).sum()), rounding):
        verdict, reason = "inconclusive", obstacle
    elif exponent is None:
        verdict, reason = None, "No exponent was predicted, so the slope is measured and not judged."
    else:
        assert slopes is not None
        verdict = str(decide(slopes, exponent))
        reason = _explain(verdict, slopes, curve, exponent)
    return {
        "predicted": None if exponent is None else float(exponent),
        **(_interval(slopes.headline) if slopes else dict.fromkeys(("slope", "low", "high"))),
        "verdict": verdict,
        "reason": reason,
        "margin": None if exponent is None else margin(exponent),
        "log_power": float(log_power),
        "sizes": len(curve.x),
        "replicates": min(curve.counts.tolist(), default=0),
        "failed": int((~ran).sum()),
        "fit": _fit(curve, slopes) if slopes else None,
        "windows": {
            name: _interval(getattr(slopes, name)) for name in ("full", "half", "quarter", "last") if slopes
        },
        "points": _points(curve, with_slopes=fits),
    }


def _obstacle(curve: Curve, failed: int, rounding: float) -> str | None:
    """Why these rows cannot be judged whatever their slope, and what would mend that."""
    if failed:
        return (
            f"{failed} of {failed + curve.counts.sum()} runs failed or have no value: rerun them, or leave "
            "out their sizes whole, as dropping only the failures can pass a slower rate."
        )
    if (curve.y < -rounding).any():
        return "Some values are negative, and a rate bounds a magnitude: judge abs() of the metric."
    if (vanished := curve.x[curve.mean <= rounding]).size:
        return (
            f"The mean is {_nothing(rounding)} at {_sizes(vanished)}, where it has "
            "no logarithm to fit: measure it more finely there, or keep to the other sizes."
        )
    if len(curve.x) < MIN_SIZES:
        return (
            f"A verdict needs {MIN_SIZES} sizes to see a bend, and this has {len(curve.x)}: "
            f"add {MIN_SIZES - len(curve.x)} more."
        )
    if (thin := curve.x[curve.counts < MIN_REPLICATES]).size:
        where = "every size" if len(thin) == len(curve.x) else _sizes(thin)
        return f"A verdict needs {MIN_REPLICATES} replicates at each size: add replicates at {where}."
    if (lone := curve.x[(curve.y > 0).sum(axis=0) < 2]).size:
        return f"All replicates but one are zero at {_sizes(lone)}, so the mean is unsure: add replicates."
    return None


def _explain(verdict: str, slopes: Slopes, curve: Curve, p: float) -> str:
    w = margin(p)
    if verdict == "inconclusive":
        return _remedy(slopes, curve, p)
    return {
        "violated": f"The slope at the largest sizes is {slopes.quarter.value:.3f}, clearly above {p:.3g}: "
        f"not this rate from {curve.x[0]:g} to {curve.x[-1]:g}.",
        "slack": f"The slope stays below {p - w:.3g}: the bound holds, with room to spare.",
        "tight": f"The slope is within {w:.2g} of {p:.3g}.",
        "holds": f"The slope is at most {p + w:.3g}, and may end up below {p - w:.3g}.",
    }[verdict]


def _remedy(slopes: Slopes, curve: Curve, p: float) -> str:
    """What would settle an inconclusive curve: larger sizes if it looks slow, or else more replicates."""
    limit = p + margin(p)
    further = f"extend the sizes to {curve.x[-1] * math.sqrt(curve.x[-1] / curve.x[0]):.2g}"
    if slopes.last.low() > limit:
        return (
            f"The last step has slope {slopes.last.value:.3f}, above {limit:.3g}, which may be the start of "
            f"a floor: {further}."
        )
    # An interval reaches two standard errors up, and chance may raise its middle by nearly two more.
    shortfall = max(float(3.8 * slope.error / room) for slope, room in slopes.allowances(p))
    have = int(curve.counts.min())
    if not shortfall > 0.01:
        return f"The slope is above {limit:.3g} except at the largest sizes, so may yet settle: {further}."
    need = max(2 * have, math.ceil(have * shortfall**2))
    state = "may be" if slopes.headline.low() <= limit else "seems to be"
    return (
        f"At the largest sizes the slope {state} above {limit:.3g}, but is too noisy to tell: "
        f"run about {need} replicates instead of {have}, or {further}."
    )


def _nothing(rounding: float) -> str:
    return f"rounding error (at most {rounding:g})" if rounding else "zero"


def _sizes(x: np.ndarray) -> str:
    listed = ", ".join(f"{size:g}" for size in x[:4]) + (f" and {len(x) - 4} more" if len(x) > 4 else "")
    return f"size {listed}" if len(x) == 1 else f"sizes {listed}"


def _interval(slope: Estimate) -> Record:
    return {"slope": plain(slope.value), "low": plain(slope.low()), "high": plain(slope.high())}


def _fit(curve: Curve, slopes: Slopes) -> Record:
    """The headline fit, as the two ends of its line."""
    weights = curve.slope_weights(1 / 2, at_least=3) if slopes.bent else curve.slope_weights()
    start = np.flatnonzero(weights)[0]
    log_x, log_y = np.log(curve.x[start:]), np.log(curve.mean[start:])
    ends = log_y.mean() + slopes.headline.value * (log_x[[0, -1]] - log_x.mean())
    window = "half" if slopes.bent else "full"
    return {"window": window, "x": plain(curve.x[[start, -1]]), "y": plain(np.exp(ends))}


def _points(curve: Curve, with_slopes: bool) -> Record:
    points: Record = {"x": plain(curve.x), "mean": plain(curve.mean), "low": [], "high": []}
    if len(curve.x):
        log_mean = curve.estimate(np.eye(len(curve.x)))
        with np.errstate(over="ignore"):
            points |= {"low": plain(np.exp(log_mean.low())), "high": plain(np.exp(log_mean.high()))}
    local: Record = {"x": [], "slope": [], "low": [], "high": []}
    if with_slopes:
        middles, steps = curve.local_slopes()
        local = {"x": plain(middles), **_interval(steps)}
    return points | {"replicates": curve.counts.tolist(), "local": local}
