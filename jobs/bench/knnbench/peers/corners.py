"""Peers for the awkward inputs. Arguments: the job's name, its input and its output."""

import sys
from pathlib import Path

import polars as pl
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from . import files
from .clock import Clock

COMPONENTS = 10


def _project(method: str, path: Path, output: Path) -> None:
    model = PCA(COMPONENTS) if method == "pca" else LinearDiscriminantAnalysis()
    projected = model.fit_transform(files.features(path), files.labels(path))
    pl.from_numpy(projected, orient="row").write_parquet(output, **files.PARQUET)


def _main(name: str, path: Path, output: Path) -> None:
    clock = Clock()
    with clock.phase("search"):
        if name in ("pca", "lda"):
            _project(name, path, output)
        elif name == "describe":
            table = pl.read_csv(path)
            table.describe(percentiles=[])
            table.select(pl.selectors.string().n_unique())
        elif name == "where":
            pl.scan_csv(path).filter(pl.col("f0") > 0).sink_parquet(output, **files.PARQUET)
        else:
            distinct = pl.read_csv(path).unique(keep="first", maintain_order=True)
            distinct.write_parquet(output, **files.PARQUET)
    clock.report()


if __name__ == "__main__":
    _main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
