"""Explicit features of a design, in blocks. The reward model learns how much each block matters."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
import torch

from rcgdm.arrays import Array, principal_directions
from rcgdm.design.encoding import Encoding
from rcgdm.networks import MLP, Draws, array, tensor
from rcgdm.optimisers import train
from rcgdm.streams import Streams

MOTIF_FEATURES = 1024
LONGEST_SPAN = {1: 1, 2: 8, 3: 5, 4: 4}  # how far a motif of so many letters may stretch, gaps included
DIRECTIONS = 6  # that the network gives the kernel
WEIGHT_DECAY = 1.0
BUMP_FEATURES = 512
BUMPS = np.linspace(-2.5, 2.5, 6)  # the centres of Gaussian bumps along a standardised number


@dataclass(frozen=True)
class Motifs:
    """How often each word occurs in a sequence, anywhere, with its letters at the given offsets.

    What is learned about a word in one place then holds in every place.
    """

    start: int  # in x
    length: int
    letters: int
    patterns: Array  # (patterns, letters in a word)

    def __call__(self, x: Array) -> Array:
        one_hot = x[:, self.start : self.start + self.length * self.letters]
        codes = one_hot.reshape(len(x), self.length, self.letters).argmax(axis=2)
        words, counts = self.letters ** self.patterns.shape[1], []
        for pattern in self.patterns:
            places = self.length - pattern[-1]
            word = sum(codes[:, k : k + places] * self.letters**i for i, k in enumerate(pattern))
            bins = word + words * np.arange(len(x))[:, None]
            counts.append(np.bincount(bins.ravel(), minlength=len(x) * words).reshape(len(x), words))
        return np.concatenate(counts, axis=1, dtype=float)


@dataclass(frozen=True)
class Features:
    curved: Array  # the coordinates that each get a smooth effect of their own
    motifs: tuple[Motifs, ...]
    directions: Array  # (D, k), along which the reward changes most
    layers: tuple[Array, ...] = ()  # of a trained network, each with its bias as the last row

    def __call__(self, x: Array) -> list[Array]:
        blocks = [x, *(motifs(x) for motifs in self.motifs)]
        if len(self.curved):
            blocks.append(np.exp(-0.5 * (x[:, self.curved, None] - BUMPS) ** 2).reshape(len(x), -1))
        return blocks

    def coordinates(self, x: Array) -> Array:
        """What the Matérn kernel measures distance in: x, its main directions, and the network's output."""
        parts, hidden = [x, x @ self.directions], x
        for layer in self.layers:
            output = hidden @ layer[:-1] + layer[-1]
            hidden = np.maximum(output, 0)
        return np.hstack([*parts, output] if self.layers else parts)


def features_for(encoding: Encoding) -> Features:
    sequences = [span for column, span in encoding.spans() if column.role == "sequence"]
    motifs = []
    for span in sequences:
        length, letters = span.stop - span.start, int(encoding.widths[span.start])
        room = MOTIF_FEATURES // len(sequences)
        for size, longest in LONGEST_SPAN.items():
            offsets = itertools.combinations(range(1, min(longest, length)), size - 1)
            patterns = sorted(((0, *rest) for rest in offsets), key=max)[: room // letters**size]
            room -= len(patterns) * letters**size
            if patterns:
                motifs.append(Motifs(int(encoding.starts[span.start]), length, letters, np.array(patterns)))
    numbers = encoding.starts[encoding.numeric]
    curved = numbers if len(numbers) * len(BUMPS) <= BUMP_FEATURES else numbers[:0]
    return Features(curved, tuple(motifs), np.empty((encoding.widths.sum(), 0)))


def with_network(features: Features, rows: Array, output: bool, streams: Streams, device: str) -> Features:
    """Add what a ReLU network finds in rows (1, n, D + 1) that end in their label.

    One length scale a column cannot follow a reward that depends on a few mixtures of many columns. The
    network only supplies coordinates, since its own predictions rise without limit away from the data.
    """
    D, batch = rows.shape[2] - 1, 256
    network = MLP([D, 128, 128, 1], streams).to(device)
    batches = Draws(streams, device).batches(tensor(rows, device), batch)

    def loss(part: torch.Tensor) -> torch.Tensor:
        decay = sum(weight.square().sum() for weight in network.weights.parameters()) / rows.shape[1]
        return torch.mean((network(part[..., :-1]) - part[..., -1:]) ** 2) + WEIGHT_DECAY * decay

    train(network, map(loss, batches), steps=int(np.clip(rows.shape[1] // 8, 400, 8000)), rate=0.01)
    x = tensor(rows[:, :4096, :-1], device).requires_grad_()
    gradients = array(torch.autograd.grad(network(x).sum(), x)[0])
    directions = principal_directions(gradients, min(DIRECTIONS, D // 2))[0]
    parts = zip(network.weights.parameters(), network.biases.parameters(), strict=True)
    layers = tuple(array(torch.cat([weight[0], bias[0]])) for weight, bias in parts)
    return replace(features, directions=directions, layers=layers if output else ())
