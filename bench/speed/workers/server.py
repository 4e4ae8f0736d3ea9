"""Answers a Worker's requests, a line of JSON each. server.rb is its twin."""

import ctypes
import json
import math
import platform
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np

UNROLL = 20
STAGGER = 104_729
PR_SET_THP_DISABLE = 41


def describe_numpy(result: Any) -> tuple[str, np.ndarray]:
    """Complex numbers are compared as pairs of floats."""
    if np.iscomplexobj(result):
        return describe_numpy(np.stack([result.real, result.imag], -1))
    return str(result.dtype), np.asarray(result, dtype=np.float64)


def unrolled(statement: str) -> str:
    return (
        f"for _ in range(calls // {UNROLL}): {'; '.join([statement] * UNROLL)}\n"
        f" for _ in range(calls % {UNROLL}): {statement}"
    )


@dataclass
class Server:
    """`names` are what a case's code can use, beside its inputs."""

    release_name: str
    names: dict[str, Any]
    array: Callable[[np.ndarray, str], Any] = np.array
    describe: Callable[[Any], tuple[str, np.ndarray]] = describe_numpy
    tasks: dict[str, tuple[Any, Any, list[Any]]] = field(default_factory=dict)

    def serve(self) -> None:
        # Ruby turns huge pages off for its children too.
        ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, *[ctypes.c_ulong(0)] * 4)
        for line in sys.stdin:
            request = json.loads(line)
            try:
                reply = {"value": getattr(self, request["action"])(**request["arguments"])}
            except Exception as error:  # noqa: BLE001 (the report shows it)
                reply = {"error": repr(error)[:120]}
            print(json.dumps(reply), flush=True)

    def version(self) -> str:
        return f"{self.release_name} on Python {platform.python_version()}"

    def prepare(self, slot: str, code: str, pool: str, writes: str | None, **case: Any) -> None:
        numbers = np.fromfile(pool, dtype=np.float32)
        arguments = []
        for index, shape in enumerate(case["inputs"].values()):
            filled = np.resize(np.roll(numbers, -index * STAGGER), math.prod(shape))
            arguments.append(self.array(filled.reshape(shape), case["dtype"]))
        names = ", ".join([*case["inputs"], *case["locals"]])
        loop = self.compile(f"calls, {names}", unrolled(code))
        once = self.compile(names, f"{code}; return {writes}" if writes else f"return {code}")
        setup = self.compile(names, f"{case['setup'] or 'pass'}; return [{names}]")
        self.tasks[slot] = loop, once, setup(*arguments, *case["locals"].values())

    def summarize(self, slot: str, samples: int) -> dict[str, Any]:
        _, once, arguments = self.tasks[slot]
        dtype, result = self.describe(once(*arguments))
        flat = result.ravel()
        return {
            "shape": result.shape,
            "dtype": dtype,
            "samples": [flat[k * (flat.size - 1) // (samples - 1)] for k in range(samples)],
            "sum": flat.sum(),
            "magnitude": abs(flat).sum(),
        }

    def time(self, slot: str, calls: int, warm_up: int) -> dict[str, float]:
        loop, _, arguments = self.tasks[slot]
        loop(warm_up, *arguments)
        start = perf_counter()
        loop(calls, *arguments)
        return {"seconds": perf_counter() - start}

    def release(self) -> None:
        self.tasks.clear()

    def compile(self, names: str, body: str) -> Any:
        scope = dict(self.names)
        exec(f"def function({names}):\n {body}", scope)  # noqa: S102 (the code is from cases.rb)
        return scope["function"]
