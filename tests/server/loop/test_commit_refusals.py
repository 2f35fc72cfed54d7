"""`tm commit` in awkward repositories, and with hooks."""

import json

import pytest

from tests.project import Project, picture
from tests.server.loop.daily import NUMBERS, change, commits, said, start
from tests.store.stock_git import git, run_git

pytestmark = pytest.mark.slow


@pytest.fixture
def two_prompts(repository):
    start(repository, {"a.py": NUMBERS, "staged.py": "x = 1\n"})
    repository.write({"staged.py": "x = 2\n"})
    said(repository, "add", "-A")
    for title, line in (("First", "= 3\n"), ("Second", "= 9\n")):
        repository.prompt(title)
        repository.edit(change(repository, "a.py", line, "= None\n"))
    return repository


def hook(project, name, script):
    project.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (project.root / ".git/hooks" / name).chmod(0o755)


def state(project):
    """All but objects that nothing refers to, and git's copy of the last message."""
    seen = picture(project.root).items()
    return {n: s for n, s in seen if not n.startswith((".git/objects", ".git/COMMIT_EDITMSG"))}


@pytest.mark.parametrize("branch", [(), ("--branch", "new")])
def test_a_hook_that_fails_half_way_leaves_everything_as_it_was(two_prompts, branch):
    hook(two_prompts, "commit-msg", 'if grep -q Second "$1"; then echo no seconds >&2; exit 1; fi')
    before = state(two_prompts)

    error = two_prompts.json("commit", "--yes", *branch, status=1)["error"]

    assert '"Second"' in error["message"] and "no seconds" in error["message"]
    assert state(two_prompts) == before


def test_hooks_see_the_branch_and_only_what_is_committed(two_prompts, tmp_path):
    script = f"(git branch --show-current; git diff --cached --numstat) >> {tmp_path}/seen"
    hook(two_prompts, "pre-commit", script)

    two_prompts.tm("commit", "--yes", "--branch", "new")

    assert (tmp_path / "seen").read_text() == "new\n1\t1\ta.py\n" * 2


def test_a_hook_cannot_slip_other_work_into_a_commit(two_prompts):
    hook(two_prompts, "pre-commit", "git add a.py")
    before = state(two_prompts)

    assert "A hook staged a.py" in two_prompts.tm("commit", "--yes", status=1).stderr
    assert state(two_prompts) == before


@pytest.mark.parametrize(
    ("words", "status", "told"),
    [
        (["--yes", "--branch", "main"], 1, "The branch main exists already"),
        (["--yes", "--branch", "main/x"], 1, "The branch main exists already"),
        (["--yes", "--branch", "a..b"], 1, "cannot be a branch's name"),
        (["--yes", "-m", "One"], 1, "2 prompts to commit, and one message"),
        (["--yes", "-m", " "], 2, "The message is empty"),
        (["--yes", "--session", "zz"], 1, "No session"),
        (["--dry-run"], 0, "2 commits on main"),
        ([], 3, "add --yes"),
    ],
)
def test_nothing_is_written(two_prompts, words, status, told):
    before = state(two_prompts)

    done = two_prompts.tm("commit", *words, status=status)

    assert told in done.stdout + done.stderr
    assert state(two_prompts) == before


def test_a_merge_in_progress_comes_first(repository):
    start(repository, {"a.py": "x = 1\n"})
    for words in (["switch", "-qc", "other"], ["switch", "-q", "main"]):
        said(repository, *words)
        repository.write({"a.py": words[-1]})
        said(repository, "commit", "-qam", words[-1])
    run_git(repository.root, "merge", "other")
    repository.edit({"b.py": "y = 1\n"})

    assert "git merge --abort" in repository.tm("commit", "--yes", status=1).stderr


def test_without_a_repository(project):
    project.edit({"a.py": "x = 1\n"})

    assert "git init" in project.tm("commit", "--yes", status=1).stderr
    assert [*picture(project.root)] == ["a.py"]


def test_the_first_commit_of_a_branch(repository):
    repository.snapshot({"mine.txt": "mine\n"})
    repository.edit({"a.py": "x = 1\n"})
    hook(repository, "pre-commit", "exit 1")
    repository.tm("commit", "--yes", status=1)
    repository.write({".git/hooks/pre-commit": None})

    repository.tm("commit", "--yes")

    assert said(repository, "ls-tree", "--name-only", "HEAD") == "a.py\n"
    assert said(repository, "status", "--short") == "?? mine.txt\n"


def test_a_workspace_below_the_repositorys_top(repository):
    repository.write({"app/a.py": "x = 1\n", "other.py": "y = 1\n"})
    said(repository, "add", "-A")
    said(repository, "commit", "-qm", "start")
    with Project(repository.root / "app") as inner:
        inner.snapshot()
        inner.edit({"a.py": "x = 2\n"})
        repository.write({"other.py": "y = 2\n"})

        inner.tm("-C", str(inner.root), "commit", "--yes")

    assert commits(repository) == [("Work by claude-code", ["-x = 1", "+x = 2"])]
    assert said(repository, "status", "--short") == " M other.py\n"


def test_work_in_a_submodule_is_committed_from_there(repository, tmp_path):
    git(tmp_path, "init", "-q", "lib")
    git(tmp_path / "lib", "commit", "-q", "--allow-empty", "-m", "start")
    said(repository, "-c", "protocol.file.allow=always", "submodule", "add", str(tmp_path / "lib"))
    start(repository, {"a.py": "x = 1\n"})
    inner = repository.root / "lib"
    git(inner, "config", "user.name", "The Person")
    git(inner, "config", "user.email", "person@example.invalid")
    repository.edit({"a.py": "x = 2\n", "lib/b.py": "y = 1\n"})

    assert "lib is a repository of its own" in repository.tm("commit", "--yes", status=4).stdout
    repository.tm("commit", "--yes", cwd=inner)

    assert commits(repository) == [("Work by claude-code", ["-x = 1", "+x = 2"])]
    assert git(inner, "ls-tree", "--name-only", "HEAD") == b"b.py\n"


def test_a_hook_that_formats_the_prompts_own_file_has_its_way(repository):
    start(repository, {"a.py": "x = 1\n"})
    repository.edit({"a.py": "x=2\n"})
    hook(repository, "pre-commit", "echo 'x = 2' > a.py; git add a.py")

    assert "perhaps by a hook: a.py" in repository.tm("commit", "--yes").stderr
    assert commits(repository) == [("Work by claude-code", ["-x = 1", "+x = 2"])]
    assert said(repository, "status", "--short") == ""


def test_with_the_recorder_and_a_slow_hook_the_printed_undo_takes_all_back(live_project):
    shop = live_project
    said(shop, "init", "-q")
    said(shop, "config", "user.name", "The Person")
    said(shop, "config", "user.email", "person@example.invalid")
    start(shop, {"a.py": "x = 1\n"})
    for name in ("b.py", "c.py"):
        event = {"session_id": "s", "cwd": str(shop.root), "prompt": name, "tool_use_id": name}
        event |= {"tool_name": "Write", "tool_input": {"file_path": str(shop.root / name)}}
        for kind in ("UserPromptSubmit", "PreToolUse", "PostToolUse"):
            shop.write({name: name} if kind == "PostToolUse" else {})
            shop.tm("hook", "claude-code", input=json.dumps(event | {"hook_event_name": kind}))
    hook(shop, "pre-commit", "sleep 3")
    before = said(shop, "status", "--short")

    recorded = shop.json("commit", "--yes")["snapshots"]

    assert [title for title, _ in commits(shop)] == ["b.py", "c.py"]
    shop.tm("undo", *recorded, "--git", "--yes")
    assert commits(shop) == []
    assert said(shop, "status", "--short") == before
