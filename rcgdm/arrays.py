"""Linear algebra on stacks. Every array has a leading replicate axis, of length R."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def outer(u: Array, v: Array) -> Array:
    return u[..., :, None] * v[..., None, :]


def apply(matrix: Array, vector: Array) -> Array:
    return (matrix @ vector[..., None])[..., 0]


def trace(matrix: Array) -> Array:
    return np.trace(matrix, axis1=-2, axis2=-1)


def orthonormalise(columns: Array) -> Array:
    """Gram–Schmidt. Fixing QR's signs makes the result uniform when the input is Gaussian."""
    q, r = np.linalg.qr(columns)
    return q * np.copysign(1.0, np.diagonal(r, axis1=-2, axis2=-1))[..., None, :]


def principal_directions(root: Array, d: int) -> Array:
    """(R, D, d): the d directions along which the rows (R, k, D) vary most."""
    return np.linalg.svd(root, full_matrices=False).Vh[:, :d].mT
