"""Recognising a credential's content wherever it turns up, without keeping that content.

Every credential file that is met leaves short salted hashes of its lines, and of the values in it
that look secret. They outlive the file, so `mv .env backup` still makes `backup` a credential.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from agent_time_machine.store.model import file_names
from agent_time_machine.store.platform import durable, reading
from agent_time_machine.store.redaction.redacting import REDACTED, secret_values
from agent_time_machine.store.text.decoding import decoded

FILE = "fingerprints"
# A larger file is a key store or an archive. Only an exact copy of it is recognised.
_LARGEST_BY_LINE = 64 << 10
_LARGEST = 20 << 20
# A credential that says less than this in all gives nothing away: `A=1`.
_LEAST_SAID = 6
# In a command's output, a shorter line may be there by chance.
_SHORTEST_TELLING_LINE = 12
_WORD = re.compile(r"""[^\s"'`=:,;.@<>()\[\]{}&|\\/]{8,}""")
_RANDOM = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{20}")
_PLACEHOLDER = re.compile(r"(?i)your[_-]|change[_-]?(?:me|this)|placeholder|replace[_-]|xxxx")
_PUBLIC_BLOCK = re.compile(r"-----BEGIN (CERTIFICATE|PUBLIC KEY)-----[^-]*-----END \1-----")


class _Credential(NamedTuple):
    """One version of one credential file, as hashes."""

    size: int
    lines: frozenset[str]
    # The lines that no template beside it has. `.env` often begins as a copy of `.env.example`.
    own_lines: frozenset[str]
    # Each is "LENGTH:HASH", so that a word of any other length need not be hashed.
    secrets: frozenset[str]


class Fingerprints:
    """Those of one workspace. The file only grows, so any process may add to it with no lock."""

    def __init__(self, folder: Path) -> None:
        self._file = f"{folder}/{FILE}"
        self._salt = folder.name.encode()
        # How much of the file has been read. It differs whenever more is known.
        self.version = 0
        self.sizes: set[int] = set()
        self._known: set[_Credential] = set()
        self._by_line: dict[str, list[_Credential]] = {}
        self._secrets: set[str] = set()
        self._secret_lengths: set[int] = set()
        self.refresh()

    def refresh(self) -> None:
        """Take in what other processes have learnt."""
        if not os.access(self._file, os.F_OK):
            return
        with contextlib.suppress(OSError):
            if os.stat(self._file).st_size != self.version:
                data = durable.read(self._file)
                for line in data.splitlines():
                    with contextlib.suppress(ValueError, TypeError):  # A crash cut it short.
                        size, *sets = json.loads(line)
                        self._take_in(_Credential(size, *map(frozenset, sets)))
                self.version = len(data)

    def learn_files(self, files: Iterable[bytes]) -> None:
        """Remember these credential files, given by absolute paths, as they are now."""
        found = []
        templates: dict[bytes, set[str]] = {}
        for file in files:
            folder = os.path.dirname(file)
            if folder not in templates:
                templates[folder] = _template_lines(folder)
            found.append(self._hashed(_content(file), templates[folder]))
        self._remember(found)

    def learn(self, data: bytes) -> None:
        self._remember([self._hashed(data, set())])

    def is_copy(self, data: bytes, *, was_one: bool = False) -> bool:
        """Whether a file is a credential under another name, even one that was edited a little.

        At least half of its lines must be the credential's, and it must have either all of that
        one's own lines or one of its secrets. So a template that is written after `.env`, with
        the same port and with the key left blank, is no copy. A file that `was_one` stays one for
        as long as it has any such line.
        """
        if len(data) not in self.sizes and len(data) > 2 * max(self.sizes, default=-512) + 1024:
            return False
        lines = {*map(self._hash, _lines(data))}
        for credential in {one for line in lines for one in self._by_line.get(line, ())}:
            mostly = 2 * len(lines & credential.lines) >= len(lines)
            if was_one or (mostly and (credential.own_lines <= lines or self.has_secret(data))):
                return True
        return False

    def has_secret(self, data: bytes) -> bool:
        """Whether a file holds a secret value from a credential."""
        return bool(self._secrets and self._secrets_in(decoded(data)))

    def lines_with_secrets(self, data: bytes) -> list[int]:
        """Their numbers, from 1."""
        lines = decoded(data).split("\n") if self.has_secret(data) else []
        return [number for number, line in enumerate(lines, 1) if self._secrets_in(line)]

    def is_shown_in(self, output: str) -> bool:
        """Whether a command has printed a secret value, or a line of a credential."""
        lines = (line.strip() for line in output.splitlines() if self._by_line)
        telling = (line for line in lines if len(line) >= _SHORTEST_TELLING_LINE)
        return bool(self._secrets_in(output)) or any(
            self._hash(line) in self._by_line for line in telling
        )

    def masked(self, text: str) -> str:
        """A prompt or a command without the secret values in it."""
        if found := self._secrets_in(text):
            return _WORD.sub(lambda word: REDACTED if word[0] in found else word[0], text)
        return text

    def _secrets_in(self, text: str) -> set[str]:
        lengths = self._secret_lengths
        words = {word for word in _WORD.findall(text) if len(word) in lengths} if lengths else ()
        return {word for word in words if self._secret_hash(word) in self._secrets}

    def _hashed(self, data: bytes, template: set[str]) -> _Credential | None:
        lines = _lines(data)
        own = lines - template
        if sum(map(len, own)) < _LEAST_SAID:
            return None
        text = _PUBLIC_BLOCK.sub("", decoded(data)) if len(data) <= _LARGEST_BY_LINE else ""
        secrets = _secret_words(text) - {*_WORD.findall("\n".join(template))}
        return _Credential(
            len(data),
            frozenset(map(self._hash, lines)),
            frozenset(map(self._hash, own)),
            frozenset(map(self._secret_hash, secrets)),
        )

    def _remember(self, found: list[_Credential | None]) -> None:
        new = {one for one in found if one is not None and one not in self._known}
        if not new:
            return
        for one in new:
            self._take_in(one)
        records = (json.dumps([one.size, *map(sorted, one[1:])]) for one in new)
        # A reader in a sandbox, or on a full disk, knows them for as long as it runs.
        with contextlib.suppress(OSError):
            durable.append(self._file, "".join(f"\n{record}" for record in records).encode())

    def _take_in(self, credential: _Credential) -> None:
        if credential not in self._known:
            self._known.add(credential)
            self.sizes.add(credential.size)
            self._secrets |= credential.secrets
            self._secret_lengths |= {int(one.partition(":")[0]) for one in credential.secrets}
            for line in credential.own_lines:
                self._by_line.setdefault(line, []).append(credential)

    def _hash(self, text: str) -> str:
        data = text.encode(errors="surrogatepass")
        return hashlib.blake2s(data, digest_size=5, key=self._salt).hexdigest()

    def _secret_hash(self, word: str) -> str:
        return f"{len(word)}:{self._hash(word)}"


def _lines(data: bytes) -> set[str]:
    """What a file says, whatever its encoding, line ends, indentation and comments."""
    if len(data) > _LARGEST_BY_LINE:
        return {hashlib.sha256(data).hexdigest()}
    stripped = map(str.strip, _PUBLIC_BLOCK.sub("", decoded(data)).splitlines())
    return {line for line in stripped if line and not line.startswith("#")}


def _secret_words(text: str) -> set[str]:
    """`hunter2abc` in `PASSWORD=hunter2abc`, and anything random. Not `postgres` or `us-east-1`."""
    named = (word for value in secret_values(text) for word in _WORD.findall(value))
    words = {word for word in named if len(word) >= 16 or any(map(str.isdigit, word))}
    words |= {word for word in _WORD.findall(text) if _RANDOM.search(word[:200])}
    return {word for word in words if not _PLACEHOLDER.search(word)}


def _template_lines(folder: bytes) -> set[str]:
    try:
        templates = filter(file_names.is_template, os.listdir(folder))
        return {line for name in templates for line in _lines(_content(folder + b"/" + name))}
    except OSError:
        return set()


def _content(file: bytes) -> bytes:
    """Empty if it is no regular file, or is too large or unreadable."""
    try:
        return reading.read_once(None, file, _LARGEST).data
    except (OSError, reading.Changing):
        return b""
