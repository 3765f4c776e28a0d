"""tv, kl, w2 and score_error, each against a route of its own."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import integrate, linalg, stats

from rcgdm.laws import Gaussian
from rcgdm.process import Process
from rcgdm.samplers import Exponential
from sims.lab.experiment import Experiment
from sims.lab.parts import Parts
from sims.measures import standard, tv
from sims.measures.kl import KullbackLeibler
from sims.measures.score_error import ScoreError
from sims.measures.w2 import Wasserstein
from sims.sweeps.compose import composer

LINEAR = {"D": 5, "n1": 200, "n2": 100, "nu": 0.6, "t0": 0.05, "sigma": 0.5, "pool": 1024}
HOLDER = {"world": "holder", "latent": "gaussian", "D": 4, "n1": 2000, "n2": 512, "nu": 0.5, "pool": 4096}
MEASURES = (tv.TotalVariation(), KullbackLeibler(), Wasserstein(), ScoreError())
DISTANCES = ("tv", "tv_stop", "tv_solver", "tv_learn", "kl", "w2")


@pytest.fixture(scope="module")
def lab():
    with composer() as compose:

        def trial(replicates=1, a=1.0, fineness=1, **values):
            parts = Parts(compose.setting(values))
            if fineness != 1:
                old = parts.resolution
                parts.resolution = replace(old, spacing=old.spacing / fineness, fineness=fineness)
            return Experiment(parts, tuple(range(replicates))).trial(a)

        yield trial


def measured(trial, measures=MEASURES):
    return {name: values for measure in measures for name, values in measure(trial).items()}


class NotAffine:
    """A Gaussian score that hides its law, as a network with a subspace does."""

    def __init__(self, score):
        self.score, self.V = score, score.V

    def __call__(self, x, y, t):
        return self.score(x, y, t)


def through_the_origin(trial):
    """Drops the small offset of a Gaussian score's plane, which the paper's class does not have."""
    score, d = trial.model.score, trial.world.d
    designs = Gaussian(score.V, score.designs.mean[:, :d], score.designs.cov[:, :d, :d])
    score = replace(score, designs=designs, cross=score.cross[:, :d])
    return replace(trial, model=replace(trial.model, score=score))


def hiding(trial):
    return replace(trial, model=replace(trial.model, score=NotAffine(trial.model.score)))


@pytest.mark.parametrize(
    ("shift", "scale"), [(1e-9, 1), (0, 1 + 1e-7), (0.01, 1.02), (0.5, 0.7), (0, 5), (2, 0.01), (30, 1)]
)
def test_tv_between_gaussians_on_a_line_is_that_between_the_crossings_of_their_densities(shift, scale):
    crossings = np.sort(np.roots([scale**2 - 1, 2 * shift, -(shift**2) - 2 * scale**2 * np.log(scale)]))
    gaps = stats.norm.cdf(crossings) - stats.norm.cdf(crossings, shift, scale)
    expected = np.abs(np.diff(np.r_[0, gaps, 0])).sum() / 2
    ours = tv.between_gaussians(
        np.zeros((1, 1)), np.ones((1, 1, 1)), np.array([[shift]]), np.array([[[scale**2]]])
    )
    assert ours == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("more", [{}, {"score": "matched", "sampler": "heun"}, {"ambient": 0.3}])
def test_the_closed_forms_match_the_textbooks_formulas_in_all_D_dimensions(lab, more):
    trial = lab(**LINEAR, d=3, **more)
    row, everything = measured(trial), np.eye(5)[None]
    (mean_a, cov_a), (mean_p, cov_p), (mean_q, cov_q) = (
        [part[0] for part in law.exact.along(everything)]
        for law in (trial.target, trial.stopped, trial.generated)
    )
    p, q = (
        torch.distributions.MultivariateNormal(*map(torch.tensor, law))
        for law in ((mean_p, cov_p), (mean_q, cov_q))
    )
    assert row["kl"] == pytest.approx(torch.distributions.kl_divergence(p, q).item())
    bures = np.trace(cov_a + cov_q) - 2 * np.sqrt(linalg.eigvals(cov_a @ cov_q).real.clip(0)).sum()
    assert row["w2"] == pytest.approx(np.sqrt(np.sum((mean_a - mean_q) ** 2) + bures), rel=1e-5)
    target, generated = (
        stats.multivariate_normal(*(part[0] for part in law.marginal()), seed=0)
        for law in (trial.target, trial.generated)
    )
    z = target.rvs(400_000)
    excess = (1 - generated.pdf(z) / target.pdf(z)).clip(0)
    assert row["tv"] == pytest.approx(excess.mean(), abs=4 * stats.sem(excess))
    sampled = ScoreError()(hiding(trial))
    assert row["score_error"] == pytest.approx(sampled["score_error"], abs=4 * sampled["score_error_se"][0])


def test_the_integral_over_time_matches_adaptive_quadrature(lab):
    trial = lab(**LINEAR | {"t0": 1e-5}, d=1, score="matched")
    true, learned, y = trial.true_score, trial.model.score, trial.label
    points, weights = np.r_[np.eye(5), -np.eye(5)] * np.sqrt(5), np.full(10, 0.1)  # exact for a quadratic

    def at(log_t):
        mean, cov = true.law(y, t := np.exp(log_t)).along(np.eye(5)[None])
        x = mean[:, None] + points @ np.linalg.cholesky(cov).mT
        return t * np.sum((learned(x, y, t) - true(x, y, t)) ** 2, axis=-1)[0] @ weights

    expected = integrate.quad(at, np.log(1e-5), np.log(10))[0]
    assert ScoreError()(trial)["score_error"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("d", "more"),
    [
        (1, {"sampler": "exponential"}),
        (1, {"sampler": "exponential", "sampler.steps": 600}),
        (1, {"sampler": "euler", "guidance": 0.5}),
        (1, {"sampler": "heun"}),
        (2, {"sampler": "exponential", "sampler.steps": 12}),
        (2, {"sampler": "dpmpp"}),
        (3, {"sampler": "exponential", "sampler.steps": 4, "t0": 0.2, "nu": 1.0, "T": 4}),
    ],
)
def test_pushing_a_subspace_score_through_a_grid_gives_its_closed_forms(lab, d, more):
    trial = through_the_origin(lab(**LINEAR | {"n1": 60} | more, d=d, score="matched"))
    exact, pushed = measured(trial, MEASURES[:3]), measured(hiding(trial), MEASURES[:3])
    for name in DISTANCES:
        assert pushed[name] == pytest.approx(exact[name], rel=0.01), name


@pytest.mark.parametrize("sampler", ["exponential", "heun"])
def test_pushing_has_a_floor_far_below_that_of_samples(lab, sampler):
    trial = hiding(lab(**LINEAR, d=1, score="oracle", sampler=sampler))
    assert measured(trial, MEASURES[:1])["tv_learn"] < 1e-4


@pytest.mark.parametrize(
    "values",
    [
        {"d": 1, "score": "kernel"},
        {"d": 1, "score": "kernel", "latent": "uniform", "sampler": "exponential"},
        {"d": 2, "score": "oracle", "sampler": "ddim", "sampler.steps": 24, "latent": "mixture", "t0": 0.04},
        {"d": 1, "score": "subspace", "score.steps": 100},
    ],
)
def test_halving_the_grid_changes_little(lab, values):
    coarse, fine = (measured(lab(**HOLDER | values, fineness=k)) for k in (1, 2))
    for name in (*DISTANCES, "score_error"):
        assert coarse[name] == pytest.approx(fine[name], rel=0.03, abs=3e-4), name


def test_a_kernels_distances_match_sums_over_its_points(lab):
    trial = lab(**HOLDER | {"n1": 40, "t0": 0.003, "D": 1}, d=1, score="kernel")
    row, z, process = measured(trial), np.linspace(-7, 7, 3001), Process()

    def mixture(score, t):
        """The log-density at z, and its derivative."""
        law = score.law(trial.label, t)
        kept = law.weights[0] > 1e-14
        gaps = (law.centres[0, kept, 0] - z[:, None]) / np.sqrt(process.h(t))
        logs = torch.tensor(np.log(law.weights[0, kept]) - gaps**2 / 2)
        slope = np.sum(logs.softmax(1).numpy() * gaps, axis=1) / np.sqrt(process.h(t))
        return logs.logsumexp(1).numpy() - np.log(2 * np.pi * process.h(t)) / 2, slope

    (log_p, _), (log_q, _) = (mixture(score, 0.003) for score in (trial.true_score, trial.model.score))
    assert row["tv_learn"] == pytest.approx(
        np.trapezoid(np.abs(np.exp(log_p) - np.exp(log_q)), z) / 2, rel=1e-3
    )
    assert row["kl"] == pytest.approx(np.trapezoid(np.exp(log_p) * (log_p - log_q), z), rel=0.03)
    times, errors = np.geomspace(0.003, 10, 17), []
    for t in times:
        (log_p, true), (_, learned) = (mixture(score, t) for score in (trial.true_score, trial.model.score))
        errors.append(t * np.trapezoid(np.exp(log_p) * (learned - true) ** 2, z))
    assert row["score_error"] == pytest.approx(integrate.simpson(errors, np.log(times)), rel=0.02)
    x, y = (np.sort(law.sample(400_000)[0, :, 0]) for law in (trial.target, trial.generated))
    assert row["w2"] == pytest.approx(np.sqrt(np.mean((x - y) ** 2)), rel=0.03)


@pytest.mark.parametrize("d", [1, 2])
def test_the_kernel_on_counts_agrees_with_the_kernel_on_real_rows(lab, d):
    values = HOLDER | {"d": d, "score": "kernel", "t0": 0.03, "nu": 0.6}
    counted, real = (lab(3, **values, **{"score.counts": counts}) for counts in (True, False))
    ours, theirs = (standard.measure(each) | measured(each, MEASURES[:1]) for each in (counted, real))
    assert ours["tv_learn"] == pytest.approx(theirs["tv_learn"], rel=0.05)
    assert ours["E2"] == pytest.approx(theirs["E2"], abs=3e-3)


def test_counts_that_are_drawn_directly_have_the_law_of_real_rows(lab):
    values = HOLDER | {"d": 1, "D": 2, "score": "kernel", "n1": 70_000, "pool": 1024}
    drawn, real = (
        measured(lab(40, **values, **{"score.counts": counts}), MEASURES[:1])["tv_learn"]
        for counts in (True, False)
    )
    assert abs(np.log(drawn / real).mean()) < 3 * stats.sem(np.log(drawn / real)) < 0.2


def test_the_kernel_runs_on_real_rows_in_any_dimension_and_blanks_say_why(lab):
    trial = lab(d=6, D=9, n1=20_000, score="kernel", nu=0.5)
    assert abs(standard.measure(trial)["e2_learn"]) < 0.02
    row = measured(trial, MEASURES[:3])
    assert np.isfinite(row["tv_stop"]) and np.isnan([row["tv"], row["kl"], row["w2"]]).all()
    assert all("d ≤ 3" in row[f"{name}_note"][0] for name in ("tv", "kl", "w2"))
    dense = measured(lab(**LINEAR, d=1, score="dense", **{"score.steps": 5, "score.width": 8}))
    assert np.isnan(dense["tv"]) and "no subspace" in dense["tv_note"][0] and dense["score_error"] > 0


def test_a_score_error_that_the_pool_would_spoil_is_withheld(lab):
    values = {"latent": "mixture", "d": 4, "D": 5, "n1": 4096, "nu": 0.5, "pool": 8192}
    sharp, smooth = (ScoreError()(lab(**values, score="gaussian", t0=t0)) for t0 in (1e-3, 0.1))
    assert np.isnan(sharp["score_error"]) and "raise pool" in sharp["score_error_note"][0]
    assert smooth["score_error_floor"] > 0
    poor = ScoreError()(lab(**values, score="frozen", t0=0.1))
    assert poor["score_error"] > 20 * poor["score_error_floor"]


@pytest.mark.parametrize("d", [1, 2])
def test_the_grid_agrees_with_the_closed_forms(lab, d):
    gridded, exact = (standard.measure(lab(3, **LINEAR, d=d, score=score)) for score in ("kernel", "oracle"))
    for name in ("e0", "E1", "e1", "e2_stop", "shift", "e3", "off_support"):
        assert gridded[name] == pytest.approx(exact[name], rel=1e-3), name


@pytest.mark.parametrize("latent", ["uniform", "mixture"])
def test_a_tilted_pool_agrees_with_the_grid(lab, latent):
    values = LINEAR | {"latent": latent, "d": 2, "a": 2.0, "score": "oracle", "pool": 65536}
    gridded, pooled = (standard.measure(lab(3, **values | {"t0": t0})) for t0 in (0.05, 1e-8))
    for name in ("e0", "e1", "chi2"):
        assert (np.abs(pooled[name] - gridded[name]) < 4 * pooled[f"{name}_se"]).all(), name


def test_a_target_beyond_the_grid_fails_with_the_cause(lab):
    trial = lab(**LINEAR, d=1, score="kernel", a=30.0)
    assert "lower a" in standard.statuses(trial, standard.measure(trial))[0]


@pytest.mark.parametrize("score", ["gaussian", "dense"])
def test_each_call_of_sample_gives_new_and_independent_designs(lab, score):
    trial = lab(
        **LINEAR, d=2, score=score, **({"score.steps": 2, "score.width": 4} if score == "dense" else {})
    )
    first, second, true = (law.sample(2000) for law in (trial.generated, trial.generated, trial.stopped))
    first, second, true = (x - x.mean(axis=1, keepdims=True) for x in (first, second, true))
    assert np.abs(np.corrcoef([first.ravel(), second.ravel(), true.ravel()]) - np.eye(3)).max() < 0.08
    trial.sampling.restart()
    again = trial.generated.sample(2000)
    assert again - again.mean(axis=1, keepdims=True) == pytest.approx(first)


def test_noise_that_the_grid_cannot_resolve_gives_a_blank(lab):
    class Timid:
        def schedule(self, process):
            return [
                s._replace(gamma=s.gamma / 10) if s.t < 0.15 else s for s in Exponential().schedule(process)
            ]

    trial = hiding(lab(**LINEAR, d=2, score="oracle"))
    row = measured(replace(trial, algorithm=replace(trial.algorithm, sampler=Timid())), MEASURES[:1])
    assert np.isnan(row["tv"]) and "too little" in row["tv_note"][0]


def test_w2_is_finite_for_a_law_with_empty_stretches(lab):
    trial = lab(score="kernel", sampler="ddim", d=1, D=2, nu=0.5, n1=8, pool=1024, replicates=5)
    assert not np.isinf(Wasserstein()(trial)["w2"]).any()


def test_the_truth_covers_the_same_cube_however_its_grid_is_rounded(lab):
    trials = [lab(**HOLDER | {"pool": 1024}, d=3, t0=t0, score="kernel") for t0 in (0.06, 0.03)]
    assert trials[1].resolution.grid.extent > 1.05 * trials[0].resolution.grid.extent
    for trial in trials:
        grid, law = trial.resolution.grid, trial.target.exact
        assert np.count_nonzero(law.weights) * grid.spacing**3 == pytest.approx(9.0**3)
