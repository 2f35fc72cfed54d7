"""What commands of PowerShell and cmd name and do."""

import pytest

from agent_time_machine.store import records
from agent_time_machine.store.model.timeline import Call, Effect, Shell, Verdict
from agent_time_machine.store.shell.credentials import reads_credential
from agent_time_machine.store.shell.pushes import Push, Pushes
from agent_time_machine.store.shell.verdicts import judged, read_call, read_command
from tests.store.shell import windows_commands
from tests.store.shell.windows_commands import fill, relative, targets

SH, PS, CMD = Shell.SH, Shell.POWERSHELL, Shell.CMD
NAMING = [(PS, *case) for case in windows_commands.POWERSHELL.items()]
NAMING += [(CMD, *case) for case in windows_commands.CMD.items()]
NAMING += [
    (SH, "powershell.exe -NoProfile -Command 'Remove-Item d\\one'", ["d/one"]),
    (SH, "powershell ri a; pwsh -wd d -c ri one; pwsh -File ri x.log", ["a", "d/one"]),
    (SH, "pwsh -Command - <<'E'\nri a\nE", ["a"]),
    (SH, "cmd //c del //q 'b c'; cmd.exe /C 'rd /s /q d\\e'", ["b c", "d/e"]),
    (PS, 'cmd /c "rd /s /q d\\e"; cmd.exe /c del f\\a', ["d/e", "f/a"]),
    (PS, "& 'C:\\Program Files\\Git\\cmd\\Git.exe' rm d\\one", ["d/one"]),
    (CMD, "powershell -NoProfile -Command \"Remove-Item 'b c', d\\one\"", ["b c", "d/one"]),
]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return fill(tmp_path_factory.mktemp("files"))


def test_each_command_names_its_targets(root):
    found = {command: targets(root, command, shell) for shell, command, _ in NAMING}

    assert {
        command: (relative(root, one.paths), one.swept, one.not_covered, one.harmless)
        for command, one in found.items()
    } == {command: (named, (), (), False) for _, command, named in NAMING}


def test_each_is_known_to_write_even_where_its_folder_is_not_known():
    assert [text for shell, text, _ in NAMING if read_command(text, shell).only_looks] == []


@pytest.mark.parametrize(
    ("shell", "command", "losses"),
    [
        (PS, "ri d, a; ri f -Recurse", ["REMOVED a", "REMOVED f"]),
        (PS, "Move-Item a x.log", ["MOVED a"]),
        (PS, "Move-Item a x.log -Force", ["MOVED a", "OVERWRITTEN x.log"]),
        (PS, "1 >> a; ac a 1; 1 | Out-File a -Append; ni a; clc x.log", ["OVERWRITTEN x.log"]),
        (PS, "gci d | ? Length -gt 9 | ri -r", ["THINNED d"]),
        (PS, "git clean -fd", ["CLEANED_UNTRACKED ."]),
        (PS, "robocopy f d /MIR /R:1", ["THINNED d"]),
        (CMD, "robocopy f d /mir /l & rd d & rd /s f", ["REMOVED f"]),
    ],
)
def test_what_it_takes_away(root, shell, command, losses):
    found = targets(root, command, shell).losses

    assert sorted(f"{how.name} {relative(root, [path])[0]}" for path, how in found) == losses


@pytest.mark.parametrize(
    ("shell", "command", "swept"),
    [
        (PS, "Remove-Item $env:TARGET", []),
        (PS, 'Remove-Item "d\\$(Get-Date).log"', ["d"]),
        (PS, "Remove-Item @parameters", []),
        (PS, "Get-Content a | Remove-Item", []),
        (PS, "gci d | % { ri $_.BaseName }", []),
        (CMD, "del %TARGET%", []),
        (CMD, "set N=a&& del %N%", []),
        (CMD, "for /f %n in ('dir /b') do del d\\%n", ["d"]),
    ],
)
def test_it_says_so_when_only_running_would_tell(root, shell, command, swept):
    found = targets(root, command, shell)

    assert (found.paths, relative(root, found.swept), found.harmless) == ((), swept, False)
    assert found.not_covered[0].partition(": its paths")[0] in command


@pytest.mark.parametrize(
    ("shell", "command", "harmless", "tests"),
    [
        (
            PS,
            "gci -Recurse | ? { $_.Name -like '*.py' } | select @{n='a'; e={$_.Name}}",
            True,
            False,
        ),
        (PS, "(gc a -Raw).Split(',')[0..3]; sls x *.log | measure; git status", True, False),
        (PS, "$env:CI = 1; & .\\.venv\\Scripts\\Python.exe -m pytest 2>&1 > log", True, True),
        (PS, "npm.cmd test; if ($LASTEXITCODE -ne 0) { exit 1 }", True, True),
        (PS, "$env:UPDATE_SNAPSHOTS = 1; py -m pytest", False, True),
        (PS, "(Get-Item a).Delete()", False, False),
        (PS, "gci | % Delete", False, False),
        (PS, "(gi a).IsReadOnly = $true", False, False),
        (PS, "$file.Attributes = 'Hidden'", False, False),
        (PS, 'Write-Host "$(.\\fix.ps1)"', False, False),
        (PS, "Remove-Item HKCU:\\Software\\Shop", False, False),
        (CMD, "dir /s /b | findstr /i log & type a & where git", True, False),
        (CMD, "set CI=1&& call gradlew.bat test", True, True),
        (CMD, "fix.bat", False, False),
    ],
)
def test_which_commands_only_read_or_test(root, shell, command, harmless, tests):
    found = targets(root, command, shell)

    assert (found.harmless, found.tests) == (harmless, tests)


@pytest.mark.parametrize(
    ("shell", "command", "reads"),
    [
        (PS, "Get-Content -Raw .\\.env", True),
        (PS, "Select-String KEY $env:USERPROFILE\\.aws\\credentials", True),
        (PS, "[IO.File]::ReadAllText('d\\.env')", True),
        (CMD, "type %USERPROFILE%\\.ssh\\id_rsa", True),
        (PS, "Write-Host .env; Get-Content a", False),
    ],
)
def test_which_commands_read_a_credential(root, shell, command, reads):
    assert reads_credential(targets(root, command, shell)) == reads


@pytest.mark.parametrize(
    ("shell", "command"),
    [
        (PS, "Set-Content .env 'K=plum'"),
        (PS, "'K=plum' | Out-File .env"),
        (PS, '$k = "plum"; Add-Content -Path .env -Value "K=$k"'),
        (PS, "Set-Content .env @'\nK=plum\n'@"),
        (PS, "Set-Content .env ('K=' + 'plum')"),
        (PS, "$lines = 'A=1', 'K=plum'; $lines > .env"),
        (PS, "[IO.File]::WriteAllText('.env', 'K=plum')"),
        (CMD, "echo K=plum>> .env"),
    ],
)
def test_what_goes_into_a_credential_is_known_as_it_was_typed(root, shell, command):
    found = targets(root, command, shell)

    assert found.writes_credential
    assert any("plum" in piece for piece in found.contents)
    assert all(piece in command for piece in found.contents)


def test_a_copy_of_a_credential_is_followed(root):
    command = "cpi .env one; gc .env | sort | Set-Content two; Set-Content three (gc .env)"

    copies = [relative(root, pair) for pair in targets(root, command, PS).copies]

    assert copies == [[".env", "one"], [".env", "two"], [".env", "three"]]


def test_a_forced_push_is_seen(root):
    [run] = targets(root, "if ($true) { git.exe push --force }", PS).watched_runs

    assert Pushes(str(root), lambda _: ()).harm(*run) is Push.FORCES


def test_a_stored_call_is_read_in_its_own_shell():
    command = "pytest | Select-Object -Last 3"
    call = Call("id", "agent", "", "", "", "", Effect.CHECK, command, exit_status=0, shell=PS)

    stored = records.call_from(records.call_record(call))

    assert stored == call and stored.shell is PS
    assert judged(stored, "1 failed in 0.1s").verdict is Verdict.FAILED
    assert judged(stored, "").verdict is Verdict.UNKNOWN
    assert read_call(stored).only_looks and not read_call(stored._replace(shell=SH)).only_looks
