"""Neighbour searches of every shape, against the peers."""

from dataclasses import replace

from .. import machine
from .. import tables as t
from ..workloads import Source
from .race import BRUTE, TREES, Race, Search


def drawn(shape: t.Shape, rows: int, width: int, queries: int = 10_000) -> Search:
    return Search(t.synthetic(shape, rows, width), t.queries(shape, queries, width))


FASHION = Search(t.FASHION, t.FASHION_TEST)
GAUSSIAN_128 = drawn(t.gaussian, 200_000, 128)
GAUSSIAN_32 = drawn(t.gaussian, 200_000, 32)

_EMBEDDINGS = Search(
    Source("embeddings.parquet", 200_000, t.embeddings),
    Source("embeddings-queries.parquet", 10_000, t.embeddings),
    distance="cosine",
)
_FEW_QUERIES = Search(
    t.synthetic(t.gaussian, 1_000_000, 128), replace(t.queries(t.gaussian, 10, 128), scales=False)
)
_MANY_QUERIES = Search(
    replace(t.synthetic(t.gaussian, 500, 16), scales=False), t.queries(t.gaussian, 1_000_000, 16)
)
_LETTER = Search(t.LETTER, flags=("--drop", "label"))
_SHUTTLE, _COVERTYPE = Search(t.SHUTTLE), Search(t.COVERTYPE)

# Trees are left out of the wide searches and scans out of the narrow ones, where each is many
# times slower than the other kind. Where it could go either way, the best of both kinds run.
_FAST_TREES = ("pykdtree", "SciPy", "intelex tree")
_EITHER = ("FAISS", "intelex brute", *_FAST_TREES)

_RACES = {
    "dense/fashion": Race(
        FASHION, BRUTE, 6, dense=True, core=True, search_aim=10, most_megabytes=600
    ),
    "dense/fashion-standard": Race(
        replace(FASHION, normalize="standard"), BRUTE, None, dense=True, core=True
    ),
    "dense/gaussian-128": Race(GAUSSIAN_128, BRUTE, 5, dense=True, core=True),
    "dense/gaussian-32": Race(GAUSSIAN_32, BRUTE, 5, dense=True, core=True),
    "dense/lognormal-64": Race(drawn(t.lognormal, 200_000, 64), BRUTE, 5, dense=True),
    "dense/gaussian-128-float64": Race(drawn(t.gaussian64, 200_000, 128), BRUTE, 5, dense=True),
    "dense/gaussian-32-float64": Race(drawn(t.gaussian64, 200_000, 32), BRUTE, 5, dense=True),
    "dense/lognormal-64-float64": Race(drawn(t.lognormal64, 200_000, 64), BRUTE, 5, dense=True),
    "dense/cosine-384": Race(_EMBEDDINGS, BRUTE, 5, dense=True),
    "distances/manhattan": Race(replace(FASHION, distance="manhattan"), BRUTE, 50, dense=True),
    "distances/chebyshev": Race(replace(FASHION, distance="chebyshev"), BRUTE, 50, dense=True),
    "shapes/clusters": Race(drawn(t.clusters, 200_000, 64), (*BRUTE, "pykdtree"), 5),
    "shapes/uniform-8": Race(drawn(t.uniform, 1_000_000, 8, 100_000), _FAST_TREES, 5),
    "shapes/uniform-3": Race(drawn(t.uniform, 2_000_000, 3, 200_000), _FAST_TREES, 2),
    "shapes/few-queries": Race(_FEW_QUERIES, BRUTE, 1.5),
    "shapes/many-queries": Race(_MANY_QUERIES, BRUTE, 2),
    "shapes/k-1000": Race(replace(GAUSSIAN_32, k=1000), BRUTE, 2),
    "shapes/repeated-rows": Race(drawn(t.repeated, 1_000_000, 8), _EITHER, 2),
    "real/letter": Race(_LETTER, _EITHER, 3),
    "real/letter-standard": Race(replace(_LETTER, normalize="standard"), _EITHER, 3),
    "real/shuttle": Race(_SHUTTLE, TREES, 3),
    "real/shuttle-standard": Race(replace(_SHUTTLE, normalize="standard"), TREES, 3),
    "real/covertype": Race(_COVERTYPE, _EITHER, 3),
    "real/covertype-standard": Race(replace(_COVERTYPE, normalize="standard"), _EITHER, 3),
    "real/adult-minmax": Race(Search(t.ADULT, normalize="minmax"), BRUTE, 3),
}
if machine.has("avx2"):
    _RACES["avx2/fashion"] = Race(FASHION, ["FAISS"], 2, dense=True, avx2=True)
    _RACES["avx2/gaussian-128"] = Race(GAUSSIAN_128, ["FAISS"], 2, dense=True, avx2=True)

ROWS = [race.row(name) for name, race in _RACES.items()]
