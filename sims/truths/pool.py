"""The truth where there is neither a closed form nor a grid: a large pool of fresh, weighted latents."""

from dataclasses import dataclass, replace

import numpy as np

from rcgdm.arrays import Array
from rcgdm.data import LinearReward, Reward
from rcgdm.laws import Mixture, Samples
from rcgdm.process import Process
from rcgdm.scores.kernel import KernelScore
from rcgdm.streams import Streams
from sims.truths.points import Points, PointTruth, effective_size
from sims.truths.truth import Conditioned
from sims.worlds.latents import Tiltable
from sims.worlds.world import World

MIN_ESS, WANTED_ESS = 100, 200
MAX_REFILLS = 255
TOO_RARE = f"fewer than {MIN_ESS} of the pool's points are near the target: raise pool, or lower a"


class PoolTruth(PointTruth):
    def __init__(self, world: World, fitted: Reward, nu: float, process: Process, size: int) -> None:
        self.nu, self.process = nu, process
        z = world.latents("pool", size)
        equal = np.full(z.shape[:2], 1 / size)
        super().__init__(world, fitted, Points(z, fitted(world.embed(z)), world.g(z), equal, equal))
        self.score = PoolScore(self)
        self._latest: tuple[Array, Points] | None = None

    def conditioned(self, a: Array) -> Conditioned:
        pool = self.pool(a)
        failures = {TOO_RARE: effective_size(pool.weights) < MIN_ESS}
        return self.expectations(pool, failures)

    def pool(self, a: Array | None) -> Points:
        """The points that stand for P_a, or for the latent law if there is no target."""
        if a is None or np.isinf(self.nu):
            return self.unconditioned
        if self._latest is None or not np.array_equal(self._latest[0], a):
            linear = isinstance(self.fitted, LinearReward) and isinstance(self.world.latent, Tiltable)
            self._latest = a, (self._tilted(a) if linear else self._refilled(a))
        return self._latest[1]

    def _weights(self, a: Array, predicted: Array, log_prior: Array | float = 0.0) -> Array:
        logs = log_prior - ((a[:, None] - predicted) / self.nu) ** 2 / 2
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)

    def _tilted(self, a: Array) -> Points:
        """For f̂ = bᵀz: draws from the latent law times e^(λ f̂), with the λ that makes a the mean label."""
        world, latent, size = self.world, self.world.latent, self.unconditioned.z.shape[1]
        assert isinstance(self.fitted, LinearReward) and isinstance(latent, Tiltable)
        b = world.coordinates(self.fitted.theta[:, None])  # (R, 1, d)
        tilts = np.sinh(np.linspace(-6, 6, 1201)) / np.maximum(np.linalg.norm(b, axis=-1), self.nu)
        dual = latent.log_moment(tilts[..., None] * b) + (tilts * self.nu) ** 2 / 2 - tilts * a[:, None]
        theta = np.take_along_axis(tilts, dual.argmin(axis=1)[:, None], axis=1) * b[:, 0]
        draws = zip(world.streams.generators("tilted pool"), theta, strict=True)
        z = np.stack([latent.draw_tilted(generator, size, own) for generator, own in draws])
        log_prior = latent.log_moment(theta)[:, None] - np.vecdot(z, theta[:, None]) - np.log(size)
        predicted = np.vecdot(z, b)
        return Points(z, predicted, world.g(z), np.exp(log_prior), self._weights(a, predicted, log_prior))

    def _refilled(self, a: Array) -> Points:
        """Few latents come near a rare target. Then draw again and again, and keep the nearest."""
        z, predicted = self.unconditioned.z.copy(), self.unconditioned.predicted.copy()
        R, size = predicted.shape
        drawn = np.full((R, 1), size)
        for refill in range(MAX_REFILLS + 1):
            weights = self._weights(a, predicted)
            # Stop while the points that would be dropped still weigh nothing.
            thin = np.flatnonzero(effective_size(weights) < min(WANTED_ESS, size / 8))
            if not len(thin) or refill == MAX_REFILLS:
                break
            fresh = self.world.latents(f"pool {refill}", size)
            fresh_predicted = self.fitted(self.world.embed(fresh))
            for r in thin:
                both = np.concatenate([predicted[r], fresh_predicted[r]])
                nearest = np.argpartition(np.abs(a[r] - both), size)[:size]
                z[r], predicted[r] = np.concatenate([z[r], fresh[r]])[nearest], both[nearest]
                drawn[r] += size
        rewards = self.world.g(z) if refill else self.unconditioned.rewards
        return Points(z, predicted, rewards, np.broadcast_to(1 / drawn, weights.shape), weights)


@dataclass(frozen=True)
class PoolScore:
    """The true law given ŷ = a from the whole pool, and its score from a few of the pool's points.

    That score has an error of its own, which the measures that use it estimate.
    """

    is_gradient = True

    truth: PoolTruth
    atoms: int = 1024

    @property
    def V(self) -> Array:
        return self.truth.world.A

    def law(self, y: Array, t: float) -> Samples:
        world, process, pool = self.truth.world, self.truth.process, self.truth.pool(y)
        x = process.m(t) * world.embed(pool.z)
        if t:
            x += np.sqrt(process.h(t)) * world.streams.normal("pool noise", *x.shape[1:])
        return Samples(x, pool.weights)

    def __call__(self, x: Array, y: Array | None, t: float) -> Array:
        z = self._stratified(self.truth.pool(y))
        return self._score_of(z, np.ones(z.shape[:2]))(x, None, t)

    def fresh(self, y: Array, t: float, n: int, streams: Streams) -> Array:
        """n draws from the law at t, each with noise of its own."""
        pool, process = self.truth.pool(y), self.truth.process
        return Mixture(self.V, pool.z, pool.weights).diffused(process.m(t), process.h(t)).sample(n, streams)

    def coarser(self) -> "PoolScore":
        return replace(self, atoms=self.atoms // 4)

    def halves(self, y: Array) -> tuple[KernelScore, KernelScore]:
        """Two independent estimates of the score given y, from all the pool's points. Call them without y."""
        pool = self.truth.pool(y)
        first, second = (self._score_of(pool.z[:, k::2], pool.weights[:, k::2]) for k in (0, 1))
        return first, second

    def _score_of(self, z: Array, weights: Array) -> KernelScore:
        return KernelScore(self.V, z, weights, np.zeros_like(weights), self.truth.nu, self.truth.process)

    def _stratified(self, pool: Points) -> Array:
        """(R, atoms, d) equally weighted points, spread over the quantiles of g* to keep its mean."""
        cumulative = np.take_along_axis(pool.weights, pool.by_reward, axis=1).cumsum(axis=1)
        quantiles = (np.arange(self.atoms) + 0.5) / self.atoms
        replicates = zip(pool.z, pool.by_reward, cumulative, strict=True)
        return np.stack([z[order[np.searchsorted(total, quantiles)]] for z, order, total in replicates])
