"""What a measure is given: one trained stack of replicates, at one target."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from rcgdm.algorithm import Algorithm, Model
from rcgdm.arrays import Array
from rcgdm.cached import cached_property
from rcgdm.data import Data, Labels, Preferences
from rcgdm.laws import Gaussian, Law, Mixture, Samples
from rcgdm.scores.interface import AffineScore, Score, SolvableScore
from rcgdm.streams import Streams
from sims.lab.laws import CurvedLaw, Sampling, TrialLaw
from sims.lab.settings import Setting
from sims.truths.resolution import Resolution
from sims.truths.truth import NO_GRID, Conditioned, NoExactLaw, Truth
from sims.worlds.world import World


@dataclass(frozen=True)
class Trial:
    """Its four laws lead from the truth to what was generated, with one more source of error at each step."""

    setting: Setting
    world: World
    labels: Labels | Preferences
    unlabeled: Data
    algorithm: Algorithm
    model: Model
    truth: Truth
    perfect_score: SolvableScore  # what the score's learner aims at: the true one, with no label if it steers
    resolution: Resolution | None  # of the grids, if the setting fits on them
    a: float  # the target
    label: Array  # (R,): what the sampler is conditioned on, which is a unless `correct` is on
    streams: Streams

    @property
    def true_score(self) -> SolvableScore:
        return self.truth.score

    @property
    def learned_label(self) -> Array:
        """(R,): the label at which the learned score is used."""
        return 0 * self.label if self.algorithm.steers else self.label

    @cached_property
    def sampling(self) -> Sampling:
        return Sampling(self.streams)

    @cached_property
    def conditioned(self) -> Conditioned:
        return self.truth.conditioned(self.label)

    @cached_property
    def target(self) -> TrialLaw:
        """P_a, the true law of x given the label."""
        return self._given(self.true_score.law(self.label, 0.0))

    @cached_property
    def stopped(self) -> TrialLaw:
        """The true law at t0."""
        return self._given(self.true_score.law(self.label, self.setting.t0))

    @cached_property
    def solved(self) -> TrialLaw:
        """What the sampler makes of the true score."""
        if self.algorithm.backward.exact and not self.algorithm.denoise:
            return self.stopped
        return self.sampled_with(self.perfect_score)

    @cached_property
    def warm_started(self) -> TrialLaw:
        """`solved` without the start-up error: from the true law at T. This may raise NoExactLaw."""
        backward, score, T = self.algorithm.backward, self.true_score, self.setting.T
        if backward.exact:
            return self.solved
        if isinstance(score, AffineScore) and backward.record is not None and not self.algorithm.steers:
            return self._given(backward.moved_gaussian(score, self.label, since=T))
        return self._given(self._pushed(score, self._given(score.law(self.label, T)).exact))

    @cached_property
    def generated(self) -> TrialLaw:
        """P̂_a, which the sampler makes of the learned score."""
        return self.solved if self.model.score is self.perfect_score else self.sampled_with(self.model.score)

    def sampled_with(self, score: Score) -> TrialLaw:
        """What the sampler makes of any score. All scores get the same start and the same noise."""
        model, n = replace(self.model, score=score), self.setting.samples
        law = self.algorithm.generate(model, self.label, n, self.streams)

        def draw(count: int, streams: Streams) -> Array:
            if isinstance(law, Samples) and law.weights is None:  # these are one draw, so make another
                return self.algorithm.sample(model, self.label, count, streams)
            return law.sample(count, streams)

        return self._given(law, draw, lambda: self._pushed(score))

    def _given(self, law: Law, draw: Callable | None = None, push: Callable | None = None) -> TrialLaw:
        kind, n = CurvedLaw if self.world.support.curved else TrialLaw, self.setting.samples
        return kind(law, self.world, self.resolution, self.truth, n, draw or law.sample, self.sampling, push)

    def _pushed(self, score: Score, start: Gaussian | Mixture | None = None) -> Mixture:
        if self.algorithm.steers:
            raise NoExactLaw("A steered law is known only by samples: use sliced.")
        if self.resolution is None:
            raise NoExactLaw(NO_GRID)
        from sims.truths.pushing import pushed  # SciPy is slow to import, and closed forms need none of it

        return pushed(self.algorithm.backward, score, self.label, self.world, self.resolution, start)
