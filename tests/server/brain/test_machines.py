"""Several machines, each with its own home and its own memory of one remote."""

import hashlib
import json
import random
import shutil

import pytest

from agent_time_machine.server.cli.main import run
from agent_time_machine.store.home.sealing import Key
from agent_time_machine.store.remote.remotes import Remote
from tests.sampling import slow
from tests.server.brain.homes import SAVED, SEALED, Backups

MEMORY, SOUL, HOOKS = "memories/MEMORY.md", "SOUL.md", "webhook_subscriptions.json"


class Machine:
    def __init__(self, backups, folder, files, key=None):
        self.backups, self.root, self.home = backups, folder / "agent", folder / "tm"
        self.root.mkdir(parents=True)
        self.write(files)
        self.run("init", "--remote", backups.remote, "--identity", key or backups.key, "--yes")

    def run(self, *words, status=0):
        return self.backups.run(*words, "--home", self.home, "--dir", self.root, status=status)

    def backup(self, status=0):
        return self.run("backup", status=status)

    def restore(self, *words, status=0):
        return self.run("restore", self.backups.remote, "--yes", *words, status=status)

    def status_of(self, *words):
        return run(["brain", *map(str, words), "--home", str(self.home)])

    def conflicts(self, *words):
        return [one["path"] for one in self.restore(*words, status=4)["conflicts"]]

    def write(self, files):
        for name, text in files.items():
            (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_bytes(text.encode())

    def add(self, name, line):
        self.write({name: self.files().get(name, "") + line + "\n"})

    def files(self):
        found = {
            p.relative_to(self.root).as_posix(): p for p in self.root.rglob("*") if p.is_file()
        }
        return {k: p.read_bytes().decode() for k, p in found.items() if "before-restore" not in k}


@pytest.fixture
def remote(tm, tmp_path):
    return Backups(tm, tmp_path / "remote.git", tmp_path / "key")


@pytest.fixture
def a(remote, tmp_path):
    machine = Machine(remote, tmp_path / "a", SAVED | SEALED)
    machine.backup()
    return machine


@pytest.fixture
def b(a, remote, tmp_path):
    machine = Machine(remote, tmp_path / "b", {})
    machine.restore()
    return machine


def test_both_machines_lines_survive_the_hinted_restore(a, b, remote):
    a.add(MEMORY, "From A.")
    b.add(MEMORY, "From B.")
    b.add(SOUL, "Be kind.")
    a.backup()

    error = b.backup(status=1)["error"]
    assert MEMORY in error["message"] and "tm brain restore" in error["hint"]
    assert b"Be kind." in remote.files()[SOUL] and b"From A." in remote.files()[MEMORY]
    assert [(one["path"], one["action"]) for one in b.restore()["writes"]] == [(MEMORY, "merge")]
    b.backup()
    a.restore()

    assert a.files() == b.files() and a.files()[MEMORY] == SAVED[MEMORY] + "From A.\nFrom B.\n"
    assert not a.backup()["pushed"] and not b.backup()["pushed"]


@pytest.mark.parametrize("theirs", ["A's.\n", None])
@pytest.mark.parametrize("option", ["--keep-mine", "--take-theirs"])
@pytest.mark.slow
def test_a_conflict_stays_on_both_sides_until_it_is_settled(a, b, remote, option, theirs):
    a.write({SOUL: theirs})
    a.backup()
    b.write({SOUL: "B's.\n"})
    b.add(MEMORY, "From B.")

    for _ in range(2):
        assert b.conflicts() == [SOUL] and b.files()[SOUL] == "B's.\n"
        b.backup(status=1)
        assert remote.files().get(SOUL) == (theirs and theirs.encode())
    assert "SOLE.md" in b.restore(option, "SOLE.md", status=1)["error"]["message"]
    b.add(MEMORY, "Not sent yet.")
    b.restore(option, ".")
    b.backup()
    a.restore()

    assert a.files() == b.files() and "Not sent yet." in a.files()[MEMORY]
    assert a.files().get(SOUL) == ("B's.\n" if option == "--keep-mine" else theirs)


def test_a_deletion_travels_once_it_is_backed_up(a, b, remote):
    skill = "skills/ops/deploy/SKILL.md"
    a.write({skill: None})
    a.restore()
    assert skill in a.files()
    a.write({skill: None, HOOKS: None})
    a.backup()
    b.add(SOUL, "Be kind.")
    b.backup()
    assert skill not in remote.files()

    assert [one["path"] for one in b.restore()["deletes"]] == [skill, HOOKS]
    assert not (b.root / "skills/ops").exists() and HOOKS not in b.files()
    assert [*b.root.glob(f"before-restore-*/{HOOKS}")] and not b.backup()["pushed"]


@pytest.mark.parametrize("backs_up_first", [False, True])
@pytest.mark.parametrize("edits_after", [False, True])
@pytest.mark.slow
def test_a_restore_that_is_taken_back_removes_nothing_from_the_remote(
    a, b, remote, backs_up_first, edits_after
):
    a.add(MEMORY, "From A.")
    a.write({"scripts/new.sh": "echo a\n"})
    a.backup()
    b.add(MEMORY, "From B.")
    b.restore()
    if backs_up_first:
        b.backup()
    assert run(["--home", str(b.home), "-C", str(b.root), "redo", "--yes"]) == 0
    if edits_after:
        b.write({MEMORY: "Later.\n" + b.files()[MEMORY]})

    assert b.status_of("backup") == 1

    assert b"From A." in remote.files()[MEMORY] and "scripts/new.sh" in remote.files()
    assert b.status_of("restore", remote.remote, "--yes") == 0
    assert "From A." in b.files()[MEMORY] and "From B." in b.files()[MEMORY]
    b.write({"scripts/new.sh": None})
    assert b.status_of("backup") == 0 and "scripts/new.sh" not in remote.files()


@pytest.mark.parametrize("option", ["--keep-mine", "--take-theirs"])
def test_a_backup_of_a_half_wiped_home_costs_another_machine_nothing_unasked(a, b, option):
    lost = sorted(SAVED.keys() - {SOUL})[: len(SAVED) // 2 + 1]
    a.write(dict.fromkeys(lost) | {SOUL: "The default.\n"})
    a.backup()

    assert sorted(b.conflicts()) == sorted([*lost, SOUL]) and b.files() == SAVED | SEALED

    b.restore(option, ".")
    b.backup()
    a.restore()
    assert a.files() == b.files() and (lost[0] in b.files()) == (option == "--keep-mine")


def test_a_deletion_does_not_remove_what_the_other_has_edited(a, b, remote):
    a.write({SOUL: "Edited.\n"})
    a.backup()
    b.write({SOUL: None})

    assert not b.backup()["pushed"]
    assert "deleted here" in b.restore()["writes"][0]["note"]
    assert b.files()[SOUL] == "Edited.\n"


@pytest.mark.parametrize("known", [True, False], ids=["reinstalled", "new"])
def test_a_fresh_install_keeps_its_own_and_gets_the_rest(a, remote, tmp_path, known):
    fresh = {SOUL: "The default.\n", MEMORY: "Learnt since.\n"}
    if known:
        shutil.rmtree(a.root)
        a.write(fresh)
    machine = a if known else Machine(remote, tmp_path / "c", fresh)

    assert machine.conflicts() == [SOUL] == machine.conflicts()
    machine.backup(status=1)
    machine.restore("--take-theirs", SOUL)

    assert machine.files() == SAVED | SEALED | {MEMORY: SAVED[MEMORY] + "§\nLearnt since.\n"}


def test_an_older_state_does_not_replace_what_is_not_backed_up(a):
    first = a.backup()["commit"]
    a.write({SOUL: "Sent.\n"})
    a.backup()
    a.add(MEMORY, "Not sent.")

    assert a.conflicts("--at", first) == [MEMORY]
    assert a.files()[SOUL] == SAVED[SOUL] and "Not sent." in a.files()[MEMORY]
    assert a.backup()["change_count"] == 2


def test_subscriptions_and_jobs_merge_and_then_rest(a, b):
    for machine, name in ((a, "a"), (b, "b")):
        hooks = json.loads(SEALED[HOOKS]) | {name: {"secret": name}}
        jobs = [{"id": "a", "last_run_at": name}, {"id": f"new-{name}"}]
        machine.write({HOOKS: json.dumps(hooks), "cron/jobs.json": json.dumps({"jobs": jobs})})
    a.backup()
    b.restore()
    b.backup()
    a.restore()

    for machine in (a, b):
        assert json.loads(machine.files()[HOOKS]).keys() == {"github", "a", "b"}
        assert len(json.loads(machine.files()["cron/jobs.json"])["jobs"]) == 3
        assert not machine.backup()["pushed"]


def test_a_job_that_ran_elsewhere_does_not_hold_back_an_edit_here(a, b):
    a.write({"cron/jobs.json": SAVED["cron/jobs.json"].replace("null", "1"), SOUL: "New.\n"})
    a.backup()
    b.write({"cron/jobs.json": '{"jobs": []}'})

    assert b.backup()["changes"] == [{"path": "cron/jobs.json", "change": "modified"}]


def test_a_machine_with_another_key_still_gets_the_plain_files(a, remote, tmp_path):
    Key.new().save(tmp_path / "other")
    machine = Machine(remote, tmp_path / "c", {}, tmp_path / "other")

    assert machine.conflicts() == [HOOKS] and machine.files() == SAVED


def test_what_one_machine_leaves_out_stays_on_the_remote(a, b, remote):
    skill, stock = "skills/ops/deploy/SKILL.md", "---\nname: deploy\n---\nAs bundled.\n"
    digest = hashlib.md5(b"SKILL.md" + stock.encode()).hexdigest()
    (b.home / "config.toml").write_text('exclude = ["scripts/", "hooks/"]\nmax_file_mb = 0.001\n')
    b.write({"scripts/report.sh": None, "hooks/greet/HOOK.yaml": "private", SOUL: "x" * 2000})
    b.write({skill: stock, "skills/.bundled_manifest": f"deploy:{digest}\n"})
    b.add(MEMORY, "From B.")

    assert b.backup()["changes"] == [{"path": MEMORY, "change": "modified"}]
    assert [one["path"] for one in b.restore()["writes"]] == [skill]
    assert remote.files().keys() >= SAVED.keys()


def test_a_file_here_and_a_folder_there_do_not_replace_each_other(a, b, remote):
    a.write({"scripts/x/y.sh": "echo a\n"})
    a.backup()
    b.write({"scripts/x": "echo b\n"})

    b.backup(status=1)
    assert b.conflicts() == ["scripts/x/y.sh"] and "scripts/x/y.sh" in remote.files()
    b.restore("--keep-mine", "scripts")
    b.backup()
    assert remote.files()["scripts/x"] == b"echo b\n"


def test_an_unrelated_remote_deletes_nothing(a, remote, tmp_path):
    shutil.rmtree(remote.remote)
    Machine(remote, tmp_path / "c", {"memories/USER.md": "Other.\n"}).backup()

    a.restore()

    assert a.files() == SAVED | SEALED | {"memories/USER.md": "Other.\n"}


def test_the_backup_that_loses_a_race_builds_on_the_winner(a, b, remote, monkeypatch):
    a.add(SOUL, "From A.")
    b.add(MEMORY, "From B.")
    push = Remote.push

    def let_a_go_first(*arguments):
        monkeypatch.setattr(Remote, "push", push)
        a.backup()
        push(*arguments)

    monkeypatch.setattr(Remote, "push", let_a_go_first)
    b.backup()

    assert b"From A." in remote.files()[SOUL] and b"From B." in remote.files()[MEMORY]


@pytest.mark.parametrize("seed", [0, slow(1)])
def test_no_line_is_lost_and_three_machines_converge(a, b, remote, tmp_path, seed):
    rng, names = random.Random(seed), [MEMORY, "memories/USER.md"]
    machines = [a, b, Machine(remote, tmp_path / "c", {SOUL: SAVED[SOUL]})]
    written, erased = set(), set()

    def lines(machine):
        return [line for name in names for line in machine.files().get(name, "").splitlines()]

    for step in range(40):
        machine, name, roll = rng.choice(machines), rng.choice(names), rng.random()
        held = machine.files().get(name, "").splitlines(keepends=True)
        if roll < 0.5:
            held.insert(rng.choice([len(held), rng.randint(0, len(held))]), f"note {step}\n")
            written.add(f"note {step}")
            machine.write({name: "".join(held)})
        elif roll < 0.6 and len(held) > 1:
            erased.add(held.pop(rng.randrange(len(held))).strip())
            machine.write({name: "".join(held)})
        elif roll < 0.8:
            assert machine.status_of("backup") in (0, 1)
        else:
            before = {*lines(machine)}
            assert machine.status_of("restore", remote.remote, "--yes") in (0, 4)
            assert before - erased <= {*lines(machine)}
    for machine in machines:
        if machine.status_of("restore", remote.remote, "--yes"):
            # As a person would: copy in the lines that only the backup has, and keep the result.
            for name in machine.conflicts():
                for line in remote.files()[name].decode().splitlines():
                    if line not in lines(machine):
                        machine.add(name, line)
            machine.restore("--keep-mine", ".")
        machine.backup()
    for machine in machines:
        machine.restore()

    assert a.files() == b.files() == machines[2].files()
    assert written - erased <= {*lines(a)}
    assert not any(machine.backup()["pushed"] for machine in machines)
