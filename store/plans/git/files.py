"""Taking back changes to git's config, its hooks and its other files, and mending damage."""

from collections.abc import Callable

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, Kind, alike, is_gap
from agent_time_machine.store.model.git_changes import BRANCHES
from agent_time_machine.store.model.kinds import Conflict
from agent_time_machine.store.plans.git.reversal import Reversal
from agent_time_machine.store.repositories import names
from agent_time_machine.store.repositories.configs import reversed_config
from agent_time_machine.store.repositories.state import changed_files
from agent_time_machine.store.text.merge import merge

StoreFile = Callable[[bytes, bytes, int, Entry | None], Entry]


def mend_damage(work: Reversal, place: bytes) -> None:
    """What the work broke is cleared away first. The part that it spoilt then counts as empty."""
    draft, edits = work.drafts[place], work.edits(place)
    (start, _), (_, end) = edits[0], edits[-1]
    for name in draft.today.damaged if start and end else ():
        assert start and end
        garbage = draft.files.get(name)
        if name in end.damaged and name not in start.damaged and not is_gap(garbage):
            draft.damaged.remove(name)
            draft.files.pop(name, None)


def take_back_files(
    work: Reversal, place: bytes, read: Callable[[Entry], bytes], store: StoreFile
) -> None:
    draft = work.drafts[place]
    damaged = {name for pair in work.edits(place) for one in pair if one for name in one.damaged}
    for name, old, new in work.runs(place, changed_files):
        now = draft.files.get(name)
        if names.is_operation_file(name) or name in damaged or alike(now, old):
            continue
        if name == names.SHALLOW and not _moves_refs(work, place):
            continue  # It says where the history ends, so it goes with the refs.
        if gap := next(filter(is_gap, (old, now)), None):
            work.gaps[paths.join(place, name)] = gap
        elif name in names.CONFIGS and now and all(s.kind is Kind.FILE for s in (old, now) if s):
            _config(work, place, name, [read(s) if s else b"" for s in (old, new, now)], store)
        elif work.only_losses and (now or not old):
            continue
        elif alike(now, new) or work.options.force:
            draft.files.pop(name, None)
            draft.files.update({name: old} if old else {})
        elif old and new and now and (text := merge(read(new), read(now), read(old))) is not None:
            draft.files[name] = store(name, text, now.mode, now)
        else:
            work.conflict(place, name, Conflict.CANNOT_MERGE())


def _moves_refs(work: Reversal, place: bytes) -> bool:
    draft = work.drafts[place]
    return work.everything or draft.refs != work.states.refs(draft.today)


def _config(
    work: Reversal, place: bytes, name: bytes, texts: list[bytes], store: StoreFile
) -> None:
    draft, (before, after, now) = work.drafts[place], texts
    # What was set for something that stays, stays with it.
    staying = {b'branch "%s"' % one.name.removeprefix(BRANCHES) for one in work.left}

    def goes_back(section: bytes, is_deleted: bool) -> bool:
        return is_deleted or not (
            work.only_losses or (section in staying and section not in before)
        )

    text = reversed_config(before, after, now, goes_back)
    if text is None and not work.options.force:
        work.conflict(place, name, Conflict.CANNOT_MERGE())
    elif (text := before if text is None else text) != now:
        first = work.edits(place)[0][0]
        was = first.files.get(name) if first else None
        draft.files[name] = store(name, text, draft.files[name].mode, was)
        if not text and was is None:
            del draft.files[name]
