"""A law of designs as a measure sees it: something to draw from, or to take expectations under."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from rcgdm.arrays import Array, apply, trace
from rcgdm.cached import cached_property
from rcgdm.data import LinearReward
from rcgdm.laws import Gaussian, Law, Mixture, Samples
from rcgdm.streams import Streams
from sims.truths.curved import CurvedTruth
from sims.truths.means import Mean
from sims.truths.resolution import Resolution
from sims.truths.truth import NO_GRID, NoExactLaw, OnGrid, Truth
from sims.worlds.world import World

if TYPE_CHECKING:
    from sims.truths.grid import Grid


@dataclass
class Sampling:
    """Hands out new random streams for each call of `sample`."""

    streams: Streams
    calls: int = 0

    def fresh(self) -> Streams:
        self.calls += 1
        return self.streams.within(f"sample {self.calls}")

    def restart(self) -> None:
        """Before each measure, so that its value does not depend on which others were asked for."""
        self.calls = 0


@dataclass(frozen=True, eq=False)
class TrialLaw:
    law: Law
    world: World
    resolution: Resolution | None
    truth: Truth
    samples: int  # how many designs stand for the law, where nothing better is known
    draw: Callable[[int, Streams], Array]
    sampling: Sampling
    push: Callable[[], Mixture] | None  # finds the law behind `Samples` on a grid, or raises NoExactLaw

    def sample(self, n: int) -> Array:
        """(R, n, D) equally weighted designs, independent of those of any other call or law."""
        return self.draw(n, self.sampling.fresh())

    def common_sample(self) -> Array:
        """`samples` designs, from noise that the laws share, so that their differences are sharp."""
        return self.law.sample(self.samples, self.sampling.streams.within("sampler"))

    @cached_property
    def exact(self) -> Gaussian | Mixture:
        """The law with no sampling error. This can be slow, and raises NoExactLaw where there is no route."""
        if not isinstance(self.law, Samples):
            return self.law
        if self.push is None:
            raise NoExactLaw(NO_GRID)  # only a pool gives the truth as samples
        return self.push()

    def marginal(self) -> tuple[Array, Array]:
        """The exact mean and covariance of Aᵀx."""
        return self._exact_moments().along(self.world.A)

    def off_support_square(self) -> Array:
        """E‖x⊥‖², exactly."""
        return _off_support_moments(self._exact_moments(), self.world)[1]

    def _exact_moments(self) -> Gaussian:
        return self.exact if isinstance(self.exact, Gaussian) else self.exact.moments()

    @cached_property
    def masses(self) -> Array:
        """The law of Aᵀx on the truth's grid."""
        if self.resolution is None:
            raise NoExactLaw(NO_GRID)
        return self.masses_on(self.resolution.grid)

    def masses_on(self, grid: "Grid") -> Array:
        from sims.truths.masses import masses_of  # SciPy is slow to import, and closed forms need none of it

        return masses_of(self.exact, self.world.A, grid)

    @cached_property
    def form(self) -> Gaussian | Samples:
        """What expectations are taken from: the law's moments where they give them exactly, or samples."""
        law, linear = self.law, isinstance(self.world.g, LinearReward)
        if isinstance(law, Samples) or (isinstance(law, Gaussian) and linear):
            return law
        integrable = linear or isinstance(self.truth, OnGrid)
        if isinstance(law, Mixture) and integrable and self.world.distance(law.V.mT).max() < 1e-6:
            return law.moments()  # off the support it is then Gaussian, and on it the grid takes over
        return Samples(self.common_sample())

    @cached_property
    def on_support_reward(self) -> Mean:
        """E g*"""
        form, world = self.form, self.world
        if isinstance(form, Samples):
            return Mean(world.on_support_reward(form.x), form.weights)
        if isinstance(world.g, LinearReward):
            return Mean(world.on_support_reward(apply(form.V, form.mean)[:, None]))
        assert isinstance(self.truth, OnGrid)
        return self.truth.mean_reward(self.masses)

    def reward(self) -> tuple[Array, Array]:
        """E f* and its error, from ‖x⊥‖² = ‖x‖² − ‖Aᵀx‖²: a route apart from that of `off_support`."""
        form, world = self.form, self.world
        if isinstance(form, Samples):
            return Mean(world.reward(form.x), form.weights).estimate()
        mean, cov = form.along(world.A)
        whole = trace(form.cov) + np.vecdot(form.mean, form.mean) + form.floor * (world.D - form.V.shape[-1])
        value, error = self.on_support_reward.estimate()
        return value - world.penalty * (whole - trace(cov) - np.vecdot(mean, mean)), error

    def off_support(self) -> tuple[Mean, Mean]:
        """E‖x⊥‖ and E‖x⊥‖²."""
        form = self.form
        if isinstance(form, Samples):
            distance = self.world.distance(form.x)
            return Mean(distance, form.weights), Mean(distance**2, form.weights)
        distance, square = _off_support_moments(form, self.world)
        return Mean.exact(distance), Mean.exact(square)

    def on_support_variance(self) -> Array:
        """Tr Cov(Aᵀx)"""
        form = self.form
        if isinstance(form, Gaussian):
            return trace(form.along(self.world.A)[1])
        z = self.world.coordinates(form.x)
        weights = np.full(z.shape[:2], 1 / z.shape[1]) if form.weights is None else form.weights
        z = z - weights[:, None] @ z
        return np.vecdot(weights, np.vecdot(z, z))


class CurvedLaw(TrialLaw):
    """On a curved support, moments do not give the distance from it. Samples do."""

    @cached_property
    def masses(self) -> Array:
        """The law of x∥ at the truth's nodes."""
        shape = self.world.support.shape
        if not (isinstance(self.truth, CurvedTruth) and hasattr(shape, "masses")):
            raise NoExactLaw("On this support, the nearest point's law is known only by samples: use sliced.")
        if isinstance(self.exact, Mixture) and not self.exact.floor:
            return self.exact.weights  # only P_a has no noise, and it sits on the nodes
        return shape.masses(self.exact, self.world.A, self.truth.nodes, self.resolution)

    @cached_property
    def form(self) -> Samples:
        return self.law if isinstance(self.law, Samples) else Samples(self.common_sample())

    @cached_property
    def on_support_reward(self) -> Mean:
        if isinstance(self.truth, CurvedTruth) and not isinstance(self.law, Samples):
            with suppress(NoExactLaw):
                return self.truth.mean_reward(self.masses)
        return Mean(self.world.on_support_reward(self.form.x), self.form.weights)

    def reward(self) -> tuple[Array, Array]:
        square = self.off_support()[1]
        return self.on_support_reward.minus(replace(square, values=self.world.penalty * square.values))

    def off_support_square(self) -> Array:
        raise NoExactLaw("On a curved support, this distance has no exact route.")


def _off_support_moments(law: Gaussian, world: World) -> tuple[Array, Array]:
    """x⊥ has variance `floor` in its D − d dimensions, plus `extra` along k axes, where its mean lies too."""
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
    scaled = 2 * s[..., None] * variances[:, None]
    log_laplace = -(others * np.log1p(2 * s * law.floor) + np.log1p(scaled).sum(axis=-1)) / 2
    log_laplace -= s * apply(1 / (1 + scaled), squared_means)
    integral = -np.expm1(log_laplace) @ (2 * np.cosh(v) * np.exp(-np.sinh(v)) * dv)
    return np.sqrt(square) * integral / (2 * math.sqrt(math.pi)), square
