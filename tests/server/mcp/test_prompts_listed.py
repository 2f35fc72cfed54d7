"""What it costs a model to read the history, and what a person is shown before a yes."""

import json

import pytest

from tests.server.events.dialects import Claude, bash
from tests.server.mcp.clients import YES, text

SESSION = "ec48ce1c-82d2-4b6c-8f06-b7a8bce1a70d"


def by_prompt(agent, **arguments):
    return agent.call("list_snapshots", group_by="prompt", **arguments)


@pytest.mark.parametrize("prompts", [pytest.param(6, marks=pytest.mark.slow), 20])
def test_a_day_of_sixty_calls_takes_under_six_thousand_characters(project, agent, prompts):
    for n in range(prompts):
        project.prompt(f"Task {n}: " + "make the checkout page faster " * 30, session=SESSION)
        for call in range(60 // prompts - 1):
            project.edit({f"src/shop/checkout/page_{call}.py": f"{n}\n"}, session=SESSION)
        with project.call("pytest -q", session=SESSION):
            pass

    reply = agent.reply("list_snapshots", group_by="prompt")

    listed = reply.structured_content
    assert max(len(text(reply)), len(json.dumps(listed))) < 6_000
    assert (sum(one["calls"] for one in listed["prompts"]), listed["next_cursor"]) == (60, None)
    assert all(one["id"] in text(reply) and one["test"] == "passed" for one in listed["prompts"])


def test_prompts_are_filtered_and_paged_whole(project, agent):
    for name in "abc":
        project.prompt(name, session=name)
        project.edit({name: "1\n"}, session=name)
    project.edit({"d": "1\n"}, session="a")

    first = by_prompt(agent, limit=2)
    second = by_prompt(agent, limit=2, cursor=first["next_cursor"])

    pages = [[(one["prompt"], one["calls"]) for one in page["prompts"]] for page in (first, second)]
    assert (pages, second["next_cursor"]) == ([[("a", 2), ("c", 1)], [("b", 1)]], None)
    assert [one["files"] for one in by_prompt(agent, file_path="d")["prompts"]] == [["a", "d"]]
    assert [one["prompt"] for one in by_prompt(agent, session_id="b")["prompts"]] == ["b"]
    assert "not a cursor" in agent.error("list_snapshots", group_by="prompt", cursor="9.9")


def test_since_leaves_out_what_is_older(project, agent):
    project.snapshot()
    project.prompt("old")
    project.edit({"old": "1"})
    project.prompt("new")
    project.edit({"new": "1"})
    since = agent.call("list_snapshots")["snapshots"][0]["time"]

    assert len(agent.call("list_snapshots", since=since)["snapshots"]) == 1
    assert [one["prompt"] for one in by_prompt(agent, since=since)["prompts"]] == ["new"]
    assert "soon" in agent.error("list_snapshots", since="soon")


def test_the_text_says_what_a_call_did_to_git(project, agent):
    bash("git init -qb main && git commit -qm first --allow-empty; git branch old", project.root)
    Claude(project).shell("git branch -D old")

    assert "git: deleted branch old" in text(agent.reply("list_snapshots"))


def test_a_subagents_work_is_previewed_alone(project, agent):
    project.edit({"parent": "1\n"})
    id = project.edit({"child": "1\n"}, subagent="a1")

    plan = agent.call("undo", snapshot_id=id, scope="subagent")

    assert [one["path"] for one in plan["deletes"]] == ["child"]


def test_the_approval_form_shows_the_diff_without_private_files(project, connect):
    project.snapshot({".gitignore": "notes\n", "cart.py": "old line\n", "notes": "first pin\n"})
    project.edit({"cart.py": "new line\x1b[2J\n", "notes": "second pin\n"})
    agent = connect(answer=YES)

    agent.call("undo", dry_run=False)

    message = agent.questions[0].message
    assert "\n-new line" in message and "\n+old line" in message
    assert "notes" in message and " pin" not in message and "\x1b" not in message


def test_names_descriptions_and_inputs_stay_under_ten_thousand_characters(agent):
    listed = [
        {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema}
        for tool in agent.tools().values()
    ]

    assert len(json.dumps(listed)) < 10_000
