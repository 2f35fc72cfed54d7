"""A fork's worktree. The person's own git makes it, so their filters and hooks apply."""

import contextlib
import os
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from agent_time_machine.store.model.errors import BadInput

# A hook that runs `tm` inherits these from git. They would lead to its repository, not to ours.
_OF_ANOTHER_COMMAND = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_MOST_QUOTED = 600


class Git:
    def __init__(self, checkout: Path) -> None:
        self._checkout = checkout

    def check_branch(self, name: str) -> None:
        if name.startswith("-") or "\0" in name or name == "HEAD" or not self._is_ref_name(name):
            raise BadInput(
                f"{name[:80]!r} cannot be a branch's name; nothing was written.",
                hint="Choose one such as try/second.",
            )
        if not self._run("show-ref", "--verify", "--quiet", f"refs/heads/{name}").returncode:
            raise BadInput(
                f"The branch {name} exists already; nothing was written.",
                hint="Choose another name, or leave out --branch.",
            )

    def has_commit(self, commit: str) -> bool:
        """With its files, and all the commits before it."""
        return not self._run(
            "rev-list", "--quiet", "--objects", commit, "--not", "--all"
        ).returncode

    @contextlib.contextmanager
    def adding_worktree(
        self, folder: Path, commit: str, branch: str | None
    ) -> Iterator[Callable[[], bool]]:
        """Git works while the block runs, which can ask whether it still does.

        One `--force` lets the worktree take the place of one whose folder was deleted.
        """
        head = ["-b", branch] if branch else ["--detach"]
        with self._start(
            "worktree", "add", "--quiet", "--force", *head, str(folder), commit
        ) as git:
            try:
                yield lambda: git.poll() is None
            finally:  # What it has made can be taken away only once it has ended.
                said = git.communicate()[0].decode(errors="replace").strip()[-_MOST_QUOTED:]
        if git.returncode:
            raise BadInput(
                f"Git could not make the worktree, and nothing was kept. {said}",
                hint="Mend that, then try again. A post-checkout hook that fails counts too.",
            )

    def remove_worktree(self, folder: Path, commit: str, branch: str | None) -> None:
        """Whatever `adding_worktree` has made, however far it came."""
        self._run("worktree", "remove", "--force", str(folder))
        if branch:
            self._run("update-ref", "-d", f"refs/heads/{branch}", commit)

    def _is_ref_name(self, name: str) -> bool:
        return not self._run("check-ref-format", f"refs/heads/{name}").returncode

    def _run(self, *arguments: str) -> subprocess.Popen[bytes]:
        with self._start(*arguments) as git:
            git.communicate()
        return git

    def _start(self, *arguments: str) -> subprocess.Popen[bytes]:
        environment = {k: v for k, v in os.environ.items() if k not in _OF_ANOTHER_COMMAND}
        try:
            return subprocess.Popen(
                ["git", *arguments],
                cwd=self._checkout,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        except OSError as error:
            raise BadInput(
                f"A fork of a repository needs git, which cannot be run: {error.strerror}.",
                hint="Install git. For the files alone, use `tm restore ID --to DIR --ignored`.",
            ) from error
