"""Classifier-free guidance (Ho and Salimans), which goes beyond the paper's method."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rcgdm.errors import InputError
from rcgdm.process import Process
from rcgdm.samplers import MAX_STEPS, ConditionedScore, Sampler, solve


def guided(score: Callable[[Any, Any, float], Any], y: Any, weight: float) -> ConditionedScore:
    """The score given y, pushed away from the unconditional score by `weight`."""
    if not weight:
        return lambda x, t: score(x, y, t)
    return lambda x, t: (1 + weight) * score(x, y, t) - weight * score(x, None, t)


def stable(sampler: Sampler, process: Process, weight: float) -> Sampler:
    """The sampler, with its steps doubled until none overshoots. Guidance makes the score stiffer."""
    for _ in range(int(np.log2(MAX_STEPS))):
        if not weight or not _overshoots(sampler, process, weight):
            return sampler
        if not hasattr(sampler, "refined"):
            break
        sampler = sampler.refined(process)
    raise InputError(
        f"The sampler is unstable at guidance={weight:g}: give it more steps, or lower the guidance."
    )


def _overshoots(sampler: Sampler, process: Process, weight: float) -> bool:
    """Tries the stiffest case: unit-variance data that the label pins to 0, where x must stay above 0."""
    visited = []

    def pinned(x: Any, y: float | None, t: float) -> Any:
        visited.append(x.item())
        return -x / process.variance(t) if y is None else -x / process.h(t)

    start = np.ones((1, 1, 1))
    with np.errstate(all="ignore"):
        end = solve(sampler, guided(pinned, 0.0, weight), start, process, lambda: np.zeros_like(start))
    return min([*visited, end.item()]) < 0
