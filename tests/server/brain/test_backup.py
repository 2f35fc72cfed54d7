import hashlib
import json
import os
import shutil
import time

import pytest

from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.remote.remotes import Remote
from tests.project import Project
from tests.server.brain.homes import NEVER, SAVED, SEALED, commit_files, database
from tests.store.remote.planted import keys

EXTRAS = {".time-machine.json", "webhook_subscriptions.json.age"}


def skill(name, text="text"):
    return f"---\nname: '{name}'\n---\n{text}\n"


def test_only_the_allow_list_goes_and_the_subscriptions_go_encrypted(backups):
    result = backups.run("backup")

    files = backups.files()
    assert {name: files[name].decode() for name in files.keys() - EXTRAS} == SAVED
    opened = Key.load(backups.key).unseal(files["webhook_subscriptions.json.age"], "it")
    assert opened.decode() == SEALED["webhook_subscriptions.json"]
    left_out = {one["path"]: one["reason"] for one in result["left_out"]}
    for name in NEVER:
        assert sum(f"{name}/".startswith(f"{one}/") for one in left_out) == 1
    credentials = [name for name, reason in left_out.items() if reason == "a credential"]
    assert credentials == [".env", "auth.json", "scripts/server.pem", "skills/ops/deploy/.env"]


def test_no_link_or_other_name_leads_to_what_must_stay(backups, hermes):
    root = hermes.root
    (root / "memories/linked.md").symlink_to("../.env")
    (root / "skills/linked").symlink_to(root / "pairing")
    os.link(root / ".env", root / "memories/hard.md")
    shutil.rmtree(root / "hooks")
    (root / "hooks").symlink_to("logs")
    database(root / "scripts/data.bin", ["must-stay-home"]).close()

    result = backups.run("backup")

    assert backups.files().keys() == SAVED.keys() - {"hooks/greet/HOOK.yaml"} | EXTRAS
    assert {one["path"] for one in result["left_out"]} >= {
        *("memories/linked.md", "skills/linked", "memories/hard.md", "hooks", "scripts/data.bin")
    }


def test_a_stock_skill_is_saved_from_the_run_after_it_is_edited(backups, hermes):
    bundled = hashlib.md5(b"SKILL.md" + skill("pdf-tools").encode()).hexdigest()
    installed = hashlib.sha256(b"SKILL.md\0" + skill("hub").encode()).hexdigest()[:16]
    lock = {"installed": {"hub": {"install_path": "hub", "content_hash": f"sha256:{installed}"}}}
    hermes.write(
        {
            "skills/.bundled_manifest": f"pdf-tools:{bundled}\r\nold-form\r\n",
            "skills/.hub/lock.json": json.dumps(lock),
            "skills/docs/DESCRIPTION.md": "Documents",
            "skills/docs/pdf/SKILL.md": skill("pdf-tools"),
            "skills/docs/pdf/__pycache__/run.pyc": "bytecode",
            "skills/hub/SKILL.md": skill("hub"),
            "skills/logs/SKILL.md": skill("old-form"),
            "skills/vendor/one/SKILL.md": skill("one"),
            "skills/.archive/idle/SKILL.md": skill("idle"),
        }
    )
    (hermes.root / "skills/vendor").chmod(0o555)

    backups.run("backup")
    own = backups.files().keys() - SAVED.keys() - EXTRAS
    stock = backups.run("status")["stock_skill_count"]
    hermes.write({"skills/docs/pdf/SKILL.md": skill("pdf-tools", "edited"), "skills/hub/a": "new"})

    assert (own, stock) == ({"skills/logs/SKILL.md", "skills/.archive/idle/SKILL.md"}, 3)
    assert [one["path"] for one in backups.run("backup")["changes"]] == [
        *("skills/docs/DESCRIPTION.md", "skills/docs/pdf/SKILL.md"),
        *("skills/hub/SKILL.md", "skills/hub/a"),
    ]


def test_no_change_makes_no_commit_though_a_job_has_run(backups, hermes):
    backups.run("backup")
    hermes.write({"cron/jobs.json": SAVED["cron/jobs.json"].replace("null", '"today"')})

    assert not backups.run("backup")["pushed"]

    hermes.write({"SOUL.md": "Be kind.\n", "scripts": None})
    assert backups.run("backup")["changes"] == [
        {"path": "SOUL.md", "change": "modified"},
        {"path": "scripts/report.sh", "change": "deleted"},
    ]
    assert len(backups.history()) == 2
    assert b"today" in backups.files()["cron/jobs.json"]


def test_every_planted_key_stops_the_backup_by_file_and_line_and_is_not_shown(backups, hermes):
    backups.run("backup")
    before = backups.branches()

    for line, secret in keys().values():
        hermes.write({"memories/USER.md": f"Likes tea.\n{line}\n"})
        error = backups.fails("backup")

        assert error["kind"] == "secrets-found" and "memories/USER.md:2 " in error["message"]
        assert secret[4:12] not in json.dumps([error, backups.run("status")])
    assert backups.branches() == before
    hermes.write({"memories/USER.md": "Likes tea.\n"})
    assert backups.run("backup")["pushed"] and len(backups.history()) == 2


def test_what_a_skill_has_git_ignore_stays_home(backups, hermes):
    skill = {".gitignore": "notes.txt\n", "SKILL.md": "Deploys.\n", "a/notes.txt": "private"}
    hermes.write({f"skills/s/{name}": text for name, text in skill.items()} | {".gitignore": "*\n"})

    left_out = backups.run("backup")["left_out"]

    assert {"path": "skills/s/a/notes.txt", "reason": "git-ignored"} in left_out
    assert {"skills/s/SKILL.md", "skills/s/a/notes.txt"} & backups.files().keys() == {
        "skills/s/SKILL.md"
    }


def test_a_copy_of_a_credential_stays_home_and_its_secret_stops_the_backup(backups, hermes):
    env = "STREET=plum-tree-avenue\nSHOP_PASSWORD=q7Lm2Xv9Rt4Zw\n"
    hermes.write({".env": env, "memories/settings.md": env, "scripts/deploy": f"{env}PORT=80\n"})

    left_out = {one["path"]: one["reason"] for one in backups.run("backup")["left_out"]}
    hermes.write({".env": None, "SOUL.md": "Be kind.\nBe brief.\nThe way in: q7Lm2Xv9Rt4Zw\n"})
    error = backups.fails("backup")

    assert left_out["memories/settings.md"] == left_out["scripts/deploy"] == "a credential"
    assert "SOUL.md:3 " in error["message"] and "q7Lm2" not in json.dumps(error)
    assert not any(b"plum-tree" in data or b"q7Lm2" in data for data in backups.files().values())


def test_a_file_that_cannot_be_saved_keeps_its_last_copy(backups, hermes):
    backups.run("backup")
    hermes.configure("max_file_mb = 0.001")
    hermes.write({"SOUL.md": "x" * 2000, "memories/USER.md": "new"})

    assert {"path": "SOUL.md", "reason": "larger than max_file_mb"} in backups.run("backup")[
        "left_out"
    ]
    assert backups.files()["SOUL.md"] == SAVED["SOUL.md"].encode()


def test_an_emptied_home_does_not_empty_the_backup(backups, hermes):
    backups.run("backup")
    shutil.rmtree(hermes.root)
    assert "cannot be read" in backups.fails("backup")["message"]
    hermes.root.mkdir()

    assert "nothing to back up" in backups.fails("backup")["message"]
    assert len(backups.history()) == 1


def test_a_commit_made_by_hand_is_built_on_and_then_taken_in(backups, hermes):
    backups.run("backup")
    commit_files(backups.remote, "main", {"SOUL.md": b"From elsewhere.\n"})
    theirs = backups.history()
    hermes.write({"memories/USER.md": "From here.\n"})

    assert "changed SOUL.md" in backups.run("backup")["warnings"][0]
    assert backups.history()[1:] == theirs and backups.run("verify")["ok"]
    assert backups.files()["SOUL.md"] == b"From elsewhere.\n"

    backups.run("restore", backups.remote, "--yes")
    assert hermes.files()["SOUL.md"] == "From elsewhere.\n"
    assert not backups.run("backup")["pushed"]


def test_a_readme_on_the_remote_is_kept_and_a_credential_there_is_an_error(backups, hermes):
    commit_files(backups.remote, "main", {"README.md": b"Mine"})
    backups.run("backup")
    commit_files(backups.remote, "main", {"README.md": b"Edited"})
    hermes.write({"SOUL.md": "Be kind.\n"})
    backups.run("backup")
    assert backups.files()["README.md"] == b"Edited" and len(backups.history()) == 4

    commit_files(backups.remote, "main", {".env": b"A=1"})

    assert "must not: .env" in backups.fails("backup")["message"]
    assert "must not: .env" in backups.run("verify", status=1)["problems"][0]


@pytest.mark.parametrize("verb", ["backup", "sessions"])
def test_a_push_whose_answer_was_lost_is_still_known_as_ours(backups, hermes, monkeypatch, verb):
    def lose_the_answer(remote, moves, parcels):
        remote._send(moves, parcels)
        raise KeyboardInterrupt

    for round, status in enumerate([130, 130, 0]):
        hermes.write({"SOUL.md": f"{round}"})
        database(hermes.root / "state.db", ["hello"]).close()
        with monkeypatch.context() as patch:
            if status:
                patch.setattr(Remote, "push", lose_the_answer)
            backups.run(verb, status=status)

    assert len(backups.branches()) == 1


def test_a_second_agent_gets_its_own_branch(backups, scratch_environment, tmp_path):
    backups.run("backup")
    with Project(scratch_environment / ".claude") as claude:
        kept = {"CLAUDE.md": "Be exact.\n", "projects/-shop/memory/MEMORY.md": "Uses uv.\n"}
        claude.write(kept | {".credentials.json": "{}", "projects/-shop/a.jsonl": "{}"})
    options = ["--remote", backups.remote, "--identity", backups.key, "--yes"]
    backups.run("init", "--agent", "claude-code", *options)

    assert "Several" in backups.fails("backup")["message"]
    assert backups.run("backup", "--agent", "claude-code")["branch"] == "main-claude-code"
    backups.restore(tmp_path / "new", "--agent", "claude-code", "--yes")
    with Project(tmp_path / "new") as new:
        assert new.files() == kept


def test_status_warns_of_a_stale_or_failed_backup(backups, hermes, monkeypatch):
    database(hermes.root / "state.db", ["hello"]).close()
    assert backups.run("status")["stale"]
    backups.run("backup")
    backups.run("sessions")
    fresh = backups.run("status")
    assert (fresh["stale"], fresh["warnings"], fresh["changes"]) == (False, [], [])

    hermes.write({"SOUL.md": "Be kind.\n"})
    backups.remote.rename(backups.remote.with_name("unmounted"))
    assert "is mounted" in backups.fails("backup")["hint"]
    later = time.time() + 3 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    old = backups.run("status")

    assert old["stale"] and old["changes"] == [{"path": "SOUL.md", "change": "modified"}]
    assert [warning[:29] for warning in old["warnings"]] == [
        "The last backup of the files ",
        "The files were last backed up",
        "The sessions were last backed",
    ]
