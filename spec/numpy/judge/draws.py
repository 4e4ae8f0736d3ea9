"""The share of a distribution's draws that should be at most each bound."""

from typing import Any

import numpy as np
from reference import Function, Reference, require
from scipy import special


def exponential(bounds: np.ndarray, scale: float, **_: Any) -> Any:
    require(scale >= 0, "a negative scale")
    return special.gammainc(1, bounds / scale)


def poisson(bounds: np.ndarray, lam: float) -> Any:
    require(lam >= 0, "a negative mean")
    return np.where(bounds < 0, 0, special.pdtr(bounds, lam))


def categorical(_: np.ndarray, logits: np.ndarray) -> Any:
    return special.softmax(logits.astype(np.float64), axis=0).cumsum(axis=0)


def choice(_: np.ndarray, count: int, p: Any = None) -> Any:
    np.random.default_rng(0).choice(count, p=p)
    return np.cumsum(np.full(count, 1 / count) if p is None else p)


def margin(share: np.ndarray, draws: int, *_: Any, **__: Any) -> Any:
    """By Bernstein's inequality, a right sampler strays further less than once in ten million times."""
    return (np.sqrt(34 * draws * np.abs(share * (1 - share))) + 12) / draws / np.finfo(np.float64).eps


def distribution(shares: Function) -> Reference:
    return Reference(lambda _, at, *rest, **options: shares(np.array(at, float), *rest, **options), 0, 1, margin)


REFERENCES = {function.__name__: distribution(function) for function in (exponential, poisson, categorical, choice)}
