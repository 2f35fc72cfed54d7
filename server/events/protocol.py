r"""What a hook writes to the recorder's socket. Installed hooks outlive releases, so it is fixed.

    hook\0 agent=codex\0 since=1767225600.25\0 wait=6\0 cwd=/code/shop\0 \0 PAYLOAD

After the word "hook" come NAME=VALUE fields, each ended by a NUL, then one more NUL, then the
agent's own JSON. The caller shuts down its sending side and reads to the end. The reply is the
JSON that the agent expects of its hook.

`since` is when the hook began, in Unix time, and `wait` is how many seconds from then the agent
is held back. Nothing read after that counts as the state before a call. `workspace` overrides
the agent's root. `plugin` is the Python of a plugin's hook. Fields in capitals are variables of the
agent's environment. Only `agent` is needed, and unknown fields are passed over.

Where nobody listens, `python -m agent_time_machine.server.hooks HOME` takes the same request on
stdin, and starts the recorder if it may.
"""

import os
import time
from collections.abc import Mapping
from typing import NamedTuple

from agent_time_machine.store.platform.forwarder import WAIT_SECONDS


class Request(NamedTuple):
    agent: str
    payload: bytes
    fields: Mapping[str, str]
    since: float
    wait: float

    @property
    def released(self) -> float:
        """When the agent goes on without us."""
        return self.since + self.wait


def decode(raw: bytes) -> Request:
    """Raises ValueError if these are not a hook's bytes."""
    head, ended, payload = raw.partition(b"\0\0")
    word, *pairs = head.split(b"\0")
    if word != b"hook" or not ended:
        raise ValueError("not a hook's request")
    fields = dict(os.fsdecode(pair).partition("=")[::2] for pair in pairs)
    since, wait = float(fields.get("since", time.time())), float(fields.get("wait", WAIT_SECONDS))
    if not (0 <= since < 1e11 and 0 <= wait <= 3600):
        raise ValueError("not a time")
    return Request(fields.get("agent", ""), payload, fields, since, wait)
