"""ε² = ∫ E‖ŝ(x_t, a, t) − s(x_t, a, t)‖² dt over [t0, T], with x_t from the true law given ŷ = a."""

from collections.abc import Callable

import numpy as np

from rcgdm.arrays import Array, apply, orthonormalise, trace
from rcgdm.scores.interface import AffineScore
from sims.lab.trial import Trial
from sims.truths.means import Mean
from sims.truths.pool import PoolScore
from sims.truths.truth import NodeScore

POOL_SAMPLES = 128  # at each time, since each is compared with every point of the pool
SPOILED = "The pool's own score is too far from the true one for this figure: raise pool or t0."

AtTime = tuple[Array, Array, Array]  # the mean squared error, its variance, and the reference's own error


class ScoreError:
    """`score_error_floor` is the reference's own error. If it is over a fifth of ε², ε² is withheld."""

    columns = ("score_error", "score_error_se", "score_error_floor", "score_error_note")

    def __call__(self, trial: Trial) -> dict[str, Array]:
        # Gauss–Legendre in the logarithm of the process's clock, in which the integrand is smooth.
        process = trial.algorithm.process
        span = np.log(process.ou.T / process.ou.t0)
        nodes, weights = np.polynomial.legendre.leggauss(8 + int(span))
        clocks = process.ou.t0 * np.exp(span * (nodes + 1) / 2)
        times = process.time_at(clocks)
        clock_speed = process.equation(times)[1] / [process.variance(t) for t in times]
        weights = weights * clocks * span / 2 / clock_speed
        route = _route(trial)
        errors, variances, floors = np.array([route(trial, t) for t in times]).swapaxes(0, 1)
        floor = weights @ floors
        error = weights @ errors - floor
        spoiled = floor > error / 5
        return {
            "score_error": np.where(spoiled, np.nan, error),
            "score_error_se": np.sqrt(weights**2 @ variances),
            "score_error_floor": floor,
            "score_error_note": np.where(spoiled, SPOILED, ""),
        }


def _route(trial: Trial) -> Callable[[Trial, float], AtTime]:
    learned, true = trial.model.score, trial.perfect_score
    if learned is true:
        return lambda trial, t: _exactly(np.zeros(len(trial.streams)))
    if isinstance(learned, AffineScore) and isinstance(true, AffineScore):
        return _in_closed_form
    if isinstance(learned, NodeScore) and isinstance(true, NodeScore):
        return _on_nodes
    return _by_samples


def _exactly(error: Array) -> AtTime:
    return error, np.zeros_like(error), np.zeros_like(error)


def _in_closed_form(trial: Trial, t: float) -> AtTime:
    """Two affine scores differ by an affine function, and outside both their subspaces they agree."""
    true, learned = (score.law(trial.learned_label, t) for score in (trial.perfect_score, trial.model.score))  # type: ignore[attr-defined]
    basis = orthonormalise(np.concatenate([true.V, learned.V], axis=-1))
    (mean, cov), (learned_mean, learned_cov) = true.along(basis), learned.along(basis)
    precision = np.linalg.inv(learned_cov)
    slope = np.linalg.inv(cov) @ (learned_cov - cov) @ precision
    at_the_mean = apply(precision, learned_mean - mean)
    return _exactly(np.vecdot(at_the_mean, at_the_mean) + trace(slope.mT @ cov @ slope))


def _on_nodes(trial: Trial, t: float) -> AtTime:
    """A kernel's error has heavy tails, far from its data, which a grid sees and samples would miss."""
    assert isinstance(trial.perfect_score, NodeScore) and isinstance(trial.model.score, NodeScore)
    process = trial.algorithm.process
    masses, true = trial.perfect_score.on_nodes(trial.learned_label, t)
    _, learned = trial.model.score.on_nodes(trial.learned_label, t)
    squares = (masses * np.sum((learned - true) ** 2, axis=0)).reshape(len(masses), -1)
    return _exactly(squares.sum(axis=1) * (process.m(t) / process.h(t)) ** 2)


def _by_samples(trial: Trial, t: float) -> AtTime:
    """The mean of the squared error has no floor, unlike a distance between two sets of samples."""
    true, y, streams = (
        trial.perfect_score,
        trial.learned_label,
        trial.streams.within(f"score error at {t:.6g}"),
    )
    if isinstance(true, PoolScore):
        x = true.fresh(y, t, POOL_SAMPLES, streams)
        first, second = (half(x, None, t) for half in true.halves(y))
        reference, floor = (first + second) / 2, np.sum((first - second) ** 2, axis=-1).mean(axis=1) / 4
    else:
        x = true.law(y, t).sample(trial.setting.samples, streams)
        reference, floor = true(x, y, t), np.zeros(len(x))
    error, se = Mean(np.sum((trial.model.score(x, y, t) - reference) ** 2, axis=-1)).estimate()
    return error, se**2, floor
