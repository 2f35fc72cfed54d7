"""Makes a series of commits, all or none, and leaves the files and what was staged as they are.

Each is a real `git commit` from an index of its own, as `git commit --only` is, so hooks see what
is committed. The person's index is locked meanwhile, which keeps other commits out. It is replaced
last, by one with the same staged changes on top of the new commits.
"""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from agent_time_machine.server.cli.committing.files import Files, Stored
from agent_time_machine.server.cli.committing.git import Git
from agent_time_machine.server.cli.committing.recovering import Began, scratch_folder
from agent_time_machine.server.cli.committing.staging import (
    Draft,
    index_at,
    index_with,
    still_staged,
    update,
)
from agent_time_machine.store.changes import is_reformatted
from agent_time_machine.store.git.locks import locked
from agent_time_machine.store.model.errors import StalePlan, TimeMachineError
from agent_time_machine.store.model.paths import path_text
from agent_time_machine.store.platform.processes import interrupt, on_any_ending

_AS_IT_WAS = "Nothing was committed."
# `git gc` would see our index, and take what only the person's refers to for garbage.
_NO_UPKEEP = ("-c", "gc.auto=0", "-c", "maintenance.auto=false")


class Writer:
    """`show` gets whatever git and its hooks print."""

    def __init__(self, git: Git, files: Files, start: str, show: Callable[[str], None]) -> None:
        self._git, self._files, self._start, self._show = git, files, start, show
        self._on = git.line("symbolic-ref", "--quiet", "HEAD")
        self._made: list[str] = []
        # By git's name, each file that a commit changed, as it is in the newest.
        self._written: dict[bytes, Stored | None] = {}

    def commit(self, drafts: Sequence[Draft], branch: str | None) -> list[str]:
        """Returns the commits' ids. A `branch` is made at HEAD, which then stays where it is."""
        git, ref = self._git, f"refs/heads/{branch}" if branch else self._on or "HEAD"
        with contextlib.ExitStack() as stack:
            stack.enter_context(on_any_ending(interrupt))
            index = stack.enter_context(locked(bytes(git.file("index"))))
            began = Began(self._on, self._start, 0 if branch else len(drafts))
            scratch = stack.enter_context(scratch_folder(git, began))
            now = git.commit_at("HEAD"), git.line("symbolic-ref", "--quiet", "HEAD")
            if now != (self._start, self._on):
                raise StalePlan(f"HEAD has moved meanwhile. {_AS_IT_WAS}", hint="Try again.")
            staged, env = git.status().staged, index_at(git, scratch / "index")
            git.run(
                "read-tree", *(("--reset", self._start) if self._start else ("--empty",)), env=env
            )
            if branch:
                git.require_new_branch(branch)
                env |= self._checkout_of(ref, scratch)
            with self._all_or_none(ref, is_new=bool(branch)):
                if branch and self._start:
                    git.run("update-ref", "-m", "branch: Created from HEAD", ref, self._start, "")
                for draft in drafts:
                    self._commit(draft, ref, env)
                if not branch:
                    wanted = self._written | still_staged(self._files, staged, drafts)
                    index.commit(index_with(git, wanted, scratch / "restaged"))
        return self._made

    def _commit(self, draft: Draft, ref: str, env: Mapping[str, str]) -> None:
        git, files, title = self._git, self._files, draft.message.partition("\n")[0]
        going = [*draft.untracked, *(file.old_path for file in draft.files)]
        wanted: dict[bytes, Stored | None] = dict.fromkeys(map(files.name_of, going))
        for path, _, new in (file.change for file in draft.files):
            wanted[files.name_of(path)] = files.store(path, new)
        update(git, wanted, env)
        planned = git.run("write-tree", env=env).decode().strip()
        parent = git.commit_at(ref)
        if parent and planned == git.line("rev-parse", f"{parent}^{{tree}}"):
            self._made.append("")  # It changed only what git does not store, such as line ends.
            return
        options = ("--quiet", "--cleanup=whitespace", "--file=-")
        done = git.attempt(
            *_NO_UPKEEP, "commit", *options, stdin=os.fsencode(draft.message), env=env
        )
        if printed := (done.stdout + done.stderr).decode(errors="replace").strip():
            self._show(printed)
        if done.returncode:
            last = f" It said: {printed.splitlines()[-1].strip()}" if printed else ""
            raise TimeMachineError(
                f'Git or one of its hooks refused the commit "{title}". {_AS_IT_WAS}{last}',
                hint="Mend what it names, then try again.",
            )
        self._made.append(git.commit_at(ref))
        self._written |= wanted
        if git.line("rev-parse", f"{ref}^{{tree}}") != planned:
            self._accept_hooks_changes(title, files.tree(planned), files.tree(self._made[-1]))

    def _accept_hooks_changes(
        self, title: str, planned: dict[bytes, Stored], made: dict[bytes, Stored]
    ) -> None:
        """A hook may format and stage files. From the disk, that can bring in others' lines."""
        files, timeline = self._files, self._files.timeline
        for name in {name for name, _ in planned.items() ^ made.items()}:
            self._written[name] = made.get(name)
            if name not in files.status.changed:
                continue
            if path := files.path_of(name):
                sides = (files.entry(path, each.get(name)) for each in (planned, made))
                old, new = (timeline.version(path, side) for side in sides)
                on_disk = timeline.version(path, files.on_disk(path))
                if old == on_disk or is_reformatted(path, old, new, timeline.blobs):
                    continue
            raise TimeMachineError(
                f'A hook staged {path_text(name)} from the disk, so the commit "{title}" would '
                f"hold other work too. {_AS_IT_WAS}",
                hint="Commit that file with git, or keep the hook from running `git add`.",
            )

    def _checkout_of(self, ref: str, scratch: Path) -> dict[str, str]:
        """A git folder like a linked worktree's, with a HEAD of its own over the same files."""
        git = self._git
        common = git.top / git.line("rev-parse", "--git-common-dir")
        (scratch / "commondir").write_bytes(bytes(common) + b"\n")
        (scratch / "HEAD").write_bytes(os.fsencode(f"ref: {ref}\n"))
        if (settings := git.file("config.worktree")).exists():
            (scratch / "config.worktree").write_bytes(settings.read_bytes())
        # With `core.splitIndex`, an index is only what differs from one of these.
        for shared in git.folder.glob("sharedindex.*"):
            (scratch / shared.name).write_bytes(shared.read_bytes())
        env = {"GIT_DIR": str(scratch), "GIT_WORK_TREE": str(git.top)}
        if (common / "reftable").is_dir():
            (scratch / "reftable").mkdir()
            git.run("symbolic-ref", "HEAD", ref, env=env)
        return env

    @contextlib.contextmanager
    def _all_or_none(self, ref: str, *, is_new: bool) -> Iterator[None]:
        git, logs = self._git, [] if is_new else [*{ref, "HEAD"}]
        lengths = {log: self._log_length(log) for log in logs}
        try:
            yield
        except BaseException:
            tip = git.commit_at(ref)
            if tip and (is_new or not self._start):
                git.run("update-ref", "-d", ref, tip)
            elif tip != self._start and not is_new:
                git.run("update-ref", ref, self._start, tip)
            for log, length in lengths.items():
                for _ in range(self._log_length(log) - length):
                    git.attempt("reflog", "delete", f"{log}@{{0}}")
            raise

    def _log_length(self, ref: str) -> int:
        return int(self._git.line("rev-list", "--walk-reflogs", "--count", ref, "--") or 0)
