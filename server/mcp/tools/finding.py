"""The tools that find the change behind a line or a failure. None of them runs a command."""

from typing import Annotated

from pydantic import Field

from agent_time_machine.resources import finding_text
from agent_time_machine.resources.finding_models import BlameResult, RecoverResult, SearchResult
from agent_time_machine.resources.readers import Reader
from agent_time_machine.server.actions.finding import blaming, searching
from agent_time_machine.server.mcp.arguments import Cursor
from agent_time_machine.server.mcp.call import Call
from agent_time_machine.server.mcp.registry import Registry

Session = Annotated[str | None, Field(description="Only this agent session.")]


def register(registry: Registry) -> None:
    registry.instructions.append(
        "When a test or build that worked has begun to fail, time_machine_recover names the edit "
        "that most likely broke it. time_machine_search finds the change that added or removed a "
        "text, and time_machine_blame the one behind each line."
    )
    tool, text = registry.tool, finding_text
    tool("time_machine_search", search, title="Search", render=text.search, effect="reads")
    tool("time_machine_blame", blame, title="Blame", render=text.blame, effect="reads")
    tool("time_machine_recover", recover, title="Recover", render=text.recover, effect="records")


def search(
    call: Call,
    query: Annotated[str, Field(min_length=1, description="Text within one line, in exact case.")],
    file_path: Annotated[str | None, Field(description="Only this file or folder.")] = None,
    session_id: Session = None,
    regex: Annotated[bool, Field(description="The query is a Python regular expression.")] = False,
    limit: Annotated[int, Field(ge=1, description="The most matches to list.")] = 20,
    cursor: Cursor = None,
) -> SearchResult:
    """Find which changes added or removed a text, newest first, each with its path, line, tool
    call and prompt. It finds code that is no longer in any file. `mentions` are the prompts and
    commands that hold the text."""

    def fetch(max_chars: int) -> SearchResult:
        return searching.search(
            call.ctx,
            query,
            regex=regex,
            paths=[file_path] if file_path else (),
            session=session_id or None,
            limit=limit,
            cursor=cursor or None,
            max_chars=max_chars,
        )

    return call.page(fetch, finding_text.search)


def blame(
    call: Call,
    file_path: Annotated[str, Field(min_length=1, description="Relative to the project's root.")],
    start_line: Annotated[int | None, Field(ge=1, description="The first line, from 1.")] = None,
    end_line: Annotated[int | None, Field(ge=1, description="The last line.")] = None,
) -> BlameResult:
    """Give the snapshot that wrote each line of a file, across renames. `snapshots` has the tool
    call and the prompt behind each of them."""

    def fetch(max_chars: int) -> BlameResult:
        return blaming.blame(call.ctx, file_path, start_line, end_line, max_chars=max_chars)

    return call.page(fetch, finding_text.blame)


def recover(
    call: Call,
    error_summary: Annotated[
        str | None,
        Field(
            description="The failing command's output, as whole as possible. Default: that of "
            "the last command that failed."
        ),
    ] = None,
    session_id: Session = None,
) -> RecoverResult:
    """Find the edit that broke a test or a build. It ranks recent changes against the failure,
    with reasons, and unless `confidence` is low stages a plan that takes back the suspected hunks.
    It runs nothing and writes no file: apply the plan with time_machine_apply or mend the line
    yourself, then run `suggested_verify_command`."""
    # Most sessions never recover, and `initialize` would wait for this import.
    from agent_time_machine.server.actions.finding import recovering

    output = error_summary if error_summary and error_summary.strip() else None
    # Whoever reads the timeline is there to open the plan, so it need not wait for anyone.
    stages = call.ctx.reader not in (Reader.PAGE, Reader.APP)
    return recovering.recover(call.ctx, output, session=session_id or None, stages=stages)
