"""The files in a git object folder, and those that a pool adds to them.

A file is known by its name from the object folder: `3f/2a…`, `pack/pack-….idx`, or for Git LFS
`lfs/9c/01/9c01…`.
"""

import contextlib
import os
from collections.abc import Iterator

from agent_time_machine.store.model.patterns import lazy_pattern
from agent_time_machine.store.platform import fs
from agent_time_machine.store.platform.reading import read_or_empty

FAN_OUT = tuple(b"%02x" % number for number in range(256))
# In the order in which git writes them. A pack exists once its index does.
PACK_SUFFIXES = (b".pack", b".promisor", b".idx")
# In the list of doomed files: the whole pool.
EVERYTHING = b"*"
_HEX = lazy_pattern(rb"[0-9a-f]+")
# A pack without its credentials is named after the one that it stands in for, with this added.
_STAND_IN = lazy_pattern(rb"-without-[0-9a-f]+")
_LFS_ID_LENGTH = 64
_DEEPEST_ALTERNATE = 5


def names_in(folder: bytes) -> list[bytes]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def size_of(path: bytes) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


def is_hex(name: bytes, length: int) -> bool:
    return len(name) == length and _HEX.fullmatch(name) is not None


def loose_name(oid: bytes) -> bytes:
    return oid[:2] + b"/" + oid[2:]


def lfs_name(oid: bytes) -> bytes:
    return b"/".join((b"lfs", oid[:2], oid[2:4], oid))


def is_lfs_id(name: bytes) -> bool:
    return is_hex(name, _LFS_ID_LENGTH)


def in_repository(common_dir: bytes, name: bytes) -> bytes:
    """Where a repository has the file of this name."""
    if name.startswith(b"lfs/"):
        return common_dir + b"/lfs/objects" + name[3:]
    return common_dir + b"/objects/" + name


def unit_of(name: bytes) -> bytes:
    """What a pack's files have in common: the name without its suffix."""
    return os.path.splitext(name)[0]


def stand_in_for(stem: bytes, checksum: bytes) -> bytes:
    return b"%s-without-%s" % (origin_of(stem), checksum[:8].hex().encode())


def origin_of(name: bytes) -> bytes:
    """For a stand-in's name, that of git's own pack. Any other name is itself."""
    return _STAND_IN.sub(b"", name)


def pack_stems(names: list[bytes]) -> list[bytes]:
    """The finished packs among the names in a `pack` folder, without their suffix."""
    present = set(names)
    stems = [name[:-4] for name in names if name.endswith(b".idx")]
    return sorted(s for s in stems if s + b".pack" in present and not s.startswith((b".", b"tmp_")))


def is_sound_pack(stem: bytes, hash_size: int) -> bool:
    """Whether a pack ends in the checksum that its index gives: not if cut, or of another hash."""
    checksum = _last_bytes(stem + b".pack", hash_size)
    return bool(checksum) and checksum == _last_bytes(stem + b".idx", 2 * hash_size)[:hash_size]


def is_same_pack(one: bytes, other: bytes, hash_size: int) -> bool:
    """By the checksums that their files end in."""
    return all(
        _last_bytes(one + suffix, hash_size) == _last_bytes(other + suffix, hash_size)
        for suffix in (b".pack", b".idx")
    )


def object_folders(common_dir: bytes) -> list[bytes]:
    """A repository's own, then those that it borrows from. They may not exist."""
    folders = [(common_dir + b"/objects", 0)]
    for folder, depth in folders:
        lines = read_or_empty(folder + b"/info/alternates").splitlines()
        for line in lines if depth <= _DEEPEST_ALTERNATE else ():
            if line and not line.startswith(b"#") and b"\0" not in line:
                lender = os.path.realpath(os.path.join(folder, _unquoted(line)))
                if all(lender != os.path.realpath(known) for known, _ in folders):
                    folders.append((lender, depth + 1))
    return [folder for folder, _ in folders]


def loose_ids(folder: bytes, hash_size: int) -> Iterator[bytes]:
    for first in FAN_OUT:
        names = names_in(folder + b"/" + first)
        yield from (first + rest for rest in names if is_hex(rest, 2 * hash_size - 2))


class PoolFolder:
    """One pool's folder. Its own files are under `info/`, where git does not look."""

    def __init__(self, path: bytes, hash_size: int) -> None:
        self.path = path
        self.hash_size = hash_size
        # The lock. It holds the stamps of git's folders in which nothing is left to keep.
        self.stamps = path + b"/info/stamps"
        # Holds the path of the repository.
        self.source = path + b"/info/source"
        # Lists the files that are still to be copied, if there are any.
        self.pending = path + b"/info/pending"
        # Lists the files that something replaced in git by a damaged version, as `sed -i` does.
        self.spoilt = path + b"/info/spoilt"
        # Lists the files that have gone from git, until they are found to be of no use to it.
        self.vanished = path + b"/info/vanished"
        # Lists the folders and packs that git had at the last look.
        self.last_seen = path + b"/info/seen"
        # The folder of unfinished copies.
        self.partial = path + b"/info/partial"
        # Exists until git drops a file that we had not kept yet.
        self.unbroken = path + b"/info/unbroken"
        # Exists if files came by reflink, and so take no space though they have one name.
        self.reflinked = path + b"/info/reflinked"
        # Lists the files that collection means to delete. Keeping removes it to call that off.
        self.doomed = path + b"/info/doomed"
        # Dates from when upkeep first found that the repository was deleted.
        self.orphaned = path + b"/info/orphaned"
        # Holds the id of the workspace whose vault serves work in the background.
        self.keeper = path + b"/info/keeper"
        # Lists the loose objects that are still to be searched for credentials, if there are any.
        self.unread = path + b"/info/unread"
        # Lists the packs that have been searched.
        self.read = path + b"/info/read"
        # The lock for searching packs and replacing them.
        self.screening = path + b"/info/screening"
        # Holds a digest of the credentials and the packs, from when no pack had any of them.
        self.screened = path + b"/info/screened"
        # The folder of unfinished stand-ins.
        self.rewritten = path + b"/info/rewritten"

    def file(self, name: bytes) -> bytes:
        return self.path + b"/" + name

    def repository(self) -> bytes:
        return read_or_empty(self.source)

    def packs(self) -> list[bytes]:
        """Their names, without a suffix."""
        return [b"pack/" + stem for stem in pack_stems(names_in(self.file(b"pack")))]

    def unread_names(self) -> set[bytes]:
        return {*read_or_empty(self.unread).split()}

    def read_packs(self) -> set[bytes]:
        return {*read_or_empty(self.read).split()}

    def unread_packs(self) -> list[bytes]:
        read = self.read_packs()
        return [stem for stem in self.packs() if origin_of(stem) not in read]

    def lfs_ids(self) -> Iterator[bytes]:
        for _, _, names in os.walk(self.file(b"lfs")):
            yield from filter(is_lfs_id, names)

    def has_whole_histories(self) -> bool:
        """Whether a commit that was kept can be taken to have all its ancestors here."""
        return (
            os.path.exists(self.unbroken)
            and not os.path.exists(self.pending)
            and all(is_sound_pack(self.file(stem), self.hash_size) for stem in self.packs())
        )

    def mark_broken(self) -> None:
        with contextlib.suppress(OSError):
            fs.unlink(self.unbroken)


def _last_bytes(path: bytes, count: int) -> bytes:
    size = size_of(path)
    return read_or_empty(path, offset=size - count) if size > count else b""


def _unquoted(line: bytes) -> bytes:
    """Git lets a path be quoted as in C."""
    if len(line) > 1 and line.startswith(b'"') and line.endswith(b'"'):
        with contextlib.suppress(UnicodeError):
            return line[1:-1].decode("unicode_escape").encode("latin-1").replace(b"\0", b"")
    return line
