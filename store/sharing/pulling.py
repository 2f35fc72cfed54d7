"""A remote's timeline as a separate, read-only one here. Nothing that arrives is trusted.

No tree or commit is stored as it came: states pass through `StateFilter` and records through
`_validated`, and both are encoded again. Objects are synced first, then refs. A snapshot exists
once the ledger has its row.
"""

import contextlib
import re
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.registry import Registration
from agent_time_machine.store.model.errors import Damaged, writing_in
from agent_time_machine.store.model.ids import ID_PREFIX
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.model.timeline import Call, Label, Position, Snapshot, Verdict
from agent_time_machine.store.objects.commits import read_commit, write_commit
from agent_time_machine.store.platform import durable
from agent_time_machine.store.recording.tracker import Tracker
from agent_time_machine.store.remote import commits
from agent_time_machine.store.remote.packs import FetchedObjects
from agent_time_machine.store.remote.remotes import Remote, slug
from agent_time_machine.store.sharing import BRANCHES
from agent_time_machine.store.sharing.state_filter import filter_into
from agent_time_machine.store.upkeep.rebuilding import index_commits
from agent_time_machine.store.upkeep.sweeping import erase_workspace
from agent_time_machine.store.workspace import Workspace, prepare_folder

PULLED = "pulled"
_LOCK_TIMEOUT_SECONDS = 120
_LONGEST_TEXT = 20_000
_SURROGATE = re.compile("[\ud800-\udfff]")


class Pulled(NamedTuple):
    registration: Registration
    added: int
    latest: Snapshot | None


def pull(
    home: Home, remote: Remote, branch: str, tip: bytes, progress: Progress | None = None
) -> Pulled:
    registration = _register(home, f"{remote.address} {branch}", branch.removeprefix(BRANCHES))
    with contextlib.closing(Tracker(Workspace(home, registration))) as tracker:
        workspace = tracker.workspace
        try:
            count = _update(tracker, remote, tip, progress)
        except Damaged as error:
            raise Damaged(
                f"{branch} on {remote.address} is damaged, or is not a timeline.",
                hint="Push it again from the machine that has it.",
            ) from error
        finally:
            if not workspace.snapshots.count():
                with contextlib.suppress(OSError):
                    workspace.root.rmdir()
                erase_workspace(workspace)
        return Pulled(registration, count, workspace.snapshots.latest())


def _update(tracker: Tracker, remote: Remote, tip: bytes, progress: Progress | None) -> int:
    facts = tracker.workspace.facts
    last = bytes.fromhex(facts.get(PULLED) or "")

    def fetch(have: bytes) -> int:
        with remote.fetch(tip, history=True, have=have) as objects:
            arrived = _snapshots(objects, tip, last)
            with tracker.locked(_LOCK_TIMEOUT_SECONDS):
                count = _import_snapshots(tracker, objects, arrived, progress)
                facts.put(PULLED, tip.hex())
        return count

    if tip == last:
        return 0
    if last:
        with contextlib.suppress(Damaged):  # What we had may have been pruned here since.
            return fetch(last)
    return fetch(b"")


def _import_snapshots(
    tracker: Tracker, objects: FetchedObjects, arrived: list[Snapshot], progress: Progress | None
) -> int:
    workspace, writer = tracker.workspace, tracker.writer

    def read(oid: bytes) -> bytes:
        try:
            return objects.read(oid)
        except Damaged:
            return workspace.objects.read(oid)

    state_filter, new = filter_into(writer, read), {}
    for done, snapshot in enumerate(arrived):
        if (known := workspace.snapshots.get(snapshot.id)) is not None:
            writer.requeue(known._replace(labels=snapshot.labels))
            continue
        before, after = state_filter.state(snapshot.before), state_filter.state(snapshot.after)
        new[snapshot.id] = write_commit(snapshot._replace(before=before, after=after), writer.add)
        if progress is not None:
            progress("checking snapshots", done, len(arrived))
    writer.commit()
    tracker.rest()
    workspace.objects.refs.pack(new)
    index_commits(workspace.sql, workspace.objects, new, progress)
    return len(new)


def _snapshots(objects: FetchedObjects, tip: bytes, last: bytes) -> list[Snapshot]:
    """Oldest first. Of two commits for one snapshot, the newer counts."""
    found: dict[str, Snapshot] = {}
    for commit in _snapshot_commits(objects, tip, last):
        snapshot = read_commit(commit, objects.read)
        try:
            found.setdefault(snapshot.id, _validated(snapshot))
        except (TypeError, ValueError) as error:
            raise Damaged(f"Commit {commit.hex()} does not describe a snapshot.") from error
    if not found:
        raise Damaged("The branch holds no snapshot.")
    return [*found.values()][::-1]


def _snapshot_commits(objects: FetchedObjects, commit: bytes, last: bytes) -> Iterator[bytes]:
    while commit and commit != last:
        parsed = commits.parse(objects, commit)
        if not parsed.message.startswith(b"before "):
            yield commit
        commit = parsed.parent


def _validated(snapshot: Snapshot) -> Snapshot:
    """A copy with each field's type and range checked. Raises `TypeError` or `ValueError`."""
    call, (branch, head, _) = snapshot.call, snapshot.position
    if call is not None:
        status = call.exit_status
        call = Call(
            *(_text(call.id), _text(call.agent), _text(call.session), _text(call.turn)),
            *(_text(call.prompt), _text(call.tool), call.effect, _text(call.command)),
            *(
                call.cwd,
                call.named,
                None if status is None else _int_between(status, -(2**31), 2**32),
            ),
            partial=bool(call.partial),
            verdict=None if call.verdict is None else Verdict(call.verdict),
            is_check=bool(call.is_check),
            bounded=bool(call.bounded),
            shell=call.shell,
            not_covered=tuple(map(_text, call.not_covered)),
            elsewhere=tuple(map(_text, call.elsewhere)),
        )
    if not 0 <= snapshot.time < 2**33 or {len(snapshot.before), len(snapshot.after)} != {20}:
        raise ValueError
    return Snapshot(
        _id(snapshot.id),
        _int_between(snapshot.seq, 1, 2**40),
        min(snapshot.time, time.time()),
        snapshot.cause,
        snapshot.before,
        snapshot.after,
        call,
        # A remote cannot pin anything against this machine's quota.
        labels=tuple(
            Label(name, False) for name in {_text(one.name): 0 for one in snapshot.labels}
        ),
        position=Position(_text(branch), _text(head)),
        git_move=_text(snapshot.git_move),
        uncertain=bool(snapshot.uncertain),
        ignored_only=bool(snapshot.ignored_only),
        title=_text(snapshot.title),
        undoes=tuple(dict.fromkeys(map(_id, snapshot.undoes))),
        interrupted=bool(snapshot.interrupted),
        is_redo=snapshot.is_redo,
        marker=snapshot.marker,
    )


def _text(value: Any) -> str:
    return _SURROGATE.sub("\ufffd", value)[:_LONGEST_TEXT]


def _id(value: Any) -> str:
    if not ID_PREFIX.fullmatch(value) or len(value) != 8:
        raise ValueError
    return str(value)


def _int_between(value: Any, low: int, high: int) -> int:
    if type(value) is not int or not low <= value <= high:
        raise ValueError
    return value


def _register(home: Home, origin: str, name: str) -> Registration:
    """A pulled timeline's path is an empty folder in the home, so that `tm -C` can name it."""
    home.config()
    home.create()
    with writing_in(home.path):
        registration = home.registry.register_pulled(
            origin, home.path / PULLED / slug(name, 40), prepare_folder
        )
        durable.make_folder(home.path / PULLED)
        durable.make_folder(home.path / PULLED / registration.path.rpartition("/")[2])
    return registration
