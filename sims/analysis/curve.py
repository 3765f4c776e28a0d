"""A measured curve, and the weights that turn its log means into slopes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sims.analysis.means import Estimate, Means, polynomial_terms

MAX_STEPS = 24


@dataclass(frozen=True)
class Curve:
    """A metric at K sizes, in order towards the limit that the claim is about.

    Slopes are taken against `progress`, so that a larger slope is always the worse one.
    """

    x: np.ndarray  # (K,), increasing, or decreasing if the limit is 0
    means: Means
    mass: np.ndarray | None = None  # (K,), the weight of each size in a least-squares fit

    @property
    def direction(self) -> int:
        return -1 if len(self.x) > 1 and self.x[-1] < self.x[0] else 1

    @cached_property
    def progress(self) -> np.ndarray:
        """log x, or log(1/x) if the limit is 0."""
        return self.direction * np.log(self.x)

    @property
    def is_exponential(self) -> bool:
        """Whether it is far from straight on log-log axes, and much nearer to it on semi-log ones."""
        with np.errstate(all="ignore"):
            axes = [np.log(self.means.mean), self.progress, np.exp(self.progress - self.progress[-1])]
            log_log, semi_log = np.std(axes[0]) ** 2 * (1 - np.corrcoef(axes)[0, 1:] ** 2)
        return bool(log_log > max(0.1**2, 5 * semi_log))

    def slope_weights(self, share: float = 1.0, at_least: int = 2) -> np.ndarray:
        """The weights that give the least-squares slope over the last `share` of the log range."""
        t = self.progress
        depth = (t[-1] - t) / (t[-1] - t[0])
        # Sizes may bunch at the end, so the window widens until it spans half of what was asked.
        return self.last_slope_weights(
            max(at_least, np.sum(depth <= share + 1e-9), np.sum(depth < share / 2) + 1)
        )

    def last_slope_weights(self, count: int) -> np.ndarray:
        """The weights that give the least-squares slope over the last `count` sizes."""
        t = self.progress[-count:]
        mass = np.ones(len(t)) if self.mass is None else self.mass[-count:]
        centred = t - np.average(t, weights=mass)
        return np.concatenate([np.zeros(len(self.x) - len(t)), mass * centred / (mass @ centred**2)])

    def curvature_weights(self) -> np.ndarray:
        """The weights that give the leading coefficient of the parabola through the log means."""
        return self._parabola[1][-1]

    def on_parabola(self, weights: np.ndarray) -> np.ndarray:
        """The weights that give the same sum, taken of that parabola in place of the log means."""
        design, inverse = self._parabola
        return weights @ design @ inverse

    def local_slopes(self) -> tuple[np.ndarray, Estimate]:
        """The geometric middle of each step, and its slope against log x. Very short steps are joined."""
        t, ends = self.progress, [len(self.x) - 1]
        while (start := np.searchsorted(t - t[ends[0]], (t[0] - t[-1]) / MAX_STEPS, "right") - 1) >= 0:
            ends.insert(0, int(start))
        ends[0] = 0
        log_x, picks = np.log(self.x[ends]), np.arange(len(t))[:, None] == ends
        return np.exp((log_x[1:] + log_x[:-1]) / 2), self.means.estimate(
            np.diff(1.0 * picks) / np.diff(log_x)
        )

    @cached_property
    def _parabola(self) -> tuple[np.ndarray, np.ndarray]:
        design = polynomial_terms(self.progress[:, None], 2)
        return design, np.linalg.pinv(design)
