"""The parts of complex numbers, and how other references change for complex operands."""

from dataclasses import replace
from typing import Any

import numpy as np
from dtypes import cast, like_exp
from elementwise import OPERATORS
from reductions import lenient
from reference import Function, Reference, magnitudes

# These round several times for complex numbers, and once for real ones.
COMPOUND = {"multiply", "divide", "square", "reciprocal", "sqrt", "abs", "sign", "outer", "kron"}
TOTALS = {"sum", "nansum", "prod", "mean", "nanmean", "cumsum", "cumprod"}
EPSILONS = 8


def angle(a: np.ndarray) -> np.ndarray:
    """Departure: the angle of bools has the dtype of their `atan2`. NumPy's is float64."""
    return np.arctan2(a.imag, a.real)


def power_scale(result: np.ndarray, base: Any, exponent: Any) -> np.ndarray:
    """A rounding of the logarithm is multiplied by the exponent."""
    return np.abs(result) * (1 + magnitudes(exponent) * (1 + magnitudes(np.log(base))))


def casting(function: Function) -> Function:
    """`dtype` casts the elements first, and so cannot drop imaginary parts."""

    def total(a: np.ndarray, **options: Any) -> Any:
        if options.get("dtype") is not None:
            cast(a, options["dtype"])
        return function(a, **options)

    return total


def spreading(function: Function) -> Function:
    """Departure: the result is real, and a real `dtype` only says how precise. NumPy's drops the imaginary parts."""

    def spread(a: np.ndarray, dtype: np.dtype | None = None, **options: Any) -> Any:
        return function(a if dtype is None else a.astype(np.promote_types(dtype, np.complex64)), **options)

    return lenient(spread)


def for_complex(name: str, reference: Reference) -> Reference:
    name = OPERATORS.get(name, name)
    if name in COMPOUND or reference.epsilons:
        reference = replace(reference, epsilons=max(reference.epsilons, EPSILONS), is_complex=True)
    if name in TOTALS:
        reference = replace(reference, function=casting(reference.function))
    return replace(reference, **CHANGES.get(name, {}))


CHANGES: dict[str, dict[str, Any]] = {
    **{name: {"function": spreading(getattr(np, name))} for name in ("var", "std", "nanvar", "nanstd")},
    "pow": {"scale": power_scale},
    # Departure: NumPy's loses all the digits of a small argument.
    "log1p": {"function": lambda z: np.where(np.abs(z) < 1e-5, z - z**2 / 2 + z**3 / 3 - z**4 / 4, np.log1p(z))},
}

REFERENCES = {
    "real": Reference(np.real),
    "imag": Reference(np.imag),
    # Departure: the conjugate of a bool is a bool. NumPy's is an int8.
    "conj": Reference(lambda a: cast(np.conj(a), a.dtype)),
    "angle": Reference(angle, epsilons=4, dtype=lambda a: like_exp(a.real)),
}
