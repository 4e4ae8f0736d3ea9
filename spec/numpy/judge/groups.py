"""Sets, counts, groups and gaps. Groups, fills and weighted variances are pandas's."""

from typing import Any

import numpy as np
import pandas as pd
from dtypes import like_mean
from numpy.lib.stride_tricks import sliding_window_view
from reductions import largest, quantile, rounded, taking_empty
from reference import Function, Reference, magnitudes, require


def numbers_in(lanes: np.ndarray) -> np.ndarray:
    return (~np.isnan(lanes)).sum(-1)


def as_table(a: np.ndarray, axis: int = 0) -> pd.DataFrame:
    """A column for each lane."""
    lanes = np.moveaxis(a, axis, 0)
    return pd.DataFrame(lanes.reshape(len(lanes), int(np.prod(lanes.shape[1:]))).astype(np.float64))


def by_pandas(a: np.ndarray, axis: int, compute: Function) -> np.ndarray:
    lanes = np.moveaxis(a, axis, 0)
    return np.moveaxis(compute(as_table(a, axis)).to_numpy().reshape(lanes.shape), 0, axis) if a.size else a


def isin(a: np.ndarray, others: np.ndarray, invert: bool = False) -> np.ndarray:
    """Departure: integers are always compared exactly. NumPy may round a uint64 and an int64 to floats."""
    if a.dtype.kind in "iu" and others.dtype.kind in "iu":
        a, others = a.astype(object), others.astype(object)
    # Integers that round to one float would be taken for a match of each other.
    return np.isin(a.astype(np.result_type(a, others)), others, invert=invert)


def bincount(a: np.ndarray, **options: Any) -> np.ndarray:
    """Departure: weights give floats even if there are none."""
    return np.bincount(a, **options).astype(np.float64 if "weights" in options else np.int64)


def histogram(a: np.ndarray, **options: Any) -> tuple[np.ndarray, np.ndarray]:
    """By its edges, since NumPy's quick way with equal bins can disagree with them in float32."""
    edges = np.histogram_bin_edges(a, options.pop("bins", 10), options.pop("range", None))
    return np.histogram(a, edges, **options)


def group_reduce(values: np.ndarray, ids: np.ndarray, op: str, count: int, **options: Any) -> np.ndarray:
    """Departures: a result's dtype does not depend on the data, and an infinity is added as in `sum`."""
    require(ids.shape == values.shape[:1] and (ids < count).all(), "wrong ids")
    table = as_table(values)
    result = table.groupby(ids.astype(np.int64)).agg(op, **options)
    if op in ("sum", "mean"):
        infinities = table.where(np.isinf(table), 0).groupby(ids.astype(np.int64))
        signs = infinities.max() + infinities.min()
        result = result.where(signs == 0, signs)
    result = result.reindex(range(count), fill_value=0 if op in ("sum", "count") else np.nan)
    dtype = np.int64 if op == "count" else values.sum().dtype if op == "sum" else like_mean(values)
    return result.to_numpy().reshape(count, *values.shape[1:]).astype(dtype)


def group_scale(result: np.ndarray, values: np.ndarray, ids: np.ndarray, op: str, count: int, **_: Any) -> Any:
    size = group_reduce(magnitudes(values), ids, "sum" if op == "sum" else "max", count)
    return {"var": result + np.sqrt(result) * size, "std": result + size, "sum": size, "mean": size}.get(op, 0)


def filling(name: str) -> Reference:
    def fill(a: np.ndarray, axis: int = 0, limit: int | None = None) -> np.ndarray:
        require(limit != 0, "no limit")
        if not a.size:
            return by_pandas(a, axis, np.copy)
        # pandas fills positions, since it takes no complex numbers here.
        places = np.indices(a.shape)[axis]
        sources = by_pandas(np.where(np.isnan(a), np.nan, places), axis, lambda it: getattr(it, name)(limit=limit))
        return np.take_along_axis(a, np.where(np.isnan(sources), places, sources).astype(np.intp), axis)

    return Reference(fill)


def interp(x: np.ndarray, xp: np.ndarray, fp: np.ndarray, **options: Any) -> np.ndarray:
    """Departure: NaN gives NaN even with one point."""
    require(xp.size, "no points")
    x = x.astype(np.float64)
    return np.where(np.isnan(x), x, np.interp(x, xp, fp, **options))


def nanquantile(a: np.ndarray, fractions: Any, axis: Any = None, keepdims: bool = False) -> np.ndarray:
    axes = np.lib.array_utils.normalize_axis_tuple(range(a.ndim) if axis is None else axis, a.ndim)
    kept = [length for at, length in enumerate(a.shape) if at not in axes]
    lanes = np.moveaxis(a, axes, range(-len(axes), 0)).reshape(int(np.prod(kept)), -1)
    results = [quantile(lane[~np.isnan(lane)] if numbers_in(lane) else lane, fractions) for lane in lanes]
    return np.stack(results, -1).reshape(np.shape(fractions) + np.sum(a, axes, keepdims=keepdims).shape)


def percentile(a: np.ndarray, percents: Any, **options: Any) -> np.ndarray:
    return quantile(a, np.divide(percents, 100), **options)


def nanarg(function: Function, extreme: Function) -> Reference:
    """Departure: it is never the position of a NaN, as NumPy's can be beside an infinity."""

    def find(a: np.ndarray, axis: int | None = None, **options: Any) -> Any:
        function(a, axis, **options)
        return np.argmax(a == extreme(a, axis, keepdims=True), axis, **options)

    return Reference(find)


def ewm_mean(a: np.ndarray, alpha: float, axis: int) -> np.ndarray:
    return by_pandas(a, axis, lambda table: table.ewm(alpha=alpha, adjust=False).mean())


def ewm_var(a: np.ndarray, alpha: float, axis: int = 0, skipna: bool = True, bias: bool = False) -> np.ndarray:
    require(0 < alpha <= 1, "alpha is out of range")
    result = by_pandas(a, axis, lambda table: table.ewm(alpha=alpha, adjust=False).var(bias=bias))
    return result if skipna else np.where(np.logical_and.accumulate(np.isfinite(a), axis), result, np.nan)


def ewm_var_scale(_: np.ndarray, a: np.ndarray, axis: int = 0, **__: Any) -> np.ndarray:
    return largest(None, a, axis=axis, keepdims=True) ** 2


def roll(function: Function, a: np.ndarray, width: int, fewest: int, axis: int = 0, **options: Any) -> np.ndarray:
    """pandas's windows, but each is computed on its own, and an infinity is a value."""
    periods = options.pop("min_periods", width)
    require(width >= 1 and periods <= width, "a wrong window")
    lanes = np.moveaxis(a, axis, 0)
    padded = np.concatenate([np.full((width, *lanes.shape[1:]), np.nan), lanes])
    windows = sliding_window_view(padded, width, 0)[1:]
    result = np.where(numbers_in(windows) >= max(periods, fewest), function(windows, axis=-1, **options), np.nan)
    return np.moveaxis(result, 0, axis)


def window_quantile(windows: np.ndarray, q: float = 0.5, axis: int = -1) -> np.ndarray:
    """NumPy's `nanquantile` takes the windows one by one, which is slow."""
    ordered, place = np.sort(windows, axis), q * np.maximum(numbers_in(windows)[..., None] - 1, 0)
    low, high = (np.take_along_axis(ordered, at(place).astype(int), axis) for at in (np.floor, np.ceil))
    return np.where(place % 1 == 0, low, low * (1 - place % 1) + high * (place % 1))[..., 0]


def spreading(function: Function) -> Function:
    """`nanvar` would pass over the NaN that an infinity leaves."""
    return lambda a, axis, **options: np.where(np.isinf(a).any(axis), np.nan, function(a, axis, **options))


WINDOWED: dict[str, Function] = {
    "sum": np.nansum,
    "mean": np.nanmean,
    "var": spreading(np.nanvar),
    "std": spreading(np.nanstd),
    "min": np.nanmin,
    "max": np.nanmax,
    "median": window_quantile,
    "quantile": window_quantile,
}


def rolling(a: np.ndarray, width: int, statistic: str, **options: Any) -> np.ndarray:
    return roll(WINDOWED[statistic], a, width, int(statistic != "sum"), **options)


def rolling_scale(result: np.ndarray, a: np.ndarray, width: int, statistic: str, **options: Any) -> Any:
    """A window's margin depends on its own elements alone."""
    size = roll(lambda windows, **named: largest(None, windows, **named), a, width, 0, **options)
    variance = result + np.sqrt(result) * size + np.finfo(np.float32).eps * size**2
    return {"sum": width * size, "var": variance, "std": result + size, "min": 0, "max": 0}.get(statistic, size)


ROLLING = Reference(rolling, 1, 2, rolling_scale, like_mean, False, roundings=lambda _, width, *__, **___: width)

REFERENCES = {
    "unique": Reference(np.unique, signed_zeros=False),
    "isin": Reference(isin),
    "flatnonzero": Reference(np.flatnonzero),
    "lexsort": Reference(np.lexsort, operands=0),
    "unravel_index": Reference(np.unravel_index),
    "bincount": Reference(bincount, signed_zeros=False),
    "histogram": Reference(histogram, signed_zeros=False),
    "digitize": Reference(np.digitize),
    "group_reduce": Reference(group_reduce, 1, 8, group_scale, signed_zeros=False, precise=float),
    "ffill": filling("ffill"),
    "bfill": filling("bfill"),
    "interp": Reference(
        interp, 3, 4, lambda _, __, ___, fp, **____: largest(None, fp), signed_zeros=False, precise=float
    ),
    "nanquantile": rounded(taking_empty(nanquantile), largest, 2, like_mean),
    "percentile": rounded(taking_empty(percentile), largest, 2, like_mean),
    "nanargmin": nanarg(np.nanargmin, np.nanmin),
    "nanargmax": nanarg(np.nanargmax, np.nanmax),
    "average": rounded(np.average, lambda result, a, **options: np.abs(result) + largest(None, a, **options)),
    "ewm_mean.pandas": rounded(
        ewm_mean, lambda _, a, axis, **__: largest(None, a, axis=axis, keepdims=True), 32, like_mean
    ),
    "ewm_var": Reference(ewm_var, 1, 64, ewm_var_scale, like_mean, signed_zeros=False),
    "rolling moments": ROLLING,
    "rolling ranks": ROLLING,
}
