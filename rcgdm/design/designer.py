"""A fitted model: all that was learned from a table, and what plain Algorithm 1 draws from it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rcgdm.arrays import Array
from rcgdm.design.encoding import Encoding
from rcgdm.design.space import Space
from rcgdm.design.support import Support
from rcgdm.design.surrogate import Surrogate
from rcgdm.streams import Streams

PROBES = 256  # designs drawn to assess one target
BATCH = 8192
TRUST = ["target", "predicted", "uncertainty", "shift", "off_support", "new"]


@dataclass(frozen=True)
class Designer:
    """Designs are `values` here (see encoding.py), and targets are scores (see scales.py)."""

    space: Space
    support: Support
    reward: Surrogate
    outcomes: tuple[Surrogate, ...]  # one for each of the space's
    failures: Surrogate | None  # the chance that a run fails, if the table shows where runs do
    measured: Array  # the keys of the labelled designs
    unmeasured: Array  # the keys of the other rows
    best_rows: Array  # where the local search starts
    unfinished: Array  # the rows that are pending or have failed
    unlabelled: Array  # the designs that the diffusion model learns from
    ladder: Array  # the targets worth assessing, rising
    d: int
    steps: int
    seed: int
    network: dict[str, Array] = field(default_factory=dict)  # filled by the first draw

    @property
    def encoding(self) -> Encoding:
        return self.space.encoding

    def predict(self, values: Array) -> tuple[Array, Array]:
        """The reward in the user's units, and its uncertainty."""
        return self.reward.predict(self.encoding.encode(values))

    def predict_outcomes(self, values: Array, margins: tuple[int, ...] = ()) -> dict[Any, Array]:
        """Each outcome's prediction, plus its margin times its uncertainty."""
        found = {}
        for k, (name, model) in enumerate(zip(self.space.outcomes, self.outcomes, strict=True)):
            predicted, uncertainty = model.predict(self.encoding.encode(values, np.float32))
            found[name] = predicted + (margins[k] * uncertainty if margins else 0)
        return found

    def meets(self, values: Array, margins: tuple[int, ...] = ()) -> Array:
        """Which designs are predicted to meet the constraints on outcomes."""
        limits = [constraint for constraint in self.space.constraints if constraint.on_outcomes]
        if not limits or not len(values):
            return np.ones(len(values), bool)
        outcomes = self.predict_outcomes(values, margins)
        return np.all([limit.holds(self.encoding, values, outcomes) for limit in limits], axis=0)

    def fresh(self, values: Array) -> Array:
        """The distinct designs that have not been measured, in their order."""
        values = self.encoding.distinct(values)
        return values[~np.isin(self.encoding.keys(values), self.measured)]

    def draw(self, target: float, n: int, streams: Streams, device: str) -> Array:
        """Plain Algorithm 1, decoded and repaired. The draws that cannot be repaired are missing."""
        from rcgdm.design import networks  # torch is slow to import, and a small space never needs it

        learner = networks.AnchoredNetwork(self.encoding, self.steps, device=device)
        method, draws = networks.algorithm(self.reward.score, learner, self.d), []
        if not self.network:
            self.network.update(
                networks.trained(method, self.encoding.encode(self.unlabelled), Streams(self.seed))
            )
        for start in range(0, n, BATCH):
            x = networks.sample(
                method, self.network, target, min(BATCH, n - start), streams.within(f"{start}")
            )
            draws.append(self.space.repair(self.encoding.decode(x)))
        return np.concatenate(draws)

    def assess(self, targets: Array, device: str) -> pd.DataFrame:
        """What plain Algorithm 1 gives at each target. Shared noise keeps the curves smooth."""
        rows: list[dict[str, Any]] = []
        for target in targets:
            rows.append({"target": float(self.reward.scale.unbounded(target)), "new": 0.0})
            if len(values := self.draw(target, PROBES, Streams(self.seed).within("trust"), device)):
                x = self.encoding.encode(values)
                predicted, uncertainty = self.reward.predict(x)
                rows[-1] |= {
                    "new": len(self.fresh(values)) / PROBES,
                    "predicted": predicted.mean(),
                    "uncertainty": uncertainty.mean(),
                    "shift": self.support.shift(x),
                    "off_support": self.support.distance(x).mean(),
                    "merit": self.reward.merit(x, caution=1).mean(),
                }
        return pd.DataFrame(rows, columns=[*TRUST, "merit"])

    def choose_target(self, trust: pd.DataFrame) -> float:
        """The most modest target on the support whose cautious prediction is about the best."""
        if trust["predicted"].isna().all():
            return float(trust["target"].iloc[len(trust) // 2])
        near = trust["off_support"] <= max(self.support.reach, trust["off_support"].min())
        merit = trust["merit"][near & (trust["new"] >= trust["new"][near].max() / 2)]
        return float(trust["target"][(merit >= merit.max() - 0.02 * np.ptp(merit)).idxmax()])
