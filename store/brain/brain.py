"""The backup settings and push journals of one agent's home, which are kept in TM_HOME.

The policy says where backups go and who can decrypt them. Only `tm brain init` writes it, and it
lies outside the folder that the agent edits. The journals say what was last pushed.
"""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from agent_time_machine.store.home import agent_homes
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.notices import BACKUP_LOSSES, Notice, Topic
from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.model.errors import BadInput, Damaged, TimeMachineError, writing_in
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.messages import Text
from agent_time_machine.store.platform import durable
from agent_time_machine.store.platform.locking import file_lock
from agent_time_machine.store.remote.push_journal import PushJournal
from agent_time_machine.store.remote.remotes import Remote, connect

_POLICY = "policy.json"
_LOCK_TIMEOUT_SECONDS = 120


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value)


def _is_path(value: object) -> bool:
    return isinstance(value, str) and os.path.isabs(value)


_FIELDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "dir": ("an absolute path", _is_path),
    "remote": ("a git remote's address", _is_text),
    "recipients": (
        "a list of public keys",
        lambda value: isinstance(value, list) and bool(value) and all(map(_is_text, value)),
    ),
    "identity": ("an absolute path or null", lambda value: value is None or _is_path(value)),
    "token_file": ("an absolute path or null", lambda value: value is None or _is_path(value)),
}


class Policy(NamedTuple):
    remote: str
    recipients: list[str]
    identity: str | None = None
    token_file: str | None = None


class Brain:
    def __init__(self, home: Home, root: Path, profile: Profile) -> None:
        self.home = home
        self.root = root
        self.profile = profile
        self.folder = agent_homes.folder_for(home.path, root)
        self.files = PushJournal(self.folder / "files.json")
        self.sessions = PushJournal(self.folder / "sessions.json")

    @property
    def has_policy(self) -> bool:
        return (self.folder / _POLICY).exists()

    @property
    def policy(self) -> Policy:
        if not self.has_policy:
            raise BadInput(
                f"No backup is set up for {self.root}.",
                hint=Hint.SET_UP_BACKUP(*self.address),
            )
        return _read(self.home, self.folder / _POLICY)[2]

    @property
    def address(self) -> tuple[str, str]:
        """The values for `--agent` and `--dir`. The second is empty for the default folder."""
        usual = self.root == self.home.user_home / self.profile.homes[0]
        return self.profile.agent, "" if usual else str(self.root)

    @property
    def is_usual(self) -> bool:
        """Whether the agent finds this home unless told of another, perhaps by way of a link."""
        return self.root == (self.home.user_home / self.profile.homes[0]).resolve()

    def declare(self) -> None:
        self.home.create()
        with writing_in(self.home.path):
            durable.make_folder(self.folder.parent)
            durable.make_folder(self.folder)
            self.home.agent_homes.declare(self.root, self.profile)

    def set_policy(self, policy: Policy) -> None:
        self.declare()
        fields = {"agent": self.profile.agent, "dir": str(self.root), **policy._asdict()}
        durable.replace(self.folder / _POLICY, json.dumps(fields, indent=2).encode() + b"\n")

    def remote(self) -> Remote:
        policy = self.policy
        return connect(policy.remote, policy.token_file, self.folder)

    def report_loss(self, topic: Topic, warning: Text) -> None:
        """Leaves a notice for the person, since nobody reads what a scheduled backup prints."""
        if timeline := self.home.registry.find(self.root):
            self.home.notices.post(timeline.id, topic, {"warning": warning}, lasts=0)

    def end_loss(self, topic: Topic) -> None:
        if timeline := self.home.registry.find(self.root):
            self.home.notices.end(timeline.id, topic, withdraw=True)

    def losses(self) -> list[Notice]:
        timeline = self.home.registry.find(self.root)
        days = self.home.config().of(self.root).retention_days
        return self.home.notices.current(timeline.id, BACKUP_LOSSES, days) if timeline else []

    def lock(self, journal: PushJournal) -> contextlib.AbstractContextManager[int]:
        """Lets only one backup of the files, and one of the sessions, run at a time."""
        return file_lock(journal.path.with_suffix(".lock"), _LOCK_TIMEOUT_SECONDS)

    @contextlib.contextmanager
    def running(self, journal: PushJournal) -> Iterator[None]:
        """Holds the lock, and records success or failure: nobody watches a scheduled backup."""
        _ = self.policy  # Raises if no backup is set up.
        with self.lock(journal):
            try:
                with writing_in(self.home.path):
                    yield
            except TimeMachineError as error:
                with contextlib.suppress(OSError):
                    journal.note(failure={"time": time.time(), "message": error.message})
                raise
            journal.note(failure=None, checked=time.time(), remote=self.policy.remote)


def configured(home: Home) -> list[Brain]:
    found = [_read(home, path) for path in (home.path / agent_homes.BRAINS).glob(f"*/{_POLICY}")]
    return [Brain(home, root, profile) for root, profile, _ in sorted(found, key=lambda r: r[0])]


def _read(home: Home, path: Path) -> tuple[Path, Profile, Policy]:
    def damaged(problem: str) -> Damaged:
        return Damaged(
            f"{path} is damaged: {problem}.",
            hint=Hint.SET_UP_BACKUP_AGAIN(),
        )

    try:
        fields = json.loads(path.read_bytes())
    except ValueError as error:
        raise damaged(f"it is not valid JSON ({error})") from error
    if not isinstance(fields, dict):
        raise damaged("it does not hold a JSON object")
    if fields.get("agent") not in [*home.profiles]:
        raise damaged(f"`agent` must be one of {', '.join(home.profiles)}")
    for name, (wanted, fits) in _FIELDS.items():
        if not fits(fields.get(name)):
            raise damaged(f"`{name}` must be {wanted}")
    policy = Policy._make(map(fields.get, Policy._fields))
    return Path(fields["dir"]), home.profiles[fields["agent"]], policy
