"""From a file to the row-major feature matrix.

knnpipe's time is the read phase of a search with one query, whose answer checks what was read.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from .. import check
from .. import tables as t
from ..measure import Bench, Command, Row, repeat
from ..peers.files import features
from ..peers.reading import hdf5
from ..results import Figure, Result, Run
from ..workloads import Source

_PYARROW = ("pyarrow by blocks", "pyarrow by columns")


@dataclass(frozen=True)
class Reading:
    file: Source
    rivals: Sequence[str]  # the target is stated against the faster of these
    at_least: float
    others: Sequence[str] = ()
    flags: Sequence[str] = ()
    linear: bool = False  # also compared with a tenth of the file

    @property
    def query(self) -> Source:
        return replace(self.file, name=f"query-{self.file.name}", rows=1, scales=False)

    @property
    def tenth(self) -> Source:
        return replace(self.file, rows=self.file.rows // 10)

    def row(self, name: str) -> Row:
        sources = [self.file, self.query, *([self.tenth] if self.linear else [])]
        return Row(name, sources, self._measure)

    def _knnpipe(self, bench: Bench, source: Source, variant: str = "") -> Run:
        path, query = bench.workloads.path(source), bench.workloads.path(self.query)
        output = bench.scratch / "read.parquet"
        args: Command = [path, "--query", query, "-k", "10", *self.flags, "-o", output]
        run = bench.knnpipe("neighbors", *args, variant=variant)
        read = hdf5 if path.suffix == ".h5" else features
        return replace(run, wrong=check.Neighbors(read(path), read(query), 10).exact(output))

    def _measure(self, bench: Bench) -> Result:
        path = bench.workloads.path(self.file)
        ours = [self._knnpipe(bench, self.file)]
        peers = {
            name: repeat(partial(bench.peer, name, "reading", name, path))
            for name in (*self.rivals, *self.others)
        }
        rival = min((peers[name] for name in self.rivals), key=lambda run: run.read)
        figures = [
            Figure(f"read, against {peer.program}", peer.read / ours[0].read, at_least=target)
            for peer, target in [(rival, self.at_least), *((peers[n], None) for n in self.others)]
        ]
        if self.linear:
            full, tenth = ours[0], self._knnpipe(bench, self.tenth, "(a tenth of the rows)")
            ours.append(tenth)
            figures += [
                Figure("whole time, for ten times the rows", full.whole / tenth.whole, at_most=11),
                Figure("peak, for ten times the rows", full.peak / tenth.peak, at_most=11),
            ]
        title = f"{bench.workloads.rows(self.file):,} rows, {path.stat().st_size / 1e6:,.0f} MB"
        return Result(title, ours, list(peers.values()), figures)


_TEXT = Source("tickets.csv", 1_000_000, t.text_heavy)
_READINGS = {
    "reading/hdf5-gzip": Reading(replace(t.FASHION, name="fashion.h5"), ["h5py"], 1),
    "reading/csv-numeric": Reading(
        t.synthetic(t.decimals, 1_000_000, 32, ".csv"), ["Polars"], 1.5, linear=True
    ),
    "reading/csv-text": Reading(
        _TEXT, _PYARROW, 1, ["Polars"], flags=("--id", "ticket", "--keep", "subject,comment")
    ),
    "reading/parquet-tall": Reading(
        t.synthetic(t.gaussian64, 3_000_000, 16), _PYARROW, 1.5, ["Polars"], linear=True
    ),
    "reading/parquet-wide": Reading(
        t.synthetic(t.gaussian, 20_000, 2000), _PYARROW, 1.5, ["Polars"]
    ),
}
ROWS = [reading.row(name) for name, reading in _READINGS.items()]
