"""Products over chosen axes."""

from typing import Any

import numpy as np
from dtypes import alike
from reductions import product
from reference import Reference, require

MOST_OPERANDS = 7


def einsum(*operands: np.ndarray, subscripts: str) -> np.ndarray:
    return np.einsum(subscripts, *operands)


def cross(a: np.ndarray, b: np.ndarray, axis: int = -1) -> np.ndarray:
    """Departure: NumPy still takes vectors of two elements, with a warning."""
    require(a.shape[axis] == b.shape[axis] == 3, "not three elements")
    return np.cross(a, b, axis=axis)


def cross_scale(_: Any, a: np.ndarray, b: np.ndarray, axis: int = -1) -> np.ndarray:
    x, y = (np.abs(np.moveaxis(each, axis, -1)).sum(-1, keepdims=True) for each in (a, b))
    return np.moveaxis(x * y, -1, axis)


REFERENCES = {
    "einsum": product(einsum, MOST_OPERANDS),
    "tensordot": product(np.tensordot),
    "vecdot": product(np.vecdot),
    "kron": Reference(lambda a, b: np.kron(*alike(a, b)), 2),
    "cross": Reference(cross, 2, 4, cross_scale, signed_zeros=False),
    "trace": product(np.trace, 1),
}
