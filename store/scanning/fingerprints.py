"""Recognising a credential's content wherever it turns up, without keeping that content.

Every credential file that is met leaves short salted hashes of its lines, and of the values in it
that look secret. They outlive the file, so `mv .env backup` still makes `backup` a credential.
"""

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
# `re` compiles these patterns on first use. Every listing imports this file, and few need them.
# A secret may have punctuation in it, or stand inside a URL, so text is split in both ways.
_WORD = r"""[^\s"'`=]{8,}"""
_WORD_PART = r"""[^\s"'`=:,;.@<>()\[\]{}&|\\/]{8,}"""
_RANDOM = r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{20}"
# Values that guard nothing, and that a project's own sources are full of.
_NO_SECRET = (
    r"(?i)your[_-]|change[_-]?(?:me|this)|placeholder|replace[_-]|xxxx|example|localhost|^\.{0,2}/"
    r"|^(?:(?:my|super|password|postgres|admin|minio|secret|test|dev|local|root|default)[_-]?)+\d*$"
)
# In a shell, JSON or YAML.
_SETTING = r"""(?:export +)?["']?([\w.-]+)["']? *[=:] *["']?(.*?)["']?,?"""
_PLAIN_VALUE = r"\d{0,5}|[A-Za-z]{1,12}"
_SECRET_NAME = r"(?i)pass|pw|pin|secret|token|key|auth|login|cred"
_PUBLIC_BLOCK = r"-----BEGIN (CERTIFICATE|PUBLIC KEY)-----[^-]*-----END \1-----"


class _Credential(NamedTuple):
    """One version of one credential file, as hashes."""

    size: int
    lines: frozenset[str]
    # Those that give something away: not `PORT=3000`, nor what a template beside it has too.
    telling: frozenset[str]
    # The names that its lines set.
    names: frozenset[str]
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
        self._names: set[str] = set()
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
                        if isinstance(record := json.loads(line), str):
                            self._salt = record.encode()
                            continue
                        size, *sets = record
                        self._add(_Credential(size, *map(frozenset, sets)))
                self.version = len(data)

    def inherit(self, other: "Fingerprints") -> None:
        """For a fork that knows none yet: all that its source knows, and so its salt too."""
        if other.version and not self.version:
            salt = json.dumps(other._salt.decode()).encode()
            durable.replace(self._file, salt + b"\n" + durable.read(other._file))
            self.refresh()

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

        At least half of its lines must be the credential's, and it must have one of its secrets or
        all of its telling lines. So a template that is written after `.env`, with the same port
        and with the key left blank, is no copy. If the file `was_one`, any telling line does.
        """
        if not self.may_be_copy(len(data)):
            return False
        lines = {*map(self._hash, _lines(data))}
        for one in {credential for line in lines for credential in self._by_line.get(line, ())}:
            shared = one.telling & lines
            enough = (shared and (was_one or shared == one.telling)) or self.has_secret(data)
            if lines == one.lines or (enough and 2 * len(lines & one.lines) >= len(lines)):
                return True
        return False

    def may_be_copy(self, size: int) -> bool:
        return size in self.sizes or self._is_small(size)

    def resembles(self, data: bytes) -> bool:
        """Whether a file sets what a credential sets, to other values, as an older copy would."""
        lines = _lines(data) if self._is_small(len(data)) else set()
        ours = [line for line in lines if "=" in line and self._hash(_name(line)) in self._names]
        secret = any(_is_telling(line) and re.search(_SECRET_NAME, _name(line)) for line in ours)
        return 2 * len(ours) > len(lines) and (secret or all(map(_is_telling, ours)))

    def has_secret(self, data: bytes) -> bool:
        """Whether a file holds a secret value from a credential."""
        return bool(self._secrets and self._secrets_in(decoded(data)))

    def lines_with_secrets(self, data: bytes) -> list[int]:
        """Their numbers, from 1."""
        lines = decoded(data).split("\n") if self.has_secret(data) else []
        return [number for number, line in enumerate(lines, 1) if self._secrets_in(line)]

    def is_printed_in(self, output: str) -> bool:
        """Whether a command has printed a credential: a telling line of it, or several others."""
        if not self._known:
            return False
        lines = {*map(self._hash, _normalised(output))} & self._by_line.keys()
        printed = {credential for line in lines for credential in self._by_line[line]}
        return any(lines & one.telling or len(lines & one.lines) > 2 for one in printed)

    def masked(self, text: str) -> str:
        """A prompt, a command or its output, without the secret values in it."""
        for secret in sorted(self._secrets_in(text), key=len, reverse=True):
            text = text.replace(secret, REDACTED)
        return text

    def _is_small(self, size: int) -> bool:
        """Whether half of a file could come from one credential."""
        return bool(self.sizes) and size <= 2 * max(self.sizes) + 1024

    def _secrets_in(self, text: str) -> set[str]:
        lengths = self._secret_lengths
        words = {word for word in _words(text) if len(word) in lengths} if lengths else ()
        return {word for word in words if self._secret_hash(word) in self._secrets}

    def _hashed(self, data: bytes, template: set[str]) -> _Credential | None:
        lines = _lines(data)
        own = lines - template
        if sum(map(len, own)) < _LEAST_SAID:
            return None
        text = re.sub(_PUBLIC_BLOCK, "", decoded(data)) if len(data) <= _LARGEST_BY_LINE else ""
        secrets = _secret_words(text) - _words("\n".join(template))
        return _Credential(
            len(data),
            frozenset(map(self._hash, lines)),
            frozenset(map(self._hash, filter(_is_telling, own))),
            frozenset(self._hash(_name(line)) for line in lines if "=" in line),
            frozenset(map(self._secret_hash, secrets)),
        )

    def _remember(self, found: list[_Credential | None]) -> None:
        new = {one for one in found if one is not None and one not in self._known}
        if not new:
            return
        for one in new:
            self._add(one)
        records = (json.dumps([one.size, *map(sorted, one[1:])]) for one in new)
        # A reader in a sandbox, or on a full disk, knows them for as long as it runs.
        with contextlib.suppress(OSError):
            durable.append(self._file, "".join(f"\n{record}" for record in records).encode())

    def _add(self, credential: _Credential) -> None:
        if credential not in self._known:
            self._known.add(credential)
            self.sizes.add(credential.size)
            self._secrets |= credential.secrets
            self._secret_lengths |= {int(one.partition(":")[0]) for one in credential.secrets}
            self._names |= credential.names
            for line in credential.lines:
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
    return _normalised(re.sub(_PUBLIC_BLOCK, "", decoded(data)))


def _normalised(text: str) -> set[str]:
    """`export A="b"` and `"A": "b",` both become `A=b`. A lone bracket says nothing."""
    lines, as_setting = set(), re.compile(_SETTING).fullmatch
    for line in map(str.strip, text.splitlines()):
        if line.strip("{}[],") and not line.startswith("#"):
            setting = as_setting(line) if len(line) < 4096 else None
            lines.add(f"{setting[1]}={setting[2]}" if setting else line)
    return lines


def _name(line: str) -> str:
    return line.partition("=")[0]


def _is_telling(line: str) -> bool:
    name, is_setting, value = line.partition("=")
    if not is_setting:
        return len(line) >= 8 and not line.startswith(("[", "-----"))
    plain = re.fullmatch(_PLAIN_VALUE, value) and not (value and re.search(_SECRET_NAME, name))
    return not plain and ("@" in value or not re.search(_NO_SECRET, value))


def _words(text: str) -> set[str]:
    return {*re.findall(_WORD, text), *re.findall(_WORD_PART, text)}


def _secret_words(text: str) -> set[str]:
    """`hunter2abc` in `PASSWORD=hunter2abc`, and anything random. Not `postgres` or `us-east-1`."""
    values = set(secret_values(text))
    # Of a long value such as a URL, a host's or a database's name is no secret by itself.
    parts = (part for value in values for part in _words(value))
    words = {word for word in parts if word in values or any(map(str.isdigit, word))}
    words |= {word for word in re.findall(_WORD_PART, text) if re.search(_RANDOM, word[:200])}
    return {word for word in words if not re.search(_NO_SECRET, word)}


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
