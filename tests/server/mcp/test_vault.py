import pytest
from mcp import MCPError

from agent_time_machine.server.actions import vault
from tests.server.mcp.clients import paths


def test_no_tool_or_resource_gives_or_restores_a_credential(project, agent):
    vault.init(project.ctx)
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

    plan = agent.call("restore", snapshot_id=first, file_path=".env")

    assert not any(s in repr(replies) for s in ("horse", "age-encryption"))
    assert (plan["writes"], paths(plan["gaps"])) == ([], [".env"])
