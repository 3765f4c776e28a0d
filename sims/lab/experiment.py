"""One experiment: draw worlds, run Algorithm 1 on their data, and measure it against their truth."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rcgdm.algorithm import Algorithm, Model
from rcgdm.arrays import Array
from rcgdm.data import LinearReward, Reward
from rcgdm.laws import Gaussian, Law, Samples
from rcgdm.samplers import Exact
from rcgdm.streams import Streams
from sims.lab import measures
from sims.lab.closed_forms import GaussianTruth
from sims.lab.means import Mean
from sims.lab.oracle import InformedOracle, Oracle
from sims.lab.parts import Parts
from sims.lab.pool import PoolTruth
from sims.lab.truth import Truth
from sims.worlds.latents import GaussianLatent
from sims.worlds.world import World


class Experiment:
    """A stack of replicates of one setting, trained once and then measured at any number of targets."""

    def __init__(self, parts: Parts, replicates: tuple[int, ...]) -> None:
        s = self.setting = parts.setting
        streams = Streams(s.seed, replicates)
        nature, self.streams = streams.within("world"), streams.within("method")
        g = parts.world.draw(s.d, parts.latent, nature)
        self.world = World(g, parts.latent, s.d, s.D, s.penalty, s.sigma, s.coverage, s.ambient, nature)
        self.labels = self.world.labels(s.n2) if s.labels == "real" else self.world.preferences(s.n2)
        self.unlabeled = self.world.unlabeled(s.n1)
        self._truth: Truth | None = None

        score = parts.score
        if isinstance(score, Oracle):
            score = InformedOracle(score.tilt, self.world, self.truth_for)
        self.algorithm = Algorithm(
            parts.reward, score, s.d, s.nu, parts.sampler, parts.process, s.guidance, s.denoise
        )
        self.model = self.algorithm.fit(self.labels, self.unlabeled, self.streams)

    def truth_for(self, fitted: Reward) -> Truth:
        if self._truth is None:
            world, s = self.world, self.setting
            g, latent = world.g, world.latent
            if (
                isinstance(g, LinearReward)
                and isinstance(fitted, LinearReward)
                and isinstance(latent, GaussianLatent)
            ):
                self._truth = GaussianTruth(world, latent.scales(s.d), g.theta, fitted, s.nu)
            else:
                self._truth = PoolTruth(world, fitted, s.nu, s.pool, s.device)
        return self._truth

    def measure(self, a: float) -> dict[str, Array]:
        """Each column, with one value for each replicate."""
        s, world = self.setting, self.world
        label = np.full(len(self.streams), a)
        if s.correct:
            label = self.algorithm.corrected_label(self.model, label, self.unlabeled, s.samples, self.streams)
        laws = self._laws(label)
        columns = {
            "angle": measures.subspace_angle(self.model.score, world),
            "shift": measures.shift(laws.target, self.labels, s.lam, world),
            **measures.errors(a, laws, world),
        }
        return columns | dict(self._details(laws)) if s.details else columns

    def _laws(self, label: Array) -> measures.Laws:
        truth = self.truth_for(self.model.reward)
        true_model = replace(self.model, score=truth.score)
        unsolved = replace(self.algorithm, sampler=Exact(), guidance=0.0, denoise=False)
        stopped = self._generate(unsolved, true_model, label)
        solved = stopped if unsolved == self.algorithm else self._generate(self.algorithm, true_model, label)
        learned = self.model.score is not truth.score
        generated = self._generate(self.algorithm, self.model, label) if learned else solved
        return measures.Laws(truth.conditioned(label), stopped, solved, generated)

    def _generate(self, algorithm: Algorithm, model: Model, label: Array) -> Law:
        law = algorithm.generate(model, label, self.setting.samples, self.streams)
        return law if isinstance(self.world.g, LinearReward) else self._samples(law)

    def _samples(self, law: Law) -> Samples:
        return law.sample(self.setting.samples, self.streams) if isinstance(law, Gaussian) else law

    def _details(self, laws: measures.Laws) -> Iterator[tuple[str, Array]]:
        world, samples = self.world, self._samples(laws.generated)
        yield "variance", measures.on_support_variance(laws.generated, world)
        yield "true_variance", measures.on_support_variance(laws.stopped, world)
        yield "histogram", measures.histograms(Mean(world.reward(samples.x), samples.weights))
        yield (
            "data_histogram",
            measures.histograms(Mean(world.g(world.latents("histogram", self.setting.samples)))),
        )
