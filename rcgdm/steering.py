"""Ways to aim at P_a ∝ p(x)·exp(−(a − f̂(x))²/2ν²)."""

from typing import Any, Protocol


class Condition:
    """Algorithm 1: the score is learned from pseudo-labels, and is given the target while it samples."""


class Steering(Protocol):
    """Any other way has a score that was learned without labels, and uses f̂ while it samples."""

    def sample(self, task: Any, x: Any) -> Any:
        """From a `rcgdm.task.Task` and the start x at T: as many equally weighted designs, at t0."""
