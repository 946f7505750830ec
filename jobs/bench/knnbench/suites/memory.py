"""Reference rows that take four times --max-memory."""

from dataclasses import replace
from functools import partial

import polars as pl

from .. import check, oracle
from .. import tables as t
from ..measure import Bench, Command, Row, in_turn
from ..peers import files
from ..results import Figure, Result, Run
from ..workloads import Source
from .race import Contest, Search

# These do not follow --scale: under a much smaller limit, no program would fit.
_LIMIT = 256 * 2**20
_FLAG = ("--max-memory", "256MiB")
_WIDTH = 128
_REFERENCE = Source(
    "labelled.parquet", 4 * _LIMIT // (_WIDTH * 4), partial(t.labelled, width=_WIDTH), scales=False
)
_QUERIES = t.queries(t.gaussian, 2000, _WIDTH)
_SEARCH = Search(_REFERENCE, _QUERIES, flags=("--drop", "label"))


def _compared(title: str, roomy: Run, tight: Run) -> Result:
    figures = [
        Figure("peak, as a share of the limit", tight.peak * 1e6 / _LIMIT, at_most=1),
        Figure("whole time, over that with room", tight.whole / roomy.whole, at_most=1.5),
    ]
    return Result(title, [roomy, tight], [], figures)


def _neighbors(bench: Bench) -> Result:
    contest = Contest(bench, _SEARCH)
    tight = partial(contest.knnpipe, *_FLAG, variant=" ".join(_FLAG))
    return _compared(contest.title, *in_turn(contest.knnpipe, tight))


def _predict(bench: Bench) -> Result:
    reference, queries = map(bench.workloads.path, _SEARCH.sources)
    model, output = bench.scratch / "large.knn", bench.scratch / "predictions.parquet"
    bench.job("fit", reference, "--label", "label", "-k", "10", "-o", model)()

    truth = check.Neighbors(files.features(reference), files.features(queries), 10)
    labels = files.labels(reference)
    right = [oracle.vote(near, labels, 10) for near in truth.distances]

    def predict(*flags: str) -> Run:
        output.unlink(missing_ok=True)
        args: Command = [queries, "--model", model, *flags, "-o", output]
        run = bench.job("predict", *args, variant=" ".join(flags))()
        predicted = pl.read_parquet(output)["predicted"]
        same = len(predicted) == truth.count and predicted[truth.sample].to_list() == right
        return run if same else replace(run, wrong="the sampled predictions differ")

    title = f"predict {truth.count:,} rows with a model of {len(labels):,} x {_WIDTH} float32"
    return _compared(title, *in_turn(predict, partial(predict, *_FLAG)))


ROWS = [
    Row("memory/neighbors", _SEARCH.sources, _neighbors),
    Row("memory/predict", _SEARCH.sources, _predict),
]
