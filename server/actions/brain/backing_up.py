"""Backing up the files and the sessions. Neither prompts: the policy decides what goes where."""

from collections.abc import Mapping
from typing import Any, cast

from agent_time_machine.resources.backups import (
    BackupResult,
    BackupsResult,
    FileChange,
    LeftOut,
    Pushed,
    SessionsResult,
)
from agent_time_machine.resources.escaping import path_text, valid_text
from agent_time_machine.resources.messages import error_text
from agent_time_machine.resources.readers import Command, Reader
from agent_time_machine.server.actions import recording
from agent_time_machine.server.actions.brain.this_machine import places
from agent_time_machine.server.actions.context import Context
from agent_time_machine.store.brain import ancestry, layout
from agent_time_machine.store.brain.backup import back_up
from agent_time_machine.store.brain.brain import Brain, configured
from agent_time_machine.store.home.notices import Topic
from agent_time_machine.store.model.errors import BadInput, RemoteFailed, TimeMachineError
from agent_time_machine.store.model.kinds import Hint, Warn
from agent_time_machine.store.model.messages import Text
from agent_time_machine.store.model.paths import some_names
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.remote.push_journal import BranchState


def backup(ctx: Context, brain: Brain) -> BackupResult:
    warnings = record_locally(ctx, brain) if brain.has_policy else []
    with brain.running(brain.files):
        sent, changes, pushed, left_out, base, diverged = back_up(brain, places(brain))
        source = *brain.address, brain.policy.remote
        gone = [*changes.values()].count("deleted")
        if base is not None and gone * 2 > len(ancestry.bases(base)):
            loss = Warn.BACKUP_MOSTLY_GONE(*source, base.commit.hex())
            brain.report_loss(Topic.FILES_LOST, loss)
            warnings.append(ctx.worded(loss))
        if diverged:
            raise RemoteFailed(
                f"Changed both here and on {brain.policy.remote}, so diverged and not sent: "
                f"{some_names(diverged)}. All else is backed up.",
                hint=Hint.MERGE_BACKUP(*source, " ".join(warnings)),
            )
    warnings += map(ctx.worded, incoming_warnings(brain, sent))
    return {
        **_pushed(brain, sent, pushed, left_out, warnings),
        "file_count": len(layout.brain_part(sent.files)),
        "changes": change_results(changes),
        "change_count": len(changes),
    }


def command_line(brain: Brain, verb: str, *words: str) -> str:
    """A `tm brain` command with the options that select this brain from any folder."""
    agent, folder = brain.address
    place = ["--dir", folder] if folder else []
    return Command("brain", verb, "--agent", agent, *place, *words).line(Reader.TERMINAL)


def incoming_warnings(brain: Brain, sent: BranchState) -> list[Text]:
    if not (news := ancestry.not_taken_in(brain, sent)):
        return []
    return [Warn.BACKUP_CHANGED_ELSEWHERE(*brain.address, brain.policy.remote, some_names(news))]


def backup_all(ctx: Context) -> BackupsResult:
    """Back up every brain that is set up. If one fails, the others still run."""
    brains = configured(ctx.home)
    if not brains:
        raise BadInput(
            "No backup is set up.",
            hint=Hint.SET_UP_ANY_BACKUP(),
        )
    done, failures = [], []
    for brain in brains:
        try:
            done.append(backup(ctx, brain))
        except TimeMachineError as error:
            failures.append((brain, error))
    if not failures:
        return {"backups": done}
    first = failures[0][1]
    if len(brains) > 1:
        first.message = " ".join(f"{one.root}: {error.message}" for one, error in failures)
        first.message += "".join(f" {one['dir']} was backed up." for one in done)
    raise first


def sessions(brain: Brain, progress: Progress | None = None) -> SessionsResult:
    from agent_time_machine.store.brain.sessions import archive

    sent, pushed, warnings, left_out = archive(brain, progress)
    return {**_pushed(brain, sent, pushed, left_out, warnings), "manifest": sent.notes["manifest"]}


def record_locally(ctx: Context, brain: Brain) -> list[str]:
    """Trouble with the local history must not stop the backup, so it becomes a warning."""
    if not brain.root.is_dir():
        return []
    try:
        brain.declare()
        there = ctx.of(brain.root)
        if not there.recorded:
            recording.snapshot(there, by_person=False)
        return there.catch_up(flush=False)
    except TimeMachineError as error:
        return [f"The local history is behind. {error_text(error, ctx.reader)}"]


def change_results(changes: Mapping[bytes, str]) -> list[FileChange]:
    return [{"path": path_text(path), "change": cast(Any, how)} for path, how in changes.items()]


def left_out_results(left_out: Mapping[bytes, str]) -> list[LeftOut]:
    return [{"path": path_text(path), "reason": why} for path, why in sorted(left_out.items())]


def _pushed(
    brain: Brain,
    sent: BranchState,
    pushed: bool,
    left_out: Mapping[bytes, str],
    warnings: list[str],
) -> Pushed:
    return {
        "agent": brain.profile.agent,
        "dir": valid_text(str(brain.root)),
        "remote": brain.policy.remote,
        "branch": sent.branch,
        "commit": sent.commit.hex(),
        "pushed": pushed,
        "left_out": left_out_results(left_out),
        "left_out_count": len(left_out),
        "warnings": warnings,
    }
