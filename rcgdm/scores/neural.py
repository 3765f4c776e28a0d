"""Denoising score matching, for any network that predicts the clean design."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from rcgdm.arrays import Array
from rcgdm.data import PseudoLabelled
from rcgdm.networks import Device, Draws, array, in_pieces, tensor, train
from rcgdm.options import Options
from rcgdm.process import Process
from rcgdm.streams import Streams

CONDITIONS = 5


def conditions(y: Tensor, known: Tensor, t: Tensor) -> Tensor:
    """(..., CONDITIONS): m(t), √h(t), log t, the label, and whether the label is hidden."""
    m, spread = Process.m(t, torch), Process.h(t, torch).sqrt()
    return torch.stack([m, spread, t.log() / 3, y * known, 1 - known], dim=-1)


class Denoiser(nn.Module):
    """Maps x_t (R, n, D) and its conditions to an estimate of E[x_0 | x_t, y]."""

    def correction(self, x: Tensor, given: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, x: Tensor, given: Tensor) -> Tensor:
        # m x is the best guess for unit-variance data, and √h is the size of what it misses.
        return torch.addcmul(given[..., :1] * x, given[..., 1:2], self.correction(x, given))

    def loss(self, clean: Tensor, noise: Tensor, given: Tensor) -> Tensor:
        """The denoising loss ‖s + ε/√h‖², weighted by h/m² so that every time counts about equally."""
        m, spread = given[..., :1], given[..., 1:2]
        noisy = torch.addcmul(m * clean, spread, noise)
        return ((self(noisy, given) - clean) / spread).square().sum()


@dataclass(frozen=True)
class NeuralScore:
    network: Denoiser

    @property
    def V(self) -> Array | None:
        return getattr(self.network, "subspace", None)

    @torch.no_grad()
    def __call__(self, x: Array, y: Array | None, t: float) -> Array:
        device = next(self.network.parameters()).device
        label = tensor(np.zeros(len(x)) if y is None else y, device)[:, None]
        given = conditions(label, torch.full_like(label, y is not None), torch.full_like(label, t))
        clean = in_pieces(lambda p: self.network(p, given.expand(-1, p.shape[1], -1)), tensor(x, device))
        return (Process.m(t) * array(clean) - x) / Process.h(t)


class ScoreMatching(Options):
    """Trains `build`'s network. Unless `steps` is given it is effort·√n1, so that more data are used."""

    steps: PositiveInt | None = None
    effort: PositiveFloat = 6.0
    batch: int = Field(256, ge=1, le=4096)
    rate: PositiveFloat = 0.01
    label_dropout: float = Field(0.0, ge=0, lt=1)  # guidance needs an unconditional score too
    device: Device = "cpu"

    def build(self, D: int, d: int, streams: Streams) -> Denoiser:
        raise NotImplementedError

    def fit(self, data: PseudoLabelled, d: int, process: Process, streams: Streams) -> NeuralScore:
        network = self.build(data.unlabeled.columns, d, streams).to(self.device)
        rows = torch.cat([tensor(data.unlabeled.rows), tensor(data.y[..., None])], dim=-1).to(self.device)
        steps = self.steps or max(300, math.ceil(self.effort * math.sqrt(data.n)))
        train(network, self._losses(network, rows, process, streams), steps, self.rate)
        return NeuralScore(network)

    def _losses(
        self, network: Denoiser, rows: Tensor, process: Process, streams: Streams
    ) -> Iterator[Tensor]:
        draws, block = Draws(streams, self.device), 16  # drawing for many steps at once saves calls
        batches = draws.batches(rows, self.batch)
        while True:
            data = torch.stack([next(batches) for _ in range(block)], dim=1)
            noise = draws.normal(block, self.batch, rows.shape[-1] - 1)
            t = process.t0 * (process.T / process.t0) ** draws.uniform(block, self.batch)
            known = (draws.uniform(block, self.batch) >= self.label_dropout).float()
            given = conditions(data[..., -1], known, t)
            for i in range(block):
                yield network.loss(data[:, i, :, :-1], noise[:, i], given[:, i]) / self.batch
