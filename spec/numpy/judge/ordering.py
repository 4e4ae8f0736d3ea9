"""Gathering, sorting and searching, all of which are exact."""

from typing import Any

import numpy as np
from dtypes import alike, cast, common_dtype, is_bfloat16
from reference import Reference, require, require_within


def take(a: np.ndarray, indices: Any, axis: int | None = None) -> np.ndarray:
    require_within(indices, np.size(np.atleast_1d(a), axis))
    return np.take(a, indices, axis)


def take_along_axis(a: np.ndarray, indices: Any, axis: int | None = -1) -> np.ndarray:
    if isinstance(indices, list):
        require_within(indices, np.size(a, axis))
    return np.take_along_axis(a, np.asarray(indices), axis)


def scatter_add(target: np.ndarray, indices: Any, values: Any, axis: int = 0) -> Any:
    """Departure: it promotes and casts as `add!` does. `add.at` takes numbers as arrays, and casts unsafely."""
    _, values = alike(target, values)
    np.add(np.zeros(0, target.dtype), np.zeros(0, values.dtype), out=np.zeros(0, target.dtype))
    lanes = (slice(None),) * np.lib.array_utils.normalize_axis_index(axis, target.ndim)
    # `add.at` reads past the end of a vector that it should broadcast over several axes of indices.
    values = np.broadcast_to(values, target[(*lanes, np.asarray(indices))].shape).copy()
    if not is_bfloat16(target.dtype):
        np.add.at(target, (*lanes, np.asarray(indices)), values)
        return target.base
    for place, index in np.ndenumerate(indices):
        target[(*lanes, index)] = cast(target[(*lanes, index)] + values[(*lanes, *place)], target.dtype)
    return target.base


def one_hot(labels: np.ndarray, depth: int, dtype: Any = np.float64) -> np.ndarray:
    require((labels >= 0).all(), "a negative label")
    return np.eye(depth, dtype=dtype)[labels]


def argsort(a: np.ndarray, axis: int | None = -1, descending: bool = False) -> np.ndarray:
    """A descending order is stable too, and has NaN first, as the greatest."""
    if not descending:
        return np.argsort(a, axis, stable=True)
    a, axis = (a.ravel(), 0) if axis is None else (np.atleast_1d(a), axis)
    backwards = np.argsort(np.flip(a, axis), axis, stable=True)
    return a.shape[axis] - 1 - np.flip(backwards, axis)


def sort(a: np.ndarray, axis: int | None = -1, descending: bool = False) -> np.ndarray:
    ascending = np.sort(a, axis, stable=True)
    return np.take_along_axis(a, argsort(a, axis, descending), axis) if descending else ascending


def topk(a: np.ndarray, k: int, axis: int | None = -1, largest: bool = True) -> tuple[np.ndarray, np.ndarray]:
    require(k >= 0, "a negative count")
    order = argsort(a, axis, largest)
    require(k <= order.shape[axis or 0], "too few elements")
    indices = order.take(np.arange(k), axis)
    return np.take_along_axis(np.atleast_1d(a), indices, axis), indices


def searchsorted(a: np.ndarray, values: Any, **options: Any) -> Any:
    """Departure: as in a comparison, numbers are weak, and Integers count by value."""
    if isinstance(values, np.ndarray) or common_dtype(a, values).kind == "f":
        return np.searchsorted(*alike(a, values), **options)
    return np.searchsorted(a.astype(object), np.array(values, object), **options)


REFERENCES = {
    "take": Reference(take),
    "take_along_axis": Reference(take_along_axis),
    "scatter_add!": Reference(scatter_add),
    "one_hot": Reference(one_hot),
    "nonzero": Reference(np.nonzero),
    "sort": Reference(sort),
    "argsort": Reference(argsort),
    "topk": Reference(topk),
    "searchsorted": Reference(searchsorted),
}
