"""What today's ignore rules and settings say of a path, whether or not it still exists."""

import contextlib
import os

from agent_time_machine.store.ledger.queries import Changed, How, SnapshotQuery
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Reason
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.scanning.rules import Rules, Scope
from agent_time_machine.store.workspace import Workspace

_LEFT_OUT = (Reason.EXCLUDED, Reason.NOT_BRAIN)


class TodaysRules:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._rules = Rules(workspace)
        # None for a folder that is excluded.
        self._scopes: dict[bytes, Scope | None] = {}

    def is_excluded(self, path: bytes) -> bool:
        scope = self._scope(paths.split(path)[0])
        return scope is None or self._rules.judge_file(scope, path)[1] in _LEFT_OUT

    def is_ignored(self, path: bytes) -> bool:
        scope = self._scope(paths.split(path)[0])
        matches = scope is not None and self._rules.judge_file(scope, path)[0]
        return matches and not self.is_tracked(path)

    def is_excluded_folder(self, path: bytes) -> bool:
        return self._scope(path) is None

    def is_tracked(self, path: bytes) -> bool:
        folder, name = paths.split(path)
        scope = self._scope(folder)
        return scope is not None and b"/%s/" % name in self._rules.tracked_names(scope, folder)

    def is_included(self, path: bytes) -> bool:
        """Whether the `include` setting names it."""
        scope = self._scope(paths.split(path)[0])
        return scope is not None and self._rules.is_included(scope, path)

    def exists(self, path: bytes) -> bool:
        return os.path.lexists(self._rules.absolute(path))

    def _scope(self, folder: bytes) -> Scope | None:
        if folder not in self._scopes:
            outer = self._scope(paths.split(folder)[0]) if folder else self._rules.around_root()
            self._scopes[folder] = outer and self._entered(outer, folder)
        return self._scopes[folder]

    def _entered(self, outer: Scope, folder: bytes) -> Scope | None:
        rules = self._rules
        scope = rules.judge_folder(outer, folder, "", False)
        if scope.reason in _LEFT_OUT:
            return None
        if self.exists(folder) or scope.ignored:
            return rules.enter(scope, folder, None)
        # `rm -r data` takes data/.gitignore with it, and that must not lift its rules.
        return rules.with_ignore_file(scope, rules.absolute(folder), self._last_ignore_file(folder))

    def _last_ignore_file(self, folder: bytes) -> bytes:
        workspace, path = self._workspace, paths.join(folder, b".gitignore")
        snapshots = workspace.snapshots
        # The folder may have gone since the last snapshot, or its deletion is on the timeline.
        deletion = snapshots.newest(SnapshotQuery(changed=Changed(exactly=[path], how=How.DELETED)))
        latest = snapshots.latest()
        for state in filter(None, (latest and latest.after, deletion and deletion.before)):
            with contextlib.suppress(Damaged):
                if (entry := workspace.trees.at(state, path)) and entry.is_content:
                    return workspace.objects.read(entry.oid)
        return b""
