"""What a row of the benchmark reports."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Run:
    """One program's cost for one job, in seconds and megabytes."""

    program: str
    whole: float
    peak: float
    phases: dict[str, float]
    note: str = ""
    share: float = 1  # of the search that was really run; the times are scaled up from it
    wrong: str = ""  # what the check found; empty when the answer is right

    @property
    def search(self) -> float:
        return self.phases["search"]

    @property
    def read(self) -> float:
        return self.phases["read"]


@dataclass(frozen=True)
class Figure:
    """A ratio or a size that was measured, and its target if it has one."""

    name: str
    value: float
    unit: str = "x"
    at_least: float | None = None
    at_most: float | None = None
    cpu: Literal["", "VNNI", "AVX2"] = ""  # the kind of CPU for which the target is stated

    @property
    def met(self) -> bool | None:
        if self.at_least is not None:
            return self.value >= self.at_least
        return None if self.at_most is None else self.value <= self.at_most


@dataclass(frozen=True)
class Result:
    """Everything that one row measured."""

    title: str
    ours: list[Run] = field(default_factory=list)
    peers: list[Run] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    multiply_adds: int = 0  # in a full scan, for a dense search
    failure: str = ""  # why there is no measurement

    @property
    def sound(self) -> bool:
        """Whether the row ran, and knnpipe's answers were right."""
        return not self.failure and not any(run.wrong for run in self.ours)
