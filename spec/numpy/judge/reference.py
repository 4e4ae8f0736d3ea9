"""How an operation is spelled in NumPy, and how near to it Belay must be."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Function = Callable[..., Any]


@dataclass(frozen=True)
class Reference:
    """With no `epsilons`, Belay must give the bits of `function`, as it must for any result that is not a float.

    Otherwise `function` only settles dtype, shape and refusals, and runs again on operands of the dtype `precise`.
    Belay may be off from that by `epsilons` times `scale` times the epsilon of the dtype that it computes in (float32
    for 16-bit floats), and then rounds once.
    """

    function: Function
    # How many of the leading arguments promote together.
    operands: int = 1
    epsilons: float = 0
    # Takes the precise result, then the arguments. The default is the result's magnitude.
    scale: Function | None = None
    # Gives the dtype from the operands, for a `function` that is written for floats only.
    dtype: Function | None = None
    # Whether 0.0 and -0.0 differ. NumPy's choice between them in a tie or a sum varies with its loop.
    signed_zeros: bool = True
    # Turns a result that is not unique into arrays that are.
    invariants: Function | None = None
    precise: type = np.longdouble
    # Takes the arguments, and counts the float64 roundings that follow one another on the way to each element.
    # Each adds half of float64's epsilon to the margin.
    roundings: Function | None = None
    # Whether even a real result comes from complex operands, and so is compared as a complex one is.
    is_complex: bool = False


def magnitudes(a: Any) -> np.ndarray:
    """NaN and infinities count as 0: a result that they reach is compared exactly."""
    return np.where(np.isfinite(a), np.abs(a), 0)


def require_within(positions: Any, length: int) -> None:
    """Departure: Belay checks positions even where they select nothing."""
    require(all(-length <= at < length for at in np.ravel(positions).tolist()), "a position is out of range")


def require(condition: Any, reason: str) -> None:
    if not condition:
        raise ValueError(reason)
