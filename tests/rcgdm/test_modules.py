"""Users' own networks: ordinary modules, and the stacks that they must never share weights across."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch
from pydantic import ValidationError
from torch import nn

from rcgdm.algorithm import Algorithm
from rcgdm.arrays import orthonormalise
from rcgdm.copies import OneByOne, Stacked
from rcgdm.data import Labels, LinearReward, PseudoLabelled, Rows
from rcgdm.errors import InputError
from rcgdm.networks import activation_bytes
from rcgdm.process import Process
from rcgdm.rewards.linear import Ridge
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


def data(streams, n=4096):
    A = orthonormalise(streams.normal("A", D, d))
    return PseudoLabelled(Rows(streams.normal("z", n, d) @ A.mT), LinearReward(A[..., 0]), 0.5, streams)


@pytest.mark.parametrize("predicts", ["noise", "clean", "score"])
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
    ("network", "runs_as"),
    [
        (Plain, Stacked),
        (partial(Plain, middle=lambda: nn.BatchNorm1d(48)), Stacked),
        (partial(Plain, middle=lambda: nn.LazyLinear(48)), Stacked),
        (partial(Plain, middle=nn.Dropout), OneByOne),
        (KeepsATensor, OneByOne),
        (Branches, OneByOne),
    ],
)
def test_a_replicate_is_the_same_alone_in_a_stack_and_beside_other_threads(network, runs_as):
    def scores(replicates):
        streams = Streams(0, replicates)
        learner = FromModule(network=network, predicts="noise", steps=20, batch=32)
        score = learner.fit(data(streams, 256), d, Process(), streams)
        assert isinstance(score.conditional, runs_as)
        return score(streams.normal("at", 8, D), np.ones(len(streams)), 0.5)

    before = torch.get_rng_state()
    with ThreadPoolExecutor(3) as pool:
        stack, again, alone = pool.map(scores, [(0, 1, 2), (0, 1, 2), (2,)])
    assert np.array_equal(stack, again)
    assert stack[2] == pytest.approx(alone[0], abs=5e-3)
    assert np.abs(stack[2] - stack[1]).max() > 0.05
    assert torch.equal(torch.get_rng_state(), before)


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
