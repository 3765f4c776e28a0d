"""E‖ŝ(z, t0) − ∇ log p(z)‖² under p = P_a: the learned score at t0, as an estimate of the clean law's score.

This is the loss of Wibisono, Wu and Yang. It is taken in the latent coordinates, where P_a has a density.
"""

import numpy as np

from rcgdm.arrays import Array
from sims.lab.parts import Parts
from sims.lab.trial import Trial
from sims.truths.truth import NodeScore

NUDGE = 1e-7  # of a central difference
NEGLIGIBLE = 1e-14  # nodes with less mass than this, against the largest, are left out


class ScoreRisk:
    """A kernel's density is floored at 1/n1², as theirs is, which tames its score far from the data."""

    columns = ("score_risk",)

    def obstacle(self, parts: Parts) -> str | None:
        if parts.resolution is None or parts.support.curved:
            return "it needs a grid, and so support=flat, d ≤ 3, no ambient noise, and t0 and nu not tiny"
        return None

    def __call__(self, trial: Trial) -> dict[str, Array]:
        assert trial.resolution is not None
        score, world, t0 = trial.model.score, trial.world, trial.setting.t0
        grid = trial.resolution.at(t0)
        prior = world.latent.log_density(grid.nodes)
        logs = prior + _log_likelihood(trial, grid.nodes)
        weights = np.exp(logs - logs.max(axis=1, keepdims=True))
        kept = (weights > NEGLIGIBLE).any(axis=0)
        z, weights = grid.nodes[kept], weights[:, kept]

        if isinstance(score, NodeScore):
            masses, means = score.on_nodes(trial.learned_label, t0)
            denoised = np.moveaxis(means.reshape(grid.d, len(weights), -1)[..., kept], 0, -1)
            estimate = trial.algorithm.process.score(z, denoised, t0)
            density = masses.reshape(len(weights), -1)[:, kept] / grid.spacing**grid.d
            estimate *= np.minimum(density * float(trial.setting.n1) ** 2, 1).clip(0)[..., None]
        else:
            estimate = world.coordinates(score(world.embed(z), trial.learned_label, t0))
        squares = np.sum((estimate - _clean_score(trial, z)) ** 2, axis=-1)
        return {"score_risk": np.average(squares, axis=1, weights=weights)}


def _log_likelihood(trial: Trial, z: Array) -> Array:
    """(R, n): of the label, at the latents z (n, d), up to a constant."""
    misses = trial.label[:, None] - trial.model.reward(trial.world.embed(z))
    return -((misses / trial.algorithm.label_noise) ** 2) / 2


def _clean_score(trial: Trial, z: Array) -> Array:
    def log_density(z: Array) -> Array:
        return trial.world.latent.log_density(z) + _log_likelihood(trial, z)

    nudges = NUDGE * np.eye(z.shape[1])
    return np.stack([log_density(z + e) - log_density(z - e) for e in nudges], axis=-1) / (2 * NUDGE)
