"""What differs between systems in their folders, users and desktops."""

import io
import os
import sys
from pathlib import Path
from typing import IO

# Whether commands are run by sh or its like, unless someone chooses otherwise.
HAS_SH = sys.platform != "win32"
# Whether a file can be executable, or closed to others, by its mode.
HAS_MODES = sys.platform != "win32"
# Whether a file that is open or mapped can be deleted, and the folder around it renamed.
MOVES_OPEN_FILES = sys.platform != "win32"
_MACOS_CERTIFICATES = "/etc/ssl/cert.pem"

if sys.platform == "win32":
    from agent_time_machine.store.platform.windows.names import can_hold as can_hold

    DEVICE_FOLDERS = ("//.", "/dev")
    TEMPORARY_FOLDERS = tuple({os.path.realpath(os.getenv(n, "/Temp")) for n in ("TEMP", "TMP")})
else:
    # What is in these only looks like files.
    DEVICE_FOLDERS = ("/dev", "/proc", "/sys")
    TEMPORARY_FOLDERS = (
        "/tmp",
        "/var/tmp",
        "/private/tmp",
        "/private/var/tmp",
        "/private/var/folders",
    )

    def can_hold(path: bytes) -> bool:
        """Whether the system allows each name in a workspace path."""
        return True


def from_unix_shell(word: str) -> str:
    """On Windows that is Git Bash, which spells `C:/Users` as `/c/Users`."""
    if sys.platform == "win32" and word[:3:2] == "//" and word[1].isalpha():
        return f"{word[1].upper()}:{word[2:]}"
    return word


def held_mode(mode: int, *, is_folder: bool) -> int:
    """What is read back after this mode is set. Windows keeps only whether a file is read-only."""
    if HAS_MODES:
        return mode
    return 0o755 if is_folder else 0o644 if mode & 0o200 else 0o444


def is_mine(path: Path) -> bool:
    if sys.platform == "win32":
        from agent_time_machine.store.platform.windows import owners

        return owners.is_mine(path)
    return path.lstat().st_uid == os.geteuid()


def is_private(path: Path) -> bool:
    """Whether no other user may read or write it."""
    if sys.platform == "win32":
        from agent_time_machine.store.platform.windows import owners

        return owners.is_private(path)
    return not path.stat().st_mode & 0o077


def how_to_close(path: Path) -> str:
    """To other users, as a sentence."""
    if sys.platform == "win32":
        return f"Take them off its list, under Properties and Security: {path}."
    import shlex

    return f"Run `chmod 600 {shlex.quote(str(path))}`."


def prepare_streams() -> None:
    """A name that the locale cannot spell must not end a command."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
            if sys.platform == "win32":
                from agent_time_machine.store.platform.windows import console

                console.prepare(stream)


def is_terminal(stream: IO[str]) -> bool:
    if sys.platform == "win32":
        from agent_time_machine.store.platform.windows import console

        return stream.isatty() and not console.is_other_device(stream)
    return stream.isatty()


def spare_certificates() -> str | None:
    """The system's CA bundle, if Python has none: python.org's build for macOS starts without."""
    import ssl

    own = ssl.get_default_verify_paths()
    is_lacking = not (own.cafile or own.capath) and os.path.isfile(_MACOS_CERTIFICATES)
    return _MACOS_CERTIFICATES if is_lacking else None


def has_browser() -> bool:
    """On Linux with no screen, Python would start a text browser in this terminal."""
    names = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return any(map(os.environ.get, names)) or sys.platform != "linux"
