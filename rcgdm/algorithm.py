"""Algorithm 1 of the paper, for a stack of R replicates. The studies and users' data both run through it."""

import math
from dataclasses import dataclass, field

from rcgdm.arrays import Array
from rcgdm.backward import Backward
from rcgdm.cached import cached_property
from rcgdm.data import Data, Labels, Preferences, PseudoLabelled, Reward
from rcgdm.errors import InputError
from rcgdm.laws import Law, Samples
from rcgdm.process import Process
from rcgdm.rewards.interface import RewardLearner, centred
from rcgdm.samplers import Exponential, Sampler
from rcgdm.scores.interface import Score, ScoreLearner
from rcgdm.steering import Condition, Steering
from rcgdm.streams import Streams


@dataclass(frozen=True)
class Model:
    """What Algorithm 1 has learned."""

    reward: Reward  # f̂
    score: Score  # ŝ
    D: int


@dataclass(frozen=True)
class Algorithm:
    """With the defaults, this is the paper's method. With ν = ∞, nothing is conditioned."""

    reward_learner: RewardLearner
    score_learner: ScoreLearner
    d: int
    nu: float
    sampler: Sampler = field(default_factory=Exponential)
    process: Process = field(default_factory=Process)
    guidance: float = 0.0
    denoise: bool = False
    steer: Condition | Steering = field(default_factory=Condition)

    def fit(self, labels: Labels | Preferences, unlabeled: Data, streams: Streams) -> Model:
        # Step 1: learn the reward f̂ from the labels.
        reward = self.reward_learner.fit(labels, self.d, streams.within("reward"))
        if getattr(self.steer, "needs_gradient", False) and not hasattr(reward, "on_device"):
            raise InputError("This reward cannot be differentiated: give it a method on_device(x), in torch.")
        if isinstance(labels, Preferences):
            reward = centred(reward, unlabeled)

        # Step 2: pseudo-label the unlabelled designs, with ŷ = f̂(x) + N(0, ν²).
        noise = self.label_noise
        data = PseudoLabelled(unlabeled, reward, noise, streams.within("pseudo-labels"), self.guidance > 0)

        # Step 3: learn the score of x given ŷ, by denoising score matching.
        score = self.score_learner.fit(data, self.d, self.process, streams.within("score"))
        return Model(reward, score, unlabeled.columns)

    def generate(self, model: Model, target: Array, n: int, streams: Streams) -> Law:
        """P̂_a for the targets (R,): exactly where the score allows, and otherwise as n samples."""
        # Step 4: run the backward process from noise, conditioned on ŷ = a or steered towards it.
        shape, streams = (n, model.D), streams.within("sampler")
        if isinstance(self.steer, Condition):
            return self.backward.law(model.score, target, shape, streams)
        from rcgdm.task import steered  # it brings torch, which closed forms never need

        draws = self.backward.start(shape, streams), streams.generators("steps")
        x, cost = steered(self.steer, model.score, model.reward, target, self.nu, self.backward, *draws)
        return Samples(x, evaluations=cost)

    def sample(self, model: Model, target: Array, n: int, streams: Streams) -> Array:
        """(R, n, D) equally weighted designs from P̂_a."""
        return self.generate(model, target, n, streams).sample(n, streams.within("sampler"))

    @property
    def steers(self) -> bool:
        return not isinstance(self.steer, Condition)

    @property
    def label_noise(self) -> float:
        """The ν of the labels that the score learns from. A score that is to be steered gets none."""
        return math.inf if self.steers else self.nu

    @cached_property
    def backward(self) -> Backward:
        return Backward(self.sampler, self.process, self.guidance, self.denoise)
