"""The commits that `tm commit` offers, and making them."""

import contextlib
from collections.abc import Callable, Iterator

from agent_time_machine.resources.commits import CommitResult, CommitsResult, HeldResult, message_of
from agent_time_machine.resources.escaping import path_text, valid_text
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.history.diffs import left_out
from agent_time_machine.server.actions.history.own_diffs import file_result
from agent_time_machine.server.cli.committing.files import Files
from agent_time_machine.server.cli.committing.git import Git
from agent_time_machine.server.cli.committing.recovering import recover
from agent_time_machine.server.cli.committing.staging import Draft
from agent_time_machine.server.cli.committing.writing import Writer
from agent_time_machine.store.history import made_commits
from agent_time_machine.store.history.own_diff import OwnDiff
from agent_time_machine.store.history.selection import shortened
from agent_time_machine.store.history.steps import Timeline
from agent_time_machine.store.ledger.queries import Changed, SnapshotQuery
from agent_time_machine.store.model.errors import BadInput, TimeMachineError
from agent_time_machine.store.model.paths import some_names
from agent_time_machine.store.model.timeline import Cause, Snapshot
from agent_time_machine.store.plans.commits import Commit, Series
from agent_time_machine.store.privacy.calls import public_call
from agent_time_machine.store.privacy.rule import Privacy

_NAMED = 3


class Proposal:
    """`wanted` finds the calls that are meant, once the timeline has caught up."""

    def __init__(
        self, ctx: Context, wanted: Callable[[], SnapshotQuery], branch: str | None
    ) -> None:
        self._ctx, self._branch = ctx, branch
        git = self.git = Git(ctx.base if ctx.base.is_dir() else ctx.root)
        git.require_no_operation()
        if branch is not None:
            git.require_new_branch(branch)
        self._warnings, start = ctx.catch_up(), git.commit_at("HEAD")
        self._wanted, self._privacy = wanted(), Privacy(ctx.workspace)
        self._start, self._files = start, Files(git, Timeline(ctx.workspace), start)
        self._nested = [*self._nested_with_work()]
        self.diff = OwnDiff(self._files.timeline)
        self.drafts: list[Draft] = []

    def recover(self) -> None:
        if recover(self.git, self._files, self._start):
            self._files.status = self.git.status()
            self._warnings += self._ctx.catch_up()
            self._warnings.append("An earlier run was killed. The index now has its commits too.")

    def plan(self, *, with_others: bool, message: str | None) -> None:
        """A `message` is for one prompt's commit."""
        files = self._files
        self._series = Series(files.timeline, files.head(), self._wanted, with_others=with_others)
        commits, self.drafts = self._series.commits, []
        if message is not None and len(commits) > 1:
            raise BadInput(
                f"There are {len(commits)} prompts to commit, and one message.",
                hint="Name one with --turn ID. Or leave out -m, and edit the titles when asked.",
            )
        for commit in commits:
            text = message or self._message(commit.snapshots[-1])
            if commit.beneath:
                names = some_names([file.change.path for file in commit.beneath], _NAMED)
                body = f'"{_title(text)}" changes these lines. They are by {self._whose(commit)}.'
                self.drafts.append(
                    Draft(f"Earlier changes to {names}\n\n{body}", commit.beneath, [])
                )
            self.drafts.append(Draft(text, commit.files, commit.snapshots, commit.untracked))

    def commit(self, show: Callable[[str], None]) -> CommitsResult:
        ctx, snapshots = self._ctx, self._ctx.workspace.snapshots
        before = snapshots.next_seq() - 1
        ids = Writer(self.git, self._files, self._start, show).commit(self.drafts, self._branch)
        result = self.result()
        result["warnings"] += ctx.catch_up()
        for commit, id in zip(result["commits"], ids, strict=True):
            commit["id"] = id or None
        since = [*snapshots.where(SnapshotQuery(after_seq=before))]
        result["snapshots"] = [one.id for one in reversed(since) if one.changes_git]
        made = zip(ids, self.drafts, strict=True)
        works = {id: draft.snapshots[-1] for id, draft in made if id and draft.snapshots}
        with contextlib.suppress(
            TimeMachineError
        ):  # The commits are made, and this only shows them.
            made_commits.note(ctx.workspace, works, result["snapshots"])
        outside = (one for one in since if one.cause is Cause.OUTSIDE and not one.ignored_only)
        if changed := [row.path for one in outside for row in snapshots.changes(one)]:
            names = some_names([*dict.fromkeys(changed)], _NAMED)
            result["warnings"].append(f"Changed on disk meanwhile, perhaps by a hook: {names}.")
        result["committed"] = True
        return result

    def result(self) -> CommitsResult:
        series, on = self._series, self.git.line("symbolic-ref", "--quiet", "--short", "HEAD")
        warnings = [*self._warnings, *left_out([*series.withheld.items()], ())]
        if series.gaps:
            warnings.append(f"Not saved, so left to git: {some_names([*series.gaps], _NAMED)}.")
        if series.with_keys:
            warnings.append(
                f"Left to git, since the commit would hold a key that has been taken out since: "
                f"{some_names([*series.with_keys], _NAMED)}."
            )
        if series.amid_moves:
            warnings.append(
                "Left to git, since one command both edited and stashed, switched or pulled: "
                f"{some_names([*series.amid_moves], _NAMED)}."
            )
        left_to_git = series.gaps or series.with_keys or series.amid_moves
        for path in map(path_text, self._nested):
            warnings.append(f"{path} is a repository of its own. Run this there to commit to it.")
        doubtful = [one.id for draft in self.drafts for one in draft.snapshots if one.uncertain]
        if doubtful:
            warnings.append(f"Someone else may have made some of {', '.join(doubtful[:_NAMED])}.")
        return {
            "workspace": self._ctx.root_text,
            "repository": valid_text(str(self.git.top)),
            "branch": valid_text(self._branch or on) or None,
            "committed": False,
            "commits": [*map(self._commit_result, self.drafts)],
            "held": [*map(self._held_result, series.held)],
            "incomplete": bool(series.held or left_to_git or self._nested),
            "snapshots": [],
            "warnings": warnings,
        }

    def _commit_result(self, draft: Draft) -> CommitResult:
        call = draft.snapshots[-1].call if draft.snapshots else None
        return {
            "id": None,
            "title": valid_text(_title(draft.message)),
            "message": valid_text(draft.message),
            "kind": "prompt" if call else "others",
            "agent": call.agent if call else "",
            "session": call.session if call else "",
            "snapshots": [one.id for one in draft.snapshots],
            "files": [file_result(self.diff, file) for file in draft.files],
            "untracked": [*map(path_text, draft.untracked)],
        }

    def _held_result(self, commit: Commit) -> HeldResult:
        return {
            "title": _title(self._message(commit.snapshots[-1])),
            "snapshots": [one.id for one in commit.snapshots],
            "paths": [*map(path_text, commit.resting)],
            "rests_on": self._authors(commit),
        }

    def _message(self, snapshot: Snapshot) -> str:
        assert snapshot.call is not None
        return message_of(public_call(self._privacy, snapshot.call).prompt, snapshot.call.agent)

    def _whose(self, commit: Commit) -> str:
        return ", ".join(self._authors(commit))

    def _authors(self, commit: Commit) -> list[str]:
        def words(one: Snapshot) -> str:
            if one.call is None:
                return "a restore" if one.cause is Cause.RESTORE else "an edit by hand"
            return f'{one.call.agent} for "{shortened(_title(self._message(one)))}"'

        return [*dict.fromkeys(map(words, commit.authors))] or ["an edit before the history began"]

    def _nested_with_work(self) -> Iterator[bytes]:
        files = self._files
        for name in sorted(files.status.nested):
            if (path := files.path_of(name)) and (files.folder_of(name) / ".git").exists():
                inner = Git(files.folder_of(name)).status()
                below = [path + b"/" + each for each in (*inner.changed, *inner.nested)]
                query = self._wanted._replace(by_call=True, changed=Changed(within=below))
                if below and self._ctx.workspace.snapshots.newest(query):
                    yield path


def _title(message: str) -> str:
    return message.partition("\n")[0]
