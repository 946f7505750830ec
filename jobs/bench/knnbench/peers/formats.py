"""As the module reading, for JSON Lines, NumPy's arrays, workbooks and LIBSVM."""

import json
from collections.abc import Callable
from pathlib import Path

import duckdb
import numpy as np
import openpyxl  # noqa: F401  (or pandas would import it while it is timed)
import pandas as pd
import polars as pl
import pyarrow  # noqa: F401  (likewise for DuckDB)
from sklearn.datasets import load_svmlight_file

from .clock import time_reading
from .files import Array


def _width(path: Path) -> int:
    with path.open() as lines:
        return len(json.loads(next(lines))["embedding"])


# Both readers of JSON are told the type, and to pass over the other keys.
def json_lines(path: Path, cell: type[pl.DataType] = pl.Float32) -> Array:
    lists = pl.read_ndjson(path, schema={"embedding": pl.List(cell)}).to_series()
    return np.asarray(lists.explode(empty_as_null=False).to_numpy()).reshape(len(lists), -1)


def _duckdb(path: Path) -> Array:
    width = _width(path)
    columns = {"embedding": f"FLOAT[{width}]"}
    rows = duckdb.read_json(str(path), columns=columns, format="newline_delimited")
    parts = rows.to_arrow_table()[0].chunks
    return np.concatenate([part.values.to_numpy() for part in parts]).reshape(-1, width)


def workbook(path: Path) -> Array:
    return np.ascontiguousarray(pd.read_excel(path, engine="openpyxl").to_numpy())


def libsvm(path: Path, width: int | None = None) -> Array:
    return np.asarray(load_svmlight_file(path, n_features=width, zero_based=False)[0].toarray())


READERS: dict[str, Callable[[Path], Array]] = {
    "Polars": json_lines,
    "DuckDB": _duckdb,
    "NumPy": np.load,
    "pandas with openpyxl": workbook,
    "scikit-learn": libsvm,
}

if __name__ == "__main__":
    time_reading(READERS)
