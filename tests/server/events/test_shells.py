"""Calls in PowerShell and cmd, from the hook to the undo. The test does what the shell would."""

import pytest

from agent_time_machine.store.ledger.queries import RunQuery
from agent_time_machine.store.model.timeline import Shell
from agent_time_machine.store.platform import system
from tests.server.events import dialects
from tests.server.events.dialects import Claude, changed


class PowerShell(Claude):
    shell_tool = "PowerShell"


def test_an_ignored_file_that_powershell_removes_comes_back(project):
    project.snapshot({".gitignore": "build\n", "a": "1"})
    project.write({"build/notes.md": "mine"})
    claude = PowerShell(project)

    with claude.running("Remove-Item -Recurse -Force .\\build"):
        project.write({"build": None, "a": "by someone else"})

    assert [*map(changed, claude.calls())] == [["build/notes.md"]]
    project.undo()
    assert project.files()["build/notes.md"] == "mine"


def test_the_guard_asks_before_powershell_destroys_what_is_not_saved(project):
    project.configure('guard = "ask"\nmax_file_mb = 0.001\n')
    project.snapshot({"data/big.bin": "x" * 2000})
    claude = PowerShell(project)

    claude.begin_shell("Get-ChildItem data -Filter *.bin | Remove-Item")

    assert "data/big.bin" in claude.replies[0]["hookSpecificOutput"]["permissionDecisionReason"]


def test_what_powershell_puts_in_a_credential_is_not_kept_with_the_command(project):
    claude = PowerShell(project)

    with claude.running("Set-Content .env 'FRUIT=plum'"):
        project.write({".env": "FRUIT=plum"})

    [run] = project.ctx.workspace.runs.where(RunQuery())
    assert run.call.command.startswith("Set-Content .env") and "plum" not in run.call.command


@pytest.mark.parametrize(
    ("agent", "variables", "on_windows"),
    [
        ("Claude", {}, Shell.SH),
        ("Pi", {}, Shell.SH),
        ("Codex", {}, Shell.POWERSHELL),
        ("Copilot", {}, Shell.POWERSHELL),
        ("OpenCode1", {"SHELL": "C:\\PowerShell\\pwsh.exe"}, Shell.POWERSHELL),
        ("OpenCode1", {"SHELL": "C:\\Git\\bin\\bash.exe"}, Shell.SH),
        ("Qwen", {}, Shell.CMD),
        ("Qwen", {"MSYSTEM": "MINGW64"}, Shell.SH),
    ],
)
def test_a_call_keeps_the_shell_that_its_agent_has_on_that_system(
    project, monkeypatch, agent, variables, on_windows
):
    session = getattr(dialects, agent)(project)
    session.timing |= variables

    for has_sh in (True, False):
        monkeypatch.setattr(system, "HAS_SH", has_sh)
        session.begin_shell(f"echo {has_sh}")

    runs = project.ctx.workspace.runs.where(RunQuery())
    assert [run.call.shell for run in runs] == [on_windows, Shell.SH]
