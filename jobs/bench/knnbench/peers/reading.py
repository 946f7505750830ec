"""A peer reading one file into the feature matrix. Arguments: the peer and the file."""

from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset
import pyarrow.parquet

from .clock import time_reading
from .files import Array, features


def hdf5(path: Path, dataset: str = "data") -> Array:
    with h5py.File(path) as file:
        return np.asarray(file[dataset][...])


def _floats(path: Path) -> pa.Table:
    table = (pa.csv.read_csv if path.suffix == ".csv" else pa.parquet.read_table)(path)
    return table.select([field.name for field in table.schema if pa.types.is_floating(field.type)])


def _by_blocks(path: Path) -> Array:
    table = _floats(path)
    matrix = np.empty(table.shape, np.dtype(f"f{table.schema[0].type.byte_width}"))
    start = 0
    for batch in table.to_batches(4096):
        matrix[start : start + len(batch)] = batch.to_tensor().to_numpy()
        start += len(batch)
    return matrix


def _by_columns(path: Path) -> Array:
    return np.ascontiguousarray(np.array([column.to_numpy() for column in _floats(path)]).T)


# Which of the two ways from Arrow to a matrix is faster depends on the table's shape.
READERS: dict[str, Callable[[Path], Array]] = {
    "h5py": hdf5,
    "Polars": features,
    "pyarrow by blocks": _by_blocks,
    "pyarrow by columns": _by_columns,
}

if __name__ == "__main__":
    time_reading(READERS)
