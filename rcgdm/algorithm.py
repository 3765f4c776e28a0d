"""Algorithm 1 of the paper, for a stack of R replicates. The studies and users' data both run through it."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from rcgdm.arrays import Array, apply
from rcgdm.data import Data, Labels, LinearReward, Preferences, PseudoLabelled, Reward, reward_moments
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

    def corrected_label(
        self, model: Model, target: Array, unlabeled: Data, n: int, streams: Streams
    ) -> Array:
        """Past the paper: the label to condition on so that the designs' mean f̂ is the target.

        Conditioning on a noisy label selects for lucky noise, which `gain` undoes if f̂(x) is Gaussian.
        Two pilot runs then measure what is left, such as a network's overshoot, and take it off.
        """
        mean, variance = reward_moments(model.reward, unlabeled)
        gain = (variance + self.nu**2) / variance
        label = mean + gain * (target - mean)
        for pilot in (streams.within("first pilot"), streams.within("second pilot")):
            law = self.generate(model, label, n, pilot)
            if isinstance(law, Gaussian):
                linear = isinstance(model.reward, LinearReward)
                law = Samples(apply(law.V, law.mean)[:, None]) if linear else law.sample(n, pilot)
            label = label + gain * (target - np.average(model.reward(law.x), axis=1, weights=law.weights))
        return label
