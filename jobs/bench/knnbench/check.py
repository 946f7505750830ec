"""Holds outputs to the oracle, on a sample of the queries.

Each check returns what is wrong, or an empty string.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from . import oracle
from .peers.files import Array

_WORK = 1_000_000_000  # differences that a scan may take: about a second
_FLOAT32_SLACK = 1e-6


def sample(count: int, size: int) -> Array:
    """About size positions out of count: the first ones, the last, and some at random.

    The first ones are there for peers that answer only those.
    """
    scattered = np.random.default_rng(count).integers(count, size=size // 2)
    return np.unique([*range(min(count, size // 2)), *scattered, count - 1])


class Neighbors:
    """The right neighbour lists of some queries. With no queries, rows search the rest."""

    def __init__(
        self,
        reference: Array,
        queries: Array | None,
        k: int,
        distance: str = "euclidean",
        normalize: str = "",
    ) -> None:
        asked = reference if queries is None else queries
        self.k, self.count = k, len(asked)
        self.sample = sample(self.count, int(np.clip(_WORK // reference.size, 10, 40)))
        self.distances = oracle.distances(asked[self.sample], reference, distance, normalize)
        if queries is None:
            self.distances[np.arange(len(self.sample)), self.sample] = np.inf
        self.lists = [oracle.neighbors(row, k) for row in self.distances]

    def exact(self, output: Path) -> str:
        """For knnpipe: every list is there, and the sampled ones have the right rows in order."""
        table = pl.read_parquet(output)
        query, rank = np.divmod(np.arange(self.count * self.k), self.k)
        if not (np.array_equal(table["row"], query) and np.array_equal(table["rank"], rank + 1)):
            return f"the output is not ranks 1 to {self.k} of {self.count} queries"
        rows = table["neighbor_row"].to_numpy().reshape(-1, self.k)
        found = table["distance"].to_numpy().reshape(-1, self.k)
        for query, right, distance in zip(self.sample, self.lists, self.distances, strict=True):
            if not np.array_equal(rows[query], right):
                at = np.argmax(rows[query] != right)
                return f"query {query}, rank {at + 1}: row {rows[query, at]}, not {right[at]}"
            if not np.allclose(found[query], distance[right], rtol=oracle.TIE, atol=0):
                return f"query {query} has the right neighbours at wrong distances"
        return ""

    def as_near(self, output: Path) -> str:
        """For a peer: its rows are as near as the right ones, however it orders ties."""
        rows = pl.read_parquet(output)["neighbor_row"].to_numpy().reshape(-1, self.k)
        good = [
            np.allclose(np.sort(distance[rows[query]]), distance[right], _FLOAT32_SLACK, atol=0)
            for query, right, distance in zip(self.sample, self.lists, self.distances, strict=True)
            if query < len(rows)
        ]
        return "" if all(good) else f"{good.count(False)} of {len(good)} sampled lists"


def predictions(table: pl.DataFrame, count: int, right: Callable[[int], object]) -> str:
    """There are count predictions, and the sampled ones are what right gives for their rows."""
    if table.height != count or table["row"].n_unique() != count:
        return f"{table.height} predictions for {count} rows"
    for row, predicted in table.select("row", "predicted")[sample(count, 100)].iter_rows():
        if predicted != (label := right(row)):
            return f"row {row} is predicted as {predicted}, not {label}"
    return ""


def evaluation(
    folder: Path,
    rows: Array,
    labels: Array,
    training: Callable[[int], Array],
    count: int,
    normalize: str = "",
) -> str:
    """Checks evaluate's predictions, and that the selected setting's accuracy is theirs.

    training gives the positions, in rows, from which a row was to be predicted. The count
    scored rows are numbered from the start of rows.
    """
    table = pl.read_parquet(folder / "predictions.parquet")
    pooled = pl.col("fold").is_null()
    metrics = pl.read_parquet(folder / "metrics.parquet")
    selected = metrics.filter(pooled, selected=True, classifier="knn", metric="accuracy")
    k, distance = selected["k"][0], selected["distance"][0]

    def right(row: int) -> object:
        known = training(row)
        near = oracle.distances(rows[[row]], rows[known], distance, normalize)
        return oracle.vote(near[0], labels[known], k)

    if wrong := predictions(table, count, right):
        return wrong
    accuracy = np.mean(table["predicted"].to_numpy() == labels[table["row"].to_numpy()])
    if not np.isclose(selected["value"].to_numpy(), accuracy, rtol=1e-12, atol=0).any():
        return f"the metrics do not give the predictions' accuracy, {accuracy}"
    return ""
