"""The scale on which an outcome is modelled: as measured, logarithmic, or between two ends.

Inside the model an outcome is a *score*: warped, standardised, and greater where it is better.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy.special

from rcgdm.arrays import Array
from rcgdm.design.columns import LARGEST

Z95 = 1.96
NORMAL_QUANTILES = scipy.special.ndtri((np.arange(100) + 0.5) / 100)
DEAD_SHARE = 0.1  # of the rows, at the worst end, from which a floor is worth trying
FEWEST_LIVE = 6
LOGIT_MARGINS = 0.25, 0.08  # of the range: from the worst and from the best row to the poles


@dataclass(frozen=True)
class Warp:
    """log(y − below) − log(above − y), where a pole that is None drops its term, and no pole leaves y.

    Outside `low` to `high` it goes on as a straight line, since nothing is known of the curve there:
    the inverse of a logarithm would promise rewards that explode, and that of a logit a ceiling.
    """

    below: float | None = None
    above: float | None = None
    low: float = -LARGEST
    high: float = LARGEST

    @property
    def name(self) -> str:
        return ("linear", "log", "logit")[(self.below is not None) + (self.above is not None)]

    def __call__(self, y: Array) -> Array:
        if self.name == "linear":
            return y
        inside = np.clip(y, self.low, self.high)
        return self._curve(inside) + (y - inside) * self._slope_beyond(inside)

    def inverse(self, z: Array) -> Array:
        if self.name == "linear":
            return z
        inside = np.clip(z, *self._curve(np.array([self.low, self.high])))
        if self.below is not None and self.above is not None:
            y = self.below + (self.above - self.below) * scipy.special.expit(inside)
        elif self.below is not None:
            y = self.below + np.exp(inside)
        else:
            y = self.above - np.exp(-inside)
        return y + (z - inside) / self._slope_beyond(y)

    def _curve(self, y: Array) -> Array:
        rising = np.zeros_like(y) if self.below is None else np.log(y - self.below)
        return rising if self.above is None else rising - np.log(self.above - y)

    def _slope_beyond(self, end: Array) -> Array:
        """The curve's slope at its end, taken a third of the way back to its mean slope."""
        local = sum(1 / np.abs(end - pole) for pole in (self.below, self.above) if pole is not None)
        mean = np.ptp(self._curve(np.array([self.low, self.high]))) / (self.high - self.low)
        return local ** (2 / 3) * mean ** (1 / 3)


@dataclass(frozen=True)
class Floor:
    """Outcomes at `threshold` or worse are all alike dead, and differ only by noise."""

    threshold: float
    mean: float
    std: float


@dataclass(frozen=True)
class Scale:
    """score = (warp(outcome) − origin) / unit."""

    origin: float = 0.0
    unit: float = 1.0  # negative to minimise
    warp: Warp = Warp()
    floor: Floor | None = None
    limits: tuple[float, float] = (-LARGEST, LARGEST)  # that no prediction passes
    folds: bool = False  # whether a size that would pass 0 rises again, as an absolute difference does

    @classmethod
    def fit(cls, y: Array, direction: float, warp: Warp, floor: Floor | None = None) -> "Scale":
        worst = direction * floor.threshold if floor else -np.inf
        warped = warp(direction * np.maximum(direction * y, worst))
        limits = possible_range(y)
        # Rows that pile up at 0 show that the outcome stays there.
        folds = bool(limits[int(direction > 0)] == 0 and np.mean(np.abs(y) <= 0.01 * np.ptp(y)) < DEAD_SHARE)
        return cls(float(warped.mean()), direction * float(warped.std()), warp, floor, limits, folds)

    @property
    def lowest_score(self) -> float | None:
        return float(self.score(self.floor.threshold)) if self.floor else None

    @property
    def stretches_the_best(self) -> bool:
        """Whether one step of the score is worth ever more of the outcome towards the better end."""
        return self.warp.name == "log" and (self.warp.below is not None) == (self.unit > 0)

    def score(self, y: Array | float) -> Array:
        return (self.warp(np.asarray(y, dtype=float)) - self.origin) / self.unit

    def labels(self, y: Array) -> Array:
        """The scores to learn from, which go no lower than the floor."""
        return self.score(y).clip(self.lowest_score, np.inf)

    def unbounded(self, score: Array | float) -> Array:
        return self.warp.inverse(self.origin + self.unit * np.asarray(score))

    def outcome(self, score: Array | float) -> Array:
        return np.clip(self.unbounded(score), *self.limits)

    def summary(self, mean: Array, std: Array) -> tuple[Array, Array]:
        """The mean outcome of Gaussian scores, and an uncertainty of which ±1.96 hold 95% of the outcomes."""
        if self.warp.name == "linear":
            width = abs(self.unit) * std
            if not self.folds:
                return self.outcome(mean), width
            size = np.abs(self.unbounded(mean)[:, None] + width[:, None] * NORMAL_QUANTILES).mean(axis=1)
            return np.clip(-np.sign(self.unit) * size, *self.limits), width
        means, widths = [], []
        for part in np.array_split(np.arange(len(mean)), 1 + len(mean) // 4096):
            scores = mean[part, None] + std[part, None] * NORMAL_QUANTILES
            outcomes = self.outcome(scores)
            if self.floor:
                outcomes = np.where(scores < self.lowest_score, self.floor.mean, outcomes)
            means.append(outcomes.mean(axis=1))
            widths.append(np.quantile(np.abs(outcomes - means[-1][:, None]), 0.955, axis=1) / Z95)
        return np.concatenate(means), np.hypot(np.concatenate(widths), self.floor.std if self.floor else 0)

    def describe(self) -> str:
        dead = f", with {self.floor.threshold:.3g} or worse counted as dead" if self.floor else ""
        return f"a {self.warp.name} scale{dead}"


def possible_range(y: Array) -> tuple[float, float]:
    """What the rows suggest: the sign that all of them have, a share's full value, or else one range more."""
    low, high = float(y.min()), float(y.max())
    if len(np.unique(y)) == 2:  # a pass or a fail, of which the chance is predicted
        return low, high
    span = high - low
    least, most = low - span, high + span
    # Noise may take a measurement a little past 0, or past 100.
    if high <= 0.05 * span:
        return least, min(most, max(high, 0.0))
    if low < -0.05 * span:
        return least, most
    full = next((max(whole, high) for whole in (1.0, 100.0) if whole / 2 <= high <= 1.05 * whole), most)
    return max(least, min(low, 0.0)), min(most, full)


def plausible_scales(y: Array, direction: float) -> list[Scale]:
    """The scales that the histogram suggests, the linear one first. `direction` is −1 to minimise."""
    scales = [Scale.fit(y, direction, Warp())]
    if len(np.unique(y)) == 2:  # every scale fits two values alike
        return scales
    for warp, floor in _warps(direction * y):
        if direction < 0:
            below, above = (None if pole is None else -pole for pole in (warp.above, warp.below))
            warp = Warp(below, above, -warp.high, -warp.low)
            floor = floor and replace(floor, threshold=-floor.threshold, mean=-floor.mean)
        scales.append(Scale.fit(y, direction, warp, floor))
    return scales


def _warps(y: Array) -> Iterator[tuple[Warp, Floor | None]]:
    """For outcomes of which more is better."""
    worst, best = float(y.min()), float(y.max())
    span = best - worst

    def floor_at(threshold: float) -> Floor | None:
        dead = y[y <= threshold]
        enough = len(dead) >= DEAD_SHARE * len(y) and len(y) - len(dead) >= FEWEST_LIVE
        return Floor(threshold, float(dead.mean()), float(dead.std())) if enough else None

    # Sizes that crowd near zero. Exact zeros count as half of the least size that was measured.
    sizes = np.abs(y)
    skewed = np.median(sizes) - sizes.min() < 0.4 * span and sizes.max() > 3 * sizes.min()
    if worst * best >= 0 and skewed:
        least = float(sizes[sizes > 0].min())
        offset, nearest = (least / 2, 0.0) if sizes.min() == 0 else (0.0, least / 1e6)
        if best > 0:
            yield Warp(-offset, None, worst, best), floor_at(worst)
        else:
            yield Warp(None, offset, worst, -nearest), floor_at(worst)

    background = float(np.median(y[y <= worst + 0.1 * span]))
    if np.median(y) > background + 0.01 * span:
        # Yields and conversions level off at both ends.
        if floor := floor_at(worst + 0.02 * span):
            yield Warp(worst - LOGIT_MARGINS[0] * span, best + LOGIT_MARGINS[1] * span, worst, best), floor
        return
    # On a mostly dead landscape, the faint signals just above the noise tell much about the strong ones.
    for share in (0.001, 0.004, 0.016, 0.064):
        threshold = background + share * span
        if floor := floor_at(threshold):
            yield Warp(background, None, threshold, best), floor
