"""The same plan, as a model and as the timeline are told of it."""

import pytest

from agent_time_machine.resources.readers import TOOLS


@pytest.mark.parametrize(
    ("meta", "advice"),
    [
        (None, "; the user can have the two joined, in a terminal"),
        ({"tm/reader": "page"}, "; “Take it back” joins the two"),
        ({"tm/reader": "app"}, "; “Take it back” joins the two"),
        ({"tm/approved": True}, "; --force joins the two"),
    ],
)
def test_a_conflict_has_one_kind_and_each_readers_words(project, connect, meta, advice):
    project.snapshot({"a.py": "total = price + tax\n"})
    mistake = project.edit({"a.py": "sum = price + tax\n"})
    later = project.edit({"a.py": "sum = price + duty\n"})

    reply = connect(client_approves=True).reply("undo", _meta=meta, snapshot_id=mistake)

    reason = f"a later change, {later}, cannot be merged at line 1{advice}"
    (conflict,) = reply.structured_content["conflicts"]
    assert (conflict["path"], conflict["kind"], conflict["reason"]) == (
        "a.py",
        "same-lines",
        reason,
    )


def test_the_page_gets_an_errors_hint_in_its_own_words(agent, good):
    reply = agent.reply("diff", _meta={"tm/reader": "page"}, snapshot_id="nosuch")

    assert reply.meta["tm/error"]["hint"] == "Pick one from the timeline."
    assert reply.meta["tm/needs_force"] is False


def test_every_tool_that_advice_names_takes_those_arguments(agent):
    tools = agent.tools()

    for tool, arguments in TOOLS.values():
        assert {*arguments, "workspace"} <= tools[tool].input_schema["properties"].keys()
