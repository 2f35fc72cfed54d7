"""`tm commit` after calls that used git themselves, or needed a file or folder out of the way."""

import subprocess

import pytest

from tests.server.loop.daily import NUMBERS, applied, change, commits, said, start

pytestmark = pytest.mark.slow
EDIT = "sh edit.sh"


def run(project, command):
    with project.call(command):
        subprocess.run(command, shell=True, check=True, cwd=project.root, capture_output=True)


@pytest.fixture
def shop(repository):
    """The script edits a file that no command names. The person has work of their own."""
    script = "sed 's/= 20$/= 0/' a.py > new && mv new a.py\n"
    start(repository, {"a.py": NUMBERS, "b.py": "b = 1\n", "edit.sh": script})
    repository.snapshot(change(repository, "a.py", "= 3\n", "= 33\n") | {"mine.txt": "mine\n"})
    repository.prompt("Work")
    return repository


@pytest.mark.parametrize(
    "commands",
    [
        [f"git stash && {EDIT}"],
        ["git stash -u", f"git stash pop && {EDIT}"],
        ["git stash", f"git stash apply && {EDIT}"],
        [f"{EDIT} && git stash -u", "git stash pop"],
        [f"git switch -c other && git stash && {EDIT}"],
    ],
)
def test_an_edit_in_the_same_command_as_a_stash_is_named(shop, commands):
    for command in commands:
        run(shop, command)
    shop.snapshot(change(shop, "a.py", "= 9\n", "= 99\n"))

    warnings = shop.json("commit", "--yes", status=4)["warnings"]

    assert len(warnings) == 1 and warnings[0].endswith("stashed, switched or pulled: a.py.")
    said(shop, "commit", "-qam", "by hand")
    shop.write(change(shop, "a.py", "= 11\n", "= 0\n"))
    assert shop.json("commit", "--yes")["warnings"] == []


def test_an_edit_that_was_stashed_at_once_is_named_when_the_person_pops_it(repository):
    start(repository, {"a.py": NUMBERS})
    repository.prompt("Work")
    run(repository, "echo 'more = 1' >> a.py && git stash")
    repository.tm("commit", "--yes")
    said(repository, "stash", "pop")
    assert "a.py" in repository.json("commit", "--yes", status=4)["warnings"][0]


@pytest.mark.parametrize(
    "commands",
    [
        ["git stash -u", "git stash pop"],
        ["git stash push a.py", "git stash apply"],
        ["git add a.py", "git stash --keep-index -u"],
    ],
)
def test_a_stash_that_only_carries_the_persons_work_is_no_news(shop, commands):
    for command in commands:
        run(shop, command)
    done = shop.json("commit", "--yes")
    assert (done["commits"], done["warnings"]) == ([], [])


def test_a_file_that_a_call_took_out_of_git_leaves_the_commit_and_stays_on_disk(repository):
    start(repository, {".env": "KEY=hunter2hunter2\n", "out.txt": "1\n", "mine.txt": "m\n"})
    said(repository, "rm", "-q", "--cached", "mine.txt")
    repository.snapshot()
    repository.prompt("Keep the key out")
    run(repository, "git rm --cached .env && echo .env > .gitignore")
    repository.prompt("And the output")
    run(repository, "git rm --cached out.txt")
    files = repository.files()

    shown = repository.tm("commit", "--yes").stdout

    assert commits(repository) == [
        ("Keep the key out", ["-KEY=hunter2hunter2", "+.env"]),
        ("And the output", ["-1"]),
    ]
    assert "untracked  out.txt  stays on disk" in shown and "hunter2" not in shown
    assert repository.files() == files
    assert said(repository, "status", "--short") == "D  mine.txt\n?? mine.txt\n?? out.txt\n"
    assert "Nothing to commit" in repository.tm("commit", "--yes").stdout


@pytest.mark.parametrize(("old", "new"), [("a", "a/b"), ("a/b", "a")])
def test_a_file_in_the_place_of_what_the_person_deleted_rests_on_that(repository, old, new):
    start(repository, {old: "old\n", "c": "1\n"})
    before = repository.files()
    repository.prompt("Add it")
    repository.edit({"c": "2\n"})
    repository.snapshot({"a": None})
    repository.edit({new: "new\n"})

    (held,) = repository.json("commit", "--yes", status=4)["held"]

    assert (held["paths"], held["rests_on"]) == ([old], ["an edit by hand"])
    assert commits(repository) == []
    del before[old]
    patch = repository.tm("diff", "--turn").stdout
    assert applied(patch, before, repository.root.parent / "patched") == repository.files()

    repository.tm("commit", "--with-others", "--yes")

    assert commits(repository) == [
        (f"Earlier changes to {old}", ["-old"]),
        ("Add it", ["+new", "-1", "+2"]),
    ]
    assert said(repository, "status", "--short") == ""


def test_a_deletion_by_an_earlier_prompt_goes_first(repository):
    start(repository, {"a": "old\n"})
    repository.prompt("Delete it")
    repository.edit({"a": None})
    repository.prompt("Add it")
    repository.edit({"a/b": "new\n"})
    repository.tm("commit", "--turn", "--yes", status=4)
    repository.tm("commit", "--yes")
    assert commits(repository) == [("Delete it", ["-old"]), ("Add it", ["+new"])]


def test_work_that_a_reset_discarded_is_not_called_undone_and_comes_back_as_advised(repository):
    start(repository, {"a": "old\n"})
    repository.prompt("Work")
    repository.edit({"a": "new\n"})
    said(repository, "reset", "--hard")
    reset = repository.snapshot()

    shown = repository.tm("commit", "--yes").stdout

    assert "no longer in the files" in shown and "undone" not in shown
    assert "`tm list`" in shown and "`tm undo ID`" in shown
    assert "Nothing to commit: that work" in repository.tm("commit", "--turn").stdout
    repository.tm("undo", reset, "--yes")
    repository.tm("commit", "--yes")
    assert commits(repository) == [("Work", ["-old", "+new"])]


def test_lines_that_a_reset_brought_back_are_not_committed_once_they_are_undone(repository):
    kept, dropped = "def a():\n    return 1\n", "\n\ndef main():\n    print(a())\n"
    start(repository, {"a.py": kept + dropped})
    repository.snapshot({"notes": "mine\n"})
    repository.prompt("Drop main")
    repository.edit({"a.py": kept})
    repository.prompt("Mess")
    with repository.call("git add -A && git commit -qm wip"):
        said(repository, "add", "-A")
        said(repository, "commit", "-qm", "wip")
    with repository.call("git reset --hard HEAD~1"):
        said(repository, "reset", "--hard", "HEAD~1")
    repository.tm("undo", "--yes", "--", "a.py")

    repository.tm("commit", "--yes")

    assert [title for title, _ in commits(repository)] == ["Drop main"]
    assert said(repository, "diff") == ""
