"""A tool call as the timeline keeps it: redacted, and split among the workspaces that it names."""

import os
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.resources.escaping import valid_text
from agent_time_machine.server.agents.base.events import Event, EventKind, Tool
from agent_time_machine.server.events.routing import Router, real_paths
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.model.ids import new_id
from agent_time_machine.store.model.paths import from_folder
from agent_time_machine.store.model.timeline import Call, Effect, Subagent, Verdict
from agent_time_machine.store.platform import spelling
from agent_time_machine.store.platform.locating import relative
from agent_time_machine.store.recording.jobs import JobKind
from agent_time_machine.store.redaction.blanking import blanked
from agent_time_machine.store.redaction.redacting import head, tail
from agent_time_machine.store.shell.credentials import reads_credential
from agent_time_machine.store.shell.losses import How
from agent_time_machine.store.shell.targets import Targets, find_targets
from agent_time_machine.store.shell.verdicts import judge

_LONGEST_NAME = 200
_LONGEST_PROMPT = 2000
_LONGEST_COMMAND = 2000
_LONGEST_OUTPUT = 16_000
_LONGEST_SEARCHED = 50_000
_MOST_REMARKS = 10
# A file that is overwritten is named, and so saved anyway.
_SPARE_BUILD_FOLDERS = (How.OVERWRITTEN, How.CLEANED_UNTRACKED)
_UNQUOTED = "some of its paths are known only once it runs"


class WorkspaceCall(NamedTuple):
    """One workspace's part in a call."""

    call: Call
    # Folders in which it may remove anything, as `git clean` does. They are saved first, but a
    # change in them is not attributed to the call for that reason alone.
    swept: tuple[bytes, ...] = ()
    # What it removes or moves away, in whole or in part.
    doomed: tuple[bytes, ...] = ()


class DescribedCall(NamedTuple):
    # With no paths yet.
    call: Call
    by_workspace: dict[Path, WorkspaceCall]
    output: str
    targets: Targets
    # What may go on running once the call has returned.
    job: JobKind | None


def name_text(text: str) -> str:
    return valid_text(text[:_LONGEST_NAME])


def prompt_text(text: str) -> str:
    return valid_text(head(text, _LONGEST_PROMPT))


def subagent_of(event: Event) -> Subagent | None:
    if (who := event.subagent) is None:
        return None
    return Subagent(name_text(who.id), valid_text(head(who.name, _LONGEST_NAME)))


def describe(home: Home, router: Router, agent: str, event: Event, tool: Tool) -> DescribedCall:
    assert tool.effect is not None
    cwd = spelling.real_path(os.path.join(event.root, event.cwd))
    targets, effect = Targets(folders=(cwd,)), tool.effect
    if tool.command:
        targets = find_targets(
            tool.command, cwd, str(home.user_home), str(home.path), shell=tool.shell
        )
        if targets.harmless:  # One that only reads names nothing, and so needs no scan.
            effect = Effect.CHECK if targets.checks else Effect.FILES
    typed = [f"{home.user_home}{path[1:]}" if path[:2] == "~/" else path for path in tool.paths]
    typed += [*targets.paths, *_new_folders(targets)]
    named = [real for path in typed for real in real_paths(cwd, path)]
    swept = [real for path in targets.swept for real in real_paths(cwd, path)]
    roots = {path: router.workspace(path) for path in (*named, *swept)}
    named += [one for p in named if (at := roots[p]) for one in router.beside_brain(at, p)]
    roots |= {path: router.workspace(path) for path in named if path not in roots}
    unscanned = (path for path in named if (at := roots[path]) and home.registry.never_scanned(at))
    settings = [*filter(router.keep_settings_private, unscanned)]
    # What a command puts into a credential file is secret, whatever it looks like.
    secrets = targets.contents if targets.writes_credential or settings else ()
    unknown = [_UNQUOTED] if secrets and targets.not_covered else targets.not_covered
    remarks = [*tool.not_covered, *unknown]
    remarks += [f"{p}: in no workspace" for p, root in roots.items() if not root]
    # Where nothing is ever scanned, a folder is not read merely because a call may reach into it.
    for path in dict.fromkeys(swept):
        if (root := roots[path]) and home.registry.never_scanned(root) and path not in named:
            del roots[path]
            remarks.append(f"{path}: in no project, where only what a call names is saved")
    swept = [path for path in swept if path in roots]

    command = blanked(tool.command, secrets)
    kept_remarks = (head(one, 300, _searched(tool)) for one in remarks[:_MOST_REMARKS])
    call = Call(
        *(new_id(), agent, name_text(event.session), name_text(event.turn), ""),
        tool=name_text(tool.name),
        effect=effect,
        command=valid_text(head(command, _LONGEST_COMMAND)),
        exit_status=tool.exit_status if event.kind is EventKind.AFTER else None,
        not_covered=tuple(map(valid_text, kept_remarks)),
        is_check=targets.status.has_check,
        bounded=targets.bounded and effect is not Effect.FILES,
        subagent=subagent_of(event),
        shell=tool.shell,
    )
    if tool.command and event.kind is EventKind.AFTER:
        verdict = judge(targets, tool.exit_status, tool.output)
        call = call._replace(verdict=verdict)

    # The call may change anything where its programs run, and elsewhere only what it names.
    unbounded = [router.root, *(roots[path] for path in swept)]
    if effect is not Effect.FILES:
        running_in = (router.workspace(spelling.real_path(folder)) for folder in targets.folders)
        unbounded += [root for root in running_in if root and not home.registry.never_scanned(root)]
    taken = (loss.path for loss in targets.losses if loss.how not in _SPARE_BUILD_FOLDERS)
    doomed = [real for path in (*taken, *targets.cleaned) for real in real_paths(cwd, path)[:1]]
    # `git -C ../other branch -D f` writes no file there, and yet it has to be recorded there.
    in_git = (
        []
        if effect is not Effect.FILES or targets.only_looks or not tool.command
        else targets.folders
    )
    reached = [router.workspace(spelling.real_path(folder)) for folder in in_git]
    reached = [root for root in reached if root and not home.registry.never_scanned(root)]
    by_workspace = {}
    for root in filter(None, dict.fromkeys([*unbounded, *reached, *roots.values()])):
        part = call._replace(
            effect=effect if root in unbounded else Effect.FILES,
            cwd=_seen_from(root, cwd),
            named=_below(root, [path for path in named if roots[path] == root]),
        )
        by_workspace[root] = WorkspaceCall(
            part,
            _below(root, [path for path in swept if roots[path] == root]),
            _below(root, doomed),
        )
    job = None if effect is Effect.FILES else _job(tool, targets)
    return DescribedCall(call, by_workspace, _output(tool, targets, call.verdict), targets, job)


def _new_folders(targets: Targets) -> list[str]:
    """`mv a/ b/` reads as if it made `b/a`. With no `b` there, it renames the folder to `b`."""
    named = set(targets.paths)
    parents = (
        os.path.dirname(new)
        for old, new in targets.copies
        if new in named and os.path.basename(old) == os.path.basename(new) and os.path.isdir(old)
    )
    return [path for path in parents if not os.path.lexists(path)]


def _job(tool: Tool, targets: Targets) -> JobKind | None:
    if not (tool.in_background or targets.detaches):
        # A status of 1 is `rm` giving up. Any other may come from whatever cut the call short.
        return JobKind.REMOVAL if targets.only_removes and tool.exit_status != 1 else None
    if targets.serves:
        return JobKind.SERVER
    return JobKind.REWRITER if targets.rewrites else JobKind.OTHER


def _below(root: Path, absolute: list[str]) -> tuple[bytes, ...]:
    found = (relative(os.fsencode(root), os.fsencode(path)) for path in absolute)
    return tuple(dict.fromkeys(path for path in found if path is not None))


def _seen_from(root: Path, cwd: str) -> bytes:
    """It may begin with `../`. Read as if run in B, `mv src ../B/x` would move B's own `src`."""
    return b"" if cwd == str(root) else os.fsencode(from_folder(cwd, str(root)))


def _searched(tool: Tool) -> str:
    """The part of the command whose secrets are also taken out of what is kept beside it."""
    return tool.command[:_LONGEST_SEARCHED]


def _output(tool: Tool, targets: Targets, verdict: Verdict | None) -> str:
    """Only what may explain a failure is kept, and not what may be a credential's content."""
    doubtful = tool.exit_status != 0 or verdict is Verdict.FAILED
    explains = targets.checks or (doubtful and not targets.harmless)
    if not (tool.output and explains) or reads_credential(targets):
        return ""
    return valid_text(tail(tool.output, _LONGEST_OUTPUT, _searched(tool)))
