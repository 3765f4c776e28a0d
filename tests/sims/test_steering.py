"""The ways to steer, against closed forms and quadrature. It also runs docs/steering.md as it is written."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats

from rcgdm.backward import Backward
from rcgdm.errors import InputError
from rcgdm.process import Process, RectifiedFlow, VarianceExploding
from rcgdm.samplers import DDIM, DPMSolver, Euler, Exponential, Heun
from rcgdm.scores.module import FromModule
from rcgdm.steering_methods import DPS, SMC, BestOfN, LookAhead, PlugIn, Resample, survivors
from rcgdm.task import Task
from sims.lab.experiment import Experiment
from sims.lab.parts import Parts
from sims.measures.evaluations import Evaluations
from sims.measures.sliced import Sliced
from sims.sweeps.compose import composer

OU, VE, FLOW = Process(1e-4), Process(0.01, 80, VarianceExploding()), Process(0.01, 0.999, RectifiedFlow())
WAYS = [PlugIn(), DPS(), LookAhead(), Resample(), SMC(), BestOfN(n=4)]
CORNER = 0.9  # of the mixture


def first(x):
    return x.reshape(len(x), -1)[:, 0]


def bent(x):
    return first(x) + first(x) ** 2 / 2


def task_for(shape, sampler, process=OU, corner=0.0, reward=first, a=1.0, nu=0.7, dtype=torch.float64):
    """Each coordinate is an even mixture of N(±corner, 1 − corner²)."""

    def score(x, t):
        centre, variance = process.m(t) * corner, process.m(t) ** 2 * (1 - corner**2) + process.h(t)
        return (centre * torch.tanh(centre * x / variance) - x) / variance

    backward = Backward(sampler, process, 0.0, False)
    return Task(score, reward, a, nu, backward, shape, lambda shape: torch.randn(shape, dtype=dtype))


def designs(way, task):
    torch.manual_seed(0)
    return task.run(way, task.start(task.shape[0]), np.random.default_rng(0))


@pytest.mark.parametrize(
    ("way", "process", "mean", "variance"),
    [
        (PlugIn(), OU, 2 / 2.49, 0.49 / 2.49),
        (DPS(), OU, 1 - np.exp(-1 / 0.49), 0.245 * (1 - np.exp(-2 / 0.49))),
        *((way, p, 1 / 1.49, 0.49 / 1.49) for way in WAYS[2:5] for p in (OU, VE, FLOW)),
    ],
)
def test_the_closed_forms_on_gaussian_data(way, process, mean, variance):
    x = designs(way, task_for((10000, 1), Exponential(steps=400), process)).numpy()
    assert (x.mean(), x.var()) == pytest.approx((mean, variance), abs=0.022)  # three standard errors and more


def distance_on_the_mixture(way, samples):
    grid = np.linspace(-4, 4, 4001)
    prior = stats.norm.pdf(grid, CORNER, 0.19**0.5) + stats.norm.pdf(grid, -CORNER, 0.19**0.5)
    law = prior * stats.norm.pdf(grid + grid**2 / 2, 0.5, 0.5)
    task = task_for((samples, 1), Exponential(steps=2 * int(samples**0.5)), OU, CORNER, bent, a=0.5, nu=0.5)
    return stats.wasserstein_distance(first(designs(way, task)), grid, v_weights=law)


@pytest.mark.parametrize("way", [Resample(), SMC()])
def test_particles_reach_the_law_on_a_mixture_with_a_bent_reward(way):
    assert distance_on_the_mixture(way, 32768) < 0.02


@pytest.mark.parametrize("way", WAYS[:3])
def test_gradients_keep_a_floor_there(way):
    coarse, fine = (distance_on_the_mixture(way, samples) for samples in (2048, 16384))
    assert fine > max(0.06, 0.7 * coarse)


def test_smc_reaches_a_target_that_is_too_rare_for_resampling():
    def task():
        return task_for((2048, 1), Exponential(steps=400), OU, CORNER, a=4.0, nu=0.3)

    mean = (CORNER / 0.19 + 4 / 0.09) / (1 / 0.19 + 1 / 0.09)  # only the upper component is left
    assert designs(SMC(), task()).mean() == pytest.approx(mean, abs=0.07)  # P_a has a width of 0.25
    assert designs(Resample(), task()).mean() < mean - 0.3


@pytest.mark.parametrize("n", [16, 64])
def test_the_best_of_n_misses_by_one_over_n(n):
    """Near a, the draws are a Poisson process with the rate n·p(a) on either side."""
    x = designs(BestOfN(n=n), task_for((4000, 1), DPMSolver(steps=60), Process(1e-3), a=0.5))
    assert (x - 0.5).abs().mean() == pytest.approx(1 / (2 * (n + 1) * stats.norm.pdf(0.5)), rel=0.07)


@pytest.mark.parametrize("sampler", [Exponential(), DDIM(), Heun(), DPMSolver(), Euler(steps=400)])
@pytest.mark.parametrize("process", [OU, VE])
@pytest.mark.parametrize("way", WAYS[:3])
def test_a_narrow_target_does_not_blow_up_a_gradient(way, process, sampler):
    x = designs(way, task_for((64, 1), sampler, process, nu=0.02))
    assert (x - 1).abs().max() < 1  # Euler's last step leaves noise of 0.3 under ve


@pytest.mark.parametrize("way", WAYS)
def test_a_design_may_be_an_image_in_single_precision(way):
    def brightness(x):
        return x.reshape(len(x), -1).sum(dim=1).tanh()

    flat, images = (
        designs(way, task_for(shape, Exponential(steps=12), OU, CORNER, brightness, dtype=torch.float32))
        for shape in ((32, 12), (32, 3, 2, 2))
    )
    assert images.dtype == torch.float32 and images.flatten(1) == pytest.approx(flat, abs=1e-4)
    assert brightness(images).mean() > 0.4


def test_survivors_round_each_share_without_bias():
    torch.manual_seed(0)
    log_weights = 2 * torch.randn(20)
    counts = torch.stack([survivors(log_weights).bincount(minlength=20) for _ in range(1000)])
    gaps = counts - 20 * log_weights.softmax(0)
    assert gaps.abs().max() < 1 and gaps.mean(dim=0).abs().max() < 0.06
    with pytest.raises(ArithmeticError, match="not finite"):
        survivors(torch.tensor([0.0, torch.nan]))


@pytest.mark.parametrize("way", WAYS)
def test_a_reward_with_steps_serves_only_the_ways_that_need_no_gradient(way):
    task = task_for((256, 1), Exponential(), reward=lambda x: (first(x) > 0).double(), nu=0.2)
    if isinstance(way, Resample | BestOfN):
        assert (designs(way, task) > 0).double().mean() > 0.85
    else:
        with pytest.raises(InputError, match="reward cannot be differentiated"):
            designs(way, task)


def test_a_detached_score_is_refused_where_its_gradient_counts():
    task = task_for((8, 1), Exponential())
    task.unconditional = lambda x, t: -x.detach()
    assert designs(PlugIn(), task).isfinite().all()
    with pytest.raises(InputError, match="score cannot be differentiated"):
        designs(DPS(), task)


@pytest.fixture(scope="module")
def experiment():
    with composer() as compose:
        small = {"d": 1, "D": 2, "n1": 2048, "n2": 512, "nu": 0.5, "samples": 256, "pool": 4096}
        yield lambda values, replicate=0: Experiment(Parts(compose.setting(small | values)), (replicate,))


def test_smc_keeps_a_mode_that_the_plain_look_ahead_rules_out(experiment):
    """In this replicate's world, the distance stays above 0.5 unless the look-ahead is widened."""
    world = {"world": "holder", "latent": "mixture", "score": "oracle", "n2": 8192, "nu": 0.3, "t0": 1e-4}
    run = {"steer": "smc", "samples": 1024, "sampler.steps": 64, "n1": 65536, "pool": 65536}
    assert Sliced()(experiment(world | run, replicate=6).trial(1.0))["sliced"] < 0.15


def own_network(D):
    class Net(torch.nn.Sequential):
        def forward(self, x, y, t):
            return super().forward(torch.column_stack([x, t]))

    return Net(torch.nn.Linear(D + 1, 32), torch.nn.SiLU(), torch.nn.Linear(32, D))


@pytest.mark.parametrize(
    ("name", "cost"),
    [("plug_in", 40), ("dps", 40), ("look_ahead", 40), ("resample", 40), ("smc", 41), ("best_of_n", 640)],
)
@pytest.mark.parametrize(
    "values",
    [
        {"score": "oracle", "latent": "mixture", "reward": "adaptive", "process": "ve"},
        {"score": "gaussian", "labels": "preference", "reward": "features"},
        {"score": "subspace", "score.steps": 60, "reward": "deep", "reward.effort": 0.5},
        {"score": FromModule(network=own_network, predicts="velocity", steps=150), "process": "flow"},
    ],
)
def test_each_way_moves_the_designs_with_any_parts_and_counts_its_cost(experiment, values, name, cost):
    trial = experiment(values | {"steer": name}).trial(1.0)
    predicted = trial.model.reward(trial.generated.law.x)
    assert np.abs(predicted - 1).mean() < 0.6  # it is about 1.15 with no steering
    assert Evaluations()(trial)["evaluations"] == [cost]


@pytest.mark.parametrize("gamma", [1, 2, 3])
def test_classifier_free_guidance_is_narrower_than_the_law_that_it_aims_at(experiment, gamma):
    """With ν = 1, the label halves the variance. The intended factor is 2/(γ + 1)."""
    world = {"D": 1, "n1": 1e12, "n2": 1e12, "nu": 1.0, "process": "ve", "t0": 1e-3, "guidance": gamma - 1}
    _, cov = experiment(world | {"sampler": "ddim", "sampler.steps": 500}).trial(0.0).generated.marginal()
    assert cov.item() / 0.5 == pytest.approx(2.0 ** (1 - gamma), rel=0.04)


def test_the_manuals_example_tells_a_right_method_from_a_wrong_one(shell, lab):
    page = (Path(__file__).parents[2] / "docs/steering.md").read_text(encoding="utf-8").replace("\\\n", "")
    lab.write(dict(re.findall(r"```(?:python|yaml)\n# lab/(\S+)\n(.*?)```", page, re.DOTALL)))
    run, rates = re.findall(r"^rcgdm (.*)", page, re.MULTILINE)
    shell(run)
    dps, mine = json.loads(shell(f"{rates} --json").stdout)
    assert dps["verdict"] == "violated" and mine["verdict"] != "violated"
    assert (dps["slope"], mine["slope"]) == pytest.approx((0, -0.5), abs=0.1)


def test_a_reward_without_a_gradient_is_refused_before_the_score_is_trained(experiment):
    class Opaque:
        def fit(self, labels, d, streams):
            return lambda x: x[..., 0]

    experiment({"steer": "resample", "reward": Opaque()})
    with pytest.raises(InputError, match="cannot be differentiated"):
        experiment({"steer": "smc", "reward": Opaque()})
