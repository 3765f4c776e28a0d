"""P_a and the true score where no closed form exists: fresh latents, weighted by N(a − f̂(Az); 0, ν²)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rcgdm.arrays import Array
from rcgdm.data import Reward
from rcgdm.laws import Samples
from rcgdm.process import Process
from sims.lab.means import Mean
from sims.lab.truth import Conditioned
from sims.worlds.world import World

ATOMS = 1024  # how many of the pool's points stand for P_a in the true score
WANTED_ESS = 200
MAX_REFILLS = 255


@dataclass(frozen=True)
class Pool:
    z: Array  # (R, n, d)
    predicted: Array  # (R, n): f̂
    rewards: Array  # (R, n): g*
    weights: Array  # (R, n)
    drawn: Array  # (R,): how many latents these n were chosen from

    @cached_property
    def atoms(self) -> Array:
        """(R, ATOMS, d) equally weighted points, stratified by g* so that they keep its mean."""
        order = self.rewards.argsort(axis=1)
        cumulative = np.take_along_axis(self.weights, order, axis=1).cumsum(axis=1)
        quantiles = (np.arange(ATOMS) + 0.5) / ATOMS
        parts = zip(self.z, order, cumulative, strict=True)
        return np.stack([z[ranks[np.searchsorted(total, quantiles)]] for z, ranks, total in parts])


def effective_size(weights: Array) -> Array:
    return 1 / np.vecdot(weights, weights)


class PoolTruth:
    """Is its own true score."""

    def __init__(self, world: World, fitted: Reward, nu: float, size: int, device: str = "cpu") -> None:
        self.world, self.fitted, self.nu, self.device = world, fitted, nu, device
        z = world.latents("pool", size)
        equal = np.full(z.shape[:2], 1 / size)
        self.prior = Pool(z, fitted(z @ self.V.mT), world.g(z), equal, np.full(len(z), size))
        self._latest: tuple[Array, Pool] | None = None

    @property
    def score(self) -> "PoolTruth":
        return self

    @property
    def V(self) -> Array:
        return self.world.A

    def pool(self, a: Array | None) -> Pool:
        if a is None:
            return self.prior
        if self._latest is None or not np.array_equal(self._latest[0], a):
            self._latest = a, self._pool_near(a[:, None])
        return self._latest[1]

    def _pool_near(self, a: Array) -> Pool:
        """Few latents come near a rare target. Then draw again and again, and keep the nearest."""
        z, predicted, drawn = self.prior.z.copy(), self.prior.predicted.copy(), self.prior.drawn.copy()
        size = z.shape[1]
        for refill in range(MAX_REFILLS + 1):
            misses = ((a - predicted) / self.nu) ** 2
            weights = np.exp((misses.min(axis=1, keepdims=True) - misses) / 2)
            weights /= weights.sum(axis=1, keepdims=True)
            # Stop while the points that would be dropped still weigh nothing.
            thin = np.flatnonzero(effective_size(weights) < min(WANTED_ESS, size / 8))
            if not len(thin) or refill == MAX_REFILLS:
                break
            fresh = self.world.latents(f"pool {refill}", size)
            fresh_predicted = self.fitted(fresh @ self.V.mT)
            for r in thin:
                both = np.concatenate([predicted[r], fresh_predicted[r]])
                nearest = np.argpartition(np.abs(a[r] - both), size)[:size]
                z[r], predicted[r] = np.concatenate([z[r], fresh[r]])[nearest], both[nearest]
                drawn[r] += size
        return Pool(z, predicted, self.world.g(z) if refill else self.prior.rewards, weights, drawn)

    def conditioned(self, a: Array) -> Conditioned:
        pool = self.pool(a)
        weights, errors = pool.weights, pool.predicted - pool.rewards
        shifted, labelled = Mean(errors**2, weights), self._labelled_mse
        ratio = shifted.value / labelled.value
        chi2, chi2_se = self._chi2(pool)
        return Conditioned(
            predicted=Mean(pool.predicted, weights),
            reward=Mean(pool.rewards, weights),
            error=Mean(np.abs(errors), weights),
            second_moment=pool.z.mT @ (weights[..., None] * pool.z),
            extras={
                "chi2": chi2,
                "chi2_se": chi2_se,
                "mse_ratio": ratio,
                "mse_ratio_se": np.hypot(shifted.se, ratio * labelled.se) / labelled.value,
                "ess": effective_size(weights),
            },
        )

    @cached_property
    def _labelled_mse(self) -> Mean:
        if self.world.coverage == 1:
            return Mean((self.prior.predicted - self.prior.rewards) ** 2)
        z = self.prior.z @ self.world.squeeze
        return Mean((self.fitted(z @ self.V.mT) - self.world.g(z)) ** 2)

    def _chi2(self, pool: Pool) -> tuple[Array, Array]:
        """χ²(P_a ‖ labelled law) and its error. It is infinite if P_a leaves the labelled support."""
        world, terms = self.world, pool.weights**2 * pool.drawn[:, None]  # these sum to E (dP_a / dP_z)²
        if world.coverage != 1:
            unsqueezed = pool.z @ np.linalg.inv(world.squeeze)
            log_gap = world.latent.log_density(pool.z) - world.latent.log_density(unsqueezed)
            terms = np.where(terms > 0, terms * np.sqrt(world.coverage) * np.exp(log_gap), 0)
        total = terms.sum(axis=1)
        influence = terms - 2 * total[:, None] * pool.weights  # the weights' sum is estimated too
        se = np.sqrt((np.vecdot(influence, influence) - total**2 / pool.drawn).clip(0))
        # A sum that a few points carry estimates nothing, and its integral may well diverge.
        withheld = np.where(effective_size(terms / total[:, None]) < 20, np.nan, 0)
        return total - 1 + withheld, se + withheld

    def law(self, y: Array, t: float) -> Samples:
        pool = self.pool(y)
        noise = self.world.streams.normal("pool noise", pool.z.shape[1], self.world.D)
        return Samples(Process.m(t) * pool.z @ self.V.mT + np.sqrt(Process.h(t)) * noise, pool.weights)

    def __call__(self, x: Array, y: Array | None, t: float) -> Array:
        from torch.nn.functional import pad
        from torch.nn.functional import scaled_dot_product_attention as attend

        from rcgdm.networks import array, resolve_device, tensor

        # E[z | u] is a softmax of (m uᵀz − m²‖z‖²/2) / h over the atoms: attention, with one more coordinate.
        m, h, z = Process.m(t), Process.h(t), self.pool(y).atoms
        queries = np.concatenate([x @ self.V, np.full((*x.shape[:2], 1), -m / 2)], axis=-1)
        keys = np.concatenate([z, np.vecdot(z, z)[..., None]], axis=-1)
        padding = (0, -keys.shape[-1] % 4)  # a GPU's memory-saving kernel wants a multiple of 4
        q, k = (pad(tensor(part[:, None], resolve_device(self.device)), padding) for part in (queries, keys))
        denoised = array(attend(q, k, k, scale=m / h)[:, 0, :, : z.shape[-1]])
        return (m * denoised @ self.V.mT - x) / h
