"""Seeded copies of an ordinary torch module, one for each replicate."""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only

from rcgdm.errors import InputError

_global_generators = threading.RLock()  # jobs run in threads, which share them


@contextmanager
def seeded(generator: np.random.Generator) -> Iterator[None]:
    """Seeds the global generators that an ordinary module draws from, and puts them back afterwards."""
    seed = int(generator.integers(2**32))
    gpus = list(range(torch.cuda.device_count())) if torch.cuda.is_initialized() else []
    with _global_generators, torch.random.fork_rng(gpus):
        numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
        for torch_generator in (torch.default_generator, *(torch.cuda.default_generators[i] for i in gpus)):
            torch_generator.manual_seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(numpy_state)  # noqa: NPY002
            random.setstate(python_state)


def call(module: nn.Module, *inputs: Tensor) -> Tensor:
    """In the module's own precision. Tensors that it makes on the way land on the inputs' device."""
    dtype = next((p.dtype for p in module.parameters() if p.is_floating_point()), torch.get_default_dtype())
    inputs = tuple(part.to(dtype, copy=True) for part in inputs)
    if inputs[0].is_cpu:
        return module(*inputs)
    with inputs[0].device:
        return module(*inputs)


def make_copy(
    build: Callable[[], nn.Module], example: tuple[Tensor, ...], generator: np.random.Generator
) -> nn.Module:
    """On the device of the `example` inputs, together with any tensor that it keeps and is no buffer."""
    device = example[0].device
    with seeded(generator):
        module = build().to(device)
        for layer in () if example[0].is_cpu else module.modules():
            for name, value in list(vars(layer).items()):
                if any(isinstance(leaf, Tensor) and leaf.device != device for leaf in tree_leaves(value)):
                    vars(layer)[name] = tree_map_only(Tensor, lambda tensor: tensor.to(device), value)
        module.eval()
        call(module, *example)  # lazy layers draw their weights at the first call
    return module


def refuse_shared_weights(output: Tensor, module: nn.Module, other: nn.Module) -> None:
    """Every weight behind a module's output must be its own, and not also another copy's."""
    own = {p.data_ptr() for p in module.parameters()} - {p.data_ptr() for p in other.parameters()}
    nodes, seen = [output.grad_fn], set()
    while nodes:
        if (node := nodes.pop()) is None or node in seen:
            continue
        seen.add(node)
        nodes += [earlier for earlier, _ in node.next_functions]
        if (
            isinstance(weight := getattr(node, "variable", None), nn.Parameter)
            and weight.data_ptr() not in own
        ):
            raise InputError(
                f"Copies of {type(module).__name__} would share weights across replicates: "
                "make every layer in its __init__, and keep it as an attribute or in an nn.ModuleList."
            )
