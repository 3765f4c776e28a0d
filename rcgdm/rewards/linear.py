"""Linear rewards: ridge regression, and Bradley–Terry maximum likelihood."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from rcgdm.arrays import Array
from rcgdm.data import Labels, LinearReward, Preferences
from rcgdm.options import Options
from rcgdm.streams import Streams


class Ridge(Options):
    """θ̂ = (XᵀX + λI)⁻¹ Xᵀy"""

    linear: ClassVar[bool] = True
    uses_rows: ClassVar[bool] = False
    accepts: ClassVar[str] = "real"

    lam: float = Field(1.0, ge=1e-9)  # a smaller one is lost in rounding

    def fit(self, labels: Labels, d: int, streams: Streams) -> LinearReward:
        x, y = labels.design_root, labels.data.root[..., -1:]
        # The dual form never inverts the directions that the data do not reach.
        dual = np.linalg.solve(x @ x.mT + self.lam * np.eye(x.shape[1]), y)
        return LinearReward((x.mT @ dual)[..., 0])


class BradleyTerry(Options):
    """Maximises Σ log sigmoid(θᵀ(winner − loser)) − λ‖θ‖²/2. The ridge gives separable data a solution."""

    linear: ClassVar[bool] = True
    accepts: ClassVar[str] = "preference"

    lam: float = Field(1.0, ge=1e-9)  # a smaller one is lost in rounding

    def fit(self, labels: Preferences, d: int, streams: Streams) -> LinearReward:
        pairs = zip(labels.winners, labels.losers, strict=True)
        return LinearReward(np.stack([bradley_terry(won - lost, self.lam) for won, lost in pairs]))


def bradley_terry(differences: Array, lam: float) -> Array:
    """Newton's method with step halving, on one replicate's (n, features) winners minus losers."""

    def loss_and_upset(theta: Array) -> tuple[float, Array]:
        """The second is each pair's chance that the loser wins."""
        margins = differences @ theta
        losses = np.maximum(-margins, 0) + np.log1p(np.exp(-np.abs(margins)))  # np.logaddexp is much slower
        return losses.sum() + lam * theta @ theta / 2, -np.expm1(-losses)

    theta = np.zeros(differences.shape[1])
    loss, upset = loss_and_upset(theta)
    for _ in range(200):
        gradient = lam * theta - upset @ differences
        weighted = differences * np.sqrt(upset * (1 - upset))[:, None]
        step = np.linalg.solve(weighted.T @ weighted + lam * np.eye(len(theta)), gradient)
        if gradient @ step < 1e-6:  # the squared distance left, in standard errors
            return theta - step
        before = loss
        loss, upset = loss_and_upset(theta - step)
        while loss > before:
            step /= 2
            loss, upset = loss_and_upset(theta - step)
        theta = theta - step
    raise ArithmeticError("the Bradley–Terry fit did not converge")
