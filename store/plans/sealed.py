"""Reading sealed credentials, which happens only while a plan is applied."""

from collections.abc import Callable, Iterable

from agent_time_machine.store.home import vault
from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.model.entries import Entry, is_sealed
from agent_time_machine.store.model.errors import WrongKey
from agent_time_machine.store.objects import chunks
from agent_time_machine.store.workspace import Workspace


class Opener:
    """Reads the content of entries. The vault's key is fetched only if one of them is sealed."""

    def __init__(self, workspace: Workspace, read: Callable[[bytes], bytes]) -> None:
        self._workspace = workspace
        self._read = read
        self._key: Key | None = None

    def __call__(self, entry: Entry) -> Iterable[bytes]:
        if not is_sealed(entry):
            return chunks.stream(entry.oid, self._read)
        data = self._read(entry.oid)
        self._key = self._key or vault.load_key(self._workspace.home)
        try:
            return [self._key.unseal(data, "a credential in this plan")]
        except WrongKey as error:
            raise WrongKey(
                f"{error.message} Nothing was written.",
                hint="It was sealed to another key. Add that key's line to the file.",
            ) from None
