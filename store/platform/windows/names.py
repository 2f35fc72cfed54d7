"""What Windows makes of a name. It needs nothing of Windows, so it is tested everywhere."""

import ntpath
import re

# These would name another place: `a\b` is in a folder, and `a:b` is a hidden stream of `a`.
_FORBIDDEN = re.compile(r'[\0-\x1f<>:"/\\|?*]')
# A disk can hold these, but most programs would open a device, or the name without its ending.
_RESERVED = re.compile(
    r"(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[1-9¹²³]) *(?:\..*)?|.*[. ]", re.IGNORECASE
)
_LONGEST = 255


def can_exist(name: str) -> bool:
    """Git Bash, for one, can leave a file named `nul`. It is saved and removed like any other."""
    units = len(name.encode("utf-16-le", "surrogatepass")) // 2
    return units <= _LONGEST and name != ".." and not _FORBIDDEN.search(name)


def can_create(name: str) -> bool:
    return can_exist(name) and not _RESERVED.fullmatch(name)


def can_hold(path: bytes) -> bool:
    """Whether each name in a workspace path can be created."""
    try:
        return all(map(can_create, path.decode("utf-8", "surrogatepass").split("/")))
    except UnicodeDecodeError:
        return False


def extended(absolute: str) -> str:
    r"""`C:/a/b` as `\\?\C:\a\b`, which may be longer than 260 characters and is taken literally."""
    path = ntpath.normpath(absolute)
    if path.startswith("\\\\?\\"):
        return path
    return "\\\\?\\UNC" + path[1:] if path.startswith("\\\\") else "\\\\?\\" + path


def plain(path: str) -> str:
    """The way back from `extended`."""
    if path.startswith("\\\\?\\UNC\\"):
        return "\\" + path[7:]
    return path[4:] if path.startswith("\\\\?\\") and path[5:6] == ":" else path
