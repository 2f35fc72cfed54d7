"""The MCP server: tools, resources and prompts over the actions, on stdio or loopback HTTP.

To add a feature, add a module to `tools/` with a `register(registry)` function. It is found by
itself. Handlers are plain blocking functions that run on a worker thread and take a `Call` first:

    def register(registry: Registry) -> None:
        registry.tool("time_machine_blame", blame, title="Blame", render=text.blame, effect="reads")
        if registry.client_approves:  # what only people do is offered only in this mode
            registry.tool("time_machine_prune", prune, title=..., render=..., effect="destroys")

    def blame(
        call: Call, file_path: Annotated[str, Field(description="…")], start_line: int = 1
    ) -> BlameResult:
        '''The description that the model reads.'''
        return actions.blame(call.ctx, file_path, start_line, progress=call.progress)

The signature is the input schema, so keep it flat; `workspace` is added to it. The return
annotation, a TypedDict, is the output schema. Raise TimeMachineError to fail. A result over the
budget has its lists cut, so give each a full count, or use `call.page` where there is a cursor.

A tool that makes a plan returns `approval.carry_out(call, plan)` to ask the person and apply it.
It must write nothing before that line: under the 2026 protocol the tool runs again once the person
has answered. A tool for people alone starts with `call.require_person()`.

`Registry` also takes resources, prompts, completions, extensions and `_meta` for existing tools
(an MCP App uses `resource`, `extensions` and `annotate`). `http.serve` takes
extra Starlette routes.
"""
