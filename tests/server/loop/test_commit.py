"""`tm commit`: what goes into each commit, and what stays as it was."""

import os

import pytest

from tests.project import TM
from tests.server.cli.keyboard import Terminal
from tests.server.loop.daily import CODEX, NUMBERS, change, commits, said, signed, start

THREE = ["-line_3 = 3", "+line_3 = 33"]
NINE = ["-line_9 = 9", "+line_9 = 99"]
BY_HAND = ["-line_4 = 4", "+line_4 = 44"]


@pytest.fixture
def shared(repository):
    """Two agents and the person have each changed a line of one file."""
    start(repository, {"a.py": NUMBERS})
    repository.prompt("Change three")
    repository.prompt("Change nine", **CODEX)
    repository.edit(change(repository, "a.py", "= 3\n", "= 33\n"))
    repository.write(change(repository, "a.py", "= 4\n", "= 44\n"))
    repository.edit(change(repository, "a.py", "= 9\n", "= 99\n"), **CODEX)
    return repository


def test_each_prompt_is_a_commit_and_the_persons_line_stays_out(shared):
    files = shared.files()

    result = shared.json("commit", "--yes")

    assert commits(shared) == [("Change three", THREE), ("Change nine", NINE)]
    assert result["commits"][1]["id"] == said(shared, "rev-parse", "HEAD").strip()
    assert said(shared, "log", "-1", "--format=%an") == "The Person\n"
    assert shared.files() == files
    assert said(shared, "status", "--short") == " M a.py\n"
    assert signed(said(shared, "diff")) == BY_HAND
    assert "Nothing to commit" in shared.tm("commit", "--yes").stdout


@pytest.mark.slow
def test_a_pipe_gets_every_file_of_a_long_commit(repository):
    start(repository, {"a.py": NUMBERS})
    repository.prompt("Add the pages")
    pages = {f"page{number}.md": f"{number}\n" for number in range(20)}
    repository.edit(pages)

    shown = repository.tm("commit", "--dry-run").stdout

    assert all(name in shown for name in pages)


@pytest.mark.slow
def test_the_commits_are_on_the_timeline_and_can_be_undone(shared):
    files = shared.files()
    recorded = shared.json("commit", "--yes")["snapshots"]
    assert "2 commits" in shared.tm("list").stdout

    shared.tm("undo", *recorded, "--git", "--yes")

    assert commits(shared) == []
    assert shared.files() == files
    assert said(shared, "status", "--short") == " M a.py\n"
    assert len(shared.json("commit", "--dry-run")["commits"]) == 2


def test_what_the_person_staged_stays_staged(repository):
    start(repository, {"a.py": NUMBERS, "b.py": "b = 1\n"})
    repository.write(change(repository, "a.py", "= 4\n", "= 44\n") | {"b.py": "b = 2\n"})
    said(repository, "add", "-A")
    repository.edit(change(repository, "a.py", "= 3\n", "= 33\n"))

    repository.tm("commit", "--yes", "-m", "My words")

    assert commits(repository) == [("My words", THREE)]
    assert signed(said(repository, "diff", "--cached")) == [*BY_HAND, "-b = 1", "+b = 2"]
    assert said(repository, "diff") == ""


@pytest.mark.slow
def test_what_the_agent_staged_on_its_way_leaves_nothing_behind(repository):
    start(repository, {"a.py": NUMBERS, "b.py": "b = 1\n"})
    repository.edit(change(repository, "a.py", "= 3\n", "= 0\n") | {"new.py": "x = 1\n"})
    with repository.call("git add -A && git mv b.py c.py"):
        said(repository, "add", "-A")
        said(repository, "mv", "b.py", "c.py")
    repository.edit(change(repository, "a.py", "_3 = 0", "_3 = 33") | {"new.py": "x = 2\n"})

    repository.tm("commit", "--yes")

    assert commits(repository) == [("Work by claude-code", [*THREE, "+x = 2"])]
    assert said(repository, "status", "--short") == ""


@pytest.mark.slow
def test_a_branch_leaves_head_the_index_and_the_files(shared):
    said(shared, "add", "-A")
    index = (shared.root / ".git/index").read_bytes()

    shared.tm("commit", "--session", "s2", "--branch", "try/nine", "--yes")

    assert commits(shared, "try/nine") == [("Change nine", NINE)]
    assert commits(shared) == []
    assert (shared.root / ".git/index").read_bytes() == index
    assert not [*(shared.root / ".git").glob("tm*")]


@pytest.mark.slow
def test_committed_and_undone_work_is_left_out(shared):
    shared.tm("commit", "--turn", "--yes")
    for number in (5, 6):
        shared.prompt(f"Nine is {number}", **CODEX)
        [line] = [one for one in shared.files()["a.py"].splitlines() if "line_9" in one]
        shared.edit(change(shared, "a.py", line, f"line_9 = {number}"), **CODEX)
        shared.tm("commit", "--session", "s2", "--yes")
    shared.prompt("A mistake")
    shared.undo(shared.edit(change(shared, "a.py", "= 20", "= 0") | {"oops.py": "x = 1\n"}))

    shared.tm("commit", "--yes")

    titles = [title for title, _ in commits(shared)]
    assert titles == ["Change nine", "Nine is 5", "Nine is 6", "Change three"]
    assert signed(said(shared, "diff")) == BY_HAND


@pytest.mark.slow
def test_the_rest_of_a_prompt_follows_a_commit_in_its_midst(shared):
    shared.tm("commit", "--yes")
    shared.edit(change(shared, "a.py", "= 33\n", "= 3\n"))

    shared.tm("commit", "--yes")

    assert commits(shared)[2:] == [("Change three", ["-line_3 = 33", "+line_3 = 3"])]


@pytest.mark.slow
def test_a_file_that_the_next_prompt_renames_or_deletes_is_in_the_first_commit(repository):
    start(repository, {"a.py": "a = 1\n"})
    repository.prompt("Make it")
    repository.edit({"draft.py": NUMBERS})
    repository.prompt("Use a helper")
    repository.edit({"helper.py": "h = 1\n", "a.py": "import helper\n"})
    repository.prompt("Tidy")
    with repository.call("mv draft.py final.py; rm helper.py; chmod +x a.py; ln -s a.py link"):
        os.rename(repository.root / "draft.py", repository.root / "final.py")
        repository.write({"helper.py": None})
        (repository.root / "a.py").chmod(0o755)
        (repository.root / "link").symlink_to("a.py")

    repository.tm("commit", "--yes")

    trees = [said(repository, "ls-tree", "--name-only", f"HEAD~{n}").split() for n in (2, 1, 0)]
    assert trees == [
        ["a.py", "draft.py"],
        ["a.py", "draft.py", "helper.py"],
        ["a.py", "final.py", "link"],
    ]
    assert said(repository, "status", "--short") == ""


@pytest.mark.slow
def test_work_that_rests_on_uncommitted_lines_waits_for_consent(shared):
    shared.prompt("Change four")
    shared.edit(change(shared, "a.py", "= 44\n", "= 45\n"))
    shared.write(change(shared, "a.py", "= 20", "= 0"))

    result = shared.json("commit", "--yes", status=4)

    [held] = result["held"]
    assert (held["title"], held["paths"]) == ("Change four", ["a.py"])
    assert held["rests_on"] == ["an edit by hand"]
    assert len(commits(shared)) == 2
    shared.tm("commit", "--with-others", "--yes")
    assert commits(shared)[2:] == [
        ("Earlier changes to a.py", BY_HAND),
        ("Change four", ["-line_4 = 44", "+line_4 = 45"]),
    ]


@pytest.mark.slow
def test_private_files_and_words_never_go_in(repository):
    start(repository, {"a.py": "x = 1\n"})
    key = "9f8e7d6c5b4a39281706f5e4d3c2b1a0"
    repository.prompt(f"Use the key {key}")
    repository.edit({".env": f"API_KEY={key}\n", "a.py": "x = 2\n"})
    repository.edit({"settings.py": f"KEY = '{key}'\n"})

    out = repository.tm("commit", "--yes").stdout

    assert key not in said(repository, "log", "-p") + out
    assert said(repository, "ls-files") == "a.py\n"
    assert ".env" in out and "settings.py" in out


@pytest.mark.parametrize("rule", ["text=auto", "text eol=crlf", "filter=upper", "-text"])
@pytest.mark.slow
def test_gits_rules_for_content_apply(repository, rule):
    said(repository, "config", "filter.upper.clean", "tr a-z A-Z")
    said(repository, "config", "filter.upper.smudge", "tr A-Z a-z")
    start(repository, {".gitattributes": f"*.py {rule}\n", "a.py": NUMBERS.replace("\n", "\r\n")})
    repository.write(change(repository, "a.py", "= 4\r", "= 44\r"))
    repository.edit(change(repository, "a.py", "= 3\r", "= 33\r"))

    repository.tm("commit", "--yes")

    assert [line.lower() for line in commits(repository)[0][1]] == THREE
    assert [line.lower() for line in signed(said(repository, "diff"))] == BY_HAND


@pytest.mark.slow
def test_a_person_reads_the_diff_and_edits_a_title(shared):
    with Terminal([*TM, "commit"], cwd=shared.root) as terminal:
        terminal.answer("Commit?", "d\n")
        terminal.answer("Commit?", "e\n")
        terminal.answer("New title", "Raise Three\n")
        terminal.answer("New title", "\n")
        terminal.answer("Commit?", "y\n")
        assert terminal.finish() == 0

    assert "+line_9 = 99" in terminal.text
    assert commits(shared) == [("Raise Three", THREE), ("Change nine", NINE)]


@pytest.mark.slow
def test_a_subagents_work_is_committed_alone(shared):
    id = shared.edit(change(shared, "a.py", "= 20", "= 0"), subagent="helper")
    patch = shared.tm("diff", "--subagent", id).stdout

    shared.tm("commit", "--subagent", id, "--yes")
    shared.tm("commit", "--session", "s1", "--yes")

    assert signed(patch) == ["-line_20 = 20", "+line_20 = 0"]
    assert commits(shared) == [("Change three", signed(patch)), ("Change three", THREE)]


@pytest.mark.slow
def test_a_prompt_that_deletes_anothers_new_lines_follows_it(shared):
    shared.edit(change(shared, "a.py", "line_20", "extra = 1\nline_20") | {"b.py": "b = 1\n"})
    shared.edit(change(shared, "a.py", "extra = 1\n", ""), **CODEX)
    shared.edit({"c.py": "c = 1\n"})

    shared.tm("commit", "--yes")

    assert sorted(title for title, _ in commits(shared)) == ["Change nine", "Change three"]
    assert signed(said(shared, "diff")) == BY_HAND
