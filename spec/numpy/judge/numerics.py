"""The bits and limits of floats, calculus on samples, and polynomials."""

from typing import Any

import numpy as np
from dtypes import BFLOAT16, alike, cast, common_dtype, converted, is_bfloat16
from elementwise import ELEMENTARY, creating
from reference import Reference, magnitudes

FLOAT_LIMITS = "bits eps epsneg max min tiny smallest_normal smallest_subnormal precision nmant nexp minexp maxexp"


def widened(dtype: np.dtype) -> np.dtype:
    return np.promote_types(dtype, np.float32) if dtype.kind == "f" else dtype


def precise(values: Any) -> np.ndarray:
    return np.asarray(values, np.clongdouble if np.iscomplexobj(values) else np.longdouble)


def nextafter(a: Any, b: Any) -> Any:
    """Departure: between equal zeros the answer is `b` in float16 too."""
    step = np.nextafter(a, b)
    a, b = (np.asarray(each).astype(step.dtype) for each in (a, b))
    return np.where(a == b, b, step)


def nextafter_any(*operands: Any) -> Any:
    """A bfloat16 is the upper half of a float32."""
    if not is_bfloat16(common_dtype(*operands)):
        return nextafter(*operands)
    a, b = (converted(each, BFLOAT16) for each in operands)
    bits = nextafter(a, b).view(np.uint32)
    away = np.where((bits & 0xFFFF) == 1, bits + np.uint32(0xFFFF), bits)
    return (away & np.uint32(0xFFFF0000)).view(np.float32)


def isclose(*operands: Any, **tolerances: Any) -> Any:
    """Departure: 16-bit floats are compared in float32."""
    dtype = common_dtype(*operands, 0.0)
    return np.isclose(*(converted(each, dtype).astype(widened(dtype)) for each in operands), **tolerances)


def finfo(dtype: np.dtype) -> list[Any]:
    limits = np.finfo(dtype)
    return [*(np.asarray(getattr(limits, name)).item() for name in FLOAT_LIMITS.split()), limits.resolution]


def iinfo(dtype: np.dtype) -> list[int]:
    limits = np.iinfo(dtype)
    return [limits.bits, limits.min, limits.max]


def result_type(*operands: Any) -> np.ndarray:
    return np.zeros(0, np.result_type(*operands))


def like_quotient(*operands: Any) -> np.dtype:
    return common_dtype(*operands, 0.0)


def gradient(a: np.ndarray, *spacing: Any, **options: Any) -> Any:
    """Departure: bools are numbers. The spacing is widened so that NumPy's weights are precise too."""
    return np.gradient(a, *map(precise, spacing), **options)


def gradient_scale(_: np.ndarray, a: np.ndarray, *spacing: Any, **__: Any) -> Any:
    steps = [np.abs(np.diff(each) if np.ndim(each) else each).min() for each in spacing]
    return magnitudes(a).max(initial=0) / min([1, *steps])


def trapezoid(a: np.ndarray, x: Any = None, **options: Any) -> Any:
    """Departures: integers cannot wrap, and the numbers of a list of coordinates are subtracted before any cast."""
    result = np.trapezoid(precise(a), None if x is None else precise(x), **options)
    return result if a.dtype == precise(a).dtype else cast(result, like_quotient(a, x))


def trapezoid_scale(_: np.ndarray, a: np.ndarray, x: Any = None, dx: float = 1, axis: int = -1) -> Any:
    widths = dx if x is None else np.diff(precise(x), axis=axis if np.ndim(x) > 1 else 0)
    return np.abs(widths).max(initial=0) * magnitudes(a).sum(axis)


def polyval(coefficients: Any, x: np.ndarray) -> Any:
    """Departure: 16-bit floats are rounded once, at the end."""
    dtype = common_dtype(coefficients, x)
    operands = (each.astype(widened(dtype)) for each in alike(coefficients, x))
    return np.asarray(np.polyval(*operands)).astype(np.result_type(*alike(coefficients, x)))


def polyfit(x: np.ndarray, y: np.ndarray, degree: int, **options: Any) -> np.ndarray:
    """Departures: all is in float64, and a power that is 0 at every point gets the coefficient 0."""
    x, y = x.astype(np.float64), y.astype(np.float64)
    if x.size == 1 and degree > 0 and not x.any():
        return np.concatenate([np.zeros((degree, *y.shape[1:])), np.polyfit(x, y, 0, **options)])
    return np.polyfit(x, y, degree, **options)


REFERENCES = {
    **{name: Reference(getattr(np, name), epsilons=2) for name in ("deg2rad", "rad2deg")},
    "signbit": Reference(np.signbit),
    "copysign": Reference(np.copysign, 2),
    "logaddexp": Reference(np.logaddexp, 2, ELEMENTARY, lambda result, *_: np.abs(result) + 1, signed_zeros=False),
    "nextafter": Reference(nextafter_any, 2),
    "isclose": Reference(isclose, 0),
    "logspace": Reference(creating(np.logspace), 0, ELEMENTARY),
    "result_type": Reference(result_type, 0),
    "finfo": Reference(finfo, 0),
    "iinfo": Reference(iinfo, 0),
    "gradient": Reference(gradient, 1, 16, gradient_scale, like_quotient, signed_zeros=False),
    "trapezoid": Reference(trapezoid, 1, 8, trapezoid_scale, signed_zeros=False),
    "polyval": Reference(polyval, 0),
    "polyfit": Reference(polyfit, 0, 256, lambda _, x, y, *__, **___: magnitudes(y).max(), signed_zeros=False),
}
