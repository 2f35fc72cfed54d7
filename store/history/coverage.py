"""What a state leaves out, at the cost of what changed since the last time that we asked.

Gaps can lie in every folder of a tree (`__pycache__` does), and every bare `tm` names them. So the
newest answer is kept beside the ledger with the tree that it is true of. That file is only a cache:
anyone may write it, and without it the whole tree is walked.
"""

import contextlib
import functools
import json

from agent_time_machine.store import records
from agent_time_machine.store.model.entries import Entry, Kind, Reason
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.paths import decode_path, encode_path
from agent_time_machine.store.objects.trees import same_notes
from agent_time_machine.store.platform import durable
from agent_time_machine.store.repositories.known import Known
from agent_time_machine.store.workspace import Workspace

CACHE = "gaps.json"

Gaps = list[tuple[bytes, Entry]]


def gaps_in(workspace: Workspace, state: bytes) -> Gaps:
    """Sorted by path. The result must not be changed. The newest state's include git's own."""
    gaps, in_git = _of_files(workspace, state), Known.gaps_of(workspace)
    if in_git and (latest := workspace.snapshots.latest()) and latest.after == state:
        of_git = ((path, Reason(why)) for path, why in in_git.items())
        unsaved = {encode_path(path): Entry(Kind.GAP, reason=why) for path, why in of_git}
        return sorted((dict(gaps) | unsaved).items())
    return gaps


def _of_files(workspace: Workspace, state: bytes) -> Gaps:
    trees = workspace.trees
    root = trees.root(state)
    try:
        known_root, known = _parsed(durable.read(f"{workspace.folder}/{CACHE}"))
        if same_notes(root, known_root):
            return known
        gone = {path for path, _ in trees.gaps(known_root, apart_from=root)}
        gaps = [gap for gap in known if gap[0] not in gone]
        gaps += trees.gaps(root, apart_from=known_root)
    except (OSError, ValueError, TypeError, AttributeError, Damaged):  # Missing, torn or pruned.
        gaps = list(trees.gaps(root))
    gaps.sort()
    latest = workspace.snapshots.latest()
    if latest is not None and latest.after == state:
        _keep(workspace, root, gaps)
    return gaps


@functools.lru_cache(maxsize=4)
def _parsed(text: bytes) -> tuple[Entry | None, Gaps]:
    root, groups = json.loads(text)
    gaps = []
    for record, names in groups:
        if entry := records.entry_from(record):
            gaps += [(encode_path(name), entry) for name in names]
    return records.entry_from(root), sorted(gaps)


def _keep(workspace: Workspace, root: Entry | None, gaps: Gaps) -> None:
    alike: dict[Entry, list[str]] = {}
    for path, entry in gaps:
        alike.setdefault(entry, []).append(decode_path(path))
    groups = [(records.entry_record(entry), names) for entry, names in alike.items()]
    text = json.dumps([records.entry_record(root), groups])
    with contextlib.suppress(OSError):  # A reader in a sandbox does without.
        durable.replace(workspace.folder / CACHE, text.encode(), synced=False)
