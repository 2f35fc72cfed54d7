from tests.server.mcp.clients import text
from tests.server.mcp.conftest import agent, connect  # noqa: F401
from tests.store.remote.planted import keys


def test_an_agent_backs_up_and_has_no_say_over_what_or_where(backups, agent, tmp_path):  # noqa: F811
    tool = agent.tools()["time_machine_brain_backup"]

    agent.reply("brain_backup", remote=str(tmp_path / "theirs.git"), paths=[".env"])
    (result,) = agent.call("brain_backup")["backups"]

    assert tool.input_schema["properties"].keys() == {"workspace"}
    assert tool.annotations.open_world_hint and not (tmp_path / "theirs.git").exists()
    assert backups.history() == [result["commit"].encode()] and ".env" not in backups.files()


def test_an_agent_is_told_where_the_secret_is_and_can_mend_it(backups, hermes, agent):  # noqa: F811
    line, secret = keys()["anthropic"]
    hermes.write({"skills/ask/SKILL.md": f"Call the API.\n{line}\n"})

    said = agent.error("brain_backup")
    hermes.write({"skills/ask/SKILL.md": "Call the API.\nuse $ANTHROPIC_API_KEY\n"})

    assert "skills/ask/SKILL.md:2" in said and secret[:12] not in said
    assert "added     skills/ask/SKILL.md" in text(agent.reply("brain_backup"))


def test_with_nothing_set_up_it_is_sent_to_the_user(agent):  # noqa: F811
    assert "Ask the user to run `tm brain init" in agent.error("brain_backup")
