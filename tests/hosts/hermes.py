"""The real Hermes Agent, in its own environment, driven by a scripted model.

    install()  # first: it needs the network
    with loopback_only(), Hermes(tmp_path / "hermes") as hermes:
        results = hermes.chat(folder, [call("write_file", path="a.txt", content="one")])
        hermes.slash(folder, "/tm list")
        with hermes.dashboard(folder) as web:
            web.request("/api/dashboard/plugins")

A script is a list of the model's replies: a `call`, a list of them for a parallel batch, or a
function that makes either from the tool results so far.
"""

import itertools
import json
import os
import queue
import signal
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.hosts import installs

VERSION = "0.19.0"
TOKEN = "dummy-dashboard-token"
TOOLSETS = "file,terminal,code_execution,memory,skills,time_machine"
_SECONDS = 240

# Everything that would look for the network, or make a model call that no script expects, is off.
_CONFIG = """\
model:
  provider: custom
  default: scripted
  base_url: "{url}"
  api_key: dummy
  context_length: 128000
security: {{tirith_enabled: false, allow_lazy_installs: false}}
model_catalog: {{enabled: false}}
lsp: {{enabled: false}}
curator: {{enabled: false}}
auxiliary: {{title_generation: {{enabled: false}}}}
approvals: {{mode: manual, timeout: 3}}
memory: {{nudge_interval: 0}}
skills: {{creation_nudge_interval: 0}}
"""
_SLASH = """\
import sys, cli
terminal = cli.HermesCLI()
for line in sys.argv[1:]:
    terminal.process_command(line)
"""


def install():
    """The folder that holds Hermes' `hermes` and `python`."""
    return installs.venv([f"hermes-agent[web]=={VERSION}"]) / "bin"


def call(tool, /, **arguments):
    return {"name": tool, "arguments": json.dumps(arguments)}


class ScriptedModel:
    """An OpenAI-style endpoint on loopback that plays one script for each prompt."""

    def __init__(self):
        self.requests = []
        # Its `request` is the one that a step answers: agents in the background ask at any time.
        self.current = threading.local()
        self.play([])
        self._ids = itertools.count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Endpoint)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def play(self, script):
        self._script = list(script)
        # What the model was shown for each call of this script, in order.
        self.results = []

    def reply(self, request):
        self.requests.append(request)
        self.current.request = request
        messages = request["messages"]
        prompt = max(n for n, message in enumerate(messages) if message["role"] == "user")
        turn = messages[prompt:]
        self.results = [message["content"] for message in turn if message["role"] == "tool"]
        done = sum(message["role"] == "assistant" for message in turn)
        if done >= len(self._script):
            return {"content": "Finished."}, "stop"
        step = self._script[done]
        step = step(self.results) if callable(step) else step
        calls = [
            {"index": n, "id": f"call_{next(self._ids)}", "type": "function", "function": each}
            for n, each in enumerate(step if isinstance(step, list) else [step])
        ]
        return {"tool_calls": calls}, "tool_calls"

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Endpoint(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(404)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.path.endswith("/chat/completions"):
            self.send_error(404)
            return
        delta, reason = self.server.model.reply(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        about = {
            "id": "reply",
            "object": "chat.completion.chunk",
            "created": 0,
            "model": "scripted",
        }
        for part, finish in (({"role": "assistant", **delta}, None), ({}, reason)):
            chunk = about | {"choices": [{"index": 0, "delta": part, "finish_reason": finish}]}
            self.wfile.write(f"data: {json.dumps(chunk)}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass


class Hermes:
    """One Hermes home. Make it inside `loopback_only()`. `config` is more YAML for its settings,
    and `environment` more variables."""

    def __init__(self, home, config="", **environment):
        self.bin = install()
        self.home = home
        self.model = ScriptedModel()
        self.environment = installs.bare_environment(HERMES_HOME=home, **environment)
        home.mkdir(parents=True, exist_ok=True)
        (home / "config.yaml").write_text(_CONFIG.format(url=self.model.url) + config)
        checked = {"ts": time.time(), "behind": 0, "rev": None, "ver": VERSION}
        (home / ".update_check").write_text(json.dumps(checked))
        (home / "models_dev_cache.json").write_text('{"none": {"models": {}}}')

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.model.close()

    def run(self, *arguments, cwd=None):
        """What the `hermes` command prints."""
        return self._run([self.bin / "hermes", *arguments], cwd)

    def python(self, code, *arguments, cwd=None):
        """What this code prints in Hermes' own interpreter."""
        return self._run([self.bin / "python", "-P", "-c", code, *arguments], cwd)

    def chat(self, folder, script, prompt="go", *, flags=(), toolsets=TOOLSETS):
        """One turn in the classic CLI. Gives the tool results that the model saw."""
        self.model.play(script)
        self.run("chat", "-Q", "-q", prompt, "-t", toolsets, *flags, cwd=folder)
        return self.model.results

    def one_shot(self, folder, script, prompt="go", *, toolsets=TOOLSETS):
        """The same under `hermes -z`, which approves whatever a plugin asks about."""
        self.model.play(script)
        self.run("-z", prompt, "-t", toolsets, cwd=folder)
        return self.model.results

    def slash(self, folder, *lines):
        """What the classic CLI prints for these typed commands."""
        return self.python(_SLASH, *lines, cwd=folder)

    @contextmanager
    def backend(self, cwd, *, toolsets=TOOLSETS):
        """The process behind the TUI and the Desktop app."""
        command = [self.bin / "python", "-m", "tui_gateway.entry"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with self._start(command, cwd, pipes, HERMES_TUI_TOOLSETS=toolsets) as process:
            yield Backend(process, self.model)

    @contextmanager
    def dashboard(self, cwd):
        """`hermes dashboard`, once it answers."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = [self.bin / "hermes", "dashboard", "--no-open", "--skip-build"]
        command += ["--host", "127.0.0.1", "--port", str(port)]
        with self._start(command, cwd, {}, HERMES_DASHBOARD_SESSION_TOKEN=TOKEN) as process:
            deadline = time.monotonic() + _SECONDS
            while "HERMES_DASHBOARD_READY" not in (said := self._log.read_text()):
                assert process.poll() is None and time.monotonic() < deadline, said
                time.sleep(0.1)
            yield Dashboard(f"http://127.0.0.1:{port}")

    @property
    def _log(self):
        return self.home.with_name(f"{self.home.name}.log")

    def _run(self, command, cwd):
        done = subprocess.run(
            command,
            cwd=cwd or self.environment["HOME"],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_SECONDS,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @contextmanager
    def _start(self, command, cwd, pipes, **environment):
        with self._log.open("w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | pipes
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env=self.environment | environment,
                text=True,
                start_new_session=True,
                **streams,
            )
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


class Backend:
    """JSON-RPC with `tui_gateway`, as the TUI speaks it."""

    def __init__(self, process, model):
        self._process = process
        self._model = model
        self._ids = itertools.count(1)
        self._lines = queue.Queue()
        self._heard = []
        threading.Thread(target=self._listen, daemon=True).start()

    def session(self, folder):
        return self.request("session.create", cwd=str(folder))["session_id"]

    def chat(self, session, script, prompt="go"):
        """One turn. Gives the tool results that the model saw."""
        self._model.play(script)
        self.request("prompt.submit", session_id=session, text=prompt)
        self._wait(lambda heard: heard.get("params", {}).get("type") == "message.complete")
        return self._model.results

    def slash(self, session, line):
        return self.request("slash.exec", session_id=session, command=line.lstrip("/"))["output"]

    def request(self, method, **params):
        id = next(self._ids)
        message = {"jsonrpc": "2.0", "id": id, "method": method, "params": params}
        print(json.dumps(message), file=self._process.stdin, flush=True)
        answer = self._wait(lambda heard: heard.get("id") == id)
        assert "result" in answer, answer
        return answer["result"]

    def _wait(self, wanted):
        while not (found := next(filter(wanted, self._heard), None)):
            line = self._lines.get(timeout=_SECONDS)
            assert line, "the backend ended"
            self._heard.append(json.loads(line))
        self._heard.remove(found)
        return found

    def _listen(self):
        for line in self._process.stdout:
            self._lines.put(line)
        self._lines.put("")


class Dashboard:
    def __init__(self, url):
        self.url = url

    def request(self, path, body=None, *, token=TOKEN):
        """The status and the reply, parsed if it is JSON. With a body, it is a POST."""
        headers = {"Content-Type": "application/json"}
        headers |= {"X-Hermes-Session-Token": token} if token else {}
        data = None if body is None else json.dumps(body).encode()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            reply = direct.open(urllib.request.Request(self.url + path, data, headers), None, 120)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            text = reply.read().decode()
            is_json = reply.headers.get_content_type() == "application/json"
            return reply.status, json.loads(text) if is_json else text
