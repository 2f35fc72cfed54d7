"""Whether a command overwrites or deletes what is on a git remote. No undo reaches that far."""

import contextlib
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto

from agent_time_machine.store.shell.arguments import Arguments
from agent_time_machine.store.shell.programs import Use
from agent_time_machine.store.shell.reading import words_of
from agent_time_machine.store.shell.targets import find_targets

# An alias cannot take the name of one of git's commands, so these need no look at its settings.
_LOCAL = words_of("add branch checkout commit diff fetch log pull rebase reset show status switch")
_DEEPEST_ALIAS = 5
_Settings = list[tuple[str, str]]


class Push(Enum):
    FORCES = auto()
    DELETES = auto()


class Pushes:
    def __init__(
        self, user_home: str, settings: Callable[[str], Iterable[tuple[str, str]]]
    ) -> None:
        """`settings` gives git's own, for a folder: an alias may stand for a push."""
        self._user_home = user_home
        self._settings = settings

    def harm(self, name: str, use: Use, depth: int = 0) -> Push | None:
        if name == "git-push":
            return self._git(["push", *use.words], use.cwd, depth)
        if name == "git":
            return self._git(use.words, use.cwd, depth)
        return _forge(use.words) if name in ("gh", "glab") else None

    def _git(self, words: Sequence[str], cwd: str, depth: int) -> Push | None:
        options = Arguments(words, "-C -c --git-dir --work-tree --namespace", leading=True)
        name, *rest = options.operands or [""]
        if name in _LOCAL or depth > _DEEPEST_ALIAS:
            return None
        if name == "submodule" and "foreach" in rest:
            script = Arguments(rest[rest.index("foreach") + 1 :], leading=True).operands
            return self._script(" ".join(script), cwd, depth)
        given = (setting.partition("=") for setting in options.values("-c"))
        settings = [*self._settings(cwd), *((key.lower(), value) for key, _, value in given)]
        if name in ("push", "send-pack"):
            return _push(rest, settings)
        alias = dict(settings).get(f"alias.{name.lower()}", "")
        if alias.startswith("!"):
            return self._script(f"{alias[1:]} {shlex.join(rest)}", cwd, depth)
        with contextlib.suppress(ValueError):
            leading = words[: len(words) - len(options.operands)]
            return (
                self._git([*leading, *shlex.split(alias), *rest], cwd, depth + 1) if alias else None
            )
        return None

    def _script(self, text: str, cwd: str, depth: int) -> Push | None:
        runs = find_targets(text, cwd, self._user_home).watched_runs
        return next(filter(None, (self.harm(name, use, depth + 1) for name, use in runs)), None)


def _push(words: Sequence[str], settings: _Settings) -> Push | None:
    arguments = Arguments(words, "-o --push-option --repo --receive-pack --exec")
    typed = [word.partition("=")[0] for word in words if word.startswith("--") and len(word) > 3]

    def has(*options: str) -> bool:
        """Git takes any beginning of a long option."""
        return any(option.startswith(word) for option in options for word in typed)

    if arguments.has("-n") or has("--dry-run"):
        return None
    remote, *refspecs = arguments.operands or [dict(settings).get("remote.pushdefault", "origin")]
    own = f"remote.{remote.lower()}"
    refspecs = refspecs or [value for key, value in settings if key == f"{own}.push"]
    deletes = any(re.match(r"\+?:.", one) for one in refspecs)
    if deletes or arguments.has("-d") or has("--delete", "--prune"):
        return Push.DELETES
    mirrors = dict(settings).get(f"{own}.mirror", "no").lower() in ("true", "yes", "on", "1", "")
    forces = mirrors or any(one.startswith("+") for one in refspecs)
    if forces or arguments.has("-f") or has("--force-with-lease", "--mirror"):
        return Push.FORCES
    return None


def _forge(words: Sequence[str]) -> Push | None:
    """GitHub's `gh`, and GitLab's `glab`."""
    arguments = Arguments(words, "-R --repo -X --method -b --body -t --subject -c --comment -m")
    topic, verb = [*arguments.operands, "", ""][:2]
    if topic in ("pr", "mr") and verb in ("merge", "close"):
        deletes = arguments.has("-d --delete-branch --remove-source-branch")
        return Push.DELETES if deletes else None
    if topic == "repo" and verb == "sync":
        return Push.FORCES if arguments.has("--force") else None
    if topic == "api" and re.search(r"/git/refs/|/repository/branches/", verb):
        if "DELETE" in map(str.upper, arguments.values("-X --method")):
            return Push.DELETES
        return Push.FORCES if "force=true" in words else None
    return Push.DELETES if (topic, verb) == ("repo", "delete") else None
