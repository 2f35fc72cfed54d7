"""The diff of one piece of work: a call, a subagent, a prompt or a session."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from agent_time_machine.resources import results
from agent_time_machine.resources.escaping import path_text
from agent_time_machine.resources.wording import count
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.history import diffs
from agent_time_machine.server.actions.history.names import is_fixed
from agent_time_machine.store.history.filters import require_session
from agent_time_machine.store.history.own_diff import FileDiff, OwnDiff, own_diff
from agent_time_machine.store.history.points import resolve
from agent_time_machine.store.history.selection import (
    Scope,
    described,
    follows_pruned,
    shortened,
    standing,
    work_of,
)
from agent_time_machine.store.ledger.queries import Changed, How, SnapshotQuery
from agent_time_machine.store.ledger.snapshots import ChangeRow
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Hint, Warn
from agent_time_machine.store.model.paths import some_names
from agent_time_machine.store.model.timeline import Snapshot, Standing
from agent_time_machine.store.privacy.calls import public_call
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.workspace import Workspace

if TYPE_CHECKING:
    from agent_time_machine.resources.models import ChangeResult, DiffResult

_NAMED = 3


def find_work(
    workspace: Workspace,
    id: str | None,
    scope: Scope,
    session: str | None = None,
    within: Sequence[bytes] = (),
) -> list[Snapshot]:
    """Newest first. With no id, the newest work that changed files and has not been undone."""
    if id is not None:
        snapshot = resolve(workspace, id).snapshot
    else:
        name = None if session is None else require_session(workspace, session)
        changed = Changed(within=within, how=How.ON_DISK)
        query = SnapshotQuery(session=name, by_call=True, git_move=False, changed=changed)
        newest = next(standing(workspace, query._replace(ignored_only=False)), None)
        if (newest := newest or workspace.snapshots.newest(query)) is None:
            who = "No agent's call" if name is None else f"No call of the session {name}"
            what = some_names(within, _NAMED) if any(within) else "a file here"
            raise BadInput(f"{who} has changed {what}.", hint=Hint.NO_WORK_TO_SHOW())
        snapshot = newest
    if scope == "call" and snapshot.call is None:
        return [snapshot]
    return [*workspace.snapshots.where(work_of(snapshot, scope))]


class WorkDiff:
    """With `fold`, what a command only formatted is one line among the warnings."""

    def __init__(
        self,
        ctx: Context,
        id: str | None,
        scope: Scope,
        *,
        session: str | None = None,
        paths: Iterable[str] = (),
        ignored: bool = False,
        undone: bool = False,
        fold: bool = False,
        cursor: str | None = None,
    ) -> None:
        self._ctx, self._scope, self._cursor, self._undone = ctx, scope, cursor, undone
        within = ctx.paths(paths)
        # Only a call that is still open can add to work that is on the timeline.
        is_known = cursor or (id and is_fixed(ctx, id) and not ctx.workspace.runs.open())
        self._warnings = [] if is_known else ctx.catch_up(within)
        workspace = ctx.workspace
        place = diffs.place_of(cursor) if cursor else None
        self.snapshots = find_work(workspace, place.new if place else id, scope, session, within)
        if place:
            # Calls that came after the first page do not shift the later ones.
            last = resolve(workspace, place.new).snapshot
            self.snapshots = [one for one in self.snapshots if one.seq <= last.seq]
        first, last = self.snapshots[-1], self.snapshots[0]
        diffs.check_paths(workspace, within, first.before, last.after)
        self._place = place or diffs.Place(f"{first.id}^", last.id)
        self._found = own_diff(
            workspace, self.snapshots, within, private=ignored, undone=undone, fold=fold
        )

    def title(self) -> str:
        """Whose work it is."""
        newest = self.snapshots[0]
        if newest.call is None:
            return newest.id
        call = public_call(Privacy(self._ctx.workspace), newest.call)
        if self._scope == "session":
            return f"{call.agent}, session {shortened(call.session)}"
        who = call.subagent if self._scope == "subagent" else None
        agent = f"{call.agent}'s subagent {who.name or who.id}" if who else call.agent
        return f'{agent} for "{shortened(call.prompt)}"' if call.prompt else agent

    def result(self, *, stat: bool = False, max_chars: int | None = None) -> DiffResult:
        """A paged patch is for reading, and leaves binary content out."""
        found, cursor = self._found, self._cursor
        if cursor and self._place.file >= len(found.files):
            raise diffs.bad_cursor(cursor)

        def shown(file: FileDiff) -> tuple[ChangeResult, bytes]:
            return file_result(found, file), b"" if stat else found.patch(
                file, binary=max_chars is None
            )

        files, patch, following = diffs.page(found.files, shown, self._place, max_chars)
        told = self.streamed()
        return {
            "workspace": self._ctx.root_text,
            "from_id": self._place.old,
            "to_id": self._place.new,
            "work": self.title(),
            "files": files,
            "file_count": len(found.files),
            "patch": patch,
            "gaps": [] if cursor else told.gaps,
            "next_cursor": following,
            "warnings": [] if cursor else told.warnings,
        }

    def streamed(self) -> diffs.Streamed:
        found = self._found
        gaps = results.gap_results(self._ctx.workspace, found.gaps, diffs.GAPS_LISTED)
        warnings = [*self._warnings, *self._remarks(), *diffs.left_out(found.withheld, found.gaps)]
        return diffs.Streamed(map(found.patch, found.files), bool(found.files), gaps, warnings)

    def _remarks(self) -> Iterator[str]:
        ctx, found, workspace = self._ctx, self._found, self._ctx.workspace
        for snapshot, paths in found.folded.items():
            files = path_text(paths[0]) if len(paths) == 1 else count(len(paths), "file")
            yield ctx.worded(Warn.FORMATTING_FOLDED(described(workspace, snapshot), files))
        if found.resting:
            yield (
                f"In {some_names(found.resting, _NAMED)} this work changed what others wrote while "
                "it went on, so the patch applies after theirs."
            )
        is_undone = (workspace.snapshots.standing(one.id) for one in self.snapshots)
        if not self._undone and (calls := sum(one is not Standing.STANDING for one in is_undone)):
            yield ctx.worded(Warn.UNDONE_LEFT_OUT(count(calls, "call")))
        if moves := [f"{one.id} ({move})" for one, move in found.by_git.items()]:
            yield f"What git's own moves changed is left out: {', '.join(moves[:_NAMED])}."
        if doubtful := [one.id for one in self.snapshots if one.uncertain]:
            yield f"Someone else may have made some of {', '.join(doubtful[:_NAMED])}."
        if follows_pruned(workspace, self.snapshots[-1]):
            yield ctx.worded(Warn.HISTORY_PRUNED(self.snapshots[-1].id))


def file_result(found: OwnDiff, file: FileDiff) -> ChangeResult:
    change = file.change
    entry = change.after or change.before
    assert entry is not None
    lines = found.lines(file) or (None, None)
    result = results.change_result(
        ChangeRow(change.path, change.name, entry.kind, change.ignored, *lines)
    )
    if file.old_path != change.path:
        result["renamed_from"] = path_text(file.old_path)
    return result
