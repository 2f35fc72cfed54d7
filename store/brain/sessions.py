"""Backing up the conversations as one parentless commit, which replaces the previous one.

Ciphertext does not compress against its older versions, so history would grow by a whole archive
every night. A branch is replaced only while it points at the commit that we sent.
"""

import os
import socket
import stat
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, NamedTuple

from agent_time_machine.store.brain import archives, database, layout, projects, walking
from agent_time_machine.store.brain.brain import Brain
from agent_time_machine.store.home.notices import Topic
from agent_time_machine.store.model import file_names
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.paths import decode_path
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.objects.database import BLOB
from agent_time_machine.store.platform import reading
from agent_time_machine.store.remote import commits
from agent_time_machine.store.remote.commits import PLAIN, File, Files
from agent_time_machine.store.remote.packs import OutgoingObject
from agent_time_machine.store.remote.push_journal import BranchState, free_branch
from agent_time_machine.store.remote.remotes import RefUpdate, slug

_LOST = "The database has lost more than half of its content"


class Outcome(NamedTuple):
    sent: BranchState
    pushed: bool
    warnings: list[str]
    left_out: dict[bytes, str]


class _Archive(NamedTuple):
    files: Files
    outgoing: list[OutgoingObject]
    manifest: dict[str, Any]
    # For each path: its digest, or its size and mtime, to tell next time whether it has changed.
    stamps: dict[str, str]


def archive(brain: Brain, progress: Progress | None = None) -> Outcome:
    if not brain.profile.has_conversations:
        raise BadInput(
            f"The conversations of {brain.profile.agent} are not carried. Nothing was sent.",
            hint="A backup of its files has all else.",
        )
    report = progress or (lambda *_: None)
    with brain.running(brain.sessions), tempfile.TemporaryFile(dir=brain.folder) as spool:
        remote, recipients = brain.remote(), brain.policy.recipients
        branches = remote.branches()
        ours = brain.sessions.find_on_remote(branches)
        same_keys = ours is not None and ours.notes["recipients"] == recipients
        stamps = ours.notes["stamps"] if ours and same_keys else {}
        left_out: dict[bytes, str] = {}
        if brain.profile.database:
            made = _of_database(brain, spool, report)
        else:
            made = _of_transcripts(brain, spool, ours, stamps, left_out, report)
        if ours is not None and made.stamps == stamps:
            brain.sessions.keep(ours)
            return Outcome(ours, False, [], left_out)
        branch, warnings = (ours.branch, []) if ours else _new_branch(brain, branches)
        old_archive = {}
        if ours is not None and _has_lost_most(ours, made):
            aside = f"{branch}-before-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}"
            old_archive[aside] = RefUpdate(b"", ours.commit)
            warnings.append(f"{_LOST}, so the last archive was kept as the branch {aside}.")
        manifest = _about(brain) | made.manifest
        text = OutgoingObject.of(BLOB, layout.manifest_text(manifest))
        files = made.files | {layout.MANIFEST: File(PLAIN, text.oid)}
        built = commits.build(files, b"", f"{brain.profile.agent}: sessions")
        notes = {"manifest": manifest, "stamps": made.stamps, "recipients": recipients}
        sent = BranchState(branch, built[-1].oid, time.time(), files, notes)
        report("sending the archive", 0, None)
        brain.sessions.send(remote, sent, ours, [*made.outgoing, text, *built], old_archive)
        if old_archive:
            brain.report_loss(Topic.SESSIONS_LOST, warnings[-1])
        if ours is not None:
            remote.release(ours.commit, {file.oid for file in files.values()})
        return Outcome(sent, True, warnings, left_out)


def _of_database(brain: Brain, spool: IO[bytes], report: Progress) -> _Archive:
    path = brain.root / brain.profile.database
    if not path.is_file():
        raise _nothing(brain)
    hint = Hint.LAST_ARCHIVE_STAYS()
    report("copying the database", 0, None)
    with database.copy_of(path, brain.folder) as copy, ThreadPoolExecutor(1) as beside:
        checking = beside.submit(database.check, copy.connection, str(path), hint)
        try:
            item, sums = archives.pack(
                *(copy.fd, copy.size, spool, brain.policy.recipients),
                lambda done: report("encrypting (MB)", done >> 20, copy.size >> 20),
            )
            counts = checking.result()
        finally:
            copy.connection.interrupt()
    name = layout.SESSIONS + brain.profile.database.encode() + layout.ARCHIVED
    manifest = counts | {
        "sqlite_bytes": sums.size,
        "sqlite_sha256": sums.sha256,
        "encrypted_bytes": sums.encrypted_size,
        "encrypted_sha256": sums.encrypted_sha256,
    }
    return _Archive(
        {name: File(PLAIN, item.oid)}, [item], manifest, {decode_path(name): sums.sha256}
    )


def _of_transcripts(
    brain: Brain,
    spool: IO[bytes],
    ours: BranchState | None,
    known: dict[str, str],
    left_out: dict[bytes, str],
    report: Progress,
) -> _Archive:
    """One blob for each transcript. One that was archived before stays, even if deleted here."""
    files = {p: f for p, f in (ours.files if ours else {}).items() if p != layout.MANIFEST}
    stamps, outgoing, marked = dict(known), [], projects.marked(brain.profile, brain.root)

    def wanted(entry: walking.WalkEntry, is_dir: bool) -> bool:
        is_dir = is_dir or (stat.S_ISLNK(entry.status.st_mode) and b"/" not in entry.path)
        allowed = brain.profile.is_transcript(entry.path, is_dir=is_dir)
        return allowed and (is_dir or not file_names.is_credential(entry.path))

    for done, entry in enumerate(walking.walk(brain.root, wanted, left_out)):
        path = projects.renamed(brain.profile, entry.path, marked)
        name = layout.SESSIONS + path + layout.ARCHIVED
        stamp = f"{entry.status.st_size} {entry.status.st_mtime_ns}"
        if stamps.get(decode_path(name)) == stamp:
            continue
        try:
            fd = reading.open_file(entry.folder, entry.name)
        except FileNotFoundError:
            continue
        except OSError:
            left_out[entry.path] = walking.UNREADABLE
            continue
        with os.fdopen(fd, "rb"):
            size, recipients = entry.status.st_size, brain.policy.recipients
            item, _ = archives.pack(fd, size, spool, recipients, lambda _: None)
        files[name], stamps[decode_path(name)] = File(PLAIN, item.oid), stamp
        outgoing.append(item)
        report("encrypting transcripts", done, None)
    if not files:
        raise _nothing(brain)
    return _Archive(files, outgoing, {"transcripts": len(files)}, stamps)


def _new_branch(brain: Brain, branches: dict[str, bytes]) -> tuple[str, list[str]]:
    last = brain.sessions.last
    own = f"{layout.ARCHIVES}-{brain.profile.agent}-{slug(socket.gethostname())}"
    first = last.branch if last else layout.ARCHIVES
    branch = free_branch(branches, first, own)
    if branch == first:
        return branch, []
    return branch, [f"{first} holds an archive that is not ours, so this one went to {branch}."]


def _has_lost_most(ours: BranchState, made: _Archive) -> bool:
    """An agent that has lost its database starts an empty one, which must not erase the backup."""
    old, new = ours.notes["manifest"], made.manifest
    return any(new.get(key, 0) * 2 < old.get(key, 0) for key in ("messages", "sqlite_bytes"))


def _about(brain: Brain) -> dict[str, Any]:
    return {
        "format": layout.FIRST_FORMAT,
        "agent": brain.profile.agent,
        "machine": slug(socket.gethostname()),
        "snapshot_utc": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "compression": "zstd",
        "encryption": "age",
    }


def _nothing(brain: Brain) -> BadInput:
    return BadInput(
        f"{brain.root} holds no conversations, so the remote was left as it is.",
        hint=Hint.RESTORE_LOST_SESSIONS(),
    )
