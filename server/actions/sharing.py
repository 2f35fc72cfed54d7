"""Carrying a timeline through a git remote."""

import os
from typing import TypedDict

from agent_time_machine.resources.escaping import valid_text
from agent_time_machine.server.actions.brain.setting_up import token_warnings
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.operations.requests import CatchUpForPush
from agent_time_machine.server.runtime.environment import real_path
from agent_time_machine.store.model.errors import BadInput, Damaged
from agent_time_machine.store.model.progress import Progress
from agent_time_machine.store.remote.remotes import check_address, connect
from agent_time_machine.store.sharing import BRANCHES, pulling, pushing


class PushResult(TypedDict):
    workspace: str
    remote: str
    # What `tm pull` calls it.
    name: str
    branch: str
    commit: str
    snapshot_count: int
    warnings: list[str]


class PulledResult(TypedDict):
    name: str
    # For `tm -C`.
    path: str
    # How many were new.
    snapshot_count: int
    latest: str | None


class PullResult(TypedDict):
    remote: str
    timelines: list[PulledResult]
    warnings: list[str]


def push(
    ctx: Context, remote: str, token_file: str | None = None, progress: Progress | None = None
) -> PushResult:
    address, workspace = check_address(remote), ctx.workspace
    token = None if token_file is None else real_path(token_file)
    if token is not None and token.is_relative_to(ctx.root):
        raise BadInput(
            f"The token is inside {ctx.root}, where it would be recorded.",
            hint="Move its file out of the workspace.",
        )
    if os.path.isabs(address) and real_path(address).is_relative_to(ctx.root):
        raise BadInput(
            f"{address} is inside the workspace, so each push would carry the last.",
            hint="Give the remote's URL or path. The names of git's own remotes are not read.",
        )
    warnings = token_warnings(address, token)
    if not ctx.pulled:
        ctx.ask(CatchUpForPush(), progress)
    there = connect(address, token, workspace.folder, create=True)
    sent, count, more = pushing.push(workspace, there, progress)
    return {
        "workspace": ctx.root_text,
        "remote": address,
        "name": sent.branch.removeprefix(BRANCHES),
        "branch": sent.branch,
        "commit": sent.commit.hex(),
        "snapshot_count": count,
        "warnings": [*dict.fromkeys([*warnings, *map(ctx.worded, more)])],
    }


def pull(
    ctx: Context,
    remote: str,
    name: str | None = None,
    token_file: str | None = None,
    progress: Progress | None = None,
) -> PullResult:
    """With no name, every timeline that the remote has."""
    address, token = check_address(remote), None if token_file is None else real_path(token_file)
    ctx.home.create()
    there = connect(address, token, ctx.home.path)
    branches = sorted(there.branches().items())
    tips = {
        valid_text(b.removeprefix(BRANCHES)): tip for b, tip in branches if b.startswith(BRANCHES)
    }
    if not tips or (name is not None and name not in tips):
        raise BadInput(
            f"{address} has no timeline{f' named {name}' if name else ''}.",
            hint=f"It has {', '.join(tips)}." if tips else "Send one there with `tm push`.",
        )
    result: PullResult = {
        "remote": address,
        "timelines": [],
        "warnings": token_warnings(address, token),
    }
    failures = []
    for one in [name] if name else tips:
        try:
            registration, count, latest = pulling.pull(
                ctx.home, there, BRANCHES + one, tips[one], progress
            )
        except Damaged as error:  # The other timelines are still pulled.
            failures.append(error)
            continue
        result["timelines"].append(
            {
                "name": one,
                "path": valid_text(registration.path),
                "snapshot_count": count,
                "latest": latest.id if latest else None,
            }
        )
    if not result["timelines"]:
        raise failures[0]
    result["warnings"] += [error.message for error in failures]
    return result
