"""What is measured. SubOpt = E0 + E1 + E2 + E3, and E2 = e2_stop + e2_solver + e2_learn."""

import json
from dataclasses import dataclass

import numpy as np

from rcgdm.arrays import Array, apply, trace
from rcgdm.data import Labels, LinearReward, Preferences
from rcgdm.laws import Gaussian, Law, Samples
from rcgdm.scores.interface import Score
from sims.lab.closed_forms import expected_reward, off_support_moments
from sims.lab.means import Mean
from sims.lab.truth import Conditioned
from sims.worlds.world import World

_ESTIMATES = "off_support subopt e0 e1 e2 e3 E1 E2 e2_stop e2_solver e2_learn chi2 mse_ratio".split()  # noqa: SIM905
COLUMNS = [
    *_ESTIMATES,
    *(f"{name}_se" for name in _ESTIMATES),
    "angle",
    "shift",
    "ess",
    "variance",
    "true_variance",
]


@dataclass(frozen=True)
class Laws:
    """From the truth to what was generated, one source of error at a time."""

    target: Conditioned  # P_a
    stopped: Law  # the true law at t0
    solved: Law  # the true score through the sampler
    generated: Law  # P̂_a


def on_support_reward(law: Law, world: World) -> Mean:
    """E g*"""
    if isinstance(law, Samples):
        return Mean(world.g(law.x @ world.A), law.weights)
    return Mean(world.g(apply(law.V, law.mean)[:, None] @ world.A))


def _generated(law: Law, world: World) -> tuple[Mean, Mean, Mean]:
    """E f*, E‖x⊥‖ and E h*."""
    if isinstance(law, Gaussian):
        assert isinstance(world.g, LinearReward)
        distance, square = off_support_moments(law, world)
        reward = expected_reward(law, world, world.g.theta)
        return Mean.exact(reward), Mean.exact(distance), Mean.exact(world.penalty * square)
    away, weights = world.off_support(law.x), law.weights
    square = np.vecdot(away, away)
    return (
        Mean(world.reward(law.x), weights),
        Mean(square**0.5, weights),
        Mean(world.penalty * square, weights),
    )


def errors(a: float, laws: Laws, world: World) -> dict[str, Array]:
    target, chain = laws.target, (laws.stopped, laws.solved, laws.generated)
    distinct = {id(law): law for law in chain}  # the true score's laws may coincide
    rewards = {key: on_support_reward(law, world) for key, law in distinct.items()}
    stopped, solved, generated = (rewards[id(law)] for law in chain)
    reward, distance, penalty = _generated(laws.generated, world)
    E2, E2_se = target.reward.minus(generated)
    estimates = {
        "off_support": distance.estimate(),
        "subopt": (a - reward.value, reward.se),
        "e0": (a - target.predicted.value, target.predicted.se),
        "e1": target.error.estimate(),
        "e2": (np.abs(E2), E2_se),
        "e3": penalty.estimate(),
        "E1": target.predicted.minus(target.reward),
        "E2": (E2, E2_se),
        "e2_stop": target.reward.minus(stopped),
        "e2_solver": stopped.minus(solved),
        "e2_learn": solved.minus(generated),
    }
    values = {name: value for name, (value, _) in estimates.items()}
    return values | {f"{name}_se": se for name, (_, se) in estimates.items()} | target.extras


def subspace_angle(score: Score, world: World) -> Array:
    """‖VVᵀ − AAᵀ‖²_F, in a form that does not cancel. A score with no subspace has no angle."""
    V = getattr(score, "V", None)
    if V is None:
        return np.full(len(world.streams), np.nan)
    return 2 * np.sum(world.off_support(V[..., : world.d].mT) ** 2, axis=(1, 2))


def shift(target: Conditioned, labels: Labels | Preferences, lam: float, world: World) -> Array:
    """Tr(Σ̂_λ⁻¹ E[xxᵀ]), in the world's frame, where neither matrix is singular."""
    root = labels.design_root @ world.frame
    covariance = (root.mT @ root + lam * np.eye(root.shape[-1])) / labels.n
    return trace(np.linalg.solve(covariance, target.second_moment))


def on_support_variance(law: Law, world: World) -> Array:
    """Tr Cov(Aᵀx), on which a solver's order shows."""
    if isinstance(law, Gaussian):
        overlap = world.A.mT @ law.V
        return trace(overlap @ law.cov @ overlap.mT) + law.floor * (world.d - trace(overlap @ overlap.mT))
    z = law.x @ world.A
    weights = np.full(z.shape[:2], 1 / z.shape[1]) if law.weights is None else law.weights
    z = z - weights[:, None] @ z
    return np.vecdot(weights, np.vecdot(z, z))


def histograms(values: Mean) -> Array:
    """For each replicate, JSON text: the `low` and `high` ends of 32 equal bins, and their `shares`."""
    weights = np.ones_like(values.values) if values.weights is None else values.weights
    texts = []
    for row, weight in zip(np.nan_to_num(values.values), weights, strict=True):
        low, high = np.quantile(row, [0.001, 0.999], weights=weight, method="inverted_cdf")
        shares, edges = np.histogram(row, 32, (low, high), weights=weight / weight.sum())
        texts.append(json.dumps({"low": edges[0], "high": edges[-1], "shares": shares.round(4).tolist()}))
    return np.array(texts)
