import os
import shlex
import signal
import subprocess

import pytest

from tests.project import TM
from tests.store.finding.broken_projects import OUTPUTS, PROJECTS

SHOP = PROJECTS["pytest"]
CHECK = ["grep", "-q", "// 5", "shop/tax.py"]


@pytest.fixture
def fault(project):
    project.snapshot(SHOP.files)
    project.prompt("raise the tax")
    return project.edit(SHOP.fault)


def test_search_takes_paths_and_a_query_that_looks_like_an_option(project, tm, fault):
    flagged = project.edit({"run.sh": "rm --force \x1b[2J\n", "docs/run.md": "--force\n"})

    found = tm("search", "-e", "--force", "--", "run.sh").out

    assert found.splitlines() == [
        f'{flagged}  claude-code  Edit  "raise the tax"  just now',
        r"  + run.sh:1  rm --force \x1b[2J",
    ]
    assert "Only changes are searched" in tm("search", "import unittest").err
    assert "-e QUERY" in tm("search", status=2).err


@pytest.mark.parametrize(
    ("span", "lines"), [("2", [2]), ("4,", [4, 5]), ("2,+2", [2, 3]), (",2", [1, 2])]
)
def test_blame_takes_the_ranges_that_git_does(tm, fault, span, lines):
    blamed = tm("blame", "shop/cart.py", "-L", span, "--json").json

    assert [line["line"] for line in blamed["lines"]] == lines
    assert "line numbers" in tm("blame", "shop/cart.py", "-L", "x", status=2).err


def test_recover_reads_a_pipe_or_a_file_from_any_folder(project, tm, fault, tmp_path, monkeypatch):
    output = (OUTPUTS / "pytest.txt").read_text()
    (tmp_path / "log").write_text(output, encoding="utf-16")
    (tmp_path / "empty").write_text("\n")
    assert project.json("recover", "-", input=output)["suspects"][0]["id"] == fault
    monkeypatch.chdir(project.root / "shop")

    assert f"1. shop/tax.py:2  {fault}" in tm("recover", str(tmp_path / "log")).out
    assert "2>&1" in tm("recover", str(tmp_path / "empty"), status=1).err
    assert "No such file" in tm("recover", "missing", status=1).err
    tm("approve", "--yes")
    assert project.files() == SHOP.files


def test_of_a_long_diff_recover_shows_the_hunk_that_it_suspects(project, tm, tmp_path):
    def tax(name, text):
        """The faulty line calls a function that was renamed, so all the other calls go back too."""
        calls = "".join(f"def other_{n}():\n    return {name}({n})" + "\n" * 9 for n in range(20))
        text = text.replace("return price +", f"return {name}(price) +")
        return {"shop/tax.py": f"def {name}(x):\n    return x\n\n\n{calls}{text}"}

    project.snapshot(SHOP.files | tax("old", SHOP.files["shop/tax.py"]))
    fault = project.edit(tax("new", SHOP.fault["shop/tax.py"]))

    shown = tm("recover", str(OUTPUTS / "pytest.txt")).out

    assert f"undo {fault} (Edit shop/tax.py)" in shown
    assert "+    return old(price) + price // 5\n" in shown and "old(0)" not in shown


def test_bisect_runs_where_the_person_stands_and_shows_each_run(project, tm, fault, monkeypatch):
    monkeypatch.chdir(project.root / "shop")

    done = tm("bisect", "--json", "--", *CHECK[:-1], "tax.py")

    assert done.json["culprit"] == fault
    assert done.err.startswith("run 1: today fails") and done.err.count("\n") == done.json["runs"]


def test_bisect_without_a_culprit_or_a_command_fails_clearly(tm, fault):
    assert "nothing to find" in tm("bisect", "--", "true", status=1).out
    assert "sh -c" in tm("bisect", "--", "make && ./check", status=1).err
    assert "`--`" in tm("bisect", "pytest", status=2).err
    assert "--timeout" in tm("bisect", "--timeout", "soon", "--", "true", status=2).err


def test_a_bisect_that_is_ended_leaves_no_copy_and_no_process(project, fault, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    os.mkfifo(alive := tmp_path / "alive")
    script = f"exec >{shlex.quote(str(alive))}; echo started; sleep 600 & wait"
    environment = os.environ | {"TMPDIR": str(temporary)}
    with (
        subprocess.Popen(
            [*TM, "bisect", "--", "sh", "-c", script], cwd=project.root, env=environment
        ) as bisect,
        open(alive) as held_by_the_command,
    ):
        held_by_the_command.readline()

        bisect.send_signal(signal.SIGTERM)

        assert held_by_the_command.read() == ""
    assert (bisect.returncode, os.listdir(temporary)) == (130, [])
