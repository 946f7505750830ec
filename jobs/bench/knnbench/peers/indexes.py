"""Each peer's exact search, on all cores. A process imports only the peer that it runs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .files import Array

type Search = Callable[[Array, int], tuple[Array, Array]]  # queries, k -> distances, rows


def _faiss(reference: Array, distance: str) -> Search:
    import faiss

    metrics = {
        "euclidean": faiss.METRIC_L2,
        "manhattan": faiss.METRIC_L1,
        "chebyshev": faiss.METRIC_Linf,
    }
    rows = np.ascontiguousarray(reference, dtype=np.float32)

    def search(queries: Array, k: int) -> tuple[Array, Array]:
        # faiss.knn is IndexFlat's search without its copy of the rows.
        found, neighbors = faiss.knn(queries, rows, k, metrics[distance])
        return np.sqrt(found) if distance == "euclidean" else found, neighbors

    return search


def _estimator(library: Any, algorithm: str, reference: Array, distance: str) -> Search:  # noqa: ANN401
    index = library.NearestNeighbors(algorithm=algorithm, metric=distance, n_jobs=-1)
    search: Search = index.fit(reference).kneighbors
    return search


def _sklearn(algorithm: str, reference: Array, distance: str) -> Search:
    import sklearn.neighbors

    sklearn.set_config(assume_finite=True)
    return _estimator(sklearn.neighbors, algorithm, reference, distance)


def _intelex(algorithm: str, reference: Array, distance: str) -> Search:
    import sklearnex.neighbors

    sklearnex.set_config(assume_finite=True)
    return _estimator(sklearnex.neighbors, algorithm, reference, distance)


def _scipy(reference: Array, distance: str) -> Search:
    from scipy.spatial import KDTree

    power = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}[distance]
    # Splitting at midpoints builds the tree much sooner than splitting at medians.
    return partial(KDTree(reference, balanced_tree=False).query, p=power, workers=-1)


def _pykdtree(reference: Array, distance: str) -> Search:
    from pykdtree.kdtree import KDTree

    if distance != "euclidean":
        raise ValueError(f"pykdtree has no {distance} distance")
    search: Search = KDTree(reference).query
    return search


INDEXES: dict[str, Callable[[Array, str], Search]] = {
    "FAISS": _faiss,
    "scikit-learn brute": partial(_sklearn, "brute"),
    "scikit-learn tree": partial(_sklearn, "kd_tree"),
    "intelex brute": partial(_intelex, "brute"),
    "intelex tree": partial(_intelex, "kd_tree"),
    "SciPy": _scipy,
    "pykdtree": _pykdtree,
}
