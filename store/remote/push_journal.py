"""A JSON file of what this machine last pushed, much like git's remote-tracking branch.

It tells our own commits on a remote from anyone else's. A push can succeed although its reply is
lost, so the commit is saved under "sending" before the push, and under "sent" after it. Both count
as ours. If the file is lost, nothing on the remote counts as ours.
"""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from agent_time_machine.store.model.paths import decode_path, encode_path
from agent_time_machine.store.platform import durable
from agent_time_machine.store.remote.commits import File, Files
from agent_time_machine.store.remote.packs import OutgoingObject
from agent_time_machine.store.remote.remotes import RefUpdate, Remote


class BranchState(NamedTuple):
    """A remote branch at one commit. The field names are the keys in the journal."""

    branch: str
    commit: bytes
    time: float
    files: Files
    # Whatever else the sender needs to know next time, as JSON.
    notes: dict[str, Any]
    # Each file's merge base, on a branch that other machines write too. None means `files`.
    bases: Files | None = None


class PushJournal:
    def __init__(self, path: Path) -> None:
        self.path = path

    def get(self, key: str) -> Any:
        return self._load().get(key)

    def note(self, **values: Any) -> None:
        durable.replace(self.path, json.dumps(self._load() | values).encode())

    @property
    def last(self) -> BranchState | None:
        return _from_record(self.get("sent"))

    def candidates(self) -> list[BranchState]:
        """The push that may have been cut short, if any, and then the last one that finished."""
        known = self._load()
        return [sent for key in ("sending", "sent") if (sent := _from_record(known.get(key)))]

    def find_on_remote(self, branches: Mapping[str, bytes]) -> BranchState | None:
        """Our last push, if its branch on the remote still points at that commit."""
        return next((s for s in self.candidates() if branches.get(s.branch) == s.commit), None)

    def keep(self, sent: BranchState) -> None:
        self.note(sent=_record(sent), sending=None)

    def send(
        self,
        remote: Remote,
        sent: BranchState,
        over: BranchState | None,
        outgoing: Sequence[OutgoingObject],
        also: Mapping[str, RefUpdate] | None = None,
    ) -> None:
        """Push `sent`. `over` is the branch's present state, or None for a new branch."""
        self.note(sending=_record(sent), **({"sent": _record(over)} if over else {}))
        change = RefUpdate(over.commit if over else b"", sent.commit)
        remote.push({**(also or {}), sent.branch: change}, outgoing)
        self.keep(sent)

    def _load(self) -> dict[str, Any]:
        try:
            known = json.loads(self.path.read_bytes())
        except (FileNotFoundError, ValueError):
            return {}
        return known if isinstance(known, dict) else {}


def free_branch(branches: Mapping[str, bytes], *preferred: str) -> str:
    """The first of these names that is not taken, or else the last with a random suffix."""
    free = (name for name in preferred if name not in branches)
    return next(free, f"{preferred[-1]}-{os.urandom(3).hex()}")


def _record(sent: BranchState) -> dict[str, Any]:
    bases = None if sent.bases is None else _rows(sent.bases)
    fields = {"commit": sent.commit.hex(), "files": _rows(sent.files), "bases": bases}
    return sent._asdict() | fields


def _from_record(record: Any) -> BranchState | None:
    try:
        commit, files = bytes.fromhex(record["commit"]), _files(record["files"])
        bases = None if record.get("bases") is None else _files(record["bases"])
        return BranchState(record["branch"], commit, record["time"], files, record["notes"], bases)
    except (KeyError, TypeError, ValueError, AttributeError):
        return None


def _rows(files: Files) -> dict[str, Any]:
    return {decode_path(path): [mode, oid.hex()] for path, (mode, oid) in files.items()}


def _files(rows: dict[str, Any]) -> Files:
    return {encode_path(path): File(mode, bytes.fromhex(oid)) for path, (mode, oid) in rows.items()}
