"""Laws of the latent z. Each has mean zero, and unit variance unless it is given a spectrum."""

import math
from typing import Protocol

import numpy as np
from pydantic import PositiveFloat

from rcgdm.arrays import Array
from rcgdm.errors import InputError
from rcgdm.options import Options


class Latent(Protocol):
    def draw(self, generator: np.random.Generator, n: int, d: int) -> Array:
        """(n, d)"""

    def log_density(self, z: Array) -> Array:
        """Of z (..., d), up to a constant."""


class GaussianLatent(Options):
    """N(0, Σ), where Σ is diagonal: `spectrum` if it is given, and else the identity."""

    spectrum: tuple[PositiveFloat, ...] | None = None

    def check(self, d: int, D: int) -> None:
        if self.spectrum is not None and len(self.spectrum) != d:
            raise InputError(f"latent.spectrum needs d={d} variances, and has {len(self.spectrum)}.")

    def scales(self, d: int) -> Array:
        return np.sqrt(self.spectrum or np.ones(d))

    def draw(self, generator: np.random.Generator, n: int, d: int) -> Array:
        return generator.standard_normal((n, d)) * self.scales(d)

    def log_density(self, z: Array) -> Array:
        return -np.sum((z / self.scales(z.shape[-1])) ** 2, axis=-1) / 2


class MixtureLatent(Options):
    """2^d equal Gaussians of standard deviation 0.6, at the corners (±0.8, ..., ±0.8)."""

    def draw(self, generator: np.random.Generator, n: int, d: int) -> Array:
        side, noise = np.moveaxis(generator.standard_normal((n, d, 2)), -1, 0)
        return np.copysign(0.8, side) + 0.6 * noise

    def log_density(self, z: Array) -> Array:
        return np.logaddexp(-((z - 0.8) ** 2) / 0.72, -((z + 0.8) ** 2) / 0.72).sum(axis=-1)


class UniformLatent(Options):
    """Uniform on the cube [−√3, √3]^d."""

    def draw(self, generator: np.random.Generator, n: int, d: int) -> Array:
        return generator.uniform(-math.sqrt(3), math.sqrt(3), (n, d))

    def log_density(self, z: Array) -> Array:
        return np.where(np.all(np.abs(z) <= math.sqrt(3), axis=-1), 0.0, -np.inf)
