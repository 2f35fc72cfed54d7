"""Sets the stage, plays the scenes, and leaves nothing behind."""

import tempfile
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters, types
from typing_extensions import TypedDict

from agent_time_machine.server.actions import recording
from agent_time_machine.server.actions.context import Context
from agent_time_machine.server.demo import scenes
from agent_time_machine.server.demo.stage import TM, Narrate, Stage, environment
from agent_time_machine.store.model.errors import TimeMachineError


class SceneResult(TypedDict):
    title: str
    lines: list[str]


class DemoResult(TypedDict):
    ok: bool
    scenes: list[SceneResult]


def run_demo(narrate: Narrate) -> DemoResult:
    """Raises TimeMachineError if a scene's check fails."""
    with tempfile.TemporaryDirectory(prefix="tm-demo-") as folder:
        project, home = Path(folder).resolve() / "shop", Path(folder).resolve() / "home"
        project.mkdir()
        try:
            outcome = anyio.run(_play, project, home, narrate)
        finally:
            with Context.open(str(home), str(project)) as ctx:
                recording.stop(ctx)
    if isinstance(outcome, TimeMachineError):
        raise outcome
    return {"ok": True, "scenes": outcome}


async def _play(
    project: Path, home: Path, narrate: Narrate
) -> list[SceneResult] | TimeMachineError:
    played: list[SceneResult] = []

    def say(line: str) -> None:
        played[-1]["lines"].append(line)
        narrate(line, False)

    async def approve(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        say("The server asks the person to approve. The demo says yes for you.")
        return types.ElicitResult(action="accept", content={"approve": True})

    server = StdioServerParameters(
        command=TM[0], args=[*TM[1:], "-C", str(project), "serve"], env=environment(home)
    )
    async with Client(server, elicitation_callback=approve) as client:
        stage = Stage(project, home, client, say)
        for title, scene in scenes.discover():
            played.append({"title": title, "lines": []})
            narrate(title, True)
            try:
                await scene(stage)
            except TimeMachineError as failure:
                return failure  # raised here, it would leave the client wrapped in a group
    return played
