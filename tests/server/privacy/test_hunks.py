"""A private file's lines are in no hunk, conflict or diff of an undo."""

import pytest

from agent_time_machine.server.actions import recording, vault
from tests.server.cli.test_hunks import numbered, typing  # noqa: F401
from tests.server.mcp.clients import in_memory


@pytest.mark.parametrize("why", ["ignored", "ignored later", "excluded later", "credential"])
def test_an_undo_shows_no_private_line(project, tm, typing, why):  # noqa: F811
    private = ".env" if why == "credential" else "pay.txt"

    def both(**changed):
        lines = numbered(**changed)
        return {
            private: lines.replace("\n", " MARK-private\n"),
            "app.txt": lines.replace(" = ", " is MARK-public number "),
        }

    vault.init(project.ctx)
    project.snapshot(both() | {".gitignore": "pay.txt\n" * (why == "ignored")})
    first = project.edit(both(b=1, j=1, s=1))
    second = project.edit(both(b=1, j=5, s=1))
    if why == "ignored later":
        project.snapshot({".gitignore": "pay.txt\n"})
    if why == "excluded later":
        recording.exclude(project.ctx, "pay.txt")

    said = []
    with in_memory(project.root) as agent:
        for id, choice in ((first, "leave"), (first, "markers"), (second, "leave")):
            words = "undo", id, "--conflicts", choice, "-n"
            said += [tm(*words).out, tm("--json", *words).out]
            said.append(agent.reply("undo", snapshot_id=id, conflicts=choice).model_dump_json())
    typing("p", *"n" * 9)
    said.append(tm("undo", first, "--conflicts", "mine", status=3).err)

    assert [text for text in said if "MARK-private" in text] == []
    assert all("MARK-public" in text for text in (*said[:6], *said[-2:]))
