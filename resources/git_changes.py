"""Changes to git's own state in words: what a snapshot did, and what a plan will do."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from agent_time_machine.resources.escaping import path_text
from agent_time_machine.resources.wording import count
from agent_time_machine.store.model.git_changes import (
    BRANCHES,
    REMOTES,
    TAGS,
    GitAction,
    GitChange,
    GitPart,
    short_name,
)
from agent_time_machine.store.model.timeline import Snapshot

if TYPE_CHECKING:
    from agent_time_machine.resources.models import StepResult

_ADDED, _DELETED, _ADVANCED, _CHANGED = GitAction
_REF_KINDS = {BRANCHES: "branch ", TAGS: "tag ", REMOTES: ""}
_ACTIONS: dict[GitAction, Any] = {_ADDED: "create", _DELETED: "delete"}


def done(snapshot: Snapshot) -> list[str]:
    """Such as "deleted branch feat, 4 commits". A commit or a switch explains its own staging."""
    changes = snapshot.git_changes
    moved = {
        one.git_dir for one in changes if one.part in (GitPart.REF, GitPart.HEAD, GitPart.STASH)
    }
    shown = (one for one in changes if one.part is not GitPart.INDEX or one.git_dir not in moved)
    return [
        _done(one, is_own=not (snapshot.git_move or snapshot.plan)) + _where(one) for one in shown
    ]


def rows(changes: Sequence[GitChange]) -> Iterator[StepResult]:
    for change in changes:
        action = _ACTIONS.get(change.action, "overwrite")
        yield {
            "path": path_text(change.path),
            "kind": "git",
            "action": "overwrite" if change.part in (GitPart.DAMAGE, GitPart.STASH) else action,
            "ignored": False,
            "note": _planned(change),
        }


def _done(change: GitChange, *, is_own: bool) -> str:
    """`is_own` is false where commits came by a pull, or came back."""
    part, action, _, name, _, new, number = change
    commits = f", {count(number, 'commit')}" * bool(number)
    match part, action:
        case GitPart.REF | GitPart.HEAD, GitAction.ADVANCED if number and is_own:
            on = f" on {short_name(name)}" if part is GitPart.REF else ""
            return f"committed {_value(new)}{on}" + commits * (number > 1)
        case GitPart.HEAD, GitAction.CHANGED | GitAction.ADDED:
            return f"switched to {_value(new)}" + f"{commits} left behind" * bool(number)
        case GitPart.REF, GitAction.ADDED:
            return f"made {_ref(name)} at {_value(new)}{commits}"
        case GitPart.REF | GitPart.HEAD, GitAction.DELETED:
            return f"deleted {_ref(name)}{commits}"
        case GitPart.REF | GitPart.HEAD, _:
            dropped = f"{commits} dropped" * bool(number and action is _CHANGED)
            return f"moved {short_name(name)} to {_value(new)}{dropped}"
        case GitPart.STASH, _:
            return "stashed" if action is _ADDED else f"dropped {count(number, 'stash', 'stashes')}"
        case GitPart.INDEX, _:
            return f"changed what is staged of {_paths(change)}"
        case GitPart.OPERATION, _:
            verb = {_ADDED: "began", _DELETED: "ended"}.get(action, "went on with")
            return f"{verb} {_operation(change)}"
        case GitPart.WORKTREE, GitAction.CHANGED:
            return f"moved {_whole(change)} to {path_text(new)}"
        case GitPart.DAMAGE, _:
            return f"{'damaged' if action is _ADDED else 'mended'} {path_text(change.path)}"
    verb = {_ADDED: "made", _DELETED: "deleted"}.get(action, "changed")
    return f"{verb} {_whole(change) if part is not GitPart.FILE else path_text(change.path)}"


def _planned(change: GitChange) -> str | None:
    part, action, _, name, old, new, number = change
    commits = f", {count(number, 'commit')}" * bool(number)
    if part is GitPart.REF or part is GitPart.HEAD:
        if action in (_ADDED, _DELETED):
            return f"{_ref(name)} at {_value(new or old)}{commits}"
        fate = " brought back" if action is _ADVANCED else " taken off"
        return f"{_ref(name)} from {_value(old)} to {_value(new)}{commits}{fate * bool(number)}"
    if part is GitPart.STASH:
        return count(number, "stash", "stashes") + (" back" if action is _ADDED else " dropped")
    if part is GitPart.INDEX:
        return f"what is staged of {_paths(change)}"
    if part is GitPart.OPERATION:
        return f"{_operation(change)} in progress"
    if change.is_move:
        return f"{_whole(change)} moves from {path_text(old)} to {path_text(new)}"
    if part is GitPart.DAMAGE:
        return "as it was before it was damaged"
    return None if part is GitPart.FILE else _whole(change)


def _whole(change: GitChange) -> str:
    if change.part is GitPart.WORKTREE:
        return f"worktree {path_text(change.git_dir.rpartition(b'/')[2])}"
    branches = f", {count(change.number, 'branch', 'branches')}" * bool(change.number)
    return f"repository {path_text(change.git_dir)}{branches}"


def _where(change: GitChange) -> str:
    """Names a nested repository or a submodule."""
    is_named = change.part in (GitPart.REPOSITORY, GitPart.WORKTREE, GitPart.FILE, GitPart.DAMAGE)
    place = change.git_dir
    if is_named or place == b".git" or os.path.isabs(place):
        return ""
    return f" in {path_text(place.removesuffix(b'/.git').removeprefix(b'.git/modules/'))}"


def _ref(name: bytes) -> str:
    kind = next((word for prefix, word in _REF_KINDS.items() if name.startswith(prefix)), None)
    return path_text(name) if kind is None else kind + short_name(name)


def _value(value: bytes) -> str:
    return short_name(value) if value.startswith(b"ref: ") else path_text(value[:7])


def _paths(change: GitChange) -> str:
    return path_text(change.name) + f" and {change.number - 1:,} more" * (change.number > 1)


def _operation(change: GitChange) -> str:
    return f"a {path_text(change.name)}" if change.name else "an operation"
