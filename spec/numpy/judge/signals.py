"""Belay::FFT beside NumPy, and Belay::Signal beside SciPy. Each reference computes in float64 and rounds its result."""

from typing import Any

import numpy as np
from dtypes import alike, cast, common_dtype, epsilon_of
from reductions import product
from reference import Function, Reference, require
from scipy import signal


def wide(a: Any) -> np.ndarray:
    return np.asarray(a, np.complex128 if np.iscomplexobj(a) else np.float64)


def largest(a: Any) -> float:
    return float(np.abs(wide(a)).max(initial=0))


def near(function: Function, epsilons: float, size: Function = lambda result, *_, **__: largest(result)) -> Reference:
    """The margin is relative to `size`. A 16-bit result may also have rounded the other way."""

    def scale(result: np.ndarray, *arguments: Any, **options: Any) -> Any:
        rounding = epsilon_of(result.dtype) / np.finfo(np.float32).eps / epsilons
        return size(result, *arguments, **options) + np.abs(wide(result)) * rounding

    return Reference(function, 0, epsilons, scale, signed_zeros=False)


def fourier(name: str) -> Reference:
    function = getattr(np.fft, name)

    def transform(a: np.ndarray, **options: Any) -> np.ndarray:
        require(a.ndim, "no axis")
        dtype = function(a, **options).dtype
        return cast(function(wide(a), **options), a.dtype if dtype == a.dtype else dtype)

    def size(result: np.ndarray, a: np.ndarray, **options: Any) -> float:
        """A result can be small only because a part of the input was cut off or ignored."""
        return largest(result) + largest(function(np.abs(wide(a)), **options))

    return near(transform, 8, size)


def filtering(function: Function) -> Function:
    """Departure: Arrays of coefficients are weak, the state is always wide, and `zi` does not change the dtype."""

    def run(*operands: Any, **options: Any) -> Any:
        dtype = common_dtype(*operands)
        dtype = dtype if dtype.kind in "fc" else np.dtype(np.float64)
        result = function(*map(wide, operands), **options)
        return (cast(result[0], dtype), result[1]) if "zi" in options else cast(result, dtype)

    return run


def filter_size(result: np.ndarray, *operands: Any, zi: Any = 0, **_: Any) -> float:
    return largest(result) + largest(operands[-1]) + largest(zi)


def spectral(function: Function) -> Reference:
    def run(x: np.ndarray, **options: Any) -> tuple[np.ndarray, ...]:
        *axes, result = function(wide(x), **options)
        dtype = np.result_type(x.dtype, np.complex64)
        return *axes, result.astype(dtype if np.iscomplexobj(result) else np.finfo(dtype).dtype)

    def size(result: np.ndarray, x: np.ndarray, **options: Any) -> float:
        """The margin counts the epsilons of the frequencies. A trend that is taken off leaves its roundings."""
        untouched = function(np.abs(wide(x)), **options | {"detrend": False})[-1]
        return (largest(result) + largest(untouched)) * epsilon_of(result.dtype) / np.finfo(np.float64).eps

    return near(run, 16, size)


def named(window: Any) -> Any:
    return tuple(window) if isinstance(window, list) else window


def frequencies(function: Function) -> Reference:
    def run(n: int, **options: Any) -> np.ndarray:
        require(n > 0, "no samples")
        return function(n, **options)

    return Reference(run, 0)


def window(name: Any, n: int, **options: Any) -> np.ndarray:
    return signal.get_window(named(name), n, **options)


def firwin_size(result: np.ndarray, *arguments: Any, **options: Any) -> float:
    """Scaling a narrow band up scales its roundings too."""
    return max(1, largest(result) / largest(signal.firwin(*arguments, **options | {"scale": False})))


TRANSFORMS = "fft ifft rfft irfft fft2 ifft2 fftn ifftn rfftn irfftn"

REFERENCES = {
    **{name: fourier(name) for name in TRANSFORMS.split()},
    **{name: frequencies(getattr(np.fft, name)) for name in ("fftfreq", "rfftfreq")},
    **{name: Reference(getattr(np.fft, name)) for name in ("fftshift", "ifftshift")},
    "correlate": product(lambda a, b, **options: np.correlate(*map(np.atleast_1d, alike(a, b)), **options)),
    "lfilter": near(filtering(signal.lfilter), 16, filter_size),
    "sosfilt": near(filtering(signal.sosfilt), 16, filter_size),
    "butter": near(signal.butter, 256),
    "firwin": near(signal.firwin, 64, firwin_size),
    "window": near(window, 32, lambda *_, **__: 1),
    "stft": spectral(signal.stft),
    "welch": spectral(signal.welch),
}
