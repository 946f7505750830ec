"""`knnpipe evaluate` over many settings, and leave-one-out with a scaler."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from .. import check
from ..measure import Bench, Command, Row, in_turn, repeat
from ..peers import files
from ..peers.files import Array
from ..peers.reading import hdf5
from ..results import Figure, Result, Run
from ..tables import LETTER, USPS, labelled
from ..workloads import Source


def _usps(bench: Bench) -> Result:
    path, out = bench.workloads.path(USPS), bench.scratch / "usps"
    rows, labels = (
        np.concatenate([hdf5(path, f"test/{name}"), hdf5(path, f"train/{name}")])
        for name in ("data", "target")
    )
    tested = len(hdf5(path, "test/target"))
    training = np.arange(tested, len(rows))

    def evaluate(k: str) -> Run:
        args = f"{path}#train", "--test", f"{path}#test", "--label", "target", "-k", k, "-o", out
        run = bench.knnpipe("evaluate", *args, variant=f"-k {k}")
        return replace(run, wrong=check.evaluation(out, rows, labels, lambda _: training, tested))

    sweep, largest = evaluate("1..20"), evaluate("20")
    peer = repeat(lambda: bench.peer("scikit-learn", "sweeps", "usps", path))
    scoring = sweep.whole - sweep.phases["selection"]
    figures = [
        Figure("whole job, against scikit-learn", peer.whole / sweep.whole, at_least=10),
        Figure("whole time less selection, over k=20's", scoring / largest.whole, at_most=1.5),
    ]
    return Result("USPS from HDF5, k = 1..20 on its test set", [sweep, largest], [peer], figures)


def _grid(bench: Bench) -> Result:
    path, out = bench.workloads.path(LETTER), bench.scratch / "grid"
    settings = "-k", "1..50", "--distance", "euclidean,manhattan,chebyshev", "--cv", "5"
    ours = bench.knnpipe("evaluate", path, "--label", "label", *settings, "-o", out)
    rows, labels = files.features(path), files.labels(path)
    folds = pl.read_parquet(out / "predictions.parquet").sort("row")["fold"].to_numpy()

    def other_folds(row: int) -> Array:
        return np.flatnonzero(folds != folds[row])

    ours = replace(ours, wrong=check.evaluation(out, rows, labels, other_folds, len(rows)))
    peer = bench.peer("GridSearchCV", "sweeps", "grid", path)
    ratio = peer.whole / ours.whole
    figure = Figure("whole job, against GridSearchCV", ratio, at_least=50, cpu="VNNI")
    return Result("Letter, k = 1..50 x three distances x 5 folds", [ours], [peer], [figure])


def _leave_one_out(bench: Bench) -> Result:
    path, out = bench.workloads.path(LETTER), bench.scratch / "loo"
    rows, labels = files.features(path), files.labels(path)

    def the_rest(row: int) -> Array:
        return np.delete(np.arange(len(rows)), row)

    def evaluate(method: str) -> Run:
        scaling = ["--normalize", method] if method else []
        flags = "--label", "label", "--cv", "loo", "-k", "10", *scaling
        run = bench.knnpipe("evaluate", path, *flags, "-o", out, variant=" ".join(scaling))
        return replace(run, wrong=check.evaluation(out, rows, labels, the_rest, len(rows), method))

    raw, scaled = evaluate(""), {method: evaluate(method) for method in ("minmax", "standard")}
    figures = [
        Figure(f"whole time with {method}, over unscaled", run.whole / raw.whole, at_most=3)
        for method, run in scaled.items()
    ]
    return Result("Letter, leave-one-out, k=10", [raw, *scaled.values()], [], figures)


_NOISE = Source("labelled-128.parquet", 100_000, partial(labelled, width=128))


def _joined(folds: str, bench: Bench) -> Result:
    """One join of all rows, beside the searches that it replaces."""
    path, out = bench.workloads.path(_NOISE), bench.scratch / "joined"
    evaluate = partial(bench.job, "evaluate", path, "--label", "label", "-k", "10", "-o", out)
    # A stage that learns has each fold searched by itself, even if it changes nothing.
    apart: Command = ["--test", path] if folds == "loo" else ["--cv", folds, "--impute", "mean"]
    joined, separate = in_turn(
        evaluate("--cv", folds, variant=f"--cv {folds}"), evaluate(*apart, variant="(separately)")
    )
    figure = Figure("search, over separate ones", joined.search / separate.search, at_most=0.6)
    title = f"evaluate on {bench.workloads.rows(_NOISE):,} x 128 of noise"
    return Result(title, [joined, separate], [], [figure])


ROWS = [
    *(Row(f"sweeps/joined-{cv}", [_NOISE], partial(_joined, cv)) for cv in ("loo", "5")),
    Row("sweeps/usps", [USPS], _usps),
    Row("sweeps/letter-grid", [LETTER], _grid),
    Row("sweeps/letter-leave-one-out", [LETTER], _leave_one_out),
]
