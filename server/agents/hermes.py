"""Hermes Agent. An event is a hook's arguments, with the folders that mcp/hermes/hooks.py adds."""

import contextlib
import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path

from agent_time_machine.server.agents.base import parsing
from agent_time_machine.server.agents.base.agent import Agent, Scheduler, current_home
from agent_time_machine.server.agents.base.events import Event, EventKind, Tool
from agent_time_machine.server.agents.base.payloads import Payload
from agent_time_machine.server.agents.base.scope import PluginFolder, Scope, Setup
from agent_time_machine.store.home.profiles import Profile
from agent_time_machine.store.model.errors import BadInput
from agent_time_machine.store.model.timeline import Effect, Shell
from agent_time_machine.store.platform import typed_commands
from agent_time_machine.store.platform.data_folders import DATA_FOLDER_PREFIX
from agent_time_machine.store.shell.patches import envelope_paths

_HOME = f"{DATA_FOLDER_PREFIX}hermes"
_PLUGIN_SUFFIXES = (".py", ".json", ".yaml", ".md")
# The modules of earlier releases, which an upgrade deletes.
_RETIRED = ("conversations.py", "recorder.py", "slash.py", "tools.py")
# Until 0.19, and after it.
_PROCESS = ("process", "process_manage")
_EVENTS = {
    "pre_llm_call": EventKind.PROMPT,
    "pre_tool_call": EventKind.BEFORE,
    "post_tool_call": EventKind.AFTER,
    "on_session_end": EventKind.STOP,
}


def parse(payload: Payload, fields: Mapping[str, str]) -> Event | None:
    name = payload.text("hook")
    if name not in _EVENTS:
        return None
    root, tool = payload.text("folder"), _tool(payload)
    cwd = parsing.under(payload.text("shell_folder") or root, payload.part("args").text("workdir"))
    # No plugin can add to these results, and one from inside `execute_code` goes to a script.
    sealed = tool.name == "memory" or payload.text("status") not in ("ok", "error")
    amendable = name == "post_tool_call" and bool(payload.text("tool_call_id")) and not sealed
    parts = (part.text("text") for part in payload.parts("user_message"))
    event = Event(
        _EVENTS[name],
        payload.text("session_id"),
        root=root,
        cwd=root if payload.text("remote_backend") else cwd,
        prompt=payload.text("user_message") or "\n".join(filter(None, parts)),
        subagent=parsing.subagent(payload.text("subagent_id")),
        name=name,
        reaches_model=name == "pre_llm_call" or amendable,
        reaches_person=name != "on_session_end",
        can_ask=payload.fields.get("shows_approvals") is True,
        agent_home=payload.text("hermes_home"),
    )
    if name == "post_tool_call" and payload.text("status") == "blocked":
        return event._replace(kind=EventKind.SETTLED, settled=(tool.key,))
    return parsing.with_tool(event, tool)


def _tool(payload: Payload) -> Tool:
    name, arguments, key = payload.text("tool_name"), payload.part("args"), _key(payload)
    home = payload.text("hermes_home")
    if name == "memory":
        return parsing.file_tool(name, key, home and f"{home}/memories")
    if name == "skill_manage":  # Hermes finds a skill by its name, in any category's folder.
        return parsing.file_tool(name, key, home and f"{home}/skills")
    if name.startswith("mcp_"):
        return parsing.mcp_tool(name, key, arguments)
    if name in _PROCESS and arguments.text("action") in ("list", "log"):
        return Tool(name, key)
    if backend := payload.text("remote_backend"):
        # Its paths are another machine's, even where this one has the same.
        remark = f"it ran on the {backend} backend, whose files are not recorded"
        return Tool(name, key, Effect.FILES, not_covered=(remark,))
    if name in ("write_file", "patch"):
        return _file_tool(name, key, payload)
    if name in ("terminal", *_PROCESS, "execute_code"):
        return _runner(name, key, payload)
    return Tool(name, key)


def _key(payload: Payload) -> str:
    """Some models number their calls, so only the task tells two subagents' calls apart."""
    call = payload.text("tool_call_id")
    if not call:  # It is inside `execute_code`.
        call = json.dumps([payload.text("tool_name"), payload.part("args").fields], sort_keys=True)
    task = payload.text("task_id")
    return " ".join(f"{zlib.crc32(ascii(part).encode()):08x}" for part in (task, call))


def _file_tool(name: str, key: str, payload: Payload) -> Tool:
    arguments = payload.part("args")
    if name == "patch" and arguments.text("mode") == "patch":
        tool = parsing.file_tool(name, key, *envelope_paths(arguments.text("patch")))
    else:
        tool = parsing.file_tool(name, key, arguments.text("path"))
    relative = [path for path in tool.paths if not os.path.isabs(path)]
    if relative and "shell_folder" not in payload:  # It could be anywhere in the project.
        return tool._replace(effect=Effect.SHELL)
    # Under `-q` and in the gateway, file tools do not follow the shell.
    from_root = [os.path.join(payload.text("folder"), path) for path in relative]
    return tool._replace(paths=(*tool.paths, *from_root)) if payload.text("shell_folder") else tool


def _runner(name: str, key: str, payload: Payload) -> Tool:
    arguments, result = payload.part("args"), payload.part("result")
    command = arguments.text("command") if name == "terminal" else payload.text("job")
    # A command that goes to the background reports 0, and one that never ran reports -1.
    status = result.number("exit_code")
    running = name == "terminal" and arguments.flag("background")
    if running or status == -1:
        status = None
    output = result.text("output", "output_preview", "error")
    tool = parsing.shell_tool(name, key, command, Shell.SH)
    return tool._replace(exit_status=status, output=output, in_background=running)


def setup(scope: Scope) -> Setup:
    """A plugin, which brings the hooks and the tools. Each profile has its own."""
    from agent_time_machine import desktop
    from agent_time_machine.hermes_plugin import link

    home, source = scope.folder(_HOME, BRAIN.variable), Path(link.__file__).parent
    folder = home / "plugins" / link.NAME
    found = (path for path in sorted(source.rglob("*")) if path.suffix in _PLUGIN_SUFFIXES)
    files: dict[str, Path | None] = {path.relative_to(source).as_posix(): path for path in found}
    files |= desktop.hermes_files()
    files |= {name: None for name in _RETIRED if os.path.exists(folder / name)}
    steps = ["Restart Hermes and its gateway; then `/tm` shows what is recorded."]
    if scope.home.path == Path(os.path.realpath(home / link.PRIVATE_HOME)):
        quoted = typed_commands.quoted(str(scope.home.path))
        steps.append(f"In a terminal, this history needs `tm --home {quoted}`.")
    return Setup(home, [PluginFolder(folder, files, link.FILE, home / "config.yaml")], steps)


def _profile_scope(scope: Scope, profile: str | None, private: bool = False) -> Scope:
    """By default the one that Hermes would use. A private installation stays private."""
    from agent_time_machine.hermes_plugin import link

    home = current_home(scope.home.user_home, BRAIN)
    if profile is not None:
        root = _default_home(scope)
        home = root if profile == "default" else root / "profiles" / profile
        if profile in ("", ".", "..") or "/" in profile or not os.path.isdir(home):
            raise BadInput(
                f"Hermes has no profile {profile!r} in {root}.",
                hint="`hermes profile list` shows them.",
            )
    scope = scope._replace(environment={**scope.environment, BRAIN.variable: str(home)})
    own = scope.home.at(home / link.PRIVATE_HOME)
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        linked = json.loads((home / "plugins" / link.NAME / link.FILE).read_bytes())["home"]
        # The link of a profile that was cloned or moved still names the old place.
        private = private or str(linked).endswith(link.PRIVATE_HOME) or linked == str(own.path)
    return scope._replace(home=own) if private else scope


def _profile_scopes(scope: Scope) -> list[Scope]:
    root = _default_home(scope)
    names = [path.name for path in root.glob("profiles/*") if path.is_dir()]
    return [_profile_scope(scope, name) for name in ("default", *names)] if root.is_dir() else []


def _default_home(scope: Scope) -> Path:
    """The default profile's home, which holds the others."""
    current = current_home(scope.home.user_home, BRAIN)
    return current.parents[1] if current.parent.name == "profiles" else current


def _add_job(home: Path, when: str, name: str, script: str) -> list[str]:
    # Without --profile, Hermes would follow `active_profile` into another home.
    profile = ["--profile", "default"] if (home / BRAIN.active).exists() else []
    return [*profile, "cron", "create", when, "--name", name, "--script", script, "--no-agent"]


def _has_job(home: Path, script: str) -> bool:
    try:
        jobs = json.loads((home / "cron" / "jobs.json").read_bytes())["jobs"]
        return any(job.get("script") == script for job in jobs)
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return False


BRAIN = Profile(
    "hermes",
    homes=(_HOME, f"{_HOME}/profiles/*"),
    variable="HERMES_HOME",
    active="active_profile",
    saved=("SOUL.md", "memories", "skills", "cron/jobs.json", "scripts", "hooks"),
    settings=("config.yaml",),
    sealed=("webhook_subscriptions.json",),
    archive=".archive",
    separator="§\n",
    restless=(
        (
            "cron/jobs.json",
            (
                *("updated_at", "next_run_at", "last_run_at", "last_status", "last_error"),
                *("last_delivery_error", "completed", "run_claim", "fire_claim"),
            ),
        ),
    ),
    database="state.db",
    held=("state.db",),
    locks=("gateway.lock",),
)
AGENT = Agent(
    "hermes",
    home=_HOME,
    programs=("hermes",),
    parse=parse,
    reply=parsing.plugin_reply,
    setup=setup,
    settings_variables=(BRAIN.variable,),
    no_project="Hermes' plugins belong to a profile, not to a project.",
    profile_scope=_profile_scope,
    profile_scopes=_profile_scopes,
    brain=BRAIN,
    default_brain=True,
    scheduler=Scheduler(
        "scripts",
        _add_job,
        _has_job,
        accepted=(
            "Hermes now runs both backups daily, with no model, while its gateway is running.",
            "If you run no gateway, add this line with `crontab -e`:",
        ),
        refused="Hermes did not take the job",
    ),
)
