"""Awkward inputs, each beside a peer or beside knnpipe's own time on an easier input."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from .. import tables as t
from ..measure import Bench, ProgramError, Row, in_turn
from ..peers import files
from ..peers.corners import COMPONENTS
from ..peers.files import Array
from ..results import Figure, Result, Run
from ..workloads import Draw, Source
from .race import Contest, Search
from .searches import drawn

type Job = Callable[[], Run]


def _against_peer(title: str, ours: Job, peer: Job, wrong: Callable[[], str]) -> Result:
    own, other = in_turn(ours, peer)
    figure = Figure(f"whole job, against {other.program}", other.whole / own.whole, at_least=1)
    return Result(title, [replace(own, wrong=wrong())], [other], [figure])


def _against_easier(title: str, easy: Job, hard: Job, at_most: float = 2) -> Result:
    runs = in_turn(easy, hard)
    ratio = runs[1].whole / runs[0].whole
    return Result(title, runs, [], [Figure("over the easier job's time", ratio, at_most=at_most)])


def _unless_same(result: Result, first: pl.DataFrame, second: pl.DataFrame) -> Result:
    if first.height > 0 and first.equals(second):
        return result
    return replace(result, failure="the two jobs' answers differ")


_WIDE = Source("wide.parquet", 300, partial(t.labelled, width=3000), scales=False)


def _project(method: str, bench: Bench) -> Result:
    path = bench.workloads.path(_WIDE)
    ours, theirs = bench.scratch / "ours.parquet", bench.scratch / "theirs.parquet"
    flags = ["--components", str(COMPONENTS)] if method == "pca" else []

    def wrong() -> str:
        found = files.features(ours)
        if method == "lda":
            right = files.features(theirs)
            same = abs(np.corrcoef(found[:, 0], right[:, 0])[0, 1]) > 0.999
        else:
            rows = files.features(path).astype(np.float64)
            singular = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False)
            same = np.allclose(np.linalg.norm(found, axis=0), singular[:COMPONENTS], rtol=1e-6)
        return "" if same else "the components differ"

    return _against_peer(
        f"project --method {method} on 300 x 3,000",
        bench.job("project", path, "--label", "label", "--method", method, *flags, "-o", ours),
        partial(bench.peer, "scikit-learn", "corners", method, path, theirs),
        wrong,
    )


def _timestamped(draw: Draw) -> pl.DataFrame:
    seconds = pl.Series("time", draw.rng.integers(1_600_000_000, 1_700_000_000, draw.rows))
    stamps = pl.from_epoch(seconds).dt.strftime("%Y-%m-%d %H:%M:%S")
    return t.columns(t.decimals(draw, 4)).with_columns(stamps)


_TIMESTAMPED = Source("timestamped.csv", 1_000_000, _timestamped)
_CLEANING = {"describe": [], "where": ["--where", "f0>0"], "duplicates": ["--drop-duplicates"]}


def _timestamps(name: str, bench: Bench) -> Result:
    path = bench.workloads.path(_TIMESTAMPED)
    ours, theirs = bench.scratch / "ours.parquet", bench.scratch / "theirs.parquet"
    flags = _CLEANING[name]

    def wrong() -> str:
        if flags and not pl.read_parquet(ours).drop("row").equals(pl.read_parquet(theirs)):
            return "the rows kept are not those that Polars keeps"
        return ""

    return _against_peer(
        f"{' '.join(['clean', *flags]) if flags else name} on rows with a timestamp as text",
        bench.job("clean", path, *flags, "-o", ours) if flags else bench.job("describe", path),
        partial(bench.peer, "Polars", "corners", name, path, theirs),
        wrong,
    )


_LARGE = Source("labelled-64.parquet", 1_000_000, partial(t.labelled, width=64), scales=False)
_LARGE_QUERIES = replace(t.queries(t.gaussian, 2000, 64), scales=False)


def _many_files(bench: Bench) -> Result:
    rows, queries = bench.workloads.path(_LARGE), bench.workloads.path(_LARGE_QUERIES)
    model, folder = bench.scratch / "corners.knn", bench.scratch / "parts"
    bench.job("fit", rows, "--label", "label", "-k", "10", "-o", model)()
    folder.mkdir()
    for i, part in enumerate(pl.read_parquet(queries).iter_slices(20)):
        part.write_parquet(folder / f"{i:03}.parquet")
    one, many = bench.scratch / "one.parquet", bench.scratch / "many.parquet"
    predict = partial(bench.job, "predict", "--model", model, "--max-memory", "128MiB")
    result = _against_easier(
        "predict 2,000 rows with a model of 1,000,000 x 64, under 128 MiB",
        predict(queries, "-o", one, variant="(one file)"),
        predict(folder, "-o", many, variant="(100 files)"),
    )
    return _unless_same(result, *(pl.read_parquet(p, columns=["predicted"]) for p in (one, many)))


def _mixed(draw: Draw) -> pl.DataFrame:
    return t.labelled(draw, 8).with_columns(
        amount=pl.col("f0") + pl.col("f1") * pl.col("f2"),
        group=pl.int_range(draw.rows) // 10,
        plan=pl.format("c{}", pl.Series(draw.rng.integers(200, size=draw.rows))),
        product=pl.format("c{}", pl.Series(draw.rng.integers(2000, size=draw.rows))),
        patchy=pl.when(pl.Series(draw.rng.random(draw.rows) > 0.1)).then(pl.col("f0") ** 2),
    )


def _evaluations(name: str, rows: int, easy: str, hard: str, at_most: float = 2) -> Row:
    source = Source("mixed.parquet", rows, _mixed)

    def measure(bench: Bench) -> Result:
        path = bench.workloads.path(source)
        jobs = [bench.job("evaluate", path, *f.split(), variant=f) for f in (easy, hard)]
        title = f"evaluate on {bench.workloads.rows(source):,} x 8"
        return _against_easier(title, jobs[0], jobs[1], at_most)

    return Row(f"corners/{name}", [source], measure)


def shifted(draw: Draw, width: int) -> Array:
    return t.gaussian(draw, width) + 1000


def one_huge_column(draw: Draw, width: int) -> Array:
    rows = t.gaussian(draw, width)
    rows[:, 0] = 1e6
    return rows


def cauchy(draw: Draw, width: int) -> Array:
    return draw.rng.standard_cauchy((draw.rows, width)).astype(np.float32)


def sparse(draw: Draw, width: int) -> Array:
    return np.where(t.uniform(draw, width) < 0.05, t.uniform(draw, width), np.float32(0))


def one_hot(draw: Draw, width: int) -> Array:
    codes = draw.rng.integers(10, size=(draw.rows, width // 10))
    return np.eye(10, dtype=np.float32)[codes].reshape(draw.rows, -1)


def _searches(name: str, easy: Search, hard: Search) -> Row:
    def measure(bench: Bench) -> Result:
        plain, awkward = Contest(bench, easy), Contest(bench, hard)
        jobs = partial(plain.knnpipe, variant="(easier)"), awkward.knnpipe
        return _against_easier(f"{name}: {awkward.title}", *jobs)

    return Row(f"corners/{name}", easy.sources + hard.sources, measure)


_PLAIN = drawn(t.gaussian, 100_000, 32, queries=5000)
_SPARSE = drawn(sparse, 20_000, 500, queries=1000)
_ONE_HOT = drawn(one_hot, 50_000, 100, queries=2000)
_NARROW = Source(
    "narrow.parquet",
    300_000,
    lambda draw: t.columns(t.uniform(draw, 4)).with_columns(
        name=pl.format("row {}", pl.int_range(draw.rows))
    ),
)


def _least_memory(bench: Bench) -> Result:
    path = bench.workloads.path(_NARROW)

    def job(mebibytes: int) -> Job:
        limit, out = f"{mebibytes}MiB", bench.scratch / f"{mebibytes}.parquet"
        flags = "--id", "name", "-k", "5", "--max-memory", limit
        return bench.job("neighbors", path, *flags, "-o", out, variant=f"under {limit}")

    try:
        job(48)()
    except ProgramError as error:
        least = int(re.findall(r"needs about (\d+) MiB", str(error))[0])
    else:
        return Result("", failure="the job was not refused under 48 MiB")
    title = "neighbors --id on 300,000 x 4, under the memory that its refusal asks for"
    result = _against_easier(title, job(least + 2), job(least))
    outputs = (pl.read_parquet(bench.scratch / f"{n}.parquet") for n in (least, least + 2))
    return _unless_same(result, *outputs)


def _rejects(bench: Bench) -> Result:
    rows, queries = (bench.workloads.path(source) for source in _PLAIN.sources)
    table, good = pl.read_parquet(queries).cast(pl.Float64), pl.int_range(pl.len()) % 10 > 0
    paths = bench.scratch / "good.parquet", bench.scratch / "bad.parquet"
    table.filter(good).write_parquet(paths[0])
    table.with_columns(f0=pl.when(good).then("f0").otherwise(1e300)).write_parquet(paths[1])
    outputs = [path.with_stem(f"{path.stem}-out") for path in paths]
    search = partial(bench.job, "neighbors", rows, "--rejects", bench.scratch / "rejects.parquet")
    result = _against_easier(
        "neighbors --rejects, with a tenth of the queries too large to measure",
        search("--query", paths[0], "-o", outputs[0], variant="(without them)"),
        search("--query", paths[1], "-o", outputs[1]),
    )
    return _unless_same(result, *(pl.read_parquet(p, columns=["neighbor_row"]) for p in outputs))


ROWS = [
    *(Row(f"corners/wide-{name}", [_WIDE], partial(_project, name)) for name in ("pca", "lda")),
    Row("corners/many-files", [_LARGE, _LARGE_QUERIES], _many_files),
    *(Row(f"corners/text-{n}", [_TIMESTAMPED], partial(_timestamps, n)) for n in _CLEANING),
    _evaluations(
        "regression-sweep",
        5000,
        "--features f* --label label -k 1..1000",
        "--features f* --label amount --task regress -k 1..1000",
    ),
    _evaluations(
        "groups-left-out",
        30_000,
        "--features f* --label label --cv loo",
        "--features f* --label label --cv loo --group group",
    ),
    _evaluations(
        "fillings-left-out",
        30_000,
        "--features f*,amount --label label --cv loo --normalize standard",
        "--features f*,patchy --label label --cv loo --normalize standard --impute mean",
    ),
    _evaluations(
        "many-categories",
        20_000,
        "--features f*,plan --label label --encode",
        "--features f*,product --label label --encode",
        at_most=10,
    ),
    _searches("shifted", _PLAIN, replace(_PLAIN, query=t.queries(shifted, 5000, 32))),
    _searches("huge-column", _PLAIN, replace(_PLAIN, query=t.queries(one_huge_column, 5000, 32))),
    _searches(
        "cauchy",
        replace(_PLAIN, distance="manhattan"),
        replace(drawn(cauchy, 100_000, 32, queries=5000), distance="manhattan"),
    ),
    _searches("fractional-power", _SPARSE, replace(_SPARSE, distance="minkowski:1.5")),
    _searches("chebyshev-one-hot", _ONE_HOT, replace(_ONE_HOT, distance="chebyshev")),
    Row("corners/least-memory", [_NARROW], _least_memory),
    Row("corners/rejects", _PLAIN.sources, _rejects),
]
