"""Repairing a timeline: rebuild all that can be, then turn what is still lost into gaps.

Needs `upkeep_lock`. Each step is safe to run again, so a repair that is killed is just repeated.
"""

import contextlib
import functools
import os
from collections.abc import Set
from pathlib import Path

from dulwich.object_format import SHA1
from dulwich.pack import PackData

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.registry import LOCK, STORE, Registration
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.model.wanted import DEEP, Wanted
from agent_time_machine.store.objects.database import Database
from agent_time_machine.store.objects.layout import encode_state
from agent_time_machine.store.objects.siblings import listed_in
from agent_time_machine.store.platform import durable, fs
from agent_time_machine.store.platform.locking import file_lock
from agent_time_machine.store.recording import backlog
from agent_time_machine.store.recording.writer import Writer
from agent_time_machine.store.repositories.known import Known
from agent_time_machine.store.scanning.index import Index
from agent_time_machine.store.scanning.large_saver import ReadsLarge
from agent_time_machine.store.scanning.rules import Rules
from agent_time_machine.store.scanning.scan import NOT_SCANNED, Scan
from agent_time_machine.store.upkeep import caches, checking, compacting, rebuilding
from agent_time_machine.store.upkeep.checking import Fault, FaultKind
from agent_time_machine.store.upkeep.forgetting import finish_forgetting
from agent_time_machine.store.upkeep.inventory import take_inventory
from agent_time_machine.store.upkeep.locks import LOCK_TIMEOUT_SECONDS, settled, writer_lock
from agent_time_machine.store.upkeep.reachability import ReachableObjects
from agent_time_machine.store.upkeep.rewriting import rewrite_snapshots, with_roots
from agent_time_machine.store.upkeep.salvage import Salvage
from agent_time_machine.store.upkeep.verifying import Findings, find_lost, verify
from agent_time_machine.store.workspace import Workspace


def register_again(home: Home, folder: Path) -> None:
    """Does nothing if the spare record is lost as well."""
    registration = home.registry.spare(folder.name)
    if registration is None:
        return
    if home.registry.find(Path(registration.path)) and not registration.origin:
        # The folder has been given a new timeline meanwhile, and can have only one.
        registration = registration._replace(path=f"{registration.path}.old", inode=0, born_ns=0)
    home.registry.save(registration)


def repair(
    home: Home,
    registration: Registration,
    findings: Findings | None,
    progress: Progress | None = None,
) -> list[Fault]:
    """Returns what is gone for good: snapshots that were dropped, and paths that became gaps.

    `findings` are those of a check under the same `upkeep_lock`, so what was sound still is.
    """
    folder = home.registry.folder / registration.id
    with file_lock(folder / LOCK, LOCK_TIMEOUT_SECONDS):
        Database.create(folder / STORE)
        if shared := listed_in(home, registration.id):
            shared.admit(folder / STORE, LOCK_TIMEOUT_SECONDS)
        _index_packs(Database(folder / STORE, lambda _: None))
        try:
            workspace = checking.open_checked(home, registration)
        except Damaged:
            rebuilding.rebuild_ledger(folder, progress)
            workspace = Workspace(home, registration)
    with contextlib.closing(workspace):
        caches.discard(workspace)
        gone = _reconcile(workspace, progress)
        findings = findings or verify(workspace, progress)
        # The steps above may have found some objects, and snapshots that need others.
        _, lost = find_lost(workspace, findings.sound, progress)
        if lost:
            _recover_objects(workspace, progress)
            _, lost = find_lost(workspace, findings.sound, progress)
        if lost:
            gone.append(checking.lost_objects_fault(workspace, lost))
            _replace_with_gaps(workspace, lost, progress)
        with writer_lock(workspace):
            backlog.rebuild(workspace)
        # A damaged sibling stops this until its own repair, which then does it for all.
        with contextlib.suppress(Damaged) if shared else contextlib.nullcontext():
            compacting.compact(workspace, compacting.THOROUGH, progress, findings.bad_packs)
            finish_forgetting(workspace, progress)
    return [fault for fault in gone if fault.snapshots]


def _index_packs(database: Database) -> None:
    for stem in take_inventory(database).broken:
        temporary = durable.temporary_name(os.path.dirname(stem))
        # If the pack is damaged too, its objects count as lost.
        with contextlib.suppress(Exception), PackData(f"{stem}.pack", object_format=SHA1) as data:
            data.create_index_v2(temporary)
            durable.sync(temporary)
            fs.replace(temporary, f"{stem}.idx")


def _reconcile(workspace: Workspace, progress: Progress | None) -> list[Fault]:
    """Give the ledger the snapshots that only git has, and git those that only the ledger has."""
    database = workspace.objects
    with settled(workspace):
        refs, commits = database.refs.all(), workspace.snapshots.commits()
        extra = {one: commit for one, commit in refs.items() if one not in commits}
        unreadable = rebuilding.index_commits(workspace.sql, database, extra, progress)
        database.refs.pack(commits | dict.fromkeys(unreadable, b""))
    return [Fault(FaultKind.UNINDEXED, str(workspace.root), tuple(unreadable))]


def _recover_objects(workspace: Workspace, progress: Progress | None) -> None:
    """Store the workspace's present files again, and rebuild the commits from the ledger."""
    writer = Writer(workspace)
    with writer_lock(workspace), contextlib.ExitStack() as cleanup:
        cleanup.callback(writer.abandon)
        rules = Rules(workspace)
        if not workspace.registration.origin and not rules.never_scanned:
            scan = Scan(
                rules,
                Index(),
                writer.trees,
                writer.batch,
                progress=progress,
                reads_large=ReadsLarge.ALL,
            )
            encode_state(scan.run(NOT_SCANNED, Wanted(DEEP)), writer.add)
        encode_state(NOT_SCANNED, writer.add)
        for snapshot in workspace.snapshots.where():
            writer.requeue(snapshot)
        writer.commit()


def _replace_with_gaps(workspace: Workspace, lost: Set[bytes], progress: Progress | None) -> None:
    salvage, writer = Salvage(workspace, lost), Writer(workspace)

    @functools.cache
    def is_whole(git_state: bytes) -> bool:
        return lost.isdisjoint(ReachableObjects(workspace).git_states([git_state]))

    def rewrite(snapshot: Snapshot) -> Snapshot:
        if not (is_whole(snapshot.git_before) and is_whole(snapshot.git_after)):
            snapshot = snapshot._replace(git_before=b"", git_after=b"", git_changes=())
        return with_roots(writer, snapshot, lambda state: salvage.root(state, writer.add))

    rewrite_snapshots(workspace, writer, rewrite, progress)
    with writer_lock(workspace):
        if (known := Known.load(workspace)) and not is_whole(known.state):
            Known.forget(workspace)
        for stored in workspace.plans.all():
            if not lost.isdisjoint(ReachableObjects(workspace).plans([stored])):
                workspace.plans.remove(stored.id)
