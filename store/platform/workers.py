"""Sharing out work among copies of this process."""

import contextlib
import os
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, TypeVar

# A task's number has to fit in a byte.
MOST_TASKS = 256
CAN_FORK = sys.platform != "win32"
_Task = TypeVar("_Task")


def cores() -> int:
    """That this process may use."""
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1


def run(
    work: Callable[[Iterator[_Task], Callable[[Any], None]], None],
    tasks: Sequence[_Task],
    count: int,
) -> Generator[tuple[int, Any], None, None]:
    """Each of `count` workers calls `work(tasks, send)`, and each task goes to one of them.

    Gives what they send, with the sender's number. It forks, so this process must do nothing else.
    """
    assert sys.platform != "win32"
    from multiprocessing import connection, get_context

    tickets, issuer = os.pipe()
    os.write(issuer, bytes(range(len(tasks))))
    os.close(issuer)
    receivers: dict[Any, int] = {}

    def child(pipe: connection.Connection) -> None:
        for inherited in receivers:  # So that sending fails once the parent is gone.
            inherited.close()
        with contextlib.suppress(OSError):  # The parent meets a full disk too, and reports it.
            work((tasks[ticket[0]] for ticket in iter(lambda: os.read(tickets, 1), b"")), pipe.send)

    fork: Any = get_context("fork")
    processes = []
    try:
        for number in range(count):
            receiver, sender = fork.Pipe(duplex=False)
            receivers[receiver] = number
            processes.append(fork.Process(target=child, args=(sender,), daemon=True))
            processes[-1].start()
            sender.close()
        while receivers:
            ready: Any
            for ready in connection.wait([*receivers]):
                try:
                    yield receivers[ready], ready.recv()
                except (EOFError, OSError):
                    del receivers[ready]
                    ready.close()
    finally:
        os.close(tickets)
        for process in processes:
            if process.is_alive():
                process.kill()
                process.join()
