"""What true, closed-form and neural scores have in common."""

from typing import Protocol, runtime_checkable

from rcgdm.arrays import Array
from rcgdm.data import PseudoLabelled
from rcgdm.laws import Law
from rcgdm.process import Process
from rcgdm.streams import Streams


class Score(Protocol):
    """∇ log p_t(x | y). A score that has a subspace also offers it as `V`, of shape (R, D, d)."""

    def __call__(self, x: Array, y: Array | None, t: float) -> Array:
        """x is (R, n, D) and y is (R,). Without y, the score is the unconditional one."""


@runtime_checkable
class SolvableScore(Score, Protocol):
    def law(self, y: Array, t: float) -> Law:
        """The law whose score this is."""


class ScoreLearner(Protocol):
    """A learner whose scores are solvable says so with `solvable = True`."""

    def fit(self, data: PseudoLabelled, d: int, process: Process, streams: Streams) -> Score: ...
