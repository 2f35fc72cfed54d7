import pytest
from mcp import MCPError

from tests.server.mcp.clients import YES


def test_a_credential_comes_back_with_approval_and_nothing_shows_it(project, connect):
    agent = connect(answer=YES)
    first = project.snapshot({".env": "PASSWORD=correct-horse\n", "app.py": "one"})
    change = project.edit({".env": "PASSWORD=correct-horse\nMORE=1\n", "app.py": "two"})
    replies = [
        agent.reply("diff", snapshot_id=first, file_paths=[".env"]),
        agent.reply("search", query="PASSWORD"),
        agent.reply("blame", file_path=".env"),
        agent.reply("recover", error_summary='File ".env", line 1\nKeyError: PASSWORD'),
        agent.read(f"tm://snapshots/{change}/diff"),
        agent.read("tm://sessions/s1/export"),
    ]
    with pytest.raises(MCPError, match="never shown"):
        agent.read(f"tm://snapshots/{first}/files/.env")

    replies += [agent.reply("undo"), agent.reply("undo", dry_run=False), agent.questions]

    assert not any(s in repr(replies) for s in ("horse", "MORE", "age-encryption"))
    assert ".env" in agent.questions[0].message
    assert project.files() == {".env": "PASSWORD=correct-horse\n", "app.py": "one"}
