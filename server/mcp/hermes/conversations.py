"""Which folder each conversation works in. No hook's payload says, and `/tm` is told nothing."""

import os
import sys
import threading
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

# Hermes' background review borrows the conversation's id, but its turns are not the person's.
# So it is recorded under that id with this suffix.
REVIEW = "-review"
# A gateway runs for months.
_MOST_REMEMBERED = 1000


class Host(NamedTuple):
    """What the plugin says of Hermes with each request."""

    home: str = ""
    # The calling conversation's folder, from a Hermes that is new enough to tell.
    session_folder: str = ""
    # The current turn's folder. Between turns it is the process's, which may be another.
    agent_folder: str = ""
    # Where its terminal runs: "local", "docker", "ssh".
    backend: str = ""
    # It is the process behind the TUI and the Desktop app. In newer Hermes, any is.
    many_folders: bool = False
    # It has used another profile too, whose conversations another server knows.
    many_profiles: bool = False
    # Not so with --yolo, -z or `approvals.mode: off`, or in a cron job.
    shows_approvals: bool = False

    @classmethod
    def of(cls, params: dict[str, Any]) -> Self:
        return cls(**{name: params["host"][name] for name in cls._fields if name in params["host"]})

    def adopt(self) -> Self:
        """A server is one profile's. Its environment was Hermes', which may name another."""
        if self.home and os.environ.get("HERMES_HOME") != self.home:
            os.environ["HERMES_HOME"] = self.home
        for name in ("PYTHONPATH", "PYTHONHOME") if sys.flags.ignore_environment else ():
            os.environ.pop(name, None)  # -E does not hold for the processes that it starts.
        return self

    @property
    def remote_backend(self) -> str:
        """The backend's name, if its files are not this machine's."""
        name = self.backend.strip().lower()
        return "" if name == "local" else name

    @property
    def remote_notice(self) -> str:
        return self.remote_backend and (
            f"tm: Hermes' terminal backend is {self.remote_backend}. Files there are not covered: "
            "changes to them are not recorded and cannot be taken back."
        )


@dataclass
class Conversation:
    id: str
    # The conversation that the person types in: itself, unless this is a subagent's.
    main: str
    # Empty until its first turn.
    folder: str = ""
    # Where its shell is: "" until that has moved, and None if it is unknown.
    shell_folder: str | None = ""
    # The command behind each background process.
    jobs: dict[str, str] = field(default_factory=dict)

    @property
    def is_subagent(self) -> bool:
        return self.main != self.id and not self.id.endswith(REVIEW)

    @property
    def session(self) -> str:
        """The session that its calls are recorded in."""
        return self.main if self.is_subagent else self.id


class Conversations:
    def __init__(self) -> None:
        # By session id and by task id. The most recently used is last.
        self._known: dict[str, Conversation] = {}
        self._lock = threading.Lock()

    def get(self, name: str) -> Conversation | None:
        return self._known.get(name)

    def open(self, session: str, *other_names: str) -> Conversation:
        names = [name for name in (session, *other_names) if name]
        with self._lock:
            found = self._known.get(names[0] if names else "") or Conversation(session, session)
            for name in names:
                self._known.pop(name, None)
                self._known[name] = found
            while len(self._known) > _MOST_REMEMBERED:
                del self._known[next(iter(self._known))]
        return found

    def for_call(
        self, host: Host, session: str, task: str, *, new_turn: bool = False
    ) -> Conversation:
        """Hermes' folder counts once a turn, since a worker thread may get a wrong one."""
        # Calls inside `execute_code` have no session id, and compression changes it in mid-turn.
        renamed = None if new_turn or self.get(session) else self.get(task)
        found = renamed or self.open(session, task)
        if not found.folder or (new_turn and found.main == found.id):
            found.folder = host.session_folder or host.agent_folder or found.folder
        return found

    def add_subagent(self, parent: str, child: str) -> None:
        if parent and child:
            above, below = self.open(parent), self.open(child)
            below.main, below.folder = above.main, above.folder
            below.shell_folder = above.shell_folder

    def close(self, session: str) -> None:
        with self._lock:
            self._known = {name: one for name, one in self._known.items() if one.main != session}

    def locate_command(self, host: Host, session: str, *, chat: bool) -> tuple[str, str, bool]:
        """The folder and the session in which a command was typed, and whether that is a guess."""
        with self._lock:
            known, everyone = self._known.get(session), list(self._known.values())
        latest_first = [one for one in reversed(everyone) if not one.id.endswith(REVIEW)]
        folder = host.session_folder or (known.folder if known else "")
        if not folder and not chat and not host.many_folders:
            folder = host.agent_folder
        guessed = False
        if not folder:
            # A chat's conversations begin in the gateway's folder; the TUI's may begin anywhere.
            default = "" if host.many_folders else host.agent_folder
            folders = [one.folder or default for one in latest_first] or [default]
            folder = next(filter(None, folders), "") or host.agent_folder
            guessed = set(folders) != {folder} or (host.many_folders and host.many_profiles)
        sessions = {one.session for one in latest_first if one.folder == folder}
        return folder, session or (sessions.pop() if len(sessions) == 1 else ""), guessed

    def dump(self) -> dict[str, Any]:
        with self._lock:
            return {"known": {name: vars(one) for name, one in self._known.items()}}

    def load(self, dumped: dict[str, Any]) -> None:
        """A session's id and its tasks' ids lead to one conversation again."""
        distinct: dict[str, Conversation] = {}
        self._known = {
            name: distinct.setdefault(fields["id"] or name, Conversation(**fields))
            for name, fields in dumped["known"].items()
        }
