"""One power law in several variables, y ≈ C · x1^a · x2^b."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import orth

from rcgdm.errors import InputError
from sims.analysis.curve import Curve
from sims.analysis.means import Combined, Estimate, Means, plain, polynomial_terms
from sims.analysis.runs import name_point
from sims.analysis.verdict import Record

TOLERANCE = 1.05  # a law describes a table unless it misses a mean by more than this factor, beyond the noise
OWN_RANGE = 1.5  # a variable must move by this factor on its own, or its effect is not told from the others'
MAX_POINTS = 4096


@dataclass(frozen=True)
class PowerLaw:
    """The least-squares plane through the log means, against the logs of the P points' m variables."""

    points: np.ndarray  # (P, m)
    means: Means

    def __post_init__(self) -> None:
        if self.points.shape[1] > 1 and len(self.points) > MAX_POINTS:
            raise InputError(
                f"A joint fit takes at most {MAX_POINTS:,} settings, and this has {len(self.points):,}."
            )

    @cached_property
    def is_separate(self) -> np.ndarray:
        """For each variable, whether it moves enough on its own to have an exponent."""
        return own_ranges(self.points) >= OWN_RANGE

    @cached_property
    def exponent_weights(self) -> np.ndarray:
        """(P, m)."""
        return np.linalg.pinv(polynomial_terms(np.log(self.points), 1), rcond=1e-9)[1:].T

    def exponent(self, j: int) -> Estimate:
        return self.means.estimate(self.exponent_weights[:, j])

    def curve(self, j: int, direction: int = 1) -> Curve:
        """The means against variable j, once the law has moved all others to their geometric means."""
        sizes, place = np.unique(direction * self.points[:, j], return_inverse=True)
        members = place[:, None] == np.arange(len(sizes))  # (P, sizes)
        mass = members.sum(axis=0)
        others = np.log(self.points) - np.log(self.points).mean(axis=0)
        others[:, j] = 0
        weights = members / mass - self.exponent_weights @ (others.T @ members / mass)
        counts = np.where(members, self.means.counts[:, None], self.means.counts.max()).min(axis=0)
        return Curve(direction * sizes, Combined(self.means, weights, counts), mass)

    @cached_property
    def fails(self) -> np.ndarray:
        """Whether the law misses some mean by more than the tolerance, beyond the noise."""
        plane, bowl = (orth(polynomial_terms(np.log(self.points), degree), 1e-9) for degree in (1, 2))
        level = 1 - 0.01 / len(self.points)  # every point gets a chance, so each is asked more strictly
        misses = []
        # The residuals themselves catch a single odd setting. Their smooth part is far less noisy.
        for target in (np.eye(len(self.points)), bowl @ bowl.T):
            miss = self.means.estimate(target - plane @ plane.T)
            misses.append(np.maximum(miss.low(level), -miss.high(level)) > np.log(TOLERANCE))
        return np.any(misses, axis=(0, -1))

    def record(self, names: Sequence[str], flattening: Sequence[str] = ()) -> Record:
        """The law and whether it describes the table, which it does not if a variable's curve flattens."""
        plane, log_mean = orth(polynomial_terms(np.log(self.points), 1), 1e-9), np.log(self.means.mean)
        misses = np.exp(abs(log_mean - log_mean @ plane @ plane.T))
        factor, where = misses.max(), name_point(names, self.points[misses.argmax()])
        miss = f"{factor - 1:.1%}" if factor < 2 else f"a factor of {factor:.3g}"
        power_law, statement = None, f"The largest miss of one power law is {miss}."
        if len(self.points) <= len(names) + 1 or not np.isfinite(self.exponent(0).high()):
            statement = "There are too few settings or replicates to check that it is a power law."
        elif len(names) > 1 and (flattening or self.fails):
            fault = (
                f"it flattens in {' and '.join(flattening)}"
                if flattening
                else f"at {where} it is off by {miss}"
            )
            power_law = False
            statement = f"One power law does not describe the table: {fault}. Its figures are only averages."
        elif len(names) > 1:
            within = "" if factor <= TOLERANCE else ", which the noise may explain"
            power_law, statement = (
                True,
                f"One power law describes the table: its largest miss is {miss}{within}.",
            )
        constant = 1 / len(self.points) - self.exponent_weights @ np.log(self.points).mean(axis=0)
        return {
            "constant": self.means.estimate(constant).interval(np.exp) if self.is_separate.all() else None,
            "exponents": {
                name: self.exponent(j).interval() if self.is_separate[j] else None
                for j, name in enumerate(names)
            },
            "power_law": power_law,
            "misfit": plain(factor - 1),
            "statement": statement,
        }


def own_ranges(points: np.ndarray) -> np.ndarray:
    """The factor by which each column of positive numbers moves, beyond a power law in the others."""
    log_x, ranges = np.log(points), []
    for j, own in enumerate(log_x.T):
        others = orth(polynomial_terms(np.delete(log_x, j, axis=1), 1), 1e-9)
        ranges.append(np.ptp(own - others @ (others.T @ own)))
    return np.exp(ranges)
