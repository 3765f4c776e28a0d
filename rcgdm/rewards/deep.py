"""A deep ReLU network, with every layer trained by gradient descent."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import softplus

from rcgdm.arrays import Array, principal_directions
from rcgdm.data import Labels, Preferences
from rcgdm.declarations import Problem
from rcgdm.networks import MLP, Device, Draws, array, in_pieces, piece_size, tensor
from rcgdm.optimisers import train_and_validate
from rcgdm.options import Options
from rcgdm.rewards.features import cells
from rcgdm.streams import Streams

FEWEST = 2**14  # with fewer labels, it still takes the steps of this many
SLOWEST = 0.1  # the lowest frequency: one wave is longer than standardised data are wide


class Waves(nn.Module):
    """Triangle waves of learned projections.

    A triangle wave with k teeth is itself a ReLU network of depth log k (Telgarsky's sawtooth), here in
    closed form. Gradient descent does not find such folds by itself, and without them stalls on fine detail.
    """

    def __init__(self, d: int, count: int, fastest: float, smoothness: float, streams: Streams) -> None:
        super().__init__()
        frequencies = np.geomspace(SLOWEST, max(fastest, SLOWEST), count)
        directions = streams.normal("directions", d, count)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        # Stored over SLOWEST, so that Adam moves a wave by a small part of its period.
        self.projections = nn.Parameter(tensor(directions * frequencies / SLOWEST))
        self.phases = nn.Parameter(tensor(streams.normal("phases", 1, count) / SLOWEST))
        heights = frequencies**-smoothness
        self.heights = nn.Buffer(tensor(5 * heights / np.sqrt(np.mean(heights**2))))

    def forward(self, u: Tensor) -> Tensor:
        turns = torch.baddbmm(self.phases, u, self.projections, beta=SLOWEST, alpha=SLOWEST)
        return ((turns - turns.detach().round()).abs() - 0.25) * self.heights


class RewardNetwork(nn.Module):
    def __init__(self, first: nn.Module, mlp: MLP) -> None:
        super().__init__()
        self.first, self.mlp = first, mlp

    def forward(self, u: Tensor) -> Tensor:
        return self.mlp(self.first(u))[..., 0]


@dataclass(frozen=True)
class DeepReward:
    span: Array  # (R, D, d)
    network: RewardNetwork
    device: str

    @torch.no_grad()
    def __call__(self, x: Array) -> Array:
        return array(in_pieces(self.network, tensor(x @ self.span, self.device)))

    def on_device(self, x: Tensor) -> Tensor:
        with torch.set_grad_enabled(x.requires_grad and torch.is_grad_enabled()):
            return self.network((x @ x.new_tensor(self.span)).to(self.device, torch.float32)).to(x)


def _squared_error(network: RewardNetwork, rows: Tensor) -> Tensor:
    return (network(rows[..., :-1]) - rows[..., -1]).square()


def _preference_error(network: RewardNetwork, rows: Tensor) -> Tensor:
    winners, losers = rows.chunk(2, dim=-1)
    return softplus(network(losers) - network(winners))


class DeepNetwork(Options):
    """With N = n^(d/(2α+d)), the width is 16 + growth·√N, and the top frequency N^(1/d)/4.

    It takes effort·√n steps, on batches of 4√n labels or `batch` if that is more. So however large n is, each
    label is seen about 4·effort times or more. An eighth of the labels is held out, to choose when to stop.
    """

    smoothness: PositiveFloat = 2.0
    growth: PositiveFloat = 4.0
    max_width: int = Field(4096, ge=1, le=4096)
    depth: int = Field(2, ge=1, le=16)
    waves: bool = True  # without them, it is a plain ReLU network
    effort: PositiveFloat = 2.0
    longer: PositiveFloat = 1.0  # multiplies the steps, to check that training has converged
    batch: PositiveInt = 256
    rate: PositiveFloat = 0.005
    device: Device = "cpu"

    def width_for(self, n: int, d: int) -> int:
        return min(16 + math.ceil(self.growth * math.sqrt(cells(n, d, self.smoothness))), self.max_width)

    def steps_for(self, n: int) -> int:
        return math.ceil(self.longer * self.effort * math.sqrt(max(n, FEWEST)))

    def batch_for(self, n: int) -> int:
        return max(self.batch, 4 * math.isqrt(n))

    def memory(self, problem: Problem) -> int:
        """Three copies of the weights with the optimiser's state, the data, and a batch's activations."""
        n, width = problem.n2, self.width_for(problem.n2, problem.d)
        designs = 2 if problem.preferences else 1
        rows = max(designs * self.batch_for(n), piece_size(self.device))
        data = 8 * (problem.d + 4) * (designs * n + problem.n1)
        return 32 * (self.depth + 1) * width**2 + data + 16 * (self.depth + 8) * width * rows

    def operations(self, problem: Problem) -> float:
        n, width = problem.n2, self.width_for(problem.n2, problem.d)
        return self.steps_for(n) * ((self.depth + 1) * width**2 * (3 * self.batch_for(n) + 10 * width) + 1e7)

    @torch.inference_mode(False)
    def fit(self, labels: Labels | Preferences, d: int, streams: Streams) -> DeepReward:
        span = principal_directions(labels.design_root, d)
        if isinstance(labels, Labels):
            columns, error = [labels.x @ span, labels.y[..., None]], _squared_error
        else:
            columns, error = [labels.winners @ span, labels.losers @ span], _preference_error
        rows = tensor(np.concatenate(columns, axis=-1), self.device)
        network = self._build(labels.n, span.shape[-1], streams).to(self.device)
        held_out, training = rows[:, : max(labels.n // 8, 1)], rows[:, labels.n // 8 :].contiguous()
        batch, steps = min(self.batch_for(labels.n), training.shape[1]), self.steps_for(labels.n)
        batches, matrices = (
            Draws(streams, self.device).batches(training, batch),
            list(network.mlp.weights)[:-1],
        )
        best = train_and_validate(network, error, batches, held_out, steps, self.rate, matrices)
        return DeepReward(span, best, self.device)

    def _build(self, n: int, d: int, streams: Streams) -> RewardNetwork:
        width = self.width_for(n, d)
        hidden = [2 * width] + [width] * self.depth
        if not self.waves:
            return RewardNetwork(nn.Identity(), MLP([d, *hidden, 1], streams))
        fastest = cells(n, d, self.smoothness) ** (1 / d) / 4
        return RewardNetwork(
            Waves(d, hidden[0], fastest, self.smoothness, streams), MLP([*hidden, 1], streams)
        )
