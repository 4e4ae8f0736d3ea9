"""Belay's casts and weak operands. NumPy has no bfloat16, so a marked float32 stands in for it."""

from typing import Any

import numpy as np

BFLOAT16 = np.dtype(np.float32, metadata={"name": "bfloat16"})
INTEGERS = [f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)]
NAMES = ["bool", "float16", "float32", "float64", "complex64", "complex128", *INTEGERS]
DTYPES: dict[str, np.dtype] = {name: np.dtype(name) for name in NAMES} | {"bfloat16": BFLOAT16}


def name_of(dtype: np.dtype) -> str:
    return dtype.metadata["name"] if dtype.metadata else dtype.name


def is_bfloat16(dtype: np.dtype) -> bool:
    return dtype.metadata is not None


def epsilon_of(dtype: np.dtype) -> float:
    return 2.0**-7 if is_bfloat16(dtype) else float(np.finfo(dtype).eps)


def cast(values: Any, dtype: np.dtype) -> np.ndarray:
    values = np.asarray(values)
    if values.dtype.kind == "c" and dtype.kind not in "bc":
        raise TypeError("Departure: a cast never drops imaginary parts. NumPy warns.")
    if is_bfloat16(dtype):
        return round_to_bfloat16(values)
    if values.dtype.kind == "f" and dtype.kind in "iu":
        return saturate(values, dtype)
    return values.astype(dtype)


def round_to_bfloat16(values: np.ndarray) -> np.ndarray:
    exact = values.astype(np.longdouble if values.itemsize >= 8 else np.float64)
    last_place = np.maximum(np.frexp(exact)[1] - 8, -133)
    return np.asarray(np.ldexp(np.rint(np.ldexp(exact, -last_place)), last_place)).astype(BFLOAT16)


def saturate(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Departure: NumPy leaves NaN and floats out of range to the hardware. Belay gives the same on every device."""
    limits, wide = np.iinfo(dtype), np.trunc(values.astype(np.float64))
    above, below = wide >= float(limits.max + 1), wide < limits.min
    inside = np.where(above | below | np.isnan(wide), 0, wide).astype(dtype)
    return np.where(above, dtype.type(limits.max), np.where(below, dtype.type(limits.min), inside))


def converted(value: Any, dtype: np.dtype) -> np.ndarray:
    """Departure: a number that an integer dtype cannot hold always raises, where `np.where` and `np.pad` wrap it."""
    if isinstance(value, np.ndarray) or np.iscomplexobj(value):
        return cast(value, dtype)
    return cast(np.array(value, np.float64), dtype) if is_bfloat16(dtype) else np.array(value, dtype)


def common_dtype(*operands: Any) -> np.dtype:
    """Departure: the numbers in a list are weak too."""
    strong = [operand.dtype for operand in operands if isinstance(operand, np.ndarray)]
    weak = [operand for operand in operands if not isinstance(operand, np.ndarray | None)]
    zeros = [type(number)() for operand in weak for number in np.array(operand, object).flat]
    dtype = DTYPES[np.result_type(*strong, *{type(zero): zero for zero in zeros}.values()).name]
    if dtype.kind == "c":
        return dtype
    if any(map(is_bfloat16, strong)) and all(is_bfloat16(each) or each.itemsize == 1 for each in strong):
        return BFLOAT16
    return dtype


def promoted(*operands: Any) -> list[Any]:
    """The operands as NumPy should see them. Lone numbers stay weak, for NumPy to promote by its own rules."""
    if all(isinstance(operand, np.ndarray | None) for operand in operands):
        return list(operands)
    dtype = common_dtype(*operands)

    def convert(operand: Any) -> Any:
        is_unknown_to_numpy = isinstance(operand, list) or (is_bfloat16(dtype) and isinstance(operand, int | float))
        return converted(operand, dtype) if is_unknown_to_numpy else operand

    return [convert(operand) for operand in operands]


def alike(*operands: Any) -> list[np.ndarray]:
    """Departure: numbers are weak everywhere. Outside its ufuncs, NumPy makes them int64 or float64 arrays first."""
    weak = int | float | complex | list
    return [converted(each, common_dtype(*operands)) if isinstance(each, weak) else each for each in operands]


def like_exp(*operands: Any) -> np.dtype:
    return np.exp(np.zeros((), common_dtype(*operands))).dtype


def like_mean(*operands: Any) -> np.dtype:
    return np.zeros(1, common_dtype(*operands)).mean().dtype
