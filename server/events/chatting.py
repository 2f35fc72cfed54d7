"""A `/tm` line that reached a prompt hook, answered by a child process within the agent's wait.

The child leaves its answer in a file. One that is too slow goes on, since a restore must not stop
halfway, and its answer is shown with that of the session's next `/tm`.
"""

import contextlib
import hashlib
import os
import subprocess
import sys
import time
from pathlib import Path

from agent_time_machine.server.agents.base.scope import FOLDER
from agent_time_machine.server.events.protocol import Request
from agent_time_machine.store.platform import processes

ANSWER_SUFFIX = ".answer"
_MODULE = "agent_time_machine.server.cli.prompt_commands"
# If the reply came late, the agent would hand the line to its model.
_WAIT_SHARE = 0.85


def session_file(home: Path, agent: str, session: str) -> Path:
    """What `/tm` remembers of a conversation. Its answers lie beside it, and begin alike."""
    name = hashlib.sha256(ascii((agent, session)).encode()).hexdigest()[:16]
    return home / FOLDER / "chats" / name


def answer(home: Path, raw: bytes, request: Request, session: str) -> str | None:
    """None if the hook is installed twice, and the other one answers."""
    file = Path(f"{session_file(home, request.agent, session)}-{time.time_ns()}{ANSWER_SUFFIX}")
    command = [sys.executable, "-P", "-Xutf8", "-m", _MODULE, str(home), str(file)]
    try:
        child = processes.start_detached(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
        left = request.since + _WAIT_SHARE * request.wait - time.time()
        _, complaint = child.communicate(raw, max(left, 0.1))
    except subprocess.TimeoutExpired:
        return "This takes longer than a hook may wait, and goes on. Type /tm for its outcome."
    except OSError as error:
        return f"/tm could not start: {error.strerror}. See `tm doctor`."
    if child.returncode:
        why = os.fsdecode(complaint).strip().rpartition("\n")[2]
        return f"/tm failed, so see `tm doctor` in a terminal. {why}"
    with contextlib.suppress(FileNotFoundError):
        text = file.read_text("utf-8")
        file.unlink()
        return text
    return None
