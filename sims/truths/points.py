"""Expectations under P_a, from latents that are weighted by N(a − f̂(Az); 0, ν²): a pool's, or a grid's."""

from dataclasses import dataclass

import numpy as np

from rcgdm.arrays import Array
from rcgdm.cached import cached_property
from rcgdm.data import Reward
from sims.truths.means import Mean, error_of_sum
from sims.truths.truth import Conditioned
from sims.worlds.world import World

UNRESOLVED = "the target's law is too narrow for the grid: raise pool or nu, or lower a"
BEYOND = "the target's law reaches beyond the grid: lower a"


@dataclass(frozen=True)
class Points:
    z: Array  # (R, n, d)
    predicted: Array  # (R, n): f̂
    rewards: Array  # (R, n): g*
    prior: Array  # (R, n): how much of the latent law each point stands for
    weights: Array  # (R, n): how much of P_a, summing to 1
    on_grid: bool = False

    @cached_property
    def by_reward(self) -> Array:
        return self.rewards.argsort(axis=1)

    def mean(self, values: Array) -> Mean:
        return Mean(values, self.weights, self.on_grid)


def effective_size(weights: Array) -> Array:
    return 1 / np.vecdot(weights, weights)


class PointTruth:
    def __init__(self, world: World, fitted: Reward, unconditioned: Points) -> None:
        self.world, self.fitted, self.unconditioned = world, fitted, unconditioned

    def mean_reward(self, masses: Array) -> Mean:
        """E g* under a law's masses at the nodes."""
        return Mean(self.unconditioned.rewards, masses.reshape(len(masses), -1), on_grid=True)

    @cached_property
    def labelled_error(self) -> Mean:
        """f̂'s mean squared error under the labelled designs' law."""
        world, points = self.world, self.unconditioned
        if world.coverage == 1:
            return points.mean((points.predicted - points.rewards) ** 2)
        z = points.z @ world.squeeze
        return points.mean((self.fitted(world.embed(z)) - world.g(z)) ** 2)

    def expectations(self, points: Points, failures: dict[str, Array]) -> Conditioned:
        errors, labelled = points.predicted - points.rewards, self.labelled_error
        shifted, terms = points.mean(errors**2), chi2_terms(points, self.world)
        ratio, total = shifted.value / labelled.value, terms.sum(axis=1)
        influence = terms - 2 * total[:, None] * points.weights  # the weights' sum is estimated too
        chi2_se = error_of_sum(influence - influence.mean(axis=1, keepdims=True), points.on_grid)
        # A sum that a few random points carry estimates nothing, but a few nodes integrate a narrow peak.
        fewest = 4 if points.on_grid else 20
        withheld = np.where(effective_size(terms / total[:, None]) < fewest, np.nan, 0)
        return Conditioned(
            predicted=points.mean(points.predicted),
            reward=points.mean(points.rewards),
            error=points.mean(np.abs(errors)),
            second_moment=points.z.mT @ (points.weights[..., None] * points.z),
            extras={
                "chi2": total - 1 + withheld,
                "chi2_se": chi2_se + withheld,
                "mse_ratio": ratio,
                "mse_ratio_se": np.hypot(shifted.se, ratio * labelled.se) / labelled.value,
                "ess": effective_size(points.weights),
            },
            failures=failures,
        )


def chi2_terms(points: Points, world: World) -> Array:
    """(R, n) terms that sum to 1 + χ²(P_a ‖ labelled law), which is infinite if P_a leaves its support."""
    terms = np.divide(points.weights**2, points.prior, np.zeros_like(points.weights), where=points.prior > 0)
    if world.coverage == 1:
        return terms
    unsqueezed = points.z @ np.linalg.inv(world.squeeze)
    log_gap = world.latent.log_density(points.z) - world.latent.log_density(unsqueezed)
    return np.where(terms > 0, terms * np.sqrt(world.coverage) * np.exp(log_gap), 0)
