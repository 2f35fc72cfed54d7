from agent_time_machine.store.model.paths import slashed


def test_setup_says_where_the_key_is(project, tm):
    project.write({".env": "A=1"})

    said = tm("setup", "claude-code", "--project", "--yes").out

    assert "saved encrypted; the key is ~/.config/time-machine/vault.key" in slashed(said)
    assert tm("--json", "status").json["gaps"] == []


def test_with_no_subcommand_it_lists_them(tm):
    assert "Commands:\n  init" in tm("vault").out
    assert "Missing command" in tm("--json", "vault", status=2).json["error"]["message"]
