"""The Gaussian class with V learned as the paper learns it, by denoising score matching."""

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from rcgdm.arrays import Array, orthonormalise
from rcgdm.data import PseudoLabelled, with_noise
from rcgdm.declarations import Problem
from rcgdm.process import Process
from rcgdm.scores.gaussian import GaussianClass
from rcgdm.streams import Streams


class MatchedClass(GaussianClass):
    """Minimises Σ_t ‖V ψ_t(Vᵀx_t, ŷ) − m x‖² / h² from a random V, with one noise draw a point and time.

    ψ_t is affine, so the loss depends on centred moments alone, and its minimiser is found to rounding.
    """

    times: tuple[PositiveFloat, ...] = Field((0.1, 0.5, 2.0), min_length=1)
    iterations: PositiveInt = 16
    draws: PositiveFloat = (
        1.0  # of the noise, for each point and time. Below 1, only a share of points get one
    )

    def memory(self, problem: Problem) -> int:
        return 40 * len(self.times) * problem.D**2

    def operations(self, problem: Problem) -> float:
        return 30 * self.iterations * len(self.times) ** 2 * problem.D**2 * problem.d

    def subspace(self, data: PseudoLabelled, d: int, process: Process, streams: Streams) -> Array:
        D = data.root.shape[-1] - 1
        n = max(round(self.draws * data.n), data.root.shape[1])
        generators = streams.generators(f"noise of {n}")
        root = with_noise(data.root * np.sqrt(n / data.n), n, D * len(self.times), generators)
        x, y, noise = np.split(root[:, 1:] / np.sqrt(n), [D, D + 1], axis=-1)
        if np.isinf(data.nu):  # labels that are all 0 are no input
            y = y[..., :0]
        process = process.ou  # `times` are on its clock
        noisy = {
            t: process.m(t) * x + np.sqrt(process.h(t)) * draw
            for t, draw in zip(self.times, np.split(noise, len(self.times), axis=-1), strict=True)
        }
        V = orthonormalise(streams.normal("start", D, d))
        for _ in range(self.iterations):
            terms = [_derivatives(V, x, x_t, y, process.m(t), process.h(t)) for t, x_t in noisy.items()]
            gradient, curvature = (sum(term) for term in zip(*terms, strict=True))
            tangent = gradient - V @ (V.mT @ gradient)
            V = orthonormalise(V - tangent @ np.linalg.inv(curvature))
        return V


def _derivatives(V: Array, x: Array, x_t: Array, y: Array, m: float, h: float) -> tuple[Array, Array]:
    """One time's gradient in V, at the best ψ for this V, and its Gauss–Newton curvature (R, d, d)."""
    inputs, target = np.concatenate([x_t @ V, y], axis=-1), m * x @ V
    weights = np.linalg.solve(inputs.mT @ inputs, inputs.mT @ target)
    psi, encoder = inputs @ weights, weights[:, : V.shape[-1]]
    gradient = x_t.mT @ ((psi - target) @ encoder.mT) - m * x.mT @ psi
    return gradient / h**2, (psi.mT @ psi + h * encoder @ encoder.mT) / h**2
