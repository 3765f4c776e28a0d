"""An error that levels off: y = c + Σ A_i · x_i^(p_i), by robust least squares."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from sims.analysis.curve import Curve
from sims.analysis.joint import OWN_RANGE, own_ranges
from sims.analysis.means import Estimate, Scattered, Summarised
from sims.analysis.reasons import on_curve
from sims.analysis.rule import Slopes
from sims.analysis.runs import Sample
from sims.analysis.verdict import Prediction, Verdict

STARTS = np.outer([-1, 1], [0.05, 0.15, 0.35, 0.7, 1.5, 3]).ravel()
SOLVER: dict[str, Any] = {"loss": "huber", "x_scale": "jac", "max_nfev": 200}
HUBER = 2.0  # a mean that is off by more standard deviations than this has less say


class FloorFit:
    """The parameters are c, each A and each p, with every x and y in units of its geometric mean."""

    def __init__(self, sample: Sample) -> None:
        from scipy.optimize import least_squares  # slow to import

        means, self.count = sample.means, sample.points.shape[1]
        self.log_x = np.log(sample.points) - np.log(sample.points).mean(axis=0)
        self.unit = np.exp(np.log(means.mean).mean())
        self.y, freedom = means.mean / self.unit, len(means.mean) - 1 - 2 * self.count
        self.theta, self.reach = self._start(), 1.0
        noise = 0 if isinstance(means, Scattered) else np.nan_to_num(np.median(means.each().error))
        for _ in range(4):  # each fit gives the next a better measure of the noise
            fit = least_squares(self._misses, self.theta, self._jacobian, f_scale=self.reach, **SOLVER)
            spread = 1.48 * np.median(abs(fit.fun)) * np.sqrt(len(self.y) / freedom)
            self.theta, self.reach = fit.x, HUBER * max(spread, noise, 1e-9)
        self.misses = self._misses(self.theta)
        # Near the fit, each parameter is a weighted sum of the log means, as a slope is.
        say = np.minimum(1, self.reach / np.maximum(abs(self.misses), 1e-300))
        jacobian = self._jacobian(self.theta) * np.sqrt(say)[:, None]
        lengths = np.linalg.norm(jacobian, axis=0) + 1e-300
        weights = np.linalg.pinv(jacobian / lengths, rcond=1e-15).T / lengths * np.sqrt(say)[:, None]
        if isinstance(means, Scattered):
            squares = np.sum((self.misses * say) ** 2) / np.mean(say == 1) ** 2
            means = Scattered.about(jacobian / lengths, squares, means.mean, means.counts, self.count == 1)
        linear = means.estimate(weights)
        self.error, self.freedom = linear.error, np.broadcast_to(linear.freedom, len(self.theta))
        self.each = means.each()

    def parameter(self, k: int) -> Estimate:
        return Estimate(self.theta[k], self.error[k], self.freedom[k])

    def terms(self, theta: np.ndarray) -> np.ndarray:
        """(points, variables): each x^p."""
        return np.exp(np.clip(self.log_x * theta[-self.count :], -200, 200))

    @property
    def fails(self) -> bool:
        """Whether it misses by over 5% of the height above the floor, beyond the noise, at many points."""
        height = abs(1 - self.theta[0] / self.y)
        noise = self.each.high(1 - 0.01 / len(self.y)) - self.each.value
        is_off = abs(self.misses) > 0.05 * height + noise + 1e-9
        return bool(is_off.mean() > 1 / 5 or is_off[np.argmin(height)])

    def _misses(self, theta: np.ndarray) -> np.ndarray:
        return (theta[0] + self.terms(theta) @ theta[1 : -self.count]) / self.y - 1

    def _jacobian(self, theta: np.ndarray) -> np.ndarray:
        terms = self.terms(theta)
        by_exponent = terms * self.log_x * theta[1 : -self.count]
        return np.column_stack([np.ones(len(terms)), terms, by_exponent]) / self.y[:, None]

    def _start(self) -> np.ndarray:
        """Given the exponents, the rest is linear. So each exponent is tried in turn at a few values."""

        def solved(exponents: np.ndarray) -> np.ndarray:
            design = np.column_stack([np.ones(len(self.y)), self.terms(exponents)]) / self.y[:, None]
            return np.concatenate([np.linalg.lstsq(design, np.ones(len(self.y)))[0], exponents])

        theta = solved(np.full(self.count, -0.5))
        for _, j in itertools.product(range(2), range(self.count)):
            trials = (solved(np.where(np.arange(self.count) == j, p, theta[-self.count :])) for p in STARTS)
            theta = min(trials, key=lambda trial: abs(self._misses(trial)).sum())
        return theta


def judge_above_floor(sample: Sample, predictions: list[Prediction]) -> list[Verdict]:
    needed, obstacle = 2 * len(predictions) + 3, None
    if len(sample.points) < needed:
        obstacle = f"This fit with a floor needs {needed} settings: add {needed - len(sample.points)} more."
    elif sample.has_logarithms and (own_ranges(sample.points) < OWN_RANGE).any():
        obstacle = "A variable hardly moves on its own, so it has no exponent: sweep each alone."
    fit = FloorFit(sample) if sample.has_logarithms and not obstacle else None
    return [_on_term(fit, sample, j, prediction, obstacle) for j, prediction in enumerate(predictions)]


def _on_term(
    fit: FloorFit | None, sample: Sample, j: int, prediction: Prediction, obstacle: str | None
) -> Verdict:
    """The curve is what the floor and the other terms leave of the means."""
    sizes, place = np.unique(prediction.direction * sample.points[:, j], return_inverse=True)
    members, left, error = np.bincount(place), sample.means.mean, np.full(len(place), np.nan)
    if fit:
        others = np.delete(fit.terms(fit.theta) * fit.theta[1 : -fit.count], j, axis=1).sum(axis=1)
        left = np.sign(fit.theta[1 + j]) * (left - fit.unit * (fit.theta[0] + others))
        error = sample.means.mean * fit.each.error
    mean, counts = np.bincount(place, left) / members, np.bincount(place, sample.means.counts) // members
    with np.errstate(all="ignore"):
        error = np.sqrt(np.bincount(place, error**2)) / members / abs(mean)
    curve = Curve(prediction.direction * sizes, Summarised(mean, error, counts.astype(int)))
    if not fit:
        return on_curve(curve, sample, prediction, obstacle or "There is no floor to fit.")
    exponent = fit.parameter(1 + fit.count + j)
    if not (mean > 0).any() or not exponent.error < abs(exponent.value) / 2 or np.ptp(mean) < 1e-9 * fit.unit:
        obstacle = f"The term in {prediction.variable} cannot be told from the floor: widen its range."
    slopes = Slopes.straight(exponent.times(prediction.direction))
    verdict = on_curve(curve, sample, prediction, obstacle, slopes)
    if fit.fails and verdict.slopes:
        reason = "A floor and powers do not describe the table, so this exponent is only an average."
        verdict = replace(verdict, verdict=verdict.verdict and "inconclusive", reason=reason)
    return replace(verdict, floor=fit.parameter(0).times(fit.unit))
