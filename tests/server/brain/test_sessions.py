import contextlib
import hashlib
import os
import sqlite3
import subprocess
import sys
import threading

import pytest
import zstandard

from agent_time_machine.store.home.sealing import Key
from tests.project import Project, picture
from tests.server.brain.homes import commit_files, database, messages

ARCHIVE = "sessions/state.db.zst.age"


def opened(backups, key, place, branch="snapshots"):
    compressed = key.unseal(backups.files(branch)[ARCHIVE], "it")
    place.write_bytes(zstandard.ZstdDecompressor().decompressobj().decompress(compressed))
    return messages(place)


def test_a_live_database_goes_as_one_commit_that_every_recipient_opens(backups, hermes, tmp_path):
    second = Key.new()
    options = ["--identity", backups.key, "--recipient", second.recipients[0], "--yes"]
    backups.run("init", "--remote", backups.remote, *options)
    with contextlib.closing(database(hermes.root / "state.db", ["first words"])) as live:
        backups.run("sessions")
        live.execute("INSERT INTO messages VALUES ('only in the WAL')")
        result = backups.run("sessions")
        assert not backups.run("sessions")["pushed"]

    files = backups.files("snapshots")
    assert files.keys() == {ARCHIVE, "sessions/MANIFEST"}
    assert backups.history("snapshots") == [result["commit"].encode()]
    manifest = dict(line.split("=") for line in files["sessions/MANIFEST"].decode().splitlines())
    assert manifest["encrypted_sha256"] == hashlib.sha256(files[ARCHIVE]).hexdigest()
    assert (manifest["sessions"], manifest["messages"]) == ("1", "2")
    for key in (Key.load(backups.key), second):
        assert opened(backups, key, tmp_path / "copy") == ["first words", "only in the WAL"]
    assert len([*backups.remote.glob("objects/pack/*.pack")]) == 1
    left = b"".join(seen[2] for seen in picture(hermes.home.path).values() if seen[0] == "file")
    assert not any(sign in left for sign in (b"first words", b"age-encryption.org"))


def test_a_copy_taken_while_the_agent_writes_is_of_one_moment(backups, hermes, tmp_path):
    database(hermes.root / "state.db", ["x" * 1000] * 2000).close()
    stop = threading.Event()

    def write_in_pairs():
        with contextlib.closing(sqlite3.connect(hermes.root / "state.db")) as live:
            while not stop.wait(0.001):
                live.execute("INSERT INTO messages VALUES ('question'), ('answer')")
                live.commit()

    (writer := threading.Thread(target=write_in_pairs)).start()
    try:
        result = backups.run("sessions")
    finally:
        stop.set()
        writer.join()

    count = len(opened(backups, Key.load(backups.key), tmp_path / "copy"))
    assert count == result["manifest"]["messages"] and count % 2 == 0


def test_another_machine_s_archive_is_never_replaced(backups, hermes, tmp_path):
    database(hermes.root / "state.db", ["here"]).close()
    first = backups.run("sessions")
    (tmp_path / "there").mkdir()
    database(tmp_path / "there/state.db", ["there"]).close()
    there = ["--home", tmp_path / "other-tm", "--dir", tmp_path / "there"]
    backups.run("init", *there, "--remote", backups.remote, "--identity", backups.key, "--yes")

    branch = backups.run("sessions", *there)["branch"]
    database(tmp_path / "there/state.db", ["again"]).close()

    assert backups.run("sessions", *there)["branch"] == branch != "snapshots"
    assert backups.history("snapshots") == [first["commit"].encode()]
    backups.restore(tmp_path / "new", "--archive", branch, "--yes")
    assert messages(tmp_path / "new/state.db") == ["there", "again"]


@pytest.mark.parametrize("offset", [0, 4096 * 3])
def test_a_damaged_database_does_not_replace_the_last_good_archive(backups, hermes, offset):
    database(path := hermes.root / "state.db", ["x" * 500] * 100).close()
    backups.run("sessions")
    before = backups.branches()
    with path.open("r+b") as file:
        os.pwrite(file.fileno(), b"\xff" * 4096, offset)

    assert backups.fails("sessions")["kind"] == "damaged"
    assert backups.branches() == before


def test_a_database_that_starts_again_does_not_erase_the_old_one(backups, hermes, tmp_path):
    database(path := hermes.root / "state.db", ["months", "of", "work"]).close()
    backups.run("sessions")
    path.unlink()
    database(path, []).close()

    (warning,) = backups.run("sessions")["warnings"]

    kept = warning.split()[-1].rstrip(".")
    assert opened(backups, Key.load(backups.key), tmp_path / "a", kept) == ["months", "of", "work"]


@pytest.mark.parametrize(
    ("agent", "folder", "old", "new"),
    [
        ("claude-code", ".claude", "projects/-shop/a.jsonl", "projects/-shop/b/subagents/c.jsonl"),
        ("codex", ".codex", "sessions/2026/01/02/rollout-a.jsonl", "archived_sessions/b.jsonl"),
    ],
)
def test_transcripts_stay_after_the_agent_purges_them(
    backups, scratch_environment, tmp_path, agent, folder, old, new
):
    with Project(scratch_environment / folder) as home:
        home.write({old: "old\n", new: "new\n", "auth.json": "{}"})
        options = ["--remote", backups.remote, "--recipient", Key.load(backups.key).recipients[0]]
        backups.run("init", "--agent", agent, *options, "--yes")
        backups.run("sessions", "--agent", agent)
        home.write({old: None})
        assert not backups.run("sessions", "--agent", agent)["pushed"]
        home.write({new: "new\nlonger\n"})
        backups.run("sessions", "--agent", agent)

    backups.restore(tmp_path / "new", "--agent", agent, "--sessions", "--yes")

    assert len(backups.history("snapshots")) == 1
    with Project(tmp_path / "new") as restored:
        assert restored.files() == {old: "old\n", new: "new\nlonger\n"}


def test_verify_finds_a_wrong_key_and_a_damaged_archive(backups, hermes, tmp_path):
    database(hermes.root / "state.db", [os.urandom(100_000)]).close()
    backups.run("backup")
    backups.run("sessions")
    assert backups.run("verify")["decrypted"]
    Key.new().save(tmp_path / "wrong")
    wrong = backups.run("verify", "--identity", tmp_path / "wrong", status=1)["problems"]
    assert len(wrong) == 2 and all("does not open" in problem for problem in wrong)

    backups.key.unlink()
    assert not backups.run("verify")["decrypted"]
    pack = max(backups.remote.glob("objects/pack/*.pack"), key=lambda path: path.stat().st_size)
    with pack.open("r+b") as file:
        os.pwrite(file.fileno(), bytes(8), 50_000)
    assert "damaged" in backups.run("verify", status=1)["problems"][0]

    assert backups.run("sessions")["pushed"] and backups.run("verify")["ok"]

    commit_files(backups.remote, "snapshots", {ARCHIVE: b"other"})
    assert "MANIFEST" in backups.run("verify", status=1)["problems"][1]


@pytest.mark.slow
def test_a_kill_in_the_middle_leaves_no_copy_and_the_next_run_works(backups, hermes):
    database(hermes.root / "state.db", ["first words"]).close()
    script = (
        "import os; from agent_time_machine.server.cli.main import run; "
        "from agent_time_machine.store.brain import archives; "
        "archives.unpack = lambda *_: os.kill(os.getpid(), 9); run(['brain', 'sessions'])"
    )

    assert subprocess.run([sys.executable, "-c", script]).returncode == -9

    left = b"".join(seen[2] for seen in picture(hermes.home.path).values() if seen[0] == "file")
    assert not any(sign in left for sign in (b"first words", b"age-encryption.org"))
    assert backups.run("sessions")["pushed"]
