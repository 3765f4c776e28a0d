"""Closed forms, for a linear reward and its linear estimate over a Gaussian latent."""

import math

import numpy as np

from rcgdm.arrays import Array, apply, outer, trace
from rcgdm.data import LinearReward
from rcgdm.laws import Gaussian
from rcgdm.scores.gaussian import GaussianScore
from sims.lab.means import Mean
from sims.lab.truth import Conditioned
from sims.worlds.world import World


class GaussianTruth:
    """(x, ŷ) is jointly Gaussian, so P_a is N(μ, Γ), and the true score is in the Gaussian class."""

    def __init__(self, world: World, scales: Array, beta: Array, fitted: LinearReward, nu: float) -> None:
        R, _, k = world.frame.shape
        self.b = apply(world.frame.mT, fitted.theta)
        self.beta = np.pad(beta, ((0, 0), (0, k - world.d)))
        variances = np.pad(scales**2, (0, k - world.d)) + world.ambient**2
        cov, cross = np.tile(np.diag(variances), (R, 1, 1)), variances * self.b
        self.score = GaussianScore(world.frame, cov, cross, np.vecdot(self.b, cross) + nu**2)

    def conditioned(self, a: Array) -> Conditioned:
        law, delta = self.score.law(a, 0.0), self.b - self.beta
        spread = np.sqrt(np.vecdot(delta, apply(law.cov, delta)).clip(0))
        return Conditioned(
            predicted=Mean.exact(np.vecdot(self.b, law.mean)),
            reward=Mean.exact(np.vecdot(self.beta, law.mean)),
            error=Mean.exact(folded_mean(np.vecdot(delta, law.mean), spread)),
            second_moment=law.cov + outer(law.mean, law.mean),
        )


def folded_mean(mean: Array, sd: Array) -> Array:
    """E |N(mean, sd²)|"""
    ratio = mean / (math.sqrt(2) * np.maximum(sd, 1e-100))
    return sd * math.sqrt(2 / math.pi) * np.exp(-(ratio**2)) + mean * np.vectorize(math.erf)(ratio)


def expected_reward(law: Gaussian, world: World, beta: Array) -> Array:
    """E f*(x), from ‖x⊥‖² = ‖x‖² − ‖Aᵀx‖²: a route apart from that of the terms it is compared with."""
    overlap, moment = world.A.mT @ law.V, law.cov + outer(law.mean, law.mean)
    whole = trace(moment) + law.floor * (world.D - law.V.shape[-1])
    inside = trace(overlap @ moment @ overlap.mT) + law.floor * (world.d - trace(overlap @ overlap.mT))
    return np.vecdot(beta, apply(overlap, law.mean)) - world.penalty * (whole - inside)


def off_support_moments(law: Gaussian, world: World) -> tuple[Array, Array]:
    """E‖x⊥‖ and E‖x⊥‖².

    x⊥ has variance `floor` in its D − d dimensions, plus `extra` along k axes, where its mean lies too.
    """
    leak = np.asarray(np.linalg.qr(world.off_support(law.V.mT).mT, mode="r"))
    extra, axes = np.linalg.eigh(leak @ (law.cov - law.floor * np.eye(leak.shape[-1])) @ leak.mT)
    squared_means = apply(axes.mT @ leak, law.mean) ** 2
    variances, others = (law.floor + extra).clip(0), world.D - world.d - extra.shape[1]
    square = (law.floor * (world.D - world.d) + extra.sum(axis=1) + squared_means.sum(axis=1)).clip(0)
    if world.D == world.d:
        return np.zeros_like(square), np.zeros_like(square)

    # √Q = ∫ (1 − e^(−sQ)) s^(−3/2) ds / 2√π, and E e^(−sQ) is known. The trapezoid rule is in asinh log s.
    v, dv = np.linspace(-4, 4, 65, retstep=True)
    s = np.exp(2 * np.sinh(v)) / np.maximum(square, 1e-100)[:, None]
    stretch = 2 * s[..., None] * variances[:, None]
    log_laplace = -(others * np.log1p(2 * s * law.floor) + np.log1p(stretch).sum(axis=-1)) / 2
    log_laplace -= s * apply(1 / (1 + stretch), squared_means)
    integral = -np.expm1(log_laplace) @ (2 * np.cosh(v) * np.exp(-np.sinh(v)) * dv)
    return np.sqrt(square) * integral / (2 * math.sqrt(math.pi)), square
