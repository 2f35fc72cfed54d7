"""What only macOS needs, with its branches forced. Its own calls are stood in for, and not run."""

import ctypes
import errno
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from agent_time_machine.store.platform import durable, holders

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it makes Linux pass for macOS")
F_FULLFSYNC = 51


@pytest.fixture
def drive(monkeypatch):
    """Notes each sync, and each flush of the drive. A flush fails with its `error`, if any."""
    import fcntl

    drive = SimpleNamespace(calls=[], error=0)

    def flush(fd, command):
        assert command == F_FULLFSYNC and os.fstat(fd)
        drive.calls.append("flush")
        if drive.error:
            raise OSError(drive.error, os.strerror(drive.error))

    monkeypatch.setattr(durable, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", flush)
    monkeypatch.setattr(os, "fsync", lambda _: drive.calls.append("sync"))
    return drive


def test_a_sync_empties_the_drives_cache_and_a_batch_does_so_once(drive, tmp_path):
    durable.replace(file := tmp_path / "a", b"1")
    assert drive.calls == ["sync", "flush"] * 2

    drive.calls.clear()
    durable.sync_all([str(file)] * 20)
    with file.open() as opened:
        durable.sync_open([opened.fileno()] * 20)
    assert drive.calls == (["sync"] * 20 + ["flush"]) * 2


def test_a_volume_that_cannot_flush_is_used_and_a_failing_drive_is_not(drive, tmp_path):
    drive.error = errno.ENOTSUP
    durable.replace(tmp_path / "a", b"1")

    drive.error = errno.EIO
    with pytest.raises(OSError, match="Input/output"):
        durable.replace(tmp_path / "a", b"2")
    assert (tmp_path / "a").read_text() == "1"


def test_the_ledger_asks_sqlite_for_a_full_sync(project):
    project.snapshot({"a": "1"})

    assert project.ctx.workspace.sql.value("PRAGMA fullfsync") == 1


@pytest.mark.parametrize(
    ("pids", "is_open"), [([], False), (["self"], False), (["self", 1], True), (None, False)]
)
def test_holders_are_asked_of_libproc(monkeypatch, pids, is_open):
    number, array = ctypes.c_uint32, ctypes.POINTER(ctypes.c_int)

    @ctypes.CFUNCTYPE(ctypes.c_int, number, number, ctypes.c_char_p, number, array, ctypes.c_int)
    def proc_listpidspath(kind, _, path, flags, found, size):
        if pids is None or (kind, path, flags) != (1, b"/app.db", 2):
            return -1
        for at, pid in enumerate(pids):
            found[at] = os.getpid() if pid == "self" else pid
        return 4 * len(pids)

    library = SimpleNamespace(proc_listpidspath=proc_listpidspath)
    monkeypatch.setattr(ctypes, "CDLL", lambda _: library)
    module = sys.modules[holders.is_open.__module__]
    monkeypatch.setattr(module, "sys", SimpleNamespace(platform="darwin"))

    assert holders.is_open(b"/app.db") == is_open


WITH_256_DESCRIPTORS = """
import resource, sys
from contextlib import ExitStack
from pathlib import Path
from tests.project import Project

resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
with ExitStack() as stack:
    for number in range(30):
        project = stack.enter_context(Project(Path(sys.argv[1], str(number))))
        project.snapshot({"a": "1"})
    project.snapshot({f"f{n}": "old" for n in range(400)})
    project.edit({f"f{n}": "new" for n in range(400)})
    project.undo()
    print(*sorted(set(project.files().values())))
"""


@pytest.mark.slow
def test_a_large_undo_beside_many_workspaces_does_not_run_out_of_descriptors(tmp_path, request):
    command = [sys.executable, "-c", WITH_256_DESCRIPTORS, tmp_path]

    done = subprocess.run(command, cwd=request.config.rootpath, capture_output=True, text=True)

    assert done.stdout == "1 old\n", done.stderr
