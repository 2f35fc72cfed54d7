"""Which switches, pulls and merges are work to take back, and which only move the checkout."""

import hashlib
import os
import re

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Area, Kind, is_chunked
from agent_time_machine.store.model.git_changes import BRANCHES, GitAction, GitPart
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.workspace import Workspace

_STASH = r"(?m)(?:^|[;&|(])\s*git(?: -[Cc] \S+)* stash\b[ \t]*([a-z]*)"


def moves_stash(snapshot: Snapshot) -> bool:
    """A call that put changes into a stash or took them out, which makes none of them its own."""
    command = snapshot.call.command if snapshot.call else ""
    if "stash" not in command or snapshot.before == snapshot.after:
        return False
    # A here-document is text, which may well speak of git.
    actions = set(re.findall(_STASH, command.partition("<<")[0]))
    if any(one.part is GitPart.STASH for one in snapshot.git_changes):
        return not actions or bool(actions - {"drop", "clear", "list", "show"})
    return "apply" in actions and actions.isdisjoint({"", "push", "save"})


def written_by_git(snapshot: Snapshot) -> str:
    """What moved, if its changes to files are a switch's, a pull's, a rebase's or a stash's."""
    return snapshot.git_move or "stash" * moves_stash(snapshot)


def only_moves_head(snapshot: Snapshot) -> bool:
    """A switch or a pull. Not a rebase, which loses commits."""
    changes = snapshot.git_changes
    rebases = any(one.loses_history or one.part is GitPart.OPERATION for one in changes)
    return bool(snapshot.git_move) and not rebases


def is_passed_over(workspace: Workspace, snapshot: Snapshot, *, git: bool) -> bool:
    """Such a move is no part of a prompt's work, unless it threw uncommitted work away."""
    if not only_moves_head(snapshot) or (git and snapshot.changes_git):
        return False
    return not (snapshot.call and snapshot.is_switch and _discards_work(workspace, snapshot))


def rewritten_branch(snapshot: Snapshot) -> str:
    """The checked-out branch, if it was reset or rebased and the files went with it."""
    branch = snapshot.position.branch
    ref = GitPart.REF, GitAction.CHANGED, BRANCHES + branch.encode()
    is_rewritten = any((one.part, one.action, one.name) == ref for one in snapshot.git_changes)
    return branch if is_rewritten and snapshot.before != snapshot.after else ""


def _discards_work(workspace: Workspace, switch: Snapshot) -> bool:
    """Whether it replaced or deleted a file that was not as committed, as `git switch -f` does."""
    from agent_time_machine.store.repositories.objects import Objects
    from agent_time_machine.store.repositories.state import States

    states, trees = States(workspace.objects.read), workspace.trees
    state = states.get(switch.git_before)
    place = next((place for place, one in state.dirs.items() if one.checkout == b""), None)
    if place is None or not (head := states.head_commit(state, place)):
        return False
    nested = [one.checkout for one in state.dirs.values() if one.checkout]
    with Objects(workspace.home, os.fsencode(workspace.root)) as every:
        objects = every.of(state.dirs[place])
        for path, before, _ in trees.diff(trees.root(switch.before), trees.root(switch.after)):
            if not before or before.kind is not Kind.FILE or before.area is not Area.FILES:
                continue
            if is_chunked(before.oid) or paths.within(path, nested):
                continue
            if (committed := objects.entry(head, path)) is None:
                return True
            is_same = committed[1] == before.oid.hex().encode()
            if not is_same and not _is_checkout_of(
                objects.blob(committed[1]) or b"", workspace.objects.read(before.oid)
            ):
                return True
    return False


def _is_checkout_of(blob: bytes, file: bytes) -> bool:
    """Git may store a file with other line ends, or only as a pointer into LFS."""
    if blob.startswith(b"version https://git-lfs"):
        return blob == file or hashlib.sha256(file).hexdigest().encode() in blob
    return blob.replace(b"\r\n", b"\n") == file.replace(b"\r\n", b"\n")
