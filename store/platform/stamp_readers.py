"""Reading the stamps of a large tree on several cores.

Threads would take turns at the interpreter's lock, so each core gets a small process. It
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
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import IO, TYPE_CHECKING, Any

from agent_time_machine.store.platform import folder_sums, fs, processes, workers
from agent_time_machine.store.platform.stamps import FOLDER, is_fresh, stamp_of, stamps_of

if TYPE_CHECKING:
    from subprocess import Popen

# A folder's absolute path, and the names to read in it, joined by "/".
Request = tuple[bytes, bytes]
# Its `st_mode`; its own stamp, or 0 while that is too fresh to trust; and the names' stamps,
# packed, with 0 for one that is gone. None if it cannot be read as a folder.
Reading = tuple[int, int, bytes] | None
_STAMPS, _SUMS = "stamps", "sums"

# A process is worth its memory from about this many names.
NAMES_PER_READER = 10_000
_MOST_READERS = 4


class StampReaders:
    def __init__(self) -> None:
        self._children: list[Popen[bytes]] = []

    def read(self, requests: Sequence[Request]) -> list[Reading]:
        if len(shares := _shares(requests)) > 1:
            with self._or_giving_up():
                self._ask(_STAMPS, shares[1:])
                return _read(shares[0]) + self._answers(len(shares) - 1)
        return _read(requests)

    def sums(self, requests: Sequence[Request]) -> list[bytes]:
        """Cheaper than `read`, and enough to tell that nothing in a folder has changed."""
        if (shares := _shares(requests)) and folder_sums.is_available():
            with self._or_giving_up():
                self._ask(_SUMS, shares)
                return self._answers(len(shares))
        return [folder_sums.UNKNOWN] * len(requests)

    def close(self) -> None:
        while self._children:
            with contextlib.suppress(OSError), self._children.pop() as child:
                child.kill()

    @contextlib.contextmanager
    def _or_giving_up(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, ValueError):  # A child was killed, or could not start.
            self.close()
        except BaseException:  # An answer that is left unread would be taken for the next.
            self.close()
            raise

    def _ask(self, task: str, shares: list[Sequence[Request]]) -> None:
        from subprocess import PIPE

        while len(self._children) < len(shares):
            command = [sys.executable, "-P", "-m", __name__]
            self._children.append(processes.start_detached(command, stdin=PIPE, stdout=PIPE))
        for child, share in zip(self._children, shares, strict=False):
            assert child.stdin is not None
            _send(child.stdin, (task, share))

    def _answers(self, count: int) -> list[Any]:
        answers = []
        for child in self._children[:count]:
            assert child.stdout is not None
            answers += _receive(child.stdout)
        return answers


def _shares(requests: Sequence[Request]) -> list[Sequence[Request]]:
    """Of equal work, one for each process that it is worth. None for a small tree."""
    # A folder itself costs about as much as reading two names.
    ends = [*accumulate(names.count(b"/") + 3 for _, names in requests)]
    total = ends[-1] if ends else 0
    count = min(total // NAMES_PER_READER, workers.cores(), _MOST_READERS)
    cuts = [bisect_left(ends, total * share // count) for share in range(count)]
    return [requests[start:end] for start, end in pairwise([*cuts, None])]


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
            _send(sys.stdout.buffer, folder_sums.sums(share) if task == _SUMS else _read(share))
