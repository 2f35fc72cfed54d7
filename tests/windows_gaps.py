"""On Windows, a test is skipped at the moment it asks for something that only Unix has."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from agent_time_machine.store.platform import durable

unix_only = pytest.mark.skipif(sys.platform == "win32", reason="It needs Unix.")
_LACKING = ("fork", "mkfifo", "openpty", "geteuid", "getuid", "chown", "killpg", "statvfs")


def skip_on_use(monkeypatch):
    for name in _LACKING:
        monkeypatch.setattr(os, name, _skipping(name, _lacking, lambda *_: True), raising=False)
    for owner in (os, Path):
        monkeypatch.setattr(owner, "chmod", _skipping("modes", owner.chmod, _is_unix_mode))
    for name in ("run", "check_output"):
        real = getattr(subprocess, name)
        monkeypatch.setattr(subprocess, name, _skipping("such program", real, _is_unix_program))
    for owner, name in [] if has_symlinks() else [(os, "symlink"), (Path, "symlink_to")]:
        monkeypatch.setattr(owner, name, _skipping("links", getattr(owner, name), lambda *_: True))


@functools.cache
def has_symlinks():
    """Windows needs Developer Mode for them, and Wine has none."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            durable.make_link(Path(folder, "link"), b"target")
        except OSError:
            return False
        return True


def _skipping(what, real, is_due):
    def call(*arguments, **options):
        asked_by_test = sys._getframe(1).f_globals["__name__"].startswith("tests.")
        if asked_by_test and is_due(*arguments):
            pytest.skip(f"This system has no {what}.")
        return real(*arguments, **options)

    return call


def _lacking(*_):
    raise AttributeError("Windows lacks this call.")


def _is_unix_program(command):
    program = None if isinstance(command, str) else command[0]
    return program in ("sh", "/bin/sh", "bash") or (program == "git" and not shutil.which("git"))


def _is_unix_mode(path, mode):
    return mode not in ((0o755,) if os.path.isdir(path) else (0o644, 0o444))
