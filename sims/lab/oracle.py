"""Scores that are not learned: the true one, and a control with a wrong subspace."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np
from pydantic import Field

from rcgdm.arrays import Array, apply, orthonormalise, outer
from rcgdm.data import PseudoLabelled, Reward
from rcgdm.declarations import Problem
from rcgdm.options import Options
from rcgdm.process import Process
from rcgdm.scores.gaussian import GaussianClass, GaussianScore
from rcgdm.scores.interface import Score
from rcgdm.streams import Streams
from sims.truths.truth import Truth
from sims.worlds.world import World


@runtime_checkable
class NeedsTruth(Protocol):
    """A stand-in for a score learner, which is shown the world. A real learner never is."""

    def from_truth(self, score: Score, world: World, streams: Streams) -> Score:
        """What it makes of the true score."""


@dataclass(frozen=True)
class Informed:
    """Puts a stand-in where Algorithm 1 expects a learner."""

    stand_in: NeedsTruth
    world: World
    truth_for: Callable[[Reward, float], Truth]

    def fit(self, data: PseudoLabelled, d: int, process: Process, streams: Streams) -> Score:
        return self.stand_in.from_truth(self.truth_for(data.reward, data.nu).score, self.world, streams)


class Oracle(Options):
    """The true score. `tilt` rotates the column Aβ* of V out of the subspace, and keeps the true ψ."""

    solvable: ClassVar[bool] = True
    uses_rows: ClassVar[bool] = False

    tilt: float = Field(0.0, ge=0, le=math.pi / 2)

    def obstacle(self, problem: Problem) -> str | None:
        if self.tilt and problem.d == problem.D:
            return "score.tilt needs room to tilt into: D must exceed d."
        if self.tilt and not (problem.closed_form and problem.on_subspace):
            return "score.tilt needs a linear world and reward, latent=gaussian and ambient=0."
        return None

    def from_truth(self, score: Score, world: World, streams: Streams) -> Score:
        if not self.tilt:
            return score
        assert isinstance(score, GaussianScore)
        away = world.off_support(streams.normal("tilt", 1, world.D))[:, 0]
        away /= np.linalg.norm(away, axis=1, keepdims=True)
        turn = (math.cos(self.tilt) - 1) * apply(world.A, world.direction) + math.sin(self.tilt) * away
        return replace(score, designs=replace(score.designs, V=world.A + outer(turn, world.direction)))


class FrozenSubspace(GaussianClass):
    """A negative control: V stays at its random start."""

    def subspace(self, data: PseudoLabelled, d: int, process: Process, streams: Streams) -> Array:
        return orthonormalise(streams.normal("start", data.unlabeled.columns, d))
