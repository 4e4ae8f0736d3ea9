"""SciPy, on NumPy's arrays."""

import numpy as np
import scipy
import scipy.fft
import scipy.ndimage
import scipy.signal
from server import Server

Server(scipy.__version__, {"np": np, "scipy": scipy}).serve()
