"""The real coding agents, each at a pinned release, run headless against `models.Model`.

An agent is installed when it is made, which needs the network. The rest belongs inside
`loopback_only()`.
"""

import contextlib
import json
import os
import platform
import signal
import subprocess
from pathlib import Path

from tests.hosts import installs
from tests.waiting import eventually

_CPU = "linux-arm64" if platform.machine() == "aarch64" else "linux-x64"
_SECONDS = 240


def _write(path, content):
    path = Path.home() / path
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))


def _package(name, version, *beside):
    return installs.npm(f"{name}@{version}", *beside) / "node_modules" / name


class Agent:
    """Each also has `status`, the call of our MCP tool, and `edit` and `shell` to make others."""

    # Whether a hook follows a command that failed, and whether it can resume a session headless.
    reports_failure = resumes = True

    def prepare(self, url, root):
        """Write the settings that a user would have before `tm setup`."""
        self.environment = {}

    def run(self, root, prompt, *, resume=False):
        done = subprocess.run(
            self.command(prompt, resume),
            cwd=root,
            env=installs.bare_environment(PWD=root, **self.environment),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_SECONDS,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    def close(self):
        """End what it has left running."""


class ClaudeCode(Agent):
    name = "claude-code"
    status = "mcp__tm__time_machine_status", {}

    def __init__(self):
        self._program = _package(f"@anthropic-ai/claude-code-{_CPU}", "2.1.358") / "claude"

    def prepare(self, url, root):
        _write(".claude/settings.json", {"permissions": {"allow": ["Bash", "Edit", "mcp__tm"]}})
        quiet = ("DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY")
        quiet += ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",)
        self.environment = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"}
        self.environment |= dict.fromkeys(quiet, "1")

    def command(self, prompt, resume):
        flags = ["--output-format", "stream-json", "--verbose", *["--continue"] * resume]
        return [self._program, "-p", prompt, "--permission-mode", "acceptEdits", *flags]

    def edit(self, path, old, new):
        return [
            ("Read", {"file_path": str(path)}),
            ("Edit", {"file_path": str(path), "old_string": old, "new_string": new}),
        ]

    def shell(self, command):
        return "Bash", {"command": command}

    def delegate(self, goal):
        return "Agent", {"description": "help", "prompt": goal, "subagent_type": "general-purpose"}


class Codex(Agent):
    name = "codex"
    status = "mcp__tm.time_machine_status", {}

    def __init__(self):
        packages = _package("@openai/codex", "0.177.3").parent
        self._program = next(packages.glob("codex-linux-*/vendor/*/bin/codex"))

    def prepare(self, url, root):
        _write(
            ".codex/config.toml",
            f"""model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ daemon_auto_start = false, daemon_updates = false, plugins = false, apps = false }}

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[projects."{root}"]
trust_level = "trusted"
""",
        )
        self.environment = {"SCRIPTED_KEY": "dummy"}

    def command(self, prompt, resume):
        # The flag stands in for the person, who trusts our hooks in /hooks.
        flags = [
            "-s",
            "workspace-write",
            "--skip-git-repo-check",
            "--dangerously-bypass-hook-trust",
        ]
        return [self._program, "exec", *flags, *["resume", "--last"] * resume, prompt]

    def edit(self, path, old, new):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n"
        return [("apply_patch", patch)]

    def shell(self, command):
        return "exec_command", {"cmd": command}

    def delegate(self, goal):
        return "multi_agent_v1.spawn_agent", {"message": goal}


class GeminiCli(Agent):
    name = "gemini-cli"
    status = "mcp_tm_time_machine_status", {}

    def __init__(self):
        self._program = _package("@google/gemini-cli", "0.72.0").parents[1] / ".bin" / "gemini"
        self._path = installs.node_path()

    def prepare(self, url, root):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
        }
        _write(".gemini/settings.json", settings)
        self.environment = {
            "PATH": self._path,
            "GOOGLE_GEMINI_BASE_URL": url,
            "GEMINI_API_KEY": "dummy",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def command(self, prompt, resume):
        flags = ["--approval-mode", "yolo", *["--resume", "latest"] * resume]
        return [self._program, "-m", "gemini-2.5-flash", *flags, "-p", prompt]

    def edit(self, path, old, new):
        change = {"old_string": old, "new_string": new, "instruction": "change"}
        return [("replace", {"file_path": str(path), **change})]

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def delegate(self, goal):
        return "invoke_agent", {"agent_name": "generalist", "prompt": goal}


class OpenCode1(Agent):
    name = "opencode"
    status = "tm_time_machine_status", {}
    flags, _path_field, _shell = (), "filePath", "bash"

    def __init__(self):
        package = _package(f"opencode-{_CPU}", "1.19.5", "@opencode-ai/plugin@1.19.3")
        self._program, self._modules = package / "bin" / "opencode", package.parent

    def prepare(self, url, root):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
            "models": {"m": {"tool_call": True}},
        }
        config = {"model": "scripted/m", "provider": {"scripted": provider}}
        _write(".config/opencode/opencode.json", config)
        self.environment = {"OPENCODE_DISABLE_AUTOUPDATE": 1, "OPENCODE_DISABLE_MODELS_FETCH": 1}
        if self._modules:  # Or it would wait to download its own plugin library.
            needs = {"dependencies": {"@opencode-ai/plugin": "1.19.3"}}
            _write(".config/opencode/package.json", needs)
            _write(".config/opencode/package-lock.json", {"packages": {"": needs}})
            (Path.home() / ".config/opencode/node_modules").symlink_to(self._modules)

    def command(self, prompt, resume):
        return [self._program, "run", *self.flags, *["--continue"] * resume, prompt]

    def edit(self, path, old, new):
        file = {self._path_field: str(path)}
        return [("read", file), ("edit", {**file, "oldString": old, "newString": new})]

    def shell(self, command):
        return self._shell, {"command": command, "description": "run"}

    def delegate(self, goal):
        return "task", {"description": "help", "prompt": goal, "subagent_type": "general"}


class OpenCode2(OpenCode1):
    status = "execute", {"code": "return await tools.tm.time_machine_status({})"}
    flags, _path_field, _shell = ("--standalone",), "path", "shell"

    def __init__(self):
        self._program = _package(f"@opencode/cli-{_CPU}", "2.2.5") / "bin" / "opencode"
        self._modules = None

    def shell(self, command):
        return self._shell, {"command": command}

    def delegate(self, goal):
        return "subagent", {"description": "help", "prompt": goal, "agent": "general"}


class Copilot(Agent):
    name = "copilot"
    status = "tm-time_machine_status", {}

    def __init__(self):
        self._program = _package(f"@github/copilot-{_CPU}", "1.0.102") / "copilot"

    def prepare(self, url, root):
        self.environment = {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_MODEL": "m"}
        # The second also trusts the folder.
        self.environment |= {"COPILOT_OFFLINE": "true", "COPILOT_ALLOW_ALL": "true"}

    def command(self, prompt, resume):
        return [self._program, *["--continue"] * resume, "-p", prompt]

    def edit(self, path, old, new):
        return [("edit", {"path": str(path), "old_str": old, "new_str": new})]

    def shell(self, command):
        return "bash", {"command": command, "description": "run"}

    def delegate(self, goal):
        about = {"name": "help", "description": "help", "agent_type": "general-purpose"}
        return "task", {"prompt": goal, **about}


class QwenCode(Agent):
    name = "qwen-code"
    status = "mcp__tm__time_machine_status", {}

    def __init__(self):
        self._program = _package("@qwen-code/qwen-code", "0.24.4").parents[1] / ".bin" / "qwen"
        self._path = installs.node_path()

    def prepare(self, url, root):
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            # These would ask the model for themselves, and take the script's calls.
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
        }
        _write(".qwen/settings.json", settings)
        self.environment = {"PATH": self._path, "OPENAI_BASE_URL": f"{url}/v1"}
        self.environment |= {"OPENAI_MODEL": "m", "OPENAI_API_KEY": "dummy"}

    def command(self, prompt, resume):
        return [self._program, "--yolo", *["--continue"] * resume, "-p", prompt]

    def edit(self, path, old, new):
        file = {"file_path": str(path)}
        return [("read_file", file), ("edit", {**file, "old_string": old, "new_string": new})]

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def delegate(self, goal):
        about = {"description": "help", "subagent_type": "general-purpose"}
        return "agent", {"prompt": goal, "run_in_background": False, **about}


class Pi(Agent):
    name = "pi"
    status = "mcp__tm__time_machine_status", {}

    def __init__(self):
        package = _package("@earendil-works/pi-coding-agent", "1.10.0")
        self._program, self._path = package.parents[1] / ".bin" / "pi", installs.node_path()

    def prepare(self, url, root):
        provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "dummy"}
        provider["models"] = [{"id": "m"}]
        _write(".pi/agent/models.json", {"providers": {"scripted": provider}})
        self.environment = {"PATH": self._path, "PI_OFFLINE": 1}

    def command(self, prompt, resume):
        return [self._program, "--model", "scripted/m", *["--continue"] * resume, "-p", prompt]

    def edit(self, path, old, new):
        return [("edit", {"path": path.name, "edits": [{"oldText": old, "newText": new}]})]

    def shell(self, command):
        return "bash", {"command": command}


class Cline(Agent):
    name = "cline"
    status = "tm__time_machine_status", {}
    resumes = False

    def __init__(self):
        self._program = _package(f"@cline/cli-{_CPU}", "3.0.76") / "bin" / "cline"

    def prepare(self, url, root):
        self.environment = {}
        provider = ["-p", "openai-compatible", "-k", "dummy", "-m", "m", "-b", f"{url}/v1"]
        quiet = {"stdin": subprocess.DEVNULL, "capture_output": True, "timeout": _SECONDS}
        bare = installs.bare_environment()
        subprocess.run([self._program, "auth", *provider], env=bare, check=True, **quiet)

    def command(self, prompt, resume):
        # It takes a prompt with no space in it for a mistyped command.
        return [self._program, "--act", "--auto-approve", "true", f"{prompt} "]

    def run(self, root, prompt, *, resume=False):
        try:
            return super().run(root, prompt)
        finally:
            self.close()

    def close(self):
        for pid in self._hubs():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        eventually(lambda: not self._hubs())

    @staticmethod
    def _hubs():
        """The daemons that this test's Cline has left. One may not have written its id yet."""
        found, ours = [], f"HOME={Path.home()}".encode()
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                is_hub = b"--cline-hub-daemon" in (process / "cmdline").read_bytes().split(b"\0")
                if is_hub and ours in (process / "environ").read_bytes().split(b"\0"):
                    found.append(int(process.name))
        return found

    def edit(self, path, old, new):
        return [("editor", {"path": str(path), "old_text": old, "new_text": new})]

    def shell(self, command):
        return "run_commands", {"commands": [command]}

    def delegate(self, goal):
        return "spawn_agent", {"systemPrompt": "help", "task": goal}


class Droid(Agent):
    name = "droid"
    status = "tm___time_machine_status", {}
    # It resumes only a session that Factory's servers know.
    reports_failure = resumes = False

    def __init__(self):
        self._program = _package(f"@factory/cli-{_CPU}", "0.225.2") / "bin" / "droid"

    def prepare(self, url, root):
        model = {"model": "m", "displayName": "m", "baseUrl": f"{url}/v1", "apiKey": "dummy"}
        model["provider"] = "generic-chat-completion-api"
        _write(".factory/settings.json", {"customModels": [model]})
        self.environment = {}

    def command(self, prompt, resume):
        return [self._program, "exec", "--auto", "high", "-m", "custom:m-0", prompt]

    def edit(self, path, old, new):
        file = {"file_path": str(path)}
        return [("Read", file), ("Edit", {**file, "old_str": old, "new_str": new})]

    def shell(self, command):
        risk = {"riskLevel": "low", "riskLevelReason": "a test"}
        return "Execute", {"command": command, "summary": "run", **risk}


AGENTS = [ClaudeCode, Codex, GeminiCli, OpenCode1, OpenCode2, Copilot, QwenCode, Pi, Cline, Droid]
