"""Which folders a server may work in, and keeping its own one recorded."""

import itertools
import logging
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from agent_time_machine.resources.escaping import path_bytes
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.actions.recording import keep_recording
from agent_time_machine.server.recorder import starting
from agent_time_machine.store.history.related import related
from agent_time_machine.store.model.errors import BadInput, TimeMachineError
from agent_time_machine.store.platform import spelling

logger = logging.getLogger(__name__)

_RECORDING_SECONDS = 2.0
# Once a recorder watches our folder, it only needs a rare request so that it does not go idle.
_ROUNDS_PER_KEEPALIVE = 60
_WAIT_SECONDS = 5.0
# One request may ask about every workspace of the home, and each look reads the whole registry.
_FAMILY_SECONDS = 0.5


class Workspaces:
    """Opens nothing until asked, so that a broken setting or a missing folder is a tool's error,
    which the user gets to read, and not a server that fails to start."""

    def __init__(
        self,
        home: str | None = None,
        directory: str | None = None,
        allowed: Sequence[Path] = (),
        *,
        relatives: bool = False,
    ) -> None:
        """With `relatives`, the project's other worktrees and forks may be named too."""
        self._relatives = relatives
        self._family = -_FAMILY_SECONDS, set[Path]()
        self._home = home
        self._directory = directory
        self._allowed = [Path(spelling.real_path(folder)) for folder in allowed]
        self._lock = threading.Lock()
        self._opened: Context | None = None
        self._own: Context | None = None
        self._first_round_over = threading.Event()
        self._first_round_over.set()

    def context(self, workspace: str | None = None) -> Context:
        """The server's own workspace, or the permitted one that holds the folder `workspace`."""
        # A call that comes with the handshake should find the timeline begun.
        if not self._first_round_over.wait(_WAIT_SECONDS):
            self._first_round_over.set()
        own = self._open()
        if not workspace:
            return own
        if "\0" in workspace:
            raise BadInput("`workspace` holds a NUL character.", hint="Name a folder.")
        typed = os.path.expanduser(os.fsdecode(path_bytes(workspace)))
        folder = Path(spelling.real_path(own.root / typed))
        self._require_permitted(folder)
        other = own.at(folder)
        # The folder may be permitted while the project around it is not.
        self._require_permitted(other.root)
        # A folder that is gone can be named, if it was a workspace.
        if not os.path.isdir(folder) and not (other.root == folder and other.recorded):
            raise BadInput(
                f"There is no folder {folder}.",
                hint="Check the spelling of `workspace`, or leave it out.",
            )
        return other

    def permitted(self) -> list[Path]:
        return [self._open().root, *self._allowed]

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Records the server's own workspace meanwhile, so that a timeline needs no hooks."""
        stopping = threading.Event()
        self._first_round_over.clear()
        thread = threading.Thread(target=self._record, args=(stopping,), daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join(_WAIT_SECONDS)
            if not thread.is_alive():
                self.close()

    def close(self) -> None:
        with self._lock:
            if self._opened is not None:
                self._opened.close()
            self._opened = self._own = None

    def _open(self) -> Context:
        with self._lock:
            if self._own is None:
                try:
                    self._opened = Context.open(self._home, self._directory)
                except FileNotFoundError as error:
                    raise BadInput(
                        "The folder that this server was started in no longer exists.",
                        hint="Ask the user to start it as `tm -C DIR serve`.",
                    ) from error
                self._own = self._opened.rooted()
            return self._own

    def _require_permitted(self, folder: Path) -> None:
        permitted = self.permitted()
        is_inside = any(folder.is_relative_to(top) for top in permitted)
        if not (is_inside or self._is_relative(folder)):
            raise BadInput(
                f"{folder} is outside the folders that this server may use: "
                f"{', '.join(map(str, permitted))}.",
                hint="Leave `workspace` out, or ask the user to start `tm serve --allow DIR`.",
            )

    def _is_relative(self, folder: Path) -> bool:
        read_at, family = self._family
        if self._relatives and time.monotonic() > read_at + _FAMILY_SECONDS:
            own = self._open()
            family = {Path(one.path) for one in related(own.home.registry, own.root)}
            self._family = time.monotonic(), family
        return folder in family

    def _record(self, stopping: threading.Event) -> None:
        last_error, recorded_by = "", None
        for number in itertools.count():
            try:
                ctx = self._open()
                # Desktop clients start servers in the home folder or in `/`: that is no project.
                if ctx.home.user_home.is_relative_to(ctx.root):
                    return
                recorder = starting.running(ctx.home)
                if not recorder or recorder != recorded_by or number % _ROUNDS_PER_KEEPALIVE == 0:
                    recorded_by = recorder if keep_recording(ctx) else None
                last_error = ""
            except Exception as error:  # whatever went wrong, the next round may go right
                if str(error) != last_error:
                    bug = not isinstance(error, TimeMachineError | OSError)
                    logger.warning("not recording: %s", error, exc_info=bug)
                last_error = str(error)
            finally:
                self._first_round_over.set()
            if stopping.wait(_RECORDING_SECONDS):
                return
