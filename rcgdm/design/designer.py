"""A fitted model: all that was learned from a table, and what plain Algorithm 1 draws from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rcgdm.algorithm import Algorithm, Model
from rcgdm.arrays import Array
from rcgdm.design.ceilings import Ceiling
from rcgdm.design.denoiser import AnchoredNetwork, score_from
from rcgdm.design.encoding import Encoding
from rcgdm.design.outcome import Outcome
from rcgdm.design.region import Region
from rcgdm.design.requirements import Requirements
from rcgdm.design.reward import GaussianProcess, Posterior, Posteriors
from rcgdm.design.support import Support
from rcgdm.process import Process
from rcgdm.samplers import Exponential
from rcgdm.streams import Streams

NU = 0.05  # the paper's ν, the noise on the pseudo-labels, in standard deviations of the score
RISK_OF_FAILURE = 0.25  # the predicted chance from which a candidate is avoided
PROBES = 256  # designs drawn to assess one target
BATCH = 8192
TRUST = ["target", "predicted", "uncertainty", "shift", "off_support", "new"]


def algorithm(
    encoding: Encoding, d: int, device: str, steps: int = 1, floor: float | None = None
) -> Algorithm:
    return Algorithm(
        GaussianProcess(encoding, device, floor),
        AnchoredNetwork(encoding, steps, device=device),
        d=d,
        nu=NU,
        sampler=Exponential(steps=32),
        process=Process(t0=0.01, T=8.0),
        guidance=0.0,
        denoise=True,
    )


@dataclass(frozen=True)
class Designer:
    """Designs are `values` here (see encoding.py), and rewards are scores (see scales.py)."""

    encoding: Encoding
    region: Region
    support: Support
    reward: Outcome
    network: dict[str, Array]
    ladder: Array  # the target scores worth assessing, rising
    measured: Array  # the keys of the labelled designs
    unmeasured: Array  # the keys of the other rows
    best_rows: Array  # where the local search starts
    unfinished: Array  # the rows that are pending or have failed
    failures: Posterior | None  # the chance that a run fails, if the table shows where runs do
    requirements: Requirements
    ceilings: tuple[Ceiling, ...]
    library: Array | None  # the only designs to choose from

    @property
    def d(self) -> int:
        return self.network["V"].shape[-1]

    def predict(self, values: Array) -> tuple[Array, Array]:
        """The reward in the user's units, and its uncertainty."""
        return self.reward.predict(self.encoding.encode(values))

    def draw(self, target: float, n: int, streams: Streams, device: str) -> Array:
        """Plain Algorithm 1, decoded and repaired. The draws that cannot be repaired are missing."""
        score = score_from(self.network, self.encoding, device)
        model = Model(Posteriors((self.reward.posterior,)), score, int(self.encoding.widths.sum()))
        method, draws = algorithm(self.encoding, self.d, device), []
        for start in range(0, n, BATCH):
            (x,) = method.sample(model, np.array([target]), min(BATCH, n - start), streams.within(f"{start}"))
            draws.append(self.region.repair(self.encoding.decode(x)))
        return np.concatenate(draws)

    def fresh(self, values: Array) -> Array:
        """The distinct designs that have not been measured, in their order."""
        values = self.encoding.distinct(values)
        return values[~np.isin(self.encoding.keys(values), self.measured)]

    def likely_to_fail(self, x: Array) -> Array:
        if self.failures is None:
            return np.zeros(len(x), bool)
        return self.failures.mean(x) > RISK_OF_FAILURE

    def assess(self, targets: Array, streams: Streams, device: str) -> pd.DataFrame:
        """What plain Algorithm 1 gives at each target score. Shared noise keeps the curves smooth."""
        rows: list[dict[str, Any]] = []
        for target in targets:
            rows.append({"target": float(self.reward.scale.outcome(target)), "new": 0.0})
            if len(values := self.draw(target, PROBES, streams, device)):
                x = self.encoding.encode(values)
                mean, std = self.reward.moments(x)
                predicted, uncertainty = self.reward.summary(mean, std)
                rows[-1] |= {
                    "new": len(self.fresh(values)) / PROBES,
                    "predicted": predicted.mean(),
                    "uncertainty": uncertainty.mean(),
                    "shift": self.support.shift(x),
                    "off_support": self.support.distance(x).mean(),
                    "cautious_score": mean.mean() - std.mean(),
                }
        return pd.DataFrame(rows, columns=[*TRUST, "cautious_score"])

    def choose_target(self, trust: pd.DataFrame) -> float:
        """The most modest target on the support whose cautious score is about the best."""
        if trust["predicted"].isna().all():
            return float(trust["target"].iloc[len(trust) // 2])
        near = trust["off_support"] <= max(self.support.reach, trust["off_support"].min())
        score = trust["cautious_score"][near & (trust["new"] >= trust["new"][near].max() / 2)]
        return float(trust["target"][(score >= score.max() - 0.02 * np.ptp(score)).idxmax()])
