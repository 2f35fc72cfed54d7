"""The durable state, as one more commit on the remote's `main`.

There is no local clone. A commit is built in memory once the scan has passed, so nothing that the
scan stopped can be sent later by accident.
"""

from __future__ import annotations

import hashlib
import json
import shlex
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from agent_time_machine.store import paths, sealing, vault
from agent_time_machine.store.brain import layout
from agent_time_machine.store.brain.brain import Brain
from agent_time_machine.store.brain.collecting import NOT_SEEN, Collected, collect
from agent_time_machine.store.brain.profiles import Profile
from agent_time_machine.store.errors import BadInput, RemoteFailed
from agent_time_machine.store.objects.database import BLOB, object_id
from agent_time_machine.store.paths import path_text, stored
from agent_time_machine.store.plans.draft import some_names
from agent_time_machine.store.remote import commits
from agent_time_machine.store.remote.commits import EXECUTABLE, PLAIN, File, Files
from agent_time_machine.store.remote.memory import Sent
from agent_time_machine.store.remote.packs import Parcel
from agent_time_machine.store.remote.remotes import Remote
from agent_time_machine.store.remote.scan import Scan, refusal

_NAMED_IN_MESSAGE = 50


class Outcome(NamedTuple):
    sent: Sent
    # Each path as the remote spells it: added, modified or deleted.
    changes: dict[bytes, str]
    pushed: bool
    collected: Collected
    # What it follows on from.
    base: Sent | None


class Wanted(NamedTuple):
    """What the branch should hold."""

    files: Files
    parcels: list[Parcel]
    # For a file whose id does not tell whether it has really changed.
    marks: dict[str, str]
    changes: dict[bytes, str]


def back_up(brain: Brain) -> Outcome:
    with brain.running(brain.files):
        collected, remote = collect(brain), brain.remote()
        branch, base = _base(brain, remote)
        if not collected.files and (base is None or layout.brain_part(base.files)):
            raise BadInput(
                f"{brain.root} holds nothing to back up, so the remote was left as it is.",
                hint="If its files were lost, `tm brain restore` brings them back.",
            )
        wanted = compare(brain, collected, base)
        if base is not None and not wanted.changes:
            brain.files.keep(base)
            return Outcome(base, {}, False, collected, base)
        _scan(brain, remote, collected)
        _refuse_forbidden(brain, wanted.files, "Nothing was sent")
        built = commits.build(wanted.files, base.commit if base else b"", _message(brain, wanted))
        sent = Sent(branch, built[-1].oid, time.time(), wanted.files, wanted.marks)
        brain.files.send(remote, sent, base, [*wanted.parcels, *built])
        with remote.fetch(sent.commit, large=False) as objects:
            _refuse_forbidden(brain, commits.files_in(objects, sent.commit), "Remove it there")
        return Outcome(sent, wanted.changes, True, collected, base)


def compare(brain: Brain, collected: Collected, base: Sent | None) -> Wanted:
    profile, recipients = brain.profile, brain.policy.recipients
    old, old_marks = (base.files, base.notes) if base else ({}, {})
    unseen = {path for path, reason in collected.left_out.items() if reason in NOT_SEEN}
    files = {
        path: file
        for path, file in old.items()
        if layout.is_furniture(path) or paths.within(path.removesuffix(layout.SEALED), unseen)
    }
    about = Parcel.of(BLOB, layout.about(profile))
    files[layout.ABOUT] = File(PLAIN, about.oid)
    parcels, marks, quiet = [about], {}, set()
    there = {file.oid for file in old.values()}
    for path, (data, executable) in collected.files.items():
        sealed = stored(path) in profile.sealed
        mark = vault.mark_of(data, recipients) if sealed else _calm_digest(profile, path, data)
        path += layout.SEALED if sealed else b""
        if mark:
            marks[stored(path)] = mark
            if path in old and old_marks.get(stored(path)) == mark:
                quiet.add(path)
        if sealed and path in quiet:
            files[path] = old[path]
            continue
        data = sealing.seal(data, recipients) if sealed else data
        files[path] = File(EXECUTABLE if executable else PLAIN, object_id(BLOB, data))
        if files[path].oid not in there:
            parcels.append(Parcel.of(BLOB, data))
    changes = {
        path: "added" if path not in old else "modified" if path in files else "deleted"
        for path in sorted(layout.brain_part(old | files))
        if old.get(path) != files.get(path) and path not in quiet
    }
    return Wanted(files, parcels, marks, changes)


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


def our_base(brain: Brain, branch: str, commit: bytes, files: Files) -> Sent | None:
    """The branch as something to build on: only if no brain file there is news to us."""
    theirs = layout.brain_part(files)
    for known in brain.files.candidates():
        if layout.brain_part(known.files) == theirs:
            return known._replace(branch=branch, commit=commit, files=files)
    return None if theirs else Sent(branch, commit, time.time(), files, {})


def _base(brain: Brain, remote: Remote) -> tuple[str, Sent | None]:
    branches = remote.branches()
    if (standing := brain.files.standing(branches)) is not None:
        _refuse_forbidden(brain, standing.files, "Remove it there")
        return standing.branch, standing
    branch, files = find_main(remote, branches, brain.profile)
    if files is None:
        return branch, None
    _refuse_forbidden(brain, files, "Remove it there, or use a repository of its own")
    if (base := our_base(brain, branch, branches[branch], files)) is None:
        raise RemoteFailed(
            f"{branch} on {remote.address} has diverged: it holds changes that did not come from "
            "here. Nothing was sent.",
            hint=f"Take them in with `{brain.command('restore')} {shlex.quote(remote.address)}`, "
            "then back up again. If another machine writes there, give each its own repository.",
        )
    return branch, base


def _scan(brain: Brain, remote: Remote, collected: Collected) -> None:
    scan = Scan(brain.home, remote.token)
    findings = scan.names(collected.files)
    for path, content in collected.files.items():
        if stored(path) not in brain.profile.sealed:
            findings += scan.file(path, content.data)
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


def _calm_digest(profile: Profile, path: bytes, data: bytes) -> str:
    """Of a JSON file, without the fields that change by themselves."""
    restless = dict(profile.restless).get(stored(path))
    if restless is None:
        return ""

    def calm(fields: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in fields.items() if name not in restless}

    try:
        return hashlib.sha256(json.dumps(json.loads(data, object_hook=calm)).encode()).hexdigest()
    except (ValueError, RecursionError):
        return ""


def _message(brain: Brain, wanted: Wanted) -> str:
    count = len(wanted.changes)
    lines = [f"{change} {path_text(path)}" for path, change in wanted.changes.items()]
    body = "\n".join(lines[:_NAMED_IN_MESSAGE])
    return f"{brain.profile.agent}: {count} file{'s' * (count != 1)} changed\n\n{body}"
