"""Prompts and sessions as results. What `models.py` says of its fields holds here too."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from agent_time_machine.resources.models import ChangeResult, ListResult


class SubagentWorkResult(TypedDict):
    id: str
    name: str | None
    # Its newest snapshot, which names it in an undo or a diff.
    snapshot: str
    # Those that changed something.
    calls: int


class TestResult(TypedDict):
    command: str
    # False for a build or a lint.
    runs_tests: bool
    verdict: Literal["passed", "failed", "unknown"]
    time: str
    # The prompt's calls changed files after it.
    outdated: bool


class PromptResult(TypedDict):
    # Its newest snapshot, which names it in an undo or a diff. Null if it changed nothing.
    id: str | None
    agent: str
    session: str
    turn: str
    prompt: str | None
    started: str
    # Of its last call.
    time: str
    running: bool
    calls: int
    subagents: list[SubagentWorkResult]
    # The most changed of them. Ignored files, and what a pull or a switch brought, are left out.
    files: list[ChangeResult]
    file_count: int
    deleted_count: int
    # As in its own diff. Past 200 files or 500 edits, the sums of what its calls changed.
    lines_added: int
    lines_removed: int
    # Other workspaces that it wrote into. The fields above leave those files out.
    elsewhere: list[str]
    # Its last run of tests, or with none its last build or lint.
    test: TestResult | None
    # The tip after each call that committed, oldest first.
    commits: list[str]
    state: Literal["standing", "partly undone", "undone"]


class PromptEntry(TypedDict):
    """A `PromptResult` in few characters, for a model. What does not apply is left out."""

    id: str | None
    time: str
    agent: str
    session: str
    prompt: str
    calls: int
    files: NotRequired[list[str]]
    file_count: NotRequired[int]
    deleted_count: NotRequired[int]
    # "+12 -3"
    lines: NotRequired[str]
    elsewhere: NotRequired[list[str]]
    # "passed", or "passed, then edited"
    test: NotRequired[str]
    commits: NotRequired[list[str]]
    # Each is its name, and a snapshot of its own.
    subagents: NotRequired[list[str]]
    state: NotRequired[Literal["running", "partly undone", "undone"]]


class GroupedListResult(ListResult):
    # Only when grouped by prompt, and then `snapshots` and `runs` are empty.
    prompts: NotRequired[list[PromptEntry]]


class SessionResult(TypedDict):
    workspace: str
    branch: str | None
    agent: str
    session: str
    # "working" in a turn, "waiting" for minutes after one, then "idle".
    status: Literal["working", "waiting", "idle"]
    time: str
    # The newest of them, and the full number.
    prompts: list[PromptResult]
    prompt_count: int


class SessionsResult(TypedDict):
    workspace: str
    # Those that were looked at.
    workspaces: list[str]
    # The most recently active first, and the full number.
    sessions: list[SessionResult]
    session_count: int
    warnings: list[str]
