"""A regular grid on a cube around the origin, and what can be done to the masses at its nodes.

Masses have the shape (R, *grid.shape). A smooth law's masses are its density times the volume of a cell.
"""

import functools
import itertools
import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import fft, ndimage, sparse

from rcgdm.arrays import Array
from rcgdm.cached import cached_property

BAND = 8  # standard deviations, beyond which a Gaussian is cut off


@dataclass(frozen=True)
class Grid:
    """`side` nodes along each of d axes, at the centres of cells of width `spacing`."""

    d: int
    spacing: float
    side: int

    @classmethod
    def covering(cls, d: int, spacing: float, extent: float) -> Self:
        """Reaches at least ±extent, with a side that is even, so that cells meet at 0, and suits the FFT."""
        return cls(d, spacing, 2 * fft.next_fast_len(math.ceil(extent / spacing - 1e-9), real=True))

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.side,) * self.d

    @property
    def extent(self) -> float:
        return self.side * self.spacing / 2

    @property
    def axis(self) -> Array:
        return (np.arange(self.side) - (self.side - 1) / 2) * self.spacing

    @cached_property
    def nodes(self) -> Array:
        """(side^d, d)"""
        return np.stack(np.meshgrid(*[self.axis] * self.d, indexing="ij"), axis=-1).reshape(-1, self.d)

    def scaled(self, factor: float) -> Self:
        return replace(self, spacing=factor * self.spacing)

    def position(self, points: Array) -> Array:
        """Where points lie, in units in which the nodes are 0, 1, 2, ..."""
        return points / self.spacing + (self.side - 1) / 2

    def log_gaussian(self, mean: Array, cov: Array) -> Array:
        """The logarithms of the masses of N(mean, cov), for a mean (R, d) and a covariance (R, d, d)."""
        centred = self.nodes - mean[:, None]
        constant = self.d * math.log(self.spacing) - np.linalg.slogdet(2 * math.pi * cov)[1] / 2
        logs = constant[:, None] - np.vecdot(centred @ np.linalg.inv(cov), centred) / 2
        return logs.reshape(-1, *self.shape)

    def deposit(self, points: Array, weights: Array) -> Array:
        """Masses with the same moments, up to the third, as weighted points (R, n, d). Outliers are lost.

        Sharing each point between only two neighbours would add a variance of spacing²/6 every time.
        """
        masses = np.zeros((len(points), self.side**self.d))
        strides = self.side ** np.arange(self.d)[::-1]
        for total, own_points, own_weights in zip(masses, points, weights, strict=True):
            nodes, shares = self._neighbours(own_points.T)  # each (4, d, n)
            for corner in itertools.product(range(4), repeat=self.d):
                share = functools.reduce(
                    np.multiply, (shares[k, j] for j, k in enumerate(corner)), own_weights
                )
                index = sum(nodes[k, j] * strides[j] for j, k in enumerate(corner))
                total += np.bincount(index, share, len(total))
        return masses.reshape(-1, *self.shape)

    def coarsened(self, masses: Array, onto: "Grid") -> Array:
        """`deposit`, for points that are this grid's nodes. One axis at a time is much faster."""
        if onto == self:
            return masses
        nodes, shares = onto._neighbours(self.axis)
        return along_axes([_matrix(shares.T, nodes.T, onto.side)] * self.d, masses)

    def refined(self, masses: Array, onto: "Grid") -> Array:
        """A smooth law's masses on a finer grid, by cubic splines through its density."""
        zoom = onto.spacing / self.spacing
        mapping = np.full(self.d, zoom), self.position(onto.axis[0]), onto.shape
        return np.stack([ndimage.affine_transform(own, *mapping) for own in masses]) * zoom**self.d

    def blurred(self, masses: Array, cov: Array) -> Array:
        """Adds Gaussian noise whose covariance is `cov` (R, d, d), by one FFT."""
        if not cov.any():
            return masses
        axes = tuple(range(1, self.d + 1))
        whole, half = (2 * math.pi * freq(self.side, self.spacing) for freq in (fft.fftfreq, fft.rfftfreq))
        omega = np.meshgrid(*[whole] * (self.d - 1), half, indexing="ij", sparse=True)
        spectrum = fft.rfftn(masses, axes=axes)
        for own, own_cov in zip(spectrum, cov, strict=True):
            own *= self._gaussian_spectrum(omega, own_cov)
        return fft.irfftn(spectrum, self.shape, axes=axes)

    def _neighbours(self, points: Array) -> tuple[Array, Array]:
        """Each coordinate's four nearest nodes, and their cubic Lagrange weights: (4, *points.shape)."""
        position = np.nan_to_num(self.position(points)).clip(-4, self.side + 4)
        below = np.floor(position)
        f = position - below
        shares = np.stack(
            [
                -f * (f - 1) * (f - 2) / 6,
                (f + 1) * (f - 1) * (f - 2) / 2,
                -(f + 1) * f * (f - 2) / 2,
                (f + 1) * f * (f - 1) / 6,
            ]
        )
        nodes = np.add.outer(np.arange(-1, 3), below.astype(int))
        return nodes.clip(0, self.side - 1), shares * ((nodes >= 0) & (nodes < self.side))

    def _gaussian_spectrum(self, omega: tuple[Array, ...], cov: Array) -> Array:
        """A Gaussian that the grid resolves is sampled at the nodes, so that masses stay positive."""
        smallest = np.linalg.eigvalsh(cov)[0]
        shifts = (-1, 0, 1) if smallest >= self.spacing**2 else (0,)
        period = 2 * math.pi / self.spacing
        factors: list[Any] = [
            sum(np.exp(-smallest * (w + k * period) ** 2 / 2) for k in shifts) for w in omega
        ]
        rest = cov - smallest * np.eye(self.d)
        if np.abs(rest).max() > 1e-12 * smallest:
            pairs = itertools.product(range(self.d), repeat=2)
            factors.append(np.exp(-sum(rest[i, j] * omega[i] * omega[j] for i, j in pairs) / 2))
        return functools.reduce(np.multiply, factors)


@functools.lru_cache(2)  # the true and the learned score ask for the same one
def smoothing(grid: Grid, m: float, h: float, onto: Grid) -> Any:
    """The matrix (onto.side, grid.side) that takes one axis of the masses of z to those of m z + √h ε.

    Unlike `blurred`, it keeps its relative accuracy far out in the tails, as a score needs.
    """
    reach, ratio = math.ceil(BAND * math.sqrt(h) / onto.spacing), onto.spacing / math.sqrt(h)
    position = onto.position(m * grid.axis)[:, None]
    dense = grid.d > 1 or 4 * reach > onto.side  # which is then the faster
    band = np.arange(-reach, reach + 1, dtype=np.int32)
    nodes = np.arange(onto.side) if dense else position.round().astype(np.int32) + band
    shares = nodes - position
    shares *= shares
    outside = (shares > (reach + 0.5) ** 2) | (nodes < 0) | (nodes >= onto.side)
    shares[outside] = 0  # an exponential that underflows is slow
    shares *= -(ratio**2) / 2
    np.exp(shares, out=shares)
    shares *= ratio / math.sqrt(2 * math.pi)
    shares[outside] = 0
    return shares.T if dense else _matrix(shares, nodes.clip(0, onto.side - 1, out=nodes), onto.side)


def along_axes(matrices: list[Any], masses: Array) -> Array:
    """Applies one matrix, dense or sparse, along each of the grid's axes."""
    result = np.moveaxis(masses, 0, -1)
    for matrix in matrices:  # each pass moves the first axis to the end, so the replicates end up first again
        result = (matrix @ result.reshape(len(result), -1)).T.reshape(*result.shape[1:], -1)
    return result


def _matrix(shares: Array, nodes: Array, rows: int) -> sparse.csc_array:
    """Column j holds shares[j], in the rows nodes[j]."""
    columns, width = shares.shape
    starts = np.arange(columns + 1, dtype=nodes.dtype) * width
    return sparse.csc_array((shares.ravel(), nodes.ravel(), starts), shape=(rows, columns))
