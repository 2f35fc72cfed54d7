"""MCP over standard input and output, fit for a script as well as for an agent.

The SDK's own transport abandons running calls at the end of input, runs piped requests at once in
any order, and crosses threads three times for each. This one answers every request, in order.
"""

import asyncio
import codecs
import json
import re
import threading
from collections import deque
from contextlib import suppress
from typing import Any, BinaryIO, Self

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream
from mcp import types
from mcp.server.lowlevel import Server
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from agent_time_machine.resources.escaping import valid_text
from agent_time_machine.server.mcp.fitting import LONGEST_MESSAGE

# These neither wait for their turn nor hold up the next request.
_UNQUEUED = {"ping", "subscriptions/listen"}


def serve(server: Server[Any], incoming: BinaryIO, outgoing: BinaryIO) -> None:
    """Serves until the input has ended and all of it is answered."""
    anyio.run(serve_streams, server, incoming, outgoing)


async def serve_streams(server: Server[Any], incoming: BinaryIO, outgoing: BinaryIO) -> None:
    transport = _Transport(outgoing)
    loop = asyncio.get_running_loop()

    def read() -> None:
        with suppress(RuntimeError):  # the loop has closed
            with suppress(OSError):
                while line := incoming.readline(LONGEST_MESSAGE + 1):
                    loop.call_soon_threadsafe(transport.take, line)
                    while len(line) > LONGEST_MESSAGE and not line.endswith(b"\n"):
                        line = incoming.readline(LONGEST_MESSAGE + 1)
            loop.call_soon_threadsafe(transport.end_input)

    # A thread, because the input may be a file, which an event loop cannot wait on.
    threading.Thread(target=read, daemon=True).start()
    for connection in transport.connections:
        await server.run(connection, transport, server.create_initialization_options())


class _Transport:
    """Hands the server one request at a time, and is the stream that it writes to."""

    def __init__(self, outgoing: BinaryIO) -> None:
        self._outgoing = outgoing
        # What the server reads, one after the other. `_start` may add a second.
        self.connections: list[MemoryObjectReceiveStream[SessionMessage | Exception]] = []
        self._connect()
        self._methods_started: set[str] = set()
        self._waiting: deque[types.JSONRPCRequest] = deque()
        self._current: types.RequestId | None = None
        self._unanswered: set[types.RequestId] = set()
        self._sent_requests: set[types.RequestId] = set()
        self._ended = False

    def take(self, line: bytes) -> None:
        if not (text := line.removeprefix(codecs.BOM_UTF8).strip()):
            return
        message = _too_long(text) if len(line) > LONGEST_MESSAGE else _parse(text)
        match message:
            case _InvalidMessage(reply=reply):
                self._write(reply)
            case types.JSONRPCRequest():
                self._waiting.append(message)
            case types.JSONRPCNotification(method="notifications/cancelled"):
                self._cancel((message.params or {}).get("requestId"))
                self._deliver(message)
            case types.JSONRPCNotification():
                self._deliver(message)
            case _:
                self._sent_requests.discard(message.id)
                self._deliver(message)
        self._advance()

    def end_input(self) -> None:
        self._ended = True
        self._advance()

    async def send(self, item: SessionMessage, /) -> None:
        message = item.message
        self._write(message)
        if isinstance(message, types.JSONRPCRequest):
            # A person may think for minutes, and the client's other requests need not wait.
            self._sent_requests.add(message.id)
            if not self._ended:
                self._current = None
        elif not isinstance(message, types.JSONRPCNotification):
            self._finish(message.id)
        self._advance()

    def _advance(self) -> None:
        for request in list(self._waiting) if self._current is not None else ():
            if request.method in _UNQUEUED:
                self._waiting.remove(request)
                self._start(request)
        while self._waiting and self._current is None:
            self._start(self._waiting.popleft())
        if not self._ended:
            return
        while self._sent_requests:
            error = types.ErrorData(code=types.CONNECTION_CLOSED, message="The input has ended")
            asked = self._sent_requests.pop()
            self._deliver(types.JSONRPCError(jsonrpc="2.0", id=asked, error=error))
        if not self._waiting and not self._unanswered:
            self._inbox.close()

    def _connect(self) -> None:
        self._inbox, to_server = anyio.create_memory_object_stream[SessionMessage | Exception](
            float("inf")
        )
        self.connections.append(to_server)

    def _start(self, request: types.JSONRPCRequest) -> None:
        # A client that tires of waiting for `server/discover` falls back on `initialize`. The SDK
        # would refuse that, since it fixes the protocol at a connection's first request.
        if request.method == "initialize" and self._methods_started == {"server/discover"}:
            self._inbox.close()
            self._connect()
        if len(self._methods_started) < 2:
            self._methods_started.add(request.method)
        if request.method != "subscriptions/listen":  # which is answered only when it ends
            self._unanswered.add(request.id)
        if request.method not in _UNQUEUED:
            self._current = request.id
        self._deliver(request)

    def _cancel(self, id: object) -> None:
        """A cancelled request is never answered."""
        self._waiting = deque(each for each in self._waiting if str(each.id) != str(id))
        for running in [each for each in self._unanswered if str(each) == str(id)]:
            self._finish(running)

    def _finish(self, id: types.RequestId | None) -> None:
        self._unanswered.discard(id)
        if self._current == id:
            self._current = None

    def _deliver(self, message: types.JSONRPCMessage) -> None:
        with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            self._inbox.send_nowait(SessionMessage(message))

    def _write(self, message: types.JSONRPCMessage) -> None:
        try:
            line = message.model_dump_json(by_alias=True, exclude_unset=True).encode()
        except ValueError:  # a lone surrogate, which must not be the end of the server
            line = _escape_surrogates(message.model_dump(by_alias=True, exclude_unset=True))
        try:
            self._outgoing.write(line + b"\n")
            self._outgoing.flush()
        except OSError:  # nobody reads any more: finish what has begun, and start nothing new
            self._waiting.clear()
            self._ended = True

    async def aclose(self) -> None:
        with suppress(OSError):
            self._outgoing.flush()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


class _InvalidMessage:
    def __init__(self, id: object, code: int, message: str) -> None:
        usable = type(id) is int or (isinstance(id, str) and id.isprintable())
        self.reply = types.JSONRPCError.model_validate(
            {
                "jsonrpc": "2.0",
                "id": id if usable else None,
                "error": {"code": code, "message": message},
            }
        )


def _too_long(start: bytes) -> _InvalidMessage:
    found = re.search(rb'"id"\s*:\s*(?:([0-9]{1,18})|"([\w .:-]{1,200})")', start[:1000])
    return _InvalidMessage(
        found and (int(found[1]) if found[1] else found[2].decode()),
        types.INVALID_REQUEST,
        f"The message is over {LONGEST_MESSAGE >> 20} MB. Send less, such as the end of a log.",
    )


def _parse(line: bytes) -> types.JSONRPCMessage | _InvalidMessage:
    with suppress(ValidationError):
        message = types.jsonrpc_message_adapter.validate_json(line, by_name=False)
        # A request with an unusable id passes for a notification, and would get no reply.
        is_notification = isinstance(message, types.JSONRPCNotification)
        if not is_notification or getattr(message, "method", "").startswith("notifications/"):
            return message
        if "id" not in json.loads(line):
            return message
    try:
        decoded = json.loads(line)
    except (ValueError, RecursionError):
        return _InvalidMessage(None, types.PARSE_ERROR, "Not JSON. Send one message on each line.")
    id = decoded.get("id") if isinstance(decoded, dict) else None
    return _InvalidMessage(
        id,
        types.INVALID_REQUEST,
        'Not a JSON-RPC request. Send one object with "jsonrpc": "2.0", "id", "method" and '
        '"params", in valid Unicode.',
    )


def _escape_surrogates(message: dict[str, Any]) -> bytes:
    text = json.dumps(message, ensure_ascii=False)
    # Inside a JSON string, the backslash of a surrogate's spelling needs an escape of its own.
    return re.sub("[\ud800-\udfff]", lambda found: "\\" + valid_text(found[0]), text).encode()
