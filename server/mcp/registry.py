"""What the server offers. The modules in `tools/` fill it."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Concatenate, Literal, NamedTuple

from mcp import types
from mcp.shared.uri_template import UriTemplate

from agent_time_machine.server.mcp import tools
from agent_time_machine.server.mcp.call import Call
from agent_time_machine.server.mcp.fitting import Result
from agent_time_machine.server.mcp.schemas import Signature

APPS = "io.modelcontextprotocol/ui"
# "records" adds to the timeline or the plans; "destroys" can change files or erase history.
Effect = Literal["reads", "records", "sends", "destroys"]
# Takes what was typed so far, and the arguments that are already filled in.
Completer = Callable[[Call, str, Mapping[str, str]], Sequence[str]]
# Takes a cursor, and gives one page of resources with the next cursor.
Lister = Callable[[Call, str | None], tuple[list[types.Resource], str | None]]


class Content(NamedTuple):
    """What a resource holds, where its type differs from one address to the next."""

    data: str | bytes
    mime_type: str


@dataclass
class Tool:
    title: str
    description: str
    run: Callable[..., Mapping[str, Any]]
    render: Callable[[Any], str]
    effect: Effect
    signature: Signature


@dataclass
class Resource:
    template: UriTemplate
    name: str
    description: str
    read: Callable[..., str | bytes | Content]
    mime_type: str | None
    changes: bool
    meta: dict[str, Any] | None


@dataclass
class Prompt:
    title: str
    description: str
    write: Callable[..., str]
    signature: Signature


@dataclass
class Registry:
    # True under `--approve client`.
    client_approves: bool
    tools: dict[str, Tool] = field(default_factory=dict)
    # Tools that are listed only to a host of MCP Apps, which keeps them from its model.
    for_the_app: set[str] = field(default_factory=set)
    tool_meta: dict[str, dict[str, Any]] = field(default_factory=dict)
    resources: list[Resource] = field(default_factory=list)
    prompts: dict[str, Prompt] = field(default_factory=dict)
    # By the name of a template's variable or a prompt's argument.
    completers: dict[str, Completer] = field(default_factory=dict)
    extensions: dict[str, dict[str, Any]] = field(default_factory=dict)
    # Sentences for the model. Some clients load tools on demand, and show only these at first.
    instructions: list[str] = field(default_factory=list)
    # The resources that `resources/list` gives after the fixed ones.
    lister: Lister | None = None

    def tool(
        self,
        name: str,
        run: Callable[Concatenate[Call, ...], Result],
        *,
        title: str,
        render: Callable[[Result], str],
        effect: Effect,
    ) -> None:
        if name in self.tools:
            raise ValueError(f"{name} is registered twice")
        self.tools[name] = Tool(title, _described(run), run, render, effect, Signature(name, run))

    def tools_for(self, *, hosts_apps: bool) -> dict[str, Tool]:
        hidden = () if hosts_apps else self.for_the_app
        return {name: tool for name, tool in self.tools.items() if name not in hidden}

    def annotate(self, tool: str, meta: Mapping[str, Any]) -> None:
        """Adds to the `_meta` of a tool, which any module may register, earlier or later."""
        self.tool_meta.setdefault(tool, {}).update(meta)

    def resource(
        self,
        uri: str,
        read: Callable[Concatenate[Call, ...], str | bytes | Content],
        *,
        name: str,
        mime_type: str | None,
        changes: bool = False,
        meta: dict[str, Any] | None = None,
    ) -> None:
        """`uri` may be a template, whose variables `read` takes by name. With `changes`, its
        subscribers are told whenever the timeline or the plans change."""
        template = UriTemplate.parse(uri)
        self.resources.append(
            Resource(template, name, _described(read), read, mime_type, changes, meta)
        )

    def prompt(
        self, name: str, write: Callable[Concatenate[Call, ...], str], *, title: str
    ) -> None:
        """`write` takes string arguments, and returns the text of one user message."""
        self.prompts[name] = Prompt(title, _described(write), write, Signature(name, write))

    def find_resource(self, uri: str) -> tuple[Resource, Mapping[str, object]] | None:
        for resource in self.resources:
            if (variables := resource.template.match(uri)) is not None:
                return resource, variables
        return None


def discover(*, client_approves: bool) -> Registry:
    registry = Registry(client_approves)
    for module in sorted(found.name for found in pkgutil.iter_modules(tools.__path__)):
        importlib.import_module(f"{tools.__name__}.{module}").register(registry)
    return registry


def _described(function: Callable[..., object]) -> str:
    return " ".join((inspect.getdoc(function) or "").split())
