"""Writes a table of ticks to the path that it is given, as pandas does by default."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def ticks(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(1)
    symbols = np.array(["".join(random.choice(list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), 4)) for _ in range(500)])
    milliseconds = 1_700_000_000_000 + random.integers(1, 50, rows).cumsum()
    return pd.DataFrame(
        {
            "time": milliseconds.astype("datetime64[ms]"),
            "id": np.arange(rows) + 10**9,
            "symbol": random.choice(symbols, rows),
            "price": random.lognormal(4, 1, rows).round(2),
            "size": random.integers(1, 5000, rows),
            "signal": random.normal(size=rows),
        }
    )


path = Path(sys.argv[1])
partial = path.with_suffix(".partial")
if path.suffix == ".csv":
    ticks(1_000_000).to_csv(partial, index=False)
else:
    ticks(4_000_000).to_parquet(partial)
partial.rename(path)
