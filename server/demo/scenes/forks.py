"""A prompt is tried again in a fork, and the better attempt is kept."""

import json
from pathlib import Path

from agent_time_machine.server.demo.scenes import Scenes
from agent_time_machine.server.demo.stage import Stage

PROMPT = "say what the cart is for"
FIRST, SECOND = "# Stuff.\n", "# Adds up an order.\n"
BY_HAND = "# Prices are in cents.\n"


def _attempt(stage: Stage, root: Path, session: str, text: str) -> str:
    """An agent answers the prompt by writing this as cart.py. Returns its snapshot."""
    cart = root / "cart.py"

    def hook(name: str, **fields: object) -> None:
        event = {"hook_event_name": name, "session_id": session, "cwd": str(root), **fields}
        stage.tm("-C", str(root), "hook", "claude-code", stdin=json.dumps(event))

    call = {"tool_name": "Edit", "tool_input": {"file_path": str(cart)}, "tool_use_id": session}
    hook("UserPromptSubmit", prompt=PROMPT)
    hook("PreToolUse", **call)
    cart.write_text(text, encoding="utf-8")
    hook("PostToolUse", **call)
    return str(stage.tm("-C", str(root), "list")["snapshots"][0]["id"])


async def try_again(stage: Stage) -> None:
    cart, fork = (
        (stage.project / "cart.py").read_text(encoding="utf-8"),
        stage.project.parent / "again",
    )
    stage.tm("snapshot")
    first = _attempt(stage, stage.project, "first", cart + FIRST)
    stage.say(f'Asked to "{PROMPT}", the agent writes: {FIRST.strip()}')
    stage.say("$ tm fork --turn ../again --yes")
    stage.tm("fork", "--turn", str(fork), "--yes")
    found = (fork / "cart.py").read_text(encoding="utf-8")
    stage.check(found == cart, "the fork is not from before the prompt.")
    second = _attempt(stage, fork, "second", cart + SECOND)
    stage.say(f"In the fork, the same prompt gives: {SECOND.strip()}")
    stage.write({"cart.py": BY_HAND + cart + FIRST})
    stage.say("Meanwhile the person adds a line here. The second attempt is the better one.")
    for words in (["undo", first, "--turn", "--yes"], ["replay", second, "--turn", "--yes"]):
        stage.say(f"$ tm {' '.join(words)}")
        stage.tm(*words)
    found = (stage.project / "cart.py").read_text(encoding="utf-8")
    stage.check(found == BY_HAND + cart + SECOND, "the replay did not keep the person's line.")
    copy = next(one for one in stage.tm("list")["snapshots"] if one["cause"] == "call")
    stage.check(copy["session"] == "second", "the replayed call has lost its session.")
    stage.say("Both lines are there, and the timeline names the fork's session and prompt.")
    stage.write({"cart.py": cart})


PLACE = 90
SCENES: Scenes = [("The person tries a prompt again, and keeps the better attempt", try_again)]
