"""What a truth says of P_a, the true law of x given ŷ = a. P_a depends on the fitted reward f̂."""

from dataclasses import dataclass, field
from typing import Protocol

from rcgdm.arrays import Array
from rcgdm.scores.interface import SolvableScore
from sims.lab.means import Mean


@dataclass(frozen=True)
class Conditioned:
    predicted: Mean  # E f̂
    reward: Mean  # E g*
    error: Mean  # E |f̂ − g*|
    second_moment: Array  # (R, k, k): E[xxᵀ], in the world's frame
    extras: dict[str, Array] = field(default_factory=dict)


class Truth(Protocol):
    @property
    def score(self) -> SolvableScore: ...

    def conditioned(self, a: Array) -> Conditioned: ...
