"""What a truth says of P_a, the true law of x given ŷ = a. P_a depends on the fitted reward f̂."""

from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from rcgdm.arrays import Array
from rcgdm.scores.interface import Score, SolvableScore
from sims.truths.means import Mean

NO_GRID = (
    "This law has no closed form, and a grid needs d ≤ 3, no ambient noise, "
    "and t0 and nu not tiny beside the support's size."
)


class NoExactLaw(Exception):
    """A law is known only through samples. The message says why, as one sentence."""


@dataclass(frozen=True)
class Conditioned:
    """Expectations under P_a."""

    predicted: Mean  # E f̂
    reward: Mean  # E g*
    error: Mean  # E |f̂ − g*|
    second_moment: Array  # (R, k, k): E[xxᵀ], in the world's frame
    extras: dict[str, Array] = field(default_factory=dict)  # the columns that only this kind of truth has
    failures: dict[str, Array] = field(default_factory=dict)  # a cause, and the replicates (R,) that it fails


class Truth(Protocol):
    @property
    def score(self) -> SolvableScore:
        """The true score. Its `law(a, t)` is the true law at time t, which at t = 0 is P_a."""

    def conditioned(self, a: Array) -> Conditioned: ...


@runtime_checkable
class OnGrid(Protocol):
    """What a truth on a grid offers besides."""

    def mean_reward(self, masses: Array) -> Mean: ...

    def adopt(self, score: Score) -> Score: ...


@runtime_checkable
class NodeScore(Protocol):
    """A score that is known at every node of a grid."""

    def on_nodes(self, y: Array | None, t: float) -> tuple[Array, Array]: ...
