"""An ordinary ReLU network, trained by gradient descent on the histogram's exact denoising loss.

Each example is a node with its best residual, so the diffusion's noise is in no target. On rows, that noise
limits a network long before its data do.
"""

import math
from collections.abc import Iterator

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from rcgdm.arrays import Array
from rcgdm.data import PseudoLabelled
from rcgdm.declarations import Problem
from rcgdm.networks import MLP, Device, array, in_pieces, tensor
from rcgdm.optimisers import train_and_validate
from rcgdm.process import Process
from rcgdm.scores.histogram import FromHistogram, Histogram, HistogramScore
from rcgdm.streams import Streams

GAIN = 3  # on the inputs, so that the first layer starts with the sharp detail of a small ν
TIMES = 24  # in equal ratios from t0 to T
BLOCK = 2**17  # examples that are drawn at once
HELD_OUT_EXAMPLES = 2**14


def inputs(points: Array, t: float, process: Process) -> Array:
    """What the network is told of the points (..., d + 1) of (u, y)."""
    times = np.array([math.log(t) / 3, math.sqrt(process.h(t)), process.m(t)])
    return GAIN * np.concatenate([points, np.broadcast_to(times, (*points.shape[:-1], 3))], axis=-1)


class Examples:
    """One part of one replicate's nodes at all times, as rows of inputs and then targets."""

    def __init__(self, rows: list[Array], masses: list[Array]) -> None:
        self.rows, self.total = np.concatenate(rows, dtype=np.float32), np.concatenate(masses).cumsum()

    @classmethod
    def of(cls, histogram: Histogram) -> list["Examples"]:
        """The training examples, and the held-out ones."""
        process, parts = histogram.process, [(list[Array](), list[Array]()) for _ in range(2)]
        for t in np.geomspace(process.t0, process.T, TIMES):
            nodes = histogram.noised(t)
            for k, (rows, masses) in enumerate(parts):
                used = nodes.mass[k] > 1e-9 * nodes.mass[k].sum()
                mass, points = nodes.mass[k][used], nodes.origin + nodes.spacing * (np.argwhere(used) + 0.5)
                # Over m, the late times count too. They decide how the mass is shared between modes.
                targets = nodes.pull[:, k, used] / (mass * process.m(t))
                rows.append(np.hstack([inputs(points, t, process), targets.T]))
                masses.append(mass)
        return [cls(*part) for part in parts]

    def draw(self, n: int, random: np.random.Generator) -> Array:
        """Each node in proportion to its mass, as evenly as n rows allow, and in a random order."""
        chosen = np.searchsorted(self.total, (np.arange(n) + random.random()) * (self.total[-1] / n))
        return self.rows.take(random.permutation(chosen), axis=0, mode="clip")


class BinnedScore(HistogramScore):
    def __init__(self, histograms: list[Histogram], process: Process, network: MLP, device: str) -> None:
        super().__init__(histograms, process)
        self.network, self.device = network, device

    @torch.no_grad()
    def residual(self, points: Array, t: float) -> Array:
        given = tensor(inputs(points, t, self.process.ou), self.device)
        return self.process.ou.m(t) * array(in_pieces(self.network, given))


class BinnedNetwork(FromHistogram):
    """Its size and its training are the same at every n1. The held-out data choose when to stop."""

    width: int = Field(48, ge=1, le=4096)
    depth: int = Field(3, ge=1, le=16)
    steps: PositiveInt = 2000
    longer: PositiveFloat = 1.0  # multiplies the steps, to check that training has converged
    batch: int = Field(512, ge=1, le=4096)
    rate: PositiveFloat = 0.01
    device: Device = "cpu"

    def obstacle(self, problem: Problem) -> str | None:
        if problem.n1 < 32:
            return f"This network holds out a quarter of its data, so it needs n1 ≥ 32, but n1={problem.n1}."
        return super().obstacle(problem)

    def operations(self, problem: Problem) -> float:
        return self.longer * self.steps * (3 * self.batch * self.depth * self.width**2 + 1e6)

    @torch.inference_mode(False)
    def fit(self, data: PseudoLabelled, d: int, process: Process, streams: Streams) -> BinnedScore:
        histograms, randoms = self.histograms(data, d, process), streams.generators("examples")
        training, held_out = zip(*map(Examples.of, histograms), strict=True)

        def draw(part: tuple[Examples, ...], n: int) -> Tensor:
            rows = [own.draw(n, random) for own, random in zip(part, randoms, strict=True)]
            return torch.from_numpy(np.stack(rows)).to(self.device)

        def batches() -> Iterator[Tensor]:
            while True:
                yield from draw(training, BLOCK // self.batch * self.batch).split(self.batch, dim=1)

        def error(network: MLP, rows: Tensor) -> Tensor:
            return (network(rows[..., :-d]) - rows[..., -d:]).square().sum(dim=-1)

        network = MLP([d + 4, *[self.width] * self.depth, d], streams).to(self.device)
        steps, matrices = math.ceil(self.longer * self.steps), list(network.weights)[1:-1]
        validation = draw(held_out, HELD_OUT_EXAMPLES)
        best = train_and_validate(network, error, batches(), validation, steps, self.rate, matrices)
        return BinnedScore(histograms, process, best, self.device)
