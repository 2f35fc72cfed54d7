"""Which folder each conversation works in. No hook's payload says, and `/tm` is told nothing."""

import threading
from typing import Any

from . import host

# Hermes' background review borrows the conversation's id, but its turns are not the person's.
# So it is recorded under that id with this suffix.
REVIEW = "-review"
# A gateway runs for months.
_MOST_REMEMBERED = 1000


class Conversation:
    def __init__(self, id: str) -> None:
        self.id = id
        # Empty until its first turn.
        self.folder = ""
        self.platform = ""
        # The conversation that the person types in: itself, unless this is a subagent's.
        self.main = self
        # Each notice is shown to the person once. Pending ones go under the turn's answer.
        self.notices_seen: set[str] = set()
        self.notices_pending: list[str] = []
        # The command behind each background process.
        self.jobs: dict[str, str] = {}


class Conversations:
    def __init__(self, ctx: Any) -> None:
        self._ctx = ctx
        # By session id and by task id. The most recently used is last.
        self._known: dict[str, Conversation] = {}
        self._lock = threading.Lock()

    def get(self, name: str) -> Conversation | None:
        return self._known.get(name)

    def open(self, session: str, *other_names: str) -> Conversation:
        names = [name for name in (session, *other_names) if name]
        with self._lock:
            found = self._known.get(names[0] if names else "") or Conversation(session)
            for name in names:
                self._known.pop(name, None)
                self._known[name] = found
            while len(self._known) > _MOST_REMEMBERED:
                del self._known[next(iter(self._known))]
        return found

    def for_call(self, session: str, task: str, *, new_turn: bool = False) -> Conversation:
        """Hermes is asked for the folder once a turn, since a worker thread may get a wrong one."""
        # Calls inside `execute_code` have no session id, and compression changes it in mid-turn.
        renamed = None if new_turn or self.get(session) else self.get(task)
        found = renamed or self.open(session, task)
        if not found.folder or (new_turn and found.main is found):
            found.folder = host.session_folder(self._ctx) or host.agent_folder() or found.folder
        return found

    def add_subagent(self, parent: str, child: str) -> None:
        """A subagent outlives its parent's turn, so it is a session of its own."""
        if parent and child:
            above, below = self.open(parent), self.open(child)
            below.main, below.folder = above.main, above.folder

    def close(self, session: str) -> None:
        with self._lock:
            self._known = {n: one for n, one in self._known.items() if one.main.id != session}

    def locate_command(self, session: str, *, chat: bool) -> tuple[str, str, bool]:
        """The folder and the session in which a command was typed, and whether that is a guess."""
        with self._lock:
            known, everyone = self._known.get(session), list(self._known.values())
        latest_first = [one for one in reversed(everyone) if not one.id.endswith(REVIEW)]
        folder = host.session_folder(self._ctx) or (known.folder if known else "")
        many = host.serves_many_folders(self._ctx)
        if not folder and not chat and not many:
            folder = host.agent_folder()
        guessed = False
        if not folder:
            # A chat's conversations begin in the gateway's folder; the TUI's may begin anywhere.
            default = "" if many else host.agent_folder()
            folders = [one.folder or default for one in latest_first] or [default]
            folder = next(filter(None, folders), "") or host.agent_folder()
            guessed = set(folders) != {folder}
        sessions = {one.id for one in latest_first if one.folder == folder}
        return folder, session or (sessions.pop() if len(sessions) == 1 else ""), guessed
