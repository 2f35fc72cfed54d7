"""Escapes control characters and invalid Unicode in paths, commands and prompts."""

import re

from agent_time_machine.store.model.paths import path_bytes, path_text
from agent_time_machine.store.model.patterns import lazy_pattern

__all__ = ["path_bytes", "path_text", "printable", "valid_text"]

_UNPRINTABLE = lazy_pattern(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
_SURROGATE = lazy_pattern("[\ud800-\udfff]")


def printable(text: str) -> str:
    """One line, with control characters and direction overrides spelt out."""
    return _UNPRINTABLE.sub(_escape, text)


def valid_text(text: str) -> str:
    """Text that can be encoded: a lone surrogate would end an MCP server."""
    return text if text.isascii() else _SURROGATE.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:  # A byte that was not UTF-8.
        return f"\\x{code - 0xDC00:02x}"
    return match[0].encode("unicode_escape").decode()
