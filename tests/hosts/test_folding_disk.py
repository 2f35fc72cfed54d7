"""The store's tests, on a file system that ignores case and Unicode form as macOS's does."""

import ctypes
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.hosts.installs import apt, unavailable

_CLONE_NEWNS, _PRIVATE_THROUGHOUT = 0x20000, 0x44000
SOURCE = Path(__file__).with_name("folding_fs.c")


@pytest.fixture
def on_a_folding_disk(tmp_path, request):
    """Runs pytest with all of its folders there, the homes too. Only this test sees the mount."""
    apt("gcc", "libc6-dev", "libfuse3-dev", "libutf8proc-dev")
    program, files, mount = tmp_path / "folding_fs", tmp_path / "files", tmp_path / "m"
    flags = ["-O2", "-I/usr/include/fuse3", "-lfuse3", "-lutf8proc"]
    subprocess.run(["gcc", "-o", program, SOURCE, *flags], check=True)
    files.mkdir()
    mount.mkdir()

    def mounted(arguments):
        libc = ctypes.CDLL(None, use_errno=True)
        if libc.unshare(_CLONE_NEWNS) or libc.mount(b"none", b"/", None, _PRIVATE_THROUGHOUT, None):
            unavailable(f"Mounting needs root: {os.strerror(ctypes.get_errno())}.")
        with subprocess.Popen([program, mount], cwd=files, stdout=subprocess.PIPE) as disk:
            try:
                if not disk.stdout.readline():
                    unavailable("This machine refuses to mount a FUSE file system.")
                command = [sys.executable, "-m", "pytest", "-q", "-rs", f"--basetemp={mount}/t"]
                return subprocess.run(
                    [*command, *arguments],
                    cwd=request.config.rootpath,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                )
            finally:
                disk.kill()

    def run(*arguments):
        with ThreadPoolExecutor(1) as thread:
            done = thread.submit(mounted, arguments).result()
        assert done.returncode == 0, done.stdout[-20_000:]
        return done.stdout

    return run


@pytest.mark.timeout(1200)
def test_the_quick_tests_of_the_store_pass(on_a_folding_disk):
    said = on_a_folding_disk("tests/store")

    assert re.search(r"\d+ passed", said) and "this volume tells" not in said
