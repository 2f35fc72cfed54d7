"""The repository that a commit goes to, and the `git` on the person's PATH."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.model.errors import BadInput, TimeMachineError

# What git keeps while each is under way.
_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_LAST_LINES = 20


class Status(NamedTuple):
    """Paths from the repository's top."""

    changed: set[bytes]
    staged: set[bytes]
    # Submodules and other repositories within this one, that have changed.
    nested: set[bytes]
    # In HEAD, and not in the index.
    unlisted: set[bytes]


class Git:
    def __init__(self, folder: Path) -> None:
        if not shutil.which("git"):
            raise BadInput("There is no git on the PATH.", hint="Install git, then try again.")
        self.top = folder
        found = self.attempt("rev-parse", "--show-toplevel")
        if found.returncode:
            raise BadInput(
                f"There is no git repository to commit to in {folder}: {said(found)}",
                hint="Run `git init` to make one, or go to the folder that has it.",
            )
        self.top = Path(os.fsdecode(found.stdout[:-1])).resolve()

    @cached_property
    def folder(self) -> Path:
        """This worktree's git directory."""
        return Path(self.line("rev-parse", "--absolute-git-dir"))

    def attempt(
        self, *words: str | bytes, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        environment = {**os.environ, **(env or {})}
        return subprocess.run(
            ["git", *words], cwd=self.top, env=environment, input=stdin, capture_output=True
        )

    def run(
        self, *words: str | bytes, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> bytes:
        done = self.attempt(*words, stdin=stdin, env=env)
        if done.returncode:
            raise _failed(words[0], done)
        return done.stdout

    def line(self, *words: str, env: Mapping[str, str] | None = None) -> str:
        """Empty if git has no answer."""
        done = self.attempt(*words, env=env)
        return "" if done.returncode else os.fsdecode(done.stdout.removesuffix(b"\n"))

    def blob_id(self, content: Iterable[bytes], *options: str | bytes) -> bytes:
        """Content of any size, through the filters that the options name."""
        with tempfile.TemporaryFile() as file:
            file.writelines(content)
            file.seek(0)
            command = ["git", "hash-object", "--stdin", *options]
            done = subprocess.run(command, cwd=self.top, stdin=file, capture_output=True)
        if done.returncode:
            raise _failed("hash-object", done)
        return done.stdout.strip()

    def file(self, name: str) -> Path:
        """One of git's own, such as "index"."""
        return self.top / self.line("rev-parse", "--git-path", name)

    def commit_at(self, ref: str) -> str:
        """Empty if there is none, as on a branch before its first commit."""
        return self.line("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")

    def status(self) -> Status:
        options = ("--porcelain=v2", "-z", "--untracked-files=all", "--no-renames")
        listed = self.run("status", *options, env={"GIT_OPTIONAL_LOCKS": "0"})
        status = Status(set(), set(), set(), set())
        for record in listed.split(b"\0"):
            if record.startswith(b"u "):
                raise BadInput(
                    f"{os.fsdecode(record.split(b' ', 10)[10])} has a conflict that git knows of.",
                    hint="Resolve it and `git add` it, then try again.",
                )
            if record.startswith(b"? "):
                path = record[2:].removesuffix(b"/")
                (status.nested if record.endswith(b"/") else status.changed).add(path)
            elif record.startswith(b"1 "):
                _, states, submodule, *_, path = record.split(b" ", 8)
                (status.nested if submodule.startswith(b"S") else status.changed).add(path)
                status.staged.update([path] * (not states.startswith(b".")))
                status.unlisted.update([path] * states.startswith(b"D"))
        return status

    def require_no_operation(self) -> None:
        for name, operation in _OPERATIONS.items():
            # With reftables, some of these are refs and not files.
            if self.file(name).exists() or (name.isupper() and self.commit_at(name)):
                raise BadInput(
                    f"A `git {operation}` is in progress in {self.top}.",
                    hint=f"Finish it with `git {operation} --continue`, or give it up with "
                    f"`git {operation} --abort`. Then try again.",
                )

    def require_new_branch(self, name: str) -> None:
        is_valid = self.attempt("check-ref-format", f"refs/heads/{name}").returncode == 0
        if not is_valid or name.startswith("-") or name in ("HEAD", "@"):
            raise BadInput(f"{name!r} cannot be a branch's name.", hint="Choose one like fix/tax.")
        names = self.line("for-each-ref", "--format=%(refname)", "refs/heads").splitlines()
        for ref in (*names, self.line("symbolic-ref", "--quiet", "HEAD")):
            other = ref.removeprefix("refs/heads/")
            if f"{other}/".startswith(f"{name}/") or name.startswith(f"{other}/"):
                raise BadInput(
                    f"The branch {other} exists already.",
                    hint="Choose another name, or leave out --branch to commit where you are.",
                )


def said(done: subprocess.CompletedProcess[bytes]) -> str:
    """The end of what git, or its hook, printed."""
    lines = (done.stdout + done.stderr).decode(errors="replace").strip().splitlines()
    return " ".join(line.strip() for line in lines[-_LAST_LINES:] if line.strip())


def _failed(command: str | bytes, done: subprocess.CompletedProcess[bytes]) -> TimeMachineError:
    return TimeMachineError(
        f"`git {os.fsdecode(command)}` failed: {said(done)}", hint="Mend that, then try again."
    )
