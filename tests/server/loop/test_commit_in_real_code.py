"""`tm commit` where lines look alike, and after formatters, renames and git's own commands."""

import json

import pytest

from tests.server.loop.daily import CODEX, NUMBERS, change, commits, said, signed, start

pytestmark = pytest.mark.slow


def function(name):
    return f"\n\n@cached\ndef {name}(x):\n    if x:\n        return None\n    return 1\n"


def append(project, text):
    return {"a.py": project.files()["a.py"] + text}


def at_head(project, name="a.py", commit="HEAD"):
    return said(project, "show", f"{commit}:{name}")


@pytest.mark.parametrize("first", ["s1", "s2"])
def test_appended_functions_keep_their_order_whichever_is_committed_first(repository, first):
    start(repository, {"a.py": "import os\n" + function("old")})
    repository.edit(append(repository, function("one")))
    repository.edit(append(repository, function("two")), **CODEX)
    repository.snapshot(append(repository, function("mine")))
    said(repository, "add", "-A")
    repository.edit(append(repository, function("three")))

    repository.tm("commit", "--yes", "--session", first)
    own = ("old", "one", "three") if first == "s1" else ("old", "two")
    assert at_head(repository) == "import os\n" + "".join(map(function, own))
    repository.tm("commit", "--yes")

    assert at_head(repository) == repository.files()["a.py"].replace(function("mine"), "")
    assert said(repository, "diff") == ""
    assert repository.json("commit", "--dry-run")["commits"] == []


def test_a_line_in_the_body_of_an_uncommitted_function_rests_on_it(repository):
    start(repository, {"a.py": "import os\n"})
    repository.snapshot(append(repository, "\n\ndef mine():\n    one()\n"))
    repository.edit(append(repository, "    two()\n"))

    assert repository.json("commit", "--yes", status=4)["held"][0]["paths"] == ["a.py"]
    assert commits(repository) == []


def test_a_json_file_stays_valid(repository):
    def saved(**more):
        data = json.loads(repository.files()["p.json"]) | more
        return {"p.json": json.dumps(data, indent=2) + "\n"}

    start(repository, {"p.json": '{\n  "name": "shop"\n}\n'})
    repository.snapshot(saved(mine=1))
    repository.edit(saved(theirs=2))

    repository.tm("commit", "--yes", status=None)

    assert json.loads(at_head(repository, "p.json")).keys() <= {"name", "theirs"}
    repository.tm("commit", "--yes", "--with-others")
    assert json.loads(at_head(repository, "p.json"))["theirs"] == 2


def test_the_persons_formatting_and_renaming_stay_out(repository):
    old = "def total(net):\n    tax=net*0.2\n    fee=5\n    return net+tax+fee\n"
    start(repository, {"a.py": old})
    spaced = old.replace("=", " = ").replace("+", " + ").replace("*", " * ")
    repository.snapshot({"a.py": spaced})
    repository.snapshot({"a.py": spaced.replace("net", "price")})
    repository.edit(change(repository, "a.py", "0.2", "0.5"))

    repository.tm("commit", "--yes")

    assert at_head(repository).replace(" ", "") == old.replace("0.2", "0.5").replace(" ", "")
    assert "fee=5" in at_head(repository)
    assert "Nothing to commit" in repository.tm("commit", "--yes").stdout


def test_work_that_git_committed_stashed_or_left_on_a_branch(repository):
    start(repository, {"a.py": NUMBERS})
    said(repository, "switch", "-qc", "side")
    repository.prompt("On the side")
    repository.edit(change(repository, "a.py", "= 1\n", "= 'side'\n"))
    said(repository, "commit", "-qam", "side")
    said(repository, "switch", "-q", "main")
    repository.prompt("Committed with git")
    with repository.call("sed -i s/5/55/ a.py && git commit -am five"):
        repository.write(change(repository, "a.py", "= 5\n", "= 55\n"))
        said(repository, "commit", "-qam", "five")
    repository.prompt("Thrown away")
    repository.edit(change(repository, "a.py", "= 9\n", "= 99\n"))
    said(repository, "checkout", "a.py")
    repository.prompt("Stashed for a while")
    repository.edit(change(repository, "a.py", "= 55\n", "= 56\n") | {"b.py": "b = 1\n"})
    said(repository, "stash", "-u")
    repository.snapshot()
    repository.write(change(repository, "a.py", "= 20\n", "= 0\n"))
    said(repository, "commit", "-qam", "urgent")
    repository.snapshot()
    said(repository, "stash", "pop")

    repository.tm("commit", "--yes")

    assert [title for title, _ in commits(repository)] == ["five", "urgent", "Stashed for a while"]
    assert said(repository, "status", "--short") == ""


def test_a_partly_undone_prompt_and_a_redone_one(repository):
    start(repository, {"a.py": NUMBERS})
    repository.prompt("Partly")
    repository.edit({"a.py": NUMBERS.replace("= 3\n", "= 33\n").replace("= 20", "= 0")})
    repository.undo(line="a.py:21")
    repository.prompt("Redone")
    repository.undo(repository.edit(change(repository, "a.py", "= 9\n", "= 99\n")))
    repository.snapshot(change(repository, "a.py", "= 15", "= 0"))
    repository.redo()

    repository.tm("commit", "--yes")

    assert commits(repository) == [
        ("Partly", ["-line_3 = 3", "+line_3 = 33"]),
        ("Redone", ["-line_9 = 9", "+line_9 = 99"]),
    ]


def test_a_detached_head_odd_names_and_binary_files(repository):
    start(repository, {"a.py": "x = 1", "logo.png": b"\0one", "folder/old": "old\n"})
    said(repository, "switch", "-q", "--detach")
    repository.prompt("#1 first line\n\nand $(more) words")
    repository.edit({"-a *é.txt": "", "logo.png": b"\0two", "a.py": "x = 1\ny = 2"})
    with repository.call("rm -r folder && echo new > folder"):
        repository.write({"folder": None})
        repository.write({"folder": "new\n"})

    repository.tm("commit", "--yes")

    assert said(repository, "log", "-1", "--format=%B") == "#1 first line\n\nand $(more) words\n\n"
    assert said(repository, "status", "--short") == ""


def test_the_persons_rename_stays_out(repository):
    start(repository, {"a.py": NUMBERS})
    repository.snapshot({"a.py": None, "b.py": NUMBERS})
    repository.edit(change(repository, "b.py", "= 3\n", "= 33\n"))

    repository.tm("commit", "--yes")

    assert at_head(repository) == repository.files()["b.py"]
    assert signed(said(repository, "diff", "--cached")) == []
    assert "Nothing to commit" in repository.tm("commit", "--yes").stdout


def test_a_large_file_goes_through_gits_filter(repository):
    said(repository, "config", "filter.pointer.clean", "sha1sum")
    start(repository, {".gitattributes": "*.bin filter=pointer\n", "a.bin": b"\0a" * (17 << 20)})
    repository.edit({"a.bin": b"\0b" * (17 << 20)})
    assert "Not saved, so left to git: a.bin" in repository.tm("commit", "--yes", status=4).stdout
    repository.snapshot()

    repository.tm("commit", "--yes")

    assert len(commits(repository)) == 1
    assert said(repository, "status", "--short") == ""


def test_a_formatter_that_reaches_the_persons_lines_does_not_rest_on_them(repository):
    start(repository, {"a.py": NUMBERS})
    repository.snapshot(change(repository, "a.py", "line_20 = 20", "mine=1") | {"b.py": "x=1\n"})
    repository.edit(change(repository, "a.py", "line_3 = 3", "line_3=33"))
    with repository.call("ruff format ."):
        spaced = repository.files()["a.py"].replace("=33", " = 33").replace("e=1", "e = 1")
        repository.write({"a.py": spaced, "b.py": "x = 1\n"})

    repository.tm("commit", "--yes")

    assert commits(repository) == [("Work by claude-code", ["-line_3 = 3", "+line_3 = 33"])]
    assert "Nothing to commit" in repository.tm("commit", "--yes").stdout
