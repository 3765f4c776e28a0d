"""Reward-conditioned generation via diffusion models (arXiv:2403.13219)."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rcgdm.design.estimator import RCGDM

__all__ = ["RCGDM"]


def __getattr__(name: str) -> object:
    if name == "RCGDM":  # imported on first use, since it brings numpy, pandas and torch
        from rcgdm.design.estimator import RCGDM

        return RCGDM
    raise AttributeError(f"module 'rcgdm' has no attribute {name!r}")
