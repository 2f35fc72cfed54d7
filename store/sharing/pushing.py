"""Adding a workspace's newer snapshots to its branch on a remote."""

import base64
import functools
import hashlib
import json
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from agent_time_machine.store import records
from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.model.entries import Reason, is_chunked
from agent_time_machine.store.model.errors import BadInput, Damaged
from agent_time_machine.store.model.kinds import Hint, Warn
from agent_time_machine.store.model.messages import Text
from agent_time_machine.store.model.paths import encode_path, path_text
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.objects import chunks
from agent_time_machine.store.objects.commits import commit_text, pushed_message
from agent_time_machine.store.objects.database import BLOB, COMMIT
from agent_time_machine.store.platform.locking import file_lock
from agent_time_machine.store.privacy.calls import public_snapshot
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.remote import unpacking
from agent_time_machine.store.remote.packs import OutgoingObject
from agent_time_machine.store.remote.push_journal import BranchState, PushJournal, free_branch
from agent_time_machine.store.remote.remotes import Remote, slug
from agent_time_machine.store.remote.scan import Finding, SecretScan, refusal
from agent_time_machine.store.sharing import BRANCHES
from agent_time_machine.store.sharing.state_filter import StateFilter
from agent_time_machine.store.workspace import Workspace

WITHHELD = "[withheld by the secret scan]"
_LOCK_TIMEOUT_SECONDS = 120


class Pushed(NamedTuple):
    sent: BranchState
    added: int
    warnings: list[Text]


def push(workspace: Workspace, remote: Remote, progress: Progress | None = None) -> Pushed:
    """Private files are not sent. Each becomes a gap in the pushed snapshots."""
    name = hashlib.sha256(remote.address.encode()).hexdigest()[:16]
    journal = PushJournal(workspace.folder / f"pushed-{name}.json")
    with file_lock(workspace.folder / "push.lock", _LOCK_TIMEOUT_SECONDS):
        branches = remote.branches()
        ours = journal.find_on_remote(branches)
        known = ours.notes if ours else {"seq": 0}
        snapshots = [*workspace.snapshots.where(SnapshotQuery(after_seq=known["seq"] - 1))][::-1]
        # The last snapshot of the previous push is sent again only if its labels have changed.
        snapshots = [one for one in snapshots if _digest(one) != known.get("digest")]
        if not snapshots:
            if ours is None:
                raise BadInput("There is no snapshot to push.", hint=Hint.SNAPSHOT_BEFORE_PUSH())
            return Pushed(ours, 0, [])
        scan = SecretScan(workspace.home, remote.token)
        builder = _PushBuilder(workspace, scan, ours)
        for done, snapshot in enumerate(snapshots):
            builder.add(snapshot)
            if progress is not None:
                progress("scanning for secrets", done, len(snapshots))
        builder.finish()
        own = f"{BRANCHES}{slug(workspace.root.name)}-{workspace.id[:6]}"
        # A cloned sandbox has the same workspace id as the original, and needs its own branch.
        branch = ours.branch if ours else free_branch(branches, own)
        sent = BranchState(branch, builder.tip, time.time(), {}, builder.notes(snapshots[-1]))
        journal.send(remote, sent, ours, [*builder.outgoing.values()])
        return Pushed(sent, len(snapshots), builder.warnings)


class _PushBuilder:
    """Collects the objects of one push, and scans each for secrets as it is added."""

    def __init__(self, workspace: Workspace, scan: SecretScan, ours: BranchState | None) -> None:
        self.outgoing: dict[bytes, OutgoingObject] = {}
        self.tip = ours.commit if ours else b""
        self.warnings: list[Text] = []
        self._read = workspace.objects.read
        self._scan = scan
        self._is_secret = functools.cache(lambda text: scan.holds_secret(encode_path(text)))
        self._privacy = Privacy(workspace)
        self._filter = StateFilter(self._read, self._add, self._add_blob, self._privacy)
        self._tree = bytes.fromhex(ours.notes["tree"]) if ours else b""
        there = base64.b64decode(ours.notes["objects"]) if ours else b""
        self._on_remote = {there[at : at + 20] for at in range(0, len(there), 20)}
        self._used: set[bytes] = set()
        # What the scan found in each blob, and the first such finding for each file.
        self._secrets: dict[bytes, Finding] = {}
        self._findings_by_path: dict[bytes, Finding] = {}
        self._unscannable: set[bytes] = set()
        self._workspace = workspace
        self._snapshot: Snapshot

    def add(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot = public_snapshot(self._privacy, snapshot)
        before, after = self._filter.state(snapshot.before), self._filter.state(snapshot.after)
        # Git's own state stays home.
        public = snapshot._replace(git_before=b"", git_after=b"", git_changes=())
        record = records.snapshot_record(public._replace(before=before, after=after))
        if (cleaned := _map_strings(record, self._withhold_secret)) != record:
            self.warnings.append(
                f"Part of what caused {snapshot.id} looks secret, and stayed home."
            )
        if before != self._tree:
            self._commit(before, f"before {snapshot.id}")
        self._commit(after, pushed_message(records.snapshot_from(cleaned)))

    def finish(self) -> None:
        names = self._scan.names(sorted(self._filter.paths))
        if findings := [*names, *self._findings_by_path.values()]:
            raise refusal(findings, self._refusal_hint(unnameable=bool(names)))
        self.warnings += [
            f"{self._scan.shown(path)} held a secret from a credential file, and stayed home."
            for path in sorted(self._filter.holding_secrets)
        ]
        self.warnings += [
            f"{self._scan.shown(path)} is an archive too large to scan, and stayed home."
            for path in sorted(self._unscannable)
        ]

    def _refusal_hint(self, *, unnameable: bool) -> Text:
        """Says which files to fix or forget so that the next push passes the scan."""
        words = [
            "./" * path.startswith(b"-") + finding.path
            for path, finding in sorted(self._findings_by_path.items())
            if finding.path == path_text(path)
        ]
        return Hint.REMOVE_SECRETS(str(self._workspace.root), tuple(words), unnameable)

    def notes(self, last: Snapshot) -> dict[str, Any]:
        return {
            "seq": last.seq,
            "digest": _digest(last),
            "tree": self._tree.hex(),
            "objects": base64.b64encode(b"".join(self._used)).decode(),
        }

    def _commit(self, tree: bytes, message: str) -> None:
        text = commit_text(tree, self.tip, self._snapshot.time, message)
        self.tip, self._tree = self._add(COMMIT, text), tree

    def _add(self, kind: int, data: bytes) -> bytes:
        item = OutgoingObject.of(kind, data)
        self._used.add(item.oid)
        if item.oid not in self._on_remote:
            self.outgoing.setdefault(item.oid, item)
        return item.oid

    def _add_blob(self, path: bytes, oid: bytes) -> Reason | None:
        if oid[:20] not in self._on_remote and oid[:20] not in self.outgoing:
            try:
                findings = (self._add_chunks if is_chunked(oid) else self._add_whole)(path, oid)
            except Damaged:
                self.warnings.append(Warn.COPY_DAMAGED(self._scan.shown(path)))
                return Reason.DAMAGED
            if findings is None:
                self._unscannable.add(path)
                return Reason.NOT_PUSHED
            if findings:
                first, *others = findings
                more = f", and {len(others):,} more" if others else ""
                self._secrets[oid] = first._replace(kind=first.kind + more)
        if (found := self._secrets.get(oid)) and path not in self._findings_by_path:
            kind = f"{found.kind}, in {self._snapshot.id}"
            self._findings_by_path[path] = found._replace(path=self._scan.shown(path), kind=kind)
        if oid[:20] not in self._used:
            self._used.update(part for _, part in chunks.parts(oid, self._read))
        return None

    def _add_whole(self, path: bytes, oid: bytes) -> list[Finding] | None:
        return self._scan.file(path, self._send(BLOB, oid))

    def _add_chunks(self, path: bytes, oid: bytes) -> list[Finding] | None:
        """None for an archive, which is too large to open for the scan."""
        if unpacking.is_archive(next(chunks.stream(oid, self._read))):
            return None
        findings = self._scan.large_file(path, chunks.stream(oid, self._read))
        for kind, part in chunks.parts(oid, self._read):
            if part not in self._on_remote and part not in self.outgoing:
                self._send(kind, part)
        return findings

    def _send(self, kind: int, oid: bytes) -> bytes:
        """Its bytes are not kept, but read again as they go out."""
        data = self._read(oid)
        self.outgoing[oid] = OutgoingObject(kind, oid, len(data), lambda: [self._read(oid)])
        return data

    def _withhold_secret(self, text: str) -> str:
        """Unlike a file, a prompt or command cannot be edited or forgotten, so it is left out."""
        return WITHHELD if self._is_secret(text) else text


def _map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_map_strings(item, change) for item in value)
    return change(value) if isinstance(value, str) else value


def _digest(snapshot: Snapshot) -> str:
    return hashlib.sha256(json.dumps([snapshot.id, snapshot.labels]).encode()).hexdigest()
