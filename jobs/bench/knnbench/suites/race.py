"""One `knnpipe neighbors` job, and the race between knnpipe and its peers on it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from .. import check, machine
from ..measure import Bench, Row, Variables, in_turn
from ..peers.files import features
from ..peers.neighbors import Job
from ..results import Figure, Result, Run
from ..workloads import Source

BRUTE = ("FAISS", "intelex brute", "scikit-learn brute")
TREES = ("pykdtree", "SciPy", "intelex tree", "scikit-learn tree")
_HEAT_SHARE = 0.25  # of --peer-seconds, for the run that finds the fastest peers
_CLOSE = 1.3  # a peer this close to the fastest in that run may really be faster


@dataclass(frozen=True)
class Search:
    """A job. With no query file, each row's neighbours are found among the rest."""

    reference: Source
    query: Source | None = None
    k: int = 10
    distance: str = "euclidean"
    normalize: str = ""
    flags: Sequence[str] = ()

    @property
    def sources(self) -> list[Source]:
        return [self.reference, self.query] if self.query else [self.reference]


class Contest:
    """Runs programs on one job, and checks each one's answer."""

    def __init__(self, bench: Bench, search: Search) -> None:
        self.bench, self.search = bench, search
        self.output = bench.scratch / "neighbors.parquet"
        self.reference = bench.workloads.path(search.reference)
        self.query = bench.workloads.path(search.query) if search.query else None

        rows = features(self.reference)
        queries = features(self.query) if self.query else None
        self.truth = check.Neighbors(rows, queries, search.k, search.distance, search.normalize)
        self.megabytes = rows.nbytes / 1e6
        self.multiply_adds = rows.size * self.truth.count
        asked = f"{self.truth.count:,} queries" if self.query else "each row among the rest"
        scaling = f", {search.normalize} scaling" if search.normalize else ""
        self.title = (
            f"{len(rows):,} x {rows.shape[1]} {rows.dtype}, {asked}, "
            f"k={search.k}, {search.distance}{scaling}"
        )

    def knnpipe(self, *flags: str, variant: str = "", variables: Variables = None) -> Run:
        args: list[str | Path] = ["neighbors", self.reference, *self.search.flags, *flags]
        args += ["-k", str(self.search.k), "--distance", self.search.distance, "-o", self.output]
        if self.query:
            args += ["--query", self.query]
        if self.search.normalize:
            args += ["--normalize", self.search.normalize]
        self.output.unlink(missing_ok=True)
        run = self.bench.job(*args, variant=variant, variables=variables)()
        return replace(run, wrong=self.truth.exact(self.output))

    def _peer(self, peer: str, seconds: float, variables: Variables) -> Run:
        job = Job(
            peer=peer,
            reference=str(self.reference),
            query=str(self.query or ""),
            k=self.search.k,
            distance=self.search.distance,
            normalize=self.search.normalize,
            output=str(self.output),
            seconds=seconds,
        )
        run = self.bench.peer(peer, "neighbors", json.dumps(asdict(job)), variables=variables)
        return replace(run, wrong=self.truth.as_near(self.output))

    def race(
        self, ours: Callable[[], Run], names: Sequence[str], variables: Variables
    ) -> tuple[Run, list[Run]]:
        """Times every peer briefly, then the fastest ones at length, in turn with knnpipe."""
        seconds = self.bench.peer_seconds
        runs = {name: self._peer(name, seconds * _HEAT_SHARE, variables) for name in names}
        search = _CLOSE * min(run.search for run in runs.values())
        whole = _CLOSE * min(run.whole for run in runs.values())
        fast = [name for name, run in runs.items() if run.search <= search or run.whole <= whole]
        own, *finals = in_turn(ours, *(partial(self._peer, n, seconds, variables) for n in fast))
        runs.update(zip(fast, finals, strict=True))
        return own, sorted(runs.values(), key=lambda run: run.whole)


@dataclass(frozen=True)
class Race:
    """A job, the peers that stand a chance on it, and its targets."""

    search: Search
    peers: Sequence[str]
    whole: float | None  # times as fast as the fastest peer, file to file, with VNNI
    dense: bool = False  # the work is a full scan's multiply-adds
    core: bool = False  # has the targets that hold on every CPU
    search_aim: float | None = None
    most_megabytes: float | None = None
    avx2: bool = False  # both sides are held to AVX2

    def row(self, name: str) -> Row:
        return Row(name, self.search.sources, self._measure)

    def _measure(self, bench: Bench) -> Result:
        contest = Contest(bench, self.search)
        # Without AVX-512, OpenBLAS's own choice is already an AVX2 kernel.
        held = self.avx2 and machine.has("avx512f")
        ours, peers = contest.race(
            partial(contest.knnpipe, variables={"KNNPIPE_KERNEL": "avx2"} if self.avx2 else None),
            self.peers,
            {"OPENBLAS_CORETYPE": "Haswell"} if held else None,
        )
        figures = self._speed(ours, peers) + self._memory(ours, peers[0], contest.megabytes)
        work = contest.multiply_adds if self.dense else 0
        return Result(contest.title, [ours], peers, figures, work)

    def _speed(self, ours: Run, peers: list[Run]) -> list[Figure]:
        searcher = min(peers, key=lambda run: run.search)
        search = Figure(f"search, against {searcher.program}", searcher.search / ours.search)
        whole = Figure(f"whole job, against {peers[0].program}", peers[0].whole / ours.whole)
        figures = [search]
        if self.core:
            figures = [
                replace(search, at_least=1.5, cpu="AVX2"),
                replace(search, at_least=4, cpu="VNNI"),
            ]
        if self.search_aim:
            figures.append(replace(search, at_least=self.search_aim, cpu="VNNI"))
        if self.core:
            figures.append(replace(whole, at_least=3))
        if self.whole:
            figures.append(replace(whole, at_least=self.whole, cpu="" if self.avx2 else "VNNI"))
        return figures

    def _memory(self, ours: Run, peer: Run, reference: float) -> list[Figure]:
        allowed = round(2 * reference + 200)
        figures = [
            Figure("peak, within twice the features + 200 MB", ours.peak, " MB", at_most=allowed),
            Figure(f"peak, as a share of {peer.program}'s", ours.peak / peer.peak, at_most=1),
        ]
        if self.most_megabytes:
            figures.append(Figure("peak", ours.peak, " MB", at_most=self.most_megabytes))
        return figures
