"""Windows' CPython under Wine, with this checkout installed in a virtual environment.

with windows_python(folder) as python:  # inside `loopback_only()`, after `install()`
    python("-m", "pytest", "tests/windows")
"""

import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.hosts import installs

CHECKOUT = Path(__file__).resolve().parents[2]
PYTHON = "3.12.14"
_PACKAGES = ("desktop", "hermes_plugin", "resources", "server", "store")
_LINTERS = re.compile(r"mypy|ruff|import-linter|grimp|librt|ast_serialize|types-")
# Wheels built with Rust import this one function, which Wine 8 has only under an older name.
_RANDOM_BYTES = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"


def install():
    """The interpreter's folder, and that of the pinned packages."""
    installs.apt("wine", "wine64", "binutils")
    python = installs.conda(f"python={PYTHON}", platform="win-64")
    # Wine 8 aborts in the query that `platform` makes with this.
    (python / "DLLs/_wmi.pyd").unlink(missing_ok=True)
    lines = (CHECKOUT / "constraints.txt").read_text().splitlines()
    pins = [o.partition(";")[0] for o in lines if "==" in o and "'linux'" not in o]
    return python, installs.windows_wheels([o for o in pins if not _LINTERS.match(o)], PYTHON)


@contextmanager
def windows_python(folder):
    """Gives a function that runs it in the checkout, and returns its output if it succeeds."""
    base, packages = install()
    prefix = folder / "prefix"
    environment = installs.bare_environment(HOME=folder, WINEPREFIX=prefix, WINEDEBUG="-all")
    environment["WINEDLLOVERRIDES"] = "mscoree,mshtml,winemenubuilder.exe="

    def run(*command):
        # Pipes, since Python under Wine cannot start with a file as its output.
        done = subprocess.run(
            command, env=environment, cwd=CHECKOUT, input=b"", capture_output=True
        )
        output = (done.stdout + done.stderr).decode(errors="replace")
        assert done.returncode == 0, output
        return done.stdout.decode(errors="replace")

    def start(*command):
        """What these leave running would hold a pipe open."""
        nowhere = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        subprocess.run(command, env=environment, cwd=folder, check=True, **nowhere)

    prefix.mkdir()
    start("wineserver", "--persistent")
    try:
        start("wine", "winecfg", "-v", "win10")
        (folder / "random.def").write_text(_RANDOM_BYTES)
        library = prefix / "drive_c/windows/system32/bcryptprimitives.dll"
        run("ld", "-m", "i386pep", "--shared", "-e", "0", "-o", library, folder / "random.def")
        run("wine", base / "python.exe", "-m", "venv", "--without-pip", "C:\\venv")
        site = prefix / "drive_c/venv/Lib/site-packages"
        (site / "pinned.pth").write_text(f"import site; site.addsitedir({f'Z:{packages}'!a})\n")
        unwanted = shutil.ignore_patterns("node_modules", "__pycache__")
        for name in _PACKAGES:
            shutil.copytree(CHECKOUT / name, site / "agent_time_machine" / name, ignore=unwanted)
        yield lambda *words: run("wine", "C:\\venv\\Scripts\\python.exe", "-X", "utf8", *words)
    finally:
        # These concern this prefix alone.
        for action in ("--kill", "--wait"):
            subprocess.run(["wineserver", action], env=environment)
        shutil.rmtree(prefix, ignore_errors=True)
