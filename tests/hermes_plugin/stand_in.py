"""A stand-in for Hermes, which loads the installed plugin as Hermes does and fires its hooks.

`Hermes` has what 0.19.0 has. `NewerHermes` adds what later releases document, none of which pip
offers.
"""

import importlib.util
import itertools
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

PACKAGE = "hermes_plugins_agent_time_machine"


class Hermes:
    def __init__(self, home, folder, monkeypatch):
        self.home, self.folder = home, folder
        self.tools, self.hooks, self.commands, self.skills = {}, {}, {}, {}
        self.session, self.platform, self.shell_folder = "s1", "tui", None
        self._ids, self.config = itertools.count(1), {}
        for name, module in self.modules().items():
            monkeypatch.setitem(sys.modules, name, module)
        start = home / "plugins/agent-time-machine/__init__.py"
        spec = importlib.util.spec_from_file_location(PACKAGE, start)
        self.plugin = sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self.plugin)
        self.plugin.hooks.WAIT_SECONDS = 120  # A busy machine must not decide a test.
        self.plugin.register(self)

    def modules(self):
        return {
            "hermes_constants": SimpleNamespace(get_hermes_home=lambda: self.home),
            "agent.runtime_cwd": SimpleNamespace(resolve_agent_cwd=lambda: self.folder),
            "hermes_cli.config": SimpleNamespace(read_raw_config=lambda: self.config),
        }

    def dispatch_tool(self, name, args, task_id):
        assert (name, args["command"]) == ("terminal", "pwd")
        return json.dumps({"output": str(self.shell_folder or self.folder), "exit_code": 0})

    def register_tool(self, name, toolset, schema, handler, emoji=""):
        self.tools[name] = handler

    def register_hook(self, name, callback):
        self.hooks[name] = callback

    def register_command(self, name, handler, description="", args_hint=""):
        self.commands[name] = handler

    def register_skill(self, name, path, description=""):
        self.skills[name] = path

    @property
    def servers(self):
        return self.tools["time_machine_status"].args[0]

    def close(self):
        self.servers.close()
        for name in [name for name in sys.modules if name.startswith(PACKAGE)]:
            del sys.modules[name]

    def fire(self, hook, **payload):
        ids = {"session_id": self.session, "task_id": f"task-{self.session}"}
        return self.hooks[hook](**{"telemetry_schema_version": 1, **ids, **payload})

    def prompt(self, text):
        """What is added to the person's message."""
        added = self.fire("pre_llm_call", user_message=text, platform=self.platform)
        return added and added["context"]

    def answer(self, text="Done."):
        """Ends the turn, and gives what the person reads."""
        shown = self.fire("transform_llm_output", response_text=text) or text
        self.fire("on_session_end")
        return shown

    def call(self, tool, work, args, **ids):
        """`work` does what the tool would. Gives the result as the model sees it."""
        about = {"tool_name": tool, "args": args, "tool_call_id": f"call_{next(self._ids)}", **ids}
        assert self.fire("pre_tool_call", **about) is None
        about |= {"result": json.dumps(work() or {}), "status": "ok"}
        self.fire("post_tool_call", **about)
        return json.loads(self.fire("transform_tool_result", **about) or about["result"])

    def write(self, path, content, **ids):
        def work():
            ((self.shell_folder or self.folder) / path).write_text(content)

        return self.call("write_file", work, {"path": path, "content": content}, **ids)

    def terminal(self, command, **ids):
        def work():
            where = self.shell_folder or self.folder
            done = subprocess.run(command, shell=True, cwd=where, capture_output=True, text=True)
            return {"output": done.stdout + done.stderr, "exit_code": done.returncode}

        return self.call("terminal", work, {"command": command}, **ids)

    def cd(self, name):
        def work():
            self.shell_folder = self.folder / name

        return self.call("terminal", work, {"command": f"cd $(echo {name})"})

    def tool(self, name, **args):
        handler = self.tools[f"time_machine_{name}"]
        return json.loads(handler(args, task_id="", session_id=self.session, user_task=None))

    def slash(self, line):
        return self.commands["tm"](line)


class NewerHermes(Hermes):
    """The plugin is in a process apart, where only `ctx` knows the folder. Hooks run on worker
    threads, and one that raises or takes 30 s blocks the tool."""

    def modules(self):
        elsewhere = SimpleNamespace(resolve_agent_cwd=lambda: self.home.parent)
        return super().modules() | {"agent.runtime_cwd": elsewhere}

    def session_cwd(self):
        return str(self.folder)

    def on_unload(self, callback):
        self.unload = callback

    def fire(self, hook, **payload):
        with ThreadPoolExecutor(1) as worker:
            return worker.submit(super().fire, hook, a_new_field=1, **payload).result(30)

    def slash(self, line):
        return self.commands["tm"](line, session_id=self.session)
