"""An ordinary `torch.nn.Module` as the score. Each replicate trains a copy of its own, in a plain loop."""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field, PositiveFloat, field_validator
from torch import Tensor, nn

from rcgdm.arrays import Array
from rcgdm.copies import call, make_copy, refuse_shared_weights, seeded
from rcgdm.data import PseudoLabelled
from rcgdm.declarations import Problem
from rcgdm.errors import InputError
from rcgdm.networks import activation_bytes, array, count_weights, piece_size, tensor
from rcgdm.optimisers import Adam, warmed_up
from rcgdm.process import Process
from rcgdm.scores.on_device import TorchScore
from rcgdm.scores.training import Examples, Training
from rcgdm.streams import Streams

Prediction = Literal["noise", "clean", "score", "velocity"]


def coefficients(predicts: Prediction, process: Process, t: Any) -> tuple[Any, Any]:
    """What the network predicts is the first times the clean design, plus the second times the noise."""
    if predicts == "velocity":
        return process.slopes(t)
    return {"noise": (0, 1), "clean": (1, 0), "score": (0, -(process.h(t) ** -0.5))}[predicts]


@dataclass
class ModuleScore(TorchScore):
    conditional: list[nn.Module]  # one for each replicate
    unconditional_copies: list[nn.Module]  # under guidance. Their label is always 0
    predicts: Prediction
    process: Process
    device: str
    streams: Streams

    def on_device(self, x: Tensor, y: Array | None, t: float) -> Tensor:
        networks = self.unconditional_copies if y is None else self.conditional
        if not networks:
            raise InputError("This network never saw a design without its label: fit it with guidance on.")
        labels, tracked = np.zeros(len(x)) if y is None else y, x.requires_grad and torch.is_grad_enabled()
        outputs, generators = [], self.streams.generators(f"sampling at {t}")  # whatever was sampled before
        for network, rows, label, generator in zip(networks, x, labels, generators, strict=True):
            with seeded(generator), torch.inference_mode(False):  # an energy model differentiates itself
                for piece in rows.split(piece_size(x.device.type)):
                    output = call(network, piece, *(piece.new_full((len(piece),), v) for v in (label, t)))
                    outputs.append(output.double() if tracked else output.detach().double())
        m, sqrt_h = self.process.m(t), self.process.h(t) ** 0.5
        of_clean, of_noise = coefficients(self.predicts, self.process, t)
        noise = (m * torch.cat(outputs).view(x.shape) - of_clean * x) / (m * of_noise - of_clean * sqrt_h)
        return -noise / sqrt_h


class FromModule(Training):
    """Trains copies of `network(D)`, whose `forward(x, y, t)` takes x (n, D), and y and t (n,)."""

    network: Callable[..., nn.Module]
    predicts: Prediction
    rate: PositiveFloat = 0.005
    optimiser: Callable[..., torch.optim.Optimizer] | None = None  # by default, Adam
    average: float = Field(0.0, ge=0, lt=1)  # the decay of the moving average of weights that then samples

    @field_validator("network")
    @classmethod
    def _is_not_built_yet(cls, network: Callable[..., nn.Module]) -> Callable[..., nn.Module]:
        if isinstance(network, nn.Module):
            raise ValueError(
                "Replicates would share the weights of a network that is already built: "
                "give its class, with `_partial_: true` in a config or functools.partial for its options"
            )
        return network

    @torch.inference_mode(False)
    def check(self, d: int, D: int) -> None:
        example = _example(D, "cpu")
        try:
            network, other = self._one_copy(D), self._one_copy(D)
            with seeded(np.random.default_rng(0)):
                output = call(network, *example)
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            raise InputError(
                f"The network fails when it is built as network(D), and called with x of shape (n, D) "
                f"and y and t of shape (n,): {cause}"
            ) from error
        if not isinstance(output, Tensor) or output.shape != example[0].shape:
            raise InputError("The network must return one tensor, of the same shape (n, D) as x.")
        refuse_shared_weights(output, network, other)
        if not any(weight.requires_grad for weight in network.parameters()):
            raise InputError("The network has no weights to train.")

    def size(self, problem: Problem) -> int:
        return count_weights(self._one_copy(problem.D)) * (2 if problem.guidance else 1)

    def activations(self, problem: Problem) -> int:
        network = self._one_copy(problem.D)
        network.train()
        try:
            with seeded(np.random.default_rng(0)):  # dropout must not draw from the caller's generators
                return activation_bytes(lambda n: call(network, *_example(problem.D, "cpu", n)))
        except RuntimeError:  # torch.func allows no counting. Few networks keep more than they have weights
            return 4 * count_weights(network)

    @torch.inference_mode(False)
    def fit(self, data: PseudoLabelled, d: int, process: Process, streams: Streams) -> ModuleScore:
        x, alone = data.unlabeled.rows, [replace(streams, replicates=(r,)) for r in streams.replicates]
        self.check(d, x.shape[-1])

        def trained(y: Array) -> list[nn.Module]:
            return [self._train(x[r : r + 1], y[r : r + 1], process, own) for r, own in enumerate(alone)]

        # forward(x, y, t) has no way to be told that the label is hidden.
        networks = trained(data.y), trained(0 * data.y) if data.for_guidance else []
        return ModuleScore(*networks, self.predicts, process, self.device, streams)

    @torch.inference_mode(False)
    def _one_copy(self, D: int, device: str = "cpu", streams: Streams | None = None) -> nn.Module:
        [generator] = (streams or Streams()).generators("weights")
        return make_copy(partial(self.network, D), _example(D, device), generator)

    def _train(self, x: Array, y: Array, process: Process, streams: Streams) -> nn.Module:
        D, steps, [generator] = x.shape[-1], self.steps_for(x.shape[1]), streams.generators("dropout")
        network = self._one_copy(D, self.device, streams)
        network.train()
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        averages = [(weight.detach().clone(), weight) for weight in weights if self.average]
        optimiser, losses = self._optimiser(weights), []
        rates = [group["lr"] for group in optimiser.param_groups]
        may_draw = not type(optimiser).__module__.startswith(("torch.optim.", "rcgdm."))

        def closure(batch: Examples) -> Tensor:
            for weight in weights:
                weight.grad = None
            with seeded(generator):
                loss = self._loss(network, batch, process)
            loss.backward()
            return loss

        for step, batch in zip(range(steps), self.examples(x, y, D, process.ou, streams), strict=False):
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = warmed_up(rate, step, steps) * (1 - step / steps)
            with seeded(generator) if may_draw else nullcontext():
                if isinstance(optimiser, torch.optim.LBFGS):  # the one that evaluates the loss by itself
                    losses.append(optimiser.step(partial(closure, batch)).detach())
                else:
                    losses.append(closure(batch).detach())
                    optimiser.step()
            for averaged, weight in averages:
                averaged.lerp_(weight.detach(), max(1 - self.average, 9 / (10 + step)))
        for averaged, weight in averages:
            weight.detach().copy_(averaged)
        vars(network)["loss_curve"] = array(torch.stack(losses))
        network.eval()  # a module's own `train` may return nothing
        return network

    def _optimiser(self, weights: list[nn.Parameter]) -> Any:
        """A learning rate that the optimiser was given takes the place of `rate`."""
        make: Any = self.optimiser or partial(Adam, stacked=False)
        takes_rate = "lr" in inspect.signature(make).parameters and "lr" not in getattr(make, "keywords", {})
        return make(weights, **{"lr": self.rate} if takes_rate else {})

    def _loss(self, network: nn.Module, batch: Examples, process: Process) -> Tensor:
        """Each is the denoising loss under a weight over t, which leaves its minimiser as it is."""
        clean, noise, t = batch.clean[0], batch.noise[0], process.time_at(array(batch.t[0]))[:, None]
        sqrt_h = process.h(t) ** 0.5
        weight = {"clean": 1 / sqrt_h, "score": sqrt_h}.get(self.predicts, 1)
        of_targets = coefficients(self.predicts, process, t)
        factors = np.broadcast_arrays(t, process.m(t), sqrt_h, weight, *of_targets)
        times, m, spread, weights, of_clean, of_noise = tensor(np.stack(factors), self.device)
        with self.precision():
            output = call(network, m * clean + spread * noise, batch.y[0], times[:, 0])
        return (weights * (output - (of_clean * clean + of_noise * noise))).square().sum() / len(clean)


def _example(D: int, device: str, n: int | None = None) -> tuple[Tensor, Tensor, Tensor]:
    """Inputs x, y and t to try a network on. By default n is not D, so that a mixed-up axis shows."""
    rng, n = np.random.default_rng(0), n or (7 if D != 7 else 9)
    x, y, t = rng.normal(size=(n, D)), rng.normal(size=n), rng.uniform(0.1, 0.9, n)
    return tensor(x, device), tensor(y, device), tensor(t, device)
