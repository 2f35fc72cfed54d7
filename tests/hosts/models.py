"""A scripted model on loopback that speaks the protocols of four vendors.

Each request that lists tools gets the script's next (tool, arguments) pair, and at the end a
closing text. A script that is a generator can act between two of the agent's calls.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_DONE = "Done."


class Model:
    def __init__(self):
        self._script = iter(())
        self._asides = None
        self._calls = 0
        # The body of every request that listed tools.
        self.requests = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Endpoint)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def play(self, *steps):
        """A step may be a function that returns the call."""
        self.follow(step() if callable(step) else step for step in steps)

    def follow(self, script):
        self._script, self._asides, self.requests = iter(script), None, []

    def play_with_subagent(self, prompt, steps, subagent_steps):
        """A request that does not hold the parent's `prompt` is the subagent's."""
        self.play(*steps)
        self._asides = prompt.encode(), iter(subagent_steps)

    def next_call(self, body):
        """An id, a tool and its arguments; None for the closing text."""
        if not json.loads(body).get("tools"):
            return None
        self.requests.append(body.decode())
        is_aside = self._asides and self._asides[0] not in body
        step = next(self._asides[1] if is_aside else self._script, None)
        self._calls += 1
        return step and (f"call_{self._calls}", *step)


class _Endpoint(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path = self.path.partition("?")[0]
        speak = next((each for end, each in _PROTOCOLS.items() if path.endswith(end)), None)
        if speak is None:
            kind, text = "application/json", '{"input_tokens": 1, "totalTokens": 1}'
        else:
            kind, text = "text/event-stream", "".join(speak(self.server.model.next_call(body)))
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _data(**fields):
    return f"data: {json.dumps(fields)}\n\n"


def _named(name, **fields):
    return f"event: {name}\n{_data(type=name, **fields)}"


def _anthropic(call):
    usage = {"input_tokens": 1, "output_tokens": 1}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": _DONE}
    if call:
        block = {"type": "tool_use", "id": call[0], "name": call[1], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
    message = {"id": f"msg_{call and call[0]}", "type": "message", "role": "assistant"}
    yield _named("message_start", message=message | {"model": "m", "content": [], "usage": usage})
    yield _named("content_block_start", index=0, content_block=block)
    yield _named("content_block_delta", index=0, delta=delta)
    yield _named("content_block_stop", index=0)
    reason = "tool_use" if call else "end_turn"
    yield _named("message_delta", delta={"stop_reason": reason}, usage=usage)
    yield _named("message_stop")


def _responses(call):
    content = [{"type": "output_text", "text": _DONE}]
    item = {"type": "message", "role": "assistant", "content": content}
    if call and isinstance(call[2], str):
        item = {"type": "custom_tool_call", "call_id": call[0], "name": call[1], "input": call[2]}
    elif call:
        namespace, _, name = call[1].rpartition(".")
        item = {"type": "function_call", "call_id": call[0], "name": name}
        item |= {"arguments": json.dumps(call[2]), "namespace": namespace or None}
    yield _named("response.created", response={"id": "r"})
    yield _named("response.output_item.done", item=item)
    yield _named("response.completed", response={"id": "r"})


def _gemini(call):
    part = {"functionCall": {"name": call[1], "args": call[2]}} if call else {"text": _DONE}
    yield _data(
        candidates=[{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]
    )


def _chat(call):
    delta = {"role": "assistant", "content": _DONE}
    if call:
        function = {"name": call[1], "arguments": json.dumps(call[2])}
        calls = [{"index": 0, "id": call[0], "type": "function", "function": function}]
        delta = {"role": "assistant", "tool_calls": calls}
    yield _data(id="c", choices=[{"index": 0, "delta": delta}])
    reason = "tool_calls" if call else "stop"
    yield _data(id="c", choices=[{"index": 0, "delta": {}, "finish_reason": reason}])
    yield "data: [DONE]\n\n"


_PROTOCOLS = {
    "/messages": _anthropic,
    "/responses": _responses,
    ":streamGenerateContent": _gemini,
    "/chat/completions": _chat,
}
