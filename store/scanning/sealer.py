"""Turning a credential's bytes into a sealed entry."""

from collections.abc import Callable, Sequence

from agent_time_machine.store.home import vault_key
from agent_time_machine.store.home.notices import Topic
from agent_time_machine.store.home.settings import MB, Settings
from agent_time_machine.store.model.entries import Area, Entry, Kind, Reason, is_sealed
from agent_time_machine.store.model.errors import TimeMachineError
from agent_time_machine.store.workspace import Workspace

# A credential is sealed in memory.
LARGEST_SEALED = 64 * MB


class Sealer:
    """Nothing is imported, read or made until the first credential comes."""

    def __init__(self, workspace: Workspace, settings: Settings) -> None:
        self._home = workspace.home
        self._workspace_id = workspace.id
        self._settings = settings
        self._recipients: Sequence[str] = ()
        # When it changes, what is sealed has to be sealed again.
        self.key_generation = vault_key.generation(workspace.home, settings)

    def seal(
        self, data: bytes, mode: int, before: Entry | None, keep: Callable[[bytes], bytes | None]
    ) -> Entry | Reason:
        """The entry, or why there is none: CREDENTIAL with no key, QUOTA if `keep` gives no id.

        Bytes that `before` already holds are not stored again.
        """
        if not self.has_key():
            return Reason.CREDENTIAL
        from agent_time_machine.store.home import sealing, vault

        mark = vault.mark_of(data, self._recipients)
        if before is not None and is_sealed(before) and before.mark == mark:
            oid: bytes | None = before.oid
        else:
            oid = keep(sealing.seal(data, self._recipients))
        return Entry(Kind.FILE, mode, oid, Area.SEALED, mark=mark) if oid else Reason.QUOTA

    def recipients(self) -> Sequence[str]:
        """None with the vault off, or with no key."""
        return self._recipients if self.has_key() else ()

    def has_key(self) -> bool:
        """Makes one if need be. If that fails, the person gets a notice."""
        if self._settings.vault and not self._recipients:
            notices = self._home.notices
            try:
                self._recipients = self._find_recipients()
            except TimeMachineError as error:
                notices.post(self._workspace_id, Topic.NO_KEY, {"problem": error.message})
            else:
                notices.end(self._workspace_id, Topic.NO_KEY, withdraw=True)
        return bool(self._recipients)

    def _find_recipients(self) -> Sequence[str]:
        from agent_time_machine.store.home import sealing

        if chosen := self._settings.vault_recipients:
            for recipient in chosen:
                sealing.check_recipient(recipient)
            return chosen
        own = vault_key.find_or_make(self._home, self._settings)
        if own.replaces_lost:
            self._home.notices.post(self._workspace_id, Topic.NEW_KEY, {"path": str(own.path)})
        return [own.recipient]
