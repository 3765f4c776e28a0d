"""Laws of the latent z. Each has mean zero, and unit variance unless it is given a spectrum."""

import math
from typing import Protocol, runtime_checkable

import numpy as np
from pydantic import PositiveFloat

from rcgdm.arrays import Array
from rcgdm.errors import InputError
from rcgdm.options import Options

CORNER, SPREAD = 0.8, 0.6  # of the mixture's components
SIDE = math.sqrt(3)  # half the side of the cube on which a uniform law has unit variance
TAIL = {1: 9.0, 2: 6.0, 3: 4.5}  # how many standard deviations of the latent law a grid covers


class Latent(Protocol):
    def draw(self, generator: np.random.Generator, n: int, d: int) -> Array:
        """(n, d)"""

    def log_density(self, z: Array) -> Array:
        """Of z (..., d), up to a constant."""


@runtime_checkable
class FitsOnGrid(Protocol):
    def reach(self, d: int, tail: float) -> float:
        """Half the side of a cube that misses no more than a Gaussian has beyond `tail` deviations."""


@runtime_checkable
class Tiltable(Protocol):
    """The law times e^(θᵀz) can be drawn from directly, which puts a rare target within reach."""

    def draw_tilted(self, generator: np.random.Generator, n: int, theta: Array) -> Array:
        """(n, d)"""

    def log_moment(self, theta: Array) -> Array:
        """log E e^(θᵀz), for θ (..., d)."""


class GaussianLatent(Options):
    """N(0, Σ), where Σ is diagonal: `spectrum` if it is given, and else the identity.

    `smallest` multiplies the last variance, so that λ_min(Σ) can be swept as one number.
    """

    spectrum: tuple[PositiveFloat, ...] | None = None
    smallest: PositiveFloat = 1.0

    def check(self, d: int, D: int) -> None:
        if self.spectrum is not None and len(self.spectrum) != d:
            raise InputError(f"latent.spectrum needs d={d} variances, and has {len(self.spectrum)}.")

    def scales(self, d: int) -> Array:
        variances = np.array(self.spectrum or np.ones(d), dtype=float)
        variances[-1] *= self.smallest
        return np.sqrt(variances)

    def draw(self, generator: np.random.Generator, n: int, d: int) -> Array:
        return generator.standard_normal((n, d)) * self.scales(d)

    def log_density(self, z: Array) -> Array:
        return -np.sum((z / self.scales(z.shape[-1])) ** 2, axis=-1) / 2

    def reach(self, d: int, tail: float) -> float:
        scales = self.scales(d)
        if scales.max() > 4 * scales.min():
            return math.inf  # one spacing would not suit both the widest axis and the narrowest
        return tail * scales.max()

    def draw_tilted(self, generator: np.random.Generator, n: int, theta: Array) -> Array:
        return self.draw(generator, n, len(theta)) + self.scales(len(theta)) ** 2 * theta

    def log_moment(self, theta: Array) -> Array:
        return np.sum((self.scales(theta.shape[-1]) * theta) ** 2, axis=-1) / 2


class MixtureLatent(Options):
    """2^d equal Gaussians of standard deviation 0.6, at the corners (±0.8, ..., ±0.8)."""

    def draw(self, generator: np.random.Generator, n: int, d: int) -> Array:
        side, noise = np.moveaxis(generator.standard_normal((n, d, 2)), -1, 0)
        return np.copysign(CORNER, side) + SPREAD * noise

    def log_density(self, z: Array) -> Array:
        upper, lower = (-((z - corner) ** 2) / (2 * SPREAD**2) for corner in (CORNER, -CORNER))
        return np.logaddexp(upper, lower).sum(axis=-1)

    def reach(self, d: int, tail: float) -> float:
        return CORNER + SPREAD * tail

    def draw_tilted(self, generator: np.random.Generator, n: int, theta: Array) -> Array:
        side = generator.logistic(size=(n, len(theta))) + 2 * CORNER * theta
        return np.copysign(CORNER, side) + SPREAD * (generator.standard_normal(side.shape) + SPREAD * theta)

    def log_moment(self, theta: Array) -> Array:
        corners = np.logaddexp(CORNER * theta, -CORNER * theta) - math.log(2)
        return np.sum(corners + (SPREAD * theta) ** 2 / 2, axis=-1)


class UniformLatent(Options):
    """Uniform on the cube [−√3, √3]^d."""

    def draw(self, generator: np.random.Generator, n: int, d: int) -> Array:
        return generator.uniform(-SIDE, SIDE, (n, d))

    def log_density(self, z: Array) -> Array:
        return np.where(np.all(np.abs(z) <= SIDE, axis=-1), 0.0, -np.inf)

    def reach(self, d: int, tail: float) -> float:
        return SIDE

    def draw_tilted(self, generator: np.random.Generator, n: int, theta: Array) -> Array:
        # The depth below the favoured face is exponential, cut off at the opposite face.
        rate = np.maximum(np.abs(theta), 1e-12)
        depth = -np.log1p(generator.random((n, len(theta))) * np.expm1(-2 * SIDE * rate)) / rate
        return np.copysign(1.0, theta) * (SIDE - depth)

    def log_moment(self, theta: Array) -> Array:
        u = SIDE * np.maximum(np.abs(theta), 1e-12)
        return np.sum(u + np.log(-np.expm1(-2 * u) / (2 * u)), axis=-1)  # log(sinh(u) / u)
