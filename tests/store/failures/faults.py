"""Making the real code fail, in a forked process, at a chosen write or sync."""

import ctypes
import errno
import itertools
import os
import sqlite3
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

from agent_time_machine.store.ledger.connection import Connection
from agent_time_machine.store.model.errors import TimeMachineError
from agent_time_machine.store.platform import durable

FINISHED, KILLED, REFUSED, SURVIVED, CRASHED = range(10, 15)

_NEEDS_SPACE = ("write", "pwrite", "fsync", "mkdir", "symlink", "rename", "replace")
_OTHERS = ("unlink", "rmdir", "fchmod")


def forked(work):
    """Run `work` in a child, and give its process id. What it returns is its exit status."""
    if pid := os.fork():
        return pid
    status = CRASHED
    try:
        status = work()
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
    finally:
        os._exit(status)


def status_of(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def with_fault(step, kind, work):
    """From its `step`th write on, `work` is "killed", or finds the disk "full"."""

    def child():
        steps, hit = itertools.count(), []

        def is_due():
            if next(steps) >= step:
                hit.append(True)
            return bool(hit)

        def failing(name, real):
            def call(*arguments, **options):
                if is_due():
                    if name == "write":
                        real(arguments[0], arguments[1][: len(arguments[1]) // 2])
                    if kind == "killed":
                        os._exit(KILLED)
                    if name in _NEEDS_SPACE:
                        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                return real(*arguments, **options)

            return call

        def query(connection, statement, *values):
            if statement == "COMMIT" and is_due():
                if kind == "killed":
                    os._exit(KILLED)
                full = sqlite3.OperationalError("database or disk is full")
                full.sqlite_errorname = "SQLITE_FULL"
                with connection._translated():
                    raise full
            return real_query(connection, statement, *values)

        for name in (*_NEEDS_SPACE, *_OTHERS):
            setattr(os, name, failing(name, getattr(os, name)))
        durable._sync_file_system = failing("fsync", durable._sync_file_system)
        real_query, Connection.query = Connection.query, query
        try:
            work()
        except TimeMachineError as error:
            assert hit and error.hint
            return REFUSED
        return SURVIVED if hit else FINISHED

    return status_of(forked(child))


def as_an_ordinary_user(work):
    """Root ignores permissions, so this runs on a thread that has given up that right."""

    def on_thread():
        if os.geteuid() == 0:
            header = (ctypes.c_uint32 * 2)(0x20080522, 0)
            assert ctypes.CDLL(None).capset(header, (ctypes.c_uint32 * 6)()) == 0
        return work()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(on_thread).result()
