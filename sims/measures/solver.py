"""A sampler's own error, with the true score, in KL and in total variation.

Both are in all of R^D, where a sampler may pay for the dimensions that the data do not use.
"""

import numpy as np

from rcgdm.arrays import Array
from rcgdm.laws import Gaussian
from sims.lab.laws import TrialLaw
from sims.lab.trial import Trial
from sims.measures import kl, tv
from sims.measures.blanks import blank_if_lost, with_notes
from sims.truths.truth import NO_GRID, NoExactLaw


class SolverError:
    """The sampler runs from the true law at T, and from noise.

    `*_steps` is from the true law at t0 to the first run's output, and `*_start` from there to the second's.
    """

    columns = ("kl_steps", "kl_start", "tv_steps", "tv_start", "solver_note")

    def __call__(self, trial: Trial) -> dict[str, Array]:
        computations = {
            "kl_steps": lambda: kl.divergence(trial.stopped, trial.warm_started),
            "kl_start": lambda: kl.divergence(trial.warm_started, trial.solved),
            "tv_steps": lambda: total_variation(trial.stopped, trial.warm_started),
            "tv_start": lambda: total_variation(trial.warm_started, trial.solved),
        }
        return with_notes(computations, "solver_note", trial)


def total_variation(first: TrialLaw, second: TrialLaw) -> Array:
    """In R^D, between two laws that are isotropic Gaussians outside the world's frame."""
    world = first.world
    if first is second:
        return np.zeros(len(world.streams))
    (p, q), others = kl.comparable(first, second), world.D - world.frame.shape[-1]
    if others and q.floor < 1e-6 * p.floor:
        return np.ones(len(world.streams))  # as after a denoising step, which leaves no density
    ratio = q.floor / p.floor if others and p.floor else 1.0
    if isinstance(p, Gaussian) and isinstance(q, Gaussian):
        return tv.between_gaussians(*p.along(world.frame), *q.along(world.frame), others, ratio)
    if first.resolution is None:
        raise NoExactLaw(NO_GRID)
    masses_p, masses_q = (
        law.masses_on(first.resolution.grid).reshape(len(p.V), -1) for law in (first, second)
    )
    return _with_noise(masses_p.clip(1e-300), masses_q.clip(1e-300), others, ratio) + blank_if_lost(masses_p)


def _with_noise(p: Array, q: Array, others: int, ratio: float) -> Array:
    """Between the masses p times N(0, I), and q times N(0, ratio·I), in `others` further dimensions."""
    if abs(ratio - 1) < 1e-12:
        return (p - q).clip(0).sum(axis=1)
    from scipy.special import chdtr, chdtrc

    # At each node, the densities cross where the noise has this squared length. So χ² laws give the rest.
    crossing = ((2 * np.log(p / q) + others * np.log(ratio)) / (1 - 1 / ratio)).clip(0)
    share = chdtr if ratio > 1 else chdtrc  # of the side on which p is the larger
    return np.sum(p * share(others, crossing) - q * share(others, crossing / ratio), axis=1)
