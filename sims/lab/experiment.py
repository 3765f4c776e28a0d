"""One experiment: draw worlds, and run Algorithm 1 on their data. Its trials are then measured."""

from dataclasses import replace

import numpy as np

from rcgdm.algorithm import Algorithm
from rcgdm.correction import corrected_label
from rcgdm.data import Data, LinearReward, Reward
from rcgdm.streams import Streams
from sims.lab.oracle import Informed, NeedsTruth
from sims.lab.parts import Parts
from sims.lab.trial import Trial
from sims.truths.gaussian import GaussianTruth
from sims.truths.pool import PoolTruth
from sims.truths.truth import OnGrid, Truth
from sims.worlds.supports import Sphere
from sims.worlds.world import World


class Experiment:
    """A stack of replicates of one setting, trained once and then tried at any number of targets."""

    def __init__(self, parts: Parts, replicates: tuple[int, ...]) -> None:
        self.parts, s = parts, parts.setting
        streams = Streams(s.seed, replicates)
        nature, self.streams = streams.within("world"), streams.within("method")
        support, latent = parts.support, parts.latent
        g = parts.world.draw(support.rank, latent, nature)
        self.world = World(g, latent, support, s.D, s.penalty, s.sigma, s.coverage, s.ambient, nature)
        draw_labels = self.world.labels if s.labels == "real" else self.world.preferences
        self.labels, self.unlabeled = draw_labels(s.n2, s.starve_n2), self._unlabeled()
        self._truth: Truth | None = None

        score = parts.score
        if isinstance(score, NeedsTruth):
            score = Informed(score, self.world, self._truth_for)
        self.algorithm = Algorithm(
            parts.reward, score, support.rank, s.nu, parts.sampler, parts.process, s.guidance, s.denoise
        )
        self.model = self.algorithm.fit(self.labels, self.unlabeled, self.streams)
        self.truth = self._truth_for(self.model.reward)
        if isinstance(self.truth, OnGrid):
            self.model = replace(self.model, score=self.truth.adopt(self.model.score))

    def trial(self, a: float) -> Trial:
        s, method, model = self.parts.setting, self.algorithm, self.model
        label = np.full(len(self.streams), a)
        if s.correct:
            label = corrected_label(method, model, label, self.unlabeled, s.samples, self.streams)
        return Trial(
            s,
            self.world,
            self.labels,
            method,
            model,
            self.truth,
            self.parts.resolution,
            a,
            label,
            self.streams,
        )

    def _unlabeled(self) -> Data:
        parts, s = self.parts, self.parts.setting
        data = self.world.unlabeled(s.n1, s.starve_n1)
        if not parts.counted:
            return data
        # SciPy is slow to import, and closed forms need none of it.
        from sims.truths.gridded import CountedOnGrid
        from sims.truths.sphere import CountedOnSphere

        if isinstance(parts.support, Sphere):
            return CountedOnSphere(data, s.starve_n1, self.world, parts.support.nodes(parts.sphere_nodes))
        assert parts.resolution is not None
        return CountedOnGrid(data, s.starve_n1, self.world, parts.resolution)

    def _truth_for(self, fitted: Reward) -> Truth:
        if self._truth is None:
            self._truth = self._new_truth(fitted)
        return self._truth

    def _new_truth(self, fitted: Reward) -> Truth:
        """The most exact truth that the setting allows."""
        parts, s = self.parts, self.parts.setting
        if parts.closed_form:
            assert isinstance(fitted, LinearReward), "a learner that declares `linear` returns a LinearReward"
            return GaussianTruth(self.world, fitted, s.nu, parts.process)
        if isinstance(parts.support, Sphere):
            from sims.truths.sphere import SphereTruth

            nodes = parts.support.nodes(parts.sphere_nodes)
            return SphereTruth(self.world, fitted, s.nu, parts.process, nodes, parts.resolution)
        if parts.resolution is None:
            return PoolTruth(self.world, fitted, s.nu, parts.process, s.pool)
        from sims.truths.gridded import GridTruth

        return GridTruth(self.world, fitted, s.nu, parts.resolution)
