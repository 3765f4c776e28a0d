"""KL(true law at t0 ‖ P̂_a), in R^D."""

from dataclasses import replace

import numpy as np

from rcgdm.arrays import Array, apply, orthonormalise, trace
from rcgdm.laws import Gaussian, Mixture
from sims.lab.laws import TrialLaw
from sims.lab.trial import Trial
from sims.measures.blanks import blank_if_lost, or_blank
from sims.truths.resolution import Resolution
from sims.truths.truth import NO_GRID, NoExactLaw
from sims.worlds.world import World

RESOLVED = 1e-12  # masses below this share of the largest are lost in the FFT's rounding


class KullbackLeibler:
    columns = ("kl", "kl_note")

    def __call__(self, trial: Trial) -> dict[str, Array]:
        kl, note = or_blank(lambda: divergence(trial.stopped, trial.generated), trial)
        return {"kl": kl, "kl_note": note}


def divergence(first: TrialLaw, second: TrialLaw) -> Array:
    if first is second:
        return np.zeros(len(first.world.streams))
    p, q = comparable(first, second)
    if q.floor < 1e-6 * p.floor and q.V.shape[-1] < first.world.D:
        return np.full(len(p.V), np.inf)  # as after a denoising step, which leaves no density
    if isinstance(p, Gaussian) and isinstance(q, Gaussian):
        return between_gaussians(p, q)
    return _on_grid(p, q, first.world, first.resolution)


def comparable(first: TrialLaw, second: TrialLaw) -> tuple[Gaussian | Mixture, Gaussian | Mixture]:
    """Two denoised runs of one score differ only on its subspace. Off it, both are given the same noise."""
    p, q = first.exact, second.exact
    return (replace(p, floor=1.0), replace(q, floor=1.0)) if max(p.floor, q.floor) < 1e-20 else (p, q)


def between_gaussians(p: Gaussian, q: Gaussian) -> Array:
    """Outside a basis of both laws' subspaces, each is isotropic."""
    basis = orthonormalise(np.concatenate([p.V, q.V], axis=-1))
    (mean_p, cov_p), (mean_q, cov_q) = p.along(basis), q.along(basis)
    variances, axes = np.linalg.eigh(cov_q)
    whiten = (axes / np.sqrt(variances)[:, None]).mT
    excess, shift = np.linalg.eigvalsh(whiten @ (cov_p - cov_q) @ whiten.mT), apply(whiten, mean_p - mean_q)
    inside = np.sum(excess - np.log1p(excess) + shift**2, axis=1) / 2
    return inside + _isotropic(p.floor, q.floor, basis.shape[1] - basis.shape[2])


def _isotropic(variance_p: float, variance_q: float, dimensions: int) -> float:
    excess = variance_p / variance_q - 1 if dimensions else 0.0
    return dimensions * (excess - np.log1p(excess)) / 2


def _on_grid(
    p: Gaussian | Mixture, q: Gaussian | Mixture, world: World, resolution: Resolution | None
) -> Array:
    """Each law is one on its own subspace, times a Gaussian off it. So KL = −H(p) − E_p log q splits."""
    if resolution is None:
        raise NoExactLaw(NO_GRID)
    from sims.truths.masses import aligned, masses_of

    process = resolution.process
    # The centres of a kernel's law are the nodes times m(t0). On those very nodes, its tails stay exact.
    m = process.m(process.t0)
    grid = resolution.grid.scaled(m if m > 0.95 else 1)
    V = aligned(q.V[..., : world.rank], world)
    own, seen_by_q = (masses_of(p, axes, grid).clip(1e-300) for axes in (p.V, V))
    surplus = np.zeros(len(own))
    if isinstance(q, Gaussian):
        log_q = grid.log_gaussian(*q.along(V))
    else:
        masses = masses_of(q, V, grid)
        log_q = _logarithm(masses, grid.spacing / np.sqrt(process.h(process.t0)))
        surplus = (masses - seen_by_q).reshape(len(own), -1).sum(axis=1)
    inside = np.sum((own * np.log(own) - seen_by_q * log_q).reshape(len(own), -1), axis=1)
    inside += np.where(np.abs(surplus) < 1e-6, surplus, 0)  # or rounding in the total mass would be a floor
    if world.D == world.rank:
        return inside + blank_if_lost(own)

    # Off V, q sees p's noise, and what the tilt of V lets through of p's own subspace.
    moments = p if isinstance(p, Gaussian) else p.moments()
    leak = replace(moments, V=p.V - V @ (V.mT @ p.V))
    second = leak.cov - p.floor * np.eye(world.rank) + leak.mean[..., None] * leak.mean[:, None]
    leaked = trace(leak.V.mT @ leak.V @ second) / (2 * q.floor)
    return inside + leaked + _isotropic(p.floor, q.floor, world.D - world.rank) + blank_if_lost(own)


def _logarithm(masses: Array, spacing_in_deviations: float) -> Array:
    """Where a mass is too small to resolve, its logarithm goes on falling as that of the noise at t0 does."""
    from scipy.ndimage import distance_transform_edt

    logs, edge = [], np.sqrt(-2 * np.log(RESOLVED))  # in deviations from the nearest centre
    for own in masses:
        floor = RESOLVED * own.max()
        beyond = (distance_transform_edt(own < floor) - 0.5).clip(0) * spacing_in_deviations
        logs.append(np.log(np.maximum(own, floor)) - beyond * (edge + beyond / 2))
    return np.stack(logs)
