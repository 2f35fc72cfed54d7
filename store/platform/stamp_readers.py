"""Reading the stamps of a large tree on several cores.

Threads would take turns at the interpreter's lock, so each extra core gets a small process. It
keeps nothing between requests, and ends when its parent does.
"""

from __future__ import annotations

import contextlib
import marshal
import os
import sys
import time
from array import array
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import IO, TYPE_CHECKING, Any, TypeVar

from agent_time_machine.store.platform import fs, processes, workers
from agent_time_machine.store.platform.folder_sums import sums
from agent_time_machine.store.platform.stamps import FOLDER, is_fresh, stamp_of, stamps_of

if TYPE_CHECKING:
    from subprocess import Popen

# A folder's absolute path, and the names to read in it, joined by "/".
Request = tuple[bytes, bytes]
# Its `st_mode`; its own stamp, or 0 while that is too fresh to trust; and the names' stamps,
# packed, with 0 for one that is gone. None if it cannot be read as a folder.
Reading = tuple[int, int, bytes] | None
_Answer = TypeVar("_Answer")
_Task = Callable[[Sequence[Request]], list[_Answer]]

# A process is worth its memory from about this many names.
NAMES_PER_READER = 10_000
_MOST_READERS = 4


class StampReaders:
    def __init__(self) -> None:
        self._children: list[Popen[bytes]] = []

    def read(self, requests: Sequence[Request]) -> list[Reading]:
        return self._share_out(_read, requests)

    def sums(self, requests: Sequence[Request]) -> list[bytes]:
        """Cheaper than `read`, and enough to tell that nothing in a folder has changed."""
        return self._share_out(sums, requests)

    def close(self) -> None:
        while self._children:
            with contextlib.suppress(OSError), self._children.pop() as child:
                child.kill()

    def _share_out(self, task: _Task[_Answer], requests: Sequence[Request]) -> list[_Answer]:
        # A folder itself costs about as much as reading three names.
        ends = [*accumulate(names.count(b"/") + 4 for _, names in requests)]
        total = ends[-1] if ends else 0
        count = min(total // NAMES_PER_READER, workers.cores(), _MOST_READERS)
        if count > 1:
            cuts = [bisect_left(ends, total * share // count) for share in range(count)]
            try:
                return self._together(task, [requests[a:b] for a, b in pairwise([*cuts, None])])
            except (OSError, EOFError, ValueError):  # A child was killed, or could not start.
                self.close()
            except BaseException:  # An answer that is left unread would be taken for the next.
                self.close()
                raise
        return task(requests)

    def _together(self, task: _Task[_Answer], shares: list[Sequence[Request]]) -> list[_Answer]:
        from subprocess import PIPE

        own, *others = shares
        while len(self._children) < len(others):
            command = [sys.executable, "-P", "-m", __name__]
            self._children.append(processes.start_detached(command, stdin=PIPE, stdout=PIPE))
        for child, share in zip(self._children, others, strict=False):
            assert child.stdin is not None
            _send(child.stdin, (task.__name__, share))
        answers = task(own)
        for child in self._children[: len(others)]:
            assert child.stdout is not None
            answers += _receive(child.stdout)
        return answers


def _read(requests: Sequence[Request]) -> list[Reading]:
    now, lstat = time.time_ns(), fs.lstat
    readings: list[Reading] = []
    # A folder that was met among its parent's names is not read a second time.
    met: dict[bytes, os.stat_result] = {}
    for path, joined in requests:
        prefix = path + b"/"
        paths = [prefix + name for name in joined.split(b"/")] if joined else []
        try:
            own = met.pop(path, None) or lstat(path)
            try:
                statuses = [*map(lstat, paths)]
                stamps = stamps_of(statuses)
            except FileNotFoundError:
                statuses, stamps = [], [*map(_stamp_at, paths)]
        except OSError:
            readings.append(None)
            continue
        if FOLDER in stamps:
            for below, status, stamp in zip(paths, statuses, stamps, strict=False):
                if stamp == FOLDER:
                    met[below] = status
        own_stamp = 0 if is_fresh(own, now) else stamp_of(own)
        readings.append((own.st_mode, own_stamp, array("q", stamps).tobytes()))
    return readings


def _stamp_at(path: bytes) -> int:
    try:
        return stamps_of([fs.lstat(path)])[0]
    except FileNotFoundError:
        return 0


def _send(pipe: IO[bytes], value: Any) -> None:
    data = marshal.dumps(value)
    pipe.write(len(data).to_bytes(8) + data)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> Any:
    """Raises EOFError if the other end has gone."""
    return marshal.loads(pipe.read(int.from_bytes(pipe.read(8))))


if __name__ == "__main__":
    with contextlib.suppress(EOFError, OSError):
        while True:
            task, share = _receive(sys.stdin.buffer)
            _send(sys.stdout.buffer, sums(share) if task == sums.__name__ else _read(share))
