"""Stacked networks and their random draws. One model is a stack of one, and replicates never interact."""

import functools
import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Annotated

import numpy as np
import torch
from pydantic import AfterValidator, Field
from torch import Tensor, nn
from torch.autograd.graph import saved_tensors_hooks

from rcgdm.arrays import Array
from rcgdm.streams import Streams


def resolve_device(device: str) -> str:
    if device == "auto":
        return "cuda" if has_usable_gpu() else "cpu"
    return device


def has_usable_gpu(device: str = "cuda") -> bool:
    """A card can be present, and yet too old or too new for this build of torch. Only running on it tells."""
    return torch.cuda.is_available() and _runs_on(device)


@functools.cache
def _runs_on(device: str) -> bool:
    try:
        return (torch.ones(1, device=device) * 2).item() == 2
    except (RuntimeError, AssertionError):  # a build without CUDA raises the second
        return False


def gpu_memory(device: str) -> int:
    """All of the card's bytes, and not the free ones, so that a plan does not depend on the moment."""
    return torch.cuda.get_device_properties(device).total_memory


Device = Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$"), AfterValidator(resolve_device)]


def tensor(array: Array, device: str | torch.device = "cpu") -> Tensor:
    return torch.from_numpy(array.astype(np.float32)).to(device)


def array(values: Tensor) -> Array:
    return values.detach().cpu().numpy().astype(np.float64)


def count_weights(network: nn.Module) -> int:
    return sum(weight.numel() for weight in network.parameters())


def activation_bytes(forward: Callable[[int], Tensor]) -> int:
    """What autograd keeps for each example, where `forward(n)` runs a network on n of them."""

    def kept(n: int) -> int:
        sizes = {}

        def note(saved: Tensor) -> Tensor:
            sizes[saved.untyped_storage().data_ptr()] = saved.untyped_storage().nbytes()
            return saved.detach()

        with torch.enable_grad(), saved_tensors_hooks(note, lambda saved: saved):
            forward(n)
        return sum(sizes.values())

    return max(0, kept(8) - kept(4)) // 4  # the weights are in both, and cancel


def piece_size(device: str) -> int:
    """How many rows a network is applied to at a time. On a CPU, their activations stay in the cache."""
    return 512 if device == "cpu" else 4096


def in_pieces(function: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
    """Applies a network to rows (R, n, ...)."""
    return torch.cat([function(piece) for piece in rows.split(piece_size(rows.device.type), dim=1)], dim=1)


class MLP(nn.Module):
    """R ReLU networks, from (R, n, sizes[0]) to (R, n, sizes[-1]). Each starts as the zero function."""

    def __init__(self, sizes: list[int], streams: Streams) -> None:
        super().__init__()
        shapes = list(pairwise(sizes))
        weights = [streams.normal(f"layer {i}", *s) * math.sqrt(1 / s[0]) for i, s in enumerate(shapes)]
        weights[-1][:] = 0
        self.weights = nn.ParameterList(map(tensor, weights))
        self.biases = nn.ParameterList(tensor(np.zeros((len(streams), 1, size))) for size in sizes[1:])

    def forward(self, x: Tensor) -> Tensor:
        *hidden, last = zip(self.weights.parameters(), self.biases.parameters(), strict=True)
        for weight, bias in hidden:
            x = torch.baddbmm(bias, x, weight).relu_()
        return torch.baddbmm(last[1], x, last[0])


class Draws:
    """Random tensors (R, ...), with each replicate's from its own generator."""

    def __init__(self, streams: Streams, device: str) -> None:
        seeds = [int(generator.integers(2**63)) for generator in streams.generators("torch")]
        self.generators = [torch.Generator(device).manual_seed(seed) for seed in seeds]
        self.shufflers, self.device = streams.generators("order"), device

    def _fill(self, method: Callable, shape: tuple[int, ...]) -> Tensor:
        out = torch.empty(len(self.generators), *shape, dtype=torch.float32, device=self.device)
        for generator, part in zip(self.generators, out, strict=True):
            method(part, generator=generator)
        return out

    def normal(self, *shape: int) -> Tensor:
        return self._fill(Tensor.normal_, shape)

    def uniform(self, *shape: int) -> Tensor:
        return self._fill(Tensor.uniform_, shape)

    def batches(self, rows: Tensor, size: int) -> Iterator[Tensor]:
        """Endless (R, size, columns) batches of rows (R, n, columns), each row once in an epoch."""
        R, n, columns = rows.shape
        epochs = math.ceil(32 * size / n)  # shuffle small data many times at once
        in_order, first = np.tile(np.arange(n), (epochs, 1)), n * np.arange(R)[:, None]
        while True:
            shuffled = np.stack([g.permuted(in_order, axis=1).ravel() for g in self.shufflers])
            order = torch.from_numpy(shuffled + first).to(self.device)
            for index in order[:, : epochs * n // size * size].split(size, dim=1):
                yield rows.view(-1, columns).index_select(0, index.flatten()).view(R, size, columns)
