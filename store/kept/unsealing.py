"""Getting a withheld credential back: from its sealed copy, or from the same bytes on disk."""

import contextlib
import functools
import hashlib

from agent_time_machine.store.home import vault
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.kept import layout, loose, withheld
from agent_time_machine.store.kept.layout import PoolFolder
from agent_time_machine.store.kept.withheld import Keeper
from agent_time_machine.store.model.errors import Damaged, TimeMachineError, WrongKey
from agent_time_machine.store.platform.reading import read_or_empty

_LARGEST_ON_DISK = 256 << 20


class Unsealer:
    def __init__(self, home: Home, pool: PoolFolder, keeper: Keeper) -> None:
        self._home, self._pool, self._keeper = home, pool, keeper
        # Why each sealed copy that was tried did not open.
        self.problems: dict[bytes, TimeMachineError] = {}

    def seems_to_have(self, key: bytes) -> bool:
        """It needs no private key."""
        return key in self._sealed or key in self._on_disk

    def content(self, key: bytes) -> bytes | None:
        """An LFS file, or an object with its header. It is checked against its key."""
        for name in self._sealed.get(key, ()):
            try:
                data = self._key.unseal(read_or_empty(self._pool.file(name)), "a credential in git")
            except (WrongKey, Damaged) as error:
                self.problems[key] = error
            else:
                if withheld.is_content_of(key, data):
                    return data
        with contextlib.suppress(KeyError):
            data = read_or_empty(self._on_disk[key], _LARGEST_ON_DISK)
            data = data if withheld.is_lfs(key) else loose.with_header(loose.BLOB, data)
            return data if withheld.is_content_of(key, data) else None
        return None

    @functools.cached_property
    def _key(self) -> Key:
        return vault.load_key(self._home)

    @functools.cached_property
    def _sealed(self) -> dict[bytes, list[bytes]]:
        return withheld.sealed_copies(self._pool)

    @functools.cached_property
    def _on_disk(self) -> dict[bytes, bytes]:
        """Each file's path, by the keys that it would have."""
        found = {}
        for path in self._keeper.unsaved_credentials():
            data = read_or_empty(path, _LARGEST_ON_DISK)
            found[loose.id_of(loose.with_header(loose.BLOB, data), self._pool.hash_size)] = path
            found[layout.lfs_name(hashlib.sha256(data).hexdigest().encode())] = path
        return found
