"""Credential files, kept encrypted. Saving one takes only the public key.

Sealing the same bytes twice gives two blobs, so a sealed entry carries a mark that tells versions
apart: "SALT.DIGEST". The digest is slow to compute, since whoever copies the store can test guesses
at a whole file against it. The salt follows the recipients, so a new key seals everything again.
"""

import functools
import hashlib
from collections.abc import Sequence

from agent_time_machine.store.home import sealing, vault_key
from agent_time_machine.store.home.home import Home
from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.model.errors import BadInput, WrongKey
from agent_time_machine.store.model.kinds import Hint


def mark_of(data: bytes, recipients: Sequence[str]) -> str:
    return _mark(hashlib.sha256(data).digest(), _salt(recipients))


def mark_like(data: bytes, other: str) -> str:
    """The mark that these bytes would have had when `other` was made."""
    return _mark(hashlib.sha256(data).digest(), other.partition(".")[0])


def load_key(home: Home) -> Key:
    """The chosen key, together with the one that the home had made before it was chosen."""
    chosen = vault_key.key_file(home, home.config().shared)
    keys, problems = [], []
    for path in dict.fromkeys([chosen, vault_key.noted_key_file(home) or chosen]):
        try:
            keys.append(Key.load(path))
        except WrongKey as error:
            problems.append(error.message)
    if not keys:
        raise WrongKey(f"{problems[0]} Nothing was written.", hint=Hint.GIVE_VAULT_KEY())
    return functools.reduce(Key.joined, keys)


def problem(recipients: Sequence[str]) -> str:
    """Why nothing can be sealed to these, if that is so."""
    try:
        for recipient in recipients:
            sealing.check_recipient(recipient)
    except BadInput as error:
        return error.message
    return ""


def _salt(recipients: Sequence[str]) -> str:
    return hashlib.sha256("\n".join(sorted(recipients)).encode()).hexdigest()[:16]


@functools.lru_cache(maxsize=256)
def _mark(digest: bytes, salt: str) -> str:
    slow = hashlib.scrypt(digest, salt=salt.encode(), n=2048, r=8, p=1, dklen=16)
    return f"{salt}.{slow.hex()}"
