"""Denoising score matching, for networks that are written as stacks and predict the clean design."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from rcgdm.arrays import Array
from rcgdm.copies import seeded
from rcgdm.data import PseudoLabelled
from rcgdm.declarations import Problem
from rcgdm.errors import InputError
from rcgdm.networks import activation_bytes, count_weights, in_pieces, tensor
from rcgdm.optimisers import train
from rcgdm.process import Process
from rcgdm.scores.on_device import TorchScore
from rcgdm.scores.training import Training
from rcgdm.streams import Streams

CONDITIONS = 5  # how many features a network is told besides x
GUIDANCE_DROPOUT = 0.1


class Conditions(NamedTuple):
    """What a network is told besides x. Each tensor is (R, n, 1), but for `features`."""

    m: Tensor
    sqrt_h: Tensor
    y: Tensor  # 0 where the label is hidden
    features: Tensor  # (R, n, CONDITIONS): m, √h, log t, y, and whether the label is hidden

    @classmethod
    def of(cls, y: Tensor, known: Tensor, t: Tensor, process: Process) -> Self:
        m, sqrt_h, y = process.m(t), process.h(t).sqrt(), y * known
        features = torch.stack([m, sqrt_h, t.log() / 3, y, 1 - known], dim=-1)
        return cls(m[..., None], sqrt_h[..., None], y[..., None], features)


class Denoiser(nn.Module):
    """R networks that map x_t (R, n, D) and its conditions to an estimate of E[x_0 | x_t, y]."""

    def correction(self, x: Tensor, features: Tensor) -> Tensor:
        raise NotImplementedError

    def subspace(self) -> Array | None:
        """V (R, D, d), if the network has one."""
        return None

    def leading(self) -> list[Tensor]:
        """The parameters that the rest build on, and that should therefore settle first."""
        return []

    def noise_columns(self, D: int) -> int:
        """How many normals `loss` takes for each design."""
        return D

    def forward(self, x: Tensor, given: Conditions) -> Tensor:
        # m x is the best guess for unit-variance data, and √h is the size of what it misses.
        return torch.addcmul(given.m * x, given.sqrt_h, self.correction(x, given.features))

    def loss(self, clean: Tensor, noise: Tensor, given: Conditions) -> Tensor:
        """The denoising loss ‖s + ε/√h‖², weighted by h/m² so that every time counts about equally."""
        noisy = torch.addcmul(given.m * clean, given.sqrt_h, noise)
        return ((self(noisy, given) - clean) / given.sqrt_h).square().sum()


@dataclass
class NeuralScore(TorchScore):
    network: Denoiser
    process: Process
    device: str = "cpu"
    unconditional: bool = False  # whether it was also trained without labels

    @property
    def V(self) -> Array | None:
        return self.network.subspace()

    def on_device(self, x: Tensor, y: Array | None, t: float) -> Tensor:
        with torch.set_grad_enabled(x.requires_grad and torch.is_grad_enabled()):
            return self.process.from_ou(self._under_ou, x, y, t)

    def _under_ou(self, x: Tensor, y: Array | None, t: float) -> Tensor:
        if y is None and not self.unconditional:
            raise InputError("This network never saw a design without its label: fit it with guidance on.")
        label = tensor(np.zeros(len(x)) if y is None else y, self.device)[:, None]
        known, time = torch.full_like(label, y is not None), torch.full_like(label, t)
        given = Conditions.of(label, known, time, self.process.ou)

        def denoise(piece: Tensor) -> Tensor:
            return self.network(piece, Conditions(*(part.expand(-1, piece.shape[1], -1) for part in given)))

        return self.process.ou.score(x, in_pieces(denoise, x.float()).double(), t)


class ScoreMatching(Training):
    """Trains the network that `build` makes. For an ordinary module, see `rcgdm.scores.module`."""

    label_dropout: float = Field(0.0, ge=0, lt=1)  # if it is 0, guidance raises it to GUIDANCE_DROPOUT

    def build(self, D: int, d: int, streams: Streams) -> Denoiser:
        """One network for each replicate of `streams`, with weights of its own."""
        raise NotImplementedError

    def sized_for(self, n: int, d: int) -> Self:
        """These options, with any that grow with the data filled in."""
        return self

    def check(self, d: int, D: int) -> None:
        one, two = (count_weights(self.build(D, d, Streams(0, stack))) for stack in ((0,), (0, 1)))
        if two != 2 * one:
            raise InputError(
                f"{type(self).__name__} builds a network whose replicates would share weights: "
                "give an ordinary module to rcgdm.scores.module.FromModule, which copies it for each."
            )

    def size(self, problem: Problem) -> int:
        return count_weights(self._one_network(problem))

    def activations(self, problem: Problem) -> int:
        network = self._one_network(problem)

        def forward(n: int) -> Tensor:
            x = torch.ones(1, n, problem.D, dtype=torch.float32)
            return network(x, Conditions.of(x[..., 0], x[..., 0], x[..., 0], Process()))

        with seeded(np.random.default_rng(0)):  # dropout must not draw from the caller's generators
            return activation_bytes(forward)

    def _one_network(self, problem: Problem) -> Denoiser:
        return self.sized_for(problem.n1, problem.d).build(problem.D, problem.d, Streams()).float()

    @torch.inference_mode(False)
    def fit(self, data: PseudoLabelled, d: int, process: Process, streams: Streams) -> NeuralScore:
        options: Any = self.sized_for(data.n, d)
        if data.for_guidance and not self.label_dropout:
            options = options.model_copy(update={"label_dropout": GUIDANCE_DROPOUT})
        options.check(d, data.unlabeled.columns)
        with seeded(streams.generators("build")[0]):  # in case `build` draws from the global generators
            network = options.build(data.unlabeled.columns, d, streams)
        return options.train(network, data.unlabeled.rows, data.y, process, streams)

    def train(self, network: Denoiser, x: Array, y: Array, process: Process, streams: Streams) -> NeuralScore:
        """Fits the network to designs x (R, n, D) and their labels y (R, n)."""

        def losses() -> Iterator[Tensor]:
            columns = network.noise_columns(x.shape[-1])
            for clean, noise, label, t, draw in self.examples(x, y, columns, process.ou, streams):
                given = Conditions.of(label, (draw >= self.label_dropout).float(), t, process.ou)
                with self.precision():
                    loss = network.loss(clean, noise, given)
                yield loss / self.batch

        network.to(self.device, torch.float32)  # whatever torch's default is
        train(network, losses(), self.steps_for(x.shape[1]), self.rate, network.leading())
        return NeuralScore(network.eval(), process, self.device, unconditional=self.label_dropout > 0)
