"""Encryption with age. Stock `age` opens what is sealed here, and the other way round.

Whatever is sealed is opened again before it counts as saved. The person's key may be on another
machine, so the check uses one more key, made for the purpose and then thrown away.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from agent_time_machine.store.model.errors import BadInput, Damaged, WrongKey
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.platform import durable
from agent_time_machine.store.text.decoding import decoded

_LARGEST_KEY_FILE = 1 << 20
_SECRET_PREFIX = "AGE-SECRET-KEY-"


class Source(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Sink(Protocol):
    def write(self, data: bytes, /) -> int: ...


class Key:
    """The private keys of one file, or a new one."""

    def __init__(self, identities: list[Any], place: str) -> None:
        self._identities = identities
        self.place = place

    @classmethod
    def new(cls) -> Key:
        import pyrage

        return cls([pyrage.x25519.Identity.generate()], "a new key")

    @classmethod
    def load(cls, path: Path) -> Key:
        """A file as `age-keygen` writes it, or an SSH key with no passphrase."""
        import pyrage

        hint = "Name a file made by `age-keygen`, or an SSH private key with no passphrase."
        try:
            with open(path, "rb") as file:
                text = decoded(file.read(_LARGEST_KEY_FILE))
        except OSError as error:
            raise WrongKey(f"The key {path} cannot be read: {error.strerror}.", hint=hint) from None
        lines = [line for raw in text.splitlines() if (line := raw.strip()) and line[0] != "#"]
        try:
            if lines and lines[0].startswith("-----BEGIN"):
                found = [pyrage.ssh.Identity.from_buffer("\n".join([*lines, ""]).encode())]
            else:
                found = [pyrage.x25519.Identity.from_str(line) for line in lines]
        except pyrage.IdentityError:  # Its message may quote the key.
            found = []
        if not found:
            raise WrongKey(f"{path} does not hold a private key that age can use.", hint=hint)
        return cls(found, str(path))

    @property
    def recipients(self) -> list[str]:
        """The public halves. That of an SSH key cannot be worked out here."""
        return [str(one.to_public()) for one in self._identities if hasattr(one, "to_public")]

    def joined(self, other: Key) -> Key:
        """Opens whatever either of the two opens."""
        return Key([*self._identities, *other._identities], self.place)

    def fits(self, recipients: Sequence[str]) -> bool:
        try:
            return self.unseal(seal(b"?", recipients), "a test") == b"?"
        except WrongKey:
            return False

    def save(self, path: Path) -> None:
        """Never over another file: that may be the only key to older backups."""
        made = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        text = f"# created: {made}\n# public key: {self.recipients[0]}\n{self._identities[0]}\n"
        durable.make_folder(path.parent)
        durable.put_new(path, text.encode())
        self.place = str(path)

    def unseal(self, sealed: bytes, what: str) -> bytes:
        import pyrage

        try:
            return bytes(pyrage.decrypt(sealed, self._identities))
        except (pyrage.DecryptError, OSError) as error:
            raise self._failure(error, what) from None

    def unseal_stream(self, source: Source, sink: Sink, what: str) -> None:
        """The sink may have had part of the text before damage is found."""
        import pyrage

        guarded = _Guarded(source, sink)
        try:
            pyrage.decrypt_io(guarded, guarded, self._identities)
        except (pyrage.DecryptError, OSError) as error:
            guarded.check()
            raise self._failure(error, what) from None
        guarded.check()

    def _failure(self, error: Exception, what: str) -> Exception:
        if "no matching keys" in str(error).lower():
            return WrongKey(
                f"The key in {self.place} does not open {what}.",
                hint="Use the private key of one of the recipients that it was encrypted to.",
            )
        return Damaged(f"{what} is damaged: it does not decrypt.", hint="Use another copy of it.")


def check_recipient(text: str) -> str:
    """A public key, as typed or pasted, in the form in which it is kept."""
    # An SSH key's comment names a person and a machine, and is no part of the key.
    recipient = " ".join(text.strip("\ufeff").split()[:2])
    _recipient(recipient)
    return recipient


def recipients_with(key: Key | None, typed: Sequence[str]) -> list[str]:
    """These public keys, and the private key's own unless it is one of them."""
    wanted = list(dict.fromkeys(map(check_recipient, typed)))
    if key is None or (wanted and key.fits(wanted)):
        return wanted
    if not key.recipients:
        raise WrongKey(
            f"{key.place} is an SSH key, so its public half must be given too.",
            hint=Hint.GIVE_RECIPIENT(),
        )
    return [key.recipients[0], *wanted]


def seal(data: bytes, recipients: Sequence[str]) -> bytes:
    import pyrage

    check_key = Key.new()
    sealed = bytes(pyrage.encrypt(data, _parsed(recipients, check_key)))
    if check_key.unseal(sealed, "What was just encrypted") != data:
        raise Damaged("What was just encrypted came back changed.", hint="Try again.")
    return sealed


def seal_stream(source: Source, sink: Sink, recipients: Sequence[str]) -> Key:
    """Returns the check key. The caller must read back what was written, and open it with that."""
    import pyrage

    check_key, guarded = Key.new(), _Guarded(source, sink)
    try:
        pyrage.encrypt_io(guarded, guarded, _parsed(recipients, check_key))
    finally:
        guarded.check()
    return check_key


class _Guarded:
    """Keeps a stream's own failure. pyrage renames it, and on the last chunk swallows it."""

    def __init__(self, source: Source, sink: Sink) -> None:
        self._source = source
        self._sink = sink
        self._failure: BaseException | None = None

    def read(self, size: int) -> bytes:
        try:
            return self._source.read(size)
        except BaseException as error:
            self._failure = self._failure or error
            raise

    def write(self, data: bytes) -> int:
        try:
            self._sink.write(data)
        except BaseException as error:
            self._failure = self._failure or error
            raise
        return len(data)

    def flush(self) -> None:
        pass

    def check(self) -> None:
        if self._failure is not None:
            raise self._failure


def _parsed(recipients: Sequence[str], check_key: Key) -> list[Any]:
    if not recipients:  # The check key alone would seal it for nobody.
        raise BadInput("There is no key to encrypt to.", hint="Give a recipient.")
    return [_recipient(text) for text in (*recipients, *check_key.recipients)]


def _recipient(text: str) -> Any:
    import pyrage

    try:
        kind = pyrage.ssh if text.startswith("ssh-") else pyrage.x25519
        return kind.Recipient.from_str(text)
    except (pyrage.RecipientError, UnicodeError):
        public = text.startswith(("age1", "ssh-"))
        private = _SECRET_PREFIX in text.upper()
        shown = repr(text[:80]) if public else "A private key" if private else "That"
        raise BadInput(
            f"{shown} is not an age recipient.",
            hint="Give a public key: `age1…`, as `age-keygen -y FILE` prints, or `ssh-ed25519 …`.",
        ) from None
