"""Step 2 of Algorithm 1, told as counts: how often each design was seen with a label in each bin."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from rcgdm.arrays import Array
from rcgdm.data import MOST_ROWS, CountedData, PseudoLabelled

HELD_OUT = 1 / 4
LABEL_REACH = 7  # standard deviations. One label in 10¹¹ lies further out, and joins the last bin.


@dataclass(frozen=True)
class Tally:
    """One replicate's designs and noisy labels. A design that starved data repeat counts once."""

    x: Array  # (k, D)
    training: sparse.csr_array  # (k, bins)
    held_out: sparse.csr_array
    low: float  # the lower edge of the first bin
    width: float


def tallies(data: PseudoLabelled, width: float, counts: bool, fresh_labels: bool) -> Iterator[Tally]:
    """With `fresh_labels`, a design is spread over all the labels that new draws of the noise would give."""
    unlabeled, repeats = data.unlabeled, data.unlabeled.repeats
    if counts and isinstance(unlabeled, CountedData) and data.n > MOST_ROWS:
        designs, seen = unlabeled.tally()
        seen, labels = seen // repeats, None
    else:
        designs = unlabeled.rows[:, ::repeats]
        seen = np.ones(designs.shape[:2], dtype=np.int64)
        labels = None if fresh_labels else data.y[:, ::repeats]
    if blank := math.isinf(data.nu):
        labels = np.zeros(seen.shape)
    centres = data.reward(designs) if labels is None else labels
    generators = data.streams.generators(f"tally of {data.n // repeats}")
    for x, n, centre, random in zip(designs, seen, centres, generators, strict=True):
        x, centre, n = x[n > 0], centre[n > 0], n[n > 0]
        held_out = random.binomial(n, HELD_OUT)
        parts = np.stack([n - held_out, held_out])
        # Bins that start at random favour no target.
        shift = width * (0.5 if blank else random.random())
        bins = np.floor((centre - shift) / width).astype(int)[:, None]
        if labels is None:
            bins, chances = _chances(bins, centre - shift, width, data.nu)
            found = parts[..., None] * chances if fresh_labels else random.multinomial(parts, chances)
        else:
            found = parts[..., None]
        places = np.arange(len(x)).repeat(bins.shape[1]), (bins - bins.min()).ravel()
        training, validation = (sparse.csr_array((own.ravel().astype(float), places)) for own in found)
        yield Tally(x, training, validation, shift + bins.min() * width, width)


def _chances(nearest: Array, predicted: Array, width: float, nu: float) -> tuple[Array, Array]:
    """The bins around each design's f̂, and the chance that f̂ + N(0, ν²) falls in each."""
    reach = math.ceil(LABEL_REACH * nu / width)
    bins = nearest + np.arange(-reach, reach + 1)
    below = special.ndtr((bins[:, 1:] * width - predicted[:, None]) / nu)
    return bins, np.diff(below, prepend=0, append=1)
