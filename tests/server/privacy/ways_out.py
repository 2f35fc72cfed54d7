"""Everything that the product will say about a project, by every way out that it has.

The ways are read from the registries of tools, resources, prompts and commands, and their arguments
are filled in by name. One that is new is tried without being listed here. One with an argument of a
new name fails until `_values` knows what to pass.
"""

import base64
import itertools
import json
import os

import click
from dulwich.repo import Repo
from mcp import MCPError

from agent_time_machine.server.cli.main import root, run
from tests.server.mcp.clients import in_memory, registry

NOT_TRIED = {
    # They run until they are stopped, and serve the tools and resources that are tried here.
    "serve",
    "ui",
    # They read no timeline, and would change the project's recording or the user's settings.
    *("demo", "hook", "setup", "uninstall", "exclude", "pause", "vault init"),
    # It prints no content. What it writes is a workspace, which has these ways out in its turn.
    "fork",
    # It runs the commands that are tried here, each in a process of its own.
    "time_machine_command",
}
# With these a person asks for an ignored or excluded file by name. A credential is still withheld.
ASKED_FOR = {"diff": {"ignored"}, "show": {"path"}}
# Arguments that choose no content, or that would carry out a plan.
LEFT_OUT = {
    *("workspace", "cursor", "limit", "label", "since", "agent", "deleted", "start_line", "span"),
    *("end_line", "dry_run", "yes", "dismiss", "repair", "force", "to", "token_file", "timeout"),
    *("json", "home", "directory", "place", "name", "regex", "file", "recipients", "identity"),
    *("at", "archive", "sessions", "failure", "dashed", "keep_mine", "take_theirs"),
    *("branch", "message", "with_others", "projects"),
}
OPTIONAL_VARIABLES = {"to", "scope", "undone", "cursor", "side"}


class WaysOut:
    def __init__(self, project, capture, scratch):
        self._project = project
        self._capture = capture
        self._remotes = (str(scratch / f"remote-{n}.git") for n in itertools.count())

    def told(self, paths, query):
        """What each way out gave to anybody, and what it gave a person who asked by name."""
        self._paths, self._query = sorted(paths), query
        anybody, asked = {}, {}
        self._tm("list")
        with in_memory(self._project.root, client_approves=True) as agent:
            anybody |= self._tools(agent) | self._resources(agent) | self._prompts(agent)
        for words, by_name in self._command_lines(root, []):
            (asked if by_name else anybody)[" ".join(words)] = self._tm(*words)
        return anybody, asked

    def _values(self, name):
        workspace = self._project.ctx.workspace
        # Reading every plan is slow, so only the arguments that need them do it.
        plans = workspace.plans.all() if name.startswith(("hunk", "plan")) else []
        hunk_ids = [hunk.id for one in plans for hunk in one.plan.hunks][:4]
        ids = [*workspace.snapshots.commits()]
        known = {
            "id snapshot_id subagent": ids,
            "ids snapshot_ids": [ids[-2:]],
            "hunks": hunk_ids,
            "hunk_ids": [[id] for id in hunk_ids],
            "line": [f"{path}:1" for path in self._paths],
            "conflicts": ["markers"],
            "other to compare_to_id": [ids[-1] + "^"],
            "path file_path": self._paths,
            "paths more_paths file_paths": [self._paths],
            "query": [self._query],
            "session session_id": ["one"],
            "plan plan_id": [plan.id for plan in plans][:8],
            "run": [each.call.id for each in workspace.runs.where()],
            "scope": ["turn"],
            "side": ["before"],
            "group_by": ["prompt"],
            "error_summary": ["".join(f'  File "{path}", line 1, in f\n' for path in self._paths)],
            "remote": [next(self._remotes)],
            "shell": ["bash"],
            "command": [["sh", "-c", f"test -e {self._paths[-1]}"]],
            "patch stat ignored unfold turn redo git everywhere undone formatting": [True],
        }
        for names, values in known.items():
            if name in names.split():
                return values
        raise AssertionError(f"Say what to pass as `{name}`, or leave it out.")

    def _combinations(self, required, optional, left_out=LEFT_OUT):
        """The required arguments in every way, alone and then with each optional one."""
        for extra in ([], *([name] for name in optional if name not in left_out)):
            names = [*required, *extra]
            for values in itertools.product(*map(self._values, names)):
                yield dict(zip(names, values, strict=True))

    def _tools(self, agent):
        said = {}
        for name, tool in registry(client_approves=True).tools.items():
            schema = tool.signature.input_schema
            required = schema.get("required", [])
            optional = [each for each in schema["properties"] if each not in required]
            for arguments in (
                self._combinations(required, optional) if name not in NOT_TRIED else ()
            ):
                reply = agent.run(agent.client.call_tool, name, arguments)
                said[f"{name} {arguments}"] = reply.model_dump_json()
        return said

    def _resources(self, agent):
        said = {"resources/list": agent.run(agent.client.list_resources).model_dump_json()}
        for resource in registry(client_approves=True).resources:
            names = resource.template.variable_names
            optional = [name for name in names if name in OPTIONAL_VARIABLES]
            required = [name for name in names if name not in optional]
            for variables in self._combinations(required, optional, left_out={"cursor"}):
                uri = resource.template.expand(
                    {k: "1" if v is True else v for k, v in variables.items()}
                )
                try:
                    content = agent.read(uri)
                    blob = getattr(content, "blob", None)
                    said[uri] = repr(base64.b64decode(blob)) if blob else content.text
                except MCPError as error:
                    said[uri] = str(error)
        return said

    def _prompts(self, agent):
        return {
            f"{name} {arguments}": agent.run(
                agent.client.get_prompt, name, arguments
            ).model_dump_json()
            for name, prompt in registry(client_approves=True).prompts.items()
            for arguments in self._combinations([], prompt.signature.input_schema["properties"])
        }

    def _command_lines(self, group, above):
        context = click.Context(group)
        for word in group.list_commands(context):
            command, words = group.get_command(context, word), [*above, word]
            if isinstance(command, click.Group):
                yield from self._command_lines(command, words)
            elif " ".join(words) not in NOT_TRIED:
                yield from self._spelt(command, words)

    def _spelt(self, command, words):
        parameters = {each.name: each for each in command.params}
        # `search` takes its query in one of two ways, so neither is required.
        required = [name for name, one in parameters.items() if one.required or name == "query"]
        optional = [name for name in parameters if name not in required]
        if after_dashes := getattr(command, "after_dashes", None):
            (required if after_dashes == "command" else optional).append(after_dashes)
        for arguments in self._combinations(required, optional):
            line = [*words]
            for name, value in arguments.items():
                if name == after_dashes:
                    line.append("--")
                elif isinstance(parameters[name], click.Option):
                    line.append(parameters[name].opts[-1])
                line += [] if value is True else value if isinstance(value, list) else [value]
            by_name = bool(ASKED_FOR.get(words[0], set()) & arguments.keys())
            yield line, by_name
            if "path" not in arguments and after_dashes not in arguments:
                yield ["--json", *line], by_name

    def _tm(self, *words):
        self._capture.readouterr()
        run(words)
        said = b"".join(self._capture.readouterr())
        for remote in (word for word in words if word.endswith(".git") and os.path.isdir(word)):
            with Repo(remote) as repository:
                said += b"".join(repository[oid].as_raw_string() for oid in repository.object_store)
        return said.decode(errors="replace")


def stored(project):
    """Every byte in the home, with each git object inflated."""
    workspace = project.ctx.workspace
    found = [path.read_bytes() for path in project.home.path.rglob("*") if path.is_file()]
    workspace.log.settle(workspace.objects)
    with Repo(workspace.objects.path) as repository:
        found += [repository[oid].as_raw_string() for oid in repository.object_store]
    return json.dumps([data.decode("latin-1") for data in found])
