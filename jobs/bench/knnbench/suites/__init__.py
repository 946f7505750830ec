"""The rows of the benchmark, named SUITE/ROW."""

from . import growth, memory, reading, searches, serving, sweeps

ROWS = [*searches.ROWS, *growth.ROWS, *sweeps.ROWS, *reading.ROWS, *serving.ROWS, *memory.ROWS]
