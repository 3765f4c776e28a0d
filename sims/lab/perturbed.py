"""The true score with an error of a chosen size, to see what a sampler makes of it."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from pydantic import Field

from rcgdm.arrays import Array
from rcgdm.options import Options
from rcgdm.scores.interface import Score
from rcgdm.streams import Streams
from sims.worlds.world import World


class Perturbed(Options):
    """Adds size·cos(frequency·z_j) along each column of A, at every time.

    The error's mean square hardly depends on the frequency, while its Jacobian grows in proportion.
    """

    uses_rows: ClassVar[bool] = False

    size: float = Field(0.01, ge=0, le=100)
    frequency: float = Field(1.0, ge=0, le=32)  # a line's grid resolves no more

    def from_truth(self, score: Score, world: World, streams: Streams) -> Score:
        return PerturbedScore(score, world.A, self)


@dataclass(frozen=True)
class PerturbedScore:
    is_gradient = True

    true: Score
    V: Array
    error: Perturbed

    def __call__(self, x: Array, y: Array | None, t: float) -> Array:
        return self.true(x, y, t) + self.error.size * np.cos(self.error.frequency * (x @ self.V)) @ self.V.mT
