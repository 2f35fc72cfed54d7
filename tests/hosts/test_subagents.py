"""The real agents hand a part of a prompt to a subagent."""

import pytest

from agent_time_machine.server.agents.base.scope import TIMEOUT_SECONDS, hook_script
from tests.hosts.agents import (
    ClaudeCode,
    Cline,
    Codex,
    Copilot,
    GeminiCli,
    OpenCode1,
    OpenCode2,
    QwenCode,
)
from tests.hosts.models import Model
from tests.hosts.network import loopback_only
from tests.waiting import eventually, let_wait

PROMPT = "split-the-work"
NAMES = {
    ClaudeCode: "general-purpose",
    Codex: "default",
    OpenCode1: "general",
    OpenCode2: "general",
    Copilot: "general-purpose",
    QwenCode: None,
    Cline: None,
}


def delegated(agent, shop):
    """The snapshots of the parent's call, the subagent's two, and the parent's next."""

    def calls():
        return [one for one in shop.json("list")["snapshots"] if one["cause"] == "call"][::-1]

    def once_it_is_done():
        eventually(lambda: len(calls()) == 3)
        return agent.shell("echo after >> notes.txt")

    shop.write({"notes.txt": "start\n"})
    with loopback_only(), Model() as model:
        agent.prepare(model.url, shop.root)
        shop.tm("setup", agent.name, "--yes")
        let_wait(hook_script(shop.home.path), TIMEOUT_SECONDS - 1)
        model.play_with_subagent(
            PROMPT,
            [agent.shell("echo parent > parent.txt"), agent.delegate("your-part"), once_it_is_done],
            [agent.shell("echo child > child.txt"), agent.shell("sed -i '1i child' notes.txt")],
        )
        agent.run(shop.root, PROMPT)
    found = calls()
    assert [one["prompt"] for one in found] == [PROMPT] * 4
    assert len({(one["session"], one["turn"]) for one in found}) == 1
    return found


@pytest.mark.parametrize("kind", NAMES)
def test_a_subagents_work_is_undone_alone(kind, live_project):
    found = delegated(kind(), live_project)

    names = [one["subagent"] and one["subagent"]["name"] for one in found]
    assert names == [None, NAMES[kind], NAMES[kind], None]
    assert [bool(one["subagent"]) for one in found] == [False, True, True, False]

    live_project.tm("undo", found[1]["id"], "--subagent", "--yes")

    assert live_project.files() == {"parent.txt": "parent\n", "notes.txt": "start\nafter\n"}


def test_a_subagent_that_is_not_named_still_works_for_its_parents_prompt(live_project):
    assert not any(one["subagent"] for one in delegated(GeminiCli(), live_project))
