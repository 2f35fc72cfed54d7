import stat
from pathlib import Path

import pytest

from agent_time_machine.server.actions import vault
from agent_time_machine.server.actions.status import status
from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.model.errors import BadInput, WrongKey
from agent_time_machine.store.objects.database import BLOB, object_id
from agent_time_machine.store.platform import system

SECRET = "PASSWORD=correct-horse\n"
START = {".gitignore": ".env\n", ".env": SECRET, "certs/dev.pem": "pem", "app.py": "one"}


def named(steps):
    return [step["path"] for step in steps]


def test_credentials_that_a_call_deleted_come_back(any_project):
    project = any_project
    project.snapshot(START)
    (project.root / ".env").chmod(0o600)
    vault.init(project.ctx)
    with project.call("git clean -fdx"):
        project.write({".env": None, "certs": None})

    undone = project.undo()

    assert (project.files(), undone["gaps"], undone["conflicts"]) == (START, [], [])
    assert stat.S_IMODE((project.root / ".env").stat().st_mode) == 0o600
    project.redo()
    assert project.files().keys() == {".gitignore", "app.py"}


def test_the_store_holds_no_plain_copy_and_reading_again_is_no_change(project):
    vault.init(project.ctx)
    first = project.snapshot(START)

    assert project.snapshot({".env": SECRET}) == first
    assert project.ctx.workspace.objects.find(object_id(BLOB, SECRET.encode())) is None
    assert status(project.ctx)["gaps"] == []


def test_a_whole_restore_brings_back_a_missing_one_and_reverts_no_rotated_one(project):
    vault.init(project.ctx)
    first = project.snapshot(START)
    project.write({".env": "rotated", "certs": None, "new.key": "new", "app.py": "two"})

    restored = project.restore(first)

    assert project.files() == START | {".env": "rotated", "new.key": "new"}
    assert restored["warnings"][0].startswith("Credentials were left as they are: .env.")
    project.restore(first, paths=[".env"])
    assert project.files()[".env"] == SECRET
    project.redo()
    assert project.files()[".env"] == "rotated"


def test_no_command_shows_a_credential(project):
    vault.init(project.ctx)
    first = project.snapshot(START | {".gitignore": ""})
    change = project.edit({".env": SECRET + "MORE=1\n"})

    for command in (
        ["show", change, "-p"],
        ["show", change, ".env"],
        ["diff", first, "--", ".env"],
        ["export"],
        ["search", "PASSWORD"],
        ["blame", ".env"],
    ):
        done = project.tm(*command, status=None, errors="replace")
        said = done.stdout + done.stderr
        assert not any(sign in said for sign in ("horse", "age-encryption", "Traceback")), command


def test_without_its_key_nothing_is_written_or_replaced(project, tmp_path):
    key = Path(vault.init(project.ctx)["identity"])
    project.snapshot(START)
    change = project.edit({"new.pem": "only copy", "app.py": "two"})
    key.rename(moved := tmp_path / "moved")

    with pytest.raises(WrongKey, match="Nothing was written"):
        project.undo(change)

    assert project.files() == START | {"new.pem": "only copy", "app.py": "two"}
    assert vault.init(project.ctx)["identity"] is None  # No new key takes its place.
    vault.init(project.ctx, str(moved))
    project.undo(change)
    assert project.files() == START


def test_a_public_key_alone_is_enough_to_save(project, tmp_path):
    key = Key.new()
    assert vault.init(project.ctx, None, key.recipients)["identity"] is None
    first = project.snapshot(START)
    project.write({".env": None})
    key.save(tmp_path / "key")

    vault.init(project.ctx, str(tmp_path / "key"))
    project.restore(first)

    assert project.files() == START


def test_a_new_key_seals_everything_again_and_both_keys_open_the_past(project, tmp_path):
    old = Path(vault.init(project.ctx)["identity"])
    first = project.snapshot(START)
    project.snapshot({".env": "rotated"})

    changed = vault.init(project.ctx, str(new := tmp_path / "new.key"))
    second = project.snapshot()
    project.write({".env": None})
    project.restore(second)

    assert "still need the old one" in changed["warnings"][0]
    with pytest.raises(WrongKey):
        project.restore(first, paths=[".env"])
    new.write_text(new.read_text() + old.read_text())
    assert project.restore(first, paths=[".env"])["conflicts"] == []
    assert project.files() == START
    project.redo()
    assert project.files()[".env"] == "rotated"


def test_init_keeps_the_rest_of_the_settings_and_can_be_repeated(project):
    project.configure('\ufeff# mine\r\nkeep_last = 5\r\n[workspace."/x"]\r\nwatch = false\r\n')

    first, again = vault.init(project.ctx), vault.init(project.ctx)

    assert again == first | {"created": False}
    assert system.is_private(Path(first["identity"]))
    assert "# mine" in project.home.config_file.read_text()
    assert project.home.config().shared.vault_recipients == tuple(first["recipients"])


def test_a_key_inside_the_home_or_a_bad_recipient_is_refused(project):
    for arguments in ((str(project.home.path / "key"), []), (None, ["age1nonsense"])):
        with pytest.raises(BadInput):
            vault.init(project.ctx, *arguments)

    assert not project.home.config().shared.vault_recipients


def test_a_mistyped_recipient_in_the_settings_is_reported_and_stores_nothing(project):
    project.configure('vault_recipients = ["age1nonsense"]')
    project.snapshot(START)

    found = status(project.ctx)

    assert named(found["gaps"]) == [".env", "certs/dev.pem"]
    assert found["warnings"][0].count("'age1nonsense' is not an age recipient")


@pytest.mark.parametrize("place", ["vault.key", "~me/vault.key"])
def test_a_key_whose_place_would_depend_on_the_current_folder_is_refused(project, place):
    project.configure(f'vault_key = "{place}"')

    assert "vault_key must be a file's absolute path" in project.tm("status", status=1).stderr
