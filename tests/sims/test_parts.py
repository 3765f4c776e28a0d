"""Processes, supports, steering and a=null, each against a route of its own."""

from functools import partial
from itertools import pairwise
from typing import ClassVar

import numpy as np
import pytest
import torch
from scipy import integrate, stats

from rcgdm.data import MomentData
from rcgdm.errors import InputError
from rcgdm.process import RectifiedFlow
from rcgdm.rewards.linear import Ridge
from rcgdm.scores.module import FromModule
from sims.lab.building import build
from sims.lab.experiment import Experiment
from sims.lab.parts import Parts
from sims.measures import standard
from sims.measures.sliced import Sliced
from sims.sweeps.compose import composer
from sims.sweeps.live import live_part
from sims.worlds.latents import GaussianLatent, UniformLatent
from sims.worlds.supports import Support

IDS = ["s0d72e3cc3a74df6", "s8be417a9be0fa29"]  # as release 0.2.0 gave them
SMALL = {"d": 1, "D": 3, "n1": 2048, "n2": 512, "nu": 0.7, "a": 1.0, "samples": 512, "pool": 4096}


@pytest.fixture(scope="module")
def compose():
    with composer() as compose:
        yield compose


@pytest.fixture(scope="module")
def lab(compose):
    def trial(replicates=(0,), **values):
        setting = compose.setting(SMALL | values)
        return Experiment(Parts(setting), replicates).trial(setting.a[0])

    return trial


def measured(trial):
    row = standard.measure(trial)
    assert set(standard.statuses(trial, row)) == {"ok"}
    return row | {k: v for part in trial.setting.measures for k, v in build("measure", part)(trial).items()}


@pytest.mark.parametrize(
    "values",
    [
        {"score": "matched", "sampler": "heun"},
        {"score": "kernel", "sampler": "exponential"},
        {"score": "oracle", "latent": "mixture", "sampler": "dpmpp"},
        {"score": "oracle", "latent": "mixture", "sampler": "exponential", "guidance": 1.0},
        {"score": "hats"},
        {"score": "binned", "score.steps": 20},
        {"score": "subspace", "score.steps": 20},
        {"score": "kernel", "support": "sphere", "sampler": "ddim"},
    ],
)
def test_variance_exploding_is_the_papers_process_at_another_scale(lab, values):
    """Under the same noise levels, the distance from each process's own truth at t0 is the same."""
    values = values | {"measures": ["kl"], "sampler.steps": 12}
    ve = measured(lab(process="ve", t0=0.2, T=80, **values))
    ou = measured(lab(t0=np.log1p(0.2**2).item(), T=np.log1p(80**2).item(), **values))
    assert ve["kl"] == pytest.approx(ou["kl"], rel=0.03)


@pytest.mark.parametrize("process", ["ve", "flow"])
@pytest.mark.parametrize("sampler", ["exponential", "frozen_score", "ddim"])
def test_a_law_that_is_pushed_on_a_grid_is_that_of_samples(lab, process, sampler):
    trial = lab(process=process, sampler=sampler, score="oracle", latent="mixture", samples=20000)
    z, masses = trial.world.coordinates(trial.generated.law.x)[0, :, 0], trial.generated.masses[0]
    grid = trial.resolution.grid
    assert (
        stats.kstest(z, lambda z: np.interp(z, grid.axis + grid.spacing / 2, masses.cumsum())).pvalue > 1e-3
    )


class Magnified:
    def m(self, t):
        return 5 * np.exp(-t / 2)

    def h(self, t):
        return -25 * np.expm1(-t)


class Steep:
    def m(self, t):
        return np.sqrt(1 - self.h(t))

    def h(self, t):
        return 1 / (1 + np.exp(20 - 40 * t))


@pytest.mark.parametrize("noise", [{"process": "ve", "t0": 4.0}, {"process": Magnified()}])
@pytest.mark.parametrize("world", [{"support": "sphere"}, {"world": "holder", "latent": "gaussian"}])
def test_the_grid_holds_a_law_that_the_process_has_widened(lab, noise, world):
    trial = lab(score="kernel", **noise, **world)
    rewards = trial.world.on_support_reward(trial.stopped.sample(400_000))
    assert trial.stopped.masses.sum() == pytest.approx(1, abs=1e-3)
    assert trial.stopped.on_support_reward.value == pytest.approx(rewards.mean(), abs=0.008)


@pytest.mark.parametrize("noise", [{"process": Steep(), "t0": 0.1, "T": 0.9}, {"process": "ve"}])
def test_the_score_error_is_the_integral_over_the_processs_own_time(lab, noise):
    trial = lab(**noise, D=1, measures=["score_error"])

    def squared_error(t):
        laws = (score.law(trial.label, t) for score in (trial.true_score, trial.model.score))
        (mean, v), (learned_mean, w) = (map(np.ndarray.item, law.along(trial.world.A)) for law in laws)
        return v * (1 / v - 1 / w) ** 2 + ((learned_mean - mean) / w) ** 2

    expected = integrate.quad(squared_error, trial.setting.t0, trial.setting.T, epsabs=0, limit=200)[0]
    assert measured(trial)["score_error"] == pytest.approx(expected, rel=1e-3)


class EvenSteps(RectifiedFlow):
    def times(self, steps):
        return np.linspace(self.T, self.t0, steps + 1)


def test_after_denoising_the_start_up_error_is_that_on_the_support(lab):
    values = {"process": EvenSteps(), "t0": 0.05, "T": 0.9, "sampler": "heun", "denoise": True}
    wide, flat = (measured(lab(D=D, score="oracle", n2=1e12, measures=["solver"], **values)) for D in (3, 1))
    for name in ("kl_start", "tv_start"):
        assert wide[name] == pytest.approx(flat[name], rel=1e-4)


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"process": "flow", "T": 1}, r"m\(t\) > 0"),
        ({"process": "ve", "t0": 1e-7}, "t0=1e-07"),
        ({"T": 51}, "T=51"),
        ({"sampler": "heun", "sampler.steps": 6, "T": 50}, "lose all digits"),
        ({"a": [None, 1]}, "joins no list"),
        ({"a": None, "guidance": 1, "sampler": "ddim"}, "no target"),
    ],
)
def test_what_cannot_run_is_refused(lab, values, complaint):
    with pytest.raises(InputError, match=complaint):
        lab(**values)


@pytest.mark.parametrize(
    "values",
    [
        {"score": "gaussian", "latent": "gaussian"},
        {"score": "matched", "latent": "gaussian"},
        {"score": "kernel", "world": "holder"},
        {"score": "oracle", "d": 4, "D": 5, "pool": 65536},
        {"score": "oracle", "support": "sphere", "latent": "gaussian"},
        {"score": "hats", "process": "flow"},
        {"score": "hats", "n1": 10**7},
        {"score": "subspace", "score.steps": 400},
    ],
)
def test_without_a_target_the_model_and_the_truth_are_the_datas_own_law(lab, values):
    trial = lab(**{"a": None, "latent": "mixture", "n1": 16384, "samples": 4096} | values)
    row, data = measured(trial), trial.world.coordinates(trial.world.unlabeled(20000).rows)[0, :, 0]
    assert np.isnan(row["subopt"]) and np.isnan(row["e0"])
    m = trial.algorithm.process.m(trial.setting.t0)
    for law, scale, most in ((trial.target, 1, 0.04), (trial.generated, m, 0.09)):
        z = trial.world.coordinates(law.sample(4096))[0, :, 0]
        assert stats.wasserstein_distance(z, scale * data) < most


def test_counted_gaussian_data_keep_the_label_noise_that_other_learners_see(lab):
    assert isinstance(lab(score="hats").unlabeled, MomentData)


class Helix:
    def embed(self, z):
        return np.concatenate([np.cos(2 * z), np.sin(2 * z), z], axis=-1)


class Bowl:
    def embed(self, z):
        return np.concatenate([z, np.sum(z**2, axis=-1, keepdims=True) / 4], axis=-1)


class Circle:
    def embed(self, z):
        return np.sqrt(2) * np.concatenate([np.cos(z), np.sin(z)], axis=-1)

    def draw(self, generator, n, d):
        return generator.uniform(-np.pi, np.pi, (n, d))


@pytest.mark.parametrize(("shape", "d"), [(Helix(), 1), (Bowl(), 2)])
@pytest.mark.parametrize("latent", [GaussianLatent(), UniformLatent()])
def test_no_point_of_a_support_is_nearer_than_the_one_that_is_found(shape, d, latent):
    support, random = Support(shape, d, latent), np.random.default_rng(0)
    points = support.draw(random, 20000)
    assert np.abs(support.nearest(points[:2000]) - points[:2000]).max() < 1e-6
    u = points[:200] + 0.3 * random.standard_normal((200, 3))
    by_search = np.linalg.norm(u[:, None] - points, axis=-1).min(axis=1)
    assert (np.linalg.norm(u - support.nearest(u), axis=-1) <= by_search + 1e-4).all()


@pytest.mark.parametrize(("shape", "d"), [(Helix(), 1), (Bowl(), 2), (Circle(), 1)])
@pytest.mark.parametrize("world", ["linear", "holder"])
def test_a_supports_truth_is_that_of_weighted_draws(lab, shape, d, world):
    trial = lab(
        support=shape, d=d, D=4, world=world, score="oracle", t0=0.1, a=0.5, pool=65536 if d == 1 else 1024
    )
    x = trial.world.unlabeled(100_000).rows
    weights = stats.norm.pdf(trial.model.reward(x), 0.5, 0.7)
    expected = np.average(trial.world.g(trial.world.coordinates(x)), weights=weights)
    assert trial.conditioned.reward.value == pytest.approx(expected, abs=0.012)
    row = measured(trial)
    assert row["subopt"] == pytest.approx(row["e0"] + row["E1"] + row["E2"] + row["e3"], abs=1e-9)


def test_a_support_in_more_dimensions_must_give_its_projection(lab):
    with pytest.raises(InputError, match="project"):
        lab(support=Bowl(), d=3, D=4)


def test_a_config_may_still_name_the_support_as_a_plain_setting(tmp_path):
    (tmp_path / "mine.yaml").write_text("defaults: [config, _self_]\nsupport: sphere\nd: 1\n")
    with composer([str(tmp_path)], "mine") as compose:
        assert Parts(compose.setting({})).support.rank == 2
        assert compose.setting({}).columns["support"] == "sphere"
        assert Parts(compose.setting({}, ["support=flat"])).support.rank == 1


class Gradient:
    def __init__(self, denoised):
        self.denoised = denoised

    def sample(self, task, x):
        def steered(x, t):
            x = x.detach().requires_grad_()
            score = task.score(x, t)
            weight = task.log_weight(task.process.denoised(x, score, t) if self.denoised else x)
            return (score + torch.autograd.grad(weight.sum(), x)[0]).detach()

        return task.solve(steered, x)


class Resample:
    def sample(self, task, x):
        many = task.start(8 * len(x))
        for t, s in pairwise(task.times):
            many = task.step(many, task.score(many, t), t, s)
        return many[torch.multinomial(task.log_weight(many).softmax(0), len(x), replacement=True)]


@pytest.mark.parametrize(
    ("steer", "mean", "variance"),
    [
        (Gradient(denoised=False), 2 / 2.49, 0.49 / 2.49),
        (Gradient(denoised=True), 1 - np.exp(-1 / 0.49), 0.245 * (1 - np.exp(-2 / 0.49))),
        (Resample(), 1 / 1.49, 0.49 / 1.49),
    ],
)
def test_ways_to_steer_have_their_closed_forms(lab, steer, mean, variance):
    trial = lab(steer=steer, D=1, n1=1e12, n2=1e12, t0=1e-3, samples=8000, **{"sampler.steps": 300})
    predicted = trial.model.reward(trial.generated.law.x)
    assert (predicted.mean(), predicted.var()) == pytest.approx((mean, variance), abs=0.02)


@pytest.mark.parametrize("process", ["ou", "ve"])
def test_a_steered_replicate_repeats_alone_and_counts_its_evaluations(lab, process):
    stack, alone = (lab(replicates, steer=Resample(), process=process) for replicates in ((0, 1), (1,)))
    assert stack.generated.law.x[1] == pytest.approx(alone.generated.law.x[0])
    assert list(measured(stack)["evaluations"]) == [8 * 40] * 2
    assert Sliced()(alone)["sliced"] < 0.1


class Differentiates:
    gaps: ClassVar[list] = []

    def sample(self, task, x):
        x, (v, direction) = (x / 2).requires_grad_(), torch.randn(2, *x.shape, dtype=x.dtype)
        for function in (lambda x: (task.score(x, 0.3) * v).sum(dim=1), task.reward):
            slope = (torch.autograd.grad(function(x).sum(), x)[0] * direction).sum(dim=1)
            difference = (function(x + 1e-3 * direction) - function(x - 1e-3 * direction)) / 2e-3
            self.gaps.append(((slope - difference).abs().median() / slope.abs().median()).item())
        self.gaps.append(task.reward(x).detach().numpy())
        return x


def tiny(D):
    class Net(torch.nn.Linear):
        def forward(self, x, y, t):
            return super().forward(x).tanh()

    return Net(D, D)


@pytest.mark.parametrize(
    "values",
    [
        {"score": "oracle", "latent": "mixture", "d": 2},
        {"score": "kernel", "world": "holder", "labels": "preference", "reward": "features"},
        {"score": "hats", "d": 2, "t0": 0.2, "reward": "adaptive"},
        {"score": "subspace", "score.steps": 20, "reward": "deep", "reward.effort": 0.2, "process": "flow"},
        {"score": "oracle", "latent": "uniform", "d": 4, "D": 5},
        {"score": "module"},
    ],
)
def test_a_tasks_score_and_reward_can_be_differentiated(lab, values):
    if values == {"score": "module"}:
        values = {"score": FromModule(network=tiny, predicts="velocity", steps=5)}
    trial = lab(steer=Differentiates(), samples=64, **values)
    x = trial.generated.law.x
    *_, of_score, of_reward, predicted = Differentiates.gaps
    assert of_score < 0.01 and of_reward < 0.01
    assert predicted == pytest.approx(trial.model.reward(x)[0], abs=1e-5)


def test_a_reward_without_a_gradient_serves_only_the_ways_that_need_none(lab):
    class Opaque:
        def fit(self, labels, d, streams):
            reward = Ridge().fit(labels, d, streams)
            return lambda x: reward(x)

    assert Sliced()(lab(steer=Resample(), reward=Opaque()))["sliced"] < 0.1
    with pytest.raises(InputError, match="cannot be differentiated"):
        measured(lab(steer=Gradient(denoised=True), reward=Opaque()))
    with pytest.raises(InputError, match="sampler=exact"):
        lab(steer=Resample(), sampler="exact")


def test_sliced_is_the_distance_between_two_gaussians_and_its_floor_falls_as_a_root(lab):
    """In D = 1, every slice is ±x or θx, and guidance moves and narrows the law."""
    trial = lab(D=1, guidance=2.0, sampler="ddim", samples=20000)
    (mean, cov), (true_mean, true_cov) = trial.generated.marginal(), trial.stopped.marginal()
    gap = stats.norm((mean - true_mean).item(), abs(cov.item() ** 0.5 - true_cov.item() ** 0.5)).expect(abs)
    assert Sliced()(trial)["sliced"] == pytest.approx(gap, rel=0.03)
    few, many = (Sliced()(lab(tuple(range(24)), score="oracle", samples=n)) for n in (64, 1024))
    assert few["sliced_floor"].mean() / many["sliced_floor"].mean() == pytest.approx(4, rel=0.2)
    assert many["sliced"].mean() == pytest.approx(many["sliced_floor"].mean(), rel=0.2)


def test_a_live_module_with_its_own_optimiser_has_one_version_at_every_target(compose):
    optimiser = partial(torch.optim.SGD, momentum=0.9)
    part = live_part(FromModule(network=torch.nn.Identity, predicts="noise", optimiser=optimiser))
    first, second = (compose.setting({"score": part, "score.steps": 5, "a": a}) for a in (0, 1))
    assert first.score.fingerprint == second.score.fingerprint


def test_settings_keep_the_ids_that_they_had_before_these_parts(compose):
    assert [compose.setting(values).id for values in ({}, {"support": "sphere"})] == IDS
