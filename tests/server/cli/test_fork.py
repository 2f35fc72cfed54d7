"""`tm fork`, with stock git as the referee."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from agent_time_machine.store.plans.disk import Disk
from tests.project import TM, Project, picture

SECRET = "sk_live_4eC39HqLyjWDarjtT1zdp7dc"


def git(root, *words):
    who = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    done = subprocess.run(["git", *who, *words], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def files(root):
    return {name: seen for name, seen in picture(root).items() if name.split("/")[0] != ".git"}


@pytest.fixture
def shop(project):
    project.write({".gitignore": ".env\n*.db\nnode_modules/\n", "cart.py": "total = 1\n"})
    project.write({"old/gone.py": "x = 1\n", "run.sh": "true\n"})
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "start"]):
        git(project.root, *words)
    project.snapshot({".env": f"KEY={SECRET}\n", "dev.db": "rows", "notes.md": "mine\n"})
    return project


@pytest.fixture
def again(tmp_path):
    return tmp_path / "again"


def test_a_fork_is_a_worktree_with_all_the_files_from_before_the_prompt(shop, again):
    (shop.root / "run.sh").chmod(0o750)
    (shop.root / "empty").mkdir()
    (shop.root / "link").symlink_to("cart.py")
    shop.snapshot({"old": None})
    before, commit = files(shop.root), git(shop.root, "rev-parse", "HEAD")
    shop.snapshot({"node_modules/left-pad/index.js": "pad"})
    shop.prompt("add tax")
    shop.edit({"cart.py": "total = 2\n"})
    with shop.call("git commit -am tax"):
        shop.write({"tax.py": "tax = 2\n", "dev.db": "more rows"})
        git(shop.root, "commit", "-qam", "tax")
    attempt = files(shop.root)

    said = shop.tm("fork", "--turn", str(again), "--yes").stdout

    assert files(again) == before
    assert files(shop.root) == attempt
    assert git(again, "rev-parse", "HEAD") == commit
    assert str(again) in git(shop.root, "worktree", "list")
    assert 'before the work for "add tax"' in said and f"cd {again}" in said
    assert "node_modules" in said.partition("Not saved")[2]
    with Project(again) as fork:
        assert len(fork.json("list")["snapshots"]) == 1
        assert fork.ctx.workspace.objects.find_shared().lists(shop.ctx.workspace.id)
        fork.tm("redo", "--yes", status=1)


@pytest.mark.slow
def test_a_fork_has_the_commit_that_git_has_dropped_since(shop, again):
    shop.write({"cart.py": "total = 2\n"})
    git(shop.root, "commit", "-qam", "lost")
    then, commit = shop.snapshot(), git(shop.root, "rev-parse", "HEAD")
    git(shop.root, "reset", "-q", "--hard", "HEAD^")
    git(shop.root, "reflog", "expire", "--expire=now", "--all")
    git(shop.root, "gc", "-q", "--prune=now")
    assert subprocess.run(["git", "cat-file", "-e", commit], cwd=shop.root).returncode

    shop.tm("fork", then, str(again), "--branch", "found", "--yes")

    assert git(again, "log", "--format=%s") == "lost\nstart"
    assert git(again, "branch", "--show-current") == "found"
    git(again, "fsck", "--strict")


@pytest.mark.slow
def test_the_files_are_the_saved_bytes_whatever_git_converts(shop, again):
    git(shop.root, "config", "core.autocrlf", "true")
    shop.tm("fork", "last", str(again), "--yes")
    assert files(again) == files(shop.root)


@pytest.mark.slow
def test_a_fork_that_was_deleted_can_be_made_again_in_its_place(shop, again):
    shop.tm("fork", "last", str(again), "--yes")
    shutil.rmtree(again)
    shop.snapshot({"cart.py": "total = 5\n"})

    made = shop.json("fork", "last", str(again), "--yes")

    assert files(again) == files(shop.root)
    with Project(again) as fork:
        assert fork.snapshot() == made["snapshot"]


def test_without_a_repository_it_is_a_plain_folder_that_knows_the_credentials(project, again):
    project.snapshot({".env": f"KEY={SECRET}\n", "a.txt": "a\n"})
    project.snapshot({".env": None, "backup": f"KEY={SECRET}\n"})

    assert project.json("fork", "last", str(again), "--yes")["commit"] is None

    assert files(again) == files(project.root)
    with Project(again) as fork:
        assert SECRET not in fork.tm("show", "last", "backup", status=None).stdout
        assert fork.ctx.workspace.trees.at(
            fork.ctx.workspace.snapshots.latest().after, b"backup"
        ).mark


def test_what_is_private_for_having_been_ignored_stays_so(project, again):
    project.snapshot({".gitignore": "notes.txt\n", "notes.txt": "my pin is 4711\n"})
    project.snapshot({".gitignore": ""})
    project.tm("fork", "last", str(again), "--yes")

    with Project(again) as fork:
        fork.snapshot()
        call = fork.edit({"notes.txt": "my pin is 4711\nmore\n"})
        assert "4711" not in fork.tm("show", call, "-p").stdout


@pytest.mark.slow
def test_hooks_for_the_project_alone_are_set_up_in_the_fork(shop, again):
    before = shop.snapshot()
    shop.tm("setup", "claude-code", "--project", "--yes")

    assert shop.json("fork", before, str(again), "--yes")["hooks"] == ["claude-code"]

    assert "tm-hook.py" in (again / ".claude/settings.json").read_text()


def test_claude_code_resumes_at_the_message_before_the_prompt(project, again):
    project.snapshot({"a.txt": "a\n"})
    calls = []
    for text in ("one", "two"):
        project.prompt(text)
        calls.append(project.edit({"a.txt": text}))
    turns = [project.ctx.workspace.snapshots.get(id).call.turn for id in calls]
    rows = [(turns[0], None), (turns[0], "u1"), (turns[1], "u2"), (turns[1], "u3")]
    transcript = Path.home() / ".claude/projects/shop/s1.jsonl"
    transcript.parent.mkdir(parents=True)
    lines = [json.dumps({"promptId": turn, "parentUuid": parent}) for turn, parent in rows]
    transcript.write_text("\n".join([*lines, '{"promptId": "cut sho']))

    def command(point):
        return project.json("fork", point, str(again), "--dry-run")["resume_command"]

    assert command(calls[0] + "^") == "claude"
    for point in (calls[0], calls[1] + "^"):
        assert "--resume s1 --fork-session --resume-session-at u2" in command(point)
    assert command(calls[1]) == "claude --resume s1 --fork-session"
    assert not again.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["last", "../full"], "is not empty"),
        (["last", "../full/a"], "cannot be used"),
        (["last", ".git/x"], "belongs to version control"),
        (["nothing", "../again"], "There is no snapshot"),
        (["last", ""], "A path is empty"),
        (["../again"], "Name an ID and a folder"),
        (["--turn", "../again"], "No agent's prompt"),
        (["last", "../again", "--branch", "taken"], "exists already"),
        (["last", "../again", "--branch", "a..b"], "cannot be a branch's name"),
        (["last", "../again", "--branch", "taken/below"], "Git could not make"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(shop, words, cause):
    git(shop.root, "branch", "taken")
    shop.write({"../full/a": "a"})
    shop.snapshot()
    before = picture(shop.root.parent)

    assert cause in shop.tm("fork", *words, "--yes", status=None).stderr

    assert picture(shop.root.parent) == before


@pytest.mark.parametrize("failure", ["hook", "disk"])
def test_a_fork_that_fails_half_way_leaves_nothing(shop, again, failure, monkeypatch):
    if failure == "hook":
        shop.write({".git/hooks/post-checkout": "#!/bin/sh\necho no room; exit 1\n"})
        (shop.root / ".git/hooks/post-checkout").chmod(0o755)
        again.mkdir()
    else:

        def full(*_):
            raise OSError(28, "no room")

        monkeypatch.setattr(Disk, "_put_in_place", full)
    before = picture(shop.root.parent)

    done = shop.tm("fork", "last", str(again), "--branch", "try", "--yes", status=None)

    assert done.returncode and "no room" in done.stderr
    assert picture(shop.root.parent) == before
    assert os.listdir(shop.home.registry.folder) == [shop.ctx.workspace.id]
    assert "No problems" in shop.tm("doctor").stdout


@pytest.mark.slow
def test_what_a_checkout_hook_changes_is_put_right(shop, again):
    hook = "#!/bin/sh\necho 'total = 9' > cart.py; echo x > old/made.py\n"
    shop.write({".git/hooks/post-checkout": hook})
    (shop.root / ".git/hooks/post-checkout").chmod(0o755)
    shop.tm("fork", "last", str(again), "--yes")
    assert files(again) == files(shop.root)


@pytest.mark.slow
def test_a_sparse_checkout_and_a_file_deleted_deep_down_make_no_difference(shop, again):
    shop.write({"a/b/kept.py": "1\n", "a/b/gone.py": "2\n", "z/last.py": "3\n"})
    for words in (["add", "a", "z"], ["commit", "-qm", "more"]):
        git(shop.root, *words)
    then, before = shop.snapshot({"a/b/gone.py": None}), files(shop.root)
    git(shop.root, "sparse-checkout", "set", "a")

    shop.tm("fork", then, str(again), "--yes")

    assert files(again) == before


def killed(shop, again, when):
    """The fork and its git are killed outright, by a filter of `run.sh` or by the hook after it."""
    script = shop.root / ".git" / ("hooks/post-checkout" if when == "after" else "filter")
    script.write_text("#!/bin/sh\nkill -9 0\n")
    script.chmod(0o755)
    if when == "during":
        shop.write({".git/info/attributes": "run.sh filter=kills\n"})
        git(shop.root, "config", "filter.kills.smudge", str(script))
    words = ["fork", "last", str(again), "--branch", "try", "--yes"]
    done = subprocess.run([*TM, *words], cwd=shop.root, start_new_session=True)
    assert done.returncode == -signal.SIGKILL and (again / "cart.py").exists()
    script.write_text("#!/bin/sh\ncat\n")
    return words


@pytest.mark.slow
@pytest.mark.parametrize("when", ["during", "after"])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_fork_that_was_killed_is_made_by_the_same_command(shop, again, when, is_deleted):
    git(shop.root, "config", "core.autocrlf", "true")
    shop.snapshot({"cart.py": "total = 3\n"})
    words = killed(shop, again, when)
    if is_deleted:
        shutil.rmtree(again)

    assert "was cut short" in shop.tm(*words).stdout

    assert files(again) == files(shop.root)
    assert git(again, "branch", "--show-current") == "try"
    assert git(shop.root, "worktree", "list", "--porcelain").count("worktree ") == 2
    assert "is not empty" in shop.tm(*words, status=1).stderr


@pytest.mark.slow
@pytest.mark.parametrize("work", ["old/mine.txt", "cart.py", "commits"])
def test_a_killed_fork_that_the_person_has_worked_in_is_left_alone(shop, again, work):
    words = killed(shop, again, "after")
    if work == "commits":
        git(again, "commit", "--allow-empty", "-qm", "mine")
    else:
        (again / work).write_text("total")
    before = files(again), git(shop.root, "for-each-ref")

    said = shop.tm(*words, status=1).stderr

    assert work in said and "delete the folder" in said
    assert (files(again), git(shop.root, "for-each-ref")) == before


@pytest.mark.slow
def test_a_copy_that_took_a_killed_forks_place_is_not_taken_for_it(shop, again):
    words = killed(shop, again, "after")
    shutil.copytree(again.rename(again.with_name("aside")), again)
    assert "is not empty" in shop.tm(*words, status=1).stderr
