"""Reads the arguments and outcomes that call.rb and input.rb write."""

from base64 import b64decode
from typing import Any

import numpy as np
from dtypes import BFLOAT16, DTYPES, cast

SYMBOLS = {"new": None, "rest": Ellipsis}


def argument(value: Any, dtypes: dict[str, np.dtype]) -> Any:
    """`dtypes` says which of NumPy's stands for each of Belay's."""
    match value:
        case list():
            return [argument(item, dtypes) for item in value]
        case {"input": fields}:
            return view(fields, dtypes[fields["dtype"]])
        case {"complex": [real, imag]}:
            return complex(real, imag)
        case {"symbol": name}:
            return dtypes.get(name, SYMBOLS.get(name, name))
        case {"range": [first, last, step, excludes_last]}:
            return slice(first, last if excludes_last or last is None else one_past(last, step), step)
    return value


def one_past(last: int, step: int) -> int | None:
    if step > 0:
        return None if last == -1 else last + 1
    return None if last == 0 else last - 1


def view(fields: dict[str, Any], dtype: np.dtype) -> np.ndarray:
    """The result's `base` is its flat storage."""
    storage = cast(np.frombuffer(b64decode(fields["values"]), fields["packed_as"]), dtype)
    stored = storage[fields["skipped"] :].reshape(fields["stored_shape"]).transpose(np.argsort(fields["order"]))
    stepped = stored[(*(slice(None, None, step or 1) for step in fields["steps"]), ...)]
    return np.broadcast_to(stepped, fields["shape"]) if 0 in fields["steps"] else stepped


def outcome(value: dict[str, Any]) -> Any:
    match value:
        case {"list": items}:
            return [outcome(item) for item in items]
        case {"dtype": "bfloat16", "shape": shape, "bytes": data}:
            return (np.frombuffer(b64decode(data), "<u2").astype(np.uint32) << 16).view(BFLOAT16).reshape(shape)
        case {"dtype": name, "shape": shape, "bytes": data}:
            return np.frombuffer(b64decode(data), DTYPES[name]).reshape(shape)
    return argument(value["number"], DTYPES)
