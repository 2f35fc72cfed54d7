"""What a test may need that some system lacks. Every other test runs everywhere.

A test is skipped at the moment that it asks for a link, a mode, `sh`, git or a call of Unix's that
the system does not have. Where it does not ask by itself, it says so: `@pytest.mark.needs("sh")`.
"""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from agent_time_machine.store.platform import durable, system

_IS_UNIX = sys.platform != "win32"
_UNIX_CALLS = ("fork", "mkfifo", "openpty", "geteuid", "getuid", "chown", "killpg", "statvfs")
_PROGRAMS = {"sh": "sh", "/bin/sh": "sh", "bash": "sh", "git": "git"}


def _has_symlinks():
    """Windows needs Developer Mode for them, and Wine has none."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            durable.make_link(Path(folder, "link"), b"target")
        except OSError:
            return False
        return True


_CAPABILITIES = {
    "any name": lambda: _IS_UNIX,  # With `*`, `"`, a backslash or a newline in it, say.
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


def adapt_to_windows(monkeypatch):
    """What a test itself calls does as on Unix, or skips the test. tm's calls stay Windows' own."""

    def for_tests(owner, name, instead):
        real = getattr(owner, name, _lacking)

        def call(*arguments, **options):
            asked_by_test = sys._getframe(1).f_globals["__name__"].startswith("tests.")
            return (instead if asked_by_test else real)(*arguments, **options)

        monkeypatch.setattr(owner, name, call, raising=False)

    def guard(owner, name, needed):
        real = getattr(owner, name, _lacking)

        def guarded(*arguments, **options):
            require(*filter(None, [needed(*arguments)]))
            return real(*arguments, **options)

        for_tests(owner, name, guarded)

    for_tests(Path, "rename", Path.replace)
    for_tests(os, "rename", os.replace)
    for_tests(Path, "write_text", functools.partial(Path.write_text, newline=""))
    for name in _UNIX_CALLS:
        guard(os, name, lambda *_: "unix calls")
    for name in ("run", "check_output", "check_call"):
        guard(subprocess, name, _for_command)
    guard(subprocess.Popen, "__init__", lambda _, command, *__: _for_command(command))
    for owner, linking in ((os, "symlink"), (Path, "symlink_to")):
        guard(owner, "chmod", _for_mode)
        guard(owner, linking, lambda *_: "symlinks")


def _lacking(*_):
    raise AttributeError("Windows lacks this call.")


def _for_command(command):
    return None if isinstance(command, str) else _PROGRAMS.get(command[0])


def _for_mode(path, mode):
    return None if mode in ((0o755,) if os.path.isdir(path) else (0o644, 0o444)) else "modes"
