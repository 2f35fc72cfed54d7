"""Plans that take back some changes and keep all that was done since."""

import functools
from collections.abc import Iterator, Mapping, Sequence

from agent_time_machine.store.history.moves import Moves
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, is_folder
from agent_time_machine.store.model.plans import Plan
from agent_time_machine.store.model.timeline import Cause, Snapshot
from agent_time_machine.store.plans import moved
from agent_time_machine.store.plans.draft import Draft, drafted
from agent_time_machine.store.plans.parts import JoinedCall, detours, joined
from agent_time_machine.store.plans.remains import LeftAlone, cautions
from agent_time_machine.store.plans.reversing import Reversing, UndoScope, is_meant
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.scanning.sqlite_files import database_name


def plan_undo(
    tracker: Tracker,
    present: Entry | None,
    title: str,
    snapshots: Sequence[Snapshot],
    chosen: Sequence[bytes] = (),
    *,
    force: bool = False,
    left_over: Mapping[str, Sequence[bytes]] | None = None,
    ignored: Sequence[bytes] = (),
) -> Plan:
    """`snapshots` are newest first, the order in which they are taken back.

    `left_over` has, for those that were taken back before, the paths that conflicted then.
    The `ignored` files go back although git ignores them.
    """
    moves = Moves(tracker.workspace)
    named = () if b"" in chosen else chosen

    def make(draft: Draft) -> Plan:
        wholes = list(joined(tracker, snapshots))
        earlier_names = functools.cache(functools.partial(moved.earlier_names, wholes, moves))
        asked_for = {*chosen, *ignored, *_meant_though_ignored(draft, wholes)} - {b""}
        # Where nothing but ignored files changed, an undo can mean nothing else.
        all_ignored = all(whole.is_ignored_only for whole in wholes)
        remains, undone = LeftAlone(), []
        for whole, passing in zip(wholes, detours(wholes, draft.now), strict=True):
            left = len(remains.ignored)
            only = set(named or (left_over or {}).get(whole.parts[0].id, ()))
            # Without its old path, taking back a moved file would only delete it.
            for path, earlier in earlier_names(reused=False).items() if only else ():
                only.update(earlier if paths.within(path, only) else ())
            scope = UndoScope(only, asked_for, all_ignored)
            Reversing(draft, whole, scope, moves, remains).run(passing)
            for part in whole.parts:
                draft.warnings += cautions(tracker, part)
            if not (named or (whole.is_ignored_only and len(remains.ignored) > left)):
                undone += [part.id for part in whole.parts]
        plan = draft.finish(title)
        while plan.conflicts or plan.gaps:
            if not moved.keep_stranded(draft, plan, earlier_names(reused=True)):
                break
            plan = draft.finish(title)
        # A file that stands where a folder has to be made is later work too.
        made_way = (step for step in plan.steps if is_folder(step.wanted) and step.expected)
        remains.overridden += [s.path for s in made_way if not is_folder(draft.current(s.path))]
        warnings = (*plan.warnings, *remains.warnings(plan))
        return plan._replace(undoes=tuple(undone), warnings=warnings)

    return drafted(tracker, present, make, force=force)._replace(
        is_redo=all(s.cause is Cause.RESTORE and not s.is_redo for s in snapshots)
    )


def _meant_though_ignored(draft: Draft, wholes: Sequence[JoinedCall]) -> Iterator[bytes]:
    """What one call named or deleted goes back whole, with what the others did to it."""
    for whole in wholes if len(wholes) > 1 else ():
        named = set(call.named if (call := whole.parts[0].call) else ())
        for change in whole.changes:
            is_file = any(side and side.is_content for side in (change.before, change.after))
            if change.ignored and is_file and is_meant(draft.trees, whole, change, named):
                yield database_name(change.path)
