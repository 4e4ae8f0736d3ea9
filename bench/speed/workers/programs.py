"""The whole programs, for any library that spells things as NumPy does. programs.rb is its twin."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

Function = Callable[..., Any]


def assign(rows: Any, index: int, row: Any) -> Any:
    rows[index] = row
    return rows


@dataclass
class Ring:
    update: Function
    rows: Any

    def step(self, index: int, row: Any) -> Any:
        self.rows, scores = self.update(self.rows, index, row)
        return scores


@dataclass
class Source:
    """`xp` is the library's namespace, and the rest are what those differ in."""

    xp: Any
    erf: Function
    sigmoid: Function
    rsqrt: Function
    put: Function = assign

    def add(self, a: Any, b: Any) -> Any:
        return a + b

    def chain(self, a: Any, b: Any, c: Any) -> Any:
        return self.xp.tanh(a * b + c) * 0.5 + a

    def nearest(self, x: Any, c: Any) -> Any:
        return self.xp.amin(self.xp.square(x[:, None, :] - c[None, :, :]).sum(2), 1)

    def stencil(self, a: Any) -> Any:
        return (a[1:-1, 1:-1] + a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]) * 0.2

    def luminance(self, a: Any) -> Any:
        return (a[:, :, 0] * 0.2126 + a[:, :, 1] * 0.7152 + a[:, :, 2] * 0.0722) ** 0.45

    def density(self, x: Any, samples: Any) -> Any:
        return self.xp.exp(self.xp.square((x[:, None] - samples) / 0.3) * -0.5).mean(1)

    def logistic_loss(self, z: Any, y: Any) -> Any:
        return (self.xp.clip(z, 0, None) - z * y + self.xp.log1p(self.xp.exp(-abs(z)))).mean()

    def gated_norm(self, x: Any, gate: Any, w: Any) -> Any:
        return x * self.rsqrt(self.xp.square(x).mean(1)[:, None] + 1e-5) * w * (gate * self.sigmoid(gate))

    def black_scholes(self, spot: Any, strike: Any, years: Any) -> Any:
        spread = self.xp.sqrt(years) * 0.3
        above = (self.xp.log(spot / strike) + years * 0.065) / spread
        return spot * self._normal(above) - strike * self.xp.exp(years * -0.02) * self._normal(above - spread)

    def haversine(self, lat: Any, lon: Any, other_lat: Any, other_lon: Any) -> Any:
        xp = self.xp
        along = xp.square(xp.sin((other_lat - lat) * 0.25))
        across = xp.cos(lat * 0.5) * xp.cos(other_lat * 0.5) * xp.square(xp.sin((other_lon - lon) * 0.25))
        return xp.asin(xp.sqrt(along + across)) * 12_742

    def predator_prey(self, x: Any, y: Any) -> Any:
        for _ in range(10):
            x, y = x + x * (1.1 - y * 0.4) * 0.01, y + y * (x * 0.1 - 0.4) * 0.01
        return x + y

    def gravity(self, x: Any, y: Any, z: Any, mass: Any) -> Any:
        dx, dy, dz = (along - along[:, None] for along in (x, y, z))
        inverse = self.rsqrt(dx * dx + dy * dy + dz * dz + 0.01)
        return (dx * mass * inverse * inverse * inverse).sum(1)

    def gru(self, inputs: Any, h: Any, w: Any, u: Any, bias: Any) -> Any:
        for step in range(len(inputs)):
            given, kept = inputs[step] @ w + bias, h @ u * 0.02
            reset = self.sigmoid(given[:, :64] + kept[:, :64])
            update = self.sigmoid(given[:, 64:128] + kept[:, 64:128])
            h = (1 - update) * self.xp.tanh(given[:, 128:] + reset * kept[:, 128:]) + update * h
        return h

    def ring(self, rows: Any, index: int, row: Any) -> tuple[Any, Any]:
        rows = self.put(rows, index, row)
        return rows, self.xp.amax(abs((rows - rows.mean(0)) / self.xp.std(rows, 0, correction=0)), 0)

    def _normal(self, x: Any) -> Any:
        return (self.erf(x * math.sqrt(0.5)) + 1) * 0.5

    def staged(self, stage: Callable[[Function], Function] = lambda program: program) -> SimpleNamespace:
        """Each program as `stage` gives it."""
        names = [name for name, value in vars(Source).items() if callable(value) and name[0] != "_"]
        programs = {name: stage(getattr(self, name)) for name in names if name not in ("put", "staged")}
        return SimpleNamespace(**{**programs, "ring": lambda rows: Ring(programs["ring"], rows)})
