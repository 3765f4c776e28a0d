"""Explicit features of a design, in blocks. The reward model learns how much each block matters."""

import itertools
from dataclasses import dataclass

import numpy as np

from rcgdm.arrays import Array
from rcgdm.design.encoding import Encoding

MOTIF_FEATURES = 1024
LONGEST_SPAN = {1: 1, 2: 8, 3: 5, 4: 4}  # how far a motif of so many letters may stretch, gaps included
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
