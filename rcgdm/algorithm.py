"""Algorithm 1 of the paper, for a stack of R replicates. The studies and users' data both run through it."""

from dataclasses import dataclass, field

from rcgdm.arrays import Array
from rcgdm.backward import Backward
from rcgdm.cached import cached_property
from rcgdm.data import Data, Labels, Preferences, PseudoLabelled, Reward
from rcgdm.laws import Law
from rcgdm.process import Process
from rcgdm.rewards.interface import RewardLearner, centred
from rcgdm.samplers import Exponential, Sampler
from rcgdm.scores.interface import Score, ScoreLearner
from rcgdm.streams import Streams


@dataclass(frozen=True)
class Model:
    """What Algorithm 1 has learned."""

    reward: Reward  # f̂
    score: Score  # ŝ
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
        # Step 1: learn the reward f̂ from the labels.
        reward = self.reward_learner.fit(labels, self.d, streams.within("reward"))
        if isinstance(labels, Preferences):
            reward = centred(reward, unlabeled)

        # Step 2: pseudo-label the unlabelled designs, with ŷ = f̂(x) + N(0, ν²).
        data = PseudoLabelled(unlabeled, reward, self.nu, streams.within("pseudo-labels"), self.guidance > 0)

        # Step 3: learn the score of x given ŷ, by denoising score matching.
        score = self.score_learner.fit(data, self.d, self.process, streams.within("score"))
        return Model(reward, score, unlabeled.columns)

    def generate(self, model: Model, target: Array, n: int, streams: Streams) -> Law:
        """P̂_a for the targets (R,): exactly where the score allows, and otherwise as n samples."""
        # Step 4: run the backward process from N(0, I), conditioned on ŷ = a.
        return self.backward.law(model.score, target, (n, model.D), streams.within("sampler"))

    def sample(self, model: Model, target: Array, n: int, streams: Streams) -> Array:
        """(R, n, D) equally weighted designs from P̂_a."""
        return self.generate(model, target, n, streams).sample(n, streams.within("sampler"))

    @cached_property
    def backward(self) -> Backward:
        return Backward(self.sampler, self.process, self.guidance, self.denoise)
