"""Step 3 of Algorithm 1 for users' tables: a Gaussian's exact denoiser, and a network for what it misses.

This is the paper's class, with V from an SVD. Beyond the labels that it has seen, a network alone does
anything; here the designs move on along their regression on the label.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rcgdm.arrays import Array
from rcgdm.data import PseudoLabelled
from rcgdm.design.encoding import Encoding
from rcgdm.networks import MLP, tensor
from rcgdm.process import Process
from rcgdm.scores.neural import Conditions, Denoiser, NeuralScore, ScoreMatching
from rcgdm.streams import Streams

MOMENTS = ("centre", "V", "gain", "variance", "label")
TOP = 64  # rows: favouring fewer, the network memorises them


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
    """The score learner for an encoded table."""

    encoding: Encoding
    steps: int = 1000
    width: int = 128
    device: Any = "cpu"

    def fit(self, data: PseudoLabelled, d: int, process: Process, streams: Streams) -> NeuralScore:
        chosen = _towards_the_top(data, streams)
        x = np.take_along_axis(data.unlabeled.rows, chosen[..., None], axis=1)
        y = np.take_along_axis(data.y, chosen, axis=1)
        each = [_moments(rows, labels, d) for rows, labels in zip(x, y, strict=True)]
        moments = {name: np.stack([np.atleast_2d(one[name]) for one in each]) for name in MOMENTS}
        training = ScoreMatching(steps=self.steps, batch=256, rate=0.01, device=self.device)
        return training.train(Anchored(moments, self.encoding, self.width, streams), x, y, process, streams)


def _moments(x: Array, label: Array, d: int) -> dict[str, Array]:
    """The Gaussian law of one replicate's x (n, D) given its label, in the d directions that vary most."""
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


def _towards_the_top(data: PseudoLabelled, streams: Streams) -> Array:
    """(R, n) indices of rows, drawn with weights that fall as one over the rank.

    Choosing rows by their label leaves the law of x given the label as it was, and spends the network's
    effort on the targets that will be asked for.
    """
    weights = 1 / (np.arange(data.n) + TOP)
    ranks = [rng.choice(data.n, data.n, p=weights / weights.sum()) for rng in streams.generators("top")]
    return np.take_along_axis(np.argsort(-data.y, axis=1), np.array(ranks), axis=1)


def state_of(score: NeuralScore) -> dict[str, Array]:
    return {name: values.cpu().numpy() for name, values in score.network.state_dict().items()}


def score_from(state: dict[str, Array], encoding: Encoding, device: str) -> NeuralScore:
    network = Anchored(state, encoding, state["mlp.weights.0"].shape[-1], Streams())
    network.load_state_dict({name: tensor(values) for name, values in state.items()})
    return NeuralScore(network.to(device).eval(), Process(), device)
