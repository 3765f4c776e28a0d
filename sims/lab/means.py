"""Expectations that carry their standard errors."""

from dataclasses import dataclass

import numpy as np

from rcgdm.arrays import Array


@dataclass(frozen=True)
class Mean:
    """The mean of `values` (R, n). A closed form is a single value, and has no error."""

    values: Array
    weights: Array | None = None

    @classmethod
    def exact(cls, value: Array) -> "Mean":
        return cls(value[:, None])

    @property
    def value(self) -> Array:
        return np.average(self.values, axis=1, weights=self.weights)

    @property
    def se(self) -> Array:
        weights = 1 / self.values.shape[1] if self.weights is None else self.weights
        return np.linalg.norm(weights * (self.values - self.value[:, None]), axis=1)

    def estimate(self) -> tuple[Array, Array]:
        return self.value, self.se

    def minus(self, other: "Mean") -> tuple[Array, Array]:
        """The difference and its error, which is small when both come from the same draws."""
        if self.values.shape == other.values.shape and self.weights is other.weights:
            return Mean(self.values - other.values, self.weights).estimate()
        return self.value - other.value, np.hypot(self.se, other.se)
