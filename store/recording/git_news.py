"""What a look found new in git, on its way into the snapshots of one capture."""

from typing import Any

from agent_time_machine.store.recording.attribution import Owner
from agent_time_machine.store.repositories.known import GitLook
from agent_time_machine.store.workspace import Workspace

_MOST_CHANGES_LISTED = 20


class GitNews:
    """One snapshot gets the change. Those before it hold the old state, and later ones the new."""

    def __init__(self, look: GitLook, owner: Owner | None = None) -> None:
        self._look, self._state = look, look.before
        self.owner = owner
        self.has_objects = look.has_objects

    def is_owner(self, owner: Owner) -> bool:
        own = self.owner
        return own is not None and (own.call, own.during) == (owner.call, owner.during)

    def details(self, is_owner: bool) -> dict[str, Any]:
        """The next snapshot's fields."""
        before = self._state
        if not is_owner or before == self._look.after:
            return {"git_before": before, "git_after": before}
        self._state = after = self._look.after
        changes = tuple(self._look.changes[:_MOST_CHANGES_LISTED])
        return {
            "git_before": before,
            "git_after": after,
            "git_changes": changes,
            "ignored_only": False,
        }

    def save(self, workspace: Workspace) -> None:
        if self._look.known is not None:
            self._look.known.save(workspace)
