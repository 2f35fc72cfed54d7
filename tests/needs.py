"""What a test may need that some system lacks. Every other test runs everywhere.

A test is skipped at the moment that it asks for a link, a mode, `sh`, git or a call of Unix's that
the system does not have. Where it does not ask by itself, it says so: `@pytest.mark.needs("sh")`.
"""

import functools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from agent_time_machine.store.platform import durable, fs, stamps, system

# The folder above the tests' own, where that is not the system's temporary one.
scratch = None
_IS_UNIX = sys.platform != "win32"
_UNIX_NAMES = {
    os: "fork mkfifo openpty geteuid getuid chown killpg statvfs",
    signal: "SIGKILL SIGSTOP SIGCONT SIGHUP",
    socket: "AF_UNIX",
    time: "tzset",
}
_ASKING = ("tests.", "_pytest.monkeypatch")
_PROGRAMS = {"sh": "sh", "/bin/sh": "sh", "bash": "sh", "git": "git"}


def _has_symlinks():
    """Windows needs Developer Mode for them, and Wine has none."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            durable.make_link(Path(folder, "link"), b"target")
        except OSError:
            return False
        return True


def _has_birth_times():
    """By these a folder is known after a move. Neither Wine nor FUSE gives any."""
    return stamps.born_ns(Path(scratch or tempfile.gettempdir())) != 0


_CAPABILITIES = {
    "any name": lambda: _IS_UNIX,  # With `*`, `"`, a backslash or a newline in it, say.
    "birth times": _has_birth_times,
    "git": lambda: shutil.which("git") is not None,
    "inotify": lambda: sys.platform == "linux",
    "modes": lambda: system.HAS_MODES,
    "moving open files": lambda: system.MOVES_OPEN_FILES,
    "sh": lambda: system.HAS_SH,  # And its tools, and scripts that begin with `#!`.
    "signals": lambda: _IS_UNIX,
    "symlinks": _has_symlinks,
    "unix calls": lambda: _IS_UNIX,
}


@functools.cache
def has(capability):
    return _CAPABILITIES[capability]()


def require(*capabilities):
    for capability in capabilities:
        if not has(capability):
            pytest.skip(f"It needs {capability}.")


def may_have_mode(path, mode):
    """It has this mode, or the system has none."""
    return path.stat().st_mode & 0o777 == mode or not has("modes")


def adapt_to_windows(monkeypatch):
    """What a test itself calls does as on Unix, or skips the test. tm's calls stay Windows' own."""

    def for_tests(owner, name, instead):
        real = getattr(owner, name)

        def call(*arguments, **options):
            return (instead if _is_asked_by_test() else real)(*arguments, **options)

        monkeypatch.setattr(owner, name, call)

    def guard(owner, name, needed):
        real = getattr(owner, name)

        def guarded(*arguments, **options):
            require(*filter(None, [needed(*arguments)]))
            return real(*arguments, **options)

        for_tests(owner, name, guarded)

    for_tests(Path, "rename", Path.replace)
    for_tests(os, "rename", os.replace)
    for_tests(Path, "write_text", functools.partial(Path.write_text, newline=""))
    for module in _UNIX_NAMES:
        monkeypatch.setattr(module, "__getattr__", _for_missing_names(module), raising=False)
    for name in ("run", "check_output", "check_call"):
        guard(subprocess, name, _for_command)
    guard(subprocess.Popen, "__init__", lambda _, command, *__: _for_command(command))
    for owner, linking in ((os, "symlink"), (Path, "symlink_to")):
        guard(owner, "chmod", _for_mode)
        guard(owner, linking, lambda *_: "symlinks")


def _is_asked_by_test():
    """Of the function that calls this one. A test may also ask in order to patch a name."""
    return sys._getframe(2).f_globals.get("__name__", "").startswith(_ASKING)


def _for_missing_names(module):
    def missing(name):
        if module is os and name in ("pread", "pwrite") and _is_asked_by_test():
            return getattr(fs, name)
        if name in _UNIX_NAMES[module].split() and _is_asked_by_test():
            require("unix calls")
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    return missing


def _for_command(command):
    if isinstance(command, str):  # A line for the shell, which only tests/windows writes for cmd.
        return None if os.environ["PYTEST_CURRENT_TEST"].startswith("tests/windows/") else "sh"
    return _PROGRAMS.get(command[0])


def _for_mode(path, mode):
    return None if mode in ((0o755,) if os.path.isdir(path) else (0o644, 0o444)) else "modes"
