"""The real PowerShell is the judge of what its commands change."""

import json
import os
import subprocess

import pytest

from agent_time_machine.store.shell.cmdlets import CMDLETS
from tests.hosts.agents import ClaudeCode
from tests.hosts.hooked import hooked
from tests.hosts.installs import bare_environment, conda
from tests.hosts.network import loopback_only
from tests.project import picture
from tests.store.shell.windows_commands import POWERSHELL, fill

VERSION = "powershell=7.6.6"
QUIET = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
# One process runs them all, since PowerShell takes a second to start. Its home cannot change, so
# each command's folder is moved to the same place in turn.
EACH = """
foreach ($case in $input | ConvertFrom-Json) {
    [IO.Directory]::Move($case.folder, $env:PLACE)
    Set-Location ([Environment]::CurrentDirectory = $env:PLACE)
    & ([scriptblock]::Create($case.command)) | Out-Null
    Set-Location ([Environment]::CurrentDirectory = '/')
    [IO.Directory]::Move($env:PLACE, $case.folder)
}
"""
# These commands also name a path in a branch that is not taken.
NOT_TAKEN = {"if (Test-Path a) { ri a }\nelse { ri x.log }": ["x.log"]}
ONLY_ON_WINDOWS = "stream= ac cat compare cp curl diff ls mv rm rmdir sort start tee wget"
OF_A_LIKE_CMDLET = ("irm", "rvpa")


@pytest.fixture
def powershell(tmp_path):
    programs = conda(VERSION) / "bin"

    def run(script, given, **variables):
        environment = bare_environment(
            **QUIET,
            **{f"XDG_{name}_HOME": tmp_path / name for name in ("CACHE", "CONFIG", "DATA")},
            **variables,
        )
        environment["PATH"] = f"{programs}:{environment['PATH']}"
        with loopback_only():
            done = subprocess.run(
                [programs / "pwsh", "-NoProfile", "-NonInteractive", "-Command", script],
                input=json.dumps(given),
                env=environment,
                capture_output=True,
                text=True,
                timeout=300,
            )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_powershell_changes_what_its_commands_name_and_nothing_else(powershell, tmp_path):
    folders = {command: fill(tmp_path / str(at)) for at, command in enumerate(POWERSHELL)}
    before, place = picture(tmp_path / "0"), tmp_path / "place"
    cases = [{"command": command, "folder": str(folder)} for command, folder in folders.items()]
    (place / "f").mkdir(parents=True)

    clearing = "[IO.Directory]::Delete($env:PLACE, $true)"
    powershell(clearing + EACH, cases, PLACE=place, HOME=place / "f", USERPROFILE=place / "f")

    seen = {}
    for command, folder in folders.items():
        after = picture(folder)
        changed = {path for path in {*before, *after} if before.get(path) != after.get(path)}
        tops = [one for one in changed if not any(one.startswith(f"{top}/") for top in changed)]
        seen[command] = sorted([*tops, *NOT_TAKEN.get(command, ())])
    assert seen == POWERSHELL


def test_each_cmdlet_has_the_aliases_and_parameters_that_are_assumed(powershell):
    script = """
    $input | ConvertFrom-Json | ForEach-Object {
        $kinds = foreach ($one in (Get-Command $_).Parameters.Values) {
            foreach ($name in @($one.Name) + $one.Aliases) { $name + '=' * !$one.SwitchParameter }
        }
        ($kinds + @(Get-Alias -Definition $_ -ErrorAction Ignore).Name) -join ' '
    }
    """
    ours = {one.names.split()[0]: one for one in CMDLETS if "-" in one.names.split()[0]}

    lines = powershell(script, list(ours)).lower().splitlines()

    unreal = set()
    for cmdlet, line in zip(ours.values(), lines, strict=True):
        by_place, _, others = cmdlet.parameters.partition(";")
        assumed = {*(f"{one}=" for one in by_place.split()), *others.split()}
        aliases = {one for one in cmdlet.names.split() if "-" not in one}
        unreal |= (assumed | aliases) - set(line.split())
    assert unreal == {*ONLY_ON_WINDOWS.split(), *OF_A_LIKE_CMDLET}


def test_what_claude_codes_powershell_tool_removes_comes_back(live_project):
    agent, programs = ClaudeCode(), conda(VERSION) / "bin"
    files = {".gitignore": "build\n", "build/notes.md": "mine"}
    live_project.write(files)
    command = "Remove-Item -Recurse .\\build"

    def script():
        yield "PowerShell", {"command": command}

    with hooked(agent, live_project) as model:
        settings = live_project.home.user_home / ".claude/settings.json"
        settings.write_text(settings.read_text().replace('"Bash"', '"PowerShell"', 1))
        agent.environment |= QUIET | {"CLAUDE_CODE_USE_POWERSHELL_TOOL": "1"}
        agent.environment["PATH"] = f"{programs}:{os.environ['PATH']}"
        model.follow(script())
        said = agent.run(live_project.root, "tidy-up")
        assert not (live_project.root / "build").exists(), said
        assert command in live_project.tm("undo", "--yes").stdout

    assert live_project.files() == files
