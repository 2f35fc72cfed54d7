"""The installed hook on Windows. It stands alone, as `unix/forwarder.py` does, and is as silent.

The recorder's address is a file that holds the name of its pipe. A pipe cannot be half closed, so
an empty message ends the request.
"""

import _thread
import _winapi
import nt
import sys
import time

assert sys.platform == "win32"

WAIT_SECONDS = 6
HELPER = (sys.executable, "-P", "-Xutf8", "-m", "agent_time_machine.server.hooks")
# No console window, no Ctrl-C of ours; and leaving the job that ends with the agent.
DETACHED, OUTSIDE_JOB = 0x08000000 | 0x00000200, 0x01000000
_SHARING_VIOLATION = 32
# The other end learns nothing of who we are, and so cannot act as us.
_ANONYMOUS = 0x00100000


def main(variables: list[bytes], home: bytes, address: bytes, agent: bytes, *more: bytes) -> None:
    """`more` are further fields of the request, such as `workspace=PATH`."""
    outcome: list[bytes | Exception] = []
    running = _thread.allocate_lock()

    def work() -> None:
        try:
            outcome.append(_forward(home, address, _request(variables, agent, more)))
        except Exception as error:
            outcome.append(error)
        running.release()

    running.acquire()
    _thread.start_new_thread(work, ())
    reply = b""
    if not running.acquire(timeout=WAIT_SECONDS):
        _note_failure(home, agent, b"It ran out of time, so a call may be only partly protected.")
        _ask_helper(home, b"", "--end-if-hung")
    elif isinstance(outcome[0], Exception):
        _note_failure(home, agent, ascii(outcome[0]).encode())
    elif not (reply := outcome[0]):
        _note_failure(home, agent, b"The recorder did not answer. See `tm doctor`.")
    with open(1, "wb", closefd=False) as output:
        output.write((reply or b"{}") + b"\n")


def use_python(python: str) -> None:
    """The agent's settings may name the interpreter of an earlier release than the home needs."""
    global HELPER
    if nt.access(python, 0):
        HELPER = (python, *HELPER[1:])


def _environment() -> dict[str, str]:
    return {name.upper(): value for name, value in nt.environ.items()}


def _request(variables: list[bytes], agent: bytes, more: tuple[bytes, ...]) -> bytes:
    environment = _environment()
    named = [f"{name}={environment[name]}" for name in map(_text, variables) if name in environment]
    fields = [b"hook", b"agent=" + agent, b"since=%f" % time.time(), b"wait=%d" % WAIT_SECONDS]
    fields += [*more, b"cwd=" + nt.getcwdb()]
    fields += [field.encode("utf-8", "surrogatepass") for field in named]
    return b"\0".join(fields) + b"\0\0" + b"".join(iter(lambda: nt.read(0, 1 << 16), b""))


def _text(name: bytes) -> str:
    return name.decode("utf-8", "surrogatepass")


def _forward(home: bytes, address: bytes, request: bytes) -> bytes:
    wanted = _environment().get("TM_RECORDER", "").lower() not in ("0", "false", "no", "off")
    return (wanted and ask_recorder(address, request)) or _ask_helper(home, request)


def ask_recorder(address: bytes, request: bytes, timeout: float | None = None) -> bytes:
    """The reply, which is empty if no recorder of the user's own listens."""
    try:
        pipe = connect(address, timeout)
        try:
            send(pipe, request, timeout)
            send(pipe, b"", timeout)
            return _whole(b"".join(iter(lambda: received(start_reading(pipe), timeout), b"")))
        finally:
            _winapi.CloseHandle(pipe)
    except TimeoutError:
        raise
    except OSError:
        return b""


def connect(address: bytes, timeout: float | None) -> int:
    with open(address, "rb", buffering=0) as file:
        name = file.read(200).decode("latin-1")
    if not name.isalnum():
        raise ConnectionRefusedError
    path, rights = f"\\\\.\\pipe\\{name}", _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
    flags, began = _winapi.FILE_FLAG_OVERLAPPED | _ANONYMOUS, time.monotonic()
    while True:
        try:
            pipe = _winapi.CreateFile(path, rights, 0, 0, _winapi.OPEN_EXISTING, flags, 0)
            break
        except OSError as error:
            if error.winerror != _winapi.ERROR_PIPE_BUSY:
                raise
            if timeout is not None and time.monotonic() - began > timeout:
                raise TimeoutError from None
            time.sleep(0.002)
    if not _is_listening(address, name):
        _winapi.CloseHandle(pipe)
        raise ConnectionRefusedError
    return pipe


def _is_listening(address: bytes, name: str) -> bool:
    """Anyone may take the name of a dead recorder's pipe. A live one lets nobody write its file."""
    try:
        how = _winapi.GENERIC_WRITE, 7, 0, _winapi.OPEN_EXISTING, 0, 0
        _winapi.CloseHandle(_winapi.CreateFile(_text(address), *how))
    except OSError as error:
        if error.winerror == _SHARING_VIOLATION:
            with open(address, "rb", buffering=0) as file:
                return file.read(200) == name.encode()
    return False


def send(pipe: int, data: bytes, timeout: float | None) -> None:
    _finish(_winapi.WriteFile(pipe, data, overlapped=True)[0], timeout)


def start_reading(pipe: int) -> "_winapi.Overlapped | None":
    """None if the other end has left."""
    try:
        return _winapi.ReadFile(pipe, 1 << 16, overlapped=True)[0]
    except BrokenPipeError:
        return None


def received(reading: "_winapi.Overlapped | None", timeout: float | None) -> bytes:
    if reading is None:
        return b""
    try:
        _finish(reading, timeout)
    except BrokenPipeError:
        return b""
    return reading.getbuffer() or b""


def _finish(operation: "_winapi.Overlapped", timeout: float | None) -> None:
    limit = _winapi.INFINITE if timeout is None else max(int(timeout * 1000), 0)
    if _winapi.WaitForMultipleObjects([operation.event], False, limit) == _winapi.WAIT_TIMEOUT:
        operation.cancel()
        raise TimeoutError
    operation.GetOverlappedResult(True)


def _whole(reply: bytes) -> bytes:
    return reply if reply[:1] == b"{" and reply[-1:] == b"}" else b""


def _ask_helper(home: bytes, request: bytes, *flags: str) -> bytes:
    """The package itself, in a process that holds none of the agent's pipes."""
    from subprocess import DEVNULL, PIPE, Popen

    # A project's own modules must not stand in for ours.
    unwanted = ("PYTHONPATH", "PYTHONHOME")
    environment = {name: value for name, value in _environment().items() if name not in unwanted}
    stream = PIPE if request else DEVNULL
    for manner in (DETACHED | OUTSIDE_JOB, DETACHED):
        try:
            helper = Popen(
                (*HELPER, _text(home), *flags),
                stdin=stream,
                stdout=stream,
                stderr=DEVNULL,
                env=environment,
                cwd="\\",  # Windows cannot delete a folder that a process is in.
                creationflags=manner,
            )
        except OSError:
            continue
        return _whole(helper.communicate(request)[0]) if request else b""
    return b""


def _note_failure(home: bytes, agent: bytes, message: bytes) -> None:
    """As `hook_status.failed` would, if it could be reached."""
    try:
        with open(home + b"/hooks/" + agent + b".failed", "wb") as file:
            file.write(message)
    except OSError:
        pass
