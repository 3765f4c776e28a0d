"""P_a and the true score where no closed form exists: fresh latents, weighted by N(a − f̂(Az); 0, ν²)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rcgdm.arrays import Array
from rcgdm.data import Reward
from rcgdm.laws import Samples
from rcgdm.process import Process
from sims.lab.means import Mean
from sims.lab.truth import Conditioned
from sims.worlds.world import World

ATOMS = 1024  # how many of the pool's points stand for P_a in the true score


class PoolTruth:
    """Is its own true score."""

    def __init__(self, world: World, fitted: Reward, nu: float, size: int, device: str = "cpu") -> None:
        self.world, self.fitted, self.nu, self.device = world, fitted, nu, device
        self.z = world.latents("pool", size)
        self.predicted, self.rewards = fitted(self.z @ world.A.mT), world.g(self.z)
        self._remembered: dict[tuple[str, bytes | None], Any] = {}

    @property
    def score(self) -> "PoolTruth":
        return self

    @property
    def V(self) -> Array:
        return self.world.A

    def weights(self, a: Array | None) -> Array:
        def compute() -> Array:
            misses = np.zeros_like(self.predicted) if a is None else (a[:, None] - self.predicted) / self.nu
            weights = np.exp(((misses**2).min(axis=1, keepdims=True) - misses**2) / 2)
            return weights / weights.sum(axis=1, keepdims=True)

        return self._remember("weights", a, compute)

    def conditioned(self, a: Array) -> Conditioned:
        weights, errors = self.weights(a), self.predicted - self.rewards
        labelled_errors = errors
        if self.world.coverage != 1:
            labelled = self.z @ self.world.squeeze
            labelled_errors = self.fitted(labelled @ self.world.A.mT) - self.world.g(labelled)
        shifted, labelled_mse = Mean(errors**2, weights), Mean(labelled_errors**2)
        ratio = shifted.value / labelled_mse.value
        chi2, chi2_se = self._chi2(weights)
        extras = {
            "chi2": chi2,
            "chi2_se": chi2_se,
            "mse_ratio": ratio,
            "mse_ratio_se": np.hypot(shifted.se, ratio * labelled_mse.se) / labelled_mse.value,
            "ess": 1 / np.vecdot(weights, weights),
        }
        means = (Mean(values, weights) for values in (self.predicted, self.rewards, np.abs(errors)))
        predicted, reward, error = means
        return Conditioned(predicted, reward, error, self.z.mT @ (weights[..., None] * self.z), extras)

    def _chi2(self, weights: Array) -> tuple[Array, Array]:
        """χ²(P_a ‖ labelled law) and its error. It is infinite if P_a leaves the labelled support."""
        world, ratio = self.world, weights * weights.shape[1]  # dP_a / dP_z
        terms = ratio**2
        if world.coverage != 1:
            unsqueezed = self.z @ np.linalg.inv(world.squeeze)
            log_gap = world.latent.log_density(self.z) - world.latent.log_density(unsqueezed)
            terms = np.where(terms > 0, terms * np.sqrt(world.coverage) * np.exp(log_gap), 0)
        total = terms.mean(axis=1)
        return total - 1, Mean(terms - 2 * total[:, None] * ratio).se  # the weights' sum is estimated too

    def law(self, y: Array, t: float) -> Samples:
        noise = self.world.streams.normal("pool noise", self.z.shape[1], self.world.D)
        return Samples(Process.m(t) * self.z @ self.V.mT + np.sqrt(Process.h(t)) * noise, self.weights(y))

    def atoms(self, a: Array | None) -> Array:
        """(R, ATOMS, d) equally weighted points of P_a, stratified by g* so that they keep its mean."""

        def compute() -> Array:
            order = self.rewards.argsort(axis=1)
            cumulative = np.take_along_axis(self.weights(a), order, axis=1).cumsum(axis=1)
            quantiles = (np.arange(ATOMS) + 0.5) / ATOMS
            parts = zip(self.z, order, cumulative, strict=True)
            return np.stack([z[ranks[np.searchsorted(total, quantiles)]] for z, ranks, total in parts])

        return self._remember("atoms", a, compute)

    def __call__(self, x: Array, y: Array | None, t: float) -> Array:
        from torch.nn.functional import scaled_dot_product_attention as attend

        from rcgdm.networks import array, resolve_device, tensor

        # E[z | u] is a softmax of (m uᵀz − m²‖z‖²/2) / h over the atoms: attention, with one more coordinate.
        m, h, z = Process.m(t), Process.h(t), self.atoms(y)
        queries = np.concatenate([x @ self.V, np.full((*x.shape[:2], 1), -m / 2)], axis=-1)
        keys = np.concatenate([z, np.vecdot(z, z)[..., None]], axis=-1)
        q, k = (tensor(part[:, None], resolve_device(self.device)) for part in (queries, keys))
        denoised = array(attend(q, k, k, scale=m / h))[:, 0, :, :-1]
        return (m * denoised @ self.V.mT - x) / h

    def _remember(self, what: str, a: Array | None, compute: Callable[[], Array]) -> Array:
        key = (what, None if a is None else a.tobytes())
        if key not in self._remembered:
            self._remembered[key] = compute()
        return self._remembered[key]
