"""Which build folders a look opens, as `scanning.rescue` describes, and for how long.

They are open in the two states of a call that destroys something in them, and of a plan that writes
in them. No other state has them open.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from agent_time_machine.store.model import paths
from agent_time_machine.store.model.entries import Entry, Reason, is_gap
from agent_time_machine.store.model.timeline import Snapshot
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.scanning.rescue import Rescue, closed_folders, is_open


class Threat(NamedTuple):
    # What is about to be destroyed, with all that is under it.
    doomed: Sequence[bytes] = ()
    # Single paths that a plan writes.
    touched: Sequence[bytes] = ()
    # A call that opened folders is still running, or has just ended.
    is_running: bool = False
    has_ended: bool = False
    # What the call that has ended names. It may have moved a build folder there.
    named: Sequence[bytes] = ()


def with_build_folders(
    tracker: Tracker,
    recorded: Entry | None,
    seen: Entry | None,
    threat: Threat,
    stop: Callable[[], bool] | None,
) -> tuple[Entry | None, list[bytes]]:
    """The root that a scan saw, with these folders opened, and their paths."""
    trees, rules = tracker.trees, tracker.rules
    doomed = {*threat.doomed, *threat.named}
    opened: dict[bytes, Entry] = {}
    folders = closed_folders(rules, trees, seen, [*doomed, *threat.touched])
    for path, before, after in trees.diff(recorded, seen) if threat.is_running else ():
        was_closed = after is not None and after.reason is Reason.REGENERABLE
        if before and was_closed and is_open(path, before) and not paths.within(path, opened):
            opened[path] = before
            if threat.has_ended or path in folders:
                doomed |= _rescued(tracker, path, before)
    folders = [*dict.fromkeys([*folders, *(opened if threat.has_ended else ())])]
    if folders:
        rescue = Rescue(rules, trees, tracker.writer.batch, recorded, stop)
        opened |= rescue.open(seen, folders, doomed, threat.touched, again=threat.has_ended)
    for path, entry in opened.items():
        seen = _put(tracker, seen, paths.parts(path), entry)
    return seen, [*opened]


def _rescued(tracker: Tracker, path: bytes, folder: Entry) -> set[bytes]:
    """What was doomed in an open folder. All that was not is a plain gap."""
    children = tracker.trees.children(folder)
    is_plain = [one is not None and one.reason is Reason.REGENERABLE for one in children.values()]
    if not any(is_plain):
        return {path}
    return {paths.join(path, n) for n, plain in zip(children, is_plain, strict=True) if not plain}


def _put(tracker: Tracker, folder: Entry | None, names: Sequence[bytes], entry: Entry) -> Entry:
    if not names:
        return entry
    assert folder is not None
    children = dict(tracker.trees.children(folder))
    children[names[0]] = _put(tracker, children.get(names[0]), names[1:], entry)
    add = tracker.writer.add
    return tracker.trees.folder(children, folder.mode, folder.area, folder.reason, add)


def hidden_changes(
    tracker: Tracker, present: Entry | None, done: Sequence[Snapshot]
) -> list[bytes]:
    """What these snapshots changed in build folders that are closed today."""
    trees, hidden = tracker.trees, []
    for one in done:
        if one.plan or (one.call and one.call.rescued):
            for path, before, after in trees.diff(trees.root(one.before), trees.root(one.after)):
                now = trees.lookup(present, path)
                if now and now.reason is Reason.REGENERABLE and not is_gap(before or after):
                    hidden.append(path)
    return hidden
