"""A stack of worlds x = Az with reward f*(x) = g*(Aᵀx∥) − c‖x⊥‖², and the data that they give a learner."""

from dataclasses import dataclass

import numpy as np

from rcgdm.arrays import Array, orthonormalise, outer
from rcgdm.cached import cached_property
from rcgdm.data import Data, Labels, LinearReward, Preferences, Reward
from rcgdm.streams import Streams
from sims.worlds.datasets import DrawnRows, GaussianRows, Tally, repeated
from sims.worlds.latents import GaussianLatent, Latent
from sims.worlds.supports import Support


@dataclass(frozen=True)
class World:
    g: Reward  # g*, of latents
    support: Support
    D: int
    penalty: float  # c
    sigma: float
    coverage: float  # κ
    ambient: float  # designs are recorded as Az + ambient·N(0, I), and labelled by their clean part
    streams: Streams

    @property
    def latent(self) -> Latent:
        """The law of the coordinates."""
        return self.support.law

    @property
    def d(self) -> int:
        return self.support.d

    @property
    def rank(self) -> int:
        """How many coordinates a latent has, and how many columns A has. On a flat support it is d."""
        return self.support.rank

    @cached_property
    def frame(self) -> Array:
        """(R, D, k): an orthonormal basis of all that the data reach. Its first columns are A."""
        columns = self.streams.normal("A", self.D if self.ambient else self.rank, self.D)
        return orthonormalise(columns.mT)

    @property
    def A(self) -> Array:
        return self.frame[..., : self.rank]

    def embed(self, z: Array) -> Array:
        """The designs (R, n, D) of latents (R, n, rank)."""
        return z @ self.A.mT

    def coordinates(self, x: Array) -> Array:
        """Aᵀx, for rows x."""
        return x @ self.A

    def project(self, x: Array) -> Array:
        """x∥, the nearest point of the support."""
        return self.embed(self.support.nearest(self.coordinates(x)))

    def off_support(self, x: Array) -> Array:
        """x⊥ = x − x∥"""
        return x - self.project(x)

    def distance(self, x: Array) -> Array:
        """‖x⊥‖"""
        return np.linalg.norm(self.off_support(x), axis=-1)

    def on_support_reward(self, x: Array) -> Array:
        """g*, at x∥."""
        return self.g(self.support.nearest(self.coordinates(x)))

    def reward(self, x: Array) -> Array:
        """f*"""
        z = self.coordinates(x)
        nearest = self.support.nearest(z)
        square = np.vecdot(x, x) - np.vecdot(z, z) + np.vecdot(z - nearest, z - nearest)
        return self.g(nearest) - self.penalty * square

    @cached_property
    def direction(self) -> Array:
        """(R, rank): the unit vector that `coverage` starves of labels."""
        if isinstance(self.g, LinearReward):
            return self.g.theta / np.linalg.norm(self.g.theta, axis=1, keepdims=True)
        return np.tile(np.eye(self.rank)[0], (len(self.streams), 1))

    @cached_property
    def squeeze(self) -> Array:
        """(R, rank, rank): maps latents to labelled latents."""
        return np.eye(self.rank) + (np.sqrt(self.coverage) - 1) * outer(self.direction, self.direction)

    def latents(self, name: str, n: int) -> Array:
        return np.stack([self.latent.draw(g, n, self.rank) for g in self.streams.generators(name)])

    def unlabeled(self, n: int, repeats: int = 1, tally: Tally | None = None) -> Data:
        """n designs, of which only n / repeats are distinct."""
        distinct = -(-n // repeats)
        if isinstance(self.latent, GaussianLatent):
            mixing = self._with_ambient(self.latent.scales(self.rank)[:, None] * self.A.mT)
            return GaussianRows(distinct, repeats, mixing, self.streams.within("unlabelled"), tally)
        return DrawnRows(
            distinct, repeats, self.D, lambda n: self.embed(self.latents("unlabelled", n)), tally
        )

    def counts(self, data: Data, chances: Array) -> Array:
        """(R, cells): how many of the data's designs fall in each of some cells, at a cost free of n."""
        # NumPy gives the last cell whatever rounding leaves over, so the likeliest cell goes last.
        distinct, shift = data.n // data.repeats, len(chances) - 1 - int(chances.argmax())
        generators = self.streams.generators(f"counts of {distinct}")
        drawn = np.stack([g.multinomial(distinct, np.roll(chances, shift)) for g in generators])
        return data.repeats * np.roll(drawn, -shift, axis=1)

    def labels(self, n: int, repeats: int = 1) -> Labels:
        """y = f*(x) + N(0, σ²)"""
        distinct = -(-n // repeats)
        if isinstance(self.latent, GaussianLatent) and isinstance(self.g, LinearReward):
            z = self.latent.scales(self.rank)[:, None] * self.squeeze
            mixing = self._with_ambient(np.concatenate([self.embed(z), self.g(z)[..., None]], axis=-1))
            noise = np.zeros_like(mixing[:, :1])
            noise[..., -1] = self.sigma
            mixing = np.hstack([mixing, noise])
            return Labels(GaussianRows(distinct, repeats, mixing, self.streams.within("labelled")))

        def draw(n: int) -> Array:
            z = self.latents("labelled", n) @ self.squeeze
            y = self.g(z) + self.sigma * self.streams.normal("label noise", n)
            return np.concatenate([self.embed(z), y[..., None]], axis=-1)

        return Labels(DrawnRows(distinct, repeats, self.D + 1, draw))

    def preferences(self, n: int, repeats: int = 1) -> Preferences:
        """P(x beats x′) = sigmoid(f*(x) − f*(x′))"""
        distinct = -(-n // repeats)
        first, second = (self.latents(name, distinct) @ self.squeeze for name in ("first", "second"))
        luck = np.stack([g.logistic(size=distinct) for g in self.streams.generators("preference noise")])
        wins = (self.g(first) - self.g(second) > luck)[..., None]
        winners, losers = np.where(wins, first, second), np.where(wins, second, first)
        return Preferences(repeated(self.embed(winners), repeats), repeated(self.embed(losers), repeats))

    def _with_ambient(self, mixing: Array) -> Array:
        if not self.ambient:
            return mixing
        noise = self.ambient * np.eye(self.D, mixing.shape[-1])
        return np.hstack([mixing, np.tile(noise, (len(mixing), 1, 1))])
