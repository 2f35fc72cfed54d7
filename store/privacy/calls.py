"""Calls can hold private content too: a command spells it out, or its output shows it."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from agent_time_machine.store.ledger.queries import SnapshotQuery
from agent_time_machine.store.model.entries import ROUTINE_GAPS, is_ignored
from agent_time_machine.store.model.errors import Damaged
from agent_time_machine.store.model.timeline import Call, Run, Snapshot
from agent_time_machine.store.platform import reading, spelling
from agent_time_machine.store.platform.locating import relative
from agent_time_machine.store.privacy.recorded_commands import targets_of
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.redaction.blanking import blanked
from agent_time_machine.store.shell import cues
from agent_time_machine.store.shell.credentials import reads_credential
from agent_time_machine.store.workspace import Workspace

# A command without any of these spells out no content, and need not be parsed.
_START_OF_A_FILE = 256 << 10


def public_call(privacy: Privacy, call: Call) -> Call:
    """`echo PIN > notes.txt` becomes `echo [redacted] > notes.txt` once that file is private."""
    command, known = call.command, privacy.fingerprints
    if _writes_private_text(privacy, command, call.named) or _is_private_elsewhere(privacy, call):
        command = blanked(command, targets_of(privacy.workspace, call).contents)
    return call._replace(command=known.masked(command), prompt=known.masked(call.prompt))


def public_snapshot(privacy: Privacy, snapshot: Snapshot) -> Snapshot:
    title = snapshot.title
    if cues.SPELLS_CONTENT.search(title):
        stored = privacy.workspace.plans.get(snapshot.plan)
        written = [step.path for step in stored.plan.steps] if stored else []
        title = public_title(privacy, title, written) if stored else _without_command(title)
    return snapshot._replace(
        call=snapshot.call and public_call(privacy, snapshot.call), title=title
    )


def public_title(privacy: Privacy, title: str, written: Iterable[bytes]) -> str:
    """An undo's title quotes the command: "undo k7qm (echo PIN > notes.txt)"."""
    if _writes_private_text(privacy, title, written):
        return _without_command(title)
    return privacy.fingerprints.masked(title)


def public_output(privacy: Privacy, run: Run) -> str:
    """A run's output without any secret value, or none of it if it may show a private file."""
    if not run.output or privacy.fingerprints.is_printed_in(run.output):
        return ""
    targets = targets_of(privacy.workspace, run.call)
    # In `pytest > out.log; tail out.log`, the file holds only the command's own output.
    shown = set(targets.shows) - set(targets.paths)
    shows_private = any(_is_private_on_disk(privacy, path) for path in shown)
    if shows_private or reads_credential(targets):
        return ""
    return privacy.fingerprints.masked(run.output)


def _without_command(title: str) -> str:
    return title.partition(" (")[0]


def _writes_private_text(privacy: Privacy, command: str, written: Iterable[bytes]) -> bool:
    return bool(cues.SPELLS_CONTENT.search(command)) and any(map(privacy.of_any_version, written))


def _is_private_elsewhere(privacy: Privacy, call: Call) -> bool:
    """As in `echo PIN > ../B/notes.txt`, where it is B's rules that count."""
    home, is_pulled = privacy.workspace.home, bool(privacy.workspace.origin)
    if is_pulled or not (call.elsewhere and cues.SPELLS_CONTENT.search(call.command)):
        return False
    for root in call.elsewhere:
        if (known := home.registry.find(Path(root))) is None:
            return True
        try:
            with contextlib.closing(Workspace(home, known)) as other:
                part = other.snapshots.newest(SnapshotQuery(session=call.session, call=call.id))
                there = part or other.runs.get(call.id)
                named = there.call.named if there and there.call else None
                if named is None or _writes_private_text(Privacy(other), call.command, named):
                    return True
        except Damaged:
            return True
    return False


def _is_private_on_disk(privacy: Privacy, absolute: str) -> bool:
    workspace, file = privacy.workspace, os.fsencode(spelling.real_path(absolute))
    path = relative(bytes(workspace.root), file)
    if path is not None and os.path.isdir(file):  # As in `grep -r`.
        latest = workspace.snapshots.latest()
        below = workspace.trees.walk(latest and workspace.trees.at(latest.after, path))
        return any(
            (is_ignored(entry) or entry.reason) and entry.reason not in ROUTINE_GAPS
            for _, entry in below
        )
    if path is not None and privacy.of_any_version(path):
        return True
    return privacy.fingerprints.is_copy(reading.read_start(None, file, _START_OF_A_FILE))
