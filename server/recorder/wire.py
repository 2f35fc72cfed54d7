"""Requests to the recorder and its replies: one JSON object to a line.

A request has `version`, `operation`, `root` and `arguments`. The recorder answers at once with
its own `version` and `pid`, and goes on only if the versions match: any number of `progress`
lines, then a `result` or an `error`. The caller may then ask again. The operation "stop" and the
first answer never change, so that any release can replace any other.
"""

import importlib
import json
from typing import Any

from agent_time_machine.server.operations.requests import REQUESTS, Request
from agent_time_machine.store.model.codec import decode, encode
from agent_time_machine.store.model.errors import BadInput, TimeMachineError

STOP = "stop"


def line(message: dict[str, Any]) -> bytes:
    return json.dumps(message).encode() + b"\n"


def request_from(message: dict[str, Any]) -> Request[Any]:
    if (known := REQUESTS.get(message["operation"])) is None:
        raise BadInput(f"The recorder knows no request {message['operation']!r}.")
    return known(**decode(message["arguments"]))


def error_message(error: TimeMachineError) -> dict[str, Any]:
    return {"error": [type(error).__module__, type(error).__name__, encode(vars(error))]}


def error_from(message: dict[str, Any]) -> TimeMachineError:
    module, name, fields = decode(message["error"])
    kind = getattr(importlib.import_module(module), name)
    error: TimeMachineError = kind.__new__(kind, fields["message"])
    vars(error).update(fields)
    return error
