"""SciPy, on NumPy's arrays."""

import numpy as np
import scipy
import scipy.fft
import scipy.ndimage
import scipy.signal
from server import Server


def oaconvolve(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    with scipy.fft.set_workers(-1):
        return scipy.signal.oaconvolve(a, b)


Server(scipy.__version__, {"np": np, "scipy": scipy, "oaconvolve": oaconvolve}).serve()
