"""Operations on each element, and those that make arrays."""

import math
from typing import Any

import numpy as np
from dtypes import cast, common_dtype, converted, is_bfloat16, like_exp, promoted
from reference import Function, Reference

# docs/accuracy.md bounds every elementary function by 3.5 ULP, and an ULP is at most an epsilon.
ELEMENTARY = 4
LARGEST_BFLOAT16 = 2.0**128 - 2.0**120

erf = np.vectorize(math.erf, otypes=[float])
erfc = np.vectorize(math.erfc, otypes=[float])


def refusing_zero(function: Function) -> Function:
    """Departure: dividing an integer by zero raises, as in Ruby. NumPy warns and gives 0 or garbage."""

    def checked(*operands: Any) -> Any:
        result = function(*operands)
        if result.dtype.kind not in "fc" and result.size and not np.all(operands[-1]):
            raise ZeroDivisionError
        return result

    return checked


def comparing(function: Function) -> Reference:
    """Departure: Integers compare by value however large they are, in a list and with bools too."""

    def compare(*operands: Any) -> Any:
        if common_dtype(*operands).kind == "f":
            return function(*promoted(*operands))
        exact = [each if isinstance(each, np.ndarray) else np.array(each, object) for each in operands]
        return np.asarray(function(*exact))

    return Reference(compare, operands=0)


def logical(function: Function) -> Reference:
    """Departure: an Integer beyond int64 is true, where NumPy overflows."""
    return Reference(lambda *operands: function(*(each if np.ndim(each) else np.bool(each) for each in operands)), 0)


def power(base: Any, exponent: Any) -> Any:
    """NumPy too takes a square root for a lone 0.5, which shows at -inf and -0.0, but not in `longdouble`."""
    is_root = isinstance(exponent, np.longdouble) and exponent == 0.5
    if isinstance(exponent, np.ndarray | np.generic) and exponent.dtype == np.longdouble:
        # glibc's `powl` of an infinity takes -2**63 for a positive exponent.
        exponent = np.where(exponent == -(2.0**63), 2 * exponent, exponent)
    return np.sqrt(base) if is_root else np.power(base, exponent)


def clip(a: np.ndarray, low: Any, high: Any, out: np.ndarray | None = None) -> Any:
    """Departures: a bound beyond the dtype clips nothing in a list either, and bools too may have no bounds."""
    dtype = common_dtype(a, low, high)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        low = np.maximum(low, max(limits.min, -(2**63))).tolist() if isinstance(low, list) else low
        high = np.minimum(high, min(limits.max, 2**63 - 1)).tolist() if isinstance(high, list) else high
    return a if low is None and high is None else np.clip(*promoted(a, low, high), out=out)


def nan_to_num(a: np.ndarray, **replacements: Any) -> np.ndarray:
    limits = {"posinf": LARGEST_BFLOAT16, "neginf": -LARGEST_BFLOAT16} if is_bfloat16(a.dtype) else {}
    return np.nan_to_num(a, **(limits | replacements))


def round_to_even(a: np.ndarray, digits: int = 0) -> np.ndarray:
    """Departures: integers are exact, bools stay bools, and float16 is scaled in float32. A float that has no such
    digit stays as it is, and what would leave the dtype's range goes towards zero."""
    if a.dtype.kind == "c":
        return np.stack([round_to_even(part, digits) for part in (a.real, a.imag)], -1).view(a.dtype)[..., 0]
    if a.dtype.kind != "f":
        unit = 10 ** max(-digits, 0)
        limit = 1 if a.dtype == np.bool else np.iinfo(a.dtype).max
        most = limit // unit * unit if digits < 0 else limit + 1
        return np.array([max(-most, min(round(int(each), digits), most)) for each in a.flat], a.dtype).reshape(a.shape)
    wide = a.astype(np.promote_types(a.dtype, np.float32))
    unit = wide.dtype.type(10.0 ** abs(digits))
    scaled, rounded = wide * unit if digits >= 0 else wide / unit, np.round(wide, digits)
    rounded = np.where(np.isinf(cast(rounded, a.dtype)), np.trunc(scaled) * unit, rounded)
    return np.where(np.abs(scaled) >= 2.0 ** (np.finfo(wide.dtype).nmant + 1), wide, rounded).astype(a.dtype)


def where(mask: np.ndarray, *branches: Any) -> Any:
    dtype = common_dtype(*branches)
    return np.where(mask, *(converted(branch, dtype) for branch in branches))


def updating(function: Function) -> Function:
    def update(target: np.ndarray, *others: Any) -> Any:
        function(target, *others, out=target.copy())
        # Not the `out` above, which would round to float32 on the way to bfloat16.
        target[...] = cast(function(target, *others), target.dtype)
        return target.base

    return update


def fill(target: np.ndarray, value: Any) -> Any:
    """Departure: `fill!` casts as the other `!` methods do, by `same_kind`."""
    np.copyto(target.copy(), *promoted(target, value)[1:])
    target[...] = converted(value, target.dtype)
    return target.base


def sigmoid(x: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(x, 0)) / (1 + np.exp(-np.abs(x)))


def gated(x: np.ndarray, gate: np.ndarray) -> np.ndarray:
    return np.where(np.isneginf(x), -0.0, x * gate)


def gelu(x: np.ndarray, approximate: bool = False) -> np.ndarray:
    if approximate:
        return gated(x, sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)))
    return gated(x, erfc(-x / math.sqrt(2)) / 2)


def gelu_scale(result: np.ndarray, x: np.ndarray, approximate: bool = False) -> np.ndarray:
    """In the negative tail, the reference's own float64 constants are off by this much."""
    tail = np.clip(-x, 0, 40)
    return np.abs(result) * (1 + tail**2) + np.finfo(np.float64).tiny * tail


def creating(function: Function) -> Function:
    def create(*arguments: Any, dtype: np.dtype | None = None, **options: Any) -> Any:
        result = function(*arguments, **options)
        return result if dtype is None else cast(result, dtype)

    return create


EXACT_UNARY = "negative abs sign square sqrt floor ceil trunc isnan isinf isfinite logical_not invert"
EXACT_BINARY = "add subtract multiply divide bitwise_and bitwise_or bitwise_xor left_shift right_shift"
ROUNDED = "exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
COMPARISONS = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
OPERATORS = {
    "+": "add",
    "-": "subtract",
    "*": "multiply",
    "/": "divide",
    "%": "mod",
    "**": "pow",
    "&": "bitwise_and",
    "|": "bitwise_or",
    "^": "bitwise_xor",
    "<<": "left_shift",
    ">>": "right_shift",
    "<": "lt",
    "<=": "le",
    ">": "gt",
    ">=": "ge",
}

REFERENCES = {
    **{name: Reference(getattr(np, name)) for name in EXACT_UNARY.split()},
    **{name: Reference(getattr(np, name), 2) for name in EXACT_BINARY.split()},
    **{name: Reference(getattr(np, name), epsilons=ELEMENTARY) for name in ROUNDED.split()},
    **{name: Reference(getattr(np, name), 2, ELEMENTARY) for name in ("atan2", "hypot")},
    **{name: logical(getattr(np, name)) for name in ("logical_and", "logical_or", "logical_xor")},
    **{name: Reference(getattr(np, name), 2, signed_zeros=False) for name in ("maximum", "minimum")},
    **{name: comparing(function) for name, function in COMPARISONS.items()},
    **{f"{name}!": Reference(updating(getattr(np, name)), 2) for name in ("add", "subtract", "multiply", "divide")},
    **{name: Reference(creating(getattr(np, name)), 0) for name in ("array", "full", "eye", "arange", "linspace")},
    "pow": Reference(power, 2, ELEMENTARY),
    "round": Reference(round_to_even),
    "div": Reference(refusing_zero(np.floor_divide), 2),
    "mod": Reference(refusing_zero(np.mod), 2),
    "reciprocal": Reference(refusing_zero(np.reciprocal)),
    "where": Reference(where, 0),
    "clip": Reference(clip, 0, signed_zeros=False),
    "clip!": Reference(updating(clip), 0, signed_zeros=False),
    "fill!": Reference(fill),
    "nan_to_num": Reference(nan_to_num),
    "astype": Reference(cast),
    "relu": Reference(lambda a: np.maximum(a, np.zeros((), a.dtype)), signed_zeros=False),
    "rsqrt": Reference(lambda a: 1 / np.sqrt(a), epsilons=2, dtype=like_exp),
    "erf": Reference(erf, epsilons=ELEMENTARY, dtype=like_exp),
    "sigmoid": Reference(sigmoid, epsilons=ELEMENTARY, dtype=like_exp),
    "silu": Reference(lambda a: gated(a, sigmoid(a)), epsilons=ELEMENTARY, dtype=like_exp),
    "gelu": Reference(gelu, epsilons=8, scale=gelu_scale, dtype=like_exp),
}
REFERENCES |= {operator: REFERENCES[name] for operator, name in OPERATORS.items()}
