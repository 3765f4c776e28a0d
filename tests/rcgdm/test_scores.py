from dataclasses import replace

import numpy as np
import pytest
import torch

from rcgdm.arrays import orthonormalise
from rcgdm.data import LinearReward, PseudoLabelled, Rows, with_noise
from rcgdm.networks import tensor
from rcgdm.process import Process
from rcgdm.scores.gaussian import GaussianClass
from rcgdm.scores.kernel import Kernel
from rcgdm.scores.matched import MatchedClass
from rcgdm.scores.neural import Conditions, Denoiser
from rcgdm.scores.subspace import EncoderDecoder, SubspaceNetwork
from rcgdm.streams import Streams
from sims.sweeps.machine import one_thread_each

ONE = Streams()


def pseudo_labelled(streams, n=400):
    A = orthonormalise(streams.normal("A", 6, 2))
    return PseudoLabelled(Rows(streams.normal("z", n, 2) @ A.mT), LinearReward(A[..., 0]), 0.3, streams)


@pytest.mark.parametrize("offset", [0.0, 5.0])  # the second moves the plane off the origin, too
def test_the_gaussian_class_regresses_x_on_the_pseudo_label(offset):
    centred = pseudo_labelled(ONE)
    data = replace(centred, unlabeled=Rows(centred.unlabeled.rows + offset))
    score = GaussianClass().fit(data, 2, Process(), ONE)
    law, x, inputs = score.law(np.array([2.0]), 0.0), data.unlabeled.rows[0], np.c_[np.ones(400), data.y[0]]
    line = np.linalg.lstsq(inputs, x)[0]
    residual = x - inputs @ line
    assert (law.V @ law.mean[0])[0] == pytest.approx([1, 2] @ line)
    assert (law.V @ law.cov @ law.V.mT)[0] == pytest.approx(residual.T @ residual / data.n)
    assert score.V.shape == (1, 6, 2)


@pytest.mark.parametrize("offset", [0.0, 1e-3, 5.0])
def test_the_kernels_centres_are_the_designs_wherever_their_plane_lies(offset):
    two = Streams(0, (0, 1))
    centred = pseudo_labelled(two)
    x = centred.unlabeled.rows + np.array([offset, 0])[:, None, None]
    law = Kernel().fit(replace(centred, unlabeled=Rows(x)), 2, Process(), two).law(None, 0.0)
    assert law.centres @ law.V.mT == pytest.approx(x, abs=1e-9)


def test_the_matched_subspace_is_a_minimum_of_the_denoising_loss():
    data, learner = pseudo_labelled(ONE), MatchedClass()
    V = learner.subspace(data, 2, Process(), ONE)[0]
    root = with_noise(data.root, data.n, 18, ONE.generators(f"noise of {data.n}"))[0, 1:]
    x, y, *noises = np.split(root, [6, 7, 13, 19], axis=1)

    def loss(V):
        total = 0
        for t, noise in zip(learner.times, noises, strict=True):
            m, h = Process().m(t), Process().h(t)
            inputs = np.hstack([(m * x + np.sqrt(h) * noise) @ V, y])
            total += np.sum((inputs @ np.linalg.lstsq(inputs, m * x @ V)[0] @ V.T - m * x) ** 2) / h**2
        return total

    nudges = 1e-5 * ONE.normal("nudges", 20, 6, 2)[0]
    assert all(loss(orthonormalise(V + nudge)) > loss(V) for nudge in [*nudges, *-nudges])


def test_the_latent_loss_is_the_ambient_loss_less_a_constant():
    network = EncoderDecoder(6, 2, [8], ONE)
    torch.nn.init.normal_(network.psi.mlp.weights[-1], generator=torch.Generator().manual_seed(0))
    clean, noise = tensor(ONE.normal("x", 50, 6)), tensor(ONE.normal("noise", 50, 6))
    t = torch.linspace(0.05, 3, 50)[None]
    given = Conditions.of(clean[..., 0], torch.ones_like(t), t, Process())
    seen = noise @ network.encoder()
    latent, ambient = network.loss(clean, seen, given), Denoiser.loss(network, clean, noise, given)
    constant = (clean / given.sqrt_h).square().sum()
    assert (latent + constant).item() == pytest.approx(ambient.item(), rel=1e-4)
    gradients = (torch.autograd.grad(loss, list(network.parameters())) for loss in (latent, ambient))
    for ours, expected in zip(*gradients, strict=True):
        assert ours.numpy() == pytest.approx(expected.numpy(), rel=1e-3, abs=1e-2)


def test_a_replicate_trains_the_same_alone_and_in_a_stack():
    def scores(streams):
        score = SubspaceNetwork(steps=40).fit(pseudo_labelled(streams), 2, Process(), streams)
        return score(streams.normal("at", 10, 6), np.ones(len(streams)), 0.5)

    with one_thread_each():  # as jobs run. More threads would split the sums of a stack of one.
        assert scores(Streams(0, (0, 1, 2)))[1] == pytest.approx(scores(Streams(0, (1,)))[0], abs=1e-6)


def test_label_dropout_teaches_the_unconditional_score():
    data = pseudo_labelled(ONE, 20000)
    network = SubspaceNetwork(steps=600, width=32, label_dropout=0.2).fit(data, 2, Process(), ONE)
    gaussian, x = GaussianClass().fit(data, 2, Process(), ONE), ONE.normal("at", 500, 6)
    for y in (None, np.array([1.0])):
        assert np.abs(network(x, y, 1.0) - gaussian(x, y, 1.0)).mean() < 0.03
    assert np.abs(gaussian(x, None, 1.0) - gaussian(x, np.array([1.0]), 1.0)).mean() > 0.15
