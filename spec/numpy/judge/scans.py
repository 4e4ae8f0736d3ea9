"""Scans, windows and covariances. Each window is computed on its own, as the definitions have it."""

from typing import Any

import numpy as np
from dtypes import cast, is_bfloat16, like_mean
from numpy.lib.stride_tricks import sliding_window_view
from reductions import deviation_scale, totalling, variance_scale
from reference import Function, Reference, magnitudes, require


def accumulating(ufunc: np.ufunc) -> Function:
    """Takes an axis as `cumsum` does."""

    def accumulate(a: np.ndarray, axis: int | None = None) -> np.ndarray:
        return ufunc.accumulate(a.ravel(), 0) if axis is None else ufunc.accumulate(np.atleast_1d(a), axis)

    return accumulate


def cumulative(function: Function, scale: Function | None = None) -> Reference:
    def terms(a: np.ndarray, **options: Any) -> np.ndarray:
        return np.cumsum(np.ones_like(a), **options)

    return Reference(totalling(function), 1, 1, scale, signed_zeros=function is np.cumprod, roundings=terms)


def diff(a: np.ndarray, order: int = 1, axis: int = -1) -> np.ndarray:
    """Each pass rounds, as it does in NumPy's own dtypes."""
    if is_bfloat16(a.dtype) and order > 1:
        return diff(cast(np.diff(a, 1, axis), a.dtype), order - 1, axis)
    return np.diff(a, order, axis)


def rolling(statistic: Function) -> Function:
    def roll(a: np.ndarray, width: int, axis: int = 0, **options: Any) -> np.ndarray:
        require(width >= 1, "an empty window")
        lanes = np.moveaxis(a, axis, 0)
        result = np.full(lanes.shape, np.nan, a.dtype)
        if width <= len(lanes):
            result[width - 1 :] = statistic(sliding_window_view(lanes, width, 0), axis=-1, **options)
        return np.moveaxis(result, 0, axis)

    return roll


def rolled(statistic: Function, scale: Function) -> Reference:
    """A window's margin depends on its own elements alone."""

    def margin(windows: np.ndarray, **options: Any) -> np.ndarray:
        return scale(statistic(windows, **options), windows, **options)

    return Reference(
        rolling(statistic),
        epsilons=2,
        scale=lambda _, *arguments, **options: rolling(margin)(*arguments, **options),
        dtype=like_mean,
        signed_zeros=False,
        roundings=lambda _, width, **__: width,
    )


def ewm_mean(a: np.ndarray, alpha: float, axis: int = 0, skipna: bool = True) -> np.ndarray:
    """In more digits than pandas has. "ewm_mean.pandas" is the same from pandas itself."""
    require(0 < alpha <= 1, "alpha is out of range")
    result = np.where(np.isfinite(a), a, np.nan) if skipna else a.copy()
    lanes = np.moveaxis(result, axis, 0)
    weight = np.full(lanes.shape[1:], 1 - alpha, a.dtype)
    is_plain = not skipna or np.isfinite(a).all()
    for at in range(1, len(lanes)):
        last, value = lanes[at - 1], lanes[at].copy()
        if is_plain:
            lanes[at] = alpha * value + (1 - alpha) * last
            continue
        joined = np.where(np.isnan(last), value, (alpha * value + weight * last) / (alpha + weight))
        lanes[at] = np.where(np.isnan(value), last, joined)
        weight = np.where(np.isnan(value), weight, 1) * (1 - alpha)
    return result


def ewm_scale(_: np.ndarray, a: np.ndarray, **options: Any) -> np.ndarray:
    return ewm_mean(np.abs(a), **options)


def ewm_roundings(_: np.ndarray, alpha: float, **__: Any) -> float:
    """Each step's roundings linger for about 1 / alpha steps."""
    return 4 / alpha


def pairwise(function: Function) -> Function:
    """Departure: both tables are read alike. NumPy ignores `y` if the first is empty, and turns no `y` of one row."""

    def compute(*tables: np.ndarray, rowvar: bool = True, dtype: Any = None, **options: Any) -> Any:
        if all(table.ndim != 2 or table.shape[0] > 1 and table.size for table in tables):
            return function(*tables, rowvar=rowvar, dtype=dtype, **options)
        joined = np.vstack([table if rowvar else table.T for table in tables])
        return function(joined, dtype=dtype, **options).astype(dtype or np.result_type(*tables, np.float64))

    return compute


def corrcoef_scale(_: np.ndarray, table: np.ndarray, *__: Any, rowvar: bool = True, **___: Any) -> float:
    """The roundings of a matrix product's sums make a random walk."""
    return np.sqrt(np.atleast_1d(table).shape[-1 if rowvar else 0])


def cov_scale(result: np.ndarray, *tables: np.ndarray, **options: Any) -> np.ndarray:
    """By Cauchy and Schwarz, this bounds the terms' magnitudes. A rounded mean adds only its error's square."""
    largest = max(magnitudes(table).max(initial=0) for table in tables)
    deviations = np.sqrt(np.diagonal(np.atleast_2d(result)) + np.finfo(np.float32).eps * largest**2)
    return np.outer(deviations, deviations).reshape(result.shape) * corrcoef_scale(result, *tables, **options)


REFERENCES = {
    "cumsum": cumulative(np.cumsum, lambda _, a, **options: np.cumsum(magnitudes(a), **options)),
    "cumprod": cumulative(np.cumprod),
    "cummax": Reference(accumulating(np.maximum), signed_zeros=False),
    "cummin": Reference(accumulating(np.minimum), signed_zeros=False),
    "diff": Reference(diff),
    "rolling_sum": rolled(np.sum, lambda _, windows, axis: magnitudes(windows).sum(axis)),
    "rolling_mean": rolled(np.mean, lambda _, windows, axis: magnitudes(windows).mean(axis)),
    "rolling_var": rolled(np.var, variance_scale),
    "rolling_std": rolled(np.std, deviation_scale),
    "rolling_min": Reference(rolling(np.min), dtype=like_mean, signed_zeros=False),
    "rolling_max": Reference(rolling(np.max), dtype=like_mean, signed_zeros=False),
    "ewm_mean": Reference(ewm_mean, 1, 1, ewm_scale, like_mean, signed_zeros=False, roundings=ewm_roundings),
    "sliding_window": Reference(lambda a, width, axis=0: sliding_window_view(a, width, axis)),
    "cov": Reference(pairwise(np.cov), 2, 4, cov_scale, signed_zeros=False),
    "corrcoef": Reference(pairwise(np.corrcoef), 2, 4, corrcoef_scale, signed_zeros=False),
}
