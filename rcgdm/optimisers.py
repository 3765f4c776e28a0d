"""Training a stack of networks. Every update acts on each replicate's weights alone."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from rcgdm.networks import array, in_pieces

Network = TypeVar("Network", bound=nn.Module)

ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.99, "eps": 1e-8, "weight_decay": 0.0}
ADAM |= {"amsgrad": False, "maximize": False}


class Adam:
    """torch's functional Adam. Building an Optimizer imports torch's compiler, which takes over a second."""

    def __init__(self, parameters: Sequence[Tensor], lr: float = 0.0, stacked: bool = True) -> None:
        self.param_groups = [{"lr": lr}]
        # Each weight, with its mean gradient, its mean square, and its number of steps.
        zeros = torch.zeros_like
        self.states = [(p, zeros(p), zeros(p), p.new_zeros((), dtype=torch.float32)) for p in parameters]
        # On a CPU the fused kernel rounds by a weight's place in a stack, which training would amplify.
        fused = all(p.is_floating_point() and p.is_contiguous() for p in parameters)
        fused = fused and (not stacked or any(p.is_cuda for p in parameters))
        self.kernel: dict[str, Any] = {"fused" if fused else "foreach": True}

    @torch.no_grad()
    def step(self, lr: float | None = None) -> None:
        """Like torch's own, it leaves out the weights that have no gradient."""
        lr = self.param_groups[0]["lr"] if lr is None else lr
        if states := [(p, p.grad, *state) for p, *state in self.states if p.grad is not None]:
            weights, gradients, means, squares, counts = map(list, zip(*states, strict=True))
            options: Any = ADAM | self.kernel | {"has_complex": any(p.is_complex() for p in weights)}
            adam(weights, gradients, means, squares, [], counts, lr=lr, **options)


class Muon:
    """Momentum, with each matrix's update made nearly orthogonal (Jordan et al.), for (R, rows, columns).

    Directions that few examples push on then move as fast as the rest, and those hold a reward's fine detail.
    """

    def __init__(self, matrices: Sequence[Tensor]) -> None:
        self.matrices, self.momenta = matrices, [torch.zeros_like(matrix) for matrix in matrices]

    @torch.no_grad()
    def step(self, lr: float) -> None:
        for matrix, momentum in zip(self.matrices, self.momenta, strict=True):
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 0.05)
            matrix.sub_(nearly_orthogonal(matrix.grad.lerp(momentum, 0.95)), alpha=lr)


def nearly_orthogonal(matrices: Tensor) -> Tensor:
    """Newton–Schulz steps, which keep the singular vectors and bring the singular values near 1."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(4):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.mT if tall else x


def warmed_up(rate: float, step: int, steps: int) -> float:
    return rate * min(1, 20 * (step + 1) / steps)


@torch.enable_grad()
def train(
    network: nn.Module,
    losses: Iterable[Tensor],
    steps: int,
    rate: float,
    leading: Sequence[Tensor] = (),
    by_muon: Sequence[Tensor] = (),
) -> None:
    """Adam, with a short warm-up and then a linear fall to zero. Each loss is summed over replicates.

    The `leading` parameters start faster and settle sooner, as the rest build on them.
    """
    parameters = list(network.parameters())
    others = [p for p in parameters if all(p is not q for q in (*leading, *by_muon))]
    first, matrices, rest, curve = Adam(leading), Muon(by_muon), Adam(others), []
    for step, loss in zip(range(steps), losses, strict=False):
        loss.backward()
        curve.append(loss.detach())
        lr, left = warmed_up(rate, step, steps), 1 - step / steps
        first.step(lr * 6 * left**4)
        matrices.step(lr * 4 * left)
        rest.step(lr * left)
        for parameter in parameters:
            parameter.grad = None
    vars(network)["loss_curve"] = array(torch.stack(curve))


def train_and_validate(
    network: Network,
    error: Callable[[Network, Tensor], Tensor],
    batches: Iterator[Tensor],
    held_out: Tensor,
    steps: int,
    rate: float,
    by_muon: Sequence[Tensor],
) -> Network:
    """Trains on the errors (R, n) of rows, and returns the running average of weights that validated best."""
    average, best = copy.deepcopy(network), copy.deepcopy(network)
    weights = list(zip(network.parameters(), average.parameters(), best.parameters(), strict=True))
    checks = set(np.geomspace(1, steps, 24).round().tolist())

    def losses() -> Iterator[Tensor]:
        lowest = torch.full((len(held_out),), torch.inf, device=held_out.device)
        for step in range(1, steps + 1):
            with torch.no_grad():
                for current, averaged, _ in weights:
                    averaged.lerp_(current, 6 / (step + 5))
                if step in checks:
                    loss = in_pieces(lambda piece: error(average, piece), held_out).mean(dim=1)
                    better, lowest = (loss < lowest)[:, None, None], torch.minimum(loss, lowest)
                    for _, averaged, kept in weights:
                        kept.copy_(torch.where(better, averaged, kept))
            yield error(network, next(batches)).mean(dim=1).sum()

    train(network, losses(), steps, rate, by_muon=by_muon)
    vars(best)["loss_curve"] = network.loss_curve
    return best
