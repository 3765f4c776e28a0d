"""A ReLU network whose denoising loss is minimised exactly.

Its hidden units are the hat functions of a regular triangulation of (u, y), and each is a small ReLU network.
The loss is then quadratic in the last layer, which is solved for each time that the sampler asks about.
"""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np
from pydantic import PositiveFloat
from scipy import sparse
from scipy.sparse.linalg import cg

from rcgdm.arrays import Array
from rcgdm.data import PseudoLabelled
from rcgdm.declarations import Problem
from rcgdm.process import Process
from rcgdm.scores.histogram import FromHistogram, Histogram, HistogramScore, Nodes
from rcgdm.streams import Streams

Mesh = tuple[int, int]  # how many nodes lie along a cell of the triangulation, in u and in y

SIZES = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
RATIO = 8  # between the times at which a mesh is chosen


def hat(p: Array) -> Array:
    """1 at p = 0, 0 at all other whole points, and linear on Kuhn's simplices. A maximum is a ReLU, too."""
    return np.maximum(0, 1 - np.maximum(0, p.max(axis=-1)) - np.maximum(0, (-p).max(axis=-1)))


def corners(k: int) -> Array:
    """(2^k, k): those of the unit cube."""
    return np.array(list(itertools.product((0, 1), repeat=k)))


@dataclass(frozen=True)
class HatNetwork:
    """Σ weight · hat((point − origin)/spacing − vertex), over the vertices of the mesh."""

    origin: Array  # (d + 1,)
    spacing: Array
    weights: Array  # (*vertices, d)

    def __call__(self, points: Array) -> Array:
        position, shape = np.nan_to_num((points - self.origin) / self.spacing), self.weights.shape[:-1]
        # Only the hats at the corners of a point's own cell are not 0 there.
        vertices = position.clip(0, np.subtract(shape, 2)).astype(int)[:, None] + corners(len(shape))
        weights = self.weights[tuple(np.moveaxis(vertices, -1, 0))]
        return np.einsum("nc,ncd->nd", hat(position[:, None] - vertices), weights)


class Regression:
    """The denoising loss on one mesh, as a sum over its cells."""

    def __init__(self, nodes: Nodes, mesh: Mesh, ridge: float) -> None:
        d = len(nodes.pull)
        sizes = (mesh[0],) * d + (mesh[1],)
        self.origin, self.spacing, self.ridge = nodes.origin, nodes.spacing * sizes, ridge
        mass, pull = _by_cell(nodes.mass, sizes), _by_cell(nodes.pull, sizes)
        totals = nodes.mass.sum(axis=0)
        for axis, size in enumerate(sizes):
            totals = np.add.reduceat(totals, range(0, totals.shape[axis], size), axis)
        used = totals > 1e-5 * ridge  # the penalty would swamp any less
        self.shape = tuple(np.add(used.shape, 1))
        vertices = np.argwhere(used)[:, None] + corners(d + 1)
        numbers = np.ravel_multi_index(tuple(np.moveaxis(vertices, -1, 0)), self.shape)
        self.vertices, self.hats = np.unique(numbers, return_inverse=True)  # hats is (cells, corners)

        in_cell = (np.array(list(np.ndindex(sizes))) + 0.5) / sizes
        values = hat(in_cell[:, None] - corners(d + 1))  # (nodes, corners)
        self.pairs = np.nonzero(values.T @ values)
        products = values[:, self.pairs[0]] * values[:, self.pairs[1]]
        self.products = mass[:, used].reshape(len(mass), -1, len(values)) @ products
        self.pulls = pull[:, :, used].reshape(d, len(mass), -1, len(values)) @ values

    def solve(self) -> Array:
        """(d, hats): the last layer that is best for the training data."""
        places = tuple(self.hats[:, side].ravel() for side in self.pairs)
        gram = sparse.csr_array((self.products[0].ravel(), places))
        gram.setdiag(gram.diagonal() + self.ridge)
        jacobi = sparse.diags_array(1 / gram.diagonal())
        targets = (np.bincount(self.hats.ravel(), own[0].ravel()) for own in self.pulls)
        return np.stack([cg(gram, target, rtol=1e-9, M=jacobi)[0] for target in targets])

    def held_out_loss(self) -> float:
        weights = self.solve()[:, self.hats]
        squares = np.einsum("dcp,dcp,cp", *(weights.take(side, -1) for side in self.pairs), self.products[1])
        return squares - 2 * np.vdot(weights, self.pulls[:, 1])

    def network(self) -> HatNetwork:
        weights = np.zeros((math.prod(self.shape), len(self.pulls)))
        weights[self.vertices] = self.solve().T
        return HatNetwork(self.origin, self.spacing, weights.reshape(*self.shape, -1))


def _by_cell(values: Array, sizes: tuple[int, ...]) -> Array:
    """From (..., *nodes) to (..., *cells, *sizes)."""
    k, lead, shape = len(sizes), values.shape[: -len(sizes)], values.shape[-len(sizes) :]
    cells = [-(-count // size) for count, size in zip(shape, sizes, strict=True)]
    padded = np.zeros((*lead, *np.multiply(cells, sizes)), values.dtype)
    padded[tuple(map(slice, values.shape))] = values
    split = padded.reshape(*lead, *itertools.chain(*zip(cells, sizes, strict=True)))
    return np.moveaxis(split, range(1 - 2 * k, 0, 2), range(-k, 0))


class HatLayers:
    """One replicate's network at each time."""

    def __init__(self, histogram: Histogram, ridge: float) -> None:
        self.histogram, self.ridge, process = histogram.merged(), ridge, histogram.process
        self.meshes: dict[float, Mesh] = {}
        mesh = (4, 4)
        for k in reversed(range(max(1, math.ceil(math.log(min(process.T, 2) / process.t0, RATIO))))):
            t = 2 * process.t0 * RATIO**k
            self.meshes[t] = mesh = self._best_mesh(histogram.noised(t), mesh)
        self.at = functools.lru_cache(64)(self._at)

    def _at(self, t: float) -> HatNetwork:
        nearest = min(self.meshes, key=lambda chosen: abs(math.log(chosen / t)))
        return self._regression(self.histogram.noised(t), self.meshes[nearest]).network()

    def _regression(self, nodes: Nodes, mesh: Mesh) -> Regression:
        # The noise spreads a design over several small cells, and the penalty is a share of one design.
        share = min(1, mesh[0] * self.histogram.fineness / 2) ** len(nodes.pull)
        return Regression(nodes, mesh, self.ridge * share)

    def _best_mesh(self, nodes: Nodes, mesh: Mesh) -> Mesh:
        """Steps to a neighbouring mesh for as long as that lowers the held-out loss."""
        loss = functools.cache(lambda mesh: self._regression(nodes, mesh).held_out_loss())
        while True:
            near = [SIZES[max(SIZES.index(size) - 1, 0) : SIZES.index(size) + 2] for size in mesh]
            best = min([mesh, *((u, mesh[1]) for u in near[0]), *((mesh[0], y) for y in near[1])], key=loss)
            if best == mesh:
                return mesh
            mesh = best


class HatScore(HistogramScore):
    def __init__(self, histograms: list[Histogram], process: Process, ridge: float) -> None:
        super().__init__(histograms, process)
        self.layers = [HatLayers(histogram, ridge) for histogram in histograms]

    def residual(self, points: Array, t: float) -> Array:
        return np.stack([layers.at(t)(own) for layers, own in zip(self.layers, points, strict=True)])


class Hats(FromHistogram):
    """`ridge` penalises the last layer, in designs for each hat, as the paper's class bounds its weights."""

    ridge: PositiveFloat = 0.1

    def operations(self, problem: Problem) -> float:
        return 2e4 * self.nodes(problem)

    def fit(self, data: PseudoLabelled, d: int, process: Process, streams: Streams) -> HatScore:
        return HatScore(self.histograms(data, d, process), process, self.ridge)
