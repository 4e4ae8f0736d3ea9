"""numexpr, which by itself would leave some cores of a large machine unused."""

import os

import numexpr
import numpy as np
from server import Server

numexpr.set_num_threads(min(len(os.sched_getaffinity(0)), numexpr.MAX_THREADS))
Server(numexpr.__version__, {"evaluate": numexpr.evaluate, "half": np.float32(0.5)}).serve()
