"""Users' own networks: ordinary modules, and the stacks that they must never share weights across."""

import copy
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch
from pydantic import ValidationError
from torch import nn

from rcgdm.algorithm import Algorithm
from rcgdm.arrays import orthonormalise
from rcgdm.backward import Backward
from rcgdm.copies import make_copy
from rcgdm.data import Labels, LinearReward, PseudoLabelled, Rows
from rcgdm.errors import InputError
from rcgdm.networks import activation_bytes
from rcgdm.process import Process, RectifiedFlow
from rcgdm.rewards.linear import Ridge
from rcgdm.samplers import DDIM
from rcgdm.scores.gaussian import GaussianClass
from rcgdm.scores.module import FromModule
from rcgdm.scores.neural import CONDITIONS, Denoiser, ScoreMatching
from rcgdm.scores.subspace import SubspaceNetwork
from rcgdm.streams import Streams

d, D = 2, 4


class Plain(nn.Module):
    def __init__(self, D, width=48, middle=nn.Identity):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(D + 2, width),
            middle(),
            nn.SiLU(),
            nn.Linear(width, width),
            nn.SiLU(),
            nn.Linear(width, D),
        )

    def forward(self, x, y, t):
        return self.layers(torch.cat([x, y[:, None], t.log()[:, None] / 3], dim=1))


class KeepsATensor(Plain):
    def __init__(self, D):
        super().__init__(D)
        self.frequency = torch.tensor(np.random.normal(size=D)).float()  # noqa: NPY002
        nn.init.zeros_(self.layers[-1].weight)

    def forward(self, x, y, t):
        return super().forward(x + torch.sin(t[:, None] * self.frequency), y, t)


class Branches(Plain):
    def forward(self, x, y, t):
        return super().forward(x, y if t.max().item() > 0 else -y, t)


class DropsLabels(Plain):
    def forward(self, x, y, t):
        return super().forward(x, 0 * y if self.training and random.random() < 0.5 else y, t)


class Unusual(Plain):
    """It assigns a buffer, has a complex weight, and uses one layer twice."""

    def __init__(self, D):
        super().__init__(D)
        self.register_buffer("mean", torch.zeros(D))
        self.filter = nn.Parameter(torch.randn(D // 2 + 1, dtype=torch.cfloat))
        self.twice = nn.Sequential(*[nn.Linear(D, D)] * 2)

    def forward(self, x, y, t):
        if self.training:
            self.mean = 0.9 * self.mean + 0.1 * x.mean(0)
        filtered = torch.fft.irfft(torch.fft.rfft(x - self.mean) * self.filter, n=x.shape[1])
        return super().forward(self.twice(filtered), y, t)


class Energy(Plain):
    def forward(self, x, y, t):
        return torch.func.grad(lambda x: Plain.forward(self, x, y, t).sum())(x)


class EnergyByAutograd(Plain):
    def forward(self, x, y, t):
        return torch.autograd.grad(super().forward(x.requires_grad_(), y, t).sum(), x, create_graph=True)[0]


class SkipsALayer(Plain):
    """At every other step a layer has no gradient. Its `train` returns nothing, as many do."""

    def __init__(self, D):
        super().__init__(D)
        self.extra, self.scale, self.calls = nn.Linear(D, D), nn.Parameter(torch.tensor(1.0)), 0

    def train(self, mode=True):
        super().train(mode)

    def forward(self, x, y, t):
        self.calls += self.training
        return self.scale * super().forward(self.extra(x) if self.calls % 2 else x, y, t)


class AlwaysDrops(Plain):
    def forward(self, x, y, t):
        return super().forward(nn.functional.dropout(x), y, t)


def data(streams, n=4096):
    A = orthonormalise(streams.normal("A", D, d))
    return PseudoLabelled(Rows(streams.normal("z", n, d) @ A.mT), LinearReward(A[..., 0]), 0.5, streams)


@pytest.mark.parametrize("predicts", ["noise", "clean", "score", "velocity"])
def test_each_kind_of_prediction_learns_each_replicates_own_score(predicts):
    streams, y, t = Streams(0, (0, 1)), np.ones(2), 0.3
    given = data(streams), d, Process(), streams
    true = GaussianClass().fit(*given)
    learned = FromModule(network=Plain, predicts=predicts, steps=500, batch=128, rate=0.01).fit(*given)
    x = true.law(y, t).sample(1000, streams)
    error = np.sum((learned(x, y, t) - true(x, y, t)) ** 2, axis=(1, 2))
    assert (error < 0.05 * np.sum(true(x, y, t) ** 2, axis=(1, 2))).all()
    assert (error < np.sum((true(x, 0 * y, t) - true(x, y, t)) ** 2, axis=(1, 2)) / 4).all()


@pytest.mark.parametrize(
    "network",
    [
        partial(Plain, middle=lambda: nn.BatchNorm1d(48)),
        partial(Plain, middle=lambda: nn.LazyLinear(48)),
        partial(Plain, middle=nn.Dropout),
        KeepsATensor,
        Branches,
        DropsLabels,
        EnergyByAutograd,
    ],
)
def test_a_replicate_is_the_same_alone_in_a_stack_and_beside_other_threads(network):
    def scores(replicates):
        streams = Streams(0, replicates)
        learner = FromModule(network=network, predicts="noise", steps=20, batch=32)
        score = learner.fit(data(streams, 256), d, Process(), streams)
        return score(streams.normal("at", 8, D), np.ones(len(streams)), 0.5)

    before = torch.get_rng_state()
    with ThreadPoolExecutor(3) as pool:
        stack, again, alone = pool.map(scores, [(0, 1, 2), (0, 1, 2), (2,)])
    assert np.array_equal(stack, again)
    assert np.array_equal(stack[2], alone[0])
    assert np.abs(stack[2] - stack[1]).max() > 0.05
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    ("network", "optimiser", "average"),
    [
        (Unusual, None, 0),
        (SkipsALayer, None, 0),
        (Energy, None, 0.9),
        (Unusual, torch.optim.AdamW, 0),
        (Energy, partial(torch.optim.SGD, momentum=0.9, lr=0.02), 0),
        (partial(Plain, middle=lambda: nn.BatchNorm1d(48)), torch.optim.RMSprop, 0.5),
    ],
)
def test_a_module_ends_with_the_weights_and_buffers_of_a_plain_loop(network, optimiser, average):
    streams, process, built, steps = Streams(), Process(), [], 20

    def build(D):
        built.append(network(D))
        return copy.deepcopy(built[-1])

    rows = data(streams, 256)
    learner = FromModule(network=build, predicts="noise", steps=steps, optimiser=optimiser, average=average)
    [ours] = learner.fit(rows, d, process, streams).conditional
    theirs, rate = built[-1], getattr(optimiser, "keywords", {}).get("lr", 0.005)
    optimiser = optimiser or partial(torch.optim.Adam, betas=(0.9, 0.99))
    plain, mean = optimiser(theirs.parameters(), lr=rate), copy.deepcopy(theirs)
    schedule = torch.optim.lr_scheduler.LambdaLR(plain, lambda step: 1 - step / steps)
    for step, batch in zip(
        range(steps), learner.examples(rows.unlabeled.rows, rows.y, D, process, streams), strict=False
    ):
        clean, noise, y, t, _ = (part[0] for part in batch)
        x = process.m(t)[:, None] * clean + process.h(t).sqrt()[:, None] * noise
        plain.zero_grad()
        (theirs(x, y, t) - noise).square().sum(1).mean().backward()
        plain.step()
        schedule.step()
        decay = min(average, (1 + step) / (10 + step))
        for averaged, weight in zip(mean.parameters(), theirs.parameters(), strict=True):
            averaged.data = decay * averaged.data + (1 - decay) * weight.data
    for name, value in (theirs.state_dict() | dict(mean.named_parameters())).items():
        if name not in ("layers.0.bias", "layers.1.running_mean"):  # under BatchNorm they follow rounding
            assert torch.allclose(ours.state_dict()[name], value, atol=2e-4), name


@pytest.mark.parametrize(
    "learner", [FromModule(network=Plain, predicts="noise", steps=30), SubspaceNetwork(steps=30)]
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_it_trains_under_no_grad_and_any_default_dtype(learner, dtype, mode):
    streams = Streams()
    torch.set_default_dtype(dtype)
    try:
        with mode():
            score = learner.fit(data(streams, 256), d, Process(), streams)
            assert np.isfinite(score(streams.normal("x", 5, D), np.ones(1), 0.5)).all()
    finally:
        torch.set_default_dtype(torch.float32)
    curve = (score.network if hasattr(score, "network") else score.conditional[0]).loss_curve
    assert curve[-10:].mean() < curve[:10].mean()


def test_a_module_that_draws_as_it_samples_does_not_depend_on_earlier_targets():
    streams = Streams()
    score = FromModule(network=AlwaysDrops, predicts="noise", steps=2).fit(
        data(streams, 256), d, Process(), streams
    )
    first, _, again = (score(streams.normal("x", 8, D), np.full(1, a), 0.5) for a in (1.0, 2.0, 1.0))
    assert np.array_equal(first, again)


def test_plain_tensors_follow_a_module_to_its_device():
    class Makes(KeepsATensor):
        def forward(self, x, y, t):
            return super().forward(x + torch.arange(D), y, t)

    example = torch.ones(3, D, device="meta"), *torch.ones(2, 3, device="meta")
    assert make_copy(lambda: Makes(D), example, np.random.default_rng(0)).frequency.is_meta


def test_a_velocity_network_with_eulers_steps_reproduces_the_law_under_flow():
    streams, process, y = Streams(), Process(0.05, 0.999, RectifiedFlow()), np.ones(1)
    given = data(streams, 16384), d, process, streams
    score = FromModule(network=Plain, predicts="velocity", steps=1500, rate=0.01).fit(*given)
    x = Backward(DDIM(steps=100), process).law(score, y, (8000, D), streams).x[0]
    mean, cov = GaussianClass().fit(*given).law(y, 0.05).along(np.eye(D)[None])
    assert x.mean(axis=0) == pytest.approx(mean[0], abs=0.05)
    assert np.cov(x.T) == pytest.approx(cov[0], abs=0.07)


ONE_LAYER, ONE_NETWORK = nn.Linear(48, 48), Plain(D)


class UsesAGlobal(Plain):
    def forward(self, x, y, t):
        return super().forward(x, y, t) + ONE_NETWORK(x, y, t)


class SharedDenoiser(Denoiser):
    def __init__(self, D):
        super().__init__()
        self.layer = nn.Linear(D + CONDITIONS, D)

    def correction(self, x, features):
        return self.layer(torch.cat([x, features], dim=-1))


class Shared(ScoreMatching):
    def build(self, D, d, streams):
        return SharedDenoiser(D)


@pytest.mark.parametrize(
    "learner",
    [
        FromModule(network=lambda D: ONE_NETWORK, predicts="noise"),
        FromModule(network=partial(Plain, middle=lambda: ONE_LAYER), predicts="noise"),
        FromModule(network=UsesAGlobal, predicts="noise"),
        Shared(),
    ],
)
@pytest.mark.parametrize("replicates", [(0,), (0, 1, 2, 3)])
def test_shared_weights_are_refused_however_they_arrive(learner, replicates):
    streams = Streams(0, replicates)
    with pytest.raises(InputError, match="share weights"):
        learner.fit(data(streams, 64), d, Process(), streams)


def test_a_network_that_is_already_built_is_refused():
    with pytest.raises(ValidationError, match="give its class"):
        FromModule(network=ONE_NETWORK, predicts="noise")


def test_a_network_that_does_not_fit_the_interface_is_told_how():
    class Narrow(Plain):
        def forward(self, x, y, t):
            return super().forward(x, y, t)[:, :1]

    with pytest.raises(InputError, match="same shape"):
        FromModule(network=Narrow, predicts="noise").check(d, D)
    with pytest.raises(InputError, match=r"network\(D\).*TypeError"):
        FromModule(network=nn.Linear, predicts="noise").check(d, D)


@pytest.mark.parametrize(
    "learner", [SubspaceNetwork(steps=500, width=32), FromModule(network=Plain, predicts="noise", steps=500)]
)
def test_guidance_trains_the_unconditional_score_too(learner):
    streams, target = Streams(), np.array([1.0])
    rows = data(streams)
    labels = Labels(Rows(np.dstack([rows.unlabeled.rows, rows.reward(rows.unlabeled.rows)])))

    def mean_reward(score_learner):
        method = Algorithm(Ridge(), score_learner, d, nu=0.5, guidance=2.0)
        model = method.fit(labels, rows.unlabeled, streams)
        return rows.reward(method.sample(model, target, 2000, streams)).mean()

    assert mean_reward(learner) == pytest.approx(mean_reward(GaussianClass()), abs=0.1)
    with pytest.raises(InputError, match="guidance on"):
        learner.model_copy(update={"steps": 1}).fit(rows, d, Process(), streams)(rows.unlabeled.rows, None, 1)


def test_activations_are_counted_as_autograd_keeps_them():
    network = torch.nn.Sequential(torch.nn.Linear(10, 300), torch.nn.Tanh(), torch.nn.Linear(300, 20))
    # The first layer keeps its input. The second's input is the output that tanh keeps.
    assert activation_bytes(lambda n: network(torch.ones(n, 10))) == 4 * (10 + 300)


@pytest.mark.parametrize(
    "learner", [FromModule(network=Plain, predicts="noise", steps=100), SubspaceNetwork(steps=100)]
)
def test_bfloat16_changes_only_the_rounding(learner):
    streams, y, t = Streams(0, (0, 1)), np.ones(2), 0.3
    given, x = (data(streams), d, Process(), streams), streams.normal("x", 200, D)
    full, rounded = (learner.model_copy(update={"bfloat16": on}).fit(*given) for on in (False, True))
    assert 0 < np.linalg.norm(rounded(x, y, t) - full(x, y, t)) < 0.03 * np.linalg.norm(full(x, y, t))
