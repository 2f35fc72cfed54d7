"""The installed hook: passes an agent's event to the recorder, and prints the reply.

`tm setup` copies this file into the home, where `python -I -S` runs it around every tool call.
Importing json, socket or os would double its cost, and it must outlive the package, so it stands
alone. It always prints JSON and never fails.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import sys
import time

assert sys.platform != "win32"

WAIT_SECONDS = 6
HELPER = (sys.executable, "-P", "-Xutf8", "-m", "agent_time_machine.server.hooks")


class _TimeIsUp(BaseException):
    pass


def main(variables: list[bytes], home: bytes, address: bytes, agent: bytes, *more: bytes) -> None:
    """`more` are further fields of the request, such as `workspace=PATH`."""
    reply = b""
    try:
        _signal.signal(_signal.SIGALRM, _time_is_up)
        _signal.alarm(WAIT_SECONDS)
        try:
            reply = _forward(home, address, _request(variables, agent, more))
        finally:
            _signal.alarm(0)
        if not reply:
            _note_failure(home, agent, b"The recorder did not answer. See `tm doctor`.")
    except _TimeIsUp:
        _note_failure(home, agent, b"It ran out of time, so a call may be only partly protected.")
        _start_helper(home, "--end-if-hung")
    except Exception as error:
        _note_failure(home, agent, ascii(error).encode())
    posix.write(1, (reply or b"{}") + b"\n")


def use_python(python: str) -> None:
    """The agent's settings may name the interpreter of an earlier release than the home needs."""
    global HELPER
    if posix.access(python, posix.X_OK):
        HELPER = (python, *HELPER[1:])


def _time_is_up(*_: object) -> None:
    raise _TimeIsUp


def _request(variables: list[bytes], agent: bytes, more: tuple[bytes, ...]) -> bytes:
    fields = [b"hook", b"agent=" + agent, b"since=%f" % time.time(), b"wait=%d" % WAIT_SECONDS]
    fields += [*more, b"cwd=" + _current_folder()]
    fields += [name + b"=" + posix.environ[name] for name in variables if name in posix.environ]
    return b"\0".join(fields) + b"\0\0" + b"".join(iter(lambda: posix.read(0, 1 << 16), b""))


def _current_folder() -> bytes:
    try:
        return posix.getcwdb()
    except OSError:  # The call has deleted it.
        return b""


def _forward(home: bytes, address: bytes, request: bytes) -> bytes:
    wanted = posix.environ.get(b"TM_RECORDER", b"").lower() not in (b"0", b"false", b"no", b"off")
    if wanted and (reply := ask_recorder(address, request)):
        return reply
    helper = _start_helper(home)
    return _exchange(helper, request) if helper else b""


def ask_recorder(address: bytes, request: bytes, timeout: float | None = None) -> bytes:
    """The reply, which is empty if no recorder of the user's own listens."""
    try:
        folder = posix.lstat(address.rpartition(b"/")[0])
        if folder.st_uid != posix.getuid() or folder.st_mode & 0o077:
            return b""
        recorder = _socket.socket(_socket.AF_UNIX)
        try:
            recorder.settimeout(timeout)
            recorder.connect(address)
            return _exchange(recorder, request)
        finally:
            recorder.close()
    except TimeoutError:
        raise
    except OSError:
        return b""


def _exchange(connection: _socket.socket, request: bytes) -> bytes:
    try:
        connection.sendall(request)
        connection.shutdown(_socket.SHUT_WR)
        reply = b"".join(iter(lambda: connection.recv(1 << 16), b""))
    except ConnectionError:
        return b""
    finally:
        connection.close()
    return reply if reply[:1] == b"{" and reply[-1:] == b"}" else b""


def _start_helper(home: bytes, *flags: str) -> "_socket.socket | None":
    """The package itself, in a process that holds none of the agent's pipes."""
    # A project's own modules must not stand in for ours.
    unwanted = (b"PYTHONPATH", b"PYTHONHOME")
    environment = {name: value for name, value in posix.environ.items() if name not in unwanted}
    try:
        ours, theirs = _socket.socketpair()
        actions = [
            (posix.POSIX_SPAWN_DUP2, theirs.fileno(), 0),
            (posix.POSIX_SPAWN_DUP2, theirs.fileno(), 1),
            (posix.POSIX_SPAWN_OPEN, 2, "/dev/null", posix.O_WRONLY, 0),
        ]
        posix.posix_spawn(
            HELPER[0], (*HELPER, home, *flags), environment, file_actions=actions, setpgroup=0
        )
    except OSError:
        return None
    theirs.close()
    return ours


def _note_failure(home: bytes, agent: bytes, message: bytes) -> None:
    """As `hook_status.failed` would, if it could be reached."""
    try:
        flags = posix.O_WRONLY | posix.O_CREAT | posix.O_TRUNC
        fd = posix.open(home + b"/hooks/" + agent + b".failed", flags, 0o600)
        posix.write(fd, message)
        posix.close(fd)
    except OSError:
        pass
