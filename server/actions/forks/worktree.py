"""A fork's worktree. The person's own git makes it, so their filters and hooks apply."""

import contextlib
import os
import subprocess
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from agent_time_machine.store.model.errors import BadInput

# A hook that runs `tm` inherits these from git. They would lead to its repository, not to ours.
_OF_ANOTHER_COMMAND = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_MOST_QUOTED = 600


class Checkout:
    """A `git worktree add` that has been started."""

    def __init__(self, git: "Git", commit: str, process: subprocess.Popen[bytes]) -> None:
        self._git, self._commit, self._process = git, commit, process
        self._said, self._ended = b"", threading.Event()
        # A filter that says much would otherwise block on the pipe, while we wait for its file.
        threading.Thread(target=self._listen, daemon=True).start()

    def paths(self) -> set[bytes] | None:
        return None if self._git.has_checkout_hook() else self._git.paths_in(self._commit) or None

    def is_running(self) -> bool:
        return not self._ended.is_set()

    def end(self) -> None:
        self._ended.wait()

    def wait(self) -> None:
        self.end()
        said = self._said.decode(errors="replace").strip()[-_MOST_QUOTED:]
        if self._process.returncode:
            raise BadInput(
                f"Git could not make the worktree, and nothing was kept. {said}",
                hint="Mend that, then try again. A post-checkout hook that fails counts too.",
            )

    def _listen(self) -> None:
        try:
            self._said = self._process.communicate()[0]
        finally:
            self._ended.set()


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

    def paths_in(self, commit: str) -> set[bytes]:
        """Folders too."""
        listed = self._run("ls-tree", "-r", "-t", "-z", "--name-only", "--full-tree", commit)
        return set(listed.stdout.split(b"\0")[:-1])

    def checked_out(self, commit: str, path: bytes) -> bytes:
        """A file as git writes it, after its filters."""
        return self._run("cat-file", "--filters", f"{commit}:{os.fsdecode(path)}").stdout

    def has_checkout_hook(self) -> bool:
        hook = self._run("rev-parse", "--git-path", "hooks/post-checkout").stdout.rstrip(b"\n")
        configured = self._run("config", "--get-regexp", r"^hook\..*\.event$", "post-checkout")
        return (self._checkout / os.fsdecode(hook)).exists() or not configured.returncode

    def has_work_since(self, commit: str) -> bool:
        """Commits or staged changes. A checkout that is cut short leaves no index, or no HEAD."""
        head = (
            self._run("rev-parse", "--quiet", "--verify", "HEAD^{commit}").stdout.decode().strip()
        )
        staged = self._run("diff-index", "--cached", "--quiet", "--diff-filter=d", commit, "--")
        return head not in ("", commit) or staged.returncode == 1

    @contextlib.contextmanager
    def adding_worktree(
        self, folder: Path, commit: str, branch: str | None, lock: int
    ) -> Iterator[Checkout]:
        """Git works while the block runs.

        One `--force` lets the worktree take the place of one whose folder was deleted. Git gets the
        empty `lock` file for its input, which it does not pass on to hooks and their daemons.
        """
        head = ["-b", branch] if branch else ["--detach"]
        words = ["worktree", "add", "--quiet", "--force", *head, str(folder), commit]
        checkout = Checkout(self, commit, self._start(words, lock, subprocess.STDOUT))
        try:
            yield checkout
        finally:  # What it has made can be taken away only once it has ended.
            checkout.end()

    def remove_unused_branch(self, name: str, commit: str) -> None:
        """Unless it has moved, or is checked out."""
        at = self._run("rev-parse", "--quiet", "--verify", f"refs/heads/{name}").stdout
        if at.decode().strip() == commit:
            self._run("branch", "--quiet", "-D", name)

    def remove_worktree(self, folder: Path, commit: str, branch: str | None) -> None:
        """Whatever `adding_worktree` has made, however far it came."""
        self._run("worktree", "remove", "--force", str(folder))
        if branch:
            self._run("update-ref", "-d", f"refs/heads/{branch}", commit)

    def _is_ref_name(self, name: str) -> bool:
        return not self._run("check-ref-format", f"refs/heads/{name}").returncode

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        with self._start(arguments) as git:
            said = git.communicate()[0]
        return subprocess.CompletedProcess(arguments, git.returncode, said)

    def _start(
        self,
        arguments: Sequence[str],
        stdin: int = subprocess.DEVNULL,
        stderr: int = subprocess.DEVNULL,
    ) -> subprocess.Popen[bytes]:
        environment = {k: v for k, v in os.environ.items() if k not in _OF_ANOTHER_COMMAND}
        try:
            return subprocess.Popen(
                ["git", *arguments],
                cwd=self._checkout,
                env=environment,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
            )
        except OSError as error:
            raise BadInput(
                f"A fork of a repository needs git, which cannot be run: {error.strerror}.",
                hint="Install git. For the files alone, use `tm restore ID --to DIR --ignored`.",
            ) from error
