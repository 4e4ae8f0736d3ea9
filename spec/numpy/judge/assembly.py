"""Giving arrays more axes, putting them together, and adding or removing positions, all of which are exact."""

from typing import Any

import numpy as np
from dtypes import alike, converted
from reference import Reference, require
from shapes import joining


def positions(index: Any) -> Any:
    """NumPy's own arithmetic on narrow or unsigned positions overflows."""
    if isinstance(index, slice | int):
        return index
    return np.asarray(index, np.bool if np.asarray(index).dtype == np.bool else np.int64)


def insert(a: np.ndarray, index: Any, values: Any, axis: int | None) -> np.ndarray:
    """Departure: a mask must have the axis's length, as in `delete`, and no position can be before the start."""
    length = a.size if axis is None else a.shape[axis]
    if not isinstance(index, slice):
        given = np.asarray(index)
        require(given.shape == (length,) if given.dtype == np.bool else np.all(given >= -length), "a bad position")
    return np.insert(a, positions(index), converted(values, a.dtype), axis)


REFERENCES = {
    **{name: joining(getattr(np, name)) for name in ("vstack", "hstack", "column_stack")},
    **{name: Reference(getattr(np, name), 0) for name in ("atleast_1d", "atleast_2d", "broadcast_arrays", "meshgrid")},
    "unstack": Reference(np.unstack),
    "diag": Reference(np.diag),
    "append": Reference(lambda a, values, axis: np.append(*alike(a, values), axis=axis), 0),
    "insert": Reference(insert),
    "delete": Reference(lambda a, index, axis: np.delete(a, positions(index), axis)),
}
