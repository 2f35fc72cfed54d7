"""Another operating system must need changes in store/platform alone."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
# import-linter holds the modules that only store.platform may import.
SYSTEM_SPECIFIC = re.compile(
    r"""dir_fd=|AF_UNIX|start_new_session|\.st_(blocks|uid|gid|ctime|ctime_ns)\b|\.(symlink|hardlink)_to\(
    |\bposix\.|\#!/bin/sh|\bsys\.platform|["']/(proc|tmp|var)\b
    |\bos\.(O_(?!WRONLY)[A-Z]+|fork|nice|kill|killpg|fsync|pread|pwrite|statvfs|gete?uid
        |chown|fchmod|link|symlink|name)\b
    |^\s*(import|from)\ (filelock|psutil|pwd|resource|termios|msvcrt)\b""",
    re.VERBOSE,
)


def test_system_calls_stay_in_the_platform_package():
    files = [
        file for top in ("store", "server", "resources") for file in ROOT.glob(f"{top}/**/*.py")
    ]
    found = {
        (file, line)
        for file in files
        for line in file.read_text("utf-8").splitlines()
        if SYSTEM_SPECIFIC.search(line)
    }
    inside = {(file, line) for file, line in found if ROOT / "store/platform" in file.parents}
    assert inside
    assert found - inside == set()
