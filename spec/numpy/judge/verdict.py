"""Compares one outcome of Belay's with its reference."""

import traceback
from typing import Any

import numpy as np
import wire
from dtypes import BFLOAT16, DTYPES, cast, converted, epsilon_of, name_of, promoted
from reference import Reference

REFUSALS = (ValueError, TypeError, IndexError, OverflowError, ZeroDivisionError)
# bfloat16 promotes as float16 does, so a result is bfloat16 if it is float16 under these names.
HALVES_SWAPPED = DTYPES | {"bfloat16": DTYPES["float16"], "float16": DTYPES["float32"]}


def objection(reference: Reference, request: dict[str, Any]) -> str | None:
    try:
        difference = Trial(reference, request).difference()
    except Exception:  # noqa: BLE001 (the spec fails with it, and the other calls are still judged)
        difference = traceback.format_exc(-2)
    if difference is None:
        return None
    arguments, options = decoded(request, DTYPES)
    shown = [*map(show, arguments), *(f"{key}: {show(value)}" for key, value in options.items())]
    return f"{request['name']}({', '.join(shown)})\n{difference}"


def decoded(request: dict[str, Any], dtypes: dict[str, np.dtype]) -> tuple[list[Any], dict[str, Any]]:
    options = {key: wire.argument(value, dtypes) for key, value in request["options"].items()}
    options = {key: tuple(value) if isinstance(value, list) else value for key, value in options.items()}
    return wire.argument(request["arguments"], dtypes), options


def show(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{name_of(value.dtype)}{list(value.shape)} {value}"
    if isinstance(value, list):
        return f"[{', '.join(map(show, value))}]"
    return name_of(value) if isinstance(value, np.dtype) else repr(value)


def parts(result: Any) -> list[np.ndarray]:
    return [np.asarray(part) for part in result] if isinstance(result, list | tuple) else [np.asarray(result)]


def mentions_bfloat16(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(mentions_bfloat16, value.values() if isinstance(value, dict) else value))
    return value == "bfloat16"


def stray_complex(found: np.ndarray, wanted: np.ndarray, plain: np.ndarray, margin: np.ndarray) -> str | None:
    """By distance in the plane. Where NumPy's own result is not finite, any that is not finite will do."""
    is_lost = ~np.isfinite(plain) | ~np.isfinite(wanted.astype(found.dtype))
    agrees = (np.abs(found - wanted) <= margin + np.finfo(found.dtype).eps * np.abs(wanted)) | (~np.isfinite(found) & is_lost)
    if agrees.all():
        return None
    at = tuple(map(int, np.argwhere(~agrees)[0]))
    return f"element {list(at)} is {found[at]}, not {wanted[at]} (within {margin[at]})"


class Trial:
    def __init__(self, reference: Reference, request: dict[str, Any]) -> None:
        self.reference, self.request = reference, request

    def difference(self) -> str | None:
        refusal = self.request["outcome"].get("refusal")
        try:
            result = self.run(DTYPES)
        except REFUSALS as error:
            return None if refusal else f"NumPy refuses, and Belay does not: {error!r}"
        if refusal:
            return f"Belay refuses, and NumPy does not: {refusal}"
        found = wire.outcome(self.request["outcome"])
        if isinstance(found, list) != isinstance(result, list | tuple):
            return f"gave {show(found)}, not {show(result)}"
        if isinstance(found, int | float | complex) or type(result) in (bool, int, float, complex):
            return None if repr(found) == repr(result) else f"gave {show(found)}, not {show(result)}"
        return self.compare(parts(found), parts(result))

    def run(self, dtypes: dict[str, np.dtype]) -> Any:
        arguments, options = decoded(self.request, dtypes)
        count = self.reference.operands
        operands, rest = promoted(*arguments[:count]), arguments[count:]
        if self.reference.dtype is None:
            return self.reference.function(*operands, *rest, **options)
        dtype = self.reference.dtype(*operands)
        result = self.reference.function(*self.widened(operands, dtype), *rest, **options)

        def narrowed(part: Any) -> np.ndarray:
            """A real result of complex operands stays real."""
            return cast(part, np.finfo(dtype).dtype if dtype.kind == "c" and np.isrealobj(part) else dtype)

        return tuple(map(narrowed, result)) if isinstance(result, tuple) else narrowed(result)

    def widened(self, operands: list[Any], dtype: np.dtype) -> list[Any]:
        """A lone number becomes a scalar, so that a reference can still tell it from a 0-d array."""

        if any(map(np.iscomplexobj, operands)):
            dtype = np.promote_types(dtype, np.complex64)

        def widen(operand: Any) -> Any:
            wide = converted(operand, dtype).astype(self.precise(dtype))
            return wide[()] if isinstance(operand, int | float | complex) else wide

        return [None if each is None else widen(each) for each in operands]

    def precise(self, like: np.dtype) -> np.dtype:
        return np.result_type(self.reference.precise, 1j if like.kind == "c" else 1.0)

    def dtypes_of(self, wanted: list[np.ndarray]) -> list[np.dtype]:
        dtypes = [DTYPES[part.dtype.name] for part in wanted]
        if np.float32 not in dtypes or not mentions_bfloat16([self.request["arguments"], self.request["options"]]):
            return dtypes
        swapped = parts(self.run(HALVES_SWAPPED))
        return [BFLOAT16 if part.dtype == np.float16 else dtype for part, dtype in zip(swapped, dtypes, strict=True)]

    def compare(self, found: list[np.ndarray], wanted: list[np.ndarray]) -> str | None:
        if len(found) != len(wanted):
            return f"gave {len(found)} arrays, not {len(wanted)}"
        dtypes = self.dtypes_of(wanted)
        for ours, theirs, dtype in zip(found, wanted, dtypes, strict=True):
            if name_of(ours.dtype) != name_of(dtype):
                return f"the dtype is {name_of(ours.dtype)}, not {name_of(dtype)}"
            if ours.shape != theirs.shape:
                return f"the shape is {ours.shape}, not {theirs.shape}"
        if self.reference.epsilons and dtypes[0].kind in "fc":
            return self.compare_nearly(found, dtypes[0], wanted)
        rounded = [cast(part, dtype) for part, dtype in zip(wanted, dtypes, strict=True)]
        return next(filter(None, map(self.stray_element, found, rounded, rounded, rounded)), None)

    def compare_nearly(self, found: list[np.ndarray], dtype: np.dtype, plain: list[np.ndarray]) -> str | None:
        """`plain` is what NumPy gives with no extra precision."""
        reference, count = self.reference, self.reference.operands
        arguments, options = decoded(self.request, DTYPES)
        arguments[:count] = self.widened(arguments[:count], dtype)
        if "dtype" in options:
            options["dtype"] = self.precise(options["dtype"] or dtype)
        wanted = parts(reference.function(*arguments, **options))
        limits = np.finfo(np.promote_types(dtype, np.float32))
        unit = reference.epsilons * limits.eps
        if reference.roundings:
            unit = unit + reference.roundings(*arguments, **options) * np.finfo(np.float64).eps / 2
        if reference.invariants:
            # They are products of results that are rounded already.
            unit += 2 * epsilon_of(dtype)
            found = parts(reference.invariants(*(part.astype(self.precise(part.dtype)) for part in found)))
            wanted = plain = parts(reference.invariants(*wanted))
        for ours, theirs, numpys in zip(found, wanted, plain, strict=True):
            scale = reference.scale(theirs, *arguments, **options) if reference.scale else np.abs(theirs)
            margin = np.where(np.isfinite(theirs), unit * (scale + limits.tiny), 0)
            if reference.is_complex or np.iscomplexobj(ours):
                difference = stray_complex(ours, theirs, numpys, np.abs(margin))
            else:
                low, high = (cast(bound, ours.dtype) for bound in (theirs - margin, theirs + margin))
                difference = self.stray_element(ours, theirs, low, high)
            if difference:
                return difference
        return None

    def stray_element(self, found: np.ndarray, wanted: np.ndarray, low: np.ndarray, high: np.ndarray) -> str | None:
        if found.dtype.kind == "c":
            found, wanted = (np.stack([each.real, each.imag], -1) for each in (found, wanted))
            return self.stray_element(found, wanted, wanted, wanted)
        agrees = (low <= found) & (found <= high)
        if found.dtype.kind == "f":
            if self.reference.signed_zeros:
                agrees &= (found != 0) | (wanted != 0) | (np.signbit(found) == np.signbit(wanted))
            agrees |= np.isnan(found) & np.isnan(wanted)
        if agrees.all():
            return None
        at = tuple(map(int, np.argwhere(~agrees)[0]))
        bounds = "" if low is high else f" (from {low[at]} to {high[at]})"
        return f"element {list(at)} is {found[at]}, not {wanted[at]}{bounds}"
