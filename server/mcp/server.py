"""Answers the protocol's requests from a `Registry`.

This is the SDK's low-level server: its high-level one drops misspelt arguments, cannot page a
listing, and has no subscriptions for handshake-era clients.
"""

import base64
import logging
from collections.abc import Callable
from typing import Any, TypeVar

import anyio.to_thread
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from agent_time_machine.server.mcp import approval, failures, fitting
from agent_time_machine.server.mcp.call import Call, reader_of
from agent_time_machine.server.mcp.registry import APPS, Content, Registry
from agent_time_machine.server.mcp.schemas import suggestion
from agent_time_machine.server.mcp.subscriptions import Subscriptions
from agent_time_machine.server.mcp.workspaces import Workspaces
from agent_time_machine.server.version import VERSION
from agent_time_machine.store.model.errors import BadInput, TimeMachineError
from agent_time_machine.store.model.kinds import Hint

logger = logging.getLogger(__name__)

_Request = ServerRequestContext[Any]
_Page = types.PaginatedRequestParams | None
_Answer = TypeVar("_Answer")

_NAME = "tm"
_MOST_COMPLETIONS = 100
# Long enough that a late answer meets our own deadline, which stages the plan, and not an error.
_STATE_SECONDS = 7 * 24 * 3600.0
_INSTRUCTIONS = (
    "Time machine records every change to this project's files, including what shell commands "
    "delete and what git does not track. When files were lost or broken, use it instead of "
    "rewriting them from memory or running git checkout or reset."
)


class TimeMachineServer(Server[Any]):
    def __init__(self, workspaces: Workspaces, registry: Registry) -> None:
        self._workspaces = workspaces
        self._registry = registry
        self._subscriptions = Subscriptions(workspaces, registry)
        super().__init__(
            _NAME,
            title="Time machine",
            version=VERSION,
            instructions=" ".join([_INSTRUCTIONS, *registry.instructions]),
            lifespan=self._subscriptions.running,
            get_tool_input_schema=self._input_schema,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_templates,
            on_read_resource=self._read_resource,
            on_subscribe_resource=self._subscriptions.subscribe,
            on_unsubscribe_resource=self._subscriptions.unsubscribe,
            on_subscriptions_listen=self._subscriptions.listen,
            on_list_prompts=self._list_prompts,
            on_get_prompt=self._get_prompt,
            on_completion=self._complete,
        )
        self.add_notification_handler(
            "notifications/initialized",
            types.NotificationParams,
            self._subscriptions.forget_when_closed,
        )
        self.extensions.update(registry.extensions)
        # This replaces the SDK's tracing middleware, which costs every call and has no reader.
        security = RequestStateSecurity.ephemeral(ttl=_STATE_SECONDS)
        self.middleware = [RequestStateBoundary(security, default_audience=_NAME)]

    def create_initialization_options(
        self,
        notification_options: NotificationOptions | None = None,
        experimental_capabilities: dict[str, dict[str, Any]] | None = None,
        extensions: dict[str, dict[str, Any]] | None = None,
    ) -> InitializationOptions:
        # The HTTP transport calls this with no arguments, so the default has to change here.
        notices = notification_options or NotificationOptions(resources_changed=True)
        return super().create_initialization_options(notices, experimental_capabilities, extensions)

    def get_capabilities(self, *args: Any, **options: Any) -> types.ServerCapabilities:
        # The SDK promises notices for every list, and these two never change.
        capabilities = super().get_capabilities(*args, **options)
        capabilities.tools = types.ToolsCapability(list_changed=False)
        capabilities.prompts = types.PromptsCapability(list_changed=False)
        return capabilities

    def _input_schema(self, name: str) -> dict[str, Any] | None:
        tool = self._registry.tools.get(name)
        return tool.signature.input_schema if tool else None

    async def _list_tools(self, request: _Request, params: _Page) -> types.ListToolsResult:
        declared = request.session.client_capabilities
        hosts_apps = declared is not None and APPS in (declared.extensions or ())
        tools = [
            types.Tool(
                name=name,
                title=tool.title,
                description=tool.description,
                input_schema=tool.signature.input_schema,
                output_schema=tool.signature.output_schema,
                annotations=types.ToolAnnotations(
                    read_only_hint=tool.effect == "reads",
                    destructive_hint=tool.effect == "destroys",
                    open_world_hint=tool.effect == "sends",
                ),
                _meta=self._registry.tool_meta.get(name),
            )
            for name, tool in self._registry.tools_for(hosts_apps=hosts_apps).items()
        ]
        return types.ListToolsResult(tools=tools)

    async def _call_tool(
        self, request: _Request, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        tools = self._registry.tools

        def run(call: Call) -> types.CallToolResult:
            if (tool := tools.get(params.name)) is None:
                hint = suggestion(params.name, self._registry.tools_for(hosts_apps=False))
                raise BadInput(f"There is no tool {params.name!r}.", hint=hint)
            arguments = tool.signature.check(params.arguments or {})
            call.workspace = arguments.pop("workspace") or call.workspace
            result, text = fitting.fit(tool.run(call, **arguments), tool.render, call.budget)
            return types.CallToolResult(
                content=[types.TextContent(text=text)], structured_content=result
            )

        try:
            return await self._on_thread(request, params, run)
        except approval.Question as question:
            return question.result
        except TimeMachineError as error:
            return failures.tool_error(error, reader_of(request))

    async def _list_resources(self, request: _Request, params: _Page) -> types.ListResourcesResult:
        cursor = params.cursor if params else None
        fixed = [
            types.Resource(
                uri=str(each.template),
                name=each.name,
                description=each.description,
                mime_type=each.mime_type,
                _meta=each.meta,
            )
            for each in self._registry.resources
            if not each.template.variables and not cursor
        ]
        if (lister := self._registry.lister) is None:
            return types.ListResourcesResult(resources=fixed)
        if request.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            await self._subscriptions.note_listing(request)
        listed, more = await self._answer(request, params, lambda call: lister(call, cursor))
        return types.ListResourcesResult(resources=fixed + listed, next_cursor=more)

    async def _list_templates(
        self, request: _Request, params: _Page
    ) -> types.ListResourceTemplatesResult:
        templates = [
            types.ResourceTemplate(
                uri_template=str(each.template),
                name=each.name,
                description=each.description,
                mime_type=each.mime_type,
                _meta=each.meta,
            )
            for each in self._registry.resources
            if each.template.variables
        ]
        return types.ListResourceTemplatesResult(resource_templates=templates)

    async def _read_resource(
        self, request: _Request, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        uri = params.uri

        def read(call: Call) -> types.TextResourceContents | types.BlobResourceContents:
            if (found := self._registry.find_resource(uri)) is None:
                known = ", ".join(str(each.template) for each in self._registry.resources)
                raise BadInput(f"There is no resource {uri}.", hint=f"Use one of {known}.")
            resource, variables = found
            held = resource.read(call, **variables)
            data, mime_type = held if isinstance(held, Content) else (held, resource.mime_type)
            if len(data) > fitting.LARGEST_RESOURCE:
                raise BadInput(
                    f"{uri} is over {fitting.LARGEST_RESOURCE >> 20} MB.",
                    hint=Hint.TOO_LARGE_TO_READ(),
                )
            about: dict[str, Any] = {"uri": uri, "mime_type": mime_type, "_meta": resource.meta}
            if isinstance(data, str):
                return types.TextResourceContents(text=data, **about)
            return types.BlobResourceContents(blob=base64.b64encode(data).decode(), **about)

        contents = await self._answer(request, params, read, error_data={"uri": uri})
        return types.ReadResourceResult(contents=[contents])

    async def _list_prompts(self, request: _Request, params: _Page) -> types.ListPromptsResult:
        prompts = []
        for name, prompt in self._registry.prompts.items():
            schema = prompt.signature.input_schema
            arguments = [
                types.PromptArgument(
                    name=argument,
                    description=field.get("description"),
                    required=argument in schema.get("required", ()),
                )
                for argument, field in schema["properties"].items()
            ]
            prompts.append(
                types.Prompt(
                    name=name,
                    title=prompt.title,
                    description=prompt.description,
                    arguments=arguments,
                )
            )
        return types.ListPromptsResult(prompts=prompts)

    async def _get_prompt(
        self, request: _Request, params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        def write(call: Call) -> str:
            if (prompt := self._registry.prompts.get(params.name)) is None:
                hint = suggestion(params.name, self._registry.prompts)
                raise BadInput(f"There is no prompt {params.name!r}.", hint=hint)
            arguments = prompt.signature.check(params.arguments or {})
            call.workspace = arguments.pop("workspace") or call.workspace
            return prompt.write(call, **arguments)

        content = types.TextContent(text=await self._answer(request, params, write))
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])

    async def _complete(
        self, request: _Request, params: types.CompleteRequestParams
    ) -> types.CompleteResult:
        def complete(call: Call) -> list[str]:
            completer = self._registry.completers.get(params.argument.name)
            filled = (params.context.arguments if params.context else None) or {}
            try:
                return list(completer(call, params.argument.value, filled)) if completer else []
            except TimeMachineError:
                return []  # what is half typed is not wrong yet

        values = await self._answer(request, params, complete)
        completion = types.Completion(
            values=values[:_MOST_COMPLETIONS], has_more=len(values) > _MOST_COMPLETIONS
        )
        return types.CompleteResult(completion=completion)

    async def _answer(
        self,
        request: _Request,
        params: types.RequestParams | None,
        work: Callable[[Call], _Answer],
        error_data: object = None,
    ) -> _Answer:
        """For requests other than tool calls, whose failures are errors of the protocol."""
        try:
            return await self._on_thread(request, params or types.RequestParams(), work)
        except TimeMachineError as error:
            raise failures.protocol_error(error, reader_of(request), error_data) from error

    async def _on_thread(
        self, request: _Request, params: types.RequestParams, work: Callable[[Call], _Answer]
    ) -> _Answer:
        trusted = self._registry.client_approves
        call = Call(request, params, self._workspaces, client_approves=trusted)
        try:
            return await anyio.to_thread.run_sync(work, call)
        except (TimeMachineError, approval.Question, MCPError):
            raise
        except Exception as error:  # the SDK would answer with no cause at all
            logger.exception("%s failed", request.method)
            raise TimeMachineError(
                f"Unexpected {type(error).__name__}: {error}",
                hint=Hint.SEE_SERVER_LOG(),
            ) from error
