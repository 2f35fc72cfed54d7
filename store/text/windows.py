"""Searching content that is too large to hold, a few megabytes at a time."""

import codecs
import itertools
import re
from collections.abc import Iterator

from agent_time_machine.store.text.decoding import is_utf16
from agent_time_machine.store.text.density import is_dense

_WINDOW = 4 << 20
# A match up to this long lies whole in one window. A private key is a few kilobytes.
_OVERLAP = 32 << 10
_SHORTEST_STRING, _END = 8, 1024
_AS_FLAGS = bytes(32 <= byte < 127 or byte in b"\t\r\n" for byte in range(256))
_STRING = re.compile(b"\1" * _SHORTEST_STRING + b"+")


def text_windows(pieces: Iterator[bytes]) -> Iterator[tuple[int, bytes]]:
    """Parts that overlap, each with the number of lines before it. UTF-16 comes as UTF-8."""
    first = next(pieces, b"")
    pieces = itertools.chain([first], pieces)
    if is_utf16(first):
        pieces = (text.encode() for text in codecs.iterdecode(pieces, "utf-16", "replace"))
    lines, data = 0, b""
    for piece in pieces:
        data += _strings(piece) if is_dense(piece) else piece
        if len(data) >= _WINDOW:
            yield lines, data
            # At a line's start if one is near, so that no window begins in the middle of a word.
            cut = len(data) - _OVERLAP
            cut = data.rfind(b"\n", cut - _OVERLAP, cut) + 1 or cut
            lines, data = lines + data.count(b"\n", 0, cut), data[cut:]
    yield lines, data


def _strings(piece: bytes) -> bytes:
    """The text in it, as `strings` finds it, and its two ends, which may go on in a neighbour."""
    runs = (piece[slice(*run.span())] for run in _STRING.finditer(piece.translate(_AS_FLAGS)))
    return b" ".join([piece[:_END], *runs, piece[-_END:]])
