"""Reductions, products and the layers of networks."""

from typing import Any

import numpy as np
from dtypes import alike, cast, like_exp, like_mean
from reference import Function, Reference, magnitudes, require

# A sum may be off by this many epsilons of the sum of its terms' magnitudes.
SUMMED = 8


def lenient(function: Function) -> Function:
    """Departure: every reduction of a 0-d array takes axis 0 or -1. In NumPy only some do, such as `sum`."""

    def reduce(a: np.ndarray, *arguments: Any, **options: Any) -> Any:
        if a.ndim == 0 and options.get("axis") in (0, -1, (0,), (-1,)):
            options["axis"] = None
        return function(a, *arguments, **options)

    return reduce


def totalling(function: Function) -> Function:
    """`dtype` casts the elements first, by Belay's rules."""

    def total(a: np.ndarray, dtype: np.dtype | None = None, **options: Any) -> Any:
        if dtype is not None and dtype.kind in "iu":
            a = cast(a, dtype)
        return function(a, dtype=dtype, **options)

    return total


def of_magnitudes(function: Function) -> Function:
    return lambda _, a, *arguments, **options: lenient(function)(magnitudes(a), *arguments, **options)


def largest(_: Any, a: np.ndarray, *__: Any, axis: Any = None, keepdims: bool = False, **___: Any) -> np.ndarray:
    return lenient(np.max)(magnitudes(a), axis=axis, keepdims=keepdims, initial=0)


def deviation_scale(deviation: np.ndarray, a: np.ndarray, **options: Any) -> np.ndarray:
    """What a rounding of each element can do. The formula of summed squares would be off by far more."""
    return deviation + largest(None, a, **options)


def variance_scale(variance: np.ndarray, a: np.ndarray, **options: Any) -> np.ndarray:
    size = largest(None, a, **options)
    return variance + np.sqrt(variance) * size + np.finfo(np.float32).eps * size**2


def taking_empty(function: Function) -> Function:
    """Departure: an empty lane gives NaN, as in `mean`. NumPy's `median` mostly does, and its `quantile` raises."""

    def measure(a: np.ndarray, *fractions: Any, **options: Any) -> Any:
        if a.size:
            return function(a, *fractions, **options)
        means = np.mean(a, **options)
        return np.broadcast_to(means, function(np.zeros(1), *fractions).shape + means.shape)

    return measure


def quantile(a: np.ndarray, fractions: Any, **options: Any) -> np.ndarray:
    """Departure: beside an infinity the interpolation has its limit. NumPy's subtracts infinities, and gives NaN."""
    low, high = (np.quantile(a, fractions, method=method, **options) for method in ("lower", "higher"))
    limit = np.where(low == high, low, low + high)
    largest = np.finfo(np.float64).max
    finite = np.quantile(np.clip(a, -largest, largest), np.asarray(fractions), **options)
    return np.where(np.isinf(low) | np.isinf(high), limit, finite)


def logsumexp(a: np.ndarray, axis: Any = None, keepdims: bool = False) -> np.ndarray:
    return np.log(np.exp(a).sum(axis, keepdims=keepdims))


def log_softmax(a: np.ndarray, axis: int = -1) -> np.ndarray:
    shifted = a - np.max(a, axis, keepdims=True, initial=-np.inf)
    return shifted - logsumexp(shifted, axis, keepdims=True)


def softmax_scale(result: np.ndarray, a: np.ndarray, axis: int = -1) -> np.ndarray:
    """Rounding a logit's distance from the greatest costs a relative error as large as that distance."""
    return result * (1 + magnitudes(log_softmax(a, axis)))


def layer_norm(a: np.ndarray, weight: Any, bias: Any, eps: float = 1e-5) -> np.ndarray:
    require(a.ndim and all(each is None or each.shape == a.shape[-1:] for each in (weight, bias)), "wrong shapes")
    normal = (a - a.mean(-1, keepdims=True)) / np.sqrt(a.var(-1, keepdims=True) + eps)
    return normal * (1 if weight is None else weight) + (0 if bias is None else bias)


def layer_norm_scale(result: np.ndarray, _: np.ndarray, weight: Any, bias: Any, eps: float = 0) -> np.ndarray:
    return np.abs(result) + (1 if weight is None else np.abs(weight)) + (0 if bias is None else np.abs(bias))


def linear(a: np.ndarray, weight: np.ndarray, bias: Any) -> np.ndarray:
    require(bias is None or bias.shape == weight.shape[:1], "wrong shape of bias")
    return a @ weight.T + (0 if bias is None else bias)


def dropout(a: np.ndarray, share: float, kept: np.ndarray) -> np.ndarray:
    require(0 <= share <= 1, "not a probability")
    return a * np.where(kept.reshape(a.shape), 1 / np.float64(1 - share), 0)


def cross_entropy(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    require(logits.ndim and labels.shape == logits.shape[:-1] and (labels >= 0).all(), "wrong labels")
    return -np.take_along_axis(log_softmax(logits), labels[..., None], -1).mean()


def product(function: Function, operands: int = 2, dtype: Function | None = None) -> Reference:
    def scale(_: Any, *factors: Any, **options: Any) -> Any:
        return function(*(None if factor is None else magnitudes(factor) for factor in factors), **options)

    return Reference(function, operands, 2 * SUMMED, scale, dtype, signed_zeros=False)


def rounded(function: Function, scale: Function, epsilons: float = SUMMED, dtype: Function | None = None) -> Reference:
    return Reference(lenient(function), 1, epsilons, scale, dtype, signed_zeros=False)


EXACT = "min max ptp nanmin nanmax all any count_nonzero argmin argmax"

REFERENCES = {
    **{name: Reference(lenient(getattr(np, name)), signed_zeros=False) for name in EXACT.split()},
    **{name: rounded(totalling(getattr(np, name)), of_magnitudes(np.sum)) for name in ("sum", "nansum")},
    **{name: rounded(getattr(np, name), largest) for name in ("mean", "nanmean")},
    **{name: rounded(getattr(np, name), variance_scale) for name in ("var", "nanvar")},
    **{name: rounded(getattr(np, name), deviation_scale) for name in ("std", "nanstd")},
    **{name: rounded(taking_empty(getattr(np, name)), largest, 1) for name in ("median", "nanmedian")},
    "prod": rounded(totalling(np.prod), lambda result, a, **_: np.abs(result) * a.size / max(result.size, 1), 1),
    "quantile": rounded(taking_empty(quantile), largest, 2, like_mean),
    "logsumexp": rounded(logsumexp, lambda result, a, **options: 1 + largest(None, a, **options), dtype=like_exp),
    "matmul": product(np.matmul),
    "dot": product(lambda a, b: np.dot(*alike(a, b))),
    "convolve": product(lambda a, b, **options: np.convolve(*alike(a, b), **options)),
    "outer": Reference(lambda a, b: np.outer(*alike(a, b)), 2),
    "linear": product(linear, 3, like_exp),
    "softmax": Reference(lambda a, axis=-1: np.exp(log_softmax(a, axis)), 1, SUMMED, softmax_scale, like_exp),
    "log_softmax": rounded(log_softmax, lambda result, *_, **__: 1 + np.abs(result), dtype=like_exp),
    "layer_norm": Reference(layer_norm, 3, SUMMED, layer_norm_scale, like_exp, signed_zeros=False),
    "dropout": Reference(dropout, epsilons=1, dtype=like_exp),
    "cross_entropy": rounded(cross_entropy, lambda result, *_: 1 + result, dtype=like_exp),
}
