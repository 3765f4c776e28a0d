"""A deep ReLU network, with every layer trained by gradient descent."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import softplus

from rcgdm.arrays import Array, principal_directions
from rcgdm.data import Labels, Preferences
from rcgdm.networks import MLP, Device, Draws, array, in_pieces, tensor, train
from rcgdm.options import Options
from rcgdm.rewards.features import cells
from rcgdm.streams import Streams

SLOWEST = 0.1  # the lowest frequency: one wave is longer than standardised data are wide


class WaveNetwork(nn.Module):
    """Triangle waves of learned projections, and then an MLP.

    A triangle wave with k teeth is itself a ReLU network of depth log k (Telgarsky's sawtooth), here in
    closed form. Gradient descent does not find such folds by itself, and without them stalls on fine detail.
    """

    def __init__(
        self, d: int, hidden: list[int], fastest: float, smoothness: float, streams: Streams
    ) -> None:
        super().__init__()
        frequencies = np.geomspace(SLOWEST, max(fastest, SLOWEST), hidden[0])
        directions = streams.normal("directions", d, hidden[0])
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        # Stored over SLOWEST, so that Adam moves a wave by a small part of its period.
        self.projections = nn.Parameter(tensor(directions * frequencies / SLOWEST))
        self.phases = nn.Parameter(tensor(streams.normal("phases", 1, hidden[0]) / SLOWEST))
        heights = frequencies**-smoothness
        self.heights = nn.Buffer(tensor(5 * heights / np.sqrt(np.mean(heights**2))))
        self.mlp = MLP([*hidden, 1], streams)

    def forward(self, u: Tensor) -> Tensor:
        turns = torch.baddbmm(self.phases, u, self.projections, beta=SLOWEST, alpha=SLOWEST)
        waves = (turns - turns.detach().round()).abs() - 0.25
        return self.mlp(waves * self.heights)[..., 0]


@dataclass(frozen=True)
class DeepReward:
    span: Array  # (R, D, d)
    network: WaveNetwork

    @torch.no_grad()
    def __call__(self, x: Array) -> Array:
        return array(in_pieces(self.network, tensor(x @ self.span, self.network.phases.device)))


def _squared_error(network: WaveNetwork, rows: Tensor) -> Tensor:
    return (network(rows[..., :-1]) - rows[..., -1]).square()


def _preference_error(network: WaveNetwork, rows: Tensor) -> Tensor:
    winners, losers = rows.chunk(2, dim=-1)
    return softplus(network(losers) - network(winners))


class DeepNetwork(Options):
    """With N = n^(d/(2α+d)), the width is 16 + growth·√N, the top frequency N^(1/d)/4, and steps effort·√n.

    An eighth of the labels is held out, to choose for each replicate when to stop.
    """

    smoothness: PositiveFloat = 2.0
    growth: PositiveFloat = 4.0
    max_width: int = Field(96, ge=1, le=4096)
    depth: int = Field(2, ge=1, le=16)
    effort: PositiveFloat = 8.0
    batch: PositiveInt = 256
    rate: PositiveFloat = 0.006
    device: Device = "cpu"

    def fit(self, labels: Labels | Preferences, d: int, streams: Streams) -> DeepReward:
        span = principal_directions(labels.design_root, d)
        if isinstance(labels, Labels):
            columns, error = [labels.x @ span, labels.y[..., None]], _squared_error
        else:
            columns, error = [labels.winners @ span, labels.losers @ span], _preference_error
        rows = tensor(np.concatenate(columns, axis=-1), self.device)

        size = cells(labels.n, d, self.smoothness)
        width = min(16 + math.ceil(self.growth * math.sqrt(size)), self.max_width)
        hidden = [2 * width] + [width] * self.depth
        network = WaveNetwork(span.shape[-1], hidden, size ** (1 / d) / 4, self.smoothness, streams)
        best = copy.deepcopy(network.to(self.device))
        steps = math.ceil(self.effort * math.sqrt(labels.n))
        train(network, self._losses(network, best, error, rows, steps, streams), steps, self.rate)
        return DeepReward(span, best)

    def _losses(
        self,
        network: WaveNetwork,
        best: WaveNetwork,
        error: Callable[[WaveNetwork, Tensor], Tensor],
        rows: Tensor,
        steps: int,
        streams: Streams,
    ) -> Iterator[Tensor]:
        """Yields training losses, and keeps in `best` the running average of weights that validated best."""
        held = rows.shape[1] // 8
        held_out, training = rows[:, : max(held, 1)], rows[:, held:].contiguous()
        batches = Draws(streams, self.device).batches(training, min(self.batch, training.shape[1]))
        average, lowest = copy.deepcopy(network), torch.full((len(rows),), torch.inf, device=self.device)
        weights = list(zip(network.parameters(), average.parameters(), best.parameters(), strict=True))
        checks = set(np.geomspace(1, steps, 24).round().tolist())
        for step in range(1, steps + 1):
            with torch.no_grad():
                for current, averaged, _ in weights:
                    averaged.lerp_(current, 6 / (step + 5))
                if step in checks:
                    loss = in_pieces(lambda piece: error(average, piece), held_out).mean(dim=1)
                    better, lowest = (loss < lowest)[:, None, None], torch.minimum(loss, lowest)
                    for _, averaged, kept in weights:
                        kept.copy_(torch.where(better, averaged, kept))
            yield error(network, next(batches)).mean(dim=1).sum()
