"""What every score network's training has in common: its options, and the noisy examples that it sees."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from rcgdm.arrays import Array
from rcgdm.declarations import Problem
from rcgdm.networks import Device, Draws, piece_size
from rcgdm.options import Options
from rcgdm.process import Process
from rcgdm.streams import Streams

BLOCK = 16  # steps whose random numbers are drawn at once, which saves calls


class Examples(NamedTuple):
    """The examples of one step. Each tensor's shape starts with (R, batch)."""

    clean: Tensor
    noise: Tensor
    y: Tensor
    t: Tensor  # log-uniform on [t0, T], which spends the steps where the sampler needs them
    label_dropout_draw: Tensor  # uniform on [0, 1]


class Training(Options):
    """Unless `steps` is given it is effort·√n1, and at least 300, so that more data are put to use."""

    steps: PositiveInt | None = None
    effort: PositiveFloat = 6.0
    longer: PositiveFloat = 1.0  # multiplies the steps, to check that training has converged
    batch: int = Field(256, ge=1, le=4096)
    rate: PositiveFloat = 0.01
    bfloat16: bool = False  # for training's matrix products. Off, so that no result depends on the processor.
    device: Device = "cpu"

    def precision(self) -> torch.autocast:
        return torch.autocast(torch.device(self.device).type, torch.bfloat16, enabled=self.bfloat16)

    def steps_for(self, n: int) -> int:
        return math.ceil(self.longer * (self.steps or max(300, math.ceil(self.effort * math.sqrt(n)))))

    def size(self, problem: Problem) -> int:
        """How many weights one replicate's network has."""
        raise NotImplementedError

    def activations(self, problem: Problem) -> int:
        """How many bytes the backward pass needs kept for each example."""
        raise NotImplementedError

    def memory(self, problem: Problem) -> int:
        """What one replicate holds on the network's device."""
        weights = 4 * 5 * self.size(problem)  # with their gradients, Adam's two moments and its scratch
        data = 4 * (problem.D + 8) * (problem.n1 + BLOCK * self.batch) + 64 * problem.D * problem.samples
        # Training also holds the activations' gradients. Sampling takes more rows, but keeps less of each.
        rows = max(2 * self.batch, min(problem.samples, piece_size(self.device)))
        return weights + data + rows * self.activations(problem)

    def operations(self, problem: Problem) -> float:
        return self.steps_for(problem.n1) * (3 * self.batch * self.size(problem) + 1e7)

    def examples(
        self, x: Array, y: Array, noise_columns: int, process: Process, streams: Streams
    ) -> Iterator[Examples]:
        """Endless batches from designs x (R, n, D) and labels y (R, n), each with noise of its own."""
        rows = torch.from_numpy(np.concatenate([x, y[..., None]], axis=-1, dtype=np.float32))
        draws, shape = Draws(streams, self.device), (BLOCK, self.batch)
        batches = draws.batches(rows.to(self.device), self.batch)
        while True:
            noises = draws.normal(*shape, noise_columns)
            # Normals are slow to draw, so each serves again, negated, for another design.
            for _ in range(2):
                times = process.t0 * torch.exp(math.log(process.T / process.t0) * draws.uniform(*shape))
                hiding = draws.uniform(*shape)
                for i in range(BLOCK):
                    data = next(batches)
                    yield Examples(data[..., :-1], noises[:, i], data[..., -1], times[:, i], hiding[:, i])
                noises.neg_()
