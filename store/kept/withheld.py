"""The credentials that a pool does not hold in the clear, and the sealed copies of them.

A credential's key is its object's id, or its name if it is an LFS file. `info/withheld` has a line
for each, and only grows. A sealed copy is `sealed/KEY.RECIPIENTS`: the object as git hashes it,
encrypted with age.
"""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence

from agent_time_machine.store.kept import layout
from agent_time_machine.store.kept.layout import PoolFolder
from agent_time_machine.store.platform import durable
from agent_time_machine.store.platform.reading import read_or_empty

# What is noted beside a key. For a stash's commit: its time, its tree and its parents.
Note = tuple[bytes, ...]
# A partial clone had not fetched it, so its remote has it.
PROMISED: Note = (b"promised",)
SEALED = b"sealed"
_LIST = b"/info/withheld"
_END = b"."


class Keeper:
    """The workspace that a pool works for. This one stands for none: it has no vault."""

    workspace_id = ""

    def recipients(self) -> Sequence[str]:
        """The public keys to seal to. With none, credentials are left out."""
        return ()

    def may_be_copy(self, size: int) -> bool:
        return False

    def is_copy(self, data: bytes) -> bool:
        """Whether it is a credential under any name."""
        return False

    def is_ordinary(self, data: bytes) -> bool:
        """Whether it is saved as an ordinary file, as a template that `.env` was copied from."""
        return False

    def unsaved_credentials(self) -> Iterable[bytes]:
        """The absolute paths of those that are on disk and not in the vault."""
        return ()


def read(folder: bytes) -> dict[bytes, Note]:
    """Git's own object folders have none."""
    lines = (line.split() for line in read_or_empty(folder + _LIST).splitlines())
    return {words[0]: tuple(words[1:-1]) for words in lines if words[1:][-1:] == [_END]}


def add(pool: PoolFolder, notes: Mapping[bytes, Note]) -> None:
    lines = (b"\n" + b" ".join((key, *note, _END)) for key, note in notes.items())
    durable.append(os.fsdecode(pool.path + _LIST), b"".join(lines))


def is_lfs(key: bytes) -> bool:
    return key.startswith(b"lfs/")


def clear_name(key: bytes) -> bytes:
    """The name of the file that holds it by itself, in git."""
    return key if is_lfs(key) else layout.loose_name(key)


def is_content_of(key: bytes, data: bytes) -> bool:
    """`data` is an LFS file, or an object with its header."""
    oid = os.path.basename(key)
    return hashlib.new("sha1" if len(oid) == 40 else "sha256", data).hexdigest().encode() == oid


def sealed_name(key: bytes, recipients: Sequence[str]) -> bytes:
    digest = hashlib.sha256("\n".join(sorted(recipients)).encode()).hexdigest()
    return b"%s/%s.%s" % (SEALED, key.replace(b"/", b"-"), digest[:8].encode())


def key_of(name: bytes) -> bytes | None:
    """None if this is not the name of a sealed copy."""
    folder, _, rest = layout.unit_of(name).partition(b"/")
    return rest.replace(b"-", b"/") if folder == SEALED else None


def sealed_copies(pool: PoolFolder) -> dict[bytes, list[bytes]]:
    """Their names, by key. There is one for each vault key that it was sealed to."""
    found: dict[bytes, list[bytes]] = {}
    for name in (SEALED + b"/" + one for one in layout.names_in(pool.file(SEALED))):
        found.setdefault(key_of(name) or b"", []).append(name)
    return found
