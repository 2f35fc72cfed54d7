"""Backing up an agent's files as one more commit on the remote's `main`.

There is no local clone. A commit is built in memory once the scan has passed, so nothing that the
scan stopped can be sent later by accident.

A backup sends only what changed here, on top of whatever other machines have sent. It never writes
in the agent's home, so a file that changed on both sides waits for a restore to merge it.
"""

import json
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from agent_time_machine.store.brain import ancestry, layout, undone_restores
from agent_time_machine.store.brain.brain import Brain
from agent_time_machine.store.brain.collecting import Collected, Content, collect, deleted
from agent_time_machine.store.brain.merging import lasting, stable_digest
from agent_time_machine.store.brain.translation import ABOUT_NOTE, Places, Translation
from agent_time_machine.store.home import sealing, vault
from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.errors import BadInput, RemoteFailed
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.model.paths import decode_path, path_text, some_names
from agent_time_machine.store.objects.database import BLOB, object_id
from agent_time_machine.store.remote import commits
from agent_time_machine.store.remote.commits import EXECUTABLE, PLAIN, File, Files
from agent_time_machine.store.remote.packs import OutgoingObject
from agent_time_machine.store.remote.push_journal import BranchState
from agent_time_machine.store.remote.remotes import Remote
from agent_time_machine.store.remote.scan import Finding, SecretScan, refusal

_NAMED_IN_MESSAGE = 50
# Daily jobs start at the same minute on every machine, and only one push can win.
_ATTEMPTS = 3
_MOVED = "of a project that has moved"


class Outcome(NamedTuple):
    sent: BranchState
    # For each path on the remote: added, modified or deleted.
    changes: dict[bytes, str]
    pushed: bool
    left_out: dict[bytes, str]
    # The branch before this backup.
    base: BranchState | None
    # Changed both here and on the remote, and so not sent.
    diverged: list[bytes]


class NextCommit(NamedTuple):
    """What the branch should hold after the backup."""

    files: Files
    outgoing: list[OutgoingObject]
    # Digests of the files that cannot be compared by blob id: see `ancestry`.
    marks: dict[str, Any]
    changes: dict[bytes, str]
    bases: Files
    diverged: list[bytes]
    left_out: dict[bytes, str]


def back_up(brain: Brain, places: Places) -> Outcome:
    """The caller holds the lock, with `Brain.running`."""
    collected, remote, attempts = collect(brain), brain.remote(), _ATTEMPTS
    while True:
        branch, base = _tip(brain, remote)
        if not collected.files and (base is None or layout.brain_part(base.files)):
            raise BadInput(
                f"{brain.root} holds nothing to back up, so the remote was left as it is.",
                hint=Hint.RESTORE_LOST_FILES(),
            )
        wanted, parent = compare(brain, collected, base, places), base.commit if base else b""
        if base is not None and not wanted.changes:
            brain.files.keep(sent := base._replace(notes=wanted.marks, bases=wanted.bases))
            return Outcome(sent, {}, False, wanted.left_out, base, wanted.diverged)
        _scan(brain, remote, collected)
        _refuse_forbidden(brain, wanted.files, "Nothing was sent")
        built = commits.build(wanted.files, parent, _message(brain, wanted))
        sent = BranchState(
            branch, built[-1].oid, time.time(), wanted.files, wanted.marks, wanted.bases
        )
        try:
            brain.files.send(remote, sent, base, [*wanted.outgoing, *built])
        except RemoteFailed:
            attempts -= 1
            if attempts and remote.branches().get(branch, b"") not in (parent, sent.commit):
                continue
            raise
        with remote.fetch(sent.commit, large=False) as objects:
            _refuse_forbidden(brain, commits.files_in(objects, sent.commit), "Remove it there")
        return Outcome(sent, wanted.changes, True, wanted.left_out, base, wanted.diverged)


def compare(
    brain: Brain, collected: Collected, tip: BranchState | None, places: Places
) -> NextCommit:
    """The remote's files, with each change made here to a file that has not changed there."""
    profile, recipients = brain.profile, brain.policy.recipients
    tip = tip and undone_restores.with_old_bases(brain, tip)
    old, bases, marks = (tip.files, ancestry.bases(tip), dict(tip.notes)) if tip else ({}, {}, {})
    translation, left_out = Translation(brain, places, tip), collected.all_left_out()
    translation.follow(old, bases, None)
    files, outgoing, there = dict(old), [], {file.oid for file in old.values()}
    changes: dict[bytes, str] = {}
    diverged: list[bytes] = []
    volatile_only: dict[bytes, Content] = {}

    def put(name: bytes, content: Content) -> None:
        files[name] = bases[name] = _file(content)
        if files[name].oid not in there:
            outgoing.append(OutgoingObject.of(BLOB, content.data))

    names = {translation.path_of(name) or name: name for name in bases}
    for name in map(names.__getitem__, deleted(brain, collected, names)):
        # A file that another machine has edited since is not deleted.
        if old.get(name) in (None, bases[name]):
            del bases[name]
            marks.pop(decode_path(name), None)
            if files.pop(name, None):
                changes[name] = "deleted"
    folders = {folder for name in files for folder in paths.parents(name)}
    for path, content in collected.files.items():
        if (found := translation.name_of(path)) is None:
            left_out[b"/".join(paths.parts(path)[:2])] = _MOVED
            continue
        name, sealed = found, profile.is_encrypted(path)
        theirs, base, noted = old.get(name), bases.get(name), marks.get(decode_path(name), "")
        if sealed:
            mark = vault.mark_of(data := lasting(profile, path, content.data), recipients)
            edited = not noted or vault.mark_like(data, noted) != noted
            edited |= base is not None and base.mode != _file(content).mode
        else:
            mark = stable_digest(profile, path, content.data)
            edited = _file(content) != base and not (mark and mark == noted)
        if not sealed and _file(content) == theirs:
            bases[name] = theirs
        elif theirs != base or name in folders or not files.keys().isdisjoint(paths.parents(name)):
            diverged += [path] * edited
            continue
        elif not edited and mark == noted:
            volatile_only |= {} if sealed else {name: content}
        else:
            data = translation.outward(path, content.data)
            put(name, content._replace(data=sealing.seal(data, recipients) if sealed else data))
            changes[name] = "modified" if theirs else "added"
        marks.pop(decode_path(name), None)
        marks |= {decode_path(name): mark} if mark else {}
    if changes:  # A job's last run time is sent only along with a real change.
        for name, content in volatile_only.items():
            put(name, content)
    if changes or tip is None:
        marks[ABOUT_NOTE] = translation.about(layout.brain_part(files))
        about = OutgoingObject.of(BLOB, json.dumps(marks[ABOUT_NOTE]).encode() + b"\n")
        files[layout.ABOUT] = File(PLAIN, about.oid)
        outgoing.append(about)
    marks |= translation.notes()
    return NextCommit(
        files, outgoing, marks, dict(sorted(changes.items())), bases, sorted(diverged), left_out
    )


def find_main(
    remote: Remote, branches: Mapping[str, bytes], profile: Profile
) -> tuple[str, Files | None]:
    """This agent's branch, and what it holds if it exists."""
    second = layout.second_main(profile)
    branch = second if second in branches else layout.MAIN
    if branch not in branches:
        return branch, None
    with remote.fetch(branches[branch], large=False) as objects:
        files = commits.files_in(objects, branches[branch])
        if branch == layout.MAIN and layout.agent_of(objects, files) not in ("", profile.agent):
            return second, None
    return branch, files


def _file(content: Content) -> File:
    return File(EXECUTABLE if content.executable else PLAIN, object_id(BLOB, content.data))


def _tip(brain: Brain, remote: Remote) -> tuple[str, BranchState | None]:
    branches = remote.branches()
    if (ours := brain.files.find_on_remote(branches)) is not None:
        _refuse_forbidden(brain, ours.files, "Remove it there")
        return ours.branch, ours
    branch, files = find_main(remote, branches, brain.profile)
    if files is None:
        return branch, None
    _refuse_forbidden(brain, files, "Remove it there, or use a repository of its own")
    with remote.fetch(branches[branch], history=True) as objects:
        return branch, ancestry.read_tip(brain, objects, branch, branches[branch])


def _scan(brain: Brain, remote: Remote, collected: Collected) -> None:
    scan = SecretScan(brain.home, remote.token)
    findings = scan.names(collected.files)
    for path, content in collected.files.items():
        if not brain.profile.is_encrypted(path):
            findings += scan.file(path, content.data) or [
                Finding(scan.shown(path), line, "a secret from a credential file")
                for line in collected.credentials.lines_with_secrets(content.data)
            ]
    if findings:
        raise refusal(
            findings,
            f"In {brain.root}, put a variable's name or a placeholder in place of each value, keep "
            "the value with the other credentials, and back up again. Nothing skips the scan.",
        )


def _refuse_forbidden(brain: Brain, files: Files, advice: str) -> None:
    if found := layout.forbidden(brain.profile, files):
        raise RemoteFailed(
            f"The branch on {brain.policy.remote} tracks what a backup must not: "
            f"{some_names(found)}.",
            hint=f"{advice}. If it is a credential, revoke it.",
        )


def _message(brain: Brain, wanted: NextCommit) -> str:
    count = len(wanted.changes)
    lines = [f"{change} {path_text(path)}" for path, change in wanted.changes.items()]
    body = "\n".join(lines[:_NAMED_IN_MESSAGE])
    return f"{brain.profile.agent}: {count} file{'s' * (count != 1)} changed\n\n{body}"
