"""Times a peer's phases from the inside, so that Python's start-up and imports are left out."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path


class Clock:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def phase(self, name: str, times: float = 1) -> Iterator[None]:
        """Adds the block's time to a phase; times scales up a sample of the work."""
        start = time.perf_counter()
        yield
        self.add(name, (time.perf_counter() - start) * times)

    def add(self, name: str, seconds: float) -> None:
        self.seconds[name] = self.seconds.get(name, 0) + seconds

    def report(self, note: str = "", share: float = 1) -> None:
        """Ends standard error with a line like that of knnpipe's JSON log."""
        print(json.dumps({"seconds": self.seconds, "note": note, "share": share}), file=sys.stderr)


def time_reading(readers: Mapping[str, Callable[[Path], object]]) -> None:
    """Times the reader that the first argument names, on the file that the second does."""
    clock = Clock()
    with clock.phase("read"):
        _matrix = readers[sys.argv[1]](Path(sys.argv[2]))  # held, so that freeing it is not timed
    clock.report()
