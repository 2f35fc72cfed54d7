"""The base of each file: the version on the remote that the one in this home comes from.

Backup and restore both compare three versions of a file: the base, ours and the remote's. A file's
base moves only when this machine sends that file or takes it in. So if another machine changes
SOUL.md, a backup from here builds on that commit, and SOUL.md keeps its old base until a restore.
If that restore is undone with `tm redo`, the base goes back too: see `undone_restores`.

Some files cannot be compared by blob id: an encrypted one gets a new id each time, and a list of
jobs changes whenever a job runs. For those, the journal's `notes` hold a "mark": a digest of the
content that matters.
"""

import time

from agent_time_machine.store.brain import layout
from agent_time_machine.store.brain.brain import Brain
from agent_time_machine.store.brain.collecting import exclusions
from agent_time_machine.store.brain.merging import stable_digest
from agent_time_machine.store.brain.translation import ABOUT_NOTE, Translation
from agent_time_machine.store.model.paths import encode_path
from agent_time_machine.store.remote import commits
from agent_time_machine.store.remote.commits import Files
from agent_time_machine.store.remote.packs import FetchedObjects
from agent_time_machine.store.remote.push_journal import BranchState


def bases(sent: BranchState) -> Files:
    return layout.brain_part(sent.files if sent.bases is None else sent.bases)


def not_taken_in(brain: Brain, sent: BranchState) -> list[bytes]:
    """The files that other machines have added, changed or deleted since our bases."""
    theirs, ours, excluded = layout.brain_part(sent.files), bases(sent), exclusions(brain)
    changed = (name for name in theirs | ours if theirs.get(name) != ours.get(name))
    found = map(Translation(brain, {}, sent).path_of, changed)
    return sorted(path for path in found if path and not excluded(path))


def read_tip(brain: Brain, objects: FetchedObjects, branch: str, commit: bytes) -> BranchState:
    """The branch's tip, with our bases and their marks. `objects` must hold its history.

    The journal counts only if the tip descends from our push. Otherwise, on an unrelated or
    rewound remote, every file that it lacks would look as if it had been deleted.
    """
    files = commits.files_in(objects, commit)
    about = {ABOUT_NOTE: layout.about_in(objects, files)}
    for known in brain.files.candidates():
        same = layout.brain_part(known.files) == layout.brain_part(files)
        if same or known.commit in commits.ancestors(objects, commit):
            break
    else:
        return BranchState(branch, commit, time.time(), files, about, {})
    found = bases(known)
    for name, _ in brain.profile.restless:
        # That a job has run on another machine is no change to the list of jobs.
        path, mark = encode_path(name), known.notes.get(name)
        moved = mark and path in files and found.get(path) != files[path]
        if moved and stable_digest(brain.profile, path, objects.read(files[path].oid)) == mark:
            found[path] = files[path]
    return known._replace(
        branch=branch, commit=commit, files=files, notes=known.notes | about, bases=found
    )
