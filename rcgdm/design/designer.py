"""A fitted model at work: drawing candidates from Algorithm 1, judging them, and keeping the best."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rcgdm.algorithm import Algorithm, Model
from rcgdm.arrays import Array
from rcgdm.design.denoiser import AnchoredNetwork, score_from
from rcgdm.design.encoding import Encoding
from rcgdm.design.heldout import HeldOut
from rcgdm.design.region import Region
from rcgdm.design.reward import GaussianProcess, Posterior
from rcgdm.design.support import Support
from rcgdm.errors import InputError
from rcgdm.process import Process
from rcgdm.samplers import Exponential
from rcgdm.streams import Streams

NU = 0.05  # in standard deviations of the reward
CAUTION = 1.0  # standard deviations of the model's doubt that a candidate is marked down by
PROBES = 256  # designs drawn to assess one target
BATCH = 8192


def algorithm(encoding: Encoding, d: int, device: str, steps: int = 1) -> Algorithm:
    return Algorithm(
        GaussianProcess(encoding, device),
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
    """Inside, the reward is standardised and greater is better. The user's is origin + unit × that."""

    encoding: Encoding
    region: Region
    support: Support
    reward: Posterior
    network: dict[str, Array]
    held_out: HeldOut
    origin: float
    unit: float  # negative to minimise
    ladder: Array  # the targets worth assessing, rising
    measured: Array  # the keys of the labelled designs
    unmeasured: Array

    @property
    def d(self) -> int:
        return self.network["V"].shape[1]

    def predict(self, values: Array) -> tuple[Array, Array]:
        """The reward in the user's units, and the standard deviation of a measurement about it."""
        mean, variance = self.reward.moments(self.encoding.encode(values))
        # Designs get chosen for a high prediction, and so partly for the model's own error, which held-out
        # rows cannot show. Doubling the doubt of high predictions restored coverage on known landscapes.
        chosen = 1 + np.clip(mean / 1.5, 0, 1)
        deviation = self.held_out.widening * np.sqrt(chosen**2 * variance + self.reward.noise)
        return self.origin + self.unit * mean, abs(self.unit) * deviation

    def draw(self, target: float, n: int, streams: Streams, device: str) -> Array:
        """Plain Algorithm 1, decoded and repaired. The few draws that cannot be repaired are missing."""
        model = Model(
            self.reward, score_from(self.network, self.encoding, device), int(self.encoding.widths.sum())
        )
        method, draws = algorithm(self.encoding, self.d, device), []
        for start in range(0, n, BATCH):
            x = method.sample(model, np.array([target]), min(BATCH, n - start), streams.within(f"{start}"))
            draws.append(self.region.repair(self.encoding.decode(x[0])))
        return np.concatenate(draws)

    def fresh(self, values: Array) -> Array:
        """The distinct designs that have not been measured, in their order."""
        keys, first = np.unique(self.encoding.keys(values), return_index=True)
        return values[np.sort(first[~np.isin(keys, self.measured)])]

    def best(self, values: Array, n: int, target: float | None, screen: bool = True) -> Array:
        """The n candidates of greatest cautious reward, or those surest to be near a target."""
        # Rows listed without a reward come last, and so only if the table lists nearly every design.
        listed = np.isin(self.encoding.keys(values), self.unmeasured)
        if not screen:
            return values[np.argsort(listed, kind="stable")[:n]]
        x = self.encoding.encode(values)
        mean, variance = self.reward.moments(x)
        doubt = self.held_out.widening * np.sqrt(variance)
        if target is None:
            merit, demerit = (
                mean - CAUTION * doubt,
                2 * listed + (self.support.distance(x) > self.support.reach),
            )
        else:
            merit, demerit = -np.hypot(mean - target, doubt / 2), 2 * listed
        order = np.lexsort((-merit, demerit))
        # Two designs a hair apart are one experiment, so spread the choice over the better candidates.
        short = order[: min(len(order) // 4, np.sum(demerit == demerit.min()), 4096)]
        apart = np.isin(order, short[self.support.spread_out(x[short], n)])
        return values[order[np.sort(np.argsort(~apart, kind="stable")[:n])]]

    def propose(
        self, n: int, target: float, candidates: int, aim: bool, streams: Streams, device: str
    ) -> Array:
        """n new designs. With `aim` they are screened to be near the target, and else to be the best."""
        if n > (room := self.region.size()):
            raise InputError(
                f"The columns allow only {room} different designs, so there cannot be {n} new ones."
            )
        found, size = np.empty((0, len(self.encoding.slots))), max(candidates, 2 * n, PROBES)
        # A high target in a discrete space gives the same few designs again and again: then step down.
        lower = self.ladder[self.ladder < target - 1e-9][::-1]
        below_the_mean = 2 * self.ladder[0] - self.ladder[1::2]
        for attempt, rung in enumerate([target, *lower, *self.ladder[len(lower) :], *below_the_mean]):
            drawn = self.draw(rung, size, streams.within(f"attempt {attempt}"), device)
            found = self.fresh(np.concatenate([found, drawn]))
            wanted = max(n, candidates // 3) if attempt < 2 else n
            if np.sum(~np.isin(self.encoding.keys(found), self.unmeasured)) >= wanted:
                break
        if len(found) < n:
            fix = "ask for fewer, or " if len(found) else ""
            raise InputError(
                f"Only {len(found)} new designs were found, not {n}: {fix}free a column, "
                "or give a column of integers the role of a number."
            )
        return self.best(found, n, target if aim else None, screen=candidates > n)

    def assess(self, targets: Array, streams: Streams, device: str) -> pd.DataFrame:
        """What plain Algorithm 1 gives at each target. Shared noise keeps the curves smooth."""
        rows: list[dict[str, Any]] = []
        for target in targets:
            rows.append({"target": self.origin + self.unit * target, "new": 0.0})
            if len(values := self.draw(target, PROBES, streams, device)):
                x, (mean, deviation) = self.encoding.encode(values), self.predict(values)
                rows[-1] |= {
                    "new": len(self.fresh(values)) / PROBES,
                    "predicted": mean.mean(),
                    "uncertainty": deviation.mean(),
                    "shift": self.support.shift(x),
                    "off_support": self.support.distance(x).mean(),
                }
        return pd.DataFrame(
            rows, columns=["target", "predicted", "uncertainty", "shift", "off_support", "new"]
        )

    def choose_target(self, trust: pd.DataFrame) -> float:
        """The most modest target on the support whose cautious reward is about the best."""
        merit = (trust["predicted"] - self.origin) / self.unit - CAUTION * trust["uncertainty"] / abs(
            self.unit
        )
        near = trust["off_support"] <= max(self.support.reach, trust["off_support"].min())
        merit = merit[near & (trust["new"] >= trust["new"][near].max() / 2)]
        return float(trust["target"][(merit >= merit.max() - 0.02 * np.ptp(merit)).idxmax()])
