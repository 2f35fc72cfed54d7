"""What goes wrong for users of checkpoints and undo tools, from the hook to the disk."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from agent_time_machine.resources.messages import worded
from agent_time_machine.server.actions import plans, status
from agent_time_machine.server.actions.history import listing
from agent_time_machine.store.model.errors import BadInput, Damaged, NeedsForce
from agent_time_machine.store.objects.database import BLOB, object_id
from agent_time_machine.store.platform import reading
from agent_time_machine.store.recording import taking
from agent_time_machine.store.scanning import saving
from tests.project import Project, picture
from tests.server.events.dialects import Claude, Codex, bash, changed

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs stock git")
COMMIT = "git init -q -b main && git add -A && git commit -qm start"
LINES = "one\ntwo\nthree\nfour\nfive\n"


def person(project, command):
    done = bash(command, project.root)
    assert done.returncode == 0, done.stdout


def paths(entries):
    return [entry["path"] for entry in entries]


@pytest.fixture
def small_ignored_limit(monkeypatch):
    """So that an ignored file of a few bytes is saved only when a call names it."""
    monkeypatch.setattr(saving, "IGNORED_FILE_LIMIT", 2)


# Nothing was saved.


@pytest.mark.parametrize(
    "command",
    [
        "cat > app.py <<'EOF'\nbroken\nEOF",
        f"{sys.executable} -c \"open('app.py', 'w'); open('extra.py', 'w')\"",
    ],
)
def test_a_file_rewritten_by_the_shell_is_undone_like_any_edit(claude, any_project, command):
    any_project.write({"app.py": "works"})
    claude.shell(command)

    any_project.undo()

    assert any_project.files() == {"app.py": "works"}


@needs_git
def test_an_ignored_database_that_git_clean_took_comes_back(
    claude, any_project, small_ignored_limit
):
    any_project.write({".gitignore": "data/\n", "data/notes.txt": "notes"})
    database = sqlite3.connect(any_project.root / "data/dev.db")
    database.executescript("CREATE TABLE orders (id); INSERT INTO orders VALUES (7)")
    database.close()
    person(any_project, COMMIT)
    before = picture(any_project.root / "data")
    claude.prompt("clean up")
    claude.shell("git clean -fdX")
    assert not (any_project.root / "data").exists()

    any_project.undo()

    assert picture(any_project.root / "data") == before


@pytest.mark.parametrize(
    "command",
    [
        "rm -rf data",
        "cd data && rm *.csv",
        "mv 'data/big one.csv' elsewhere",
        'cp small "data/big one.csv"',
        ": > data/big\\ one.csv",
        "sed -i.bak s/1/2/ data/*",
        "find . -name '*.csv' -delete",
        "find data -type f -print0 | xargs -0 rm",
    ],
)
@pytest.mark.slow
def test_a_large_ignored_file_is_saved_when_a_command_names_it(
    claude, any_project, small_ignored_limit, command
):
    any_project.write({".gitignore": "data/\n", "data/big one.csv": "1,2,3", "small": "s"})
    before = picture(any_project.root)
    claude.prompt("go")
    claude.shell(command)
    assert picture(any_project.root) != before

    any_project.undo()

    assert picture(any_project.root) == before


@pytest.mark.slow
def test_two_thousand_untracked_files_come_back_and_their_deletion_is_flagged(project):
    claude = Claude(project)
    project.write({f"drafts/{n % 20}/{n}.txt": str(n) for n in range(2000)})
    before = picture(project.root)
    claude.shell("rm -rf drafts")

    assert "! 2,000 files deleted" in project.tm().stdout
    project.undo()
    assert picture(project.root) == before


@needs_git
def test_a_persons_edit_comes_back_after_a_hard_reset_with_the_commit(claude, any_project):
    any_project.write({"app.py": "first"})
    person(any_project, f"{COMMIT} && echo second > app.py && git commit -qam second")
    claude.prompt("start over")
    any_project.write({"app.py": "the person's"})
    claude.shell("git reset --hard HEAD~1")

    any_project.undo()

    assert any_project.files() == {"app.py": "the person's"}
    person(any_project, 'test "$(git show HEAD:app.py)" = second')


# The restore destroys work.


def test_changed_ignore_rules_lead_to_no_unsaved_deletion(claude, any_project):
    any_project.write({".gitignore": "build/\n.env\n", "build/mine.txt": "unsaved", ".env": "K=1"})
    earlier = any_project.snapshot()
    claude.shell(": > .gitignore")

    any_project.restore(earlier)

    assert any_project.files() == {
        ".gitignore": "build/\n.env\n",
        "build/mine.txt": "unsaved",
        ".env": "K=1",
    }


@needs_git
def test_an_unreadable_file_and_an_empty_nested_repository_cost_only_themselves(
    claude, any_project, monkeypatch
):
    read = reading.read_steady

    def refuse_one(folder, name, limit):  # Permission bits mean nothing to root.
        if name == b"locked":
            raise PermissionError(13, "Permission denied")
        return read(folder, name, limit)

    monkeypatch.setattr(reading, "read_steady", refuse_one)
    any_project.write({"locked": "?", "app.py": "works", "lib/new.py": "new"})
    person(any_project, "git -C lib init -q")
    claude.shell("rm app.py lib/new.py")

    any_project.undo()

    assert any_project.files() == {"locked": "?", "app.py": "works", "lib/new.py": "new"}
    gaps = status.status(any_project.ctx)["gaps"]
    assert (gaps[0]["path"], gaps[0]["reason"]) == ("locked", "unreadable")


def test_a_missing_object_is_refused_before_the_first_write(project):
    claude = Claude(project)
    project.write({"a": "first", "z": "lost"})
    claude.shell("echo new | tee a z")
    with project.pool.use(project.root) as tracker:
        tracker.rest()
    os.unlink(project.ctx.workspace.objects.loose_path(object_id(BLOB, b"lost")))

    with pytest.raises(Damaged):
        project.undo()

    assert project.files() == {"a": "new\n", "z": "new\n"}


def test_a_persons_later_edit_survives_by_merge(claude, any_project):
    any_project.write({"app.py": LINES})
    claude.write("app.py", LINES.replace("one", "agent"))
    any_project.write({"app.py": LINES.replace("one", "agent").replace("five", "person")})

    any_project.undo()

    assert any_project.files() == {"app.py": LINES.replace("five", "person")}


def test_a_conflict_is_left_alone_until_it_is_forced_and_that_can_be_undone(claude, any_project):
    any_project.write({"app.py": "old\n", "other": "old\n"})
    claude.shell("echo agent | tee app.py other")
    any_project.write({"app.py": "person\n"})
    call = claude.calls()[0]["id"]

    assert paths(any_project.undo()["conflicts"]) == ["app.py"]
    assert any_project.files() == {"app.py": "person\n", "other": "old\n"}
    any_project.undo(call, force=True)
    assert any_project.files() == {"app.py": "old\n", "other": "old\n"}
    any_project.redo()
    assert any_project.files() == {"app.py": "person\n", "other": "old\n"}


def test_force_overrides_the_lines_that_conflict_and_keeps_all_other_later_work(project):
    project.snapshot({"a": LINES, "b": LINES})
    call = project.edit(dict.fromkeys("ab", LINES.replace("two", "agent")))
    project.edit(dict.fromkeys("ab", LINES.replace("two", "agent") + "mine\n"))
    in_the_way = project.edit({"b": "top\n" + LINES.replace("two", "other") + "mine\n"})
    project.edit({"b": project.files()["b"] + "more\n"})

    (conflict,) = plans.undo(project.ctx, call, by_person=True)["conflicts"]
    forced = project.undo(call, force=True)

    assert conflict["reason"] == f"a later change, {in_the_way}, cannot be merged at line 3"
    assert project.files() == {"a": LINES + "mine\n", "b": f"top\n{LINES}mine\nmore\n"}
    assert forced["warnings"][-1].endswith("after being saved: b.")


def test_force_keeps_a_later_change_to_other_words_of_the_line(project):
    project.snapshot({"a": "if x:\n    y = 1\n    z = 2\n"})
    call = project.edit({"a": "if x:\n    y = 9\n    z = 2\n"})
    project.edit({"a": "if x:\n    y += 9\n    z = 2\n"})

    (conflict,) = plans.undo(project.ctx, call, by_person=True)["conflicts"]
    forced = project.undo(call, force=True)

    assert conflict["reason"].endswith("--force joins the two")
    assert (project.files(), forced["warnings"]) == ({"a": "if x:\n    y += 1\n    z = 2\n"}, [])


def test_force_keeps_the_other_edits_of_a_file_that_it_moves_back(project):
    project.snapshot({"old": LINES})
    call = project.edit({"old": None, "new": LINES.replace("one", "agent")})
    project.write({"new": LINES.replace("one", "other") + "mine\n"})

    forced = project.undo(call, force=True)

    assert project.files() == {"old": LINES + "mine\n"}
    assert forced["warnings"][-1].endswith("after being saved: old.")


def test_only_force_takes_back_a_folders_mode_that_has_changed_again(project):
    project.snapshot({"dir/a": ""})
    folder = project.root / "dir"
    original = folder.stat().st_mode
    with project.call("chmod 700 dir") as call:
        folder.chmod(0o700)
    folder.chmod(0o710)

    assert plans.undo(project.ctx, call.id, by_person=True)["writes"] == []
    project.undo(call.id, force=True)

    assert folder.stat().st_mode == original


def test_a_turn_is_merged_though_its_first_edit_was_already_taken_back_by_hand(project):
    project.snapshot({"a": LINES})
    project.prompt("go")
    project.edit({"a": LINES.replace("one", "1")})
    project.edit({"a": LINES.replace("one", "1").replace("three", "3")})
    project.write({"a": LINES.replace("three", "3") + "mine\n"})

    project.undo(scope="turn")

    assert project.files() == {"a": LINES + "mine\n"}


def test_naming_an_ignored_folder_takes_back_the_call_that_changed_only_that(project):
    project.snapshot({".gitignore": "data/\n", "data/rows": "all"})
    with project.call("./reset"):
        project.write({"data/rows": "none"})

    project.undo(paths=["data"])

    assert project.files()["data/rows"] == "all"


def test_a_command_that_is_still_open_has_no_status_and_a_bare_undo_does_not_guess(
    claude, any_project
):
    call = claude.begin_shell("make docs")
    any_project.write({"mine": "the person's"})

    with pytest.raises(BadInput, match="not certain who"):
        any_project.undo()

    assert [(each["uncertain"], each["exit_status"]) for each in claude.calls()] == [(True, None)]
    claude.end(call)
    assert [(each["uncertain"], each["exit_status"]) for each in claude.calls()] == [(False, 0)]


@needs_git
def test_a_restore_is_not_stopped_by_a_switch_that_came_back(claude, any_project):
    any_project.write({"app.py": "old"})
    person(any_project, f"{COMMIT} && git branch other")
    claude.shell("echo good > app.py && git commit -qam good")
    good = claude.calls()[0]["id"]
    claude.shell("git switch -q other")
    with pytest.raises(NeedsForce):
        any_project.restore(good)
    claude.shell("git switch -q -")
    claude.shell("echo bad > app.py && git commit -qam bad")

    any_project.restore(good)

    assert any_project.files() == {"app.py": "good\n"}


def test_a_plan_that_is_made_in_a_pause_says_that_it_saved_the_files(project):
    project.snapshot({"a": "1"})
    project.edit({"a": "2"})
    project.tm("pause")

    assert "Recording is paused, but" in project.json("undo", "--dry-run")["warnings"][-1]


@needs_git
def test_only_the_command_that_moved_head_is_said_to_have(claude, any_project):
    any_project.write({"app.py": "old"})
    person(any_project, COMMIT)
    claude.shell("echo one > app.py")
    person(any_project, "git commit -qam one")
    claude.shell("echo two > app.py")
    claude.shell("echo three > app.py && git commit -qam three")

    said = [plans.undo(any_project.ctx, call["id"])["warnings"] for call in claude.calls()]

    assert ["added to git stays" in "".join(each) for each in said] == [False, False, True]


@pytest.mark.parametrize("ends", [True, False], ids=["a long command", "a refused one"])
def test_what_changes_while_a_command_stays_open_is_still_saved(
    claude, any_project, monkeypatch, ends
):
    def burst():
        with any_project.pool.use(any_project.root) as tracker:
            return taking.record_burst(tracker)

    claude.prompt("go")
    call = claude.begin_shell("./build")
    any_project.write({"draft": "first"})
    assert not burst()
    monkeypatch.setattr(taking, "PART_SECONDS", 0)
    assert burst()
    any_project.write({"draft": None, "made": "1"})
    claude.end(call) if ends else claude.prompt("never mind")

    first, second = claude.calls()
    assert (first["uncertain"], second["uncertain"]) == (not ends, not ends)
    any_project.undo(second["id"])
    assert any_project.files() == {}
    any_project.restore(first["id"])
    assert any_project.files() == {"draft": "first"}


@pytest.mark.parametrize("scope", ["call", "turn"])
def test_naming_an_ignored_file_takes_back_the_call_that_changed_only_that(project, scope):
    project.snapshot({".gitignore": "*.db\n", "app.py": "old", "dev.db": "rows"})
    project.edit({"app.py": "new"})
    with project.call("./reset"):
        project.write({"dev.db": "empty"})

    project.undo(scope=scope, paths=["dev.db"])

    assert (project.files()["app.py"], project.files()["dev.db"]) == ("new", "rows")


def test_an_ignored_file_can_be_named_beside_the_whole_workspace(project):
    project.snapshot({".gitignore": "*.db\n", "app.py": "old", "dev.db": "rows"})
    with project.call("./reset"):
        project.write({"app.py": "new", "dev.db": "empty"})

    project.undo(paths=[".", "dev.db"])

    assert (project.files()["app.py"], project.files()["dev.db"]) == ("old", "rows")


def test_bytecode_is_left_out_where_git_ignores_the_files_and_not_their_folder(project):
    project.snapshot({".gitignore": "*.py[co]\n", "app.py": ""})

    with project.call("python app.py") as call:
        project.write({"__pycache__/app.cpython-311.pyc": "\0"})

    assert call.id is None


SERVER = """
import sqlite3, sys
database = sqlite3.connect("dev.db", isolation_level=None)
database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1)")
for line in sys.stdin:
    database.execute(line)
    print(flush=True)
"""


def test_a_database_that_a_server_holds_is_left_alone_and_later_comes_back_with_its_log(
    claude, any_project
):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", SERVER], cwd=any_project.root, **pipes) as server:

        def execute(statement):
            server.stdin.write(statement + b"\n")
            server.stdout.readline()

        execute(b"INSERT INTO t VALUES (2)")
        with claude.running("sqlite3 dev.db 'DELETE FROM t'"):
            execute(b"DELETE FROM t")
        call = claude.calls()[0]["id"]
        held = picture(any_project.root)

        assert paths(any_project.undo(call, force=True)["conflicts"]) == ["dev.db"]
        assert picture(any_project.root) == held
        server.kill()

    any_project.undo(call)

    database = sqlite3.connect(any_project.root / "dev.db")
    assert database.execute("SELECT n FROM t").fetchall() == [(1,), (2,)]
    database.close()


def test_redo_after_a_mistaken_restore_is_exact(claude, any_project):
    earlier = any_project.snapshot({"a": "old", "gone/b": "old"})
    claude.shell("rm -r gone; mkdir empty; printf 'x\\r\\n' > a; chmod 751 a; ln -s a link")
    any_project.write({"just saved": b"\xff"})
    before = picture(any_project.root)
    any_project.restore(earlier)

    any_project.redo()

    assert picture(any_project.root) == before


# False success.


def test_it_works_with_no_repository_and_no_git(project, monkeypatch):
    project.write({"app.py": "works"})
    monkeypatch.setenv("PATH", "")
    Claude(project).write("app.py", "broken")

    project.tm("undo", "--yes")

    assert project.files() == {"app.py": "works"}


@needs_git
def test_an_edit_in_a_submodule_or_nested_repository_is_undone(claude, any_project, tmp_path):
    assert not bash(f"mkdir up && cd up && echo old > a && {COMMIT}", tmp_path).returncode
    add = f"git -c protocol.file.allow=always submodule -q add {tmp_path}/up sub"
    person(any_project, f"git init -q && {add} && git clone -q {tmp_path}/up nested")
    before = picture(any_project.root)
    claude.prompt("go")
    claude.write("sub/a", "new")
    claude.write("nested/a", "new")

    any_project.undo(scope="turn")

    assert picture(any_project.root) == before


@pytest.mark.parametrize("way", ["a file tool", "a path", "cd"])
def test_a_write_into_a_sibling_project_is_recorded_there_and_undone_from_here(
    claude, any_project, tmp_path, way
):
    with Project(tmp_path / "sibling") as sibling:
        sibling.write({".git/HEAD": "", "lib.py": "works"})
        claude.prompt("fix the library")
        claude.write("own", "own")
        if way == "a file tool":
            claude.write("../sibling/lib.py", "broken")
        else:
            claude.shell(
                "rm ../sibling/*.py" if way == "a path" else "cd ../sibling; ls | xargs rm"
            )

        (there,) = Claude(sibling).calls()
        assert (there["prompt"], changed(there)) == ("fix the library", ["lib.py"])
        assert claude.calls()[-1]["elsewhere"] == [str(sibling.root)]
        any_project.undo()
        assert sibling.files() == {"lib.py": "works"}


KILLED = """
import os, sys
from agent_time_machine.server.cli.main import run
from agent_time_machine.store.ledger.snapshots import Snapshots
Snapshots.put = lambda *_: os.kill(os.getpid(), 9)
run(["snapshot"])
"""


@pytest.mark.slow
def test_a_snapshot_killed_halfway_leaves_no_lock(claude, any_project):
    any_project.snapshot({"a": "first"})
    any_project.write({"a": "second"})
    assert subprocess.run([sys.executable, "-c", KILLED], cwd=any_project.root).returncode == -9

    claude.shell("rm a")
    any_project.undo()

    assert any_project.files() == {"a": "second"}


def test_a_hook_that_runs_out_of_time_saves_the_named_files(claude, any_project, monkeypatch):
    any_project.write({f"{folder}/{n}": "old" for folder in "amz" for n in range(5)})
    read, now, delay = reading.read_steady, time.time, [0]

    def read_slowly(*arguments):
        delay[0] += 1
        return read(*arguments)

    with monkeypatch.context() as slow:
        slow.setattr(reading, "read_steady", read_slowly)
        slow.setattr(time, "time", lambda: now() + delay[0])
        claude.timing = {"wait": 6}
        call = claude.begin_shell("rm z/4 && ./rewrite")
        assert delay[0] < 6
    any_project.write({"z/4": None, "z/3": "rewritten"})
    claude.end(call)

    (snapshot,) = claude.calls()
    assert snapshot["partly_protected"]
    undone = any_project.undo(snapshot["id"])
    assert (any_project.files()["z/4"], any_project.files()["z/3"]) == ("old", "rewritten")
    assert any("partly protected" in warning for warning in undone["warnings"])


# The disk fills.


def test_a_store_inside_the_workspace_does_not_record_itself(tmp_path):
    with Project(tmp_path / "shop", home=tmp_path / "shop/.tm") as shop:
        claude = Claude(shop)
        claude.prompt("go")
        claude.shell("touch a .tm/stray")
        claude.stop()

        assert [changed(each) for each in claude.timeline()[1:]] == [["a"]]


def test_an_agent_in_the_home_directory_causes_no_scan_of_it(scratch_environment):
    with Project(scratch_environment) as home:
        home.write({"diary.txt": "private", ".zshrc": "old", "code/shop/.git/HEAD": ""})
        claude = Claude(home)
        claude.prompt("go")
        claude.shell("echo new > .zshrc; ./anything; find . -type f -name '*.txt' | xargs touch -c")
        claude.write("code/shop/app.py", "new")
        claude.write(".claude/settings.json", "{}")

        named = [[".zshrc"], [], [".claude/settings.json"]]
        assert [changed(each) for each in claude.calls()] == named
        assert not any(each["deleted_count"] for each in claude.timeline())
        recorded = {one.path for one in home.home.registry.all()}
        assert recorded == {str(home.root), str(home.root / "code/shop")}
        home.undo(claude.calls()[0]["id"])
        assert (home.root / ".zshrc").read_text() == "old"


def test_an_older_gitignore_does_not_flood_the_history(claude, any_project):
    earlier = any_project.snapshot({".gitignore": ""})
    claude.shell(
        "echo node_modules > .gitignore; mkdir node_modules; cd node*; seq 50 | xargs touch"
    )

    any_project.restore(earlier, paths=[".gitignore"])
    claude.shell("touch node_modules/more")

    assert max(each["change_count"] for each in claude.timeline()) < 5


# Others' work is reverted.


def test_undoing_one_session_keeps_the_others_work(claude, any_project):
    any_project.write({"x": "old", "y": "old"})
    claude.prompt("first")
    claude.write("x", "A's")
    Codex(any_project, "two").write("y", "B's")
    claude.prompt("second")
    claude.shell("mkdir new && echo A > new/z")

    any_project.undo(scope="session", session="one")

    assert sorted(picture(any_project.root)) == ["x", "y"]
    assert any_project.files() == {"x": "old", "y": "B's"}


@pytest.mark.parametrize("command", ["pytest -q", "cd web && npm test 2>&1 | tail -20"])
def test_a_file_saved_during_a_test_run_stays_when_the_turn_is_undone(claude, any_project, command):
    any_project.write({"app.py": "old", "web/page.ts": "old"})
    claude.prompt("fix it")
    claude.write("app.py", "agent's")
    with claude.running(command):
        any_project.write({"web/page.ts": "the person's"})

    any_project.undo(scope="turn")

    assert any_project.files() == {"app.py": "old", "web/page.ts": "the person's"}


@needs_git
def test_a_restore_across_a_switch_and_a_pull_is_stopped(claude, any_project, tmp_path):
    assert not bash(f"mkdir up && cd up && echo 1 > a && {COMMIT}", tmp_path).returncode
    person(any_project, f"git clone -q {tmp_path}/up .")
    claude.prompt("go")
    claude.write("mine", "agent's")
    earlier = claude.calls()[0]["id"]
    assert not bash("echo 2 > a && git commit -qam more", tmp_path / "up").returncode
    claude.shell("git switch -qc feature && git pull -q origin main")

    with pytest.raises(NeedsForce) as refusal:
        any_project.restore(earlier)

    assert "pull on feature" in refusal.value.message
    assert "--force" in worded(refusal.value.hint)
    any_project.undo(earlier, scope="turn")
    assert any_project.files() == {"a": "2\n"}


@needs_git
@pytest.mark.parametrize("worked_in", [True, False])
def test_a_worktree_removed_by_force_is_listed_and_restorable(claude, any_project, worked_in):
    any_project.write({"app.py": "committed"})
    person(any_project, f"{COMMIT} && git worktree add -q trees/one")
    claude.prompt("go")
    if worked_in:
        claude.write("trees/one/draft.py", "uncommitted")
    else:
        any_project.write({"trees/one/draft.py": "uncommitted"})
    claude.shell("git worktree remove --force trees/one")

    tree = any_project.root / "trees/one"
    listed = status.workspaces(any_project.ctx)["workspaces"]
    assert [each["exists"] for each in listed if each["path"] == str(tree)] == [False]
    there = any_project.ctx.of(tree)
    plans.apply(there, plans.undo(there, by_person=True)["id"])
    assert (tree / "draft.py").read_text() == "uncommitted"


@needs_git
@pytest.mark.parametrize("making", ["git worktree add -q ~/other", "git clone -q . ~/other"])
def test_a_checkout_that_a_call_makes_and_writes_in_is_not_taken_for_the_homes(
    claude, any_project, making
):
    any_project.write({"app.py": "committed", "lib.py": "committed"})
    person(any_project, COMMIT)
    home = any_project.home.user_home

    claude.shell(f"{making} && cd ~/other && echo one > app.py")
    claude.shell("echo note > ~/note; echo two > ~/other/app.py")

    in_home = listing.list_snapshots(any_project.ctx.of(home))["snapshots"]
    made = [each for one in in_home for each in one["changes"] if each["change"] == "added"]
    assert [each["path"] for each in made] == ["note"]
    assert [one["command"][:9] for one in in_home if one["cause"] == "call"] == ["echo note"]
    there = any_project.ctx.of(home / "other")
    plans.apply(there, plans.undo(there, by_person=True)["id"])
    assert (home / "other/app.py").read_text() == "one\n"


@needs_git
def test_an_undo_of_work_that_is_on_another_branch_says_so(claude, any_project):
    any_project.write({"app.py": "old"})
    person(any_project, f"{COMMIT} && git branch -m trunk")
    claude.prompt("work")
    claude.write("app.py", "new")
    claude.shell("git switch -qc feature && git commit -qam new")
    claude.prompt("go back")
    claude.shell("git switch -q trunk")

    with pytest.raises(BadInput, match='"go back", changed nothing'):
        any_project.undo(scope="turn")
    with pytest.raises(NeedsForce, match="That is on feature"):
        any_project.undo(claude.calls()[0]["id"], scope="turn")


@needs_git
def test_a_switch_that_threw_work_away_is_taken_back(claude, any_project):
    any_project.write({"app.py": "old"})
    person(any_project, f"{COMMIT} && git branch other && git commit -qm next --allow-empty")
    claude.write("app.py", "work")
    claude.shell("git checkout -qf other")

    any_project.undo()

    assert (any_project.root / ".git/HEAD").read_text() == "ref: refs/heads/main\n"
    assert any_project.files() == {"app.py": "work"}


@needs_git
def test_an_id_from_another_worktree_is_refused_with_its_workspace(claude, any_project):
    any_project.write({"app.py": "committed"})
    person(any_project, f"{COMMIT} && git worktree add -q tree")
    claude.cwd = any_project.root / "tree"
    claude.shell("sh -c 'echo new > $0' app.py")
    theirs = listing.list_snapshots(any_project.ctx.of(claude.cwd))["snapshots"][0]

    assert (theirs["cause"], changed(theirs)) == ("call", ["app.py"])
    with pytest.raises(BadInput) as refusal:
        any_project.undo(theirs["id"])
    assert str(claude.cwd) in refusal.value.message + worded(refusal.value.hint)


# The repository is damaged.


@needs_git
def test_no_byte_under_dot_git_changes(claude, any_project, monkeypatch):
    any_project.write({"a": "base\n", "b": "base\n"})
    person(any_project, f"{COMMIT} && git switch -qc side && echo side > a && git commit -qam s")
    person(any_project, "git switch -q main && echo main > a && git commit -qam m")
    person(any_project, "git rebase side; echo staged > b && git add b && echo more >> b")
    monkeypatch.setenv("GIT_DIR", str(any_project.root / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(any_project.root / ".git/index"))
    before = picture(any_project.root)
    claude.prompt("go")
    claude.shell("rm a b")

    any_project.undo()

    assert picture(any_project.root) == before


# Bytes and names change.


def test_bytes_and_names_come_back_as_they_were(claude, any_project):
    any_project.write(
        {
            ".git/config": "[core]\nautocrlf = true\n",
            ".gitattributes": "* text=auto eol=lf\n*.bin filter=lfs\n",
            "odd/crlf.txt": b"a\r\nb\r\n",
            "odd/model.bin": b"\0\1\2",
            "odd/wide.txt": "text".encode("utf-16"),
            "odd/報告.md": "no final newline",
            "odd/ leading": "",
            "odd/two\nlines": "",
        }
    )
    names = ["odd/two\\nlines", "odd/報告.md"]
    if sys.platform == "linux":  # Elsewhere a name must be UTF-8.
        any_project.write({os.fsdecode(b"odd/caf\xe9"): ""})
        names.append("odd/caf\\xe9")
    before = picture(any_project.root)
    claude.shell("rm odd/*")

    shown = any_project.tm("show", claude.calls()[0]["id"]).stdout
    any_project.undo()

    assert picture(any_project.root) == before
    assert all(name in shown for name in names)


@pytest.mark.parametrize("swap", ["rm src/a && ln -s {}/a src/a", "rm -r src && ln -s {} src"])
def test_a_link_that_took_a_paths_place_is_replaced_and_not_followed(
    claude, any_project, tmp_path, swap
):
    target = Path(tmp_path / "target")
    target.mkdir()
    (target / "a").write_text("precious")
    any_project.write({"src/a": "ours"})
    before = picture(any_project.root)
    claude.shell(swap.format(target))

    any_project.undo()

    assert picture(any_project.root) == before
    assert (target / "a").read_text() == "precious"


# The agent is confused.


@pytest.mark.parametrize("next_event", ["prompt", "read", "edit"])
def test_the_models_next_call_or_prompt_tells_it_what_a_person_undid(
    claude, any_project, next_event
):
    any_project.write({"app.py": "old", "gone.py": "old"})
    claude.prompt("go")
    claude.shell("echo new | tee app.py made.py; rm gone.py")
    any_project.undo()

    if next_event == "prompt":
        claude.prompt("next")
    else:
        claude.begin("Read" if next_event == "read" else "Edit", {"file_path": "other.py"})

    (reply,) = claude.replies
    told = reply["hookSpecificOutput"]["additionalContext"]
    assert "app.py (changed), gone.py (back), made.py (removed)" in told
