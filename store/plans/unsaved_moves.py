"""Moves whose old path was never saved, such as `mv dist dist-old`.

They look like new files, and to delete those would delete the only copy. There is no content to
compare, so the command and the names have to tell.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Change, is_folder, is_gap
from agent_time_machine.store.model.file_names import is_credential
from agent_time_machine.store.model.timeline import Snapshot

_MV = re.compile(rb"\bmv\s([^;&|\n]+)")
_WORD = re.compile(rb""""([^"]*)"|'([^']*)'|(\S+)""")


class UnsavedMove(NamedTuple):
    old: bytes
    new: bytes
    # The command says so. Otherwise it is a guess, good enough only to keep the new path.
    is_certain: bool


def unsaved_moves(
    snapshot: Snapshot, changes: Sequence[Change], force: bool
) -> Iterator[UnsavedMove]:
    """With `force`, no guess is made but for a credential."""
    went = [c.path for c in changes if is_gap(c.before) and c.name == "deleted"]
    if not went:
        return
    came = {c.path: c.after for c in changes if c.before is None and not is_gap(c.after)}
    files = [path for path, entry in came.items() if not is_folder(entry)]
    outermost = [path for path in came if paths.split(path)[0] not in came]
    command = paths.encode_path(snapshot.call.command) if snapshot.call else b""
    for old in went:
        name = paths.split(old)[1]
        told = (
            path
            for target in _targets(command, name)
            for path in sorted(came, key=len)
            if (b"/" + path).endswith(b"/" + target)
        )
        if new := next(told, None):
            yield UnsavedMove(old, new, is_certain=not is_credential(old))
        elif is_credential(old) and len(files) == 1:
            yield UnsavedMove(old, files[0], is_certain=False)
        elif not force:
            similar = (path for path in outermost if paths.split(path)[1].startswith(name))
            yield from (UnsavedMove(old, path, is_certain=False) for path in similar)


def _targets(command: bytes, name: bytes) -> Iterator[bytes]:
    """How the path may end that `mv` gave to something of this name: in a folder, or renamed."""
    for arguments in _MV.findall(command):
        words = (b"".join(groups) for groups in _WORD.findall(arguments))
        operands = [posixpath.normpath(w) for w in words if not re.match(rb"-|\d?>", w)]
        if name in map(posixpath.basename, operands[:-1]):
            yield posixpath.normpath(posixpath.join(operands[-1], name))
            yield operands[-1]
            yield posixpath.basename(operands[-1])
