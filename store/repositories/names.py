"""Which of the files and refs in a git directory are state, and which git makes as it goes."""

import re

from agent_time_machine.store.git.refs_model import is_per_worktree
from agent_time_machine.store.model.patterns import lazy_pattern

CONFIGS = (b"config", b"config.worktree")
SHALLOW = b"shallow"
_OPERATION_FILES = (
    *(b"MERGE_HEAD", b"MERGE_MSG", b"MERGE_MODE", b"MERGE_AUTOSTASH", b"MERGE_RR", b"SQUASH_MSG"),
    *(b"BISECT_LOG", b"BISECT_START", b"BISECT_TERMS", b"BISECT_NAMES", b"BISECT_FIRST_PARENT"),
)
_OPERATION_FOLDERS = (b"rebase-merge", b"rebase-apply", b"sequencer")
SAVED_FILES = frozenset(
    {*CONFIGS, SHALLOW, b"description", b"commondir", b"gitdir", b"locked", *_OPERATION_FILES}
)
SAVED_FOLDERS = frozenset({b"hooks", b"info", *_OPERATION_FOLDERS})
ALTERNATES = b"objects/info/alternates"

_REMADE_FILE = lazy_pattern(rb"hooks/.*\.sample|info/refs|.*\.lock", re.S)
# All else that git itself leaves in a git directory. Refs, the index and objects are saved apart.
_GITS_OWN = lazy_pattern(
    rb"[A-Z_]+|index|sharedindex\..*|packed-refs|refs|reftable|logs|objects|lfs|branches|rr-cache"
    rb"|worktrees|modules|gc\.log|fsmonitor--daemon.*|gitk\.cache"
)
_OPERATIONS = {
    b"MERGE_HEAD": b"merge",
    b"rebase-merge": b"rebase",
    b"rebase-apply": b"rebase",
    b"CHERRY_PICK_HEAD": b"cherry-pick",
    b"REVERT_HEAD": b"revert",
    b"BISECT_LOG": b"bisect",
}


def is_remade(name: bytes) -> bool:
    """Whether a file in one of `SAVED_FOLDERS` is not worth saving."""
    return _REMADE_FILE.fullmatch(name) is not None


def is_known(name: bytes) -> bool:
    """Whether a name at the top of a git directory is git's, and not some other program's."""
    return name in SAVED_FILES or name in SAVED_FOLDERS or _GITS_OWN.fullmatch(name) is not None


def is_shared_ref(name: bytes) -> bool:
    """Whether all worktrees of a repository see it."""
    return not is_per_worktree(name)


def is_operation_ref(name: bytes) -> bool:
    return not (name == b"HEAD" or is_shared_ref(name) or name.startswith(b"refs/worktree/"))


def is_operation_file(name: bytes) -> bool:
    return name in _OPERATION_FILES or name.partition(b"/")[0] in _OPERATION_FOLDERS


def operation_of(name: bytes) -> bytes | None:
    """The command that is in progress while this file or ref exists."""
    return _OPERATIONS.get(name.partition(b"/")[0])
