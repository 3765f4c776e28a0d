"""All that needs torch: the diffusion model of Algorithm 1, and a network that helps the reward model.

The score is of the paper's class, with V from an SVD: a Gaussian's exact denoiser, and a network for what it
misses. Beyond the labels that it has seen, a network alone does anything; here the designs move on along
their regression on the label.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rcgdm.algorithm import Algorithm, Model
from rcgdm.arrays import Array, principal_directions
from rcgdm.data import PseudoLabelled, Rows
from rcgdm.design.encoding import Encoding
from rcgdm.design.features import Features
from rcgdm.networks import MLP, Draws, array, resolve_device, tensor
from rcgdm.optimisers import train
from rcgdm.process import Process
from rcgdm.samplers import Exponential
from rcgdm.scores.neural import Conditions, Denoiser, NeuralScore, ScoreMatching
from rcgdm.streams import Streams

NU = 0.05  # the paper's ν, the noise on the pseudo-labels, in standard deviations of the score
DIRECTIONS = 6  # that the reward's network gives the kernel
MOMENTS = ("centre", "V", "gain", "variance", "label")
TOP = 64  # rows: favouring fewer, the network memorises them


@contextmanager
def _one_thread() -> Iterator[None]:
    """torch keeps threads that spin. On a busy machine a fit took 20 times longer."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Anchored(Denoiser):
    """The moments broadcast against x (R, n, D), so those of a single model need no leading axes."""

    centre: Tensor  # (R, 1, D)
    V: Tensor  # (R, D, d), along which Cov(x | y) is diagonal
    gain: Tensor  # (R, 1, d): E[Vᵀ(x − centre) | y], for each standard deviation of y
    variance: Tensor  # (R, 1, d)
    label: Tensor  # (R, 1, 4): y's mean and standard deviation, then its standardised least and greatest
    hot: Tensor  # the one-hot coordinates, with slots of equal width side by side
    numbers: Tensor  # the other coordinates
    order: Tensor  # takes (numbers, hot) back to x's order

    def __init__(self, moments: dict[str, Array], encoding: Encoding, width: int, streams: Streams) -> None:
        super().__init__()
        for name in MOMENTS:
            self.register_buffer(name, tensor(moments[name]))
        widths = np.where(encoding.numeric, 0, encoding.widths)
        of_coordinate = np.repeat(widths, encoding.widths)
        by_width = np.argsort(of_coordinate, kind="stable")
        numbers, hot = np.split(by_width, [encoding.numeric.sum()])
        for name, index in {"numbers": numbers, "hot": hot, "order": by_width.argsort()}.items():
            self.register_buffer(name, torch.from_numpy(index), persistent=False)
        self.groups = dict(sorted(Counter(of_coordinate[hot].tolist()).items()))  # width: coordinates
        self.d = self.V.shape[-1]
        size = self.d + len(hot)
        self.mlp: nn.Module = MLP([size + 3, width, width, size], streams)

    def _softmax(self, logits: Tensor) -> Tensor:
        """Within each slot. Short axes are slow last, so the slot's axis goes before the rows'."""
        parts = logits.mT.split(list(self.groups.values()), dim=1)
        slots = [part.unflatten(1, (-1, width)) for part, width in zip(parts, self.groups, strict=True)]
        # Without a floor the chances become denormal numbers, on which a CPU is many times slower.
        slots = [(part - part.detach().amax(dim=2, keepdim=True)).clamp(min=-20) for part in slots]
        return torch.cat([part.softmax(dim=2).flatten(1, 2) for part in slots], dim=1).mT

    def forward(self, x: Tensor, given: Conditions) -> Tensor:
        m, sqrt_h = given.m, given.sqrt_h
        label_mean, label_std, least, greatest = self.label.split(1, dim=-1)
        y = (given.y - label_mean) / label_std
        shrink = (m**2 * self.variance + sqrt_h**2).rsqrt()
        along = (x - m * self.centre) @ self.V
        u = (along - m * y * self.gain) * shrink
        inputs = [u, m, sqrt_h.log() / 2, y.clamp(least, greatest)]
        if self.groups:
            # Bayes' rule, as if each category or letter were independent of the others.
            centre, V = self.centre[..., self.hot], self.V[..., self.hot, :]
            logits = (centre + 1e-9).log() + (m * centre + along @ V.mT) * (m / sqrt_h**2)
            inputs.append(2 * (self._softmax(logits) - centre))
        residual, residual_logits = self.mlp(torch.cat(inputs, dim=-1)).tensor_split([self.d], dim=-1)
        psi = y * self.gain + (m * self.variance * u + sqrt_h * self.variance.sqrt() * residual) * shrink
        if not self.groups:
            return self.centre + psi @ self.V.mT
        chances = self._softmax(logits + residual_logits + y * (self.gain @ V.mT / (centre + 0.1)))
        clean = torch.cat([psi @ self.V[..., self.numbers, :].mT, chances - centre], dim=-1)[..., self.order]
        # Projecting on V can only lessen the loss, so training saves itself the cost.
        return self.centre + (clean if self.training else clean @ self.V @ self.V.mT)


@dataclass(frozen=True)
class AnchoredNetwork:
    """The score learner for an encoded table, which is a stack of one."""

    encoding: Encoding
    steps: int = 1000
    width: int = 128
    device: Any = "cpu"

    def fit(self, data: PseudoLabelled, d: int, process: Process, streams: Streams) -> NeuralScore:
        # Choosing rows by their label leaves the law of x given the label as it was, and spends the network's
        # effort on the targets that will be asked for.
        weights = 1 / (np.arange(data.n) + TOP)
        ranks = streams.generators("top")[0].choice(data.n, data.n, p=weights / weights.sum())
        chosen = np.argsort(-data.y[0])[ranks]
        x, y = data.unlabeled.rows[:, chosen], data.y[:, chosen]
        moments = {name: np.atleast_2d(value)[None] for name, value in _moments(x[0], y[0], d).items()}
        training = ScoreMatching(steps=self.steps, batch=256, rate=0.01, device=self.device)
        return training.train(Anchored(moments, self.encoding, self.width, streams), x, y, process, streams)


def _moments(x: Array, label: Array, d: int) -> dict[str, Array]:
    """The Gaussian law of x (n, D) given its label, in the d directions that vary most."""
    y, centre = (label - label.mean()) / label.std(), x.mean(axis=0)
    covariance, gain = (x - centre).T @ (x - centre) / len(x), y @ x / len(x)
    V = np.linalg.eigh(covariance)[1][:, -d:]
    variance, rotation = np.linalg.eigh(V.T @ (covariance - np.outer(gain, gain)) @ V)
    return {
        "centre": centre,
        "V": V @ rotation,
        "gain": gain @ V @ rotation,
        "variance": variance.clip(0),
        "label": np.array([label.mean(), label.std(), y.min(), y.max()]),
    }


@dataclass(frozen=True)
class Learned:
    """Step 1 was taken when the table was fitted, so this reward learner returns itself."""

    mean: Callable[[Array], Array]

    def fit(self, labels: Any, d: int, streams: Streams) -> "Learned":
        return self

    def __call__(self, x: Array) -> Array:
        return np.stack([self.mean(rows) for rows in x])


def algorithm(mean: Callable[[Array], Array], score: AnchoredNetwork, d: int) -> Algorithm:
    sampler, process = Exponential(steps=32), Process(t0=0.01, T=8.0)
    return Algorithm(Learned(mean), score, d=d, nu=NU, sampler=sampler, process=process, denoise=True)


@_one_thread()
def trained(method: Algorithm, x: Array, streams: Streams) -> dict[str, Array]:
    """The weights of the score that is learned from the unlabelled designs x."""
    no_labels: Any = None
    score: Any = method.fit(no_labels, Rows(x[None]), streams).score
    return {name: values.cpu().numpy() for name, values in score.network.state_dict().items()}


@_one_thread()
def sample(method: Any, weights: dict[str, Array], target: float, n: int, streams: Streams) -> Array:
    """(n, D) draws from the diffusion model that has these weights."""
    learner, device = method.score_learner, resolve_device(method.score_learner.device)
    network = Anchored(weights, learner.encoding, weights["mlp.weights.0"].shape[-1], Streams())
    network.load_state_dict({name: tensor(values) for name, values in weights.items()})
    score = NeuralScore(network.to(device).eval(), Process(), device)
    model = Model(method.reward_learner, score, weights["V"].shape[-2])
    return method.sample(model, np.array([target]), n, streams)[0]


@_one_thread()
def with_network(features: Features, rows: Array, output: bool, streams: Streams, device: str) -> Features:
    """Add what a ReLU network finds in rows (1, n, D + 1) that end in their label.

    One length scale a column cannot follow a reward that depends on a few mixtures of many columns. The
    network only supplies coordinates, since its own predictions rise without limit away from the data.
    """
    D, device = rows.shape[2] - 1, resolve_device(device)
    network = MLP([D, 128, 128, 1], streams).to(device)
    batches = Draws(streams, device).batches(tensor(rows, device), 256)

    def loss(part: torch.Tensor) -> torch.Tensor:
        decay = sum(weight.square().sum() for weight in network.weights.parameters()) / rows.shape[1]
        return torch.mean((network(part[..., :-1]) - part[..., -1:]) ** 2) + decay

    train(network, map(loss, batches), steps=int(np.clip(rows.shape[1] // 8, 400, 8000)), rate=0.01)
    x = tensor(rows[:, :4096, :-1], device).requires_grad_()
    gradients = array(torch.autograd.grad(network(x).sum(), x)[0])
    directions = principal_directions(gradients, min(DIRECTIONS, D // 2))[0]
    parts = zip(network.weights.parameters(), network.biases.parameters(), strict=True)
    layers = tuple(array(torch.cat([weight[0], bias[0]])) for weight, bias in parts)
    return replace(features, directions=directions, layers=layers if output else ())
