"""A remote behind HTTP or ssh. dulwich speaks the protocol; no git configuration is read."""

import base64
import contextlib
import logging
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import urllib3
from dulwich import client, errors
from dulwich.object_store import ObjectStoreGraphWalker

from agent_time_machine.store.model.errors import RemoteFailed, TimeMachineError, writing_in
from agent_time_machine.store.model.kinds import Hint
from agent_time_machine.store.platform.system import spare_certificates
from agent_time_machine.store.remote.packs import (
    FetchedObjects,
    OutgoingObject,
    ReceivedPack,
    hex_id,
)
from agent_time_machine.store.remote.remotes import HEADS, RefUpdate, Remote

# A server is silent while it checks a large pack.
_SILENCE_SECONDS = 600
# A backup runs unattended, so ssh must not prompt or hang on a dead connection.
_SSH = "ssh -o BatchMode=yes -o ConnectTimeout=30 -o ServerAliveInterval=30"
_NOTHING_LOST = "What it held before is still there."

# Otherwise their log messages about retries and missing features go to stderr.
for _library in ("dulwich", "urllib3"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class NetworkRemote(Remote):
    def __init__(self, address: str, token: str, scratch: Path) -> None:
        super().__init__(address, token)
        self._scratch = scratch
        self._is_http = address.startswith(("http://", "https://"))
        self._user = (urlsplit(address).username if self._is_http else None) or "x-access-token"

    def branches(self) -> dict[str, bytes]:
        with self._connection() as (git, path):
            refs = git.get_refs(path, ref_prefix=[HEADS.encode()]).refs
            return {
                name.decode(errors="replace").removeprefix(HEADS): bytes.fromhex(oid.decode())
                for name, oid in refs.items()
                if oid and name.startswith(HEADS.encode())
            }

    @contextlib.contextmanager
    def fetch(
        self, commit: bytes, *, history: bool = False, have: bytes = b"", large: bool = True
    ) -> Iterator[FetchedObjects]:
        with tempfile.TemporaryFile(dir=self._scratch) as file:

            def keep(data: bytes) -> int:
                with writing_in(self._scratch):
                    return file.write(data)

            with self._connection() as (git, path):
                git.fetch_pack(
                    path,
                    lambda refs, depth=None: [hex_id(commit)],
                    ObjectStoreGraphWalker([hex_id(have)] if have else [], lambda _: []),
                    keep,
                    depth=None if history else 1,
                    ref_prefix=[HEADS.encode()],
                    filter_spec=None if large else b"blob:limit=4096",
                )
            yield ReceivedPack(file)

    def _send(self, updates: Mapping[str, RefUpdate], outgoing: Sequence[OutgoingObject]) -> None:
        def update(refs: dict[bytes, bytes]) -> dict[bytes, bytes]:
            # dulwich always forces, so compare here. The server refuses if a ref moves after this.
            for branch, change in updates.items():
                if refs.get((HEADS + branch).encode(), b"") != hex_id(change.old):
                    raise self.moved(branch)
            return {
                (HEADS + branch).encode(): hex_id(change.new) for branch, change in updates.items()
            }

        def pack(*_: object, **__: object) -> tuple[int, Iterator[object]]:
            return len(outgoing), (item.record() for item in outgoing)

        said: list[bytes] = []
        with self._connection() as (git, path):
            statuses = git.send_pack(path, update, pack, progress=said.append).ref_status or {}
        if refusals := [why for why in statuses.values() if why]:
            remarks = b"".join(line for line in said if not line.endswith(b"\r"))
            reason = self._scrubbed(f"{refusals[0]}. {remarks[-600:].decode(errors='replace')}")
            raise RemoteFailed(
                f"{self.address} refused the push: {reason}",
                hint=f"Check the repository's branch rules and size limits. {_NOTHING_LOST}",
            )

    @contextlib.contextmanager
    def _connection(self) -> Iterator[tuple[Any, Any]]:
        options: dict[str, Any] = {"thin_packs": False}
        pool: Any = None
        if self._is_http:
            timeout: Any = urllib3.Timeout(connect=30, read=_SILENCE_SECONDS)
            # Through a proxy, plain HTTP would show it the token.
            pool = (
                client.default_urllib3_manager(None, base_url=self.address, timeout=timeout)
                if self.address.startswith("https://")
                else urllib3.PoolManager(timeout=timeout, headers={"User-Agent": "git/tm"})
            )
            if self.address.startswith("https://") and (bundle := spare_certificates()):
                pool.connection_pool_kw["ca_certs"] = bundle
            options["pool_manager"] = pool
            if self.token:  # dulwich and urllib3 both keep it from any other origin.
                options |= {"username": self._user, "password": self.token}
        else:
            options["ssh_command"] = _SSH
        try:
            git, path = client.get_transport_and_path(self.address, **options)
            yield git, path if self._is_http else path.encode()
        except TimeMachineError:
            raise
        except Exception as error:  # A broken connection can fail in any way.
            raise self._failure(error) from None
        finally:
            if pool is not None:
                pool.clear()

    def _failure(self, error: Exception) -> RemoteFailed:
        if isinstance(error, client.HTTPUnauthorized) or "http resp 403" in str(error):
            return RemoteFailed(
                f"{self.address} refused {'the token' if self.token else 'us without a token'}.",
                hint=Hint.GIVE_TOKEN(),
            )
        if isinstance(error, errors.NotGitRepository):
            return RemoteFailed(
                f"There is no repository at {self.address}, or none that you may see.",
                hint="Create an empty private one there, and check the address and the token.",
            )
        if "http resp 413" in str(error):
            return RemoteFailed(
                f"{self.address} refused the push as too large.",
                hint=f"Raise the server's limit, or use ssh. {_NOTHING_LOST}",
            )
        check = "the address and the network" if self._is_http else "that `ssh` asks you nothing"
        return RemoteFailed(
            f"The connection to {self.address} failed: {self._scrubbed(_root_cause(error))}",
            hint=f"Check {check}, then try again. {_NOTHING_LOST}",
        )

    def _scrubbed(self, text: str) -> str:
        """The text on one line and without the token, which a server's error may quote."""
        if self.token:
            header = base64.b64encode(f"{self._user}:{self.token}".encode()).decode()
            text = text.replace(header, "[token]").replace(self.token, "[token]")
        return " ".join(text.split())[:700].rstrip(".") + "."


def _root_cause(error: BaseException) -> str:
    if isinstance(error, errors.HangupException):
        said = b" ".join(error.stderr_lines or ()).decode(errors="replace")
        return said or "the server hung up"
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, OSError) and cause.strerror:
            return f"{cause.strerror}: {cause.filename}" if cause.filename else cause.strerror
        cause = cause.__cause__ or cause.__context__
    return str(error) or "the server's answer makes no sense"
