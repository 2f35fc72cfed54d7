"""`status` reads the local journals, and `verify` downloads the backup to check it."""

import time
from pathlib import Path

from agent_time_machine.resources.backups import BrainStatus, Saved, VerifyResult
from agent_time_machine.resources.escaping import path_text, valid_text
from agent_time_machine.resources.messages import worded
from agent_time_machine.resources.notices import notice_text
from agent_time_machine.resources.wording import ago, iso
from agent_time_machine.server.actions.brain.backing_up import (
    change_results,
    incoming_warnings,
    left_out_results,
)
from agent_time_machine.server.actions.brain.this_machine import places
from agent_time_machine.server.runtime.environment import real_path
from agent_time_machine.store.brain import backup, layout
from agent_time_machine.store.brain.brain import Brain
from agent_time_machine.store.brain.collecting import Collected, collect
from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.model.kinds import Warn
from agent_time_machine.store.remote.push_journal import PushJournal
from agent_time_machine.store.scanning.fingerprints import Fingerprints

# A daily job may miss one run.
STALE_SECONDS = 2 * 86400


def status(brain: Brain) -> BrainStatus:
    """Asks no remote."""
    policy, warnings, stale = brain.policy, [*map(notice_text, brain.losses())], False
    saved = {"backup": _saved(brain, brain.files), "sessions": _saved(brain, brain.sessions)}
    parts = [("backup", "files", brain.files)]
    if brain.profile.has_conversations:
        parts.append(("sessions", "sessions", brain.sessions))
    for verb, what, journal in parts:
        if failure := journal.get("failure"):
            when = ago(iso(failure["time"]))
            warnings.append(f"The last backup of the {what} failed {when}: {failure['message']}")
        if (last := saved[verb]) is None or time.time() - journal.get("checked") > STALE_SECONDS:
            stale = True
            how = f"were last backed up {ago(last['checked'])}" if last else "are not backed up"
            warnings.append(worded(Warn.BACKUP_NEEDED(*brain.address, verb, f"The {what} {how}.")))
    if brain.root.is_dir():
        collected = collect(brain)
    else:
        collected = Collected({}, {}, 0, frozenset(), Fingerprints(brain.folder))
        warnings.append(f"{brain.root} no longer exists. `tm brain restore` brings it back.")
    base, archive = brain.files.last if saved["backup"] else None, brain.sessions.last
    warnings += map(worded, incoming_warnings(brain, base)) if base else []
    wanted = backup.compare(brain, collected, base, places(brain))
    return {
        "agent": brain.profile.agent,
        "dir": valid_text(str(brain.root)),
        "remote": policy.remote,
        "recipients": policy.recipients,
        "backup": saved["backup"],
        "sessions": saved["sessions"],
        "manifest": archive.notes["manifest"] if archive and saved["sessions"] else {},
        "files": [*map(path_text, collected.files)],
        "changes": change_results(wanted.changes | dict.fromkeys(wanted.diverged, "modified")),
        "left_out": left_out_results(wanted.left_out),
        "stock_skill_count": collected.stock_skills,
        "stale": stale,
        "warnings": warnings,
    }


def verify(brain: Brain, identity: str | None = None) -> VerifyResult:
    from agent_time_machine.store.brain import verifying

    key, own = None, brain.policy.identity
    if identity is not None:
        key = Key.load(real_path(identity))
    elif own is not None and Path(own).exists():
        key = Key.load(Path(own))
    problems, known = [*map(worded, verifying.problems(brain, key))], status(brain)
    if key is None:
        known["warnings"].append("Nothing was decrypted. To try a key, add --identity FILE.")
    return {**known, "ok": not problems, "decrypted": key is not None, "problems": problems}


def _saved(brain: Brain, journal: PushJournal) -> Saved | None:
    sent = journal.last
    if sent is None or journal.get("remote") != brain.policy.remote:
        return None
    return {
        "branch": sent.branch,
        "commit": sent.commit.hex(),
        "time": iso(sent.time),
        "checked": iso(journal.get("checked")),
        "file_count": len(layout.brain_part(sent.files).keys() - {layout.MANIFEST}),
    }
