"""How a search's time changes with more threads and more queries."""

from functools import partial

from ..measure import Bench, Row, in_turn
from ..results import Figure, Result
from ..tables import gaussian
from .race import Contest, Search
from .searches import FASHION, GAUSSIAN_32, GAUSSIAN_128, drawn

_TENFOLD = drawn(gaussian, 200_000, 32, queries=100_000)


def _threads(search: Search, bench: Bench) -> Result:
    contest = Contest(bench, search)
    jobs = (partial(contest.knnpipe, "--threads", n, variant=f"--threads {n}") for n in "12")
    one, two = in_turn(*jobs)
    figure = Figure("search, two threads against one", one.search / two.search, at_least=1.8)
    return Result(contest.title, [one, two], [], [figure], contest.multiply_adds)


def _queries(bench: Bench) -> Result:
    contest = Contest(bench, GAUSSIAN_32)
    tenfold = partial(Contest(bench, _TENFOLD).knnpipe, variant="(10x the queries)")
    few, many = in_turn(contest.knnpipe, tenfold)
    figure = Figure("whole time, for ten times the queries", many.whole / few.whole, at_most=11)
    return Result(contest.title, [few, many], [], [figure])


_DENSE = {"fashion": FASHION, "gaussian-128": GAUSSIAN_128, "gaussian-32": GAUSSIAN_32}
ROWS = [
    *(Row(f"growth/threads-{name}", s.sources, partial(_threads, s)) for name, s in _DENSE.items()),
    Row("growth/queries", GAUSSIAN_32.sources + _TENFOLD.sources, _queries),
]
