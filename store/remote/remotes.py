"""A git remote: its address, its token, and listing, fetching and pushing its branches."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from agent_time_machine.store.model.errors import BadInput, RemoteFailed
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.remote.packs import FetchedObjects, OutgoingObject
from agent_time_machine.store.text.decoding import decoded

HEADS = "refs/heads/"
_SCHEME = re.compile(r"([A-Za-z][\w+.-]*)(://|::)")
_LIKE_SCP = re.compile(r"(?:[^/@:]+@)?(?:\[[^\]/]+\]|[^/:]+):")
_LIKE_A_TOKEN = re.compile(r"(?=.*\d)[\w-]{20,}")
_FORMS = "Give https://HOST/PATH, ssh://HOST/PATH, USER@HOST:PATH, or a folder."


class RefUpdate(NamedTuple):
    """Move a branch to `new` only if it still points at `old`, which is empty for a new branch."""

    old: bytes
    new: bytes


class Remote(ABC):
    def __init__(self, address: str, token: str = "") -> None:
        self.address = address
        self.token = token

    @abstractmethod
    def branches(self) -> dict[str, bytes]: ...

    @abstractmethod
    def fetch(
        self, commit: bytes, *, history: bool = False, have: bytes = b"", large: bool = True
    ) -> AbstractContextManager[FetchedObjects]:
        """The objects of a branch's tip, and with `history` those of its ancestors too.

        Objects reachable from `have` may be left out. So may large blobs, if `large` is false.
        """

    @abstractmethod
    def _send(
        self, updates: Mapping[str, RefUpdate], outgoing: Sequence[OutgoingObject]
    ) -> None: ...

    def push(self, updates: Mapping[str, RefUpdate], outgoing: Sequence[OutgoingObject]) -> None:
        """Push, then list the branches again to confirm that each points at what was sent."""
        self._send(updates, [*{item.oid: item for item in outgoing}.values()])
        now = self.branches()
        for branch, change in updates.items():
            if now.get(branch) != change.new:
                raise RemoteFailed(
                    f"{self.address} accepted the push, but its {branch} is not what was sent.",
                    hint="Something else writes to that branch. Look at it, then try again.",
                )

    def release(self, commit: bytes, still_used: set[bytes]) -> None:  # noqa: B027
        """Free a commit that we have replaced. By default nothing: a server runs its own gc."""

    def moved(self, branch: str) -> RemoteFailed:
        return RemoteFailed(
            f"{branch} moved on {self.address} meanwhile, and was left as it is.", hint="Try again."
        )


def check_address(typed: str) -> str:
    """The address in its stored form. An error never quotes it, since it may hold a token."""
    if not typed or not typed.isprintable() or typed.startswith("-"):
        raise BadInput("That is not the address of a git remote.", hint=_FORMS)
    scheme = _SCHEME.match(typed)
    if scheme is None:
        return typed if _LIKE_SCP.match(typed) else os.path.abspath(os.path.expanduser(typed))
    try:
        url = urlsplit(typed)
        usable = url.port != 0 and (url.scheme == "file" or bool(url.hostname))
    except ValueError:
        usable = False
    if not usable or url.scheme not in ("https", "http", "ssh", "file") or scheme[2] == "::":
        raise BadInput("That kind of address is not supported.", hint=_FORMS)
    if url.password or url.query or _LIKE_A_TOKEN.fullmatch(url.username or ""):
        raise BadInput(
            "The address holds a password or token, which would be stored and shown with it.",
            hint=Hint.MOVE_TOKEN(),
        )
    return os.path.abspath(unquote(url.path)) if url.scheme == "file" else url.geturl()


def read_token(path: Path) -> str:
    hint = "Put the token alone on one line of a file that only you can read."
    try:
        with open(path, "rb") as file:
            token = decoded(file.read(1 << 16)).strip()
    except OSError as error:
        raise BadInput(
            f"The token in {path} cannot be read: {error.strerror}.", hint=hint
        ) from None
    if not re.fullmatch(r"[!-~]+", token):
        raise BadInput(f"{path} does not hold a token.", hint=hint)
    return token


def connect(
    address: str, token_file: str | Path | None, scratch: Path, *, create: bool = False
) -> Remote:
    """Downloads go to nameless files in `scratch`. With `create`, a folder is made a repository."""
    if os.path.isabs(address):
        from agent_time_machine.store.remote.folder import FolderRemote

        return FolderRemote(address, create=create)
    from agent_time_machine.store.remote.network import NetworkRemote

    return NetworkRemote(address, read_token(Path(token_file)) if token_file else "", scratch)


def slug(text: str, longest: int = 30) -> str:
    """Text made safe for a branch's name: "My Laptop.local" becomes "my-laptop-local"."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:longest].strip("-") or "x"
