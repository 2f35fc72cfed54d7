"""Timing, checking that the work was done, and the rows that report it."""

import statistics
import subprocess
import time
from dataclasses import dataclass, field


class Failed(Exception):
    """The work was not done, so there is no figure."""


@dataclass(frozen=True)
class Row:
    """Our figure beside the peers'. Less is better."""

    work: str
    ours: float
    peers: dict[str, float] = field(default_factory=dict)
    unit: str = "ms"

    def __str__(self):
        lines = [f"  {self.work:46}{self.ours:12,.1f} {self.unit}"]
        for name, figure in sorted(self.peers.items(), key=lambda peer: peer[1]):
            ratio = f"{figure / self.ours:8.2f}x" if self.ours else ""
            lines.append(f"      {name:42}{figure:12,.1f} {self.unit:3}{ratio}")
        return "\n".join(lines)


def check(done, problem):
    if not done:
        raise Failed(problem)


def timed(work, *arguments):
    """Milliseconds on the clock, and what the work returned."""
    start = time.perf_counter()
    result = work(*arguments)
    return (time.perf_counter() - start) * 1000, result


def in_turn(measurements, passes=5):
    """The median of each, taken in turns, since a shared machine's speed drifts."""
    figures = [[measure() for measure in measurements.values()] for _ in range(passes)]
    return dict(zip(measurements, map(statistics.median, zip(*figures, strict=True)), strict=True))


def output(*command, **options):
    """What a command prints. It must succeed."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, **options)
    except FileNotFoundError as error:
        raise Failed(f"{words[0]} is not installed.") from error
    if done.returncode:
        said = (done.stderr or done.stdout)[-2000:].decode(errors="replace")
        raise Failed(f"{' '.join(words)} exited with {done.returncode}:\n{said}")
    return done.stdout
