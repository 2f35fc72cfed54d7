"""The results that commands print as JSON and that tools return as structured content.

These fields are a promise between releases: add to them, never rename or remove. They are
TypedDicts so that a command need not import pydantic. Times are ISO 8601 with an offset. Paths
are relative to the workspace, in the spelling of `escaping.path_text`.
"""

from typing import Literal, NotRequired

from typing_extensions import TypedDict  # pydantic refuses typing's before Python 3.12


class ChangeResult(TypedDict):
    path: str
    # "saved" and "unsaved": the path stopped or started being a gap.
    change: Literal["added", "modified", "deleted", "saved", "unsaved"]
    kind: Literal["file", "link", "folder", "gap"]
    ignored: bool
    # Null where the lines were not counted: binary, ignored, very large or very many files.
    lines_added: int | None
    lines_removed: int | None
    # Only in the diff of a piece of work.
    renamed_from: NotRequired[str]


class GapResult(TypedDict):
    path: str
    reason: str
    detail: str
    # The newest snapshot whose state holds the file, if any does.
    last_saved_in: str | None


class SubagentResult(TypedDict):
    id: str
    # Its type or role, where the agent says.
    name: str | None


class SnapshotResult(TypedDict):
    id: str
    time: str
    cause: Literal["call", "outside", "manual", "restore", "safety"]
    agent: str | None
    session: str | None
    turn: str | None
    # Null for the main conversation. A subagent's session, turn and prompt are its parent's.
    subagent: SubagentResult | None
    call: str | None
    tool: str | None
    prompt: str | None
    command: str | None
    exit_status: int | None
    # How its command went, whatever a pipe did to the status. None if it ran no command.
    verdict: Literal["passed", "failed", "unknown"] | None
    # The command runs tests, a linter or a build.
    is_check: bool
    labels: list[str]
    # What a restore did, or what the recorder did ("paused").
    title: str | None
    # The first of them; `change_count` has the full number.
    changes: list[ChangeResult]
    change_count: int
    # Without folders.
    file_count: int
    deleted_count: int
    lines_added: int
    lines_removed: int
    mass_deletion: bool
    # Only ignored files changed, and no call named or deleted them.
    churn: bool
    uncertain: bool
    partly_protected: bool
    branch: str | None
    head: str | None
    # Set on a switch, pull or rebase of the user's repository: "main → feat/tax".
    divider: str | None
    # What it did to git's own state: "committed 3f2a1bc on main".
    git: list[str]
    undoes: list[str]
    # All of it was taken back.
    undone: bool
    state: Literal["standing", "partly undone", "undone"]
    interrupted: bool
    # Other workspaces that it wrote into. `state` covers those parts too, and `changes` does not.
    elsewhere: list[str]


class RunResult(TypedDict):
    """A call that changed nothing."""

    id: str
    time: str
    agent: str
    session: str
    turn: str
    subagent: SubagentResult | None
    tool: str
    prompt: str | None
    command: str | None
    exit_status: int | None
    # How its command went, whatever a pipe did to the status. None if it ran no command.
    verdict: Literal["passed", "failed", "unknown"] | None
    # The command runs tests, a linter or a build.
    is_check: bool
    # The state that it ran against.
    snapshot: str | None
    partly_protected: bool
    # Other workspaces that it wrote into.
    elsewhere: list[str]


class ListResult(TypedDict):
    workspace: str
    snapshots: list[SnapshotResult]
    runs: list[RunResult]
    next_cursor: str | None
    warnings: list[str]


class ShowResult(SnapshotResult):
    workspace: str
    # What the state after this snapshot leaves out: the first of them, and the full number.
    gaps: list[GapResult]
    gap_count: int
    # Without the gaps that every project has, such as caches.
    unsaved_count: int
    not_covered: list[str]
    # What it changed in other workspaces, with paths such as `../B/lib.py`.
    changes_elsewhere: list[ChangeResult]
    patch: str | None


class TakenResult(TypedDict):
    workspace: str
    id: str
    created: bool
    gaps: list[GapResult]
    gap_count: int
    # Without the gaps that every project has, such as caches.
    unsaved_count: int
    warnings: list[str]


class DiffResult(TypedDict):
    workspace: str
    from_id: str
    # Null for the workspace as it is now.
    to_id: str | None
    # Whose work it is, where the diff is of that alone, and not of all between the two.
    work: NotRequired[str]
    # The files on this page, and their patch. A long file's patch continues on the next page.
    files: list[ChangeResult]
    file_count: int
    patch: str
    gaps: list[GapResult]
    next_cursor: str | None
    warnings: list[str]


class StepResult(TypedDict):
    path: str
    # "git" is a ref, the index, the stash or a whole `.git`. Its note says what happens to it.
    kind: Literal["file", "link", "folder", "git"]
    action: Literal["create", "overwrite", "merge", "chmod", "delete"]
    ignored: bool
    # "changed during": the command did not name this path, so a person may have saved it.
    # "moved from PATH": what is at that path is renamed to this one.
    note: str | None


class HunkResult(TypedDict):
    id: str
    path: str
    # In today's file.
    line: int
    # The lines that the plan puts back, and those that it takes out.
    added: int
    removed: int
    # All but "edit" are about the whole file.
    action: Literal["edit", "create", "delete", "rename", "replace"]


class ClashResult(TypedDict):
    """One place where later work is in the way."""

    line: int | None
    # That work's snapshot, and what it was in a few words.
    caused_by: str | None
    cause: str | None
    # The lines before the change that is undone, as it left them, and today. Long ones are cut.
    # Null where there is no file or no text, where it is private, and after a plan's first ten.
    before: str | None
    after: str | None
    today: str | None


class ConflictResult(TypedDict):
    path: str
    # Such as "same-lines". Unlike the reason, it is the same for every reader and release.
    kind: str
    reason: str
    # Those of the first clash.
    line: int | None
    caused_by: str | None
    clashes: list[ClashResult]


class PlanResult(TypedDict):
    workspace: str
    id: str
    title: str
    time: str
    status: Literal["previewed", "staged", "applying", "applied", "interrupted"]
    applied: bool
    writes: list[StepResult]
    deletes: list[StepResult]
    conflicts: list[ConflictResult]
    gaps: list[GapResult]
    # Of an undo, in file order.
    hunks: list[HunkResult]
    # The full numbers, for when the lists above were cut to fit a reply.
    write_count: int
    delete_count: int
    conflict_count: int
    gap_count: int
    hunk_count: int
    # Other workspaces that it writes in. Their paths are in the lists above, as `../B/lib.py`.
    elsewhere: list[str]
    # Given, as true, where the plan brings work and takes none back.
    is_replay: NotRequired[bool]
    # The folder that is written instead of the workspace.
    destination: str | None
    safety_snapshot: str | None
    # The snapshot that records this plan's own changes.
    snapshot: str | None
    warnings: list[str]
    # Given where it changes a manifest or a lock file: what installs the packages to match.
    install_commands: NotRequired[list[str]]
    # "tm approve ID", while the plan can still be applied and has something to do.
    approve_command: str | None


class UndoResult(PlanResult):
    # What a plan that is not yet applied would do, without private files. A long one is cut.
    diff: str


class PlansResult(TypedDict):
    plans: list[PlanResult]


class AgentResult(TypedDict):
    agent: str
    # In this workspace.
    last_event: str | None
    # Its hook, in any workspace.
    last_fired: str | None
    last_failed: str | None
    failure: str | None
    # The median time that its recent events took, without the start of the hook's interpreter.
    hook_ms: float | None


class RecorderResult(TypedDict):
    running: bool
    pid: int | None
    # How changes are found, and why, if a watcher was wanted but could not be had.
    mode: Literal["watching", "scanning"]
    fallback_reason: str | None


class VaultStatusResult(TypedDict):
    enabled: bool
    # The private key's file, or where it will be made. Null if it is kept off this machine.
    key: str | None
    key_exists: bool


class StatusResult(TypedDict):
    workspace: str
    workspace_id: str | None
    home: str
    exists: bool
    recorded: bool
    paused: bool
    branch: str | None
    latest: str | None
    snapshot_count: int
    store_bytes: int
    recorder: RecorderResult
    vault: VaultStatusResult
    agents: list[AgentResult]
    gaps: list[GapResult]
    gap_count: int
    # Without the gaps that every project has, such as caches.
    unsaved_count: int
    staged_plans: list[str]
    # Every way in which protection is less than whole, each with its next step.
    warnings: list[str]


class WorkspaceResult(TypedDict):
    id: str
    path: str
    exists: bool
    snapshot_count: int
    last_change: str | None
    store_bytes: int


class WorkspacesResult(TypedDict):
    workspaces: list[WorkspaceResult]


class ExportResult(TypedDict):
    workspace: str
    markdown: str
