"""What one would write in plain PyTorch: eager modules, torch.optim.Adam, and one model at a time.

`python baselines.py NAME REPLICATES D d` trains and samples one of BASELINES with a = 2, and the other
settings at their defaults. It prints the mean angle and e2 as JSON.
"""

import json
import sys
from functools import partial

import numpy as np
import torch
from torch import nn

from rcgdm.process import Process
from sims.lab.experiment import Experiment
from sims.lab.parts import Parts
from sims.sweeps.compose import composer

TARGET = 2.0
PROCESS = Process()


def mlp(inputs, width, outputs, activation=nn.ReLU):
    first, second = nn.Linear(inputs, width), nn.Linear(width, width)
    return nn.Sequential(first, activation(), second, activation(), nn.Linear(width, outputs))


class Subspace(nn.Module):
    """The paper's encoder and decoder, with our loss weights, and V from a QR factorisation."""

    def __init__(self, D, d, width):
        super().__init__()
        self.basis, self.psi = nn.Parameter(torch.randn(D, d) / D**0.5), mlp(d + 4, width, d)

    @property
    def V(self):
        return torch.linalg.qr(self.basis).Q

    def score(self, x, y, t):
        V, m, h = self.V, PROCESS.m(t), PROCESS.h(t)
        u = x @ V
        correction = self.psi(torch.cat([u, y, m, h.sqrt(), t.log() / 3], dim=1))
        return (m * (m * u + h.sqrt() * correction) @ V.T - x) / h

    def loss(self, x, y, t, noise):
        h = PROCESS.h(t)
        return (h / PROCESS.m(t) ** 2 * (self.score(x, y, t) + noise / h.sqrt()) ** 2).sum(dim=1).mean()


class Net(nn.Module):
    """The module of docs/extending.md, which predicts the noise."""

    def __init__(self, D, d=None, width=64):
        super().__init__()
        self.layers = mlp(D + 2, width, D, nn.SiLU)

    def forward(self, x, y, t):
        return self.layers(torch.cat([x, y[:, None], t.log()[:, None] / 3], dim=1))

    def score(self, x, y, t):
        return -self(x, y[:, 0], t[:, 0]) / PROCESS.h(t).sqrt()

    def loss(self, x, y, t, noise):
        return ((self(x, y[:, 0], t[:, 0]) - noise) ** 2).sum(dim=1).mean()


def train(network, x, y, steps, batch, rate):
    optimiser = torch.optim.Adam(network.parameters(), lr=rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        rows, noise = torch.randint(len(x), (batch,)), torch.randn(batch, x.shape[1])
        t = PROCESS.t0 * (PROCESS.T / PROCESS.t0) ** torch.rand(batch, 1)
        loss = network.loss(PROCESS.m(t) * x[rows] + PROCESS.h(t).sqrt() * noise, y[rows], t, noise)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()


@torch.no_grad()
def sample(network, schedule, n, D):
    x, y = torch.randn(n, D), torch.full((n, 1), TARGET)
    for t, alpha, beta, gamma in schedule:
        x = alpha * x + beta * network.score(x, y, torch.full((n, 1), t)) + gamma * torch.randn(n, D)
    return x


def one_after_another(replicates, D, d, build, sampler, steps, batch, rate):
    """The worlds and the learned rewards are those of `rcgdm run`."""
    with composer() as compose:
        parts = Parts(compose.setting({"a": TARGET, "D": D, "d": d, "score": "oracle", "sampler": sampler}))
    s, angles, errors = parts.setting, [], []
    for replicate in range(replicates):
        torch.manual_seed(replicate)
        lab = Experiment(parts, (replicate,))
        A = torch.tensor(lab.world.A[0]).float()
        x = torch.randn(s.n1, s.d) @ A.T
        y = x @ torch.tensor(lab.model.reward.theta.T).float() + s.nu * torch.randn(s.n1, 1)
        network = build(s.D, s.d)
        train(network, x, y, steps, batch, rate)
        designs = sample(network, parts.sampler.schedule(PROCESS), s.samples, s.D)
        # A network with no V is given the top directions of its samples.
        V = network.V if hasattr(network, "V") else torch.linalg.svd(designs, False).Vh[: s.d].T
        angles.append(2 * (V - A @ A.T @ V).square().sum().item())
        reward = lab.world.on_support_reward(designs.double().numpy()[None]).mean()
        errors.append(abs(lab.trial(TARGET).conditioned.reward.value[0] - reward))
    return {"angle": np.mean(angles), "e2": np.mean(errors)}


# The network, the sampler, and the steps, batch and rate of training.
BASELINES = {
    "usual": (partial(Subspace, width=128), "euler", 1536, 256, 0.01),
    "our_sizes": (partial(Subspace, width=64), "euler", 768, 512, 0.015),
    "module": (Net, "exponential", 1536, 256, 0.005),
}

if __name__ == "__main__":
    print(json.dumps(one_after_another(*map(int, sys.argv[2:]), *BASELINES[sys.argv[1]])))
