"""Belay::Linalg. Factors have free signs, so they are compared by the products that define them."""

from typing import Any

import numpy as np
import scipy.linalg
from dtypes import alike, common_dtype
from reference import Function, Reference, magnitudes, require


def linalg_dtype(*operands: Any) -> np.dtype:
    """Departure: NumPy refuses 16-bit floats. Belay computes them in float32, and rounds once."""
    dtypes = [each.dtype for each in alike(*operands)]
    probes = [np.ones((1, 1), np.float32 if dtype == np.float16 else dtype) for dtype in dtypes]
    dtype = np.linalg.solve(probes[0], probes[-1]).dtype
    return common_dtype(*operands) if dtype in (np.float32, np.complex64) else dtype


def routine(function: Function, scale: Function, operands: int = 1, invariants: Function | None = None) -> Reference:
    return Reference(function, operands, 8, scale, linalg_dtype, False, invariants, precise=np.float64)


def refusing_nonfinite(function: Function, read: Function = lambda a, **_: a) -> Function:
    """Departure: NaN or an infinity among the elements that are read raises. NumPy may instead give NaN, or hang."""

    def checked(a: np.ndarray, *others: Any, **options: Any) -> Any:
        require(np.isfinite(read(a, **options)).all(), "not finite")
        return function(a, *others, **options)

    return checked


def triangle(a: np.ndarray, upper: bool = False, uplo: str = "L") -> np.ndarray:
    return np.triu(a) if upper or uplo == "U" else np.tril(a)


def spread_nan(*results: np.ndarray) -> tuple[np.ndarray, ...]:
    """Which elements a NaN reaches depends on the order of elimination, so it only has to reach one."""
    return tuple(np.where(np.isnan(each).any(), np.nan, each) for each in results)


def solving(function: Function) -> Function:
    """Departure: with no right-hand sides there is nothing to compute, so a bad matrix goes unnoticed."""

    def solve(a: np.ndarray, b: np.ndarray, **options: Any) -> np.ndarray:
        return function(a if b.size else np.broadcast_to(np.eye(*a.shape[-2:]), a.shape), b, **options)

    return solve


def eigh(a: np.ndarray, uplo: str = "L") -> Any:
    return np.linalg.eigh(a, uplo)


def lstsq(a: np.ndarray, b: np.ndarray, **options: Any) -> np.ndarray:
    return np.linalg.lstsq(a, b, **options)[0]


def eigvalsh(a: np.ndarray, uplo: str = "L") -> np.ndarray:
    return np.linalg.eigvalsh(a, uplo)


def solve_triangular(a: np.ndarray, b: np.ndarray, **options: Any) -> np.ndarray:
    """Departure: NaN and infinities spread. SciPy cannot take an empty batch, whose shape `solve` gives."""
    like = np.linalg.solve(np.broadcast_to(np.eye(*a.shape[-2:]), a.shape), b) if a.ndim > 1 else np.linalg.inv(a)
    return scipy.linalg.solve_triangular(a, b, check_finite=False, **options) if like.size else like


def matrix_rank(a: np.ndarray, **options: Any) -> np.ndarray:
    """Departure: an empty matrix has rank 0, a vector's rank is an array, and 16-bit floats count as float32."""
    require(a.ndim < 2 or np.isfinite(a).all(), "not finite")
    if a.ndim > 1 and a.size == 0:
        return np.zeros(a.shape[:-2], np.int64)
    return np.asarray(np.linalg.matrix_rank(a.astype(np.float32) if a.dtype == np.float16 else a, **options))


def matrix_power(a: np.ndarray, n: int) -> np.ndarray:
    """Departure: NumPy cannot invert 16-bit floats."""
    return np.linalg.matrix_power(a.astype(np.float32) if a.dtype == np.float16 else a, n).astype(
        a.dtype if a.dtype == np.float16 or n >= 0 else linalg_dtype(a)
    )


def complex_dtype(a: np.ndarray) -> np.dtype:
    """Departure: NumPy's eigenvalues of a real matrix are real if they all happen to be."""
    return np.promote_types(linalg_dtype(a), np.complex64)


def normwise(result: np.ndarray, a: np.ndarray, *_: Any, **__: Any) -> float:
    """Backward stability bounds the error against the result's norm, and lets it grow with the matrix."""
    sums = [np.abs(np.atleast_2d(result)).sum(axis).max(initial=0) for axis in (-1, -2)]
    return np.sqrt(sums[0] * sums[1] * max(a.shape[-2:]))


def determinant_scale(result: np.ndarray, a: np.ndarray) -> np.ndarray:
    """NumPy's own is the exponential of a sum of logarithms."""
    return np.abs(result) * (a.shape[-1] + magnitudes(np.log(np.abs(result))))


def slogdet_scale(result: np.ndarray, a: np.ndarray) -> np.ndarray:
    return a.shape[-1] + np.abs(result)


def slogdet_invariants(sign: np.ndarray, logarithm: np.ndarray) -> tuple[np.ndarray, ...]:
    """Departure: the sign that goes with NaN is NaN."""
    return np.where(np.isnan(logarithm), np.nan, sign), logarithm


def kept_values(a: np.ndarray) -> np.ndarray:
    values = np.linalg.svdvals(np.nan_to_num(a, posinf=0, neginf=0))
    return values[values > 1e-4 * values.max(initial=0)]


def pinv_scale(result: np.ndarray, a: np.ndarray, *_: Any) -> float:
    """NumPy's own can be nearly 40 epsilons off, even for a small matrix that is well conditioned."""
    kept = kept_values(a)
    return 4 * normwise(result, a) * kept.max() / kept.min() if kept.size else 0


def lstsq_scale(result: np.ndarray, a: np.ndarray, b: np.ndarray, **_: Any) -> float:
    """The part of `b` that no solution reaches is rounded too, and magnified by the least singular value."""
    kept = kept_values(a)
    return (normwise(result, a) + normwise(b, a) / kept[-1]) * kept[0] / kept[-1] if kept.size else 0


def qr_invariants(*factors: np.ndarray) -> tuple[np.ndarray, ...]:
    *q, r = factors
    return spread_nan(np.tril(r, -1), r.mT.conj() @ r, *(product for each in q for product in (each @ r, each.mT.conj() @ each)))


def svd_invariants(*factors: np.ndarray) -> tuple[np.ndarray, ...]:
    if len(factors) == 1:
        return factors
    u, values, vt = factors
    count = values.shape[-1]
    return values, u[..., :count] * values[..., None, :] @ vt[..., :count, :], u.mT.conj() @ u, vt @ vt.mT.conj()


def eigh_invariants(values: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, ...]:
    return values, vectors * values[..., None, :] @ vectors.mT.conj(), vectors.mT.conj() @ vectors


def eig_invariants(values: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, ...]:
    return vectors * values[..., None, :] @ np.linalg.inv(vectors), np.linalg.norm(vectors, axis=-2)


def power_sums(values: np.ndarray) -> tuple[np.ndarray]:
    """The traces of a matrix's first powers are well conditioned, though its eigenvalues need not be."""
    return ((values[..., None] ** np.arange(1, 5)).sum(-2),)


def power_sums_scale(_: Any, a: np.ndarray) -> np.ndarray:
    return a.shape[-1] * np.arange(1, 5) * np.linalg.norm(a, axis=(-2, -1))[..., None] ** np.arange(1, 5)


def norm_scale(result: np.ndarray, a: np.ndarray, order: Any, **options: Any) -> np.ndarray:
    """A small singular value is only as accurate as the largest. A root magnifies the rounding of its exponent."""
    if order in ("nuc", 2, -2) and (a.ndim if options["axis"] is None else np.size(options["axis"])) == 2:
        return np.linalg.norm(a, "nuc", **options)
    return result * (1 + magnitudes(np.log(result)))


REFERENCES = {
    "solve": routine(solving(np.linalg.solve), normwise, 2, spread_nan),
    "inv": routine(np.linalg.inv, normwise, invariants=spread_nan),
    "det": routine(np.linalg.det, determinant_scale),
    "slogdet": routine(np.linalg.slogdet, slogdet_scale, invariants=slogdet_invariants),
    "solve_triangular": routine(solve_triangular, normwise, 2, spread_nan),
    "pinv": routine(refusing_nonfinite(np.linalg.pinv), pinv_scale),
    "matrix_rank": Reference(matrix_rank),
    "matrix_power": Reference(matrix_power, 1, 8, lambda result, a, n: abs(n) * normwise(result, a), precise=np.float64, signed_zeros=False),
    "eigvalsh": routine(refusing_nonfinite(eigvalsh, triangle), normwise),
    # The invariant inverts the vectors, which adds to the errors of both sides.
    "eig": Reference(np.linalg.eig, 1, 16, normwise, complex_dtype, False, eig_invariants, np.float64),
    "eigvals": Reference(np.linalg.eigvals, 1, 8, power_sums_scale, complex_dtype, False, power_sums, np.float64),
    "cholesky": routine(refusing_nonfinite(np.linalg.cholesky, triangle), normwise),
    "qr": routine(np.linalg.qr, normwise, invariants=qr_invariants),
    "svd": routine(refusing_nonfinite(np.linalg.svd), normwise, invariants=svd_invariants),
    "eigh": routine(refusing_nonfinite(eigh, triangle), normwise, invariants=eigh_invariants),
    "lstsq": routine(solving(refusing_nonfinite(lstsq)), lstsq_scale, 2),
    "norm": Reference(np.linalg.norm, 1, 8, norm_scale, linalg_dtype, precise=np.float64),
}
