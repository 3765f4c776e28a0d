"""The laboratory's numbers, each against a route of its own."""

from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
import torch
import yaml
from hydra.utils import get_class
from scipy import stats

from rcgdm.data import Labels, LinearReward, Rows
from rcgdm.errors import InputError
from rcgdm.laws import Samples
from rcgdm.process import Process
from rcgdm.scores.kernel import KernelScore
from sims.lab.experiment import Experiment
from sims.lab.parts import Parts
from sims.measures import standard
from sims.sweeps.compose import composer
from sims.truths.pool import PoolTruth

PROCESS = Process()
SMALL = {"d": 3, "D": 7, "n1": 60, "n2": 40, "nu": 0.5, "t0": 0.1, "sigma": 0.5}
HOLDER = {"world": "holder", "n1": 512, "n2": 512, "pool": 16384}


class Measured(Experiment):
    def measure(self, a):
        return standard.measure(self.trial(a))


@pytest.fixture(scope="module")
def lab():
    with composer() as compose:

        def build(replicates=1, **values):
            return Measured(Parts(compose.setting(values)), tuple(range(replicates)))

        yield build


def test_the_limits_at_the_defaults(lab):
    row = lab(n1=1e15, n2=1e15).measure(4.0)
    limits = {"e0": 0.0615385, "e2": 0.0196432, "e3": 2.38804, "off_support": 0.687502}
    for name, limit in (limits | {"subopt": 2.46922, "shift": 30.5269}).items():
        assert row[name][0] == pytest.approx(limit, rel=1e-5)
    assert row["angle"][0] < 1e-24


@pytest.mark.parametrize("more", [{}, {"coverage": 0.2, "latent.spectrum": [2, 1, 0.3]}, {"ambient": 0.3}])
def test_closed_forms_of_the_target_law_match_rejection_sampling(lab, more):
    experiment = lab(**SMALL, **more)
    world, fitted, row = experiment.world, experiment.model.reward, experiment.measure(1.0)
    rng, n = np.random.default_rng(0), 1_500_000
    x = world.latents("brute", n) @ world.A.mT + world.ambient * rng.standard_normal((1, n, 7))
    x = x[:, np.abs(fitted(x)[0] + 0.5 * rng.standard_normal(n) - 1) < 0.05]
    predicted, true = fitted(x)[0], world.g(x @ world.A)[0]
    X = experiment.labels.x[0]
    precision = np.linalg.inv((X.T @ X + np.eye(7)) / 40)
    brute = {"e0": 1 - predicted, "e1": np.abs(predicted - true), "E1": predicted - true}
    brute |= {"shift": np.vecdot(x[0] @ precision, x[0]), "e2_stop": (1 - PROCESS.m(0.1)) * true}
    for name, values in brute.items():
        assert row[name][0] == pytest.approx(values.mean(), abs=4 * stats.sem(values)), name


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"D": 3},
        {"score": "frozen", "D": 4},
        {"score": "matched", "sampler": "euler"},
        {"score": "oracle", "score.tilt": 0.4},
        {"score": "oracle", "ambient": 0.3, "sampler": "exponential"},
        {"score": "frozen", "denoise": True},
    ],
)
def test_closed_forms_of_the_generated_law_match_its_samples(lab, more):
    experiment = lab(**SMALL | more)
    trial, again = experiment.trial(3.0), experiment.trial(3.0)
    again.__dict__["generated"] = replace(trial.generated, law=Samples(trial.generated.sample(200_000)))
    exact, sampled = standard.measure(trial), standard.measure(again)
    for name in ("off_support", "e3", "subopt", "E2"):
        assert exact[f"{name}_se"] == 0
        assert exact[name] == pytest.approx(sampled[name], abs=4 * sampled[f"{name}_se"][0] + 1e-9), name
    variances = (each.generated.on_support_variance() for each in (trial, again))
    assert next(variances) == pytest.approx(next(variances), rel=0.01)


def test_off_support_is_the_mean_of_a_chi_and_the_angle_is_the_projectors_distance(lab):
    assert lab(**SMALL).measure(1.0)["off_support"] == pytest.approx(
        np.sqrt(PROCESS.h(0.1)) * stats.chi(4).mean()
    )
    frozen = lab(**SMALL, score="frozen")
    V, A = frozen.model.score.V, frozen.world.A
    assert frozen.measure(1.0)["angle"] == pytest.approx(np.sum((V @ V.mT - A @ A.mT) ** 2))


def test_drawing_moments_gives_the_same_law_as_fitting_real_rows(lab):
    shortcut, real = (lab(1500, **SMALL, coverage=0.3, seed=seed) for seed in (0, 1))
    world, streams = real.world, real.streams
    x = world.latents("real", 40) @ world.squeeze @ world.A.mT
    real.labels = Labels(Rows(np.dstack([x, world.reward(x) + 0.5 * streams.normal("real noise", 40)])))
    x = world.latents("real unlabelled", 60) @ world.A.mT
    real.model = real.algorithm.fit(real.labels, Rows(x), streams)
    real.truth = real._new_truth(real.model.reward, real.parts.nu)
    ours, theirs = shortcut.measure(2.0), real.measure(2.0)
    for name in ("e0", "e1", "shift", "e2_learn", "subopt"):
        assert stats.ks_2samp(ours[name], theirs[name]).pvalue > 1e-3, name


def test_gaussian_rows_have_the_moments_that_were_drawn(lab):
    data = lab(**SMALL).labels.data
    assert data.rows.mT @ data.rows == pytest.approx(data.root.mT @ data.root)


def test_mean_e1_follows_the_shift(lab):
    row = lab(3000, n2=2**20, d=4, D=8).measure(4.0)
    assert row["e1"].mean() == pytest.approx(0.1 * np.sqrt(2 * row["shift"].mean() / np.pi / 2**20), rel=0.05)


@pytest.mark.parametrize("t", [0.02, 0.7])
def test_the_true_gaussian_score_is_the_gradient_of_the_log_density(lab, t):
    experiment = lab(**SMALL)
    A, theta = experiment.world.A[0], experiment.model.reward.theta[0]
    m, h, cov = PROCESS.m(t), PROCESS.h(t), A @ A.T
    cross = (m * cov @ theta)[:, None]
    joint = np.block([[m**2 * cov + h * np.eye(7), cross], [cross.T, theta @ cov @ theta + 0.25]])
    x = torch.tensor(experiment.streams.normal("at", 7)[0], requires_grad=True)
    law = torch.distributions.MultivariateNormal(torch.zeros(8).double(), torch.tensor(joint))
    law.log_prob(torch.cat([x, torch.tensor([2.0])])).backward()
    score = experiment.truth.score(x.detach().numpy()[None, None], np.array([2.0]), t)
    assert score[0, 0] == pytest.approx(x.grad.numpy())


@pytest.mark.parametrize("t", [0.02, 0.7])
@pytest.mark.parametrize("score", ["oracle", "kernel"])
@pytest.mark.parametrize("d", [1, 2])
def test_a_grids_score_is_the_gradient_of_the_log_density(lab, t, score, d):
    trial = lab(**HOLDER, score=score, d=d).trial(0.5)
    law, x = trial.model.score.law(trial.label, t), trial.sampled_with(trial.true_score).sample(50)
    centres, x = torch.tensor(law.centres @ law.V.mT)[0], torch.tensor(x[0], requires_grad=True)
    logs = torch.tensor(law.weights).log() - (x[:, None] - centres).square().sum(-1) / (2 * PROCESS.h(t))
    logs.logsumexp(1).sum().backward()
    at = x.detach().numpy()[None]
    assert KernelScore.__call__(trial.model.score, at, trial.label, t)[0] == pytest.approx(x.grad.numpy())
    assert np.abs(trial.model.score(at, trial.label, t)[0] - x.grad.numpy()).mean() < 2e-3


@pytest.mark.parametrize("a", [1.0, 4.5])  # the second is rare enough to need refills
@pytest.mark.parametrize("tilted", [False, True])
def test_the_pool_agrees_with_the_closed_forms(lab, a, tilted):
    experiment, label = lab(4, **SMALL | {"coverage": 0.9, "n2": 400}), np.full(4, a)
    exact, fitted = experiment.truth, experiment.model.reward
    pool = PoolTruth(experiment.world, fitted if tilted else fitted.__call__, 0.5, PROCESS, 2**15)
    ours, theirs = pool.conditioned(label), exact.conditioned(label)
    assert (ours.extras["ess"] > (10000 if tilted else 100)).all()
    for name in ("predicted", "reward", "error"):
        difference, se = getattr(ours, name).minus(getattr(theirs, name))
        assert (np.abs(difference) < 4 * se).all(), name

    law, labelled = exact.score.law(label, 0.0), experiment.world.squeeze @ experiment.world.squeeze
    for r in range(4):
        target = stats.multivariate_normal(law.mean[r], law.cov[r], seed=r)
        z = target.rvs(400_000)
        ratios = target.pdf(z) / stats.multivariate_normal(cov=labelled[r]).pdf(z)
        se = np.hypot(ours.extras["chi2_se"][r], stats.sem(ratios))
        assert ours.extras["chi2"][r] == pytest.approx(ratios.mean() - 1, abs=4 * se)


def test_standard_errors_match_the_scatter_between_pools(lab):
    experiment = lab(**HOLDER, score="oracle")
    world, results = experiment.world, []
    for seed in range(100):
        fresh = replace(world, streams=replace(world.streams, seed=seed))
        fresh.__dict__["frame"] = world.frame
        target = PoolTruth(fresh, experiment.model.reward, 0.25, PROCESS, 2048).conditioned(np.array([1.0]))
        results.append([*target.error.estimate(), target.extras["chi2"], target.extras["chi2_se"]])
    e1, e1_se, chi2, chi2_se = np.array(results)[..., 0].T
    assert (e1.std(), chi2.std()) == pytest.approx((e1_se.mean(), chi2_se.mean()), rel=0.2)


def test_the_denoising_and_explicit_losses_differ_by_a_constant(lab):
    experiment, y, t, n = lab(**SMALL), np.array([1.0]), 0.4, 300_000
    true, streams = experiment.truth.score, experiment.streams
    noise = streams.normal("forward", n, 7)
    x = PROCESS.m(t) * true.law(y, 0.0).sample(n, streams) + np.sqrt(PROCESS.h(t)) * noise

    def losses(s):
        return [
            np.sum((s - goal) ** 2, axis=-1)[0] for goal in (true(x, y, t), -noise / np.sqrt(PROCESS.h(t)))
        ]

    constant = losses(true(x, y, t))[1]
    for candidate in (-x, np.sin(3 * x), 2 * true(x, None, t)):
        explicit, denoising = losses(candidate)
        gap = denoising - explicit - constant
        assert abs(gap.mean()) < 4 * stats.sem(gap) < explicit.mean() / 50


@pytest.mark.parametrize("values", [SMALL, HOLDER])
def test_the_true_score_splits_into_an_on_support_part_and_a_pull_to_the_support(lab, values):
    experiment, y, t = lab(**values, score="oracle"), np.array([1.0]), 0.3
    score, x = experiment.truth.score, experiment.streams.normal("at", 9, experiment.world.D)
    away = experiment.world.off_support(x)
    on_support = score(x - away, y, t)
    assert experiment.world.off_support(on_support) == pytest.approx(0, abs=1e-9)
    assert score(x, y, t) == pytest.approx(on_support - away / PROCESS.h(t), abs=1e-4)


@pytest.mark.parametrize(
    "values",
    [
        SMALL | {"score": "frozen", "sampler": "euler", "correct": True},
        SMALL | {"ambient": 0.2, "sampler": "exponential", "guidance": 1},
        SMALL | {"labels": "preference", "latent": "mixture", "pool": 4096},
        HOLDER | {"score": "gaussian", "coverage": 0.5, "details": True},
        HOLDER | {"score": "oracle", "labels": "preference", "denoise": True, "pool": 2048},
        HOLDER | {"score.steps": 20, "samples": 64, "reward": "deep"},
    ],
)
def test_subopt_is_the_sum_of_its_terms(lab, values):
    with np.errstate(all="ignore"):  # χ² is infinite where the labels do not reach
        row = lab(2, **values).measure(0.8)
    assert row["subopt"] == pytest.approx(row["e0"] + row["E1"] + row["E2"] + row["e3"], abs=1e-9)
    assert row["E2"] == pytest.approx(row["e2_stop"] + row["e2_solver"] + row["e2_learn"], abs=1e-9)
    assert (np.abs(row["E1"]) <= row["e1"] + 1e-12).all()


def test_the_trained_network_matches_the_true_score_at_the_defaults(lab):
    network = lab(score="subspace").measure(2.0)
    true = lab(score="oracle", sampler="exponential").measure(2.0)
    assert network["angle"] < 0.01
    for name in ("subopt", "off_support"):
        assert network[name] == pytest.approx(true[name], rel=0.1)
    assert network["e1"] == true["e1"]  # the same data


def test_the_improvements_remove_the_floor(lab):
    plain, improved = (lab(5, denoise=on, correct=on).measure(4.0) for on in (False, True))
    assert np.abs(improved["subopt"]).mean() < np.abs(plain["subopt"]).mean() / 100


def test_a_reward_learned_from_preferences_is_centred(lab):
    experiment = lab(**HOLDER, labels="preference", score="oracle")
    assert experiment.model.reward(experiment.unlabeled.rows).mean() == pytest.approx(0, abs=1e-12)
    assert isinstance(lab(labels="preference").model.reward, LinearReward)


@pytest.mark.parametrize("alpha", [0.5, 3])
def test_the_early_stopping_bias_matches_quadrature(lab, alpha):
    """The second route behind the finding that a rough reward's bias is not proportional to t0."""
    z, times, biases = np.linspace(-5, 5, 4001), [0.032, 0.002], []
    values = {"world": "holder", "latent": "gaussian", "score": "oracle", "d": 1, "D": 2, "nu": 0.25}
    for t0 in times:
        experiment = lab(3, **values, alpha=alpha, t0=t0, n2=4096)
        world, grid = experiment.world, np.tile(z[:, None], (3, 1, 1))
        density = stats.norm.pdf(z) * stats.norm.pdf(1, experiment.model.reward(grid @ world.A.mT), 0.25)
        diffused = density @ np.exp(-((z - PROCESS.m(t0) * z[:, None]) ** 2) / (2 * PROCESS.h(t0)))
        bias = np.subtract(*(np.average(world.g(grid), 1, weights) for weights in (density, diffused)))
        row = experiment.measure(1.0)
        assert (np.abs(row["e2_stop"] - bias) < 4 * row["e2_stop_se"] + 0.02 * np.abs(bias)).all()
        biases.append(np.abs(bias).mean())
    power = np.log(biases[0] / biases[1]) / np.log(times[0] / times[1])
    assert power < 0.75 if alpha < 1 else power > 0.9


def test_configs_repeat_their_classes_defaults():
    checked = 0
    for group in ("latent", "reward", "score", "sampler"):
        for path in files("sims.conf").joinpath(group).iterdir():
            config = yaml.safe_load(path.read_text())
            options = dict(config.get(group, config))
            cls = get_class(options.pop("_target_"))
            literal = {name: value for name, value in options.items() if "${" not in str(value)}
            assert cls(**literal) == cls(), path.name
            checked += len(literal)
    assert checked > 20


def test_the_corrected_target_also_suits_a_nonlinear_reward(lab):
    plain, corrected = (
        lab(3, **HOLDER, score="oracle", nu=0.6, correct=on).measure(1.0) for on in (False, True)
    )
    assert np.abs(corrected["e0"]).mean() < np.abs(plain["e0"]).mean() / 5


def test_a_chi2_that_a_few_points_carry_is_withheld(lab):
    row = lab(**HOLDER, latent="gaussian", score="oracle", coverage=0.1).measure(0.0)
    assert np.isnan(row["chi2"]) and np.isfinite(row["e1"])


def test_a_few_nodes_give_the_chi2_of_a_narrow_target(lab):
    experiment = lab(d=1, D=2, nu=0.004, score="kernel")
    slope = experiment.model.reward(experiment.world.A.mT).item()
    variance = 0.004**2 / (slope**2 + 0.004**2)  # P_0 is N(0, variance), and the labelled law is N(0, 1)
    row = experiment.measure(0.0)
    assert row["ess"][0] < 20
    assert row["chi2"][0] == pytest.approx((variance * (2 - variance)) ** -0.5 - 1, rel=1e-4)


def test_a_learner_too_big_for_memory_is_refused(lab):
    with pytest.raises(InputError, match="lower n2"):
        lab(world="holder", labels="preference", n2=2**20, alpha=0.5, d=4)
