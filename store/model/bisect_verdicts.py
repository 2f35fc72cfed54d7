"""How a bisection can end."""

from typing import Literal

BisectVerdict = Literal[
    "found",
    "passes",
    "flaky",
    "not-testing-the-copy",
    "not-in-the-files",
    "never-passed",
    "unproven",
]
