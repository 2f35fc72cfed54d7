"""The results of search, blame, recover and bisect. They are promised as those of `models` are."""

from typing import Literal

from typing_extensions import TypedDict

from agent_time_machine.resources.models import PlanResult
from agent_time_machine.store.model.bisect_verdicts import BisectVerdict


class OriginResult(TypedDict):
    """A snapshot, with the call and the prompt behind it. Long texts are cut."""

    id: str
    time: str
    cause: Literal["call", "outside", "manual", "restore", "safety"]
    agent: str | None
    session: str | None
    tool: str | None
    command: str | None
    prompt: str | None
    # What a restore did, or "first snapshot".
    title: str | None


class MatchResult(OriginResult):
    path: str
    # In the file after the change if it was added, and before it if it was removed.
    line: int
    change: Literal["added", "removed"]
    # The line; of a long one, the part around the match.
    text: str


class MentionResult(TypedDict):
    # The newest snapshot that came of it; null if nothing changed.
    id: str | None
    time: str
    agent: str
    session: str
    where: Literal["prompt", "command"]
    text: str


class SearchResult(TypedDict):
    workspace: str
    matches: list[MatchResult]
    # The prompts and commands that match.
    mentions: list[MentionResult]
    next_cursor: str | None
    warnings: list[str]


class LineResult(TypedDict):
    line: int
    # Null where the snapshot that wrote the line is no longer kept.
    id: str | None
    text: str


class BlameResult(TypedDict):
    workspace: str
    path: str
    lines: list[LineResult]
    # Of the whole file.
    line_count: int
    # Each snapshot that `lines` names, newest first.
    snapshots: list[OriginResult]
    warnings: list[str]


class SuspectResult(OriginResult):
    path: str
    # Where the change stands in the file today, if it has lines.
    line: int | None
    reasons: list[str]


class InstallResult(TypedDict):
    """A change of dependencies since the last pass. The installed packages are never saved."""

    # Null for an install that changed no manifest or lock file.
    id: str | None
    time: str
    command: str | None
    paths: list[str]
    # The one on which the failure rests most, if the packages are known.
    package: str | None
    summary: str
    # Runs the failing command with the earlier packages.
    test_command: str | None


class RecoverResult(TypedDict):
    workspace: str
    # What was understood of the output: the error, and the first of the failing tests.
    error: str | None
    failed_tests: list[str]
    suspects: list[SuspectResult]
    installs: list[InstallResult]
    # In the first suspect; "none" when there is none.
    confidence: Literal["high", "medium", "low", "none"]
    # Set if the output seems to be from before a mend: a sentence that says why.
    mended: str | None
    # Staged, unless the evidence is weak. It takes back the suspected hunks of the first suspect,
    # and `diff` is what it would do.
    plan: PlanResult | None
    diff: str
    suggested_verify_command: str | None
    # Set when the evidence is weak.
    suggested_bisect_command: str | None
    # Set when there is a first suspect but no plan. It takes back whole files' changes.
    suggested_undo_command: str | None
    warnings: list[str]


class TrialResult(TypedDict):
    # "today", "before ID", "today without ID", "before ID without ID, ID" and the like.
    state: str
    # "other": it failed, but not as today's files do.
    outcome: Literal["pass", "fail", "other"]
    # Null if it ran out of time.
    exit_status: int | None
    seconds: float


class PlaceResult(TypedDict):
    path: str
    line: int | None


class CulpritResult(OriginResult):
    # Its parts that have to go, by their lines today.
    places: list[PlaceResult]


class BisectResult(TypedDict):
    workspace: str
    # The first of `culprits`. `snapshot` and `places` are about this one.
    culprit: str | None
    # The changes that all have to go for today's files to pass, oldest first.
    culprits: list[CulpritResult]
    verdict: BisectVerdict
    summary: str
    snapshot: OriginResult | None
    places: list[PlaceResult]
    # Those that may explain what no trial could, since every trial has today's packages.
    installs: list[InstallResult]
    runs: int
    trials: list[TrialResult]
    # Null with no culprit, and where the store cannot be written.
    plan: PlanResult | None
    diff: str
    undo_command: str | None
    warnings: list[str]
