"""Writes coefficients.rs: `python fit.py > coefficients.rs && cargo fmt`. Needs mpmath."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from mpmath import mp  # type: ignore[import-untyped]

mp.dps = 80
GRID_POINTS = 1200
Real = Any
Function = Callable[[Real], Real]


@dataclass
class Fit:
    """A polynomial P that approximates `target`; `weight` turns its error into the formula's relative error."""

    name: str
    formula: str
    target: Function
    weight: Function
    single: tuple[int, float, float]  # terms, and the ends of the interval
    double: tuple[int, float, float]


def errors(coefficients: list[Real], samples: list[tuple[Real, Real, Real]]) -> list[Real]:
    return [(mp.polyval(coefficients[::-1], x) - y) * weight for x, y, weight in samples]


def remez(terms: int, samples: list[tuple[Real, Real, Real]]) -> list[Real]:
    """The weighted minimax polynomial over the samples, lowest power first."""
    reference = [(3 * i + 1) * len(samples) // (3 * terms + 3) for i in range(terms + 1)]
    for _ in range(60):
        points = [samples[i] for i in reference]
        rows = [[x**k for k in range(terms)] + [(-1) ** i / weight] for i, (x, _, weight) in enumerate(points)]
        coefficients = list(mp.lu_solve(rows, [y for _, y, _ in points]))[:terms]
        runs = groupby(enumerate(errors(coefficients, samples)), key=lambda point: point[1] > 0)
        peaks = [max((abs(error), i) for i, error in run) for _, run in runs]
        while len(peaks) > terms + 1:
            peaks.pop(0 if peaks[0] < peaks[-1] else -1)
        if [i for _, i in peaks] == reference:
            return coefficients
        reference = [i for _, i in peaks]
    raise ArithmeticError("the exchange did not settle")


def single_literal(value: Real) -> tuple[float, str]:
    bits = struct.pack("f", value)
    candidates = (f"{struct.unpack('f', bits)[0]:.{digits}e}" for digits in range(9))
    return struct.unpack("f", bits)[0], next(text for text in candidates if struct.pack("f", float(text)) == bits)


def double_literal(value: Real) -> tuple[float, str]:
    return float(value), repr(float(value))


def solve(fit: Fit, terms: int, low: float, high: float, literal: Callable[[Real], tuple[float, str]]) -> list[str]:
    """The interval and error in words, and the coefficients as Rust."""
    grid = [low + (high - low) * mp.sinpi(mp.mpf(i + 0.5) / GRID_POINTS / 2) ** 2 for i in range(GRID_POINTS)]
    samples = [(x, fit.target(x), abs(fit.weight(x))) for x in grid]
    rounded = [literal(coefficient) for coefficient in remez(terms, samples)]
    worst = max(map(abs, errors([value for value, _ in rounded], samples)))
    return [f"[{low}, {high}], error 2^{float(mp.log(worst, 2)):.1f}", ", ".join(text for _, text in rounded)]


def odd(name: str, f: Function, single: tuple[int, float], double: tuple[int, float]) -> Fit:
    return Fit(
        name.upper(),
        f"{name}(x) = x + x³ P(x²)",
        lambda z: (f(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / f(mp.sqrt(z)),
        (single[0], 0, single[1]),
        (double[0], 0, double[1]),
    )


def even(name: str, f: Function, single: tuple[int, float], double: tuple[int, float]) -> Fit:
    return Fit(
        name.upper(),
        f"{name}(x) = 1 + x² P(x²)",
        lambda z: (f(mp.sqrt(z)) - 1) / z,
        lambda z: z / f(mp.sqrt(z)),
        (single[0], 0, single[1]),
        (double[0], 0, double[1]),
    )


def log_series(z: Real) -> Real:
    """(2 atanh(s / 2) - s) / s³, where z is s²."""
    return (2 * mp.atanh(mp.sqrt(z) / 2) / mp.sqrt(z) - 1) / z


def normal_tail(z: Real) -> Real:
    """(x + 4) e^(x² / 2) Φ(-x), where z is x / (x + 4) - 1 / 2."""
    x = 4 * (0.5 + z) / (0.5 - z)
    return (x + 4) * mp.exp(x * x / 2) * mp.ncdf(-x)


FITS = [
    Fit(
        "EXPM1",
        "e^x - 1 = x + x² P(x)",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: x**2 / mp.expm1(x),
        (5, -0.3467, 0.3467),
        (10, -0.3467, 0.3467),
    ),
    odd("sinh", mp.sinh, (3, 0.1202), (5, 0.1202)),
    even("cosh", mp.cosh, (3, 0.1202), (5, 0.1202)),
    Fit(
        "ERF",
        "erf(x) = 1 - e^(-x - x P(x))",
        lambda x: -mp.log(mp.erfc(x)) / x - 1,
        # The second term keeps the fit sane where erf has all but reached 1.
        lambda x: x * mp.erfc(x) / mp.erf(x) + x * mp.exp(-x * x) * x**4 / 64,
        (9, 0, 4),
        (24, 0, 6),
    ),
    Fit(
        "NORMAL_TAIL",
        "Φ(-x) = e^(-x² / 2) P(x / (x + 4) - 1 / 2) / (x + 4)",
        normal_tail,
        lambda z: 1 / normal_tail(z),
        (10, -0.5, 0.285),
        (23, -0.5, 0.407),
    ),
    Fit(
        "LOG1P",
        "log(1 + x) = x + x² P(x)",
        lambda x: (mp.log1p(x) - x) / x**2,
        lambda x: x**2 / mp.log1p(x),
        (8, -0.2929, 0.4143),
        (0, 0, 0),
    ),
    Fit("LOG_RATIO", "log((2 + x) / (2 - x)) = x + x³ P(x²)", log_series, lambda z: z, (0, 0, 0), (7, 0, 0.1178)),
    Fit(
        "LOG_RATIO_TAIL",
        "log((2 + x) / (2 - x)) = x + x³ / 12 + x⁵ P(x²)",
        lambda z: (log_series(z) - mp.mpf(1) / 12) / z,
        lambda z: z * z,
        (3, 0, 0.1178),
        (7, 0, 0.1178),
    ),
    odd("sin", mp.sin, (3, 0.69), (6, 0.617)),
    even("cos", mp.cos, (4, 0.69), (7, 0.617)),
    odd("asin", mp.asin, (5, 0.25), (12, 0.25)),
    odd("atan", mp.atan, (8, 1), (20, 1)),
]


def main() -> None:
    print("//! Minimax polynomials, lowest power first. Written by fit.py: edit that instead.")
    print("//! Each interval is that of P's argument. Each error is the formula's largest relative one, with the")
    print("//! coefficients as rounded here and exact arithmetic.\n")
    print("use super::float::Polynomial;")
    for fit in FITS:
        print(f"\n/// {fit.formula}")
        lists = []
        widths = ("f32", fit.single, single_literal), ("f64", fit.double, double_literal)
        for name, (terms, low, high), literal in widths:
            summary, coefficients = solve(fit, terms, low, high, literal) if terms else ("unused", "")
            print(f"/// - {name}: {summary}")
            lists.append(coefficients)
        print(f"pub const {fit.name}: Polynomial<{fit.single[0]}, {fit.double[0]}> =")
        print(f"    Polynomial {{ single: [{lists[0]}], double: [{lists[1]}] }};")


if __name__ == "__main__":
    main()
