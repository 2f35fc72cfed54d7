"""What a workspace tells a pool about credentials, and those that git's own state names."""

import contextlib
import stat
from collections.abc import Iterable, Iterator, Sequence

from agent_time_machine.store.git.index import Staged
from agent_time_machine.store.git.refs import LogEntry
from agent_time_machine.store.kept.withheld import Keeper
from agent_time_machine.store.model.entries import Reason
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.file_names import is_credential
from agent_time_machine.store.objects.database import BLOB, object_id
from agent_time_machine.store.objects.layout import Read
from agent_time_machine.store.redaction.redacting import REDACTED, redact
from agent_time_machine.store.repositories.state import GitDir, States
from agent_time_machine.store.repositories.tables import records_in
from agent_time_machine.store.scanning.fingerprints import Fingerprints
from agent_time_machine.store.scanning.rules import Rules
from agent_time_machine.store.workspace import Workspace


class WorkspaceKeeper(Keeper):
    def __init__(self, workspace: Workspace, rules: Rules, read: Read) -> None:
        self.workspace_id = workspace.id
        self._workspace, self._rules, self._read = workspace, rules, read

    def recipients(self) -> Sequence[str]:
        return self._rules.sealer.recipients()

    def may_be_copy(self, size: int) -> bool:
        return self._rules.fingerprints.may_be_copy(size)

    def is_copy(self, data: bytes) -> bool:
        return self._rules.fingerprints.is_copy(data)

    def is_ordinary(self, data: bytes) -> bool:
        with contextlib.suppress(Damaged):
            return self._read(object_id(BLOB, data)) == data
        return False

    def unsaved_credentials(self) -> Iterator[bytes]:
        trees, newest = self._workspace.trees, self._workspace.snapshots.latest()
        gaps = trees.gaps(trees.root(newest.after)) if newest else ()
        return (self._rules.absolute(at) for at, gap in gaps if gap.reason is Reason.CREDENTIAL)


def newly_named(
    states: States, old: GitDir | None, new: GitDir, checkout: bytes
) -> Iterator[bytes]:
    """The ids of the credentials that were staged, and of the stashes whose message has one."""
    was, now = (set((one and one.staged) or ()) for one in (old, new))
    known = set(records_in(was - now, states.read))
    for record in records_in(now - was, states.read):
        if record not in known and is_credential(checkout + b"/" + record[: record.index(0)]):
            staged = Staged.parse(record)
            if stat.S_ISREG(staged.mode):
                yield staged.oid
    yield from (entry.new for entry in new.stash if is_masked(entry))


def masked(
    log: Iterable[LogEntry], known: Iterable[LogEntry], secrets: Fingerprints
) -> list[LogEntry]:
    """A stash's log as it is saved. Its commits have the whole messages.

    An entry that is `known` stays as it was saved, so that learning a secret is no change in git.
    """
    saved = {identity(entry): entry for entry in known}

    def without_secrets(entry: LogEntry) -> LogEntry:
        text = redact(secrets.masked(entry.message.decode(errors="surrogateescape")))
        return entry._replace(old=b"", message=text.encode(errors="surrogateescape"))

    return [saved.get(identity(entry)) or without_secrets(entry) for entry in log]


def is_masked(entry: LogEntry) -> bool:
    return REDACTED.encode() in entry.message


def identity(entry: LogEntry) -> LogEntry:
    """What tells a stash from the others, whether or not its message is masked."""
    return entry._replace(old=b"", message=b"")
