"""Work that git, a person or a later prompt has moved about before it is read or committed."""

import pytest

from tests.project import Project
from tests.server.loop.daily import CODEX, NUMBERS, change, commits, said, signed, start
from tests.server.loop.test_commit_refusals import hook

pytestmark = pytest.mark.slow

KEY = "sk-ant-api03-" + "aB3x" * 20


@pytest.fixture
def shop(repository):
    start(repository, {"a.py": NUMBERS})
    return repository


def sets(project, number, value, *, old=None):
    return change(project, "a.py", f"_{number} = {old or number}\n", f"_{number} = {value}\n")


def lines(number, value, *, old=None):
    return [f"-line_{number} = {old or number}", f"+line_{number} = {value}"]


def runs(project, command):
    with project.call(command):
        said(project, *command.split()[1:])


@pytest.mark.parametrize("back", ["pop", "apply"])
@pytest.mark.parametrize("prompts", [1, 2])
def test_the_persons_lines_that_an_agent_stashed_stay_theirs(shop, back, prompts):
    shop.snapshot(sets(shop, 3, "mine"))
    shop.prompt("First")
    shop.edit(sets(shop, 13, "first"))
    runs(shop, "git stash")
    if prompts == 2:
        shop.prompt("Second")
    runs(shop, f"git stash {back}")
    shop.edit(sets(shop, 23, "last"))
    first, last = lines(13, "first"), lines(23, "last")
    wanted = [("First", first + last)] if prompts == 1 else [("First", first), ("Second", last)]

    assert signed(shop.tm("diff").stdout) == wanted[-1][1]
    shop.tm("commit", "--yes")
    assert commits(shop) == wanted
    assert signed(said(shop, "diff")) == lines(3, "mine")


def test_a_replay_does_not_bring_what_a_stash_held(shop, tmp_path):
    shop.tm("fork", shop.snapshot(label="now"), str(tmp_path / "fork"), "--yes")
    with Project(tmp_path / "fork") as fork:
        fork.snapshot(sets(fork, 3, "mine"))
        said(fork, "stash")
        fork.snapshot()
        runs(fork, "git stash pop")
        id = fork.edit(sets(fork, 23, "last"))

        shop.tm("replay", id, "--turn", "--yes")

    assert signed(said(shop, "diff")) == lines(23, "last")


def test_a_file_that_an_agent_set_aside_and_put_back_is_not_its_work(shop):
    shop.snapshot(sets(shop, 3, "mine"))
    copy = shop.files()
    runs(shop, "git checkout a.py")
    shop.edit({"b.py": "y = 1\n"})
    runs(shop, "git add b.py")
    with shop.call("cp /tmp/copy a.py"):
        shop.write(copy)

    shop.tm("commit", "--yes")

    assert commits(shop) == [("Work by claude-code", ["+y = 1"])]


@pytest.mark.parametrize("by", ["person", "agent", "redo"])
def test_a_line_that_was_committed_and_taken_out_is_whose_who_brings_it_back(shop, by):
    shop.prompt("On")
    id = shop.edit(sets(shop, 3, "True"))
    shop.tm("commit", "--yes")
    shop.undo(id) if by == "redo" else shop.snapshot({"a.py": NUMBERS})
    said(shop, "commit", "-qam", "Off")
    shop.prompt("On again")
    if by == "redo":
        shop.redo()
    else:
        (shop.edit if by == "agent" else shop.snapshot)(sets(shop, 3, "True"))

    shop.tm("commit", "--yes")

    titles = {"person": [], "agent": ["On again"], "redo": ["On"]}[by]
    assert commits(shop)[2:] == [(title, lines(3, "True")) for title in titles]


@pytest.mark.parametrize("by", ["person", "agent"])
def test_a_key_that_was_taken_out_again_is_in_no_commit(shop, by):
    shop.prompt("Call the API")
    shop.edit({"api.py": f"import os\nKEY = '{KEY}'\nprint(KEY)\n", **sets(shop, 3, "api")})
    shop.prompt("No keys in code")
    (shop.edit if by == "agent" else shop.snapshot)(change(shop, "api.py", KEY, ""))

    assert "api.py" in shop.tm("commit", "--yes", "--with-others", status=4).stdout

    assert commits(shop) == [("Call the API", lines(3, "api"))]
    said(shop, "add", "-A")
    said(shop, "commit", "-qm", "The rest")
    assert "Nothing to commit" in shop.tm("commit", "--yes").stdout


@pytest.mark.parametrize("mark", ["--skip-worktree", "--assume-unchanged"])
def test_a_file_that_git_is_told_to_overlook_stays_out_and_keeps_its_mark(shop, mark):
    said(shop, "update-index", mark, "a.py")
    marked = said(shop, "ls-files", "-v", "a.py")
    shop.edit({"b.py": "y = 1\n", **sets(shop, 3, "local")})

    shop.tm("commit", "--yes")

    assert commits(shop) == [("Work by claude-code", ["+y = 1"])]
    assert said(shop, "ls-files", "-v", "a.py") == marked


@pytest.mark.parametrize("killed_at", ["First", "Second"])
def test_the_next_run_mends_the_index_after_a_kill(shop, killed_at):
    shop.write(sets(shop, 3, "staged"))
    said(shop, "add", "-A")
    shop.snapshot(sets(shop, 8, "mine"))
    shop.prompt("First")
    shop.edit({"b.py": "y = 1\n", **sets(shop, 13, "first")})
    shop.prompt("Second")
    shop.edit(sets(shop, 23, "last"))
    # The hook's parent is git, whose parent is the command under test.
    kill = "kill -9 $(awk '/^PPid/ {print $2}' /proc/$PPID/status 2>/dev/null || ps -o ppid= $PPID)"
    hook(shop, "post-commit", f"if git log -1 --format=%s | grep -q {killed_at}; then {kill}; fi")
    shop.tm("commit", "--yes", status=-9, process=True)
    shop.write({".git/hooks/post-commit": None})

    assert "was killed" in shop.tm("commit", "--yes").stdout

    assert [title for title, _ in commits(shop)] == ["First", "Second"]
    assert signed(said(shop, "diff", "--cached")) == lines(3, "staged")
    assert signed(said(shop, "diff")) == lines(8, "mine")
    assert not [*(shop.root / ".git").glob("tm[-_]*")]


def test_a_prompt_shows_the_commit_that_was_made_of_it_until_that_is_undone(shop):
    shop.prompt("First")
    shop.edit(sets(shop, 13, "first"))

    made = shop.json("commit", "--yes")

    told = f"committed {made['commits'][0]['id'][:7]}"
    assert told in shop.tm().stdout.partition('"First"')[2]
    assert told in shop.tm("sessions").stdout
    shop.tm("undo", *made["snapshots"], "--git", "--yes")
    assert told not in shop.tm().stdout.partition('"First"')[2] + shop.tm("sessions").stdout


def test_a_long_prompt_is_whole_and_leaves_room_for_others(shop):
    shop.prompt("Earlier", **CODEX)
    shop.edit({"b.py": "y = 1\n", "c.py": "z = 1\n"}, **CODEX)
    shop.prompt("Long")
    shop.edit({"c.py": None})
    shop.edit({"d.py": "w = 1\n"}, subagent="helper")
    runs(shop, "git commit -q --allow-empty -m Early")
    with shop.call("pytest -q", exit_status=1, output="1 failed"):
        pass
    for number in range(60):
        shop.edit({"a.py": f"x = {number}\n"})

    shown = shop.tm().stdout

    for words in ("1 file deleted", "general-purpose", "committed", "failed", "and 55 more calls"):
        assert words in shown.partition('"Earlier"')[0]
    assert '"Earlier"' in shown and "There is more" not in shown
    assert '"Earlier"' not in shop.tm("list", "--limit", "50").stdout


def test_an_edit_in_the_same_command_as_a_switch_is_named(shop):
    said(shop, "switch", "-qc", "other")
    start(shop, {"b.py": "y = 1\n"})
    runs(shop, "git switch main")
    shop.tm("commit", "--yes")
    with shop.call("git switch other && sed -i s/3/4/ a.py"):
        said(shop, "switch", "other")
        shop.write(sets(shop, 3, "4"))

    assert "pulled: a.py." in shop.tm("commit", "--yes", status=4).stdout


def test_a_branch_is_made_from_a_split_index(shop):
    said(shop, "update-index", "--split-index")
    shop.edit(sets(shop, 3, "new"))

    shop.tm("commit", "--yes", "--branch", "new")

    assert commits(shop, "new") == [("Work by claude-code", lines(3, "new"))]


def test_an_edit_in_the_same_command_as_a_stash_is_named(shop):
    shop.snapshot(sets(shop, 3, "mine"))
    runs(shop, "git stash")
    with shop.call("git stash pop && sed -i s/13/14/ a.py", named=["a.py"]):
        said(shop, "stash", "pop")
        shop.write(sets(shop, 13, "14"))

    assert "pulled: a.py." in shop.tm("commit", "--yes", status=4).stdout
    assert commits(shop) == []
