"""Writes the files that parquet_spec.rb reads, into the working folder."""

import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def write(name: str, columns: dict[str, Any], **options: Any) -> None:
    pq.write_table(pa.table(columns), f"{name}.parquet", **options)


rows = range(3000)
mixed = {
    "id": [n * 1_000_003 for n in rows],
    "small": pa.array([n % 7 for n in rows], pa.int16()),
    "x": [n / 8 for n in rows],
    "gaps": [n if n % 3 else None for n in rows],
    "flag": [n % 2 == 1 for n in rows],
    "name": [f"名{n % 50}" if n % 11 else None for n in rows],
    "pair": pa.array([[n, 0.5 if n % 13 else None] for n in rows], pa.list_(pa.float32())),
}
# Several pages in each of several row groups, and dictionaries that overflow.
small = {"row_group_size": 1100, "data_page_size": 512, "write_batch_size": 101, "dictionary_pagesize_limit": 2048}
for codec in "none", "snappy", "zstd", "gzip", "brotli":
    write(codec, mixed, compression=codec, **small)
write("plain", mixed, use_dictionary=False, use_compliant_nested_type=False, **small)
write("version2", mixed, data_page_version="2.0", write_page_checksum=True, **small)
write("no_statistics", mixed, write_statistics=False, **small)
deltas = {"id": "DELTA_BINARY_PACKED", "gaps": "DELTA_BINARY_PACKED", "x": "BYTE_STREAM_SPLIT", "flag": "RLE"}
for name, encoding in ("deltas", "DELTA_BYTE_ARRAY"), ("delta_lengths", "DELTA_LENGTH_BYTE_ARRAY"):
    write(name, mixed, use_dictionary=False, column_encoding=deltas | {"name": encoding}, row_group_size=1100)

integers = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
dtypes = {name: np.array([np.iinfo(name).min, np.iinfo(name).max], name) for name in integers}
write("dtypes", dtypes | {f"float{bits}": np.array([0.5, -2], f"float{bits}") for bits in (16, 32, 64)})

nanoseconds = pa.array([1_704_067_201_000_000_001, -250_000_000], pa.timestamp("ns"))
kinds = {
    "ms": pa.array([1_704_067_201_500, None], pa.timestamp("ms", "Asia/Tokyo")),
    "ns": nanoseconds,
    "date": [datetime.date(2024, 1, 1), None],
    "clock": [datetime.time(1, 2, 3, 500_000), datetime.time()],
    "price": [Decimal("-12.34"), Decimal("0.10")],
    "huge": [Decimal(10**30), Decimal(1)],
    "id": [2**53 + 1, None],
    "count": [5, None],
    "nothing": [None, None],
    "bytes": [b"\xff", b""],
    "point": [{"x": 1, "y": "a"}, {"x": 2, "y": "b"}],
    "fixed": pa.array([[1, 2], [3, 4]], pa.list_(pa.int8(), 2)),
}
write("kinds", kinds)
spans = {unit: pa.array([2 * 1000**power, None], pa.duration(unit)) for power, unit in enumerate(["s", "ms", "us", "ns"])}
second = datetime.timedelta(seconds=1)
write("durations", {"lap": [{"n": 1, "t": second}, {"n": 2, "t": -second}], "laps": [[second], [second / 4]]} | spans)
write("int96", {"ns": nanoseconds}, use_deprecated_int96_timestamps=True)
write("empty", {"a": pa.array([], pa.int32()), "b": pa.array([], pa.string())})
write("lists", {"ragged": [[1], [2, 3, 4]], "gap": [[1.0], None], "words": [["a"], ["b"]], "nested": [[[1]], [[2]]]})

write("flipped", {"a": [1234.5]}, compression="none", write_page_checksum=True)
flipped = Path("flipped.parquet")
flipped.write_bytes(flipped.read_bytes().replace(np.float64(1234.5).tobytes(), np.float64(1).tobytes(), 1))
