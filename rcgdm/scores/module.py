"""An ordinary `torch.nn.Module` as the score. It knows nothing of stacks: each replicate gets a copy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from pydantic import PositiveFloat, field_validator
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from rcgdm.arrays import Array
from rcgdm.copies import make_copies, refuse_shared_weights, replicated, seeded
from rcgdm.data import PseudoLabelled
from rcgdm.declarations import Problem
from rcgdm.errors import InputError
from rcgdm.networks import activation_bytes, count_weights, in_pieces, tensor
from rcgdm.optimisers import train
from rcgdm.process import Process
from rcgdm.scores.on_device import TorchScore
from rcgdm.scores.training import Training
from rcgdm.streams import Streams

Prediction = Literal["noise", "clean", "score"]


@dataclass
class ModuleScore(TorchScore):
    conditional: nn.Module
    unconditional: nn.Module | None  # a second network, whose label is always 0
    predicts: Prediction
    process: Process
    device: str

    @torch.no_grad()
    def on_device(self, x: Tensor, y: Array | None, t: float) -> Tensor:
        network = self.unconditional if y is None else self.conditional
        if network is None:
            raise InputError("This network never saw a design without its label: fit it with guidance on.")
        label = tensor(np.zeros(len(x)) if y is None else y, self.device)[:, None]

        def predict(piece: Tensor) -> Tensor:
            labels = label.repeat(1, piece.shape[1])
            return network(piece, labels, torch.full_like(labels, t))

        output = in_pieces(predict, x.float()).double()
        if self.predicts == "clean":
            return self.process.score(x, output, t)
        return output if self.predicts == "score" else -output / np.sqrt(self.process.h(t))


class FromModule(Training):
    """Trains copies of `network(D)`, whose `forward(x, y, t)` takes x (n, D), and y and t (n,)."""

    network: Callable[..., nn.Module]
    predicts: Prediction
    rate: PositiveFloat = 0.005

    @field_validator("network")
    @classmethod
    def _is_not_built_yet(cls, network: Callable[..., nn.Module]) -> Callable[..., nn.Module]:
        if isinstance(network, nn.Module):
            raise ValueError(
                "Replicates would share the weights of a network that is already built: "
                "give its class, with `_partial_: true` in a config or functools.partial for its options"
            )
        return network

    def check(self, d: int, D: int) -> None:
        example = _example(D, "cpu")
        try:
            output = self._one_copy(D)(*example)
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            raise InputError(
                f"The network fails when it is built as network(D), and called with x of shape (n, D) "
                f"and y and t of shape (n,): {cause}"
            ) from error
        if not isinstance(output, Tensor) or output.shape != example[0].shape:
            raise InputError("The network must return one tensor, of the same shape (n, D) as x.")
        refuse_shared_weights(lambda: self.network(D), example)
        if not output.requires_grad:
            raise InputError("The network has no weights to train.")

    def size(self, problem: Problem) -> int:
        return count_weights(self._one_copy(problem.D)) * (2 if problem.guidance else 1)

    def activations(self, problem: Problem) -> int:
        network = self._one_copy(problem.D).train()
        with seeded(np.random.default_rng(0)):  # dropout must not draw from the caller's generators
            return activation_bytes(lambda n: network(*_example(problem.D, "cpu", n)))

    def fit(self, data: PseudoLabelled, d: int, process: Process, streams: Streams) -> ModuleScore:
        x = data.unlabeled.rows
        self.check(d, x.shape[-1])
        conditional, unconditional = self._train(x, data.y, process, streams), None
        if data.for_guidance:  # forward(x, y, t) has no way to be told that the label is hidden
            unconditional = self._train(x, np.zeros_like(data.y), process, streams)
        return ModuleScore(conditional, unconditional, self.predicts, process, self.device)

    def _one_copy(self, D: int) -> nn.Module:
        return make_copies(lambda: self.network(D), _example(D, "cpu"), Streams())[0].eval()

    def _train(self, x: Array, y: Array, process: Process, streams: Streams) -> nn.Module:
        D = x.shape[-1]
        network = replicated(lambda: self.network(D), _example(D, self.device), streams)

        def losses() -> Iterator[Tensor]:
            for clean, noise, label, t, _ in self.examples(x, y, D, process, streams):
                m, sqrt_h = process.m(t)[..., None], process.h(t).sqrt()[..., None]
                with self.precision():
                    output = network(torch.addcmul(m * clean, sqrt_h, noise), label, t)
                yield self._loss(output.float(), clean, noise, sqrt_h) / self.batch

        train(network, losses(), self.steps_for(x.shape[1]), self.rate)
        return network.eval()

    def _loss(self, output: Tensor, clean: Tensor, noise: Tensor, sqrt_h: Tensor) -> Tensor:
        """Each is the denoising loss under a weight over t, which leaves its minimiser as it is."""
        if self.predicts == "clean":
            return mse_loss(output / sqrt_h, clean / sqrt_h, reduction="sum")
        predicted_noise = output if self.predicts == "noise" else -sqrt_h * output
        return mse_loss(predicted_noise, noise, reduction="sum")


def _example(D: int, device: str, n: int | None = None) -> tuple[Tensor, Tensor, Tensor]:
    """Inputs x, y and t to try a network on. By default n is not D, so that a mixed-up axis shows."""
    rng, n = np.random.default_rng(0), n or (7 if D != 7 else 9)
    x, y, t = rng.normal(size=(n, D)), rng.normal(size=n), rng.uniform(0.1, 2, n)
    return tensor(x, device), tensor(y, device), tensor(t, device)
