"""Workspace paths: bytes joined by "/", with b"" for the root.

An absolute path is spelt as the system spells it. `slashed` and `is_inside` work on those.
"""

import os
from collections.abc import Container, Iterator, Sequence
from typing import AnyStr

from agent_time_machine.store.model.patterns import lazy_pattern

_LOOKS_ESCAPED = lazy_pattern(rb"\\(?=x(?:5c|[89a-f][0-9a-f]))")
_ESCAPE = lazy_pattern(rb"\\x(5c|[89a-f][0-9a-f])")


def join(folder: bytes, name: bytes) -> bytes:
    return folder + b"/" + name if folder and name else folder or name


def split(path: bytes) -> tuple[bytes, bytes]:
    folder, _, name = path.rpartition(b"/")
    return folder, name


def parts(path: bytes) -> list[bytes]:
    return path.split(b"/") if path else []


def parents(path: bytes) -> Iterator[bytes]:
    """The folders above a path, nearest first, ending with the root."""
    while path:
        path = path.rpartition(b"/")[0]
        yield path


def within(path: bytes, folders: Container[bytes]) -> bool:
    """Whether the path is one of these, or lies under one."""
    return path in folders or any(parent in folders for parent in parents(path))


def slashed(path: AnyStr) -> AnyStr:
    """With "/" between its names. Only on Windows is a backslash anything but a character."""
    if os.sep == "/":
        return path
    return path.replace("\\", "/") if isinstance(path, str) else path.replace(b"\\", b"/")


def is_inside(path: str, *folders: str) -> bool:
    """Whether an absolute path is one of these folders, or lies under one."""
    path = slashed(path) + "/"
    return any(path.startswith(slashed(folder).rstrip("/") + "/") for folder in folders)


def from_folder(path: AnyStr, folder: AnyStr) -> AnyStr:
    """The way from an absolute folder, as in `../b/file`. To another drive it is the whole path."""
    try:
        return slashed(os.path.relpath(path, folder))
    except ValueError:
        return slashed(path)


def folded(path: bytes) -> bytes:
    """The same for all spellings that a volume may take for one: any case, any Unicode form."""
    if path.isascii():
        return path.lower()
    from unicodedata import normalize

    return encode_path(normalize("NFD", normalize("NFD", decode_path(path)).casefold()))


def path_text(path: bytes) -> str:
    r"""Spell a path in valid Unicode. Other bytes become \xNN; `path_bytes` is the way back."""
    if b"\\" in path:
        path = _LOOKS_ESCAPED.sub(rb"\\x5c", path)
    return path.decode("utf-8", "backslashreplace") or "."


def some_names(chosen: Sequence[bytes | str], most: int = 5) -> str:
    """The first few paths or ids, as in "a, b and 3 more"."""
    more = len(chosen) - most
    names = (name if isinstance(name, str) else path_text(name) for name in chosen[:most])
    return ", ".join(names) + (f" and {more:,} more" if more > 0 else "")


def path_bytes(text: str) -> bytes:
    try:
        raw = text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        raw = text.encode("utf-8", "surrogatepass")
    return b"" if raw == b"." else _ESCAPE.sub(lambda match: bytes([int(match[1], 16)]), raw)


def decode_path(path: bytes) -> str:
    """A path as JSON can hold it exactly. Unlike `os.fsdecode`, it ignores the locale."""
    return path.decode("utf-8", "surrogateescape")


def encode_path(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
