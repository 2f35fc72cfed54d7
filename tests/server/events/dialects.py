"""Agents' sessions as their hooks tell them, in the shapes that each agent sends.

The work is real: `shell` runs bash, and `write` writes. Only the hook's process is left out.
"""

import itertools
import json
import os
import subprocess
import time
from contextlib import contextmanager

from agent_time_machine.server.events.answering import answer

_IDS = itertools.count(1)
_GIT = {f"GIT_{who}_{what}": "t" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def bash(command, cwd):
    return subprocess.run(
        ["bash", "-c", command],
        cwd=cwd,
        env=os.environ | _GIT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


class Session:
    def __init__(self, project, session="one", root=None):
        self.project = project
        self.session = session
        self.root = self.cwd = root or project.root
        # Every reply that was not empty.
        self.replies = []
        # As in a request: when the hook began, if not now, and how long it waits.
        self.timing = {"wait": 600}

    def send(self, payload):
        raw = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        fields = {"agent": self.name, "since": time.time(), "cwd": self.root} | self.timing
        fields |= dict.fromkeys(("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"), self.root)
        head = "\0".join(["hook", *(f"{name}={value}" for name, value in fields.items())])
        reply = json.loads(answer(self.project.pool, os.fsencode(head) + b"\0\0" + raw))
        self.replies += [reply] if reply else []
        return reply

    def begin(self, tool, arguments):
        call = f"call_{next(_IDS)}", tool, arguments
        self.send(self.before(*call))
        return call

    def end(self, call, status=0, output=""):
        return self.send(self.after(*call, status, output))

    def begin_shell(self, command):
        return self.begin(self.shell_tool, {"command": command})

    @contextmanager
    def running(self, command):
        """What the body does happens while this command runs."""
        call = self.begin_shell(command)
        yield
        self.end(call)

    def shell(self, command):
        call = self.begin_shell(command)
        done = bash(command, self.cwd)
        return self.end(call, done.returncode, done.stdout)

    def write(self, name, text):
        call = self.begin(*self.writing(str(name), text))
        path = self.cwd / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return self.end(call)

    def calls(self):
        """The snapshots of calls, oldest first."""
        return [each for each in self.timeline() if each["cause"] == "call"]

    def timeline(self):
        return self.listing()["snapshots"][::-1]

    def listing(self):
        from agent_time_machine.server.actions.history import listing

        return listing.list_snapshots(self.project.ctx, limit=200)


class Claude(Session):
    name, shell_tool = "claude-code", "Bash"

    def event(self, name, **fields):
        return {"session_id": self.session, "cwd": str(self.cwd), "hook_event_name": name, **fields}

    def prompt(self, text):
        return self.send(self.event("UserPromptSubmit", prompt=text))

    def stop(self):
        return self.send(self.event("Stop"))

    def writing(self, path, text):
        return "Write", {"file_path": str(self.cwd / path), "content": text}

    def before(self, key, tool, arguments):
        return self.event("PreToolUse", tool_name=tool, tool_input=arguments, tool_use_id=key)

    def after(self, key, tool, arguments, status, output):
        result = {"hook_event_name": "PostToolUse", "tool_response": {"stdout": output}}
        if status:
            error = f"Exit code {status}\n{output}"
            result = {"hook_event_name": "PostToolUseFailure", "error": error}
        return self.before(key, tool, arguments) | result


class Codex(Claude):
    name = "codex"

    def writing(self, path, text):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n"
        return "apply_patch", {"command": patch}

    def after(self, key, tool, arguments, status, output):
        result = {"hook_event_name": "PostToolUse", "tool_response": output}
        return self.before(key, tool, arguments) | result


class Gemini(Claude):
    name, shell_tool = "gemini-cli", "run_shell_command"

    def prompt(self, text):
        return self.send(self.event("BeforeAgent", prompt=text))

    def stop(self):
        return self.send(self.event("AfterAgent", prompt="", prompt_response="Done."))

    def writing(self, path, text):
        return "write_file", {"file_path": path, "content": text}

    def before(self, key, tool, arguments):
        return self.event("BeforeTool", tool_name=tool, tool_input=arguments)

    def after(self, key, tool, arguments, status, output):
        code = f"Exit Code: {status}\n" if status else ""
        said = f"<untrusted_context>\nOutput: {output}\n{code}</untrusted_context>"
        response = {"llmContent": said, "returnDisplay": output}
        return self.event("AfterTool", tool_name=tool, tool_input=arguments, tool_response=response)


class Cursor(Claude):
    name, shell_tool = "cursor", "Shell"

    def event(self, name, **fields):
        known = {"conversation_id": self.session, "workspace_roots": [str(self.root)]}
        return known | {"cursor_version": "3", "hook_event_name": name, **fields}

    def prompt(self, text):
        return self.send(self.event("beforeSubmitPrompt", prompt=text))

    def stop(self):
        return self.send(self.event("stop", status="completed"))

    def before(self, key, tool, arguments):
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": key}
        return self.event("preToolUse", cwd=str(self.cwd), **call)

    def after(self, key, tool, arguments, status, output):
        result = json.dumps({"exitCode": status, "stdout": output})
        ended = {"hook_event_name": "postToolUse", "tool_output": result}
        return self.before(key, tool, arguments) | ended


class OpenCode1(Session):
    name, shell_tool = "opencode", "bash"

    def prompt(self, text):
        message = {"parts": [{"type": "text", "text": text}]}
        who = {"sessionID": self.session}
        return self.send({"hook": "chat.message", "input": who, "output": message})

    def stop(self):
        event = {"type": "session.idle", "properties": {"sessionID": self.session}}
        return self.send({"hook": "event", "input": event})

    def writing(self, path, text):
        return "write", {"filePath": path, "content": text}

    def before(self, key, tool, arguments):
        call = {"tool": tool, "sessionID": self.session, "callID": key}
        return {"hook": "tool.execute.before", "input": call, "output": {"args": arguments}}

    def after(self, key, tool, arguments, status, output):
        call = {"tool": tool, "sessionID": self.session, "callID": key, "args": arguments}
        result = {"metadata": {"exit": status}, "output": output}
        return {"hook": "tool.execute.after", "input": call, "output": result}


class OpenCode2(Session):
    name, shell_tool = "opencode", "shell"

    def prompt(self, text):
        event = {"sessionID": self.session, "prompt": {"text": text}}
        return self.send({"hook": "prompt", "event": event})

    def stop(self):
        event = {"data": {"sessionID": self.session}}
        return self.send({"hook": "session.execution.succeeded", "event": event})

    def writing(self, path, text):
        return "write", {"path": path, "content": text}

    def before(self, key, tool, arguments):
        call = {"tool": tool, "sessionID": self.session, "id": key, "input": arguments}
        return {"hook": "execute.before", "event": call}

    def after(self, key, tool, arguments, status, output):
        result = {"output": {"output": output}, "metadata": {"exit": status}}
        call = self.before(key, tool, arguments)["event"] | {"result": result}
        return {"hook": "execute.after", "event": call}


DIALECTS = [Claude, Codex, Gemini, Cursor, OpenCode1, OpenCode2]


def changed(snapshot):
    """The files of a listed snapshot."""
    return [each["path"] for each in snapshot["changes"] if each["kind"] != "folder"]
