"""Reads files into a row-major matrix, as fast as the usual libraries do.

Polars is the fastest of them, or close to it, from Parquet to a matrix and back.
"""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

type Array = NDArray[Any]

# As knnpipe writes it. Polars' default, zstd, is slower.
PARQUET: dict[str, Any] = {"compression": "snappy", "statistics": False}


def features(path: Path) -> Array:
    """The float columns of a Parquet or CSV file, or its one list column."""
    table = pl.read_csv(path) if path.suffix == ".csv" else pl.read_parquet(path)
    if table.dtypes[0].is_nested():
        return np.asarray(table.to_series().to_numpy())
    return np.asarray(table.select(pl.selectors.float()).to_numpy(order="c"))


def labels(path: Path) -> Array:
    return np.asarray(pl.read_parquet(path, columns=["label"]).to_series().to_numpy())


def write(path: Path, **columns: Array) -> None:
    pl.DataFrame(columns).write_parquet(path, **PARQUET)
