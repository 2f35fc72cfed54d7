"""Taking back what the work staged, and a merge or rebase that it began or ended.

Both mean something only against the commit that HEAD is on, so they are decided after the refs.
"""

from agent_time_machine.store.git.index import Staged
from agent_time_machine.store.git.refs_model import HEAD
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.kinds import Conflict
from agent_time_machine.store.plans.git.reversal import Reversal
from agent_time_machine.store.repositories import names
from agent_time_machine.store.repositories.state import GitDir, changed_files
from agent_time_machine.store.text.merge import merge

_Records = tuple[bytes, ...]
_FILE_MODES = (0o100644, 0o100755)


def take_back_staging(work: Reversal, place: bytes) -> None:
    def changed(old: GitDir | None, new: GitDir | None) -> dict[bytes, tuple[_Records, _Records]]:
        return {} if old and old.staged is None else work.states.changed_entries(old, new)

    draft, chosen = work.drafts[place], work.options.staged_at
    runs = work.runs(place, changed) if work.is_chosen(place, b"index") else []
    if (not runs and chosen is not None) or (
        draft.today.staged is None and b"index" in draft.damaged
    ):
        return
    objects = work.objects.of(draft.today._replace(pool=draft.pool))
    then, now = work.states.head_commit(work.start, place), work.head_commit(place)
    # What HEAD has another version of, and goes on having, is committed and no longer staged.
    committed = {path for path, _, _ in objects.tree_changes(then, now)} if then != now else set()
    today = work.states.head_commit(work.today, place)
    moves_back = now != today or draft.today.staged is None
    if committed and now != today and chosen is None:
        # As in a checkout, what is not staged follows HEAD.
        for path, leaving, coming in objects.tree_changes(today, now):
            if path in committed and draft.entries.get(path, ()) == _records(path, leaving):
                draft.entries[path] = _records(path, coming)
    for path, old, new in runs:
        present = draft.entries.get(path, ())
        is_unmerged = any(Staged.parse(record).stage for record in old)
        if present == old or path in committed:
            continue
        if then != now and (is_unmerged or path.endswith(b"/")):
            continue
        where = paths.join(draft.today.checkout or b"", path)
        if chosen is not None and not paths.within(where, chosen):
            continue
        if work.only_losses and not moves_back:
            entry = objects.entry(then, path) if then else None
            if not old or entry == Staged.parse(old[0])[2:4]:
                continue
        wanted = old if present == new or work.options.force else None
        if wanted is None and not work.only_losses:
            wanted = _merged(work, place, old, new, present)
        if wanted is not None:
            draft.entries[path] = wanted
        elif not work.only_losses:
            work.conflict(place, b"index", Conflict.STAGED_AGAIN(paths.path_text(path)))
    _clear_the_way(work, place, [path for path, old, _ in runs if old])


def _records(path: bytes, entry: tuple[int, bytes] | None) -> _Records:
    return (Staged(path, 0, *entry).record(),) if entry else ()


def _merged(
    work: Reversal, place: bytes, old: _Records, new: _Records, present: _Records
) -> _Records | None:
    """The work staged some lines of a file, and the person has staged others since."""
    sides = [Staged.parse(some[0]) for some in (new, present, old) if len(some) == 1]
    if len(sides) < 3 or any(one.stage or one.mode not in _FILE_MODES for one in sides):
        return None
    draft = work.drafts[place]
    git_dir = draft.today._replace(pool=draft.pool)
    objects = work.objects.of(git_dir)
    if any(objects.is_credential(one.oid) for one in sides):
        return None
    base, ours, theirs = (objects.blob(one.oid) for one in sides)
    if base is None or ours is None or theirs is None:
        return None
    if (text := merge(base, ours, theirs)) is None:
        return None
    mode = sides[2].mode if sides[0].mode == sides[1].mode else sides[1].mode
    return (sides[1]._replace(oid=work.objects.add_blob(git_dir, text), mode=mode).record(),)


def _clear_the_way(work: Reversal, place: bytes, coming: list[bytes]) -> None:
    """A file `a` and a file `a/b` cannot both be staged. The one that is there today stays."""
    draft = work.drafts[place]
    staged = {path for path, records in draft.entries.items() if records}
    folders = {up for path in staged for up in paths.parents(path.rstrip(b"/"))}
    for path in staged.intersection(coming):
        if path in folders or not staged.isdisjoint(paths.parents(path.rstrip(b"/"))):
            draft.entries[path] = ()
            work.conflict(place, b"index", Conflict.STAGED_AGAIN(paths.path_text(path)))


def take_back_operation(work: Reversal, place: bytes) -> None:
    draft, states = work.drafts[place], work.states
    start = states.refs(work.start.dirs.get(place)).get(HEAD), states.head_commit(work.start, place)
    if work.only_losses or start != (draft.refs.get(HEAD), work.head_commit(place)):
        return
    for name, old, new in work.chosen_runs(place, states.changed_refs):
        if names.is_operation_ref(name) and draft.refs.get(name) in (new, None):
            draft.refs.pop(name, None)
            draft.refs.update({name: old} if old else {})
    for name, before, _ in work.chosen_runs(place, changed_files):
        if names.is_operation_file(name) and (before is None or before.is_content):
            draft.files.pop(name, None)
            draft.files.update({name: before} if before else {})
