"""Patches in git's format, which `git apply` accepts."""

import hashlib
import re
import stat
import zlib
from base64 import b85encode
from collections.abc import Iterator
from typing import NamedTuple

from agent_time_machine.store.model.patterns import lazy_pattern
from agent_time_machine.store.text.diffing import line_hunks
from agent_time_machine.store.text.lines import Hunk, is_binary, split_lines

_CONTEXT = 3
_NOWHERE = b"/dev/null"
_BINARY = b"Binary files %s and %s differ\n"
_NEEDS_QUOTING = lazy_pattern(rb'[^ -~]|["\\]')
_ESCAPES = dict(zip(b'\a\b\t\n\v\f\r"\\', b'abtnvfr"\\', strict=True))
_HEADING = lazy_pattern(rb"[A-Za-z_$]")
_LITERAL_LENGTHS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


class Version(NamedTuple):
    """A file's bytes, or a link's target, with git's mode: 0o100644, 0o100755 or 0o120000."""

    data: bytes
    mode: int
    # `data` then only tells two versions apart, and a patch only says that they differ.
    is_large: bool = False


def file_patch(
    path: bytes,
    old: Version | None,
    new: Version | None,
    *,
    binary: bool = True,
    old_path: bytes | None = None,
) -> bytes:
    """The patch from `old` to `new`, where None is an absent file. Empty if they are the same.

    With `binary` the patch is valid UTF-8: other content goes in as a binary literal. Without
    it, binary files are only said to differ. With another `old_path`, the file was renamed.
    """
    old_path = old_path or path
    if old == new and old_path == path:
        return b""
    if old and new and stat.S_IFMT(old.mode) != stat.S_IFMT(new.mode):
        removal = file_patch(old_path, old, None, binary=binary)
        return removal + file_patch(path, None, new, binary=binary)
    source, target = _quote(b"a/" + old_path), _quote(b"b/" + path)
    patch = [b"diff --git %s %s\n" % (source, target)]
    mode = b""
    if old and new and old.mode == new.mode:
        mode = b" %o" % new.mode
    elif old and new:
        patch.append(b"old mode %o\nnew mode %o\n" % (old.mode, new.mode))
    elif old:
        patch.append(b"deleted file mode %o\n" % old.mode)
        target = _NOWHERE
    elif new:
        patch.append(b"new file mode %o\n" % new.mode)
        source = _NOWHERE
    is_same = bool(old and new and old.data == new.data)
    if old_path != path:
        patch += [b"similarity index 100%\n"] * is_same
        patch.append(b"rename from %s\nrename to %s\n" % (_quote(old_path), _quote(path)))
    if is_same:
        return b"".join(patch)
    if (old and old.is_large) or (new and new.is_large):
        return b"".join([*patch, _BINARY % (source, target)])
    before, after = old.data if old else b"", new.data if new else b""
    opaque = is_binary(before) or is_binary(after)
    literal = binary and (opaque or not is_utf8(before) or not is_utf8(after))
    digits = 40 if literal else 7  # git applies a literal only to the blob that it names in full
    patch.append(b"index %s..%s%s\n" % (_blob_id(old)[:digits], _blob_id(new)[:digits], mode))
    if literal:
        patch += [b"GIT binary patch\n", *_literal(after), *_literal(before)]
    elif opaque:
        patch.append(_BINARY % (source, target))
    elif before != after:
        patch += [_label(b"---", source), _label(b"+++", target)]
        patch += _unified(before, after)
    return b"".join(patch)


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _blob_id(version: Version | None) -> bytes:
    if version is None:
        return b"0" * 40
    digest = hashlib.sha1(b"blob %d\0" % len(version.data), usedforsecurity=False)
    digest.update(version.data)
    return digest.hexdigest().encode()


def _quote(name: bytes) -> bytes:
    def escape(match: re.Match[bytes]) -> bytes:
        byte = match[0][0]
        return b"\\%c" % _ESCAPES[byte] if byte in _ESCAPES else b"\\%03o" % byte

    escaped = _NEEDS_QUOTING.sub(escape, name)
    return name if escaped == name else b'"%s"' % escaped


def _label(sign: bytes, name: bytes) -> bytes:
    # Without the tab, what follows a space could be read as a timestamp.
    return b"%s %s%s\n" % (sign, name, b"\t" if b" " in name else b"")


def _literal(data: bytes) -> Iterator[bytes]:
    yield b"literal %d\n" % len(data)
    packed = zlib.compress(data, 1)
    for start in range(0, len(packed), len(_LITERAL_LENGTHS)):
        chunk = packed[start : start + len(_LITERAL_LENGTHS)]
        yield b"%c%s\n" % (_LITERAL_LENGTHS[len(chunk) - 1], b85encode(chunk, pad=True))
    yield b"\n"


def _unified(before: bytes, after: bytes) -> Iterator[bytes]:
    old, new = split_lines(before), split_lines(after)
    heading, searched = b"", 0
    for group in _groups(line_hunks(before, after)):
        first, last = group[0], group[-1]
        lead, trail = min(_CONTEXT, first.old_start), min(_CONTEXT, len(old) - last.old_end)
        at = first.old_start - lead
        for line in reversed(old[searched:at]):
            if _HEADING.match(line):
                heading = b" " + line[:80].decode(errors="ignore").encode().rstrip()
                break
        searched = at
        old_span = _span(at, last.old_end + trail)
        new_span = _span(first.new_start - lead, last.new_end + trail)
        yield b"@@ -%s +%s @@%s\n" % (old_span, new_span, heading)
        for hunk in group:
            yield from _signed(b" ", old[at : hunk.old_start])
            yield from _signed(b"-", old[hunk.old_start : hunk.old_end])
            yield from _signed(b"+", new[hunk.new_start : hunk.new_end])
            at = hunk.old_end
        yield from _signed(b" ", old[at : at + trail])


def _groups(changes: list[Hunk]) -> list[list[Hunk]]:
    """Changes whose context would touch share one heading."""
    groups: list[list[Hunk]] = []
    for hunk in changes:
        if groups and hunk.old_start - groups[-1][-1].old_end <= 2 * _CONTEXT:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    return groups


def _span(start: int, end: int) -> bytes:
    if end - start == 1:
        return b"%d" % end
    return b"%d,%d" % (start + (end > start), end - start)


def _signed(sign: bytes, lines: list[bytes]) -> Iterator[bytes]:
    if lines:
        yield sign + sign.join(lines)
        if not lines[-1].endswith(b"\n"):
            yield b"\n\\ No newline at end of file\n"
