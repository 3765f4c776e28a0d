"""Ways to steer a score that was learned without labels, towards P_a ∝ p(x)·L(x).

L(x) = exp(−(a − f̂(x))²/2ν²) is the target's likelihood, and x̂₀ is the denoised design.
"""

from itertools import pairwise
from typing import ClassVar, NamedTuple

import torch
from pydantic import PositiveInt
from torch import Tensor

from rcgdm.errors import InputError
from rcgdm.options import Options
from rcgdm.samplers import posterior_step
from rcgdm.task import Task


class Forecast(NamedTuple):
    """Given x at time t, the label is taken to be N(mean, variance). `slope` is the mean's gradient in x."""

    score: Tensor
    mean: Tensor
    slope: Tensor
    variance: Tensor

    def log_likelihood(self, a: float) -> Tensor:
        return -((a - self.mean) ** 2 / self.variance + self.variance.log()) / 2

    def pull(self, a: float, stride: float) -> Tensor:
        """∇ log likelihood, cut short where a step would carry the mean past a, and so might blow up."""
        strength = (a - self.mean) / self.variance.maximum(stride * dot(self.slope, self.slope))
        return torch.einsum("n,n...->n...", strength.to(self.slope), self.slope)


class PlugIn(Options):
    """Adds ∇ log L(x) to the score, as if x had no noise."""

    needs_gradient: ClassVar[bool] = True

    def forecast(self, task: Task, x: Tensor, t: float) -> Forecast:
        mean, slope = value_and_gradient(task, x)
        with torch.no_grad():
            return Forecast(task.score(x, t), mean, slope, torch.full_like(mean, task.nu**2))

    def sample(self, task: Task, x: Tensor) -> Tensor:
        def steered(x: Tensor, t: float) -> Tensor:
            forecast = self.forecast(task, x, t)
            return forecast.score + forecast.pull(task.a, task.stride(t))

        return task.solve(steered, x)


class LookAhead(PlugIn):
    """Adds ∇ log L(x̂₀(x)), with L widened by f̂'s variance given x. Exact for Gaussians and a linear f̂."""

    widens: ClassVar[bool] = True

    def forecast(self, task: Task, x: Tensor, t: float) -> Forecast:
        x = x.detach().requires_grad_()
        score = task.score(x, t)
        if not score.requires_grad:
            raise InputError("This score cannot be differentiated: its result is detached from x.")
        clean = task.process.denoised(x, score, t)
        mean, gradient = value_and_gradient(task, clean)
        (slope,) = torch.autograd.grad(clean, x, gradient)
        spread = task.process.h(t) / task.process.m(t) * dot(gradient, slope).clamp(min=0)
        return Forecast(score.detach(), mean, slope, task.nu**2 + self.widens * spread)


class DPS(LookAhead):
    """Diffusion posterior sampling: adds ∇ log L(x̂₀(x)), as if x̂₀ were certain."""

    widens: ClassVar[bool] = False


class SMC(LookAhead):
    """Sequential Monte Carlo: the particles follow `LookAhead`, and their weights undo its error."""

    def forecast(self, task: Task, x: Tensor, t: float) -> Forecast:
        """Where f̂ is flat the look-ahead is too sure, and would lose whole modes. So it is widened there."""
        forecast = super().forecast(task, x, t)
        return forecast._replace(variance=forecast.variance.maximum(forecast.variance.mean()))

    def sample(self, task: Task, x: Tensor) -> Tensor:
        forecast = self.forecast(task, x, task.times[0])
        log_weights = forecast.log_likelihood(task.a)
        for t, s in pairwise(task.times):
            if 1 / log_weights.softmax(0).square().sum() < len(x) / 2:
                kept = survivors(log_weights)
                x, forecast = x[kept], Forecast(*(field[kept] for field in forecast))
                log_weights = torch.zeros_like(log_weights)
            _, alpha, beta, gamma = posterior_step(task.process, t, s)
            noise, shift = task.noise(), beta / gamma * forecast.pull(task.a, beta)
            x = alpha * x + beta * forecast.score + gamma * (noise + shift)
            log_weights -= dot(shift, noise + shift / 2)  # the plain step's density over the shifted one's
            before, forecast = forecast, self.forecast(task, x, s)
            log_weights += forecast.log_likelihood(task.a) - before.log_likelihood(task.a)
        return x[survivors(log_weights)]


class Resample(Options):
    """Draws from p, and resamples in proportion to L."""

    @torch.no_grad()
    def sample(self, task: Task, x: Tensor) -> Tensor:
        x = task.solve(task.score, x)
        return x[survivors(task.log_weight(x))]


class BestOfN(Options):
    """Each design is the best of n draws from p. As n grows, they gather where f̂ = a."""

    n: PositiveInt = 16

    @torch.no_grad()
    def sample(self, task: Task, x: Tensor) -> Tensor:
        best, rows = task.solve(task.score, x), len(x)
        at_once = max(1, 2**16 // x.numel())  # small draws share a run, which saves Python's time
        for drawn in range(1, self.n, at_once):
            rivals = task.start(rows * min(at_once, self.n - drawn))
            draws = torch.cat([best, task.solve(task.score, rivals)])
            winners = task.log_weight(draws).reshape(-1, rows).argmax(dim=0)
            best = draws.unflatten(0, (-1, rows))[winners, range(rows)]
        return best


def dot(u: Tensor, v: Tensor) -> Tensor:
    """One inner product for each design, whatever its shape."""
    return (u * v).reshape(len(u), -1).sum(dim=1)


def value_and_gradient(task: Task, x: Tensor) -> tuple[Tensor, Tensor]:
    x = x.detach().requires_grad_()
    reward = task.reward(x)
    if not reward.requires_grad:
        raise InputError("This reward cannot be differentiated: its result is detached from x.")
    return reward.detach(), torch.autograd.grad(reward.sum(), x)[0]


def survivors(log_weights: Tensor) -> Tensor:
    """Systematic resampling: each index appears as often as its weight deserves, rounded at random."""
    n, shares = len(log_weights), log_weights.double().softmax(0).cumsum(0)
    if shares[-1].isnan():
        raise ArithmeticError("the designs' weights are not finite")
    return torch.searchsorted(shares[:-1], (torch.arange(n).to(shares) + torch.rand(()).item()) / n)
