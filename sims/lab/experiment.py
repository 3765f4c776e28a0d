"""One experiment: draw worlds, and run Algorithm 1 on their data. Its trials are then measured."""

from dataclasses import replace

import numpy as np

from rcgdm.algorithm import Algorithm
from rcgdm.arrays import Array
from rcgdm.correction import corrected_label
from rcgdm.data import LinearReward, Reward
from rcgdm.streams import Streams
from sims.lab.oracle import Informed, NeedsTruth
from sims.lab.parts import Parts
from sims.lab.trial import Trial
from sims.truths.curved import CurvedTruth, tally_at_nodes
from sims.truths.gaussian import GaussianTruth
from sims.truths.pool import PoolTruth
from sims.truths.truth import OnGrid, Truth
from sims.worlds.world import World


class Experiment:
    """A stack of replicates of one setting, trained once and then tried at any number of targets."""

    def __init__(self, parts: Parts, replicates: tuple[int, ...]) -> None:
        self.parts, s, support = parts, parts.setting, parts.support
        streams = Streams(s.seed, replicates)
        nature, self.streams = streams.within("world"), streams.within("method")
        g = parts.world.draw(support.rank, support.law, nature)
        self.world = World(g, support, s.D, s.penalty, s.sigma, s.coverage, s.ambient, nature)
        draw_labels = self.world.labels if s.labels == "real" else self.world.preferences
        self.labels = draw_labels(s.n2, s.starve_n2)
        self.unlabeled = self.world.unlabeled(s.n1, s.starve_n1, self._tally if parts.counted else None)
        self._truths: dict[float, Truth] = {}

        score = parts.score
        if isinstance(score, NeedsTruth):
            score = Informed(score, self.world, self._truth_for)
        sampling = parts.sampler, parts.process, s.guidance, s.denoise, parts.steer
        self.algorithm = Algorithm(parts.reward, score, support.rank, parts.nu, *sampling)
        self.model = self.algorithm.fit(self.labels, self.unlabeled, self.streams)
        self.truth = self._truth_for(self.model.reward, parts.nu)
        if isinstance(self.truth, OnGrid):
            self.model = replace(self.model, score=self.truth.adopt(self.model.score))

    def trial(self, a: float) -> Trial:
        s, method, model = self.parts.setting, self.algorithm, self.model
        label = np.full(len(self.streams), a)
        if s.correct:
            label = corrected_label(method, model, label, self.unlabeled, s.samples, self.streams)
        data = self.world, self.labels, self.unlabeled
        truths = self.truth, self._truth_for(model.reward, method.label_noise).score, self.parts.resolution
        return Trial(s, *data, method, model, *truths, a, label, self.streams)

    def _tally(self) -> tuple[Array, Array]:
        if self.parts.nodes:
            return tally_at_nodes(self.unlabeled, self.world, *self.parts.nodes)
        from sims.truths.gridded import tally_on_grid  # SciPy is slow to import, and closed forms need none

        assert self.parts.resolution is not None
        return tally_on_grid(self.unlabeled, self.world, self.parts.resolution)

    def _truth_for(self, fitted: Reward, nu: float) -> Truth:
        if nu not in self._truths:
            self._truths[nu] = self._new_truth(fitted, nu)
        return self._truths[nu]

    def _new_truth(self, fitted: Reward, nu: float) -> Truth:
        """The most exact truth that the setting allows."""
        parts = self.parts
        if parts.closed_form:
            assert isinstance(fitted, LinearReward), "a learner that declares `linear` returns a LinearReward"
            return GaussianTruth(self.world, fitted, nu, parts.process)
        if parts.nodes:
            return CurvedTruth(self.world, fitted, nu, parts.process, *parts.nodes)
        if parts.resolution is None:
            return PoolTruth(self.world, fitted, nu, parts.process, parts.setting.pool)
        from sims.truths.gridded import GridTruth

        return GridTruth(self.world, fitted, nu, parts.resolution)
