"""One piece of work's diff, as a model asks for it."""

from tests.server.loop.daily import signed


def test_each_scope_gives_that_work_alone(project, agent):
    project.snapshot({"old.py": "x=1\n"})
    project.prompt("first")
    project.edit({"a.py": "earlier = 1\n"})
    project.prompt("second")
    with project.call("ruff format ."):
        project.write({"old.py": "x = 1\n"})
    project.snapshot({"mine.py": "by_hand = 1\n"})
    id = project.edit({"b.py": "one = 1\n"}, subagent="helper")
    project.edit({"c.py": "two = 1\n"}, subagent="helper")
    project.edit({"d.py": "parent = 1\n"})

    def lines(scope, **more):
        return signed(agent.call("diff", snapshot_id=id, scope=scope, **more)["patch"])

    assert lines("call") == ["+one = 1"]
    assert lines("subagent") == ["+one = 1", "+two = 1"]
    assert lines("turn") == ["+one = 1", "+two = 1", "+parent = 1"]
    assert lines("session") == ["+earlier = 1", *lines("turn")]
    assert lines("turn", file_paths=["old.py"]) == ["-x=1", "+x = 1"]
    assert "layout of old.py" in agent.reply("diff", snapshot_id=id, scope="turn").content[0].text
