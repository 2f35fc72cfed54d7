"""Windows' Python under Wine, which is not Windows; and the hook's line in two more shells."""

import json
import os
import re
import subprocess
import sys

import pytest

from agent_time_machine.store.platform.typed_commands import for_windows
from agent_time_machine.store.platform.windows.commands import hook_line
from tests.hosts import installs, wine
from tests.hosts.network import loopback_only
from tests.store.shell.windows_commands import WORDS

# All of the quick suite takes too long under Wine. `WINE_TESTS=tests` runs it.
CHOSEN = os.environ.get("WINE_TESTS")
USUAL = "tests/windows @tests/windows/also.txt"


def run_in(shell, line):
    """Their Linux builds read a line as they do on Windows. cmd's turn is in tests/windows."""
    environment = installs.bare_environment(POWERSHELL_TELEMETRY_OPTOUT=1)
    if shell == "pwsh":
        prefix = installs.conda("powershell=7.6.6")
        shell, environment["DOTNET_ROOT"] = prefix / "bin/pwsh", str(prefix / "lib/dotnet")
    with loopback_only():
        return subprocess.run(
            [shell, "-c", line], input=b"{}\n", env=environment, stdout=subprocess.PIPE
        )


@pytest.mark.parametrize("shell", ["bash", "pwsh"])
def test_the_hook_line_passes_an_event_on_and_never_vetoes(shell, tmp_path):
    (folder := tmp_path / "Zoë O'Neil (work) & co").mkdir()
    (folder / "python").symlink_to(os.path.realpath(sys.executable))
    (script := folder / "tm-hook.py").write_text("import sys; print(sys.argv[1], input())")
    line = hook_line([str(folder / "python"), "-I", "-S", str(script), "codex"])

    def run():
        done = run_in(shell, line)
        return done.returncode, done.stdout

    assert run() == (0, b"codex {}\n")
    script.unlink()
    assert run() == (0, b"")


@pytest.mark.parametrize("shell", ["bash", "pwsh"])
def test_a_word_of_a_hint_reaches_the_program_as_it_is(shell):
    words = [*WORDS, "$a", "a`b", "$(echo c)"]
    words += ["$a & b", "it's $a `b`", 'a"b', "\u201ca\u201d", "\u2018$a"] * (shell == "pwsh")
    script = "import json, sys; print(json.dumps(sys.argv[1:]))"
    line = " ".join(map(for_windows, [sys.executable, "-c", script, *words]))

    assert json.loads(run_in(shell, "& " * (shell == "pwsh") + line).stdout) == words


class TestUnderWine:
    @pytest.fixture(scope="class")
    @staticmethod
    def python(tmp_path_factory):
        wine.install()
        with loopback_only(), wine.windows_python(tmp_path_factory.mktemp("wine")) as python:
            yield python

    def test_the_quick_suite_is_collected(self, python):
        output = python("dev", "test", "-n0", "-q", "--collect-only")

        assert int(re.search(r"(\d+)/\d+ tests collected", output)[1]) > 3000

    @pytest.mark.timeout(4 * 3600 if CHOSEN else 1800)
    def test_these_quick_tests_pass(self, python):
        options = ["-n0", "-q", "--tb=short", "--timeout=600"]

        output = python("dev", "test", *options, *(CHOSEN or USUAL).split())

        assert re.search(r"\d+ passed", output)

    def test_what_looks_like_a_junction_is_not_entered(self, python):
        """Wine can make none, but it shows a mount point as one."""
        script = (
            "import stat\n"
            "from agent_time_machine.store.platform import fs, folders\n"
            "print(stat.S_ISLNK(fs.lstat(b'Z:/proc').st_mode))\n"
            "try: folders.OpenFolder(b'Z:/proc')\n"
            "except OSError as error: print(error.strerror)"
        )

        assert python("-c", script).splitlines() == ["True", "It is a link or a junction"]
