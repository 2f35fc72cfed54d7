"""The secret scan: Kingfisher's rules, offline, and ours for the secrets that have no set shape.

It fails closed. What cannot be scanned counts as a finding, and no comment or setting waives one.
A finding never holds the value.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agent_time_machine.store.home.home import Home
from agent_time_machine.store.model import paths
from agent_time_machine.store.model.errors import SecretsFound
from agent_time_machine.store.model.messages import Text
from agent_time_machine.store.model.paths import path_text
from agent_time_machine.store.remote import secret_patterns, unpacking
from agent_time_machine.store.text.decoding import decoded, is_utf16
from agent_time_machine.store.text.windows import text_windows

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

_UNSCANNABLE = "an archive that cannot be scanned"
_MAX_NESTING = 4
_SHOWN = 20
# Compiling the rules takes seconds, so a process does it once, and the home keeps the result.
_loaded: list[Scanner] = []


class Finding(NamedTuple):
    path: str
    # 0 where the finding is about the whole file.
    line: int
    kind: str

    def __str__(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''} ({self.kind})"


class SecretScan:
    def __init__(self, home: Home, token: str = "") -> None:
        """`token` is the remote's own, which is a secret whatever it looks like."""
        self._folder = home.path / "scanner"
        self._token = token.encode()

    def file(self, path: bytes, data: bytes) -> list[Finding]:
        found = sorted(dict(self._scan_with_members(data, 0)).items())
        return [Finding(self.shown(path), line, kind) for line, kind in found]

    def large_file(self, path: bytes, pieces: Iterator[bytes]) -> list[Finding]:
        """For a file that is no archive, since one can be opened only in memory."""
        found = {
            before + line: kind
            for before, window in text_windows(pieces)
            for line, kind in self._scan_bytes(window)
        }
        return [Finding(self.shown(path), line, kind) for line, kind in sorted(found.items())]

    def names(self, chosen: Iterable[bytes]) -> list[Finding]:
        listed = [*chosen]
        if not self.holds_secret(b"\n".join(listed)):
            return []
        with_secrets = filter(self.holds_secret, listed)
        return [Finding(self.shown(path), 0, "a secret in its name") for path in with_secrets]

    def holds_secret(self, text: bytes) -> bool:
        return any(self._scan_bytes(text))

    def shown(self, path: bytes) -> str:
        """The path for a message, with `[secret]` for each part that holds one."""
        if self.holds_secret(path):
            parts = [b"[secret]" if self.holds_secret(p) else p for p in paths.parts(path)]
            path = b"/".join(parts) if b"[secret]" in parts else b"[secret]"
        return path_text(path)

    def _scan_with_members(self, data: bytes, depth: int) -> Iterator[tuple[int, str]]:
        yield from self._scan_bytes(data)
        try:
            members = unpacking.members(data)
        except unpacking.Unreadable:
            members = None
        if members is None or (members and depth == _MAX_NESTING):
            yield 0, _UNSCANNABLE
            return
        for member in members:
            for _, kind in self._scan_with_members(member, depth + 1):
                yield 0, kind if kind == _UNSCANNABLE or depth else f"{kind}, in the archive"

    def _scan_bytes(self, data: bytes) -> Iterator[tuple[int, str]]:
        if is_utf16(data):
            yield from self._scan_bytes(decoded(data).lstrip("\ufffe\ufeff").encode())
        for offset, kind in secret_patterns.find(data):
            yield data.count(b"\n", 0, offset) + 1, kind
        if len(self._token) >= 8 and (offset := data.find(self._token)) >= 0:
            yield data.count(b"\n", 0, offset) + 1, "the remote's token"
        try:
            found = _scanner(self._folder).scan(data)
        except Exception as error:  # Its message could quote what it was reading.
            raise SecretsFound(
                f"The secret scan could not run ({type(error).__name__}), so nothing was sent.",
                hint="Install agent-time-machine again, which brings the scanner with it.",
            ) from None
        for finding in found:
            if finding.visible and not secret_patterns.is_placeholder(finding.secret.encode()):
                yield finding.location["line"], finding.rule_id.partition(".")[2]


def refusal(findings: list[Finding], hint: Text) -> SecretsFound:
    more = f"; and {len(findings) - _SHOWN:,} more" if len(findings) > _SHOWN else ""
    listed = "; ".join(map(str, findings[:_SHOWN]))
    return SecretsFound(
        f"The secret scan stopped this, and nothing was committed or sent: {listed}{more}.",
        hint=hint,
    )


def _scanner(cache: Path) -> Scanner:
    if not _loaded:
        from kingfisher_sdk import Rules, Scanner

        with contextlib.suppress(OSError):
            cache.mkdir(0o700, exist_ok=True)
        # Its other scanners honour "ignore" comments, and its validation calls the providers.
        _loaded.append(Scanner(Rules(cache_dir=cache)))
    return _loaded[0]
