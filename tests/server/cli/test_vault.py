import pytest

from agent_time_machine.server.actions import vault


@pytest.mark.parametrize(("answer", "gaps"), [("y\n", []), ("\n", [".env"])])
def test_setup_offers_the_vault_before_the_first_snapshot(project, terminal, tm, answer, gaps):
    project.write({".env": "A=1"})

    with terminal("setup", "claude-code", "--project") as session:
        session.answer("Go ahead?", "y\n")
        session.answer("encrypted?", answer)
        assert session.finish() == 0

    assert [gap["path"] for gap in tm("--json", "status").json["gaps"]] == gaps


def test_setup_that_asks_nothing_leaves_the_vault_off(project, tm):
    tm("setup", "claude-code", "--yes")

    assert not vault.is_on(project.home)


def test_with_no_subcommand_it_lists_them(tm):
    assert "Commands:\n  init" in tm("vault").out
    assert "Missing command" in tm("--json", "vault", status=2).json["error"]["message"]
