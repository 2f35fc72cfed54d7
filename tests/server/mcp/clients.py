"""The SDK's own client, made blocking so that a test reads as a story."""

import json
import queue
import subprocess
from contextlib import ExitStack, contextmanager
from functools import cache, partial

from anyio.from_thread import start_blocking_portal
from jsonschema import Draft202012Validator
from mcp import Client, types

from agent_time_machine.server.cli.mcp_server import offered
from agent_time_machine.server.mcp.server import TimeMachineServer
from agent_time_machine.server.mcp.workspaces import Workspaces
from tests.project import TM

# The two generations of the protocol, as the SDK's client names them.
HANDSHAKE, STATELESS = "legacy", "auto"
# How long to wait for something that must happen. A passing test never waits this long.
PATIENCE = 60

YES = types.ElicitResult(action="accept", content={"approve": True})
DECLINE = types.ElicitResult(action="decline")

# Schemas take longer to build than most tests take to run.
registry = cache(offered)

# Each new client checks that the output schemas are valid JSON Schema. Once for each is enough.
_check_schema = Draft202012Validator.check_schema
_check_once = cache(lambda spelt: _check_schema(json.loads(spelt)))
Draft202012Validator.check_schema = staticmethod(lambda schema: _check_once(json.dumps(schema)))


class Agent:
    """`answer` is the person: a reply, or a function from the question to one. With none, the
    client declares that it cannot ask."""

    def __init__(self, server, mode=STATELESS, answer=None, **options):
        self.questions = []
        self.notices = queue.Queue()
        self.answer = answer
        self._stack = ExitStack()
        self._portal = self._stack.enter_context(start_blocking_portal())
        ask = None if answer is None else self._ask
        client = Client(
            server, mode=mode, elicitation_callback=ask, message_handler=self._hear, **options
        )
        try:
            self.client = self.enter(client)
        except BaseException:
            self._stack.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    def enter(self, manager):
        return self._stack.enter_context(self._portal.wrap_async_context_manager(manager))

    def run(self, method, *arguments, **options):
        return self._portal.call(partial(method, *arguments, **options))

    def reply(self, tool, _meta=None, **arguments):
        name = f"time_machine_{tool}"
        call = self.client.call_tool
        return self.run(call, name, arguments, meta=_meta)

    def call(self, tool, **arguments):
        """The structured result of a call that must succeed."""
        reply = self.reply(tool, **arguments)
        assert not reply.is_error, text(reply)
        return reply.structured_content

    def error(self, tool, **arguments):
        """The text of a call that must fail."""
        reply = self.reply(tool, **arguments)
        assert reply.is_error, text(reply)
        return text(reply)

    def tools(self):
        return {tool.name: tool for tool in self.run(self.client.list_tools).tools}

    def read(self, uri, **options):
        (content,) = self.run(self.client.read_resource, uri, **options).contents
        return content

    def json(self, uri, **options):
        return json.loads(self.read(uri, **options).text)

    async def _ask(self, context, question):
        self.questions.append(question)
        answer = self.answer(question) if callable(self.answer) else self.answer
        return await answer if hasattr(answer, "__await__") else answer

    async def _hear(self, message):
        self.notices.put(message)


def text(reply):
    (part,) = reply.content
    return part.text


def paths(entries):
    return [entry["path"] for entry in entries]


@contextmanager
def in_memory(root, *, allow=(), client_approves=False, **options):
    """An agent whose server runs in this process, and records only when it is called."""
    workspaces = Workspaces(None, str(root), allow)
    server = TimeMachineServer(workspaces, registry(client_approves=client_approves))
    try:
        with Agent(server, **options) as agent:
            yield agent
    finally:
        workspaces.close()


@contextmanager
def http_server(root, *flags, env=None):
    """The real `tm serve --http`. Gives its address, its token and its process."""
    command = [*TM, "--json", "-C", str(root), "serve", "--http", "--port", "0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            started = json.loads(process.stdout.readline())
            with open(started["token_file"], encoding="utf-8") as file:
                token = file.read().strip()
            yield started["url"], token, process
        finally:
            process.terminate()
