"""The credentials of a timeline that began before they were fingerprinted."""

import contextlib
import os
import re
from collections.abc import Iterator

from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Reason, is_folder, is_sealed
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.file_names import is_template, names_credential
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.objects.trees import has_notes
from agent_time_machine.store.platform.locating import relative
from agent_time_machine.store.privacy.recorded_commands import targets_of
from agent_time_machine.store.scanning.fingerprints import Fingerprints
from agent_time_machine.store.workspace import Workspace

# The fact that says how much of the fingerprints' file the stored output was checked against.
# A timeline that lacks it has not been searched for credentials yet.
SCRUBBED = "scrubbed"
_FILE_NAME = re.compile(r"[\w./~-]{1,200}")


def known_credentials(workspace: Workspace) -> Fingerprints:
    known = Fingerprints(workspace.folder)
    if workspace.facts.get(SCRUBBED) is None:
        with contextlib.suppress(Damaged):
            known.learn_files(_credential_files(workspace))
        for snapshot in workspace.snapshots.where(SnapshotQuery(by_call=True)):
            with contextlib.suppress(Damaged):
                for oid in _copies_made_by(workspace, snapshot):
                    known.learn(workspace.objects.read(oid))
    return known


def _credential_files(workspace: Workspace) -> Iterator[bytes]:
    """A scan would pass over these, since they have not changed. Each has a note in `meta/`."""
    latest, trees = workspace.snapshots.latest(), workspace.trees
    folders = [(bytes(workspace.root), latest and trees.root(latest.after))]
    for folder, entry in folders:
        for name, child in trees.children(entry).items():
            if child is not None and is_folder(child) and has_notes(child):
                folders.append((paths.join(folder, name), child))
            elif child is not None and (child.reason is Reason.CREDENTIAL or is_sealed(child)):
                yield paths.join(folder, name)


def _copies_made_by(workspace: Workspace, snapshot: Snapshot) -> Iterator[bytes]:
    """After `cp .env backup`, the saved `backup` may be all that is left of that `.env`."""
    call = snapshot.call
    if call is None or not any(map(names_credential, _FILE_NAME.findall(call.command))):
        return
    for source, destination in targets_of(workspace, call).copies:
        path = relative(bytes(workspace.root), os.fsencode(destination))
        if path and names_credential(source) and not is_template(paths.split(path)[1]):
            before, after = (workspace.trees.at(s, path) for s in (snapshot.before, snapshot.after))
            if before is None and after is not None and after.is_content and not is_sealed(after):
                yield after.oid
