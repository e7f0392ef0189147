"""The figures, as Markdown."""

import os
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path


@dataclass(frozen=True)
class Row:
    """Our figure beside another. The ratio is above 1 where ours is better."""

    job: str
    unit: str
    ours: float
    other: float
    against: str
    target: float | None = None  # the least ratio that passes
    more_is_better: bool = False

    @property
    def ratio(self) -> float:
        above, below = (self.ours, self.other) if self.more_is_better else (self.other, self.ours)
        return above / below if below else float("inf")

    def cells(self) -> list[str]:
        verdict = (
            "" if self.target is None else f"{self.target:.2g}x, {'met' if self.ratio >= self.target else 'missed'}"
        )
        figures = [f"{_figure(value)} {self.unit}" for value in (self.ours, self.other)]
        return [self.job, *figures, self.against, f"{self.ratio:.2f}x", verdict]


@dataclass(frozen=True)
class Growth:
    """One job's seconds at its usual size and at ten times that."""

    job: str
    size: str
    usual: float
    tenfold: float

    def cells(self) -> list[str]:
        seconds = [f"{_figure(value)} s" for value in (self.usual, self.tenfold)]
        return [self.job, self.size, *seconds, f"{self.tenfold / self.usual:.1f}x"]


Entry = Row | Growth | str  # a text is a note under the tables

_HEADINGS = {
    Row: ["Job", "tumordet", "Other", "The other is", "Ratio", "Target"],
    Growth: ["Job", "Usual size", "Usual", "Ten times", "Growth"],
}


def markdown(entries: list[Entry]) -> str:
    blocks = []
    for kind, headings in _HEADINGS.items():
        if rows := [entry.cells() for entry in entries if not isinstance(entry, str) and type(entry) is kind]:
            blocks.append("\n".join(f"| {' | '.join(cells)} |" for cells in [headings, ["---"] * len(headings), *rows]))
    blocks.append("\n".join(f"- {entry}" for entry in dict.fromkeys(entries) if isinstance(entry, str)))
    return "\n\n".join(blocks)


def processor() -> list[str]:
    """Its name, and then those of its features that decide a network's speed."""
    lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    facts = {name.strip(): value.strip() for name, _, value in lines}
    features = {"avx2", "avx512f", "avx512_vnni", "avx512_bf16", "amx_bf16"} & set(facts.get("flags", "").split())
    return [facts.get("model name", platform.machine()), *sorted(features)]


def hardware() -> str:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    libraries = ", ".join(f"{name} {version(name)}" for name in ("openvino", "numba", "torch"))
    return (
        f"Hardware: {', '.join(processor())}; "
        f"{len(os.sched_getaffinity(0))} cores used, {memory:.0f} GiB. Python {platform.python_version()}, {libraries}."
    )


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"
