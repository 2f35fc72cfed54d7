"""Requests to the recorder and its replies: one JSON object to a line.

A request has `version`, `operation`, `root` and `arguments`. The recorder answers at once with
its own `version` and `pid`, and goes on only if the versions match: any number of `progress`
lines, then a `result` or an `error`. The caller may then ask again. The operation "stop" and the
first answer never change, so that any release can replace any other.
"""

import importlib
import json
from typing import Any

from agent_time_machine.store.model.errors import TimeMachineError

STOP = "stop"


def line(message: dict[str, Any]) -> bytes:
    return json.dumps(message).encode() + b"\n"


def error_message(error: TimeMachineError) -> dict[str, Any]:
    return {"error": [type(error).__module__, type(error).__name__, vars(error)]}


def error_from(message: dict[str, Any]) -> TimeMachineError:
    module, name, fields = message["error"]
    kind = getattr(importlib.import_module(module), name)
    error: TimeMachineError = kind.__new__(kind, fields["message"])
    vars(error).update(fields)
    return error
