"""Whether work that is undone in the files lives on in a commit, or in the index."""

from collections.abc import Iterator, Sequence
from itertools import islice

from agent_time_machine.store.git.index import Staged
from agent_time_machine.store.model.entries import Area, Change, Entry, is_chunked
from agent_time_machine.store.model.kinds import Warn
from agent_time_machine.store.model.messages import Message
from agent_time_machine.store.model.paths import some_names
from agent_time_machine.store.plans.git.planning import GitPlan
from agent_time_machine.store.repositories.state import GitState
from agent_time_machine.store.text.merge import merge

_MOST_FILES_COMPARED = 200


def still_in_git(git: GitPlan, start: GitState, changes: Sequence[Change]) -> Iterator[Message]:
    """`changes` are the work's, and `start` is git's state before it."""
    for place, now in git.wanted.dirs.items():
        if now.checkout is None or place not in start.dirs:
            continue
        then, head = (git.states.head_commit(one, place) for one in (start, git.wanted))
        staged = git.states.changed_entries(start.dirs[place], now)
        objects, below = git.of(now), now.checkout + b"/" * bool(now.checkout)
        committed, only_staged = [], []
        own = (one for one in changes if one.path.startswith(below) and not one.ignored)
        for change in islice(own, _MOST_FILES_COMPARED) if staged or then != head else ():
            path = change.path[len(below) :]
            old, new = (objects.entry(commit, path) if commit else None for commit in (then, head))
            if old != new and _holds(git, change, new and objects.blob(new[1])):
                committed.append(change.path)
            elif path in staged:
                blobs = [objects.blob(Staged.parse(record).oid) for record in staged[path][1]]
                only_staged += [change.path] * _holds(git, change, next(iter(blobs), None))
        if committed and head:
            yield Warn.ALREADY_COMMITTED(some_names(committed), head.decode())
        if only_staged:
            yield Warn.STILL_STAGED(some_names(only_staged))


def _holds(git: GitPlan, change: Change, in_git: bytes | None) -> bool:
    _, before, after = change
    if before is None or after is None or in_git is None:
        return (after is None) == (in_git is None)
    if not (_is_plain(before) and _is_plain(after)):
        return True
    old, new = git.states.read(before.oid), git.states.read(after.oid)
    # Git may store a file with other line ends than it has on disk.
    old, new, in_git = (text.replace(b"\r\n", b"\n") for text in (old, new, in_git))
    return merge(new, in_git, old) not in (None, in_git)


def _is_plain(entry: Entry) -> bool:
    return entry.is_content and entry.area is Area.FILES and not is_chunked(entry.oid)
