"""An agent's calls arrive through its hooks, and one of them is taken back."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agent_time_machine.resources.wording import count
from agent_time_machine.server.demo.scenes import Scenes
from agent_time_machine.server.demo.stage import Stage

COMMAND = "rm -r fixtures && echo '# Tidied.' >> cart.py"
LATER = "# Prices are in cents.\n"


def _hook(stage: Stage, name: str, **fields: object) -> dict[str, Any]:
    event = {"hook_event_name": name, "session_id": "demo", "cwd": str(stage.project), **fields}
    return stage.tm("-C", str(stage.project), "hook", "claude-code", stdin=json.dumps(event))


@contextmanager
def _call(stage: Stage, tool: str, **arguments: str) -> Iterator[None]:
    call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": tool}
    _hook(stage, "PreToolUse", **call)
    yield
    _hook(stage, "PostToolUse", **call)


async def work(stage: Stage) -> None:
    stage.say("The demo plays the agent, and sends the events that Claude Code's hooks would.")
    cart = (stage.project / "cart.py").read_text(encoding="utf-8")
    stage.notes["before_call"] = stage.files()
    _hook(stage, "UserPromptSubmit", prompt="tidy up the project")
    with _call(stage, "Bash", command=COMMAND):
        shutil.rmtree(stage.project / "fixtures")
        stage.write({"cart.py": cart + "# Tidied.\n"})
    stage.write({"cart.py": LATER + cart + "# Tidied.\n"})
    call = next(one for one in stage.tm("list")["snapshots"] if one["cause"] == "call")
    stage.check(call["command"] == COMMAND, "the timeline misses the call.")
    stage.say(f'{call["id"]}  {call["agent"]}, asked to "{call["prompt"]}", ran: {COMMAND}')
    stage.say("Then the person adds a line of their own to cart.py.")
    stage.notes.update(call=call["id"], cart=cart)


async def take_back(stage: Stage) -> None:
    stage.say(f"$ tm undo {stage.notes['call']} --yes")
    plan = stage.tm("undo", stage.notes["call"], "--yes")
    now, wanted = stage.files(), stage.notes["before_call"]
    wanted["cart.py"] = ((LATER + stage.notes["cart"]).encode(), wanted["cart.py"][1])
    stage.check(now == wanted, "the undo did not keep the later edit.")
    stage.check(stage.run_tests().returncode == 0, "the mended project fails its test.")
    stage.say(f"{count(plan['write_count'], 'path')} put back. The person's line is still there.")
    reply = _hook(stage, "UserPromptSubmit", prompt="carry on")
    told = reply.get("hookSpecificOutput", {}).get("additionalContext", "")
    stage.check("cart.py (changed)" in told, "the agent was not told of the undo.")
    stage.say("At its next prompt, the agent is told which files have changed.")
    stage.write({"cart.py": stage.notes["cart"]})


PLACE = 15
SCENES: Scenes = [
    ("An agent's command does too much", work),
    ("The person takes back that one call", take_back),
]
