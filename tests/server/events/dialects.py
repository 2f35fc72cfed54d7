"""Agents' sessions as their hooks tell them, in the shapes that each agent sends.

The work is real: `shell` runs bash, and `write` writes. Only the hook's process is left out.
"""

import itertools
import json
import os
import subprocess
import time
from contextlib import contextmanager
from datetime import UTC, datetime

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
        fields |= {f"{who}_PROJECT_DIR": self.root for who in ("CLAUDE", "GEMINI", "COPILOT")}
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


def now():
    return datetime.now(UTC).isoformat()


def append_row(transcript, row):
    transcript.parent.mkdir(parents=True, exist_ok=True)
    with transcript.open("a") as file:
        print(json.dumps(row, separators=(",", ":")), file=file)


class Copilot(Claude):
    name = "copilot"

    def event(self, name, **fields):
        return super().event(name, timestamp=now(), **fields)

    def writing(self, path, text):
        return "Write", {"path": str(self.cwd / path), "file_text": text}

    def before(self, key, tool, arguments):
        return self.event("PreToolUse", tool_name=tool, tool_input=arguments)

    def after(self, key, tool, arguments, status, output):
        said = {"text_result_for_llm": f"{output}\n<shellId: 1 completed with exit code {status}>"}
        return self.event("PostToolUse", tool_name=tool, tool_input=arguments, tool_result=said)


class Qwen(Claude):
    name, shell_tool = "qwen-code", "run_shell_command"

    def end(self, call, status=0, output=""):
        reply = super().end(call, status, output)
        self.prompt("")
        return reply

    def writing(self, path, text):
        return "write_file", {"file_path": str(self.cwd / path), "content": text}

    def after(self, key, tool, arguments, status, output):
        said = f"Command: x\nOutput: {output}\nError: (none)\nExit Code: {status}\nSignal: (none)"
        result = {"hook_event_name": "PostToolUse", "tool_response": {"llmContent": said}}
        if status:
            result = {"hook_event_name": "PostToolUseFailure", "error": said}
        return self.before(key, tool, arguments) | result


class Pi(Session):
    name, shell_tool = "pi", "bash"

    def event(self, name, **fields):
        where = {"session": self.session, "cwd": str(self.cwd), "hasUI": True}
        return where | {"event": {"type": name, **fields}}

    def prompt(self, text):
        return self.send(self.event("before_agent_start", prompt=text))

    def stop(self):
        return self.send(self.event("agent_settled"))

    def writing(self, path, text):
        return "write", {"path": path, "content": text}

    def before(self, key, tool, arguments):
        return self.event("tool_call", toolCallId=key, toolName=tool, input=arguments)

    def after(self, key, tool, arguments, status, output):
        result = {"content": [{"text": output}], "structuredContent": {"exit_code": status}}
        return self.event("tool_result", toolCallId=key, toolName=tool, input=arguments, **result)


class Cline(Session):
    name, shell_tool = "cline", "run_commands"

    def event(self, name, /, **fields):
        who = {"sessionContext": {"rootSessionId": self.session}, "agent_id": "lead"}
        return who | {"workspaceRoots": [str(self.root)], "hookName": name, name: fields}

    def prompt(self, text):
        """No hook is told."""
        folder = self.project.home.user_home / ".cline/data/sessions" / self.session
        folder.mkdir(parents=True, exist_ok=True)
        content = [{"type": "text", "text": f'<user_input mode="act">{text}</user_input>'}]
        message = {"id": f"message_{next(_IDS)}", "role": "user", "content": content}
        (folder / f"{self.session}.messages.json").write_text(json.dumps({"messages": [message]}))

    def stop(self):
        return self.send(self.event("agent_end"))

    def begin_shell(self, command):
        return self.begin(self.shell_tool, {"commands": [command]})

    def writing(self, path, text):
        return "editor", {"path": str(self.cwd / path), "new_text": text}

    def before(self, key, tool, arguments):
        return self.event("tool_call", id=key, name=tool, input=arguments)

    def after(self, key, tool, arguments, status, output):
        result = {"result": output, "success": not status}
        result |= {"error": f"Command exited with code {status}"} if status else {}
        return self.event("tool_result", id=key, name=tool, input=arguments, output=[result])


class Droid(Claude):
    """As under `droid exec`: a prompt and a failure are only in the transcript."""

    name, shell_tool = "droid", "Execute"

    @property
    def transcript(self):
        return self.project.home.user_home / f".factory/sessions/shop/{self.session}.jsonl"

    def note(self, role, at=None, **part):
        row = {"id": f"message_{next(_IDS)}", "timestamp": at or now()}
        append_row(self.transcript, row | {"message": {"role": role, "content": [part]}})

    def event(self, name, **fields):
        return super().event(name, transcript_path=str(self.transcript), **fields)

    def prompt(self, text):
        self.note("user", type="text", text=text)
        self.note("user", type="text", text="<system-reminder>Be brief.</system-reminder>")

    def end(self, call, status=0, output=""):
        if not status:
            return super().end(call, status, output)
        return self.fail(call, f"{output}\n[Process exited with code {status}]")

    def fail(self, call, said, at=None):
        self.note("user", at, type="tool_result", tool_use_id=call[0], is_error=True, content=said)

    def writing(self, path, text):
        return "Create", {"file_path": str(self.cwd / path), "content": text}

    def before(self, key, tool, arguments):
        self.note("assistant", type="tool_use", id=key, name=tool, input=arguments)
        return self.event("PreToolUse", tool_name=tool, tool_input=arguments)

    def after(self, key, tool, arguments, status, output):
        said = f"{output}\n[Process exited with code 0]"
        return self.event("PostToolUse", tool_name=tool, tool_input=arguments, tool_response=said)


DIALECTS = [Claude, Codex, Gemini, Cursor, OpenCode1, OpenCode2, Copilot, Qwen, Pi, Cline, Droid]


def changed(snapshot):
    """The files of a listed snapshot."""
    return [each["path"] for each in snapshot["changes"] if each["kind"] != "folder"]
