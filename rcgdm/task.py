"""What a way to steer is given: one replicate's score and reward, as functions of plain tensors."""

import math
from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rcgdm.arrays import Array
from rcgdm.backward import Backward
from rcgdm.copies import seeded
from rcgdm.data import Reward
from rcgdm.errors import InputError
from rcgdm.networks import array
from rcgdm.rewards.interface import Centred
from rcgdm.samplers import SteppingSampler, posterior_step, solve
from rcgdm.scores.interface import DeviceScore, Score
from rcgdm.steering import Steering


@dataclass
class Task:
    """A tensor has one design in each row of its first axis, and a design may have any shape."""

    unconditional: Callable[[Tensor, float], Tensor]
    reward: Callable[[Tensor], Tensor]
    a: float
    nu: float
    backward: Backward
    shape: tuple[int, ...]  # of the start
    normal: Callable[[tuple[int, ...]], Tensor]  # fresh standard normals of a shape
    evaluations: int = 0  # of the score, summed over the designs

    def __post_init__(self) -> None:
        self.process, sampler = self.backward.process, self.backward.solver
        if isinstance(sampler, SteppingSampler):
            self.times = [*(step.t for step in sampler.schedule(self.process)), self.process.t0]
        else:
            self.times = self.process.times(getattr(sampler, "steps", 40))

    def score(self, x: Tensor, t: float) -> Tensor:
        self.evaluations += len(x)
        return self.unconditional(x, float(t))

    def log_weight(self, x: Tensor) -> Tensor:
        return -(((self.a - self.reward(x)) / self.nu) ** 2) / 2

    def noise(self) -> Tensor:
        return self.normal(self.shape)

    def start(self, n: int) -> Tensor:
        return math.sqrt(self.process.variance(self.process.T)) * self.normal((n, *self.shape[1:]))

    def step(self, x: Tensor, score: Tensor, t: float, s: float) -> Tensor:
        _, alpha, beta, gamma = posterior_step(self.process, t, s)
        return alpha * x + beta * score + gamma * self.normal(x.shape)

    def stride(self, t: float) -> float:
        """How far the step at time t moves x, for each unit that is added to the score."""
        i = bisect(self.times, -t, 1, len(self.times) - 1, key=lambda time: -time)
        return posterior_step(self.process, self.times[i - 1], self.times[i]).beta

    def solve(self, score: Callable[[Tensor, float], Tensor], x: Tensor) -> Tensor:
        return solve(self.backward.solver, score, x, self.process, lambda: self.normal(x.shape))

    def run(self, steer: Steering, x: Tensor, generator: np.random.Generator) -> Tensor:
        with seeded(generator), torch.enable_grad():
            designs = steer.sample(self, x)
        if not isinstance(designs, Tensor) or designs.shape != self.shape:
            raise InputError(f"A way to steer must return a tensor of the start's shape, {self.shape}.")
        return designs.detach()


def steered(
    steer: Steering,
    score: Score,
    reward: Reward,
    target: Array,
    nu: float,
    backward: Backward,
    start: Array,
    generators: list[np.random.Generator],
) -> tuple[Array, Array]:
    """The designs (R, n, D) from these starts, and the score's evaluations (R,) for each design.

    A stack's score has no way to serve one replicate alone, so a stack of one is the fastest.
    """
    R, device = len(target), getattr(score, "device", "cpu")

    def one(r: int) -> tuple[Array, float]:
        task = Task(
            lambda x, t: _score_at(score, x.double().expand(R, -1, -1), t, backward.process.h(t))[r],
            lambda x: _reward_at(reward, x.expand(R, -1, -1))[r],
            float(target[r]),
            nu,
            backward,
            start.shape[1:],
            lambda shape: torch.from_numpy(generators[r].standard_normal(shape)).to(device),
        )
        designs = task.run(steer, torch.tensor(start[r], device=device), generators[r].spawn(1)[0])
        return array(designs), task.evaluations / len(designs)

    designs, evaluations = zip(*map(one, range(R)), strict=True)
    return np.stack(designs), np.array(evaluations)


class _InNumPy(torch.autograd.Function):
    """A function of arrays, with the rule that pulls a gradient back through it."""

    @staticmethod
    def forward(context: Any, x: Tensor, function: Callable, pull_back: Callable) -> Tensor:
        context.x, context.pull_back = array(x), pull_back
        return x.new_tensor(function(context.x))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient.new_tensor(context.pull_back(context.x, array(gradient))), None, None


def _score_at(score: Score, x: Tensor, t: float, h: float) -> Tensor:
    labels, nudge = np.zeros(len(x)), 1e-3 * math.sqrt(h)
    if isinstance(score, DeviceScore):
        return score.on_device(x, labels, t)

    def pull_back(x: Array, v: Array) -> Array:
        def slope(unit: Array) -> Array:
            return (score(x + nudge * unit, labels, t) - score(x - nudge * unit, labels, t)) / (2 * nudge)

        if getattr(score, "is_gradient", False):  # its Jacobian is symmetric, so one difference is enough
            length = np.linalg.norm(v, axis=-1, keepdims=True)
            return length * slope(v / np.where(length, length, 1))
        return np.stack([np.vecdot(v, slope(axis)) for axis in np.eye(x.shape[-1])], axis=-1)

    return _InNumPy.apply(x, lambda x: score(x, labels, t), pull_back)


def _reward_at(reward: Reward, x: Tensor) -> Tensor:
    """Differences would hide a reward's steps and kinks, so it gets no gradient unless it gives its own."""
    if isinstance(reward, Centred):
        return _reward_at(reward.reward, x) - x.new_tensor(reward.mean)[:, None]
    if hasattr(reward, "on_device"):
        return reward.on_device(x)

    def refuse(x: Array, v: Array) -> Array:
        raise InputError("This reward cannot be differentiated: give it a method on_device(x), in torch.")

    return _InNumPy.apply(x, reward, refuse)
