"""Algorithm 1 of the paper, for a stack of R replicates. The studies and users' data both run through it."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from rcgdm.arrays import Array
from rcgdm.data import Data, Labels, LinearReward, Preferences, PseudoLabelled, Reward
from rcgdm.errors import InputError
from rcgdm.laws import Gaussian, Law, Samples
from rcgdm.process import Process
from rcgdm.samplers import Exponential, Sampler, denoising_step, move_gaussian, move_samples
from rcgdm.scores.gaussian import GaussianScore
from rcgdm.scores.interface import Score, ScoreLearner, SolvableScore
from rcgdm.streams import Streams


class RewardLearner(Protocol):
    def fit(self, labels: Any, d: int, streams: Streams) -> Reward:
        """`labels` is `Labels` or `Preferences`. A learner that takes only one names it in `accepts`."""


@dataclass(frozen=True)
class Centred:
    reward: Reward
    mean: Array  # (R,)

    def __call__(self, x: Array) -> Array:
        return self.reward(x) - self.mean[:, None]


@dataclass(frozen=True)
class Model:
    """What Algorithm 1 has learned."""

    reward: Reward
    score: Score
    D: int


@dataclass(frozen=True)
class Algorithm:
    """With `guidance` and `denoise` off, this is the paper's method."""

    reward_learner: RewardLearner
    score_learner: ScoreLearner
    d: int
    nu: float
    sampler: Sampler = field(default_factory=Exponential)
    process: Process = field(default_factory=Process)
    guidance: float = 0.0
    denoise: bool = False

    def fit(self, labels: Labels | Preferences, unlabeled: Data, streams: Streams) -> Model:
        reward = self.reward_learner.fit(labels, self.d, streams.within("reward"))
        if isinstance(labels, Preferences) and not isinstance(reward, LinearReward):
            # Preferences fix the reward only up to a constant.
            reward = Centred(reward, reward(unlabeled.rows).mean(axis=1))
        data = PseudoLabelled(unlabeled, reward, self.nu, streams.within("pseudo-labels"))
        score = self.score_learner.fit(data, self.d, self.process, streams.within("score"))
        return Model(reward, score, unlabeled.columns)

    def generate(self, model: Model, target: Array, n: int, streams: Streams) -> Law:
        """P̂_a for the targets (R,): its exact moments if the score is Gaussian, and else n samples."""
        score, streams = model.score, streams.within("sampler")
        steps = self.sampler.schedule(self.process)
        start: Law
        if not steps:
            if not isinstance(score, SolvableScore) or self.guidance:
                raise InputError("The exact sampler needs a score that knows its law, and no guidance.")
            start = score.law(target, self.process.t0)
        elif isinstance(score, GaussianScore):
            start = score.law(None, np.inf)  # N(0, I)
        else:
            start = Samples(streams.normal("start", n, model.D))
        if self.denoise:
            steps = [*steps, denoising_step(self.process)]
        if isinstance(start, Samples):
            return move_samples(start, score, target, steps, self.guidance, streams)
        if isinstance(score, GaussianScore):
            return move_gaussian(start, score, target, steps, self.guidance)
        return move_samples(start.sample(n, streams), score, target, steps, self.guidance, streams)

    def sample(self, model: Model, target: Array, n: int, streams: Streams) -> Array:
        """(R, n, D) designs."""
        law = self.generate(model, target, n, streams)
        return (law.sample(n, streams.within("sampler")) if isinstance(law, Gaussian) else law).x


def corrected_target(target: Array, mean: Array, variance: Array, nu: float) -> Array:
    """The label to condition on so that E f̂ = target, given f̂'s moments on the unlabelled designs.

    Conditioning on a noisy label selects for lucky noise. This undoes it exactly if f̂(x) is Gaussian.
    """
    return mean + (target - mean) * (variance + nu**2) / variance
