"""A change of dependencies as recover and bisect name it, with the command that would test it."""

import os
import shlex
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from agent_time_machine.resources.escaping import path_text, valid_text
from agent_time_machine.resources.finding_models import InstallResult
from agent_time_machine.resources.installing import command_in
from agent_time_machine.resources.readers import Command, Reader
from agent_time_machine.resources.wording import iso
from agent_time_machine.server.actions.context import Context
from agent_time_machine.store.dependencies.reinstalling import reinstalls
from agent_time_machine.store.finding.dependencies import DependencyChange, what_became_of
from agent_time_machine.store.finding.reliance import is_exact
from agent_time_machine.store.model.paths import encode_path, from_folder
from agent_time_machine.store.platform.system import HAS_SH
from agent_time_machine.store.platform.typed_commands import THEN
from agent_time_machine.store.privacy.calls import public_call
from agent_time_machine.store.privacy.rule import Privacy
from agent_time_machine.store.search.searching import excerpt

_MOST_NAMED = 3


def install_results(
    ctx: Context, changes: Iterable[DependencyChange], check: str | None
) -> list[InstallResult]:
    """`check` is the command that fails."""
    return [_result(ctx, one, check or "COMMAND") for one in islice(changes, _MOST_NAMED)]


def _result(ctx: Context, change: DependencyChange, check: str) -> InstallResult:
    package, use, _, snapshot, paths, run, _ = change
    call = snapshot.call if snapshot else run.call if run else None
    command = call and excerpt(public_call(Privacy(ctx.workspace), call).command)
    test: str | None
    if snapshot and package:
        what = f"{snapshot.id} (`{command}`)" if command else snapshot.id
        summary = f"{what} {what_became_of(package)}"
        test = _without_the_edit(ctx, change, snapshot.id, check)
    else:
        summary = (
            f"`{command}` changed {package.name if package else 'packages'} outside the saved files"
        )
        test = _with_the_old_version(ctx, change, check)
    summary += f", and {use.reason}." if use else "."
    summary += f" To test that, run: {test}" if test else ""
    return {
        "id": snapshot.id if snapshot else None,
        "time": iso(change.time),
        "command": valid_text(command) if command else None,
        "paths": [path_text(encode_path(path)) for path in paths],
        "package": package.name if package else None,
        "summary": valid_text(summary),
        "test_command": test and valid_text(test),
    }


def _without_the_edit(ctx: Context, change: DependencyChange, id: str, check: str) -> str:
    needed = reinstalls(ctx.root, dict.fromkeys(change.paths, True))
    steps = [*(command_in(one.folder, one.words, ctx.base) for one in needed), check]
    # Node's packages are all in the copy. A virtual environment's scripts name the original.
    if HAS_SH and all(
        one.manager.language == "javascript" and one.folder.is_relative_to(ctx.root)
        for one in needed
    ):
        return f"tm bisect -- sh -c {shlex.quote(THEN.join(steps))}"
    absolute = (os.fsencode(ctx.root / path) for path in change.paths)
    typed = (path_text(from_folder(path, os.fsencode(ctx.base))) for path in absolute)
    return THEN.join([Command("undo", id, "--", *typed).line(Reader.TERMINAL), *steps])


def _with_the_old_version(ctx: Context, change: DependencyChange, check: str) -> str | None:
    package, install = change.package, change.install
    if package is None or install is None or not install.manager.pin:
        return None
    version = package.before or f"<{package.after}" * is_exact(package.after)
    *words, asked = install.manager.pin.format(name=package.name, version=version).split()
    # With no version it is `name==` or `name@`, and with a bound `name==<2` or `name@<2`.
    asked = asked.replace("==<", "<").rstrip("=@")
    if not (version or install.removes):
        asked = install.manager.pin.format(name=package.name, version="OLD_VERSION").split()[-1]
    line = command_in(Path(install.folder), [*install.program, *words, asked], ctx.base)
    return THEN.join([line, check])
