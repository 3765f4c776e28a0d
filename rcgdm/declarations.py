"""What a part of the method may say of itself, so that a bad run is refused before any work starts.

Every declaration is optional, and a part needs no base class. docs/extending.md lists them, with the methods
`check`, `obstacle`, `memory`, `operations` and `workspace`.
"""

from dataclasses import dataclass, fields
from typing import Self

from rcgdm.process import Process


@dataclass(frozen=True)
class Problem:
    """What a part is told of the run that it is asked to join."""

    d: int
    D: int
    n1: int
    n2: int
    nu: float  # of the labels that the score learns from. It is infinite if they are all 0
    samples: int  # how many designs are generated, if the law has no closed form
    preferences: bool  # whether the labels are preferences
    process: Process
    guidance: float
    closed_form: bool  # whether the true score has one
    on_subspace: bool  # whether the designs lie exactly on a subspace
    solvable: bool  # whether the score knows its own law


@dataclass(frozen=True)
class Traits:
    """A part's declared attributes, with the values that hold for a part that declares none."""

    accepts: str | None = None  # the one kind of label, "real" or "preference", that a reward learner takes
    linear: bool = False  # the reward that it gives is a LinearReward
    uses_rows: bool = True  # it needs the data's rows, and not only their moments
    uses_moments: bool = False  # a score learner that reads the pseudo-labelled data's root
    uses_counts: bool = False  # it can learn from a tally of how often each design was seen
    solvable: bool = False  # the score that it gives has a `law`
    longer: float | None = None  # a trained learner's option, which multiplies its steps
    device: str | None = None  # where its network runs

    @classmethod
    def of(cls, part: object) -> Self:
        return cls(
            **{field.name: getattr(part, field.name) for field in fields(cls) if hasattr(part, field.name)}
        )
