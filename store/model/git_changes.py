"""How two states of the user's repositories differ, and the step of a plan that changes them."""

from enum import StrEnum
from typing import NamedTuple

from agent_time_machine.store.model.paths import path_text

BRANCHES, TAGS, REMOTES = b"refs/heads/", b"refs/tags/", b"refs/remotes/"


def short_name(ref: bytes) -> str:
    """Such as "feat/tax" for refs/heads/feat/tax."""
    return path_text(ref.split(b"/", 2)[-1])


class GitPart(StrEnum):
    """The values are stored."""

    REPOSITORY = "repository"
    WORKTREE = "worktree"
    REF = "ref"
    HEAD = "head"
    STASH = "stash"
    INDEX = "index"
    # A merge, rebase, cherry-pick, revert or bisect that is in progress.
    OPERATION = "operation"
    # The config, a hook, or the like.
    FILE = "file"
    # A file of git's that cannot be read. It is `ADDED` when it breaks.
    DAMAGE = "damage"


class GitAction(StrEnum):
    """The values are stored."""

    ADDED = "added"
    DELETED = "deleted"
    # A ref went forward, and still reaches all that it did.
    ADVANCED = "advanced"
    CHANGED = "changed"


class GitChange(NamedTuple):
    """It holds names, ids and counts, and never content, so anyone may be shown it."""

    part: GitPart
    action: GitAction
    # Relative to the workspace if it lies inside, and otherwise absolute.
    git_dir: bytes
    # A ref's full name, or a path in the git directory.
    name: bytes = b""
    # An object id, or "ref: refs/heads/main". For a worktree that moves: its absolute folder.
    old: bytes = b""
    new: bytes = b""
    # The commits that came or that no ref reaches any more; or stashes; or staged paths.
    number: int = 0

    @property
    def path(self) -> bytes:
        """Where a plan lists it: the file that holds it, when refs are kept as files."""
        names = {GitPart.STASH: b"refs/stash", GitPart.INDEX: b"index", GitPart.OPERATION: b""}
        name = names.get(self.part, self.name)
        return self.git_dir + b"/" + name if name else self.git_dir

    @property
    def only_adds(self) -> bool:
        """A commit, a new branch or a fetch, which an undo leaves unless it is told otherwise."""
        if self.part is GitPart.REF and self.name.startswith(REMOTES):
            return self.action is not GitAction.DELETED
        lasting = (GitPart.REF, GitPart.HEAD, GitPart.REPOSITORY, GitPart.WORKTREE)
        return self.part in lasting and self.action in (GitAction.ADDED, GitAction.ADVANCED)

    @property
    def is_move(self) -> bool:
        return self.part is GitPart.WORKTREE and self.action is GitAction.CHANGED

    @property
    def loses_history(self) -> bool:
        holds_commits = self.part in (GitPart.REF, GitPart.STASH, GitPart.REPOSITORY)
        return holds_commits and not self.only_adds and self.action is not GitAction.ADDED

    @property
    def is_routine(self) -> bool:
        """What a fetch does, or a tool to refs of its own. It is news only if a call did it."""
        return self.part is GitPart.REF and not self.name.startswith((BRANCHES, TAGS))


class GitStep(NamedTuple):
    """Wherever these two stored states differ, the repositories go from one to the other."""

    expected: bytes
    wanted: bytes
    changes: tuple[GitChange, ...]

    @property
    def states(self) -> tuple[bytes, bytes]:
        return self.expected, self.wanted
