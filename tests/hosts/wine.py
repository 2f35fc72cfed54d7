"""Windows' CPython under Wine, in a copy of this checkout that `python dev` has installed.

with windows_python(folder) as python:  # inside `loopback_only()`, after `install()`
    python("dev", "test", "tests/windows")
"""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.hosts import installs

CHECKOUT = Path(__file__).resolve().parents[2]
PYTHON = "3.12.14"
_BUILDER = "setuptools==84.2.1"
_NOT_CLONED = shutil.ignore_patterns(
    ".git", ".venv", ".typing", ".*cache", ".hypothesis", "node_modules", "__pycache__"
)
# Wheels built with Rust import this one function, which Wine 8 has only under an older name.
_RANDOM_BYTES = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
# Without the mount manager a `stat` takes a fraction of the time. The debugger would hang a crash.
_UNUSED = ("mscoree", "mshtml", "winemenubuilder.exe", "mountmgr.sys", "winedbg.exe")


def install():
    """The interpreter's folder, and that of the pinned wheels."""
    installs.apt("wine", "wine64", "binutils")
    python = installs.conda(f"python={PYTHON}", platform="win-64")
    # Wine 8 aborts in the query that `platform` makes with this, and in `CopyFile2`.
    (python / "DLLs/_wmi.pyd").unlink(missing_ok=True)
    module, test = python / "Lib/shutil.py", b'hasattr(_winapi, "CopyFile2")'
    if test in (source := module.read_bytes()):
        # A new file, since this one is a hard link into conda's cache.
        module.with_suffix(".new").write_bytes(source.replace(test, b"False"))
        module.with_suffix(".new").replace(module)
    lines = (CHECKOUT / "constraints.txt").read_text().splitlines()
    pins = [o.partition(";")[0] for o in lines if "==" in o and "'linux'" not in o]
    return python, installs.windows_wheels([*pins, _BUILDER], PYTHON)


@contextmanager
def windows_python(folder):
    """Gives a function that runs the copy's Python there, and returns its output if it succeeds."""
    base, wheels = install()
    prefix = folder / "prefix"
    clone = prefix / "drive_c/my clone"
    environment = installs.bare_environment(HOME=folder, WINEPREFIX=prefix, WINEDEBUG="-all")
    environment["WINEDLLOVERRIDES"] = ",".join(_UNUSED) + "="
    environment |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": f"Z:{wheels}", "PIP_COMPILE": "0"}

    def run(*command):
        # Pipes, since Python under Wine cannot start with a file as its output.
        done = subprocess.run(command, env=environment, cwd=clone, input=b"", capture_output=True)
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
        shutil.copytree(CHECKOUT, clone, ignore=_NOT_CLONED)
        (folder / "random.def").write_text(_RANDOM_BYTES)
        library = prefix / "drive_c/windows/system32/bcryptprimitives.dll"
        run("ld", "-m", "i386pep", "--shared", "-e", "0", "-o", library, folder / "random.def")
        run("wine", base / "python.exe", "dev", "setup")
        yield lambda *words: run("wine", clone / ".venv/Scripts/python.exe", *words)
    finally:
        # These concern this prefix alone.
        for action in ("--kill", "--wait"):
            subprocess.run(["wineserver", action], env=environment)
        shutil.rmtree(prefix, ignore_errors=True)
