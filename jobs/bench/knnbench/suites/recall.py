"""`neighbors --recall` against approximate indexes, and against knnpipe's own exact search."""

import gzip
import json
import math
import timeit
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from .. import check
from ..measure import Bench, Row, best
from ..peers.approximate import SHRINK, recipes
from ..peers.files import Array, features
from ..peers.sample import K, sample_of
from ..results import Figure, Result, Run
from ..tables import FASHION, FASHION_TEST, columns, gaussian, queries, synthetic, topics
from ..workloads import Draw, Source

_RECALLS = (0.95, 0.99)
_MOST_LEAD = 10  # a peer is stopped once it takes so many times as long as knnpipe
_VECTORS = "vectors/vectors"


def _words(draw: Draw, *, last: bool = False) -> pl.DataFrame:
    """Word vectors from either end of one shuffle."""
    vectors = draw.shared.permutation(np.load(draw.origin))
    return columns(vectors[-draw.rows :] if last else vectors[: draw.rows])


def _patches(draw: Draw) -> pl.DataFrame:
    """10 x 10 patches of images, centred and scaled to length 1, without the blank ones."""
    pixels = np.frombuffer(gzip.decompress(draw.origin.read_bytes()), np.uint8, offset=16)
    windows = np.lib.stride_tricks.sliding_window_view(pixels.reshape(-1, 28, 28), (10, 10), (1, 2))
    patches = windows[:, ::6, ::6].reshape(-1, 100).astype(np.float32)
    patches -= patches.mean(axis=1, keepdims=True)
    patches = patches[patches.any(axis=1)][: draw.rows]
    return columns(patches / np.linalg.norm(patches, axis=1, keepdims=True))


@dataclass(frozen=True)
class Search:
    reference: Source
    queries: Source | None = None
    distance: str = "euclidean"

    @property
    def sources(self) -> list[Source]:
        return [self.reference, *filter(None, [self.queries])]


class Contest:
    """A search's files, and the true neighbours of some of its queries."""

    def __init__(self, bench: Bench, search: Search) -> None:
        self.bench, self.search = bench, search
        self.paths = [bench.workloads.path(source) for source in search.sources]
        matrices = self._read()
        reference, asking = matrices[0], matrices[-1]
        self.title = f"{len(asking):,} queries, {len(reference):,} x {reference.shape[1]}, k={K}"
        self.megabytes = sum(matrix.nbytes for matrix in matrices) / 1e6
        self.sample = sample_of(reference, asking)
        self.args: list[str | Path] = [self.paths[0], "--distance", search.distance, "-k", str(K)]
        self.args += ["--query", self.paths[1]] if search.queries else []

    def _read(self) -> list[Array]:
        matrices = [np.require(features(path), requirements="W") for path in self.paths]
        if self.search.distance == "cosine":  # at length 1, Euclidean distance gives its order
            for rows in matrices:
                rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
        return matrices

    def knnpipe(self, asked: float, runs: int = 2) -> Run:
        """Checks the recall of the best of some runs. The first pays for fresh memory."""
        output = self.bench.scratch / "neighbors.parquet"
        args = [*self.args, "--recall", str(asked)] if asked < 1 else self.args
        variant = f"--recall {asked}" if asked < 1 else "(exact)"
        job = self.bench.job("neighbors", *args, "-o", output, variant=variant)
        run = best([job() for _ in range(runs)])
        if self.search.distance == "manhattan":  # the sample's neighbours are Euclidean ones
            reference, *queries = self._read()
            right = check.Neighbors(reference, next(iter(queries), None), K, "manhattan")
            return replace(run, wrong=right.exact(output))
        rows = pl.read_parquet(output, columns=["neighbor_row"]).to_numpy().reshape(-1, K)
        shares = self.sample.recalls(rows[self.sample.picked])
        # The check is on a sample too, so it allows for three of its own standard errors.
        short = shares.mean() + 3 * shares.std() / math.sqrt(len(shares)) < asked
        note = f"recall {shares.mean():.4f}; {run.note}"
        return replace(run, note=note, wrong=f"the recall is under {asked}" if short else "")

    def peers(self, limits: dict[float, float]) -> list[Run]:
        """Lists each peer that beats a recall's limit, which then becomes that peer's time."""
        folder, whole, runs = self.bench.scratch, self.sample, []
        tenth = np.random.default_rng(0).permutation(whole.reference)[::SHRINK].copy()
        whole.save(folder / "whole.npz")
        sample_of(tenth, tenth if whole.own else whole.queries).save(folder / "tenth.npz")
        read = min(timeit.repeat(self._read, number=1, repeat=2))
        for name in recipes(whole.own):
            to_beat = (f"{asked}={limit - read}" for asked, limit in limits.items())
            peak = self.bench.peer(name, "approximate", name, folder, *to_beat).peak
            for asked, seconds, note in json.loads((folder / "found.json").read_text()):
                limits[asked], phases = read + seconds, {"read": read, "search": seconds}
                runs.append(Run(f"{name} at {asked}", limits[asked], peak, phases, note))
        return runs


def _against_exact(ours: Run, exact: Run) -> Figure:
    return Figure("whole time, over the exact search's", ours.whole / exact.whole, at_most=1.1)


def _race(search: Search, bench: Bench) -> Result:
    contest = Contest(bench, search)
    ours = {asked: contest.knnpipe(asked) for asked in _RECALLS}
    exact = contest.knnpipe(1, runs=1)
    limits = {asked: _MOST_LEAD * run.whole for asked, run in ours.items()}
    peers, figures = contest.peers(limits), []
    for asked, run in ours.items():
        name = f"whole at {asked}, against the fastest peer"
        name += " (all were stopped)" if limits[asked] == _MOST_LEAD * run.whole else ""
        figures += [Figure(name, limits[asked] / run.whole, at_least=3 if search.queries else 5)]
    most = best(list(ours.values())).peak
    figures += [
        _against_exact(ours[max(ours)], exact),
        Figure("peak memory", most, " MB", at_most=round(2 * contest.megabytes + 300)),
    ]
    return Result(contest.title, [*ours.values(), exact], peers, figures)


def _noise(bench: Bench) -> Result:
    contest = Contest(bench, _NOISE)
    ours, exact = contest.knnpipe(0.95), contest.knnpipe(1)
    return Result(contest.title, [ours, exact], [], [_against_exact(ours, exact)])


def _growth(bench: Bench) -> Result:
    few = Contest(bench, _CLUSTERED[0]).knnpipe(0.95)
    contest = Contest(bench, _CLUSTERED[1])
    many = contest.knnpipe(0.95, runs=1)
    figures = [
        Figure("whole time, for ten times the rows", many.whole / few.whole, at_most=25),
        Figure("peak memory", many.peak, " MB", at_most=round(2 * contest.megabytes + 300)),
    ]
    return Result("every row among the rest, in clusters", [few, many], [], figures)


def _joined(search: Search, bench: Bench) -> Result:
    """The exact search of rows among themselves, beside that of as many other rows."""
    own, other = Contest(bench, replace(search, queries=None)), Contest(bench, search)
    runs = [own.knnpipe(1), replace(other.knnpipe(1), program="knnpipe (exact, with queries)")]
    figure = Figure("search, over that of queries", runs[0].search / runs[1].search, at_most=0.6)
    return Result(own.title, runs, [], [figure])


_PATCHES = Source("patches.parquet", 935_000, _patches, FASHION.origin)
_SEARCHES = {
    "words": Search(Source("words.parquet", 342_918, _words, _VECTORS), None, "cosine"),
    "words-queries": Search(
        Source("words.parquet", 242_918, _words, _VECTORS),
        Source("words-queries.parquet", 100_000, partial(_words, last=True), _VECTORS),
        "cosine",
    ),
    "patches": Search(_PATCHES),
    "patches-queries": Search(
        _PATCHES, Source("patches-queries.parquet", 100_000, _patches, FASHION_TEST.origin)
    ),
}
_NOISE = Search(synthetic(gaussian, 200_000, 128))
_NOISE_JOIN = Search(synthetic(gaussian, 100_000, 128), queries(gaussian, 100_000, 128))
_JOINS = {
    "noise": _NOISE_JOIN,
    "manhattan": replace(_NOISE_JOIN, distance="manhattan"),
    "words": replace(
        _SEARCHES["words-queries"], reference=Source("words.parquet", 100_000, _words, _VECTORS)
    ),
}
_CLUSTERED = [Search(synthetic(topics, rows, 64)) for rows in (500_000, 5_000_000)]
ROWS = [
    *(Row(f"recall/{name}", s.sources, partial(_race, s)) for name, s in _SEARCHES.items()),
    *(Row(f"recall/join-{name}", s.sources, partial(_joined, s)) for name, s in _JOINS.items()),
    Row("recall/noise", _NOISE.sources, _noise),
    Row("recall/growth", [search.reference for search in _CLUSTERED], _growth),
]
