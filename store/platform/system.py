"""What differs between systems in their folders, users and desktops."""

import os
import sys

FOLDS_CASE = sys.platform == "darwin"
# What is in these only looks like files.
DEVICE_FOLDERS = ("/dev", "/proc", "/sys")
TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/private/tmp", "/private/var/tmp", "/private/var/folders")


def is_mine(status: os.stat_result) -> bool:
    return status.st_uid == os.geteuid()


def has_browser() -> bool:
    """On Linux with no screen, Python would start a text browser in this terminal."""
    names = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return any(map(os.environ.get, names)) or sys.platform != "linux"
