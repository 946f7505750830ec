"""Scoring with a fitted model, and shell chains."""

import json
import shlex
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from .. import check, oracle
from .. import tables as t
from ..measure import Bench, Row, in_turn
from ..peers.files import features
from ..results import Figure, Result, Run
from ..workloads import Source

_ONE_ROW = Source("like-glass.csv", 1, t.like_glass, t.GLASS.origin, scales=False)
_LABELLED = Source("labelled.csv", 100_000, partial(t.labelled, width=8))


def _like_glass(suffix: str) -> list[Source]:
    name = f"like-glass.{suffix}"
    return [Source(name, rows, t.like_glass, t.GLASS.origin) for rows in (1_000_000, 10_000_000)]


def _predict(bench: Bench, queries: Path, *given: str | Path, variant: str = "") -> Run:
    """Scores the rows of queries, as given on the command line, with a model of Glass."""
    glass, model = bench.workloads.path(t.GLASS), bench.scratch / "glass.knn"
    output = bench.scratch / "predictions.parquet"
    if not model.exists():
        fitting = "--label", "Type", "--normalize", "minmax", "-k", "3"
        bench.job("fit", glass, *fitting, "-o", model)()
    run = bench.knnpipe("predict", *given, "--model", model, "-o", output, variant=variant)

    known = pl.read_csv(glass, infer_schema_length=None)
    reference, labels = known.drop("Type").to_numpy(), known["Type"].to_numpy()
    rows = features(queries)

    def right(row: int) -> object:
        near = oracle.distances(rows[[row]], reference, "euclidean", "minmax")
        return oracle.vote(near[0], labels, 3)

    return replace(run, wrong=check.predictions(pl.read_parquet(output), len(rows), right))


def _streaming(sources: list[Source], bench: Bench) -> Result:
    runs = []
    for source in sources:
        path = bench.workloads.path(source)
        runs.append(_predict(bench, path, path, variant=f"({bench.workloads.rows(source):,} rows)"))
    few, many = runs
    figures = [
        Figure("peak, for ten times the rows", many.peak / few.peak, at_most=1.25),
        Figure("whole time, for ten times the rows", many.whole / few.whole, at_most=11),
    ]
    return Result("predict with the Glass model", runs, [], figures)


def _one_row(bench: Bench) -> Result:
    path = bench.workloads.path(_ONE_ROW)
    values = pl.read_csv(path).row(0, named=True)
    run = _predict(bench, path, "--row", ",".join(f"{name}={x}" for name, x in values.items()))
    figure = Figure("whole process", run.whole * 1000, " ms", at_most=50)
    return Result("predict --row with the Glass model", [run], [], [figure])


def _chain(bench: Bench) -> Result:
    path, out = bench.workloads.path(_LABELLED), bench.scratch / "chain"
    rows, labels = features(path), pl.read_csv(path)["label"].to_numpy()

    def checked(job: Callable[[], Run]) -> Run:
        (out / "predictions.parquet").unlink(missing_ok=True)
        run = job()
        held = pl.read_parquet(out / "predictions.parquet")["row"].to_numpy()
        rest, count = np.delete(np.arange(len(rows)), held), -(-len(rows) // 5)
        wrong = check.evaluation(out, rows, labels, lambda _: rest, count, "minmax")
        return replace(run, wrong=wrong)

    stages = [
        {"clean": {"drop-missing": True}},
        {"normalize": {"method": "minmax"}},
        {"split": {"test-size": 0.2}},
    ]
    job = bench.scratch / "chain.yaml"
    job.write_text(
        json.dumps({"input": str(path), "label": "label", "stages": stages, "evaluate": {"k": 5}})
    )
    job_file = bench.job("run", job, "-o", out, variant="(job file)")

    knnpipe, source, target = (shlex.quote(str(name)) for name in (bench.binary, path, out))
    script = (
        f"{knnpipe} clean {source} --label label --drop-missing --quiet"
        f" | {knnpipe} normalize --method minmax --quiet"
        f" | {knnpipe} split --test-size 0.2 --quiet"
        f" | {knnpipe} evaluate -k 5 -o {target} --log json"
    )
    command = "bash", "-o", "pipefail", "-c", script
    chain = partial(bench.once, "knnpipe (chain)", command)
    as_file, as_chain = in_turn(partial(checked, job_file), partial(checked, chain))
    figure = Figure("whole time, over the job file's", as_chain.whole / as_file.whole, at_most=1.5)
    title = f"clean | normalize | split | evaluate on {len(rows):,} x {rows.shape[1]} from CSV"
    return Result(title, [as_file, as_chain], [], [figure])


ROWS = [
    *(
        Row(f"serving/stream-{suffix}", sources, partial(_streaming, sources))
        for suffix in ("csv", "parquet")
        for sources in [_like_glass(suffix)]
    ),
    Row("serving/one-row", [_ONE_ROW], _one_row),
    Row("serving/chain", [_LABELLED], _chain),
]
