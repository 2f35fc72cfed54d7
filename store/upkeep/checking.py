"""Finding what is wrong with a timeline. Needs `upkeep_lock`."""

import contextlib
from collections.abc import Iterator, Set
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.registry import Registration
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.objects.siblings import listed_in
from agent_time_machine.store.upkeep.forgetting import FORGETTING
from agent_time_machine.store.upkeep.locks import settled
from agent_time_machine.store.upkeep.salvage import Salvage
from agent_time_machine.store.upkeep.sweeping import is_half_made
from agent_time_machine.store.upkeep.verifying import Findings, verify
from agent_time_machine.store.workspace import Workspace


class FaultKind(StrEnum):
    REGISTRATION = "registration"
    LEDGER = "ledger"
    REPOSITORY = "repository"
    REFS = "refs"
    UNINDEXED = "unindexed"
    BAD_COPIES = "bad-copies"
    LOST = "lost"
    KEPT_OBJECTS = "kept-objects"
    UNFINISHED_FORGET = "unfinished-forget"


class Fault(NamedTuple):
    kind: FaultKind
    # The workspace's path, or its folder in the home if that is not known.
    place: str
    snapshots: tuple[str, ...] = ()
    paths: tuple[bytes, ...] = ()
    number: int = 0


class Checked(NamedTuple):
    faults: list[Fault]
    snapshots: int = 0
    # None if the ledger could not be read.
    findings: Findings | None = None


def unregistered(home: Home) -> list[Path]:
    """Timelines' folders that no longer say which workspace they belong to."""
    known = {registration.id for registration in home.registry.all()}
    folders = sorted(home.registry.folder.glob("[0-9a-f]" * 16))
    return [folder for folder in folders if folder.name not in known and not is_half_made(folder)]


def check(
    home: Home,
    registration: Registration,
    progress: Progress | None = None,
    sound_packs: set[str] | None = None,
) -> Checked:
    try:
        with contextlib.closing(open_checked(home, registration)) as workspace:
            faults = [*_structure_faults(workspace)]
            findings = verify(workspace, progress, sound_packs)
            if bad := findings.bad_loose + len(findings.bad_packs):
                faults.append(Fault(FaultKind.BAD_COPIES, registration.path, number=bad))
            if findings.lost:
                faults.append(lost_objects_fault(workspace, findings.lost))
            return Checked(faults, workspace.snapshots.count(), findings)
    except Damaged:
        return Checked([Fault(FaultKind.LEDGER, registration.path)])


def open_checked(home: Home, registration: Registration) -> Workspace:
    """Raises `Damaged` unless every page and row of the ledger can be read."""
    workspace = Workspace(home, registration)
    try:
        workspace.sql.check()
        for _ in workspace.snapshots.where():
            pass
        workspace.runs.where()
        workspace.plans.all()
    except (Damaged, ValueError, KeyError, TypeError) as error:
        workspace.close()
        raise Damaged(f"The ledger of {registration.path} is damaged.") from error
    return workspace


def _structure_faults(workspace: Workspace) -> Iterator[Fault]:
    place, database = str(workspace.root), workspace.objects
    shared = database.find_shared()
    if not database.is_repository() or (not shared and listed_in(workspace.home, workspace.id)):
        yield Fault(FaultKind.REPOSITORY, place)
        return
    with settled(workspace):  # First write out the refs that a crash left in the log.
        refs, commits = database.refs.all(), workspace.snapshots.commits()
    if wrong := tuple(one for one, commit in commits.items() if refs.get(one) != commit):
        yield Fault(FaultKind.REFS, place, wrong)
    if extra := tuple(refs.keys() - commits.keys()):
        yield Fault(FaultKind.UNINDEXED, place, extra)
    if workspace.facts.get(FORGETTING) or (shared and shared.departed()):
        yield Fault(FaultKind.UNFINISHED_FORGET, place)


def lost_objects_fault(workspace: Workspace, lost: Set[bytes]) -> Fault:
    """The snapshots and paths that need these objects."""
    salvage, commits = Salvage(workspace, lost), workspace.snapshots.commits()
    harmed = tuple(
        snapshot.id
        for snapshot in workspace.snapshots.where()
        if not salvage.is_whole(snapshot) or commits.get(snapshot.id) in lost
    )
    return Fault(
        FaultKind.LOST, str(workspace.root), harmed, tuple(sorted(salvage.paths)), len(lost)
    )
