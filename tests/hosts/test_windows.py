"""Windows' Python under Wine, which is not Windows; and the hook's line in two more shells."""

import os
import re
import subprocess
import sys

import pytest

from agent_time_machine.store.platform.windows.commands import hook_line
from tests.hosts import installs, wine
from tests.hosts.network import loopback_only

CARRIED = (wine.CHECKOUT / "tests/windows/also.txt").read_text().split()


@pytest.mark.parametrize("shell", ["bash", "pwsh"])
def test_the_hook_line_passes_an_event_on_and_never_vetoes(shell, tmp_path):
    """Their Linux builds read a line as they do on Windows. cmd's turn is in tests/windows."""
    environment = installs.bare_environment(POWERSHELL_TELEMETRY_OPTOUT=1)
    if shell == "pwsh":
        prefix = installs.conda("powershell=7.6.6")
        shell, environment["DOTNET_ROOT"] = prefix / "bin/pwsh", str(prefix / "lib/dotnet")
    (folder := tmp_path / "Zoë O'Neil (work) & co").mkdir()
    (folder / "python").symlink_to(os.path.realpath(sys.executable))
    (script := folder / "tm-hook.py").write_text("import sys; print(sys.argv[1], input())")
    line = hook_line([str(folder / "python"), "-I", "-S", str(script), "codex"])

    def run():
        done = subprocess.run(
            [shell, "-c", line], input=b"{}\n", env=environment, stdout=subprocess.PIPE
        )
        return done.returncode, done.stdout

    with loopback_only():
        assert run() == (0, b"codex {}\n")
        script.unlink()
        assert run() == (0, b"")


class TestUnderWine:
    @pytest.fixture(scope="class")
    @staticmethod
    def python(tmp_path_factory):
        wine.install()
        with loopback_only(), wine.windows_python(tmp_path_factory.mktemp("wine")) as python:
            yield python

    @pytest.mark.parametrize("tests", [["tests/windows"], CARRIED], ids=["its own", "shared"])
    def test_these_tests_pass(self, python, tests):
        options = [
            "-q",
            "--tb=short",
            "--timeout=600",
            "-p",
            "no:cacheprovider",
            "-p",
            "no:hypothesispytest",
        ]

        output = python("-m", "pytest", *options, *tests)

        assert int(re.search(r"(\d+) passed", output)[1]) >= 20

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
