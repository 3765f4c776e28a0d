"""The sphere, the rough latent, the perturbed score and the solver's errors, each against another route."""

from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import integrate, special, stats

from rcgdm.errors import InputError
from rcgdm.laws import Samples
from rcgdm.process import Process
from rcgdm.samplers import Exponential
from sims.lab.experiment import Experiment
from sims.lab.parts import Parts
from sims.measures import standard
from sims.measures.kl import KullbackLeibler
from sims.measures.score_error import ScoreError
from sims.measures.score_risk import ScoreRisk
from sims.measures.solver import SolverError
from sims.measures.tv import TotalVariation
from sims.measures.w2 import Wasserstein
from sims.sweeps.compose import composer
from sims.worlds.rough import RoughLatent

SMALL = {"d": 1, "D": 4, "n1": 500, "n2": 100, "nu": 0.6, "t0": 0.05, "pool": 1024, "score": "oracle"}
SPHERE = SMALL | {"support": "sphere"}


@pytest.fixture(scope="module")
def lab():
    with composer() as compose:
        yield lambda a=1.0, **values: Experiment(Parts(compose.setting(values)), (0,)).trial(a)


class NotAffine:
    """A Gaussian score that hides that it is affine, so that a grid must follow it."""

    def __init__(self, score):
        self.score, self.V, self.law = score, score.V, score.law

    def __call__(self, x, y, t):
        return self.score(x, y, t)


class Churn:
    """A user's stochastic loop: it keeps x/m, adds noise first, and then takes a step with two scores."""

    def sample(self, score, x, process, noise):
        times, sigma = process.times(12), process.sigma
        x = x / process.m(times[0])
        for t, s in pairwise(times):
            later = 1.05 * t
            x = x + (sigma(later) ** 2 - sigma(t) ** 2) ** 0.5 * noise()
            step = sigma(s) - sigma(later)
            first = -(process.h(later) ** 0.5) * score(process.m(later) * x, later)
            second = -(process.h(s) ** 0.5) * score(process.m(s) * (x + step * first), s)
            x = x + step * (first + second) / 2
        return process.m(times[-1]) * x


class Ancestral:
    def sample(self, score, x, process, noise):
        for t, alpha, beta, gamma in Exponential(steps=12).schedule(process):
            fresh = noise()
            x = alpha * x + beta * score(x, t) + gamma * fresh
        return x


class Momentum:
    def sample(self, score, x, process, noise):
        last = 0
        for t, alpha, beta, gamma in Exponential(steps=12).schedule(process):
            now = score(x, t)
            x, last = alpha * x + beta * (0.9 * now + 0.1 * last) + gamma * noise(), now
        return x


def on_a_grid(trial):
    return replace(trial, truth=SimpleNamespace(score=NotAffine(trial.true_score)))


def test_without_the_start_up_error_a_solver_shows_its_order(lab):
    rows = [
        standard.measure(lab(**SMALL, sampler="euler", T=4, **{"sampler.steps": n})) for n in (256, 512, 1024)
    ]
    steps, start, both = (
        np.ravel([row[name] for row in rows]) for name in ("e2_steps", "e2_start", "e2_solver")
    )
    assert steps[:-1] / steps[1:] == pytest.approx(2, rel=0.01)
    assert start == pytest.approx(start[0], rel=0.02) and abs(start[0]) > 5 * abs(steps[-1])
    assert start + steps == pytest.approx(both, abs=1e-12)


@pytest.mark.parametrize("sampler", ["euler", "frozen_score", "heun"])
def test_the_solvers_errors_are_those_of_densities_in_all_D_dimensions(lab, sampler):
    trial = lab(**SMALL | {"d": 2, "D": 9}, sampler=sampler, T=2, **{"sampler.steps": 16})
    row, laws = SolverError()(trial), (trial.stopped, trial.warm_started, trial.solved)
    normals = [
        stats.multivariate_normal(*(m[0] for m in law.exact.along(np.eye(9)[None])), seed=0) for law in laws
    ]
    for name, p, q in (("steps", *normals[:2]), ("start", *normals[1:])):
        x = p.rvs(100_000)
        gap = q.logpdf(x) - p.logpdf(x)
        for measure, terms in (("tv", -np.expm1(gap).clip(max=0)), ("kl", np.expm1(gap) - gap)):
            assert row[f"{measure}_{name}"] == pytest.approx(terms.mean(), abs=4 * stats.sem(terms))


@pytest.mark.parametrize("sampler", ["euler", "frozen_score", "dpmpp", Ancestral(), Churn()])
def test_a_grid_follows_steps_and_loops_to_the_closed_forms(lab, sampler):
    options = {"sampler.steps": 24} if isinstance(sampler, str) else {}
    trial = lab(**SMALL, sampler=sampler, T=3, **options)
    exact, gridded = SolverError()(trial), SolverError()(on_a_grid(trial))
    for name in ("kl_steps", "kl_start", "tv_steps", "tv_start"):
        assert gridded[name] == pytest.approx(exact[name], rel=0.01), name


def test_a_loop_that_a_grid_cannot_follow_is_left_blank_with_the_reason(lab):
    row = SolverError()(lab(**SMALL, latent="mixture", sampler=Momentum()))
    assert np.isnan(row["tv_steps"]) and "carries more than x" in row["solver_note"][0]


def test_euler_takes_steps_or_their_length(lab):
    assert standard.measure(lab(**SMALL, sampler="euler", **{"sampler.steps": 7}))["evaluations"] == 7
    with pytest.raises(InputError, match="not both"):
        lab(**SMALL, sampler="euler", **{"sampler.steps": 7, "sampler.eta": 0.1})


def test_a_perturbed_score_has_the_error_that_it_was_given(lab):
    """With a label that says nothing, z_t is N(0, 1) at every t, and E cos²(ωz) = (1 + e^(−2ω²))/2."""
    options = {"score": "perturbed", "score.size": 0.1, "score.frequency": 0.5, "nu": 1e6}
    row = ScoreError()(lab(**SMALL | options))
    assert row["score_error"] == pytest.approx(0.01 * 9.95 * (1 + np.exp(-0.5)) / 2, rel=0.02)


@pytest.mark.parametrize("smoothness", [0.5, 1, 1.5])
def test_the_rough_latent_is_as_smooth_as_it_says_at_every_scale(smoothness):
    latent, z = RoughLatent(smoothness=smoothness), np.random.default_rng(0).uniform(-9, 9, 4000)
    gaps = np.geomspace(0.1, 0.001, 5)
    bends = [
        np.std(latent.ripples(z + gap) - 2 * latent.ripples(z) + latent.ripples(z - gap)) for gap in gaps
    ]
    assert np.diff(np.log(bends)) / np.diff(np.log(gaps)) == pytest.approx(smoothness, abs=0.1)


@pytest.mark.parametrize("bounded", [False, True])
def test_the_rough_latents_draws_have_its_density(bounded):
    latent, z = RoughLatent(bounded=bounded), np.linspace(-7, 7, 20001)
    levels = np.exp(latent.log_density(z[:, None])).cumsum()
    drawn = latent.draw(np.random.default_rng(0), 4000, 2).ravel()
    assert stats.kstest(drawn, lambda x: np.interp(x, z, levels / levels[-1])).pvalue > 0.01


def test_the_score_risk_of_gaussians_is_their_closed_form(lab):
    trial = lab(**SMALL | {"d": 2})
    (mean, cov), (later_mean, later_cov) = (
        [part[0] for part in law.marginal()] for law in (trial.target, trial.stopped)
    )
    precision = np.linalg.inv(later_cov)
    slope, offset = precision - np.linalg.inv(cov), precision @ (mean - later_mean)
    assert ScoreRisk()(trial)["score_risk"] == pytest.approx(
        np.trace(slope @ cov @ slope) + offset @ offset, rel=1e-4
    )


def test_a_kernels_score_risk_is_that_of_the_floored_estimator(lab):
    trial = lab(**SMALL | {"score": "kernel", "n1": 50, "nu": 1e6, "t0": 0.01})
    law, z = trial.model.score.law(trial.label, 0.01), np.linspace(-7, 7, 2001)
    seen = law.weights[0] > 0
    gaps = law.centres[0, seen, 0] - z[:, None]
    bumps = law.weights[0, seen] * stats.norm.pdf(gaps, scale=law.variance**0.5)
    estimate = np.sum(bumps * gaps, axis=1) / law.variance / np.maximum(bumps.sum(axis=1), 50.0**-2)
    expected = np.trapezoid(stats.norm.pdf(z) * (estimate + z) ** 2, z)
    assert ScoreRisk()(trial)["score_risk"] == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("d", [1, 2])
def test_on_a_sphere_the_true_score_stays_a_chi_away_and_a_gaussian_one_does_not(lab, d):
    values = SPHERE | {"d": d, "t0": 0.001, "samples": 8192}
    true, gaussian = (standard.measure(lab(**values | {"score": score})) for score in ("oracle", "gaussian"))
    assert true["off_support"] == pytest.approx(Process().h(0.001) ** 0.5 * stats.chi(4 - d).mean(), rel=0.02)
    assert gaussian["off_support"] > 5 * true["off_support"] and gaussian["angle"] < 1e-20
    for row in (true, gaussian):
        assert row["subopt"] == pytest.approx(row["e0"] + row["E1"] + row["E2"] + row["e3"], abs=1e-9)


@pytest.mark.parametrize("d", [1, 2])
def test_the_spheres_target_is_that_of_an_integral_over_the_angle(lab, d):
    trial = lab(**SPHERE | {"d": d})
    top = np.linalg.norm(trial.model.reward.theta) * np.sqrt(d + 1)

    def moment(k):
        def term(angle):
            predicted = top * np.cos(angle)
            return predicted**k * stats.norm.pdf(predicted, 1, 0.6) * np.sin(angle) ** (d - 1)

        return integrate.quad(term, 0, np.pi)[0]

    assert standard.measure(trial)["e0"] == pytest.approx(1 - moment(1) / moment(0), abs=1e-4)


@pytest.mark.parametrize("d", [1, 2])
def test_the_spheres_true_score_is_a_ratio_of_bessel_functions(lab, d):
    trial, process = lab(**SPHERE | {"d": d}), Process()
    for t in (0.05, 0.5, 5):
        x = trial.true_score.law(None, t).sample(50, trial.streams)
        length = np.linalg.norm(trial.world.coordinates(x), axis=-1, keepdims=True)
        kappa = process.m(t) * np.sqrt(d + 1) * length / process.h(t)
        denoised = trial.world.project(x) * special.ive((d + 1) / 2, kappa) / special.ive((d - 1) / 2, kappa)
        assert process.denoised(x, trial.true_score(x, None, t), t) == pytest.approx(denoised, abs=3e-3)


@pytest.mark.parametrize(
    "values",
    [
        {"d": 1, "score": "gaussian"},
        {"d": 2, "score": "gaussian"},
        {"d": 1, "score": "kernel", "n1": 30},
        {"d": 2, "score": "kernel", "n1": 30},
        {"d": 1, "sampler": "exponential", "sampler.steps": 6},
    ],
)
def test_the_law_of_the_nearest_point_of_the_sphere_is_that_of_samples(lab, values):
    trial = lab(**SPHERE | values)
    masses, nodes = trial.generated.masses[0], trial.truth.nodes
    z = trial.world.coordinates(trial.world.project(trial.generated.sample(40_000)))[0]
    assert masses.sum() == pytest.approx(1, abs=1e-3)
    for wave in np.random.default_rng(0).normal(0, 1.5, (6, z.shape[1])):
        seen = np.cos(z @ wave + 1)
        assert masses @ np.cos(nodes @ wave + 1) == pytest.approx(seen.mean(), abs=4 * stats.sem(seen))
    assert 0 < TotalVariation()(trial)["tv_stop"] < TotalVariation()(trial)["tv"]


def test_on_a_sphere_kl_is_that_of_densities_and_w2_is_blank(lab):
    trial = lab(**SPHERE | {"score": "gaussian", "D": 2})
    p, x = trial.stopped.exact, trial.stopped.sample(4000)[0]
    squares = np.sum((x[:, None] - p.centres[0] @ p.V[0].T) ** 2, axis=-1)
    log_p = special.logsumexp(-squares / (2 * p.variance), 1, p.weights[0]) - np.log(2 * np.pi * p.variance)
    gap = log_p - stats.multivariate_normal.logpdf(
        x, *(m[0] for m in trial.generated.exact.along(np.eye(2)[None]))
    )
    assert KullbackLeibler()(trial)["kl"] == pytest.approx(gap.mean(), abs=4 * stats.sem(gap))
    assert "curved" in Wasserstein()(trial)["w2_note"][0]


@pytest.mark.parametrize(
    "values",
    [
        {"world": "holder", "score": "subspace", "score.steps": 5, "labels": "preference"},
        {"score": "kernel", "n1": 1e9, "sampler": "ddim", "details": True},
        {"score": "matched", "denoise": True, "correct": True},
        {"d": 2, "t0": 3e-4},
        {"d": 2, "t0": 1e-7},
        {"d": 3, "sampler": "ddim", "sampler.steps": 4},
    ],
)
def test_every_kind_of_part_runs_on_a_sphere(lab, values):
    trial = lab(**SPHERE | {"samples": 64} | values)
    assert standard.statuses(trial, standard.measure(trial))[0] == "ok"
    assert isinstance(trial.generated.form, Samples) and trial.model.score.V.shape[-1] == trial.world.d + 1


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"D": 1}, "D ≥ 2"),
        ({"latent": "mixture"}, "law of its own"),
        ({"coverage": 0.5}, "coverage=1"),
    ],
)
def test_what_a_sphere_cannot_do_is_refused(lab, values, complaint):
    with pytest.raises(InputError, match=complaint):
        lab(**SPHERE | values)
