"""NumPy, with the functions that it lacks written to make few temporaries."""

from timeit import repeat

import numpy as np
from programs import Source
from scipy.special import erf
from server import Server


def softmax(a: np.ndarray) -> np.ndarray:
    result = a - a.max(-1, keepdims=True)
    np.exp(result, out=result)
    result /= result.sum(-1, keepdims=True)
    return result


def layer_norm(a: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    result = a - a.mean(-1, keepdims=True)
    result /= np.sqrt(np.vecdot(result, result) / a.shape[-1] + 1e-5)[..., None]
    result *= weight
    result += bias
    return result


def topk(a: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    chosen = a.argpartition(-k)[-k:]
    indices = chosen[a[chosen].argsort()[::-1]]
    return a[indices], indices


def gains_from_optimize(subscripts: str, *operands: np.ndarray) -> bool:
    def seconds(optimize: bool) -> float:
        return min(repeat(lambda: np.einsum(subscripts, *operands, optimize=optimize), number=1, repeat=3))

    return seconds(True) < seconds(False)


programs = Source(np, erf, lambda x: 1 / (1 + np.exp(-x)), lambda x: 1 / np.sqrt(x)).staged()
names = {"np": np, "softmax": softmax, "layer_norm": layer_norm, "topk": topk, "programs": programs}
Server(np.__version__, names | {"gains_from_optimize": gains_from_optimize}).serve()
